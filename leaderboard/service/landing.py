"""The end of a move. One file under boards/ makes it happen, and the copies then take their places among the runs."""

import contextlib
import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from leaderboard.boards.states import board_states, record_move
from leaderboard.creation.protocol import Protocol
from leaderboard.creation.runs.run import Run
from leaderboard.errors import LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.jobs import Store, codec
from leaderboard.jobs.copies import LINEAGE, Lineage, kin, lineage
from leaderboard.jobs.store import LISTINGS
from leaderboard.service.deleting import delete, locked
from leaderboard.service.staged import NOTE, MoveNote, StagedCopy


def commit_move(store: Store, old: Protocol, new: Protocol, copies: Sequence[StagedCopy]) -> None:
    """Whatever was done to a run while the move lasted reaches its copy here."""
    move = secrets.token_hex(8)
    with store.lock(LISTINGS):
        for copy in copies:
            if store.exists(Run, copy.note().original):
                codec.write(copy.folder / NOTE, _final_note(store, copy, move))
        record_move(store, old, new, move)
        finish_moves(store)


def _final_note(store: Store, copy: StagedCopy, move: str) -> MoveNote:
    note = copy.note()
    original, existing = store.get(Run, note.original), store.intact(store.folder(Run, copy.id))
    earlier = lineage(existing.folder) if existing else None
    ancestors = tuple(sorted(kin(original).union(earlier.of if earlier else ()) - {copy.id}))
    descent = replace(earlier or Lineage((), datetime.now(UTC), not existing), of=ancestors)
    listing = original.info.listing
    if existing:
        # What an owner or admin has decided about the run on the new board stands. Nothing is published on a
        # closed board, so a copy that is unlisted by then was replaced on the new one.
        published = listing.public and original.board not in board_states(store).closed
        ours = existing.info.listing
        listing = ours if ours.public or ours.hidden or (earlier and not published) else listing
    return replace(note, move=move, lineage=descent, listing=listing)


def finish_moves(store: Store) -> None:
    """Safe to repeat. A copy that cannot take its place now does so the next time."""
    for copy in store.all(StagedCopy):
        with contextlib.suppress(LeaderboardError, OSError):
            if (note := copy.note()).move in board_states(store).moves:
                _land(store, copy, note)
    store.changed()


def _land(store: Store, copy: StagedCopy, note: MoveNote) -> None:
    staged, place = store.folder_of(copy), store.folder(Run, copy.id)
    with store.lock(LISTINGS):
        with locked(store, staged), locked(store, place):
            run = store.intact(place) or copy
            codec.write(run.folder / LINEAGE, note.lineage)
            store.relist(run, note.listing or run.info.listing)
            if not place.path.exists():
                copy.folder.rename(place.path)
                (place.path / NOTE).unlink()
                return
            if run is copy:  # The run that is in its place is damaged, and keeps its own replies and ratings.
                for name in ("cases.jsonl", "prompts.json", "results.json", "summary.json", LINEAGE, "run.json"):
                    write_atomic(place.path / name, (copy.folder / name).read_bytes())
            place.log.borrow(copy.replies())
            place.log.write_terms(copy.log.terms())
        delete(store, [staged])
