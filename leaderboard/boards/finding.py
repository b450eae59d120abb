"""From what a user types to the run that they mean."""

from typing import Protocol

from leaderboard.boards.board import as_on_board
from leaderboard.boards.states import board_states
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.jobs import Store


class HasRun(Protocol):
    @property
    def run(self) -> str: ...


RunName = str | HasRun


def find_run(store: Store, wanted: RunName) -> Run:
    """A run by its result, its name, or the start of its id here or in a bundle.

    A name means the run that the board shows.
    """
    wanted = getattr(wanted, "run", wanted)
    if not isinstance(wanted, str):
        raise InputError("That names no run. Pass what `score` returned, or a run’s id or name.")
    if store.exists(Run, wanted):
        return as_on_board(store, store.get(Run, wanted))
    runs = store.all(Run)
    named = [run for run in runs if run.info.name == wanted and not run.info.is_replicate]
    found = _meant(store, named) if named else [run for run in runs if run.answers_to(wanted)]
    if len(found) > 1:
        choices = "".join(f"\n  {run.id}  {run.info.protocol.words}" for run in found)
        raise InputError(f"“{wanted}” could be several runs. Pass one of these ids:{choices}")
    return as_on_board(store, found[0] if found else store.get(Run, wanted))


def _meant(store: Store, named: list[Run]) -> list[Run]:
    best_last = sorted(named, key=lambda run: (not run.info.listing.hidden, run.info.listing.public, run.precedence))
    shown = list({run.info.slot: run for run in best_last}.values())
    front = board_states(store).front
    if on_front := [run for run in shown if run.info.protocol.board == front]:
        return on_front
    # The same answers before several judges: judging them again must not change what their name means.
    if len({(run.info.owner, run.info.answers_digest, run.info.input_mode) for run in shown}) == 1:
        return [min(shown, key=lambda run: (run.unranked is not None, run.info.created))]
    return shown
