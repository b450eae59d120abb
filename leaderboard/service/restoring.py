"""Restoring a backup. What the home has stays, unless it is damaged.

Only this home's own backup is trusted: anyone can write any verdict into a file.
"""

import contextlib
import json
import shutil
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from leaderboard.boards import states
from leaderboard.creation.protocol import RECORDED_JUDGE
from leaderboard.creation.runs.importing import SelfReport, store_once, unpaid
from leaderboard.creation.runs.run import RATINGS_LOCK, Run, sharing_ratings, sheets_of
from leaderboard.errors import InputError, LeaderboardError, Remedy
from leaderboard.files import write_atomic
from leaderboard.jobs import Record, Store, codec
from leaderboard.jobs.log import BATCHES, INCOMING, ReplyLog, log_holding
from leaderboard.jobs.store import JobFolder
from leaderboard.service import deleting
from leaderboard.service.backups import RECORDS, REPORT, Backup, opened
from leaderboard.service.deleted import tombstones
from leaderboard.service.deleting import locked
from leaderboard.service.identity import SECRET, stored_secret, write_secret
from leaderboard.service.ledger import DAYS, decode_day, read_day
from leaderboard.service.staged import StagedCopy

Files = Mapping[str, bytes]


def check_inside(home: Path, names: Mapping[str, object]) -> None:
    """A backup's paths are harmless by now, but a link in the home could still lead out of it."""
    for folder in {(home / name).parent for name in names}:
        if not folder.resolve().is_relative_to(home.resolve()):
            raise InputError(f"{folder} links out of the data folder, so nothing was restored. Remove it.")


def merge_job(store: Store, folder: JobFolder, files: Files, *, was_deleted: bool) -> bool:
    """Returns whether the home gained anything."""
    paths = {store.home / name: content for name, content in files.items()}
    marker = folder.path / folder.kind.marker
    with locked(store, folder), store.lock(RATINGS_LOCK):
        existed = folder.path.exists()
        if folder.kind.listed and marker in paths and (existed or was_deleted):
            paths = _as_of_now(store, folder, paths)
        gained = _add_files(paths, marker) if existed else _add_folder(folder, paths)
    store.changed()
    return gained


def _add_folder(folder: JobFolder, paths: Mapping[Path, bytes]) -> bool:
    """It is put together beside its place, so that an interrupted restore leaves no half of it."""
    draft = folder.path.with_name(f".{folder.id}.restoring")
    shutil.rmtree(draft, ignore_errors=True)
    for path, content in paths.items():
        write_atomic(draft / path.relative_to(folder.path), content)
    draft.rename(folder.path)
    return True


def _add_files(paths: Mapping[Path, bytes], marker: Path) -> bool:
    gained = _add_replies(paths)
    for path in sorted(paths, key=lambda path: path == marker):
        # Its batches have been collected since, or are on record here.
        if not log_holding(path) and path.parent.name != BATCHES and _lacks(path, paths[path]):
            write_atomic(path, paths[path])
            gained = True
    return gained


def _add_replies(paths: Mapping[Path, bytes]) -> bool:
    """Only for calls that have no reply here: one that has was answered later, or is the same."""
    offered: dict[ReplyLog, list[Record]] = {}
    for path, content in paths.items():
        if log := log_holding(path):
            for line in content.splitlines():
                with contextlib.suppress(ValueError):
                    offered.setdefault(log, []).append(codec.decode(Record, line))
    gained = False
    for log, records in offered.items():
        known = log.stored()
        if new := [record for record in records if record.key not in known]:
            codec.write_lines(log.path / INCOMING / f"{time.time_ns()}-restored.jsonl", new)
            gained = True
    return gained


