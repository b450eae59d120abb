"""Locks that keep the processes of one home apart. The system frees a lock when its holder dies."""

from pathlib import Path

from filelock import FileLock, Timeout


class Locks:
    def __init__(self, home: Path) -> None:
        self._folder = home / "locks"

    def named(self, name: str) -> FileLock:
        self._folder.mkdir(parents=True, exist_ok=True)
        return FileLock(self._folder / name)

    def busy(self, name: str) -> bool:
        try:
            with self.named(name).acquire(blocking=False):
                return False
        except Timeout:
            return True
        except OSError:  # On a full disk nobody can have made the lock's file either.
            return False
