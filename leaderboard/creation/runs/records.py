"""What a run's folder holds. These classes are the stored format, which must stay readable for ever.
A new field needs a default, and anything more needs a new FORMAT.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from leaderboard.creation.cases import Case, InputMode
from leaderboard.creation.metrics import CaseResult, Score
from leaderboard.creation.origin import GeneratedHere, Origin
from leaderboard.creation.prompts import Order, Prompts, Question
from leaderboard.creation.protocol import Protocol
from leaderboard.creation.table import TableKind
from leaderboard.jobs import Job, Listing, Usage, codec
from leaderboard.jobs.codec import FORMAT
from leaderboard.jobs.job import InfoT, SummaryT

MOST_ERRORS = 0.02


class Source(StrEnum):
    PUBLISHED = "published"
    JUDGED = "judged"
    IMPORTED = "imported"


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
    errors: tuple[int, ...] | None = None  # The cases with an error in place of an answer.
    defaults: tuple[str, ...] | None = None  # Which of "judge" and "prompts" its command left open.
    origin: Origin | None = None
    generated: GeneratedHere | None = None  # None for answers that were uploaded.
    judging: int = 1  # Which time its judge has scored these answers.
    version: str = ""  # Of the release that made it.
    cited_as: str = ""  # Its id in the bundle or backup that it came from.

    @property
    def generator(self) -> str:
        return self.generated.model if self.generated else ""

    @property
    def hub_model(self) -> str:
        """The Hub's id of the model, if this home asked it on the Hub's router."""
        return self.generated.model if self.generated and self.generated.on_hub else ""

    @property
    def sample(self) -> int:
        return self.origin.sample if self.origin else 1

    @property
    def is_replicate(self) -> bool:
        """A further sample of the model, or a further judging. It measures noise, and is never on a board."""
        return self.sample > 1 or self.judging > 1

    @property
    def error_answers(self) -> int:
        if self.errors is not None:
            return len(self.errors)
        # Earlier releases recorded them only in a warning, which names some cases and counts the rest.
        found = re.search(
            r"In cases? ([\d, ]+?)(?: and (\d[\d,]*)( more)?)?, an error message", " ".join(self.warnings)
        )
        if not found:
            return 0
        return len(found[1].split(",")) + (int(found[2].replace(",", "")) if found[3] else bool(found[2]))

    @property
    def too_many_errors(self) -> bool:
        """The figures would then be those of a broken script, and not the model's."""
        return self.error_answers > MOST_ERRORS * self.cases

    @property
    def name(self) -> str:
        return self.listing.name

    @property
    def answers(self) -> tuple[str, str]:
        """Equal for runs of the same answers to the same table, whoever judged them."""
        table = self.protocol.table
        return self.answers_digest, "" if table.kind is TableKind.OFFICIAL else table.digest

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


@dataclass(frozen=True)
class JudgedInfo:
    """The marker of a job that has a judge but is on no board, such as a pick. Whoever has its link sees it."""

    id: str
    name: str
    owner: str
    protocol: Protocol
    created: datetime

    @property
    def listing(self) -> Listing:
        return Listing(self.name)


class JudgedJob(Job[InfoT, SummaryT]):
    """It keeps its prompts and its cases, so that resuming it needs no other file."""

    def prompts(self) -> Prompts:
        return self.read(Prompts, self.folder / "prompts.json")

    def read_entries(self, file: str, expected: int, start: bytes = b"{") -> list[Entry]:
        """Only the lines with that `start` are decoded."""
        path = self.folder / file
        try:
            with path.open("rb", buffering=1 << 18) as lines:
                entries = [codec.decode(Entry, line) for line in lines if line.startswith(start)]
        except (OSError, ValueError) as error:
            raise self.damaged(path) from error
        if len(entries) != expected:
            raise self.damaged(path)
        return entries
