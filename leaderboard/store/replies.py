"""A run's replies on disk: the stored truth, from which every score is derived.

While a run is judged, replies go to small files under incoming/, each closed within seconds and never opened for
writing again, as a bucket needs. When it stops they are merged into replies.jsonl.
"""

import contextlib
import secrets
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from leaderboard.calls import Record, Replies, Terms
from leaderboard.store import codec

TERMS = "terms.json"
_OPEN_SECONDS = 2.0
# Room for all the replies that can be in flight.
_SPARE_BYTES = 20_000_000
_KEY = slice(len(b'{"key":"'), len(b'{"key":"') + 32)


def read_replies(folder: Path, keys: Collection[str] | None = None) -> Replies:
    """Every reply, by key and in order of attempt. A line that a crash cut short counts as never received."""
    wanted = None if keys is None else {key.encode() for key in keys}
    found: dict[str, dict[int, Record]] = defaultdict(dict)
    for line in _lines(folder):
        if wanted is not None and line.startswith(b'{"key":"') and line[_KEY] not in wanted:
            continue
        with contextlib.suppress(ValueError):
            record = codec.decode(Record, line)
            if keys is None or record.key in keys:
                found[record.key].setdefault(record.attempt, record)
    return {key: [attempts[number] for number in sorted(attempts)] for key, attempts in found.items()}


def read_terms(folder: Path) -> Terms:
    return codec.read(Terms, folder / TERMS) if (folder / TERMS).exists() else Terms()


def merged_size(folder: Path) -> int:
    try:
        return (folder / "replies.jsonl").stat().st_size
    except FileNotFoundError:
        return 0


def has_unmerged(folder: Path) -> bool:
    return bool(_incoming(folder))


def merge(folder: Path, stored: Replies | None = None) -> None:
    """Only the holder of the run's lock may merge. `stored` spares reading all the replies again."""
    if incoming := _incoming(folder):
        replies = read_replies(folder) if stored is None else stored
        codec.write_lines(folder / "replies.jsonl", (record for key in sorted(replies) for record in replies[key]))
        for path in incoming:
            path.unlink()


def _incoming(folder: Path) -> list[Path]:
    return sorted(folder.glob("incoming/*.jsonl"))


def _lines(folder: Path) -> Iterator[bytes]:
    # The merged file comes last: whatever vanishes from incoming/ meanwhile is in it by then.
    for path in [*_incoming(folder), folder / "replies.jsonl"]:
        with contextlib.suppress(FileNotFoundError), path.open("rb", buffering=1 << 18) as file:
            yield from file


class ReplyLog:
    """Hands each reply to the operating system before `add` returns, so that killing the process loses none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "incoming"
        self._lock = threading.Lock()
        self._file: BinaryIO | None = None
        self._in_file: list[bytes] = []
        self._unsaved: list[bytes] = []
        self._failure: OSError | None = None
        self._room: tuple[float, int | None] = 0.0, None  # Until when it holds, and the free bytes.

    def add(self, record: Record) -> None:
        """After a failure it goes on trying, since the replies that are still arriving are paid for."""
        with self._lock:
            self._unsaved.append(codec.encode(record))
            self._save()

    def trouble(self) -> str | None:
        if self._failure:
            cause = f"a reply could not be written ({self._failure.strerror or 'unknown cause'})"
        elif (free := self._free_bytes()) is not None and free < _SPARE_BYTES:
            cause = f"the disk has only {free / 1e6:.0f} MB free, and replies could be lost"
        else:
            return None
        return f"Stopped: {cause}. The replies saved so far are kept. Make room on the disk, then resume."

    def close(self) -> None:
        """Raises if a reply is lost."""
        with self._lock:
            if self._unsaved:
                self._save()
            self._close_file()
            if self._unsaved and self._failure:
                raise self._failure

    def _save(self) -> None:
        try:
            if self._file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file = (self._folder / f"{time.time_ns()}-{secrets.token_hex(3)}.jsonl").open("xb")
                timer = threading.Timer(_OPEN_SECONDS, self._rotate)
                timer.daemon = True
                timer.start()
            self._file.writelines(self._unsaved)
            self._file.flush()
        except OSError as error:
            self._failure = error
            self._close_file()
        else:
            self._in_file += self._unsaved
            self._unsaved = []

    def _rotate(self) -> None:
        with self._lock:
            self._close_file()

    def _close_file(self) -> None:
        file, lines = self._file, self._in_file
        self._file, self._in_file = None, []
        try:
            if file:
                file.close()
        except OSError as error:  # A bucket reports a failed upload on closing. Lines written twice count once.
            self._failure, self._unsaved = error, [*lines, *self._unsaved]

    def _free_bytes(self) -> int | None:
        if time.monotonic() >= self._room[0]:
            try:
                disk = shutil.disk_usage(self._folder.parent)
                free = disk.free if disk.total else None  # A mounted bucket may report no size at all.
            except OSError:
                free = None
            self._room = time.monotonic() + 0.2, free
        return self._room[1]