def _as_of_now(store: Store, folder: JobFolder, paths: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Since the backup it may have been withdrawn and its name taken, and its ratings handed to another run."""
    marker, current = folder.path / folder.kind.marker, dict(paths)
    with contextlib.suppress(ValueError):
        info = codec.decode(folder.job_type.info_type, paths[marker])
        if info.owner and info.listing.public:
            listing = replace(info.listing, public=False, was_public=True)
            current[marker] = codec.encode(replace(info, listing=listing))
        if folder.job_type is Run:
            for sheet in sheets_of(sharing_ratings(store, info)):
                current.pop(folder.path / sheet.name, None)
    return current


def _lacks(path: Path, content: bytes) -> bool:
    """Whether the file is missing, cut short or unreadable."""
    try:
        here = path.read_bytes()
    except FileNotFoundError:
        return True
    if here == content or path.suffix not in {".json", ".jsonl"}:
        return False
    try:
        for document in here.splitlines() if path.suffix == ".jsonl" else [here]:
            json.loads(document)
    except ValueError:
        return True
    return content.startswith(here)


def merge_records(store: Store, files: Files) -> None:
    """The changes of boards, the deletions and the bills. Of two figures for a day's spending, the higher holds."""
    for name, content in files.items():
        path = store.home / name
        if _lacks(path, content) or (path.parent.name == DAYS and _spent_more(store, path.stem, content)):
            write_atomic(path, content)
    states.forget_states(store)


def _spent_more(store: Store, day: str, content: bytes) -> bool:
    try:
        return decode_day(content, day).usd > read_day(store.home, day).usd
    except LeaderboardError:
        return False


class WhoseBackup(InputError):
    def __init__(self) -> None:
        super().__init__(
            "This backup was not made here, so only you can say whose it is. Your own is trusted, verdicts and "
            "all. Another person’s runs come in as self-reported.",
            Remedy("Pass --mine or --theirs.", "Say whose it is, and restore again."),
        )


@dataclass
class Restored:
    """Ids by what became of them. `failed` has a sentence for each that should have come in and did not."""

    own: bool
    added: list[str] = field(default_factory=list)
    completed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    stay_deleted: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def words(self) -> str:
        counts = {
            "added" if self.own else "added as self-reported": self.added,
            "completed or repaired": self.completed,
            "here already": self.unchanged,
            "left deleted, as visitors’ runs that were deleted after the backup": self.stay_deleted,
            "failed": self.failed,
        }
        return f"Restored: {', '.join(f'{len(ids)} {what}' for what, ids in counts.items() if ids) or 'nothing'}."


def restore(store: Store, path: Path, *, mine: bool | None = None, undelete: bool = False) -> Restored:
    """`mine` must say whose the backup is, unless this home's secret signed it. Repeated, it finishes."""
    with opened(store, path) as backup, store.lock("restore"):
        if REPORT in backup.manifest.files:
            raise InputError(f"{path.name} is a report’s bundle, and no backup. Give it to `leaderboard import`.")
        check_inside(store.home, backup.manifest.files)
        signed = backup.signed_by(stored_secret(store))
        if mine is None and not signed:
            raise WhoseBackup
        result = Restored(own=mine is not False)
        if not result.own:
            _take_foreign(store, backup, result)
            return result
        # Visitors' ids come from the secret, so a home that has visitors' jobs keeps its own.
        if (
            backup.secret
            and not signed
            and not (stored_secret(store) and any(one.label.owner for one in store.folders()))
        ):
            with store.lock(SECRET):
                write_secret(store, backup.secret.decode("ascii", "replace"))
        # A deletion that the backup knows of was undone before it was made, if it holds the job.
        known = {store.home / name for name in backup.manifest.files}
        gone = {tombstone.id: tombstone for path, tombstone in tombstones(store).items() if path not in known}
        for name in RECORDS:
            merge_records(store, backup.files(name))
        for folder in backup.folders(store):
            deleted = None if folder.whole else gone.get(folder.id)
            if deleted and deleted.owner and not undelete:
                result.stay_deleted.append(folder.id)
            elif folder.job_type is not StagedCopy or not store.exists(Run, folder.id):  # Else its move has finished.
                _take_own(store, backup, folder, result, was_deleted=deleted is not None)
        return result


def _take_own(store: Store, backup: Backup, folder: JobFolder, result: Restored, *, was_deleted: bool) -> None:
    existed = folder.whole
    try:
        gained = merge_job(store, folder, backup.files(folder.relative), was_deleted=was_deleted)
    except LeaderboardError as error:
        result.failed.append(str(error))
    else:
        (result.unchanged if not gained else result.completed if existed else result.added).append(folder.id)
        deleting.opened(store, folder)  # Scores that have to be derived again are then stored as the command ends.


def _take_foreign(store: Store, backup: Backup, result: Restored) -> None:
    """Picks, generations and the like stay out, since their replies would be reused in place of real calls."""
    for folder in (one for one in backup.folders(store) if one.job_type is Run):
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in backup.files(folder.relative).items():
                write_atomic(Path(scratch) / name, content)
            try:
                run = Store(Path(scratch), [Run]).get(Run, folder.id)
                if run.info.protocol.judge != RECORDED_JUDGE:
                    whose = f", where it was {run.info.owner}’s" if run.info.owner else ""
                    theirs = SelfReport(run.info, run.entries(), unpaid(run.replies()))
                    taken = theirs.taken_in(f"This run comes from someone else’s backup{whose}.")
                    (result.unchanged if store.exists(Run, taken.info.id) else result.added).append(taken.info.id)
                    store_once(store, taken)
            except codec.Damaged:
                result.failed.append(f"Run {folder.id} is damaged in the backup. Ask for a new one.")
            except LeaderboardError as error:
                result.failed.append(f"Run {folder.id}: {error}")
    result.notes.append(
        "The backup is someone else’s, so its runs take no rank until they are judged again here. Its ratings, "
        "boards, spending, picks, generations and CREBench results are left out."
    )
