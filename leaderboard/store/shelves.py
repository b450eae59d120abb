"""A folder of replies, as the loop for calls uses it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from leaderboard.calls import Replies, Terms
from leaderboard.calls.served import without_strangers
from leaderboard.calls.shelf import Shelf
from leaderboard.files import write_atomic
from leaderboard.store import codec, replies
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

    def stored(self, keys: Collection[str] | None = None) -> Replies:
        return replies.read_replies(self.path, keys)

    def read(self, keys: Collection[str] | None = None) -> Replies:
        terms = self.terms()
        return without_strangers(terms.model, terms.admitted(self.stored(keys)))

    def terms(self) -> Terms:
        return replies.read_terms(self.path)

    def keep_terms(self, terms: Terms) -> None:
        codec.write(self.path / replies.TERMS, terms)

    def writer(self) -> replies.ReplyLog:
        return replies.ReplyLog(self.path)

    def merge(self) -> None:
        replies.merge(self.path)

    def announce(self, keys: Collection[str]) -> None:
        write_atomic(self.path / "keys.txt", "\n".join(sorted(keys)))

    def announced(self) -> set[str]:
        try:
            return set((self.path / "keys.txt").read_text(encoding="ascii").split())
        except (OSError, ValueError):
            return set(self.stored())

    def lenders(self, keys: Collection[str]) -> list[Shelf]:
        others = self.neighbours() if keys else ()
        return [other for other in others if other.path != self.path and not other.announced().isdisjoint(keys)]
