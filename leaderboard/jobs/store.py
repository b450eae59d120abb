"""The jobs of one home, each in a folder of its own."""

import contextlib
import json
import os
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock, Timeout

from leaderboard import settings
from leaderboard.errors import InputError, LeaderboardError, Remedy
from leaderboard.jobs import codec
from leaderboard.jobs.job import ID, AnyJob, JobKind
from leaderboard.jobs.listing import Listing
from leaderboard.jobs.locks import Locks
from leaderboard.jobs.log import INCOMING, MERGED, TERMS, ReplyLog, log_holding
from leaderboard.jobs.replies import every_record

# On a bucket every look at a file is a request, and no other process writes there.
SPACE_RESCAN_SECONDS = 30
# The lock of whoever changes a job's name or visibility.
LISTINGS = "listings"
_NESTED_ID = re.compile(rf"{ID.pattern}-[0-9a-f]{{12}}")

J = TypeVar("J", bound=AnyJob)


@dataclass(frozen=True)
class Label:
    """What a marker says. A damaged one says nothing, which leaves the job to the operator."""

    name: str = ""
    owner: str = ""
    created: datetime | None = None
    judge: str = ""


@dataclass(frozen=True)
class JobFolder:
    """A job's folder, whether or not it opens. Listing, deleting, backups and bills go by this, whatever the kind."""

    home: Path
    job_type: type[AnyJob]
    id: str

    @property
    def kind(self) -> JobKind:
        return self.job_type.kind

    @cached_property
    def relative(self) -> str:
        return self.kind.folder.replace("*", "{}").format(*self.id.split("-"))

    @cached_property
    def path(self) -> Path:
        return self.home / self.relative

    @property
    def lock_name(self) -> str:
        return self.kind.lock.format(self.id)

    @property
    def log(self) -> ReplyLog:
        return ReplyLog(self.path)

    @property
    def whole(self) -> bool:
        """False while it is being made."""
        return (self.path / self.kind.marker).exists()

    @property
    def words(self) -> str:
        name = f" “{self.label.name}”" if self.label.name else ""
        return f"{self.kind.word} {self.id}{name}"

    @cached_property
    def label(self) -> Label:
        try:
            if not self.kind.marker:
                terms = self.log.terms()
                name = terms.model or next((one.reply.model for one in every_record(self.log.stored())), "")
                return Label(name, terms.owner, datetime.fromtimestamp(self.path.stat().st_mtime, UTC))
            said = json.loads((self.path / self.kind.marker).read_bytes())
            name = said.get("listing", said).get("name", "")
            judge = said.get("protocol", {}).get("judge", "")
            return Label(str(name), str(said["owner"]), datetime.fromisoformat(said["created"]), str(judge))
        except (OSError, ValueError, KeyError, TypeError, AttributeError, LeaderboardError):
            return Label()

    def files(self) -> list[Path]:
        return plain_files(self.path)

    def logs(self) -> list[ReplyLog]:
        """Its own, and those of the jobs inside it."""
        return list(dict.fromkeys(filter(None, map(log_holding, self.files()))))


def plain_files(folder: Path) -> list[Path]:
    """Without drafts, whose names start with a dot, and without links."""
    return sorted(path for path in folder.rglob("[!.]*") if path.is_file() and not path.is_symlink())


@dataclass(frozen=True)
class _Scan:
    """The jobs of a kind that open, newest first, and a sentence about each that does not."""

    jobs: tuple[AnyJob, ...] = ()
    problems: tuple[str, ...] = ()
    fresh_until: float = 0.0


