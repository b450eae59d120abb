"""A stored job: a run, a pick, a generation, a labelling or a run's reasons."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from leaderboard.jobs import codec
from leaderboard.jobs.listing import Listing
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.replies import Usage
from leaderboard.llm import judge_name

ID = re.compile(r"[0-9a-f]{20}")
READABLE_TO_RANK = 0.98


@dataclass(frozen=True)
class JobKind:
    """Where the jobs of one kind are stored. The stars in `folder` stand for the parts of an id, joined by dashes.

    `marker` is the file that describes a job. It is written last, so a folder without it is still being made.
    Jobs of one `pool` and one owner reuse each other's replies.
    """

    word: str
    folder: str
    marker: str = ""
    summary: str = ""
    pool: str = ""
    lock: str = "{}"
    repair: str = ""
    listed: bool = False  # Whether its marker has a listing, which can put it on a board.
    in_quota: bool = True  # Whether it takes one of its owner's places for the day.

    @property
    def root(self) -> str:
        return self.folder.partition("/*")[0]

    @property
    def nested(self) -> bool:
        """Whether it lies inside another job, with which it is listed, backed up and deleted."""
        return self.folder.count("*") > 1


class Info(Protocol):
    """What a job's marker says, whatever its kind."""

    @property
    def id(self) -> str: ...
    @property
    def listing(self) -> Listing: ...
    @property
    def owner(self) -> str: ...
    @property
    def created(self) -> datetime: ...


class Summary(Protocol):
    """What is derived from a job's replies, whatever its kind."""

    @property
    def complete(self) -> bool: ...
    @property
    def stopped(self) -> str | None: ...
    @property
    def usage(self) -> Usage: ...


@dataclass(frozen=True)
class BasicInfo:
    """For a kind that stores no marker."""

    id: str
    listing: Listing
    owner: str
    created: datetime


@dataclass(frozen=True)
class BasicSummary:
    complete: bool
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)


InfoT = TypeVar("InfoT", bound=Info)
SummaryT = TypeVar("SummaryT", bound=Summary)
T = TypeVar("T")


@dataclass(frozen=True)
class Job(Generic[InfoT, SummaryT]):
    """A job's two small files, with access to the large ones. `owner` is empty for a job made on one's own machine."""

    kind: ClassVar[JobKind]
    info_type: ClassVar[type[Any]]
    summary_type: ClassVar[type[Any]]

    folder: Path
    info: InfoT
    summary: SummaryT

    @classmethod
    def load(cls, folder: Path) -> Self:
        info = cls.read(cls.info_type, folder / cls.kind.marker)
        if info.id != folder.name:
            raise cls.damaged(folder / cls.kind.marker)
        return cls(folder, info, cls.read(cls.summary_type, folder / cls.kind.summary))

    @classmethod
    def read(cls, record: type[T], path: Path) -> T:
        try:
            return codec.read(record, path)
        except codec.Damaged as error:
            raise cls.damaged(path) from error

    @classmethod
    def damaged(cls, path: Path) -> codec.Damaged:
        word = cls.kind.word
        return codec.Damaged(
            f"{word[0].upper()}{word[1:]} {path.parent.name} is damaged: its {path.name} cannot be read. "
            f"{cls.kind.repair} to repair it, which pays only for replies that were lost."
        )

    @classmethod
    def reserved_names(cls) -> Sequence[str]:
        """The names of the published rows that stand beside this kind's."""
        return ()

    def asked(self, model: str) -> bool:
        """Whether its calls went to this model, under whatever name."""
        return bool(self.model) and judge_name(self.model) == judge_name(model)

    def check_inputs(self) -> None:
        """Raises Damaged unless the files that a resume needs can be read."""

    def up_to_date(self, busy: Callable[[], bool]) -> Self:
        """With its summary derived again, in memory, if the stored one is behind its replies and no job is `busy`."""
        return self

    @property
    def unsaved(self) -> bool:
        """Whether `up_to_date` had to derive it again."""
        return False

    def save_derived(self) -> None:
        """Store what is `unsaved`. This needs the job's lock."""

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def log(self) -> ReplyLog:
        return ReplyLog(self.folder)

    @property
    def status(self) -> str:
        return "complete" if self.summary.complete else "incomplete"

    @property
    def model(self) -> str:
        """The model whose replies other jobs may reuse. It is empty if they were not paid for here."""
        return ""

    def keys(self) -> set[str]:
        """Those of all the calls that it may need."""
        return self.log.announced()

    @property
    def content(self) -> str:
        """A digest of what was submitted. Copies, ratings and an admin's hiding go with it."""
        return self.id

    @property
    def board(self) -> str:
        """The id of its board, if that is one which can close."""
        return ""

    @property
    def slot(self) -> object:
        """A board has one row for the jobs that share this and a name."""
        return self.id

    @property
    def unranked(self) -> str | None:
        """Why it takes no rank, in a word or two."""
        return None if self.summary.complete else "incomplete"

    def is_listed(self, public: bool) -> bool:
        """Whether its listing puts it on a board, on a `public` host or on one's own machine."""
        return False

    @property
    def warnings(self) -> list[str]:
        """Those that anyone may read."""
        return []

    @property
    def own_warnings(self) -> list[str]:
        """For its owner alone: why the calls stopped is in the provider's words, which can name the owner's account."""
        return [*filter(None, [self.summary.stopped]), *self.warnings]


AnyJob = Job[Any, Any]
