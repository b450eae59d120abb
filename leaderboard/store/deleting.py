"""Deleting for good. What it cost stays on the bill, and every other run keeps what it has."""

import contextlib
import dataclasses
import shutil
from collections.abc import Sequence

from filelock import Timeout

from leaderboard.calls.records import every_record
from leaderboard.errors import LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.store.bills import keep_bills
from leaderboard.store.copies import made_by_move, twins
from leaderboard.store.deleted import Tombstone, bury
from leaderboard.store.holdings import Holding, locked, run_of
from leaderboard.store.records import Source
from leaderboard.store.run import Run
from leaderboard.store.store import Store

RATINGS = "ratings-*.json"


def deletion_notes(store: Store, doomed: Sequence[Holding]) -> list[str]:
    """What whoever confirms should know."""
    notes = []
    for holding in doomed:
        if any(holding.folder.rglob("batches/*.json")):
            notes.append(
                f"A batch of {holding.words} is not collected yet. It will be billed, and its cost will be missing "
                "from the spending here. Resume it first to avoid that."
            )
        if survivors := _survivors(store, holding, doomed):
            notes.append(f"The same answers and their ratings stay in run {', '.join(one.id for one in survivors)}.")
    return list(dict.fromkeys(notes))


def delete(store: Store, doomed: Sequence[Holding]) -> None:
    """Nothing is deleted if a job is writing to any of them."""
    with contextlib.ExitStack() as stack:
        for holding in doomed:
            stack.enter_context(locked(store, holding))
        # Publishing or rating at this moment would bring a folder back.
        stack.enter_context(store.lock("listings"))
        stack.enter_context(store.lock("ratings"))
        stack.callback(store.changed)
        for holding in doomed:
            if holding.folder.is_dir():
                _hand_ratings_over(holding, _survivors(store, holding, doomed))
                _hand_replies_over(store, holding)
                _remove(store, holding)


def _survivors(store: Store, holding: Holding, doomed: Sequence[Holding]) -> list[Run]:
    run, ids = run_of(store, holding), {one.id for one in doomed}
    return [twin for twin in twins(store, run) if twin.id not in ids] if run else []


def _hand_ratings_over(holding: Holding, survivors: Sequence[Run]) -> None:
    """Runs of the same answers share their ratings, which lie in the folder of just one of them."""
    for sheet in holding.folder.glob(RATINGS):
        if survivors and not any((run.folder / sheet.name).exists() for run in survivors):
            write_atomic(survivors[0].folder / sheet.name, sheet.read_bytes())


def _hand_replies_over(store: Store, holding: Holding) -> None:
    """A run that is queued or was interrupted may count on replies that it has yet to borrow from this one."""
    owner = holding.label.owner
    lender = next((shelf for shelf in store.judged_shelves(owner) if shelf.path == holding.folder), None)
    for run in store.scan().runs:
        if not lender or run.summary.complete or (run.info.owner, run.info.source) != (owner, Source.JUDGED):
            continue
        # If its lock is held, it is being deleted too, or it has started and so has borrowed them.
        with contextlib.suppress(Timeout, LeaderboardError), store.lock(run.id).acquire(blocking=False):
            shelf = store.run_shelf(run.info)
            lacking = {call.key for entry in run.entries() for call in entry.calls} - shelf.stored().keys()
            with contextlib.closing(shelf.writer()) as writer:
                for record in every_record(lender.read(lacking)):
                    writer.add(dataclasses.replace(record, reused=True))


def _remove(store: Store, holding: Holding) -> None:
    """The records come first and the marker next, so a crash loses no bill and leaves no half of a run on a board."""
    run, label = run_of(store, holding), holding.label
    keep_bills(store, holding)
    bury(store, Tombstone(holding.id, label.owner, label.created, counts=not (run and made_by_move(run))))
    if holding.folder.is_symlink():
        holding.folder.unlink()
        return
    if holding.kind.marker:
        (holding.folder / holding.kind.marker).unlink(missing_ok=True)
    shutil.rmtree(holding.folder)
