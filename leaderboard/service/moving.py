"""Judging many runs again, and moving a board: its runs are copied and judged, then visitors are sent to the new one.

A plan holds all of a run's text, so only its quote is kept, and the plan is made again when its turn comes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from leaderboard.boards.board import Board
from leaderboard.creation.prompts import Prompts
from leaderboard.creation.protocol import SAMPLE_BOARD, Protocol
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.plan import RunPlan
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.rejudge import plan_rejudge
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import Controls, Quote, Store, codec, run_all, together
from leaderboard.jobs.copies import with_copies
from leaderboard.jobs.quotes import Allowance, joint_quote
from leaderboard.service.deleting import delete
from leaderboard.service.identity import secret_for
from leaderboard.service.landing import commit_move
from leaderboard.service.staged import NOTE, MoveNote, StagedCopy


@dataclass(frozen=True)
class QuotedRun:
    original: Run
    quote: Quote
    allowance: Allowance


@dataclass(frozen=True)
class Moved:
    """`unfinished` says why the old board is still the one in use, if it is."""

    runs: tuple[Run, ...]
    unfinished: str | None = None


@dataclass(frozen=True)
class Move:
    """`first` is the plan of its first run. `left_out` says which runs stay behind, and why."""

    old: Protocol
    options: JudgeOptions
    unlisted: bool
    first: RunPlan
    runs: tuple[QuotedRun, ...]
    left_out: tuple[str, ...]

    @property
    def new(self) -> Protocol:
        return self.first.info.protocol

    @cached_property
    def quote(self) -> Quote:
        return joint_quote([one.quote for one in self.runs], self.options.calls.max_cost)

    @property
    def findings(self) -> list[str]:
        return [*self.left_out, *self.quote.notes]

    @property
    def switches(self) -> bool:
        """The recorded sample is for trying things out, so moving it leaves the front board alone."""
        return self.old.board != SAMPLE_BOARD

    def check(self) -> None:
        work = self.first.with_options(self.options.calls).work
        work.check_limit()
        if self.quote.needs_server:
            work.check_server()

    def run(self, controls: Controls) -> Moved:
        store = self.first.store
        done = tuple(run_all(self._plans(controls), controls, batch=self.options.calls.batch))
        if stopped := next((run for run in done if not run.summary.complete), None):
            return Moved(done, stopped.summary.stopped or "The calls stopped early.")
        if failing := [run.info.name for run in done if not run.readable_enough]:
            return Moved(done, f"The new judge gave too many unreadable replies for {', '.join(failing)}.")
        if controls.cancel.is_set():
            return Moved(done, "It was cancelled.")
        copies = staged_copies(store, self.old.board, self.new.board)
        commit_move(store, self.old, self.new, [copy for copy in copies if copy.summary.complete])
        # These are of runs that left the board after an earlier try.
        discard(store, [copy for copy in staged_copies(store, self.old.board, self.new.board) if not copy.note().move])
        return Moved(tuple(store.get(Run, run.id) for run in done if store.exists(Run, run.id)))

    def _plans(self, controls: Controls) -> Iterator[RunPlan]:
        store = self.first.store
        for number, quoted in enumerate(self.runs, 1):
            if store.exists(Run, quoted.original.id) and not controls.cancel.is_set():
                controls.on_notice(f"Judging {quoted.original.info.name}, run {number} of {len(self.runs)}.")
                plan = _plan_copy(store, quoted.original, self.options, self.first.prompts)
                codec.write(plan.work.folder.path / NOTE, MoveNote(quoted.original.id, self.old, self.unlisted))
                yield replace(plan, agreed=quoted.allowance)


def plan_move(store: Store, board: Board, options: JudgeOptions, *, unlisted: bool = False) -> Move:
    """One run that cannot be judged again must not hold a board back, so it is left out and named."""
    originals: dict[str, Run] = {}
    problems: dict[str, LeaderboardError] = {}
    first: RunPlan | None = None

    def plans() -> Iterator[RunPlan]:
        for run in runs_to_move(store, board, unlisted=unlisted):
            try:
                # A self-reported run stores no prompts, and has to land on the same board as the others.
                plan = _plan_copy(store, run, options, first.prompts if first else None)
                if first and plan.board != first.board:
                    raise InputError(f"It would land on another board ({plan.info.protocol.words}).")
                if plan.info.id in originals:
                    raise InputError(f"Its answers move as “{originals[plan.info.id].info.name}”.")
            except LeaderboardError as error:
                problems[f"“{run.info.name}” ({run.id})"] = error
            else:
                originals[plan.info.id] = run
                yield plan

    quoted = []
    for plan in together(plans()):
        if plan.board == board.id:
            raise InputError(f"{options.judge} is this board’s judge already. Choose another.")
        first = first or plan
        quoted.append(QuotedRun(originals[plan.info.id], plan.quote, plan.allowance))
    if first is None:
        raise next(iter(problems.values()))
    left_out = tuple(f"{which} is left out. {error}" for which, error in problems.items())
    return Move(board.protocol, options, unlisted, first, tuple(quoted), left_out)


def _plan_copy(store: Store, run: Run, options: JudgeOptions, prompts: Prompts | None) -> RunPlan:
    """The copy keeps the original's date, so that it never displaces a newer run of the same name."""
    plan = plan_rejudge(store, run, options, secret_for(store, run), prompts=prompts, job_type=StagedCopy)
    return replace(plan, info=replace(plan.info, created=run.info.created))


def runs_to_move(store: Store, board: Board, *, unlisted: bool = False) -> list[Run]:
    """The judged ones first. A hidden run is never paid for."""
    runs = list(board.runs)
    if unlisted:
        runs = [run for run in store.all(Run) if run.board == board.id and not run.info.listing.hidden]
    if not runs:
        raise InputError(
            f"Board {board.id} has no stored run to judge again, and the paper’s answers were not released. "
            "Start the new board with `leaderboard roster`, then open it with `leaderboard front`."
        )
    return sorted(runs, key=lambda run: (run.info.source is not Source.JUDGED, run.info.created))


def staged_copies(store: Store, old: str, new: str | None = None) -> list[StagedCopy]:
    """Those of the unfinished moves from the board `old`."""
    return [copy for copy in store.all(StagedCopy) if copy.note().old.board == old and new in {None, copy.board}]


def discard(store: Store, copies: Sequence[StagedCopy]) -> None:
    """What their calls cost stays in the spending."""
    delete(store, [store.folder_of(copy) for copy in copies])


def left_behind(store: Store, board: Board, successor: str) -> list[Run]:
    """The board's runs that have no copy on its successor, such as one that was published during the move."""
    return [run for run in board.runs if all(one.board != successor for one in with_copies(store, run))]
