"""A folder of files that can be made again, kept under a size by dropping the least recently used."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path

from leaderboard.files import digest, write_atomic

FORMAT = 1
LIMIT = 1_000_000_000

Key = tuple[str, ...]


class Cache:
    def __init__(self, folder: Path, limit: int = LIMIT) -> None:
        self._folder = folder
        self._limit = limit
        self._size: int | None = None
        self._lock = threading.Lock()
        self._making: weakref.WeakValueDictionary[Key, threading.Lock] = weakref.WeakValueDictionary()

    def get(self, key: Key) -> bytes | None:
        path = self._path(key)
        try:
            content = path.read_bytes()
            os.utime(path)
        except OSError:
            return None
        return content

    def put(self, key: Key, content: bytes) -> None:
        # A full or read-only disk costs speed, not the result.
        with self._lock, contextlib.suppress(OSError):
            write_atomic(self._path(key), content)
            if self._size is None or self._size + len(content) > self._limit:
                self._size = self._trim()
            else:
                self._size += len(content)

    def has(self, key: Key) -> bool:
        return self._path(key).exists()

    def drop(self, key: Key) -> None:
        with contextlib.suppress(OSError):
            self._path(key).unlink()

    def fetch(self, key: Key, make: Callable[[], bytes]) -> bytes:
        """The stored content, or else what `make` returns. Callers that want the same key share one call."""
        with self._lock:
            making = self._making.setdefault(key, threading.Lock())
        with making:
            if (content := self.get(key)) is None:
                self.put(key, content := make())
            return content

    def _path(self, key: Key) -> Path:
        return self._folder / f"{digest(FORMAT, *key)}.bin"

    def _trim(self) -> int:
        """Make room for a tenth of the limit, so that the folder is seldom listed. Returns the size left."""
        files = sorted(((path.stat(), path) for path in self._folder.glob("*.bin")), key=lambda f: f[0].st_mtime_ns)
        size = sum(stat.st_size for stat, _ in files)
        for stat, path in files:
            if size <= 0.9 * self._limit:
                break
            path.unlink(missing_ok=True)
            size -= stat.st_size
        return size
