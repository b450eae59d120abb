"""What outlives a deletion: a small record, so that deleting gives back no place in the day's quota."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from leaderboard.errors import LeaderboardError
from leaderboard.store import codec
from leaderboard.store.copies import made_by_move
from leaderboard.store.records import FORMAT
from leaderboard.store.store import Store

FOLDER = "deleted"


@dataclass(frozen=True)
class Tombstone:
    """deleted/TIME-ID.json. It holds no name, answer or score. `counts` says whether it took a place in the quota."""

    id: str
    owner: str
    created: datetime | None
    counts: bool
    format: int = FORMAT


def bury(store: Store, tombstone: Tombstone) -> None:
    codec.write(store.home / FOLDER / f"{time.time_ns()}-{tombstone.id}.json", tombstone)


def tombstones(store: Store, since: datetime | None = None) -> Iterator[Tombstone]:
    """A file's name starts with the time of the deletion, so older ones need not be read."""
    start = str(int(since.timestamp() * 1e9)) if since else ""
    for path in (store.home / FOLDER).glob("*.json"):
        if path.name >= start:
            with contextlib.suppress(LeaderboardError):
                yield codec.read(Tombstone, path)


def runs_made(store: Store, owner: str, since: datetime) -> int:
    """Deleted runs count, and the copies that the operator made by moving a board do not."""
    recent = (run for run in store.scan().runs if run.info.owner == owner and run.info.created > since)
    made = {(run.id, run.info.created) for run in recent if not made_by_move(run)}
    for gone in tombstones(store, since):
        if gone.counts and gone.owner == owner and gone.created and gone.created > since:
            made.add((gone.id, gone.created))
    return len(made)
