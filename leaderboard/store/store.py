"""Runs on disk: one folder each, under the home folder's runs/."""

import contextlib
import dataclasses
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from filelock import FileLock, Timeout

from leaderboard import settings
from leaderboard.creation.cases import OVERALL
from leaderboard.errors import InputError, LeaderboardError, Remedy
from leaderboard.store import codec
from leaderboard.store.derive import RULES, derive
from leaderboard.store.locks import Locks
from leaderboard.store.picks import pick_folder, stored_picks
from leaderboard.store.records import ID, Results, RunInfo, Source, Summary
from leaderboard.store.replies import has_unmerged, merge, merged_size, read_replies
from leaderboard.store.run import Run
from leaderboard.store.shelves import ReplyFolder

INTERRUPTED = "This run was interrupted. Its replies so far are kept, and resuming pays only for the rest."
_MISSING = "Some of this run’s replies are missing from disk. Resuming pays only for those."
# On a bucket every look at a file is a request, and no other process writes there.
SPACE_RESCAN_SECONDS = 30


@dataclass(frozen=True)
class Scan:
    """The runs that open, newest first, and a sentence about each that does not."""

    runs: tuple[Run, ...] = ()
    problems: tuple[str, ...] = ()


class Store:
    """The runs of one home folder. It reads a run again only when its files have changed."""

    _open: ClassVar[dict[Path, "Store"]] = {}

    def __init__(self, home: Path) -> None:
        self.home = home
        self._locks = Locks(home)
        self._guard = threading.Lock()
        # Held while a run's lock is taken for a moment, which another thread must not mistake for a job.
        self._glancing = threading.Lock()
        self._known: dict[str, tuple[object, Run | str]] = {}
        self._derived: dict[str, tuple[object, Summary, Results]] = {}
        self._scan = Scan()
        self._fresh_until = 0.0

    @classmethod
    def current(cls) -> "Store":
        """The store that the settings name. A front end opens it, and passes it on."""
        home = settings.home()
        return cls._open.setdefault(home, cls(home))

    def folder(self, run_id: str) -> Path:
        return self.home / "runs" / run_id

    def exists(self, run_id: str) -> bool:
        return bool(ID.fullmatch(run_id)) and (self.folder(run_id) / "run.json").exists()

    def get(self, run_id: str) -> Run:
        if not self.exists(run_id):
            remedy = Remedy("Check its id; `leaderboard runs` lists them.", "Check the link.")
            raise InputError(f"There is no run “{run_id[:40]}” here.", remedy)
        folder = self.folder(run_id)
        info = codec.read(RunInfo, folder / "run.json")
        summary = codec.read(Summary, folder / "summary.json")
        if info.id != run_id or OVERALL not in summary.scores:
            raise codec.damaged(folder / "run.json")
        run = Run(folder, info, summary)
        return self._derived_again(run) if self._outdated(run) else run

    def _outdated(self, run: Run) -> bool:
        """Whether the rules have changed since its scores were stored, or its replies have, but for a job under way."""
        if run.summary.rules != RULES:
            return True
        # In this order, a merge in between shows in one of the two.
        changed = has_unmerged(run.folder) or run.summary.replies_bytes != merged_size(run.folder)
        return changed and not self.busy(run.id)

    def _derived_again(self, run: Run) -> Run:
        """In memory alone, since reading a run must write nothing."""
        state, size = _state(run.folder), merged_size(run.folder)
        known = self._derived.get(run.id)
        if not known or known[0] != state:
            cause = INTERRUPTED if has_unmerged(run.folder) else run.summary.stopped
            summary, results = derive(run.info, run.entries(), read_replies(run.folder), run.terms(), cause)
            if cause != INTERRUPTED and summary.pending - summary.foreign > run.summary.pending:
                summary = dataclasses.replace(summary, stopped=_MISSING)
            known = self._derived[run.id] = state, dataclasses.replace(summary, replies_bytes=size), results
        return Run(run.folder, run.info, known[1], known[2])

    def keep_derived(self) -> None:
        """Store the scores that had to be derived again, to spare the next process the work."""
        for run_id, (state, summary, results) in list(self._derived.items()):
            folder = self.folder(run_id)
            with self._glancing, contextlib.suppress(Timeout, OSError), self.lock(run_id).acquire(blocking=False):
                if state == _state(folder):
                    merge(folder)
                    self._write_scores(run_id, dataclasses.replace(summary, replies_bytes=merged_size(folder)), results)
            self.changed()

    def keep_scores(self, run_id: str, summary: Summary, results: Results) -> None:
        self._write_scores(run_id, summary, results)
        self.changed()

    def _write_scores(self, run_id: str, summary: Summary, results: Results) -> None:
        """The summary comes last, since it vouches for both."""
        codec.write(self.folder(run_id) / "results.json", results)
        codec.write(self.folder(run_id) / "summary.json", summary)
        self._derived.pop(run_id, None)

    def scan(self) -> Scan:
        with self._guard:
            if time.monotonic() < self._fresh_until:
                return self._scan
            self._fresh_until = time.monotonic() + (SPACE_RESCAN_SECONDS if settings.on_space() else 0)
            known = {}
            for run_id, stamp in self._stamps():
                seen = self._known.get(run_id)
                # A job can die without touching the stamped files, so an unfinished run is always read again.
                holds = seen and seen[0] == stamp and (isinstance(seen[1], str) or seen[1].summary.complete)
                known[run_id] = seen if seen and holds else (stamp, self._load(run_id))
            if known != self._known:
                loaded = [run for _, run in known.values()]
                runs = sorted((r for r in loaded if isinstance(r, Run)), key=lambda r: r.info.created, reverse=True)
                self._known, self._scan = known, Scan(tuple(runs), tuple(r for r in loaded if isinstance(r, str)))
            return self._scan

    def _load(self, run_id: str) -> Run | str:
        try:
            return self.get(run_id)
        except LeaderboardError as error:
            return str(error)

    def _stamps(self) -> Iterator[tuple[str, object]]:
        with contextlib.suppress(FileNotFoundError), os.scandir(self.home / "runs") as folders:
            for folder in folders:
                # run.json is written last, so a folder without it is a run still being made.
                if ID.fullmatch(folder.name) and (info := _stamp(f"{folder.path}/run.json")):
                    yield (
                        folder.name,
                        (info, _stamp(f"{folder.path}/summary.json"), _stamp(f"{folder.path}/replies.jsonl")),
                    )

    def write(self, run_id: str, name: str, value: object) -> None:
        codec.write(self.folder(run_id) / name, value)
        self.changed()

    def changed(self) -> None:
        """Have the next scan look at the disk, however recent the last one is."""
        with self._guard:
            self._fresh_until = 0.0

    def lock(self, name: str) -> FileLock:
        """Whoever judges a run holds the lock of its id."""
        return self._locks.named(name)

    def busy(self, name: str) -> bool:
        with self._glancing:
            return self._locks.busy(name)

    def shelf(self, path: Path, lock: str, neighbours: Callable[[], Iterable[ReplyFolder]] = tuple) -> ReplyFolder:
        """A folder for a job's replies. It reuses those of its `neighbours`."""
        return ReplyFolder(path, lock, self._locks, neighbours)

    def run_shelf(self, info: RunInfo) -> ReplyFolder:
        return self.shelf(self.folder(info.id), info.id, lambda: self.judged_shelves(info.owner))

    def judged_shelves(self, owner: str) -> list[ReplyFolder]:
        """Every folder with a judge's replies that this owner has paid for."""
        runs = (run for run in self.scan().runs if run.info.owner == owner and run.info.source is Source.JUDGED)
        shelves = [self.shelf(run.folder, run.id) for run in runs]
        picks = (info for info in stored_picks(self.home) if info.owner == owner)
        return shelves + [self.shelf(pick_folder(self.home, info.id), info.id) for info in picks]


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)  # noqa: PTH116  Path objects would triple the time of a scan.
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def _state(folder: Path) -> object:
    """Changes whenever a file does that a run's scores are derived from."""
    files = [folder / name for name in ("cases.jsonl", "replies.jsonl", "terms.json", "summary.json")]
    return [_stamp(str(file)) for file in (*files, *sorted(folder.glob("incoming/*.jsonl")))]
