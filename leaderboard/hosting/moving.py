"""Moving a board to another judge: its runs are copied and judged, then visitors are sent to the new board."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leaderboard.boards.board import Board
from leaderboard.calls import CallOptions, Controls
from leaderboard.creation.prompts import Prompts
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting.identity import host_secret
from leaderboard.judging.judge import judge_runs
from leaderboard.judging.plan import Plan
from leaderboard.judging.rejudge import joint_notes, rejudge_plan, together_by_owner, total_cost
from leaderboard.store.copies import lineage, mark_copy, with_copies
from leaderboard.store.fronts import BoardStanding, board_states, set_standing
from leaderboard.store.protocol import SAMPLE_BOARD, Protocol
from leaderboard.store.records import Source
from leaderboard.store.run import Run
from leaderboard.store.store import Store
from leaderboard.store.writing import create


@dataclass(frozen=True)
class Move:
    """`originals` has the run behind each plan, by the copy's id. `left_out` says which runs stay behind, and why."""

    store: Store
    old: Protocol
    plans: tuple[Plan, ...]
    originals: Mapping[str, Run]
    left_out: tuple[str, ...]

    @property
    def new(self) -> Protocol:
        return self.plans[0].info.protocol

    @property
    def calls(self) -> int:
        return sum(len(plan.quote.pending) for plan in self.plans)

    @property
    def cost(self) -> float | None:
        return total_cost(self.plans)

    @property
    def notes(self) -> list[str]:
        return [*self.left_out, *joint_notes([plan.quote for plan in self.plans])]

    @property
    def switches(self) -> bool:
        """The recorded sample is for trying things out, so moving it leaves the front board alone."""
        return self.old.board != SAMPLE_BOARD

    def with_calls(self, options: CallOptions) -> "Move":
        return dataclasses.replace(self, plans=tuple(plan.with_calls(options) for plan in self.plans))


@dataclass(frozen=True)
class Moved:
    """`unfinished` says why the old board is still the one in use, if it is."""

    runs: tuple[Run, ...]
    unfinished: str | None = None


def plan_move(
    store: Store,
    board: Board,
    judge: str,
    calls: CallOptions,
    *,
    unlisted: bool = False,
    prompts: str | Path | None = None,
    dataset: str | Path | None = None,
) -> Move:
    """One run that cannot be judged again must not hold a board back, so it is left out and named."""
    runs = runs_to_move(store, board, unlisted=unlisted)
    secret = host_secret(store) if any(run.info.owner for run in runs) else ""
    chosen: Prompts | str | Path | None = prompts
    plans: dict[str, Plan] = {}
    originals: dict[str, Run] = {}
    problems: dict[str, LeaderboardError] = {}
    for run in runs:
        try:
            plan = rejudge_plan(store, run, judge, calls, prompts=chosen, dataset=dataset, secret=secret)
            _check_fits(plan, list(plans.values()))
        except LeaderboardError as error:
            problems[f"“{run.info.name}” ({run.id})"] = error
            continue
        # A self-reported run stores no prompts, and has to land on the same board as the others.
        chosen = plan.prompts
        plans[plan.info.id], originals[plan.info.id] = plan, run
    if not plans:
        raise next(iter(problems.values()))
    left_out = tuple(f"{which} is left out. {error}" for which, error in problems.items())
    move = Move(store, board.protocol, tuple(together_by_owner(plans.values())), originals, left_out)
    if move.new.board == board.id:
        raise InputError(f"{judge} is this board’s judge already. Choose another.")
    return move


def runs_to_move(store: Store, board: Board, *, unlisted: bool = False) -> list[Run]:
    """The judged ones first. A hidden run is never paid for."""
    runs = list(board.runs)
    if unlisted:
        runs = [run for run in store.scan().runs if run.info.protocol.board == board.id and not run.info.listing.hidden]
    if not runs:
        raise InputError(
            f"Board {board.id} has no stored run to judge again, and the paper’s answers were not released. "
            "Start the new board with `leaderboard roster`, then open it with `leaderboard front`."
        )
    return sorted(runs, key=lambda run: (run.info.source is not Source.JUDGED, run.info.created))


def _check_fits(plan: Plan, earlier: Sequence[Plan]) -> None:
    if earlier and plan.info.protocol.board != earlier[0].info.protocol.board:
        raise InputError(f"It would land on another board ({plan.info.protocol.words}).")
    for other in earlier:
        if other.info.id == plan.info.id:
            raise InputError(f"Its answers move as “{other.info.name}”.")


def carry_out(move: Move, controls: Controls) -> Moved:
    """All copies are stored first, so that whatever is done to a run while the move lasts reaches its copy too."""
    store = move.store
    for plan in move.plans:
        _store_copy(store, plan, move.originals[plan.info.id].id)
    side_by_side = move.plans[0].work.options.batch
    done: list[Run] = []
    for group in [move.plans] if side_by_side else [(plan,) for plan in move.plans]:
        # An owner may have renamed or deleted the run since it was planned.
        current = [dataclasses.replace(p, info=store.get(p.info.id).info) for p in group if store.exists(p.info.id)]
        if current and not side_by_side:
            controls.on_notice(f"Judging {current[0].info.name}, run {len(done) + 1} of {len(move.plans)}.")
        done += judge_runs(current, controls) if current else []
        if stopped := next((run for run in done if not run.summary.complete), None):
            return Moved(tuple(done), stopped.summary.stopped or "The calls stopped early.")
    if failing := [run.info.name for run in done if not run.readable_enough]:
        return Moved(tuple(done), f"The new judge gave too many unreadable replies for {', '.join(failing)}.")
    if strangers := [run.info.name for run in done if run.summary.foreign]:
        return Moved(tuple(done), f"Another model than the new judge answered for {', '.join(strangers)}.")
    if move.switches:
        set_standing(store, move.new, BoardStanding.FRONT)
        set_standing(store, move.old, BoardStanding.CLOSED, successor=move.new.board)
    return Moved(tuple(done))


def _store_copy(store: Store, plan: Plan, original_id: str) -> None:
    """The copy keeps the original's date, so that it never displaces a newer run of the same name."""
    copy_id = plan.info.id
    with store.lock(copy_id):
        if not store.exists(original_id):
            return
        if new := not store.exists(copy_id):
            info = dataclasses.replace(plan.info, created=store.get(original_id).info.created)
            create(store, info, plan.entries, plan.prompts)
        with store.lock("listings"):
            original, copy = store.get(original_id), store.get(copy_id)
            earlier, theirs, ours = lineage(copy), original.info.listing, copy.info.listing
            mark_copy(store, copy_id, original, earlier, new=new)
            # What an owner or admin has decided about the run on the new board stands. Nothing is published on a
            # closed board, so a copy that is unlisted by then was replaced on the new one.
            published = theirs.public and original.info.protocol.board not in board_states(store).closed
            if not (ours.public or ours.hidden) and (earlier is None or published):
                store.write(copy_id, "run.json", dataclasses.replace(copy.info, listing=theirs))


def left_behind(store: Store, board: Board, successor: str) -> list[Run]:
    """The board's runs that have no copy on its successor, such as one that was published during the move."""
    return [run for run in board.runs if all(one.info.protocol.board != successor for one in with_copies(store, run))]
