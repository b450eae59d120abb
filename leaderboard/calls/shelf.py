"""What the loop needs of the place where a job's replies are kept. The store provides it."""

from collections.abc import Collection
from pathlib import Path
from typing import Protocol

from filelock import BaseFileLock

from leaderboard.calls.records import Record, Replies
from leaderboard.calls.terms import Terms


class Writer(Protocol):
    def add(self, record: Record) -> None:
        """Returns once the record would survive the death of the process, or `trouble` has something to say."""

    def trouble(self) -> str | None:
        """Why more records might not be stored."""

    def close(self) -> None:
        """Finish writing what was added. More can be added later."""


class Shelf(Protocol):
    @property
    def journal(self) -> Path:
        """The folder that records its submitted batches."""

    def lock(self) -> BaseFileLock:
        """Whoever writes to the shelf holds this."""

    def busy(self) -> bool: ...

    def stored(self, keys: Collection[str] | None = None) -> Replies:
        """Every reply, whether it counts or not."""

    def read(self, keys: Collection[str] | None = None) -> Replies:
        """The replies that count under the stored terms."""

    def terms(self) -> Terms: ...

    def keep_terms(self, terms: Terms) -> None: ...

    def writer(self) -> Writer: ...

    def merge(self) -> None:
        """Tidy what was written into one file."""

    def announce(self, keys: Collection[str]) -> None:
        """Say which requests belong here, so that other jobs find their replies."""

    def lenders(self, keys: Collection[str]) -> list["Shelf"]:
        """The owner's other shelves that have announced any of these requests."""
