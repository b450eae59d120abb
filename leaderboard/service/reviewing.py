"""Audits and reports on one's own machine, for the command line and Python alike."""

from collections.abc import Sequence
from pathlib import Path

from leaderboard.boards.board import control_for, stored_boards
from leaderboard.boards.finding import RunName, find_run
from leaderboard.boards.report import Report, make_report
from leaderboard.creation.audit.ratings import Sheets, read_ratings, stored_ratings
from leaderboard.creation.audit.report import Audit, audit_run
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.jobs import Store


def audit(store: Store, wanted: RunName, ratings: Path | None, against: RunName | None) -> Audit:
    run, boards = find_run(store, wanted), stored_boards(store)
    other = None if against is None else find_run(store, against)
    rated, notes = read_ratings(ratings, run) if ratings else stored_ratings(Sheets(store, run).all())
    listed = [one for board in boards.values() for one in board.runs]
    return audit_run(run, rated, other, listed, _own(store, [run]), control_for(boards, run), notes)


def report(store: Store, wanted: Sequence[RunName]) -> Report:
    """A training's name stands for all of its steps."""
    if not wanted:
        raise InputError("A report needs at least one run. Name some; see `leaderboard runs`.")
    boards, chosen = stored_boards(store), []
    for name in wanted:
        run = find_run(store, name)
        chosen += boards[run.board].training(run) if run.info.name == name and run.board in boards else [run]
    listed = [one for board in boards.values() for one in board.runs]
    return make_report(chosen, control_for(boards, chosen[0]), [*listed, *_own(store, chosen)])


def _own(store: Store, runs: Sequence[Run]) -> list[Run]:
    """A host's operator may report on a visitor's runs, but nobody else's unlisted ones come in."""
    owners = {run.info.owner for run in runs}
    return [run for run in store.all(Run) if run.info.owner in owners and not run.info.listing.hidden]
