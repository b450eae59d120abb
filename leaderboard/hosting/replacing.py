"""Says what a step would rename or take off a board, before it is taken. Empty words mean that nothing is lost."""

import dataclasses

from leaderboard.boards.board import boards
from leaderboard.calls import Usage
from leaderboard.hosting.desk import Desk
from leaderboard.store.records import RunInfo, Summary
from leaderboard.store.run import Run

_JUDGED_WELL = Summary({}, calls=1, pending=0, unreadable=0, unanswered=0, tokens=None, usage=Usage())


def on_storing(desk: Desk, info: RunInfo) -> str:
    """For a run that is about to be judged or imported."""
    stored = next((run for run in desk.store.scan().runs if run.id == info.id), None)
    if stored is None:
        return on_listing(desk, Run(desk.store.folder(info.id), info, _JUDGED_WELL))
    if stored.info.listing.public:
        kept = f"These answers are published as “{stored.info.name}”, and keep that name. Rename them under Manage."
        return kept if stored.info.name != info.name else ""
    summary = stored.summary if stored.summary.complete else _JUDGED_WELL
    rows = on_listing(desk, Run(stored.folder, dataclasses.replace(info, created=stored.info.created), summary))
    if stored.info.name == info.name:
        return rows
    return f"These answers are stored as “{stored.info.name}”. That run will be renamed “{info.name}”. {rows}".strip()


def on_listing(desk: Desk, run: Run) -> str:
    """For a run as it would be, on a board that has one row for each name."""
    others = [other for other in desk.store.scan().runs if other.id != run.id]
    mine = (run.info.slot, run.info.name)
    rival = next((other for other in _shown(desk, others) if (other.info.slot, other.info.name) == mine), None)
    if rival is None or not _shown(desk, [run]):
        return ""
    if _shown(desk, [rival, run]) != [rival]:
        return leaving(rival, run)
    return (
        f"The board has one row for a name, and {_described(rival)} keeps it. This run will be off the board, under "
        "My runs. Choose another name to show both."
    )


def leaving(old: Run, new: Run) -> str:
    loss = f" This run is {new.unranked}, so the name loses its rank." if new.unranked and not old.unranked else ""
    return (
        f"This will replace {_described(old)} on the board.{loss} That run stays under My runs. "
        "Choose another name to show both."
    )


def _shown(desk: Desk, runs: list[Run]) -> list[Run]:
    return [run for board in boards(runs, public=desk.policy.public).values() for run in board.runs]


def _described(run: Run) -> str:
    return f"“{run.info.name}” ({run.unranked or 'ranked'}, made on {run.info.created:%Y-%m-%d at %H:%M} UTC)"
