"""Deleting jobs for good, whether or not they open. Each goes by one rename, and its files are removed afterwards."""

import contextlib
import shutil
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from leaderboard.creation.generation.plan import Generation
from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.runs.run import RATINGS_LOCK, SHEETS, Run, sharing_ratings, sheets_of
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import Replies, Store, bills, codec
from leaderboard.jobs.copies import with_copies
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.log import BATCHES
from leaderboard.jobs.store import LISTINGS, JobFolder
from leaderboard.service import deleted
from leaderboard.service.staged import StagedCopy
from leaderboard.text import quoted

_TRASH = ".{}.deleted"
_SHORTEST_START = 4


class InUse(LeaderboardError):
    def __init__(self, folder: JobFolder) -> None:
        super().__init__(f"A job is working on {folder.words}. Cancel it or let it end first.")


@dataclass(frozen=True)
class _Remains:
    """What outlives a job: its records by their paths, and the replies that unfinished jobs count on."""

    records: dict[Path, object]
    replies: list[tuple[AnyJob, Replies]]

    def write(self) -> None:
        for path, record in self.records.items():
            codec.write(path, record)
        for heir, replies in self.replies:
            heir.log.borrow(replies)


def deletion_notes(store: Store, doomed: Sequence[JobFolder]) -> list[str]:
    """What whoever confirms should know."""
    notes = []
    for folder in doomed:
        if any(folder.path.rglob(f"{BATCHES}/*.json")):
            notes.append(
                f"A batch of {folder.words} is not collected yet. It will be billed, and its cost will be missing "
                "from the spending here. Resume it first to avoid that."
            )
        if survivors := twins_outside(store, folder, doomed):
            notes.append(f"The same answers and their ratings stay in run {', '.join(one.id for one in survivors)}.")
        for source, what in _sources(store, folder):
            if source not in doomed:
                notes.append(f"{what} stay in {source.words}. Delete that too to be rid of them.")
    return list(dict.fromkeys(notes))


def _sources(store: Store, folder: JobFolder) -> Iterator[tuple[JobFolder, str]]:
    """The picks and generations that a run may have come from, each with what it holds."""
    yield from ((store.folder_of(pick), "The same answers") for pick in store.all(Pick) if folder.id in pick.run_ids)
    # A visitor's generation holds only a Hub model's answers to the host's own cases.
    if type(run := opened(store, folder)) is Run and run.info.origin and not run.info.owner:
        model = run.info.origin.model.partition(" (")[0]  # Without its checkpoint's label.
        for generation in store.folders(Generation):
            if (generation.label.name, generation.label.owner) == (model, ""):
                yield generation, "Answers of the same model"


def delete(store: Store, chosen: Sequence[JobFolder]) -> None:
    """Nothing is deleted if a job is working on any of them. The first goes last, so a repeat finds the others."""
    ids = {folder.id for folder in chosen if folder.job_type is Run}
    staged = [store.folder_of(copy) for copy in store.all(StagedCopy) if copy.note().original in ids]
    doomed = [folder for folder in dict.fromkeys([*chosen, *staged]) if folder.path.is_dir()]
    with contextlib.ExitStack() as stack:
        for folder in doomed:
            stack.enter_context(locked(store, folder))
        # Publishing or rating at this moment would bring a folder back.
        stack.enter_context(store.lock(LISTINGS))
        stack.enter_context(store.lock(RATINGS_LOCK))
        stack.callback(store.changed)
        all_remains = [(folder, _remains(store, folder, doomed)) for folder in doomed]
        for folder, remains in reversed(all_remains):
            _hand_ratings_over(folder, twins_outside(store, folder, doomed))
            try:
                remains.write()
            except OSError:  # The disk is full until the job's own files have gone.
                _remove(folder)
                remains.write()
            else:
                _remove(folder)


def finish_deletions(store: Store) -> list[str]:
    """Remove the files that an interrupted deletion left. Returns the ids of their jobs."""
    roots = {job_type.kind.root for job_type in store.job_types}
    left = [path for root in roots for path in (store.home / root).glob(_TRASH.format("*"))]
    for path in left:
        shutil.rmtree(path, ignore_errors=True)
    return [path.name.split(".")[1] for path in left]


def _remove(folder: JobFolder) -> None:
    if folder.path.is_symlink():
        folder.path.unlink()
        return
    trash = folder.path.with_name(_TRASH.format(folder.id))
    shutil.rmtree(trash, ignore_errors=True)
    folder.path.rename(trash)
    with contextlib.suppress(FileNotFoundError):  # Another process is finishing deletions too.
        shutil.rmtree(trash)


