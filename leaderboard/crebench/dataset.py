"""CREBench as the page, the command line and the Python API read it."""

import contextlib
import hashlib
import io
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from enum import StrEnum
from pathlib import Path

from PIL import Image

from leaderboard import settings
from leaderboard.crebench import background
from leaderboard.crebench.cache import Cache
from leaderboard.crebench.hub import Hub
from leaderboard.crebench.labels import to_pairs
from leaderboard.crebench.pairs import OBJECTS, Pair, Subset
from leaderboard.crebench.sample import Sample
from leaderboard.crebench.sources import LocalCopy, PairSource
from leaderboard.errors import InputError, LeaderboardError

_PREFETCHES = 8
_MOST_PIXELS = 4096 * 4096


class Size(StrEnum):
    THUMBNAIL = "thumbnail"
    VIEW = "view"
    ORIGINAL = "original"


_EDGES = {Size.THUMBNAIL: 256, Size.VIEW: 768}


class Dataset:
    """Safe to share between threads. Nothing is read until it is asked for."""

    def __init__(self, source: PairSource, cache: Cache) -> None:
        self.source = source
        self._cache = cache
        self._pairs: dict[tuple[Subset, str], tuple[Pair, ...]] = {}
        self._prefetches = threading.BoundedSemaphore(_PREFETCHES)

    def pairs(self, subset: Subset, object: str) -> tuple[Pair, ...]:
        if (subset, object) not in self._pairs:
            codes = self.source.codes(subset, object)
            self._pairs[subset, object] = to_pairs(codes, subset, object, self.source.labelled_by(subset))
        return self._pairs[subset, object]

    def objects(self, subset: Subset) -> tuple[dict[str, tuple[Pair, ...]], list[str]]:
        """The pairs of each object that can be read, and why each of the others cannot. Raises if none can."""
        asked = {object: background.start(self.pairs, subset, object) for object in OBJECTS}
        found, errors = {}, []
        for object, answer in asked.items():
            try:
                found[object] = answer.result()
            except LeaderboardError as error:
                errors.append((object, error))
        if not found:
            raise errors[0][1]
        return found, [f"Left out: {object}. {error}" for object, error in errors]

    def image(self, name: str, size: Size) -> bytes:
        """The file as it is, or reduced to WebP."""
        if size is Size.ORIGINAL:
            return self.source.read(name)
        return self._cache.fetch((self.source.version(name), name, size), lambda: self._reduce(name, _EDGES[size]))

    def prepare(self, names: Iterable[str], seconds: float) -> dict[str, str]:
        """Start on images that are about to be shown. Returns the faults that came to light within `seconds`."""
        work = {name: background.start(self.image, name, Size.VIEW) for name in names}
        done, _ = wait(work.values(), seconds)
        errors = {name: future.exception() for name, future in work.items() if future in done}
        return {name: str(error) for name, error in errors.items() if isinstance(error, LeaderboardError)}

    def prefetch(self, names: Iterable[str]) -> list[Future[bytes]]:
        """Get images ready in the background. Those that find no free slot are dropped, so no queue can grow."""
        started = []
        for name in names:
            if self._prefetches.acquire(blocking=False):
                started.append(background.start(self.image, name, Size.VIEW))
                started[-1].add_done_callback(lambda _: self._prefetches.release())
        return started

    def identify(self, object: str, progress: Callable[[int, int], None] = lambda done, total: None) -> dict[str, str]:
        """A digest of the pixels of each readable image of a human object, by file name.

        Files with one checksum are one image, so only one of them is downloaded. The pixels then unite
        copies that were encoded differently.
        """
        names = [name for pair in self.pairs(Subset.HUMAN, object) for name in pair.images]
        checksums = self.source.checksums(names)
        copies: dict[str, list[str]] = {}
        for name in names:
            copies.setdefault(checksums.get(name, name), []).append(name)
        identities: dict[str, str] = {}
        with ThreadPoolExecutor(4) as pool:
            digests = pool.map(self._pixel_digest, [same[0] for same in copies.values()])
            for done, (same, digest) in enumerate(zip(copies.values(), digests, strict=True), 1):
                if digest:
                    identities |= dict.fromkeys(same, digest)
                progress(done, len(copies))
        return identities

    def _pixel_digest(self, name: str) -> str | None:
        def make() -> bytes:
            with self._opened(name) as image:
                return hashlib.sha256(repr(image.size).encode() + image.convert("RGBA").tobytes()).digest()

        try:
            return self._cache.fetch((self.source.version(name), name, "pixels"), make).hex()
        except InputError:
            return None

    def _reduce(self, name: str, edge: int) -> bytes:
        file = io.BytesIO()
        with self._opened(name) as image:
            reduced = image.convert("RGBA" if image.has_transparency_data else "RGB")
        reduced.thumbnail((edge, edge), Image.Resampling.LANCZOS)
        reduced.save(file, "WEBP", quality=85, method=2)
        return file.getvalue()

    @contextlib.contextmanager
    def _opened(self, name: str) -> Iterator[Image.Image]:
        content = self.source.read(name)
        try:
            with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP"]) as image:
                if image.width * image.height > _MOST_PIXELS:
                    raise InputError(f"{name} has {image.width} x {image.height} pixels, too many to show.")
                yield image
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{name} is not a readable image.") from error


def open_dataset(path: str | os.PathLike[str] | None = None) -> Dataset:
    """The local copy at `path` or `LEADERBOARD_CREBENCH`, otherwise the Hub. Never the sample."""
    cache = Cache(settings.cache() / "crebench")
    folder = Path(path).expanduser() if path else settings.path("LEADERBOARD_CREBENCH")
    return Dataset(LocalCopy(folder) if folder else Hub(cache), cache)


def open_sample() -> Dataset:
    return Dataset(Sample(), Cache(settings.cache() / "crebench-sample"))