class Store:
    """It reads a job again only when its files have changed."""

    def __init__(self, home: Path, job_types: Sequence[type[AnyJob]]) -> None:
        self.home, self.job_types = home, job_types
        self._locks = Locks(home)
        self._scanning = threading.RLock()
        # Held while a job's lock is taken for a moment, which another thread must not mistake for work on it.
        self._glancing = threading.Lock()
        self._opened: dict[JobFolder, tuple[object, AnyJob]] = {}
        self._scans: dict[type[AnyJob], _Scan] = {}

    def folder(self, job_type: type[AnyJob], job_id: str) -> JobFolder:
        return JobFolder(self.home, job_type, job_id)

    def folders(self, job_type: type[AnyJob] | None = None) -> list[JobFolder]:
        """Those of one kind, or of every kind that is not nested in another."""
        if job_type is None:
            return [folder for one in self.job_types if not one.kind.nested for folder in self.folders(one)]
        pattern = job_type.kind.folder.split("/")
        paths = (path.parts[-len(pattern) :] for path in self.home.glob(job_type.kind.folder))
        ids = ("-".join(part for part, wanted in zip(parts, pattern, strict=True) if wanted == "*") for parts in paths)
        return [self.folder(job_type, job_id) for job_id in sorted(ids) if _is_id(job_type, job_id)]

    def find(self, job_id: str) -> JobFolder | None:
        """The folder with this id, whatever its kind."""
        candidates = (self.folder(job_type, job_id) for job_type in self.job_types if _is_id(job_type, job_id))
        return next((folder for folder in candidates if folder.path.is_dir()), None)

    def exists(self, job_type: type[AnyJob], job_id: str) -> bool:
        return _is_id(job_type, job_id) and self.folder(job_type, job_id).whole

    def get(self, job_type: type[J], job_id: str) -> J:
        if not self.exists(job_type, job_id):
            remedy = Remedy("Check its id; `leaderboard runs --all` lists them.", "Check the link.")
            raise InputError(f"There is no {job_type.kind.word} “{job_id[:40]}” here.", remedy)
        return cast(J, self.open(self.folder(job_type, job_id)))

    def open(self, folder: JobFolder) -> AnyJob:
        stamp = _stamp(folder)
        known_stamp, job = self._opened.get(folder, (None, None))
        if job is not None and known_stamp == stamp:
            return job
        busy = False

        def is_busy() -> bool:
            nonlocal busy
            return (busy := self.busy(folder.lock_name))

        job = folder.job_type.load(folder.path).up_to_date(is_busy)
        # Work can die without touching the stamped files, so a job that is being worked on is always read again.
        self._opened[folder] = None if busy else stamp, job
        return job

    def intact(self, folder: JobFolder) -> AnyJob | None:
        """None for a job that is absent or damaged, and can be written afresh. One in a newer format is an error."""
        with contextlib.suppress(codec.Damaged):
            return self.open(folder) if folder.whole else None
        return None

    def all(self, job_type: type[J]) -> tuple[J, ...]:
        """Those that open, newest first."""
        return cast(tuple[J, ...], self._scan(job_type).jobs)

    def problems(self, job_type: type[AnyJob]) -> tuple[str, ...]:
        """A sentence about each job that the last call of `all` left out."""
        return (self._scans.get(job_type) or self._scan(job_type)).problems

    def _scan(self, job_type: type[AnyJob]) -> _Scan:
        with self._scanning:
            if time.monotonic() >= self._scans.get(job_type, _Scan()).fresh_until:
                jobs, problems = [], []
                for folder in self.folders(job_type):
                    try:
                        jobs.append(self.open(folder))
                    except LeaderboardError as error:
                        problems += [str(error)] if folder.whole else []
                jobs.sort(key=lambda job: job.info.created, reverse=True)
                until = time.monotonic() + (SPACE_RESCAN_SECONDS if settings.on_space() else 0)
                self._scans[job_type] = _Scan(tuple(jobs), tuple(problems), until)
            return self._scans[job_type]

    def changed(self) -> None:
        """Have the next scan look at the disk, however recent the last one is."""
        with self._scanning:
            self._scans.clear()

    def pool(self, folder: JobFolder, owner: str, model: str, served_as: str | None = None) -> list[AnyJob]:
        """The other jobs with which this one shares replies."""
        kinds = [one for one in self.job_types if folder.kind.pool and one.kind.pool == folder.kind.pool]
        owned = (job for one in kinds for job in self.all(one) if job.info.owner == owner and job.folder != folder.path)
        return [job for job in owned if job.asked(model) or job.model == served_as]

    def folder_of(self, job: AnyJob) -> JobFolder:
        return self.folder(type(job), job.id)

    def register(self, folder: JobFolder, info: Any) -> None:
        """Write a job's marker. One that is stored already keeps its date, and what was published of it."""
        marker = folder.path / folder.kind.marker
        with self.lock(LISTINGS):
            with contextlib.suppress(codec.Damaged):
                stored = codec.read(type(info), marker)
                info = replace(info, created=stored.created)
                if folder.kind.listed:
                    listing = stored.listing.updated(info.listing, stored.owner)
                    info = stored if listing.public else replace(info, listing=listing)
            codec.write(marker, info)
        self.changed()

    def relist(self, job: AnyJob, listing: Listing) -> None:
        """Only the holder of the lock on listings may."""
        codec.write(job.folder / job.kind.marker, replace(job.info, listing=listing))
        self.changed()

    def save_derived(self) -> None:
        """Store what had to be derived again as it was read, to spare the next process the work."""
        for folder, (stamp, job) in list(self._opened.items()):
            if job.unsaved:
                lock = self.lock(folder.lock_name)
                with self._glancing, contextlib.suppress(Timeout, OSError), lock.acquire(blocking=False):
                    if stamp == _stamp(folder):
                        job.save_derived()
                self._opened.pop(folder, None)
                self.changed()

    def lock(self, name: str) -> FileLock:
        """Whoever works on a job holds the lock that its folder names."""
        return self._locks.named(name, reentrant=name == LISTINGS)

    def busy(self, name: str) -> bool:
        with self._glancing:
            return self._locks.busy(name)


def _is_id(job_type: type[AnyJob], text: str) -> bool:
    return bool((_NESTED_ID if job_type.kind.nested else ID).fullmatch(text))


def _stamp(folder: JobFolder) -> object:
    """Changes whenever a file does that a job is read from."""
    stamps: list[object] = []
    for name in (folder.kind.marker, folder.kind.summary, MERGED, INCOMING, TERMS):
        try:
            status = os.stat(f"{folder.path}/{name}")  # noqa: PTH116  Path objects would triple the time of a scan.
            stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
        except OSError:
            stamps.append(None)
    return stamps