def with_nested(store: Store, folder: JobFolder) -> list[JobFolder]:
    nested = (one for job_type in store.job_types if job_type.kind.nested for one in store.folders(job_type))
    return [folder, *(one for one in nested if folder.path in one.path.parents)]


@contextlib.contextmanager
def locked(store: Store, folder: JobFolder) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            for one in with_nested(store, folder):
                # Whoever only looks at a lock holds it for an instant.
                stack.enter_context(store.lock(one.lock_name).acquire(timeout=0.5))
        except Timeout:
            raise InUse(folder) from None
        yield


def opened(store: Store, folder: JobFolder) -> AnyJob | None:
    """None for a job that does not open."""
    with contextlib.suppress(LeaderboardError):
        return store.intact(folder)
    return None


def _remains(store: Store, folder: JobFolder, doomed: Sequence[JobFolder]) -> _Remains:
    job, label, name = opened(store, folder), folder.label, f"{time.time_ns()}-{folder.id}.json"
    records: dict[Path, object] = {}
    if (paid := bills.bills_of(folder)).bills:
        records[store.home / bills.DELETED / name] = paid
    if folder.kind.in_quota:
        hidden = job.content if job and job.info.owner and job.info.listing.hidden else ""
        counts = deleted.takes_a_place(folder.path, job)
        tombstone = deleted.Tombstone(folder.id, label.owner, label.created, counts, hidden=hidden)
        records[store.home / deleted.FOLDER / name] = tombstone
    return _Remains(records, [gift for one in with_nested(store, folder) for gift in _replies_owed(store, one, doomed)])


def _replies_owed(store: Store, folder: JobFolder, doomed: Sequence[JobFolder]) -> Iterator[tuple[AnyJob, Replies]]:
    """A job that is queued or has stopped may count on replies that it has yet to borrow from this one."""
    job, gone = opened(store, folder), {one.path for one in doomed}
    for heir in store.pool(folder, job.info.owner, job.model) if job and job.model else ():
        if heir.summary.complete or not gone.isdisjoint({heir.folder, *heir.folder.parents}):
            continue
        with contextlib.suppress(codec.Damaged):
            lacking = heir.keys() - heir.log.counted(heir.log.stored()).keys()
            if replies := folder.log.counted(folder.log.stored(lacking)):
                if store.busy(store.folder_of(heir).lock_name):
                    raise InUse(folder)
                yield heir, replies


def twins_outside(store: Store, folder: JobFolder, chosen: Sequence[JobFolder]) -> list[Run]:
    """The runs of the same answers that are not among those `chosen`."""
    run, ids = opened(store, folder), {one.id for one in chosen}
    return [twin for twin in sharing_ratings(store, run.info) if twin.id not in ids] if type(run) is Run else []


def _hand_ratings_over(folder: JobFolder, twins: list[Run]) -> None:
    taken = {sheet.name for sheet in sheets_of(twins)}
    for sheet in folder.path.glob(SHEETS):
        if twins and sheet.name not in taken:
            sheet.rename(twins[0].folder / sheet.name)


class NotFound(InputError):
    """Nothing has that name or id."""


def find_folders(store: Store, wanted: str) -> list[JobFolder]:
    """By its id, the start of its id, or its name. A name means a run before anything else, with its copies."""
    if exact := store.find(wanted):
        return [exact]
    known = store.folders()
    named = [one for one in known if wanted and one.label.name == wanted]
    found = [one for one in named if one.job_type is Run] or named
    if len(wanted) >= _SHORTEST_START:
        found += [one for one in known if one.id.startswith(wanted) and one not in found]
    if not found:
        raise NotFound(f"There is no run {quoted(wanted)} here. Check its id; `leaderboard runs --all` lists them.")
    if len(found) > 1 and not set(found) <= set(including_copies(store, found[:1])):
        choices = "".join(f"\n  {one.words}  {one.label.judge}".rstrip() for one in found)
        raise InputError(f"{quoted(wanted)} could be several. Pass one of these ids:{choices}")
    return found


def including_copies(store: Store, chosen: Iterable[JobFolder]) -> list[JobFolder]:
    found: list[JobFolder] = []
    for folder in chosen:
        job = opened(store, folder)
        found += map(store.folder_of, with_copies(store, job)) if type(job) is Run else [folder]
    return list(dict.fromkeys(found))
