"""A folder of replies, as the loop for calls uses it."""

import contextlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from leaderboard.calls import Replies
from leaderboard.calls.shelf import Shelf
from leaderboard.files import write_atomic
from leaderboard.store import replies
from leaderboard.store.locks import Locks


@dataclass(frozen=True)
class ReplyFolder:
    """`name` is that of its lock. `neighbours` gives the folders whose replies it may reuse."""

    path: Path
    name: str
    locks: Locks
    neighbours: Callable[[], Iterable["ReplyFolder"]] = tuple

    @property
    def journal(self) -> Path:
        return self.path / "batches"

    def lock(self) -> FileLock:
        return self.locks.named(self.name)

    def busy(self) -> bool:
        return self.locks.busy(self.name)

    def read(self, keys: Collection[str] | None = None) -> Replies:
        return replies.read_replies(self.path, keys)

    def writing(self) -> contextlib.closing[replies.ReplyLog]:
        return contextlib.closing(replies.ReplyLog(self.path))

    def merge(self) -> None:
        replies.merge(self.path)

    def announce(self, keys: Collection[str]) -> None:
        write_atomic(self.path / "keys.txt", "\n".join(sorted(keys)))

    def announced(self) -> set[str]:
        try:
            return set((self.path / "keys.txt").read_text(encoding="ascii").split())
        except (OSError, ValueError):
            return set(self.read())

    def lenders(self, keys: Collection[str]) -> list[Shelf]:
        others = self.neighbours() if keys else ()
        return [other for other in others if other.path != self.path and not other.announced().isdisjoint(keys)]
