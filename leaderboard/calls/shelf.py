"""What the loop needs of the place where a job's replies are kept. The store provides it."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from filelock import BaseFileLock

from leaderboard.calls.records import Record, Replies


class Writer(Protocol):
    def add(self, record: Record) -> None:
        """Returns once the record would survive the death of the process."""


class Shelf(Protocol):
    @property
    def journal(self) -> Path:
        """The folder that records its submitted batches."""

    def lock(self) -> BaseFileLock:
        """Whoever writes to the shelf holds this."""

    def busy(self) -> bool: ...

    def read(self, keys: Collection[str] | None = None) -> Replies: ...

    def writing(self) -> AbstractContextManager[Writer]: ...

    def merge(self) -> None:
        """Tidy what was written into one file."""

    def announce(self, keys: Collection[str]) -> None:
        """Say which requests belong here, so that other jobs find their replies."""

    def lenders(self, keys: Collection[str]) -> list["Shelf"]:
        """The owner's other shelves that have announced any of these requests."""
