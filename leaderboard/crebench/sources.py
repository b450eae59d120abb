"""Where CREBench's files come from, and the source that is a folder on this machine."""

import hashlib
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leaderboard.crebench.labels import read_codes
from leaderboard.crebench.pairs import REPO, Subset, label_names
from leaderboard.errors import InputError, LeaderboardError

LARGEST_FILE = 32_000_000


class MissingFile(InputError):
    """The source works, but lacks this file."""


class Unreachable(LeaderboardError):
    """The source cannot be asked just now."""


class PairSource(ABC):
    """Files are named by their path inside the dataset. No message names a path of this machine: pages show them."""

    synthetic = False
    trouble: str | None = None
    """Why the last attempt to reach the source failed, if it did."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def read(self, name: str) -> bytes: ...

    @abstractmethod
    def version(self, name: str) -> str:
        """A text that changes whenever the file does."""

    def checksums(self, names: list[str]) -> dict[str, str]:
        """Checksums for files of one folder, found without downloading them. Some may be left out."""
        return {}

    def retry(self) -> None:
        self.trouble = None

    def labelled_by(self, subset: Subset) -> str:
        return subset.labelled_by

    def codes(self, subset: Subset, object: str) -> NDArray[np.int64]:
        names = label_names(subset, object)
        unreachable = None
        for name in names:
            try:
                return read_codes(self.read(name), name, subset)
            except MissingFile:
                continue
            except Unreachable as error:
                # An earlier download may be under the other name.
                unreachable = Unreachable(f"{error} Try again later, or set LEADERBOARD_CREBENCH to a local copy.")
        raise unreachable or MissingFile(f"{names[0]} is not in {self.title}. Add it, or choose another object.")


class LocalCopy(PairSource):
    """A whole or partial download of the dataset. It is never topped up from the Hub, whose revision may differ."""

    title = "the local copy"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._prefix = next((f"{subset.folder}/" for subset in Subset if folder.name == subset.folder), "")

    def read(self, name: str) -> bytes:
        try:
            with self._path(name).open("rb") as file:
                content = file.read(LARGEST_FILE + 1)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise MissingFile(f"{name} is not in the local copy.") from error
        except OSError as error:
            raise InputError(f"{name} cannot be read ({error.strerror}). Check the local copy.") from error
        if len(content) > LARGEST_FILE:
            raise InputError(f"{name} is over {LARGEST_FILE // 10**6} MB, which no file of CREBench is.")
        return content

    def version(self, name: str) -> str:
        try:
            stat = self._path(name).stat()
        except OSError:
            return "absent"
        return f"{self._folder.absolute()} {stat.st_mtime_ns} {stat.st_size}"

    def checksums(self, names: list[str]) -> dict[str, str]:
        found = {}
        for name in names:
            try:
                found[name] = hashlib.sha256(self.read(name)).hexdigest()
            except InputError:
                continue
        return found

    def codes(self, subset: Subset, object: str) -> NDArray[np.int64]:
        if not self._folder.is_dir():
            raise InputError(
                "The local copy of CREBench is not a folder. "
                f"Point --crebench or LEADERBOARD_CREBENCH at a download of {REPO}, or leave both out to use the Hub."
            )
        return super().codes(subset, object)

    def _path(self, name: str) -> Path:
        return self._folder / name.removeprefix(self._prefix)
