"""Restoring a backup. Only this home's own is trusted: anyone can write any verdict into a file."""

import dataclasses
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from leaderboard.calls import Record
from leaderboard.creation.answers import Answers
from leaderboard.creation.table import Table
from leaderboard.errors import LeaderboardError
from leaderboard.files import digest, write_atomic
from leaderboard.judging.plan import Owner, describe
from leaderboard.store import codec
from leaderboard.store.backups import RECORDS, SECRET, Backup, opened, stored_secret
from leaderboard.store.deleted import tombstones
from leaderboard.store.holdings import RUN, Holding, holdings
from leaderboard.store.merging import check_inside, merge_holding, merge_records
from leaderboard.store.names import checked_name
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.records import Source
from leaderboard.store.run import Run
from leaderboard.store.store import Store
from leaderboard.store.writing import create, settle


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
    """Unless `mine` says, a backup is this home's if its secret signed it, or if a whole one meets an empty home."""
    with opened(path) as backup, store.lock("restore"):
        check_inside(store.home, backup.manifest.files)
        signed = backup.signed_by(stored_secret(store))
        empty = all(one.is_recorded_sample for one in holdings(store)) and not any(tombstones(store))
        result = Restored(own=signed or (empty and backup.manifest.whole) if mine is None else mine)
        if not result.own:
            _take_foreign(store, backup, result)
            return result
        if mine is None and not signed:
            result.notes.append("This home was empty, so it has become the one in the backup.")
        if backup.secret and not signed and (empty or not stored_secret(store)):
            with store.lock(SECRET):
                write_atomic(store.home / SECRET, backup.secret)
        # The bills and deletions first: they must not be lost to a restore that is interrupted.
        gone = {tombstone.id: tombstone for tombstone in tombstones(store)}
        for folder in RECORDS:
            merge_records(store, backup.files(folder))
        for holding in backup.holdings(store.home):
            deleted = None if holding.whole else gone.get(holding.id)
            if deleted and deleted.owner and not undelete:
                result.stay_deleted.append(holding.id)
            else:
                _take_own(store, backup, holding, result, was_deleted=deleted is not None)
        return result


def _take_own(store: Store, backup: Backup, holding: Holding, result: Restored, *, was_deleted: bool) -> None:
    existed = holding.whole
    try:
        gained = merge_holding(store, holding, backup.files(holding.path), was_deleted=was_deleted)
    except LeaderboardError as error:
        result.failed.append(str(error))
    else:
        (result.unchanged if not gained else result.completed if existed else result.added).append(holding.id)


def _take_foreign(store: Store, backup: Backup, result: Restored) -> None:
    """Picks, generations and the like stay out, since their replies would be reused in place of real calls."""
    for holding in (one for one in backup.holdings(store.home) if one.kind is RUN):
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in backup.files(holding.path).items():
                write_atomic(Path(scratch) / name, content)
            try:
                run = Store(Path(scratch)).get(holding.id)
                if run.info.protocol.judge != RECORDED_JUDGE:
                    run_id, new = _self_reported(store, run)
                    (result.added if new else result.unchanged).append(run_id)
            except codec.DamagedRun:
                result.failed.append(f"Run {holding.id} is damaged in the backup. Ask for a new one.")
            except LeaderboardError as error:
                result.failed.append(f"Run {holding.id}: {error}")
    result.notes.append(
        "The backup is another home’s, so its runs take no rank until they are judged again here. Its ratings, "
        "boards, spending, picks, generations and CREBench results are left out."
    )


def _unpaid(record: Record) -> Record:
    reply = dataclasses.replace(record.reply, input_tokens=0, output_tokens=0, cost=None)
    return Record(record.key, record.attempt, reply, record.final)


def _self_reported(store: Store, run: Run) -> tuple[str, bool]:
    """Stored as an import is: under an id of its own, at no cost, and with scores derived here. Says if it is new."""
    theirs, entries = run.info, run.entries()
    replies = {key: [_unpaid(record) for record in records] for key, records in run.replies().items()}
    checked_name(theirs.protocol.judge, "judge’s name")
    whose = f", where it was {theirs.owner}’s" if theirs.owner else ""
    warnings = (f"This run comes from another home’s backup{whose}. Its verdicts were not made here.", *theirs.warnings)
    answers = Answers({entry.index: entry.answer for entry in entries}, warnings, theirs.input_mode, theirs.describer)
    table = Table(theirs.protocol.table, tuple(entry.case for entry in entries))
    listing = dataclasses.replace(theirs.listing, public=False, approved=False)
    texts = digest({key: [one.reply.text for one in records] for key, records in replies.items()})
    info = describe(answers, table, theirs.protocol, listing, Owner(), Source.IMPORTED, extra=texts)
    with store.lock(info.id):
        if store.exists(info.id):
            return info.id, False
        codec.write_lines(store.folder(info.id) / "replies.jsonl", (one for each in replies.values() for one in each))
        settle(store, create(store, info, entries, None), entries, replies, None)
    return info.id, True
