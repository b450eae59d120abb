"""A run's replies on disk: the stored truth, from which every score is derived.

While a run is judged, replies go to small files under incoming/, each closed within seconds and never opened for
writing again, as a bucket needs. When it stops they are merged into replies.jsonl.
"""

import contextlib
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from leaderboard.calls import Record, Replies
from leaderboard.store import codec

_OPEN_SECONDS = 2.0
_KEY = slice(len(b'{"key":"'), len(b'{"key":"') + 32)


def read_replies(folder: Path, keys: Collection[str] | None = None) -> Replies:
    """Each key's replies in order of attempt. A line that a crash cut short counts as never received."""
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


def has_unmerged(folder: Path) -> bool:
    return bool(_incoming(folder))


def merge(folder: Path) -> None:
    """Only the holder of the run's lock may merge."""
    if incoming := _incoming(folder):
        replies = read_replies(folder)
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
        self._failure: OSError | None = None

    def add(self, record: Record) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._file is None:
                self._folder.mkdir(parents=True, exist_ok=True)
                self._file = (self._folder / f"{time.time_ns()}-{secrets.token_hex(3)}.jsonl").open("xb")
                timer = threading.Timer(_OPEN_SECONDS, self.close)
                timer.daemon = True
                timer.start()
            self._file.write(codec.encode(record))
            self._file.flush()

    def close(self) -> None:
        with self._lock:
            file, self._file = self._file, None
            try:
                if file:
                    file.close()
            except OSError as error:  # A bucket reports a failed upload on closing, in the timer's thread.
                self._failure = error
