"""Reading CREBench's labels and images, wherever the files come from.

Files are named by their path inside the dataset. No message names a path of this machine, since pages show them.
"""

import contextlib
import functools
import hashlib
import io
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from leaderboard import downloads, pictures
from leaderboard.crebench.labels import read_codes, to_labels
from leaderboard.crebench.pairs import OBJECTS, Pair, PairSelection, Subset, image_names, label_names
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.steps import report_step

_FORMATS = ["PNG", "JPEG", "WEBP"]
_MOST_PIXELS = 4096 * 4096

Item = TypeVar("Item")


class MissingFile(InputError):
    """The copy can be read, but lacks this file."""


class Unreachable(LeaderboardError):
    """The Hub cannot be asked just now."""


class FileFacts(NamedTuple):
    """`checksum` is the content's SHA-256 wherever that is known, so that it is the same in every copy."""

    checksum: str
    size: int


class Dataset(ABC):
    """One copy of CREBench. It is safe to share between threads, and reads nothing until it is asked."""

    title: str
    synthetic = False
    trouble: str | None = None
    """Why the last attempt to reach the Hub failed, if it did."""

    def __init__(self) -> None:
        self._pairs: dict[tuple[Subset, str], tuple[Pair, ...]] = {}
        self._pixel_digests: dict[str, str] = {}

    @abstractmethod
    def file(self, name: str) -> Path:
        """Where the file lies on this machine, downloaded if need be."""

    def facts(self, name: str) -> FileFacts:
        """Without a download, if it can be helped."""
        path = self.file(name)
        return _facts(path, path.stat().st_mtime_ns)

    def to_download(self, names: Iterable[str]) -> int:
        """The bytes that these files still take to fetch."""
        return 0

    def damaged(self, name: str, cause: str) -> InputError:
        """The error for a file that cannot be used."""
        return InputError(cause)

    def labelled_by(self, subset: Subset) -> str:
        return subset.labelled_by

    def codes(self, subset: Subset, object: str) -> NDArray[np.int64]:
        errors = []
        for name in label_names(subset, object):
            try:
                return read_codes(self.file(name).read_bytes(), name, subset)
            except (MissingFile, Unreachable) as error:
                errors.append(error)
            except InputError as error:
                raise self.damaged(name, error.cause) from error
        raise errors[0]

    def pairs(self, subset: Subset, object: str) -> tuple[Pair, ...]:
        if (subset, object) not in self._pairs:
            self._pairs[subset, object] = tuple(
                Pair(subset, object, index, labels, self.labelled_by(subset), self.image_file)
                for index, labels in enumerate(to_labels(self.codes(subset, object)))
            )
        return self._pairs[subset, object]

    def select(self, selection: PairSelection) -> tuple[Pair, ...]:
        indexes = selection.indexes
        return tuple(self.pairs(selection.subset, object)[index] for object in selection.objects for index in indexes)

    def objects(self, subset: Subset) -> tuple[dict[str, tuple[Pair, ...]], dict[str, LeaderboardError]]:
        """The pairs of each object that can be read, and why each of the others cannot. Raises if none can."""
        found, errors = {}, {}
        for object in OBJECTS:
            try:
                found[object] = self.pairs(subset, object)
            except LeaderboardError as error:
                errors[object] = error
        if not found:
            raise errors[OBJECTS[0]]
        return found, errors

    def image(self, name: str) -> Image.Image:
        content = self.file(name).read_bytes()
        try:
            # Decoding alone would not check a PNG's checksums.
            Image.open(io.BytesIO(content), formats=_FORMATS).verify()
            image = Image.open(io.BytesIO(content), formats=_FORMATS)
            if image.width * image.height > _MOST_PIXELS:
                raise InputError(f"{name} has {image.width} x {image.height} pixels, too many to show.")
            image.load()
        except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError) as error:
            raise self.damaged(name, f"{name} is not a readable image.") from error
        return image

    def rgb(self, name: str) -> Image.Image:
        return pictures.opaque(self.image(name))

    def image_file(self, name: str) -> Path:
        """As `file`, once it is known to be a sound image."""
        self.image(name)
        return self.file(name)

    def identify(self, pairs: Sequence[Pair]) -> dict[str, str]:
        """A digest of the pixels of each readable image of these pairs, by file name.

        Files with one checksum are one image, so only one of them is downloaded. The pixels then unite
        copies that were encoded differently.
        """
        checksums = {}
        for name in image_names(pairs):
            with contextlib.suppress(InputError):
                checksums[name] = self.facts(name).checksum
        known = self._pixel_digests
        unknown = {checksum: name for name, checksum in checksums.items() if checksum not in known}

        def read(name: str) -> None:
            with contextlib.suppress(InputError):
                image = self.image(name)
                pixels = repr(image.size).encode() + image.convert("RGBA").tobytes()
                known[checksums[name]] = hashlib.sha256(pixels).hexdigest()

        list(in_parallel(read, unknown.values(), "Finding the distinct images"))
        return {name: known[checksum] for name, checksum in checksums.items() if checksum in known}


@functools.lru_cache(20_000)
def _facts(path: Path, modified: int) -> FileFacts:
    return FileFacts(downloads.checksum(path, "sha256"), path.stat().st_size)


def in_parallel(work: Callable[[Item], None], items: Collection[Item], doing: str) -> Iterator[None]:
    """For work that downloads. What has not begun is dropped if the caller stops, or if one item fails."""
    pool = ThreadPoolExecutor(4)
    try:
        for done, result in enumerate(pool.map(work, items), 1):
            report_step(f"{doing}: {done:,} of {len(items):,}", done / len(items))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def size_words(size: int) -> str:
    if size >= 10**9:
        return f"{size / 10**9:.1f} GB"
    return f"{size / 10**6:.0f} MB" if size >= 10**6 else f"{math.ceil(size / 1000)} kB" if size else "nothing"
