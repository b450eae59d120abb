"""The operator's tools as the page offers them, and who may use each."""

from leaderboard.boards.board import pick
from leaderboard.calls import Controls
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.hosting.moving import Move, carry_out, plan_move
from leaderboard.hosting.policy import Refused
from leaderboard.store import deleting
from leaderboard.store.fronts import BoardStanding, board_states, set_standing
from leaderboard.store.holdings import Holding, InUse, holding_by_id, including_copies

MOVE_JOB = "move"


def is_operator(desk: Desk, user: str | None) -> bool:
    return not desk.policy.public or desk.policy.is_admin(user)


def check_operator(desk: Desk, user: str | None) -> None:
    if not is_operator(desk, user):
        raise Refused("Only an admin can do that. Sign in as one under My runs.")


def deletable(desk: Desk, user: str | None, wanted: str) -> list[Holding]:
    """What deleting this id would delete, itself first."""
    holding = holding_by_id(desk.store, wanted)
    if holding is None:
        raise InputError("There is nothing with that id here. It may be deleted already.")
    if not (is_operator(desk, user) or (user and user == holding.label.owner)):
        raise Refused("Only its owner or an admin can delete that. Sign in under My runs.")
    return including_copies(desk.store, [holding])


def delete(desk: Desk, user: str | None, wanted: str, shown: str) -> None:
    """`shown` are the ids that the visitor saw listed, so that a copy made since then is not deleted unseen."""
    doomed = deletable(desk, user, wanted)
    if {holding.id for holding in doomed} != set(shown.split()):
        raise InputError("Its copies have changed since this page was loaded. Reload the page to see them.")
    for holding in doomed:
        # A job that waits in the queue holds no lock yet.
        if any(desk.jobs.get(name.format(holding.id)) for name in holding.kind.locks):
            raise InUse(holding)
    deleting.delete(desk.store, doomed)


def change_board(desk: Desk, user: str | None, board: str, standing: str) -> None:
    check_operator(desk, user)
    if standing not in set(BoardStanding):
        raise InputError(f"A board can be made {', '.join(BoardStanding)}. Choose one of these.")
    successor = board_states(desk.store).front if standing == BoardStanding.CLOSED else ""
    set_standing(desk.store, pick(desk.boards(), board).protocol, BoardStanding(standing), successor)


def offered_move(desk: Desk, user: str | None, board: str, judge: str, *, unlisted: bool) -> Move:
    check_operator(desk, user)
    calls = desk.usual_calls(judge.strip())
    with desk.preparing:
        return plan_move(desk.store, pick(desk.boards(), board), judge.strip(), calls, unlisted=unlisted)


def start_move(desk: Desk, user: str | None, move: Move, payment: Payment, agreed_calls: int) -> None:
    """`agreed_calls` is the total that the admin was shown."""
    if desk.jobs.get(MOVE_JOB):
        raise Refused("A move is under way. Let it finish or cancel it.")
    funding = desk.funded(
        user, move.plans[0].work.options, payment, needed=any(plan.quote.needs_server for plan in move.plans)
    )
    move = move.with_calls(funding.calls)
    if move.calls > agreed_calls:
        raise InputError(f"The move now takes {move.calls:,} calls, not {agreed_calls:,}. Reload the page to see why.")
    for plan in move.plans:
        plan.work.check_cap()
        if plan.quote.needs_server:
            plan.work.check()

    def work(controls: Controls) -> None:
        if unfinished := carry_out(move, controls).unfinished:
            raise LeaderboardError(
                f"The move is not finished, so no board was closed. {unfinished} Starting it again pays only for the "
                "rest."
            )

    desk.launch(user, MOVE_JOB, funding, work)


def cancel_move(desk: Desk, user: str | None) -> None:
    check_operator(desk, user)
    desk.jobs.cancel(MOVE_JOB)
