"""Says what a step would rename or take off a board, before it is taken. Empty words mean that nothing is lost."""

from dataclasses import replace

from leaderboard.boards.board import boards
from leaderboard.creation.runs.records import RunInfo, Summary
from leaderboard.creation.runs.run import Run
from leaderboard.jobs import Usage
from leaderboard.jobs.job import AnyJob
from leaderboard.service.service import Service

_JUDGED_WELL = Summary({}, calls=1, pending=0, unreadable=0, unanswered=0, tokens=None, usage=Usage())


def on_storing(service: Service, info: RunInfo) -> str:
    """For a run that is about to be judged or imported."""
    stored = next((run for run in service.store.all(Run) if run.id == info.id), None)
    if stored is None:
        return on_listing(service, Run(service.store.folder(Run, info.id).path, info, _JUDGED_WELL))
    if stored.info.listing.public:
        kept = f"These answers are published as “{stored.info.name}”, and keep that name. Rename them under Manage."
        return kept if stored.info.name != info.name else ""
    summary = stored.summary if stored.summary.complete else _JUDGED_WELL
    rows = on_listing(service, Run(stored.folder, replace(info, created=stored.info.created), summary))
    if stored.info.name == info.name:
        return rows
    return f"These answers are stored as “{stored.info.name}”. That run will be renamed “{info.name}”. {rows}".strip()


def on_listing(service: Service, run: AnyJob) -> str:
    """For a run as it would be, on a board that has one row for each name."""
    if not isinstance(run, Run):
        return ""
    others = [other for other in service.store.all(Run) if other.id != run.id]
    mine = (run.info.slot, run.info.name)
    rival = next((other for other in _shown(service, others) if (other.info.slot, other.info.name) == mine), None)
    if rival is None or not _shown(service, [run]):
        return ""
    if _shown(service, [rival, run]) != [rival]:
        return leaving(rival, run)
    return (
        f"The board has one row for a name, and {_described(rival)} keeps it. This run will be off the board, under "
        "My runs. Choose another name to show both."
    )


def leaving(old: AnyJob, new: AnyJob) -> str:
    loss = f" This run is {new.unranked}, so the name loses its rank." if new.unranked and not old.unranked else ""
    return (
        f"This will replace {_described(old)} on the board.{loss} That run stays under My runs. "
        "Choose another name to show both."
    )


def _shown(service: Service, runs: list[Run]) -> list[Run]:
    return [run for board in boards(runs, public=service.policy.public).values() for run in board.runs]


def _described(run: AnyJob) -> str:
    return f"“{run.info.name}” ({run.unranked or 'ranked'}, made on {run.info.created:%Y-%m-%d at %H:%M} UTC)"
