"""What a run's folder holds. These classes are the stored format, which docs/storage.md describes.

Runs that users stored must open for ever: a new field needs a default, and anything more needs a new FORMAT.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from leaderboard.calls import Usage
from leaderboard.creation.cases import Case
from leaderboard.creation.metrics import CaseResult, Score
from leaderboard.creation.modes import InputMode
from leaderboard.creation.prompts import Order, Question
from leaderboard.store.protocol import Protocol

FORMAT = 1
# The name of the folder of a run, and of every other stored job.
ID = re.compile(r"[0-9a-f]{20}")


class Source(StrEnum):
    PUBLISHED = "published"
    JUDGED = "judged"
    IMPORTED = "imported"


class Weights(StrEnum):
    OPEN = "open"
    PROPRIETARY = "proprietary"


@dataclass(frozen=True)
class Listing:
    """How a run is presented. `public`, `hidden` and `approved` matter on a public host alone.

    `repeats` names the published model that the run's answers come from, if its owner says so.
    """

    name: str
    weights: Weights | None = None
    url: str = ""
    public: bool = False
    hidden: bool = False
    approved: bool = False
    repeats: str = ""


@dataclass(frozen=True)
class RunInfo:
    """run.json. `owner` is a Hugging Face user, or empty for a run made on one's own machine."""

    id: str
    listing: Listing
    owner: str
    source: Source
    protocol: Protocol
    created: datetime
    answers_digest: str
    cases: int
    input_mode: InputMode = InputMode.VISION
    describer: str = ""
    warnings: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    format: int = FORMAT
    cut_off: tuple[int, ...] = ()  # The cases whose answers the file marks as cut off.

    @property
    def name(self) -> str:
        return self.listing.name

    @property
    def slot(self) -> tuple[object, ...]:
        """A board has one row for the runs that share this and a name."""
        return self.protocol.board, self.owner, self.source, self.input_mode, self.describer


@dataclass(frozen=True)
class Call:
    """`key` is the digest of the request's content, under which its replies are stored."""

    question: Question
    order: Order
    key: str


@dataclass(frozen=True)
class Entry:
    """A line of cases.jsonl. An unanswered case has an empty answer and no calls."""

    index: int
    case: Case
    answer: str
    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Summary:
    """summary.json: all that a board needs. It is derived from the replies.

    It holds while `rules` is this release's and replies.jsonl has `replies_bytes`. `served` names the models that
    answered, unless that is just the judge. `foreign` counts the pending calls that only another model has answered.
    """

    scores: Mapping[str, Score]
    calls: int
    pending: int
    unreadable: int
    unanswered: int
    tokens: float | None
    usage: Usage
    notes: tuple[str, ...] = ()
    stopped: str | None = None
    format: int = FORMAT
    rules: str = ""
    replies_bytes: int = 0
    served: tuple[str, ...] = ()
    foreign: int = 0

    @property
    def complete(self) -> bool:
        return not self.pending


@dataclass(frozen=True)
class Results:
    """results.json: each task's score and each case's verdicts. It is derived from the replies."""

    tasks: Mapping[str, Score]
    cases: tuple[CaseResult, ...]
    format: int = FORMAT
