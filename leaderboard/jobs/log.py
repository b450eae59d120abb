"""A job's replies on disk: the stored truth, from which every figure is derived.

While calls are made, replies go to small files under incoming/, which are closed in seconds and never reopened, as a
bucket needs. When the calls stop, those are merged into replies.jsonl.
"""

import contextlib
import re
import secrets
import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from leaderboard import llm
from leaderboard.files import write_atomic
from leaderboard.jobs import codec
from leaderboard.jobs.replies import Record, Replies, Terms, without_strangers

_OPEN_SECONDS = 2.0
# Room for all the replies that can be in flight.
_SPARE_BYTES = 20_000_000
MERGED, INCOMING, TERMS, BATCHES = "replies.jsonl", "incoming", "terms.json", "batches"
_KEY = re.compile(rb'\{"key": ?"(\w+)"')


class ReplyWriter:
    """Hands each reply to the operating system before `add` returns, so that killing the process loses none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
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


@dataclass(frozen=True)
class ReplyLog:
    """Only the holder of the job's lock may write to it."""

    path: Path

    def stored(self, keys: Collection[str] | None = None) -> Replies:
        """Every reply, whether it counts or not. A line that a crash cut short counts as never received."""
        wanted = None if keys is None else {key.encode() for key in keys}
        found: dict[str, dict[int, Record]] = defaultdict(dict)
        for line in self._lines():
            if wanted is not None and (start := _KEY.match(line)) and start[1] not in wanted:
                continue
            with contextlib.suppress(ValueError):
                record = codec.decode(Record, line)
                if keys is None or record.key in keys:
                    found[record.key].setdefault(record.attempt, record)
        return {key: [attempts[number] for number in sorted(attempts)] for key, attempts in found.items()}

    def counted(self, stored: Replies) -> Replies:
        """Those of its replies that count under the stored terms."""
        terms = self.terms()
        return without_strangers(terms.model, terms.admitted(stored), terms.served_as)

    def terms(self) -> Terms:
        return codec.read(Terms, self.path / TERMS) if (self.path / TERMS).exists() else Terms()

    def write_terms(self, terms: Terms) -> None:
        codec.write(self.path / TERMS, terms)

    def batches(self) -> llm.Journal:
        return llm.Journal(self.path / BATCHES)

    def writer(self) -> ReplyWriter:
        return ReplyWriter(self.path / INCOMING)

    def borrow(self, offered: Replies) -> None:
        """Add replies that another job has paid for, unless they are here already."""
        stored = self.stored(offered)
        with contextlib.closing(self.writer()) as writer:
            for key, records in offered.items():
                own = stored.get(key, [])
                new = (record for record in records if record.identity not in {one.identity for one in own})
                for attempt, record in enumerate(new, own[-1].attempt + 1 if own else 1):
                    writer.add(replace(record, attempt=attempt, reused=True))

    def announce(self, keys: Collection[str]) -> None:
        """Say which requests belong here, so that other jobs find their replies."""
        write_atomic(self.path / "keys.txt", "\n".join(sorted(keys)))

    def announce_more(self, keys: Collection[str]) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / "keys.txt").open("a", encoding="ascii") as file:
            file.writelines(f"\n{key}" for key in keys)

    def announced(self) -> set[str]:
        try:
            return set((self.path / "keys.txt").read_text(encoding="ascii").split())
        except (OSError, ValueError):
            return set(self.stored())

    def merged_size(self) -> int:
        try:
            return (self.path / MERGED).stat().st_size
        except FileNotFoundError:
            return 0

    def unmerged(self) -> list[Path]:
        return sorted(self.path.glob(f"{INCOMING}/*.jsonl"))

    def merge(self, stored: Replies) -> None:
        """`stored` are all of its replies."""
        if incoming := self.unmerged():
            self.write(stored)
            for path in incoming:
                path.unlink()

    def append(self) -> None:
        """As `merge`, for a log too long to be written again each time."""
        for path in self.unmerged():
            with (self.path / MERGED).open("ab") as file:
                file.write(b"\n" + path.read_bytes())  # An earlier line may have been cut short.
            path.unlink()

    def write(self, stored: Replies) -> None:
        codec.write_lines(self.path / MERGED, (record for key in sorted(stored) for record in stored[key]))

    def _lines(self) -> Iterator[bytes]:
        # The merged file comes last: whatever vanishes from incoming/ meanwhile is in it by then.
        for path in [*self.unmerged(), self.path / MERGED]:
            with contextlib.suppress(FileNotFoundError), path.open("rb", buffering=1 << 18) as file:
                yield from file


def log_holding(file: Path) -> ReplyLog | None:
    """The log whose replies this file holds, if it holds any."""
    if file.parent.name == INCOMING:
        return ReplyLog(file.parent.parent)
    return ReplyLog(file.parent) if file.name == MERGED else None
