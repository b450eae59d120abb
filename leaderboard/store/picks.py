"""Picks on disk: one folder each, under the home folder's picks/. docs/storage.md describes the files."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leaderboard.calls import Usage
from leaderboard.creation.prompts import Prompts
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.stats.intervals import Estimate
from leaderboard.stats.stopping import Look
from leaderboard.store import codec
from leaderboard.store.protocol import Protocol
from leaderboard.store.records import FORMAT, ID, Entry, Listing, RunInfo


class DamagedPick(LeaderboardError):
    """A pick's file is missing or malformed."""


@dataclass(frozen=True)
class PickInfo:
    """pick.json. Each candidate is described as its full run would be. `waves` are the cases judged after each."""

    id: str
    name: str
    owner: str
    protocol: Protocol
    created: datetime
    within: float
    waves: tuple[int, ...]
    candidates: tuple[RunInfo, ...]
    warnings: tuple[str, ...] = ()
    format: int = FORMAT

    @property
    def cases(self) -> int:
        return self.waves[-1]

    @property
    def listing(self) -> Listing:
        """A pick is on no board. Whoever has its link sees it."""
        return Listing(self.name)


@dataclass(frozen=True)
class PickOutcome:
    """outcome.json, derived from the replies. `rewards` has each candidate's, on the cases it was judged on.

    `calls` are those that the pick has a reply to, and `full_calls` those that full runs of all candidates take.
    """

    looks: tuple[Look, ...]
    rewards: tuple[Estimate, ...]
    calls: int
    full_calls: int
    usage: Usage
    notes: tuple[str, ...] = ()
    stopped: str | None = None
    format: int = FORMAT

    @property
    def settled(self) -> bool:
        return bool(self.looks) and len(self.looks[-1].still_in) == 1


@dataclass(frozen=True)
class StoredPick:
    """A pick's two small files, with access to the large ones."""

    folder: Path
    info: PickInfo
    outcome: PickOutcome

    def prompts(self) -> Prompts:
        with _reading(self.info.id):
            return codec.read(Prompts, self.folder / "prompts.json")

    def entries(self, candidate: int) -> tuple[Entry, ...]:
        """With the calls of a full run."""
        with _reading(self.info.id), (self.folder / f"cases-{candidate}.jsonl").open("rb") as file:
            entries = tuple(codec.decode(Entry, line) for line in file)
        if len(entries) != self.info.candidates[candidate].cases:
            raise _damaged(self.info.id)
        return entries


def pick_folder(home: Path, pick_id: str) -> Path:
    return home / "picks" / pick_id


def pick_exists(home: Path, pick_id: str) -> bool:
    """pick.json is written last, so a folder without it is a pick still being made."""
    return bool(ID.fullmatch(pick_id)) and (pick_folder(home, pick_id) / "pick.json").exists()


def stored_picks(home: Path) -> list[PickInfo]:
    """Those that open, newest first."""
    found = []
    for path in home.glob("picks/*/pick.json"):
        with contextlib.suppress(LeaderboardError):
            found.append(codec.read(PickInfo, path))
    return sorted(found, key=lambda info: info.created, reverse=True)


def read_pick(home: Path, pick_id: str) -> StoredPick:
    if not pick_exists(home, pick_id):
        raise InputError(f"There is no pick “{pick_id[:40]}” here.")
    folder = pick_folder(home, pick_id)
    with _reading(pick_id):
        info = codec.read(PickInfo, folder / "pick.json")
        return StoredPick(folder, info, codec.read(PickOutcome, folder / "outcome.json"))


def create_pick(
    home: Path, info: PickInfo, entries: Sequence[Sequence[Entry]], prompts: Prompts, outcome: PickOutcome
) -> None:
    """Store a pick, or bring the stored one's names up to date and repair it. This needs the pick's lock."""
    folder = pick_folder(home, info.id)
    try:
        stored = read_pick(home, info.id)
        info = dataclasses.replace(info, created=stored.info.created)
        stored.prompts()
        for candidate in range(len(entries)):
            stored.entries(candidate)
    except (InputError, DamagedPick):
        for candidate, cases in enumerate(entries):
            codec.write_lines(folder / f"cases-{candidate}.jsonl", cases)
        codec.write(folder / "prompts.json", prompts)
        write_outcome(home, info.id, outcome)
    codec.write(folder / "pick.json", info)


def write_outcome(home: Path, pick_id: str, outcome: PickOutcome) -> None:
    codec.write(pick_folder(home, pick_id) / "outcome.json", outcome)


@contextlib.contextmanager
def _reading(pick_id: str) -> Iterator[None]:
    try:
        yield
    except (codec.DamagedRun, OSError, ValueError) as error:
        raise _damaged(pick_id) from error


def _damaged(pick_id: str) -> DamagedPick:
    return DamagedPick(
        f"Pick {pick_id} is damaged: one of its files cannot be read. "
        "Pick among the same files again to repair it, which pays only for replies that were lost."
    )
