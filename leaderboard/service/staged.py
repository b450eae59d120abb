"""The copies of a move that is not finished. They lie apart from the runs, so nobody but the operator sees them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from leaderboard.creation.protocol import Protocol
from leaderboard.creation.runs.run import VERDICTS, Run
from leaderboard.jobs import JobKind, Listing, codec
from leaderboard.jobs.copies import Lineage

NOTE = "move.json"


@dataclass(frozen=True)
class MoveNote:
    """move.json: the run that this is a copy of, that run's board, and whether the move takes `unlisted` runs.

    The last three are set as the move finishes. The copy becomes a run once a change of boards names that `move`.
    """

    original: str
    old: Protocol
    unlisted: bool
    move: str = ""
    lineage: Lineage | None = None
    listing: Listing | None = None
    format: int = codec.FORMAT


@dataclass(frozen=True)
class StagedCopy(Run):
    kind = JobKind(
        "unfinished copy",
        "moves/*",
        Run.kind.marker,
        Run.kind.summary,
        pool=VERDICTS,
        lock="copy-{}",
        repair="Repeat the move",
        in_quota=False,
    )

    @classmethod
    def load(cls, folder: Path) -> Self:
        cls.read(MoveNote, folder / NOTE)
        return super().load(folder)

    def note(self) -> MoveNote:
        return self.read(MoveNote, self.folder / NOTE)
