"""The operator's tools as the page offers them, and who may use each."""

from concurrent.futures import Future, wait
from dataclasses import replace

from leaderboard import background
from leaderboard.boards.board import pick
from leaderboard.boards.states import BoardStanding, board_states, set_standing
from leaderboard.creation.audit.probes import JudgeTestPlan
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import load_table
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import CallOptions, Controls
from leaderboard.jobs.store import JobFolder
from leaderboard.service import deleting, moving
from leaderboard.service.deleting import including_copies
from leaderboard.service.moving import Move
from leaderboard.service.refusals import Refused, Shown, confirm
from leaderboard.service.service import Service
from leaderboard.service.staged import StagedCopy

MOVE_JOB = "move"
_PATIENCE_SECONDS = 3.0

# The latest quote of a move, with what it rests on. It takes about a second a run, so no request waits for it.
_latest_quote: dict[object, Future[Move]] = {}


def deletable(service: Service, user: str | None, wanted: str) -> list[JobFolder]:
    """What deleting this id would delete, itself first."""
    folder = service.store.find(wanted)
    if folder is None or folder.kind.nested:
        raise InputError("There is nothing with that id here. It may be deleted already.")
    owns = user == folder.label.owner and folder.job_type is not StagedCopy
    if not (owns or service.policy.is_operator(user)):
        raise Refused("Only its owner or an admin can delete that. Sign in under My runs.")
    return including_copies(service.store, [folder])


def delete(service: Service, user: str | None, wanted: str, shown: str) -> None:
    """`shown` are the ids that the visitor saw listed, so that a copy made since then is not deleted unseen."""
    if wanted in deleting.finish_deletions(service.store) and not service.store.find(wanted):
        return
    doomed = deletable(service, user, wanted)
    if not {folder.id for folder in doomed} <= set(shown.split()):
        raise InputError("Its copies have changed since this page was loaded. Reload the page to see them.")
    for folder in doomed:
        # A job that waits in the queue holds no lock yet.
        if any(service.queue.get(one.id) for one in deleting.with_nested(service.store, folder)):
            raise deleting.InUse(folder)
    deleting.delete(service.store, doomed)


def change_board(service: Service, user: str | None, board: str, standing: str) -> None:
    service.policy.check_operator(user)
    if standing not in set(BoardStanding):
        raise InputError(f"A board can be made {', '.join(BoardStanding)}. Choose one of these.")
    successor = board_states(service.store).front if standing == BoardStanding.CLOSED else ""
    set_standing(service.store, pick(service.boards(), board).protocol, BoardStanding(standing), successor)


def judge_test_plan(service: Service, user: str | None, judge: str, wanted: CallOptions) -> JudgeTestPlan:
    service.policy.check_operator(user)
    wanted = replace(wanted, reasoning_effort=service.effort_for(judge))
    options = JudgeOptions(judge=judge, calls=service.policy.calls(judge, wanted))
    return JudgeTestPlan.of(service.store, load_table(), options)


def quote_move(
    service: Service, user: str | None, board: str, judge: str, wanted: CallOptions, *, unlisted: bool
) -> Future[Move]:
    """It waits a moment, which is enough for a small board."""
    service.policy.check_operator(user)
    store, chosen = service.store, pick(service.boards(), board)
    staged = next((copy for copy in moving.staged_copies(store, board) if copy.model == judge.strip()), None)
    wanted = service.started(staged).at_same_server(wanted) if staged else wanted
    # The key and the limit are left out, since the estimate is shown before they are typed.
    keyless = replace(wanted, api_key=None, max_cost=None)
    options = JudgeOptions(judge=judge.strip(), calls=service.policy.calls(judge.strip(), keyless))
    jobs = (job for job in (*store.all(Run), *store.all(StagedCopy)) if job.board == board or job.model == judge)
    basis = store, chosen.id, options, unlisted, tuple((job.id, job.info.listing, job.summary.usage) for job in jobs)
    quote = _latest_quote.get(basis)
    if quote is None:
        _latest_quote.clear()
        quote = _latest_quote[basis] = background.start(
            lambda: moving.plan_move(store, chosen, options, unlisted=unlisted)
        )
    wait([quote], _PATIENCE_SECONDS)
    if quote.done() and quote.exception():
        _latest_quote.clear()
    return quote


def start_move(service: Service, user: str | None, move: Move, wanted: CallOptions, shown: Shown) -> None:
    if service.queue.get(MOVE_JOB):
        raise Refused("A move is under way. Let it finish or cancel it.")
    if (needed := len(move.quote.pending)) > (shown.calls or 0):
        raise InputError(f"The move now takes {needed:,} calls, not {shown.calls or 0:,}. Reload the page to see why.")
    # As for any job in the page, the limit is for the whole move.
    staged = moving.staged_copies(service.store, move.old.board, move.new.board)
    left = wanted.max_cost and max(0.0, wanted.max_cost - sum(copy.summary.usage.cost or 0 for copy in staged))
    calls = replace(move.options.calls, api_key=wanted.api_key, max_cost=left)
    calls = service.funded(user, service.policy.calls(move.new.judge, calls), needed=move.quote.needs_server)
    move = replace(move, options=move.options.with_calls(calls))
    move.check()

    def work(controls: Controls) -> None:
        if unfinished := move.run(controls).unfinished:
            raise LeaderboardError(f"The move is not finished, so no board has changed. {unfinished}")

    service.launch(user, MOVE_JOB, calls, work)


def cancel_move(service: Service, user: str | None) -> None:
    service.policy.check_operator(user)
    service.queue.cancel(MOVE_JOB)


def discard_move(service: Service, user: str | None, old: str, new: str, shown: Shown) -> None:
    service.policy.check_operator(user)
    if service.queue.get(MOVE_JOB):
        raise Refused("A move is under way. Cancel it first.")
    copies = moving.staged_copies(service.store, old, new)
    if paid := sum(copy.summary.usage.replies for copy in copies):
        confirm(f"This deletes {paid:,} paid replies for good. Moving later would pay for them again.", shown)
    moving.discard(service.store, copies)
    service.queue.failures.pop(MOVE_JOB, None)
