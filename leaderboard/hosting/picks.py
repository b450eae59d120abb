"""Picking among uploads, under the same rules as scoring one."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leaderboard.calls import CallOptions, Controls, remember
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE, has_images
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting import scoring, terms
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.hosting.policy import Refused, confirm
from leaderboard.hosting.replacing import on_storing
from leaderboard.judging.options import UNNAMED, ScoreOptions
from leaderboard.judging.picks import plan as planning
from leaderboard.judging.picks.judge import judge_pick, store_pick
from leaderboard.judging.picks.plan import PickPlan
from leaderboard.judging.plan import Plan
from leaderboard.judging.submission import check_before_download, read_submission
from leaderboard.store.picks import StoredPick, pick_exists, read_pick, stored_picks
from leaderboard.store.records import Listing
from leaderboard.tables import number


def check_pick(
    desk: Desk,
    user: str | None,
    files: Sequence[Path],
    options: ScoreOptions,
    within: str,
    on_progress: OnProgress = lambda step, share: None,
) -> PickPlan:
    """`within` is as it was typed. The table is the host's, or the sample."""
    owner, margin = desk.owner(user), _margin(within)
    options = desk.allowed(dataclasses.replace(options, listing=Listing(UNNAMED)))

    def make() -> PickPlan:
        named = _named(files)
        for file in files:
            check_before_download(file, options, refuse_scored=True)
        table = desk.table(options.dataset == SAMPLE, on_progress)
        read = {name: read_submission(file, table, options, refuse_scored=True) for name, file in named.items()}
        return planning.plan_pick(desk.store, read, table, options, margin, owner)

    plan = desk.uploads.once(owner, files, options, make, margin)
    if not pick_exists(desk.store.home, plan.info.id):
        desk.check_open(plan.info.protocol.board)
    return plan.with_calls(options.calls)


def _named(files: Sequence[Path]) -> dict[str, Path]:
    # An upload's folder is not the visitor's, so it cannot tell namesakes apart.
    if namesakes := [name for name, count in Counter(file.name for file in files).items() if count > 1]:
        raise InputError(f"Several files are called {namesakes[0]}. Name each after its model, and upload them again.")
    return planning.named_files(files)


def _margin(typed: str) -> float:
    return planning.checked_within(number(typed) if typed.strip() else planning.WITHIN)


def start_pick(
    desk: Desk,
    user: str | None,
    files: Sequence[Path],
    options: ScoreOptions,
    within: str,
    payment: Payment,
    board: str = "",
) -> str:
    """Start picking, and return the pick's id. `board` is the one that the visitor was shown, if any."""
    owner = desk.owner(user)
    desk.jobs.check_room(owner.name)
    plan = check_pick(desk, user, files, options, within)
    if board and plan.info.protocol.board != board:
        raise InputError(f"The pick would now use another board ({plan.info.protocol.words}). Check the files again.")
    _start(desk, user, plan, payment)
    desk.uploads.forget(owner.name)
    return plan.info.id


def picks_of(desk: Desk, user: str | None) -> list[StoredPick]:
    found = []
    for info in stored_picks(desk.store.home):
        with contextlib.suppress(LeaderboardError):
            found.append(read_pick(desk.store.home, info.id))
    return [pick for pick in found if desk.policy.owns(user, pick)]


def own_pick(desk: Desk, user: str | None, pick_id: str) -> StoredPick:
    desk.owner(user)
    pick = read_pick(desk.store.home, pick_id)
    if not desk.policy.owns(user, pick):
        raise Refused("Only its owner can do that to a pick. Sign in as its owner.")
    return pick


def kept(desk: Desk, pick: StoredPick) -> terms.Kept:
    return terms.kept(desk, planning.pick_shelf(desk.store, pick.info))


def resume_plan(desk: Desk, user: str | None, pick_id: str, wanted: CallOptions | None = None) -> PickPlan:
    pick = own_pick(desk, user, pick_id)
    return planning.resume_pick_plan(desk.store, pick, _calls_as_before(desk, pick, wanted))


def resume(desk: Desk, user: str | None, pick_id: str, payment: Payment, wanted: CallOptions, confirmed: str) -> None:
    plan = resume_plan(desk, user, pick_id, wanted)
    _start(desk, user, plan, terms.continued(desk, plan.work.shelf, payment, confirmed))


def _calls_as_before(desk: Desk, pick: StoredPick, wanted: CallOptions | None) -> CallOptions:
    return desk.usual_calls(pick.info.protocol.judge, kept(desk, pick).filling(wanted or CallOptions()))


def cancel(desk: Desk, user: str | None, pick_id: str) -> None:
    pick = read_pick(desk.store.home, pick_id) if desk.policy.is_admin(user) else own_pick(desk, user, pick_id)
    desk.jobs.cancel(pick.info.id)


def winner_plan(desk: Desk, user: str | None, pick_id: str, wanted: CallOptions | None = None) -> Plan:
    """The winner's full run."""
    pick = own_pick(desk, user, pick_id)
    if not pick.outcome.settled:
        raise InputError("This pick has no winner yet. Resume it first.")
    calls = _calls_as_before(desk, pick, wanted)
    plan = planning.full_run_plan(desk.store, pick, pick.outcome.looks[-1].leader, calls)
    if not desk.store.exists(plan.info.id):
        desk.check_open(plan.info.protocol.board)
    return plan


def score_winner(
    desk: Desk, user: str | None, pick_id: str, payment: Payment, wanted: CallOptions, confirmed: str
) -> str:
    """Start the winner's full run, at the pick's server unless the owner agrees to another. Returns the run's id."""
    plan, pick = winner_plan(desk, user, pick_id, wanted), own_pick(desk, user, pick_id)
    payment = dataclasses.replace(payment, base_url=payment.base_url.strip() or kept(desk, pick).address)
    changes = terms.changes(desk, planning.pick_shelf(desk.store, pick.info), payment)
    confirm(f"{changes} {on_storing(desk, plan.info)}".strip(), confirmed)
    return scoring.start(desk, user, plan, payment)


def _start(desk: Desk, user: str | None, plan: PickPlan, payment: Payment) -> None:
    funding = desk.funded(user, plan.work.options, payment, needed=plan.forecast.most.needs_server)
    plan = plan.with_calls(funding.calls)
    plan.work.check_cap()
    if plan.forecast.most.needs_server:
        plan.work.check()

    def work(controls: Controls) -> None:
        _restore_images(desk, plan, controls)
        judge_pick(plan, controls)

    def prepare() -> None:
        store_pick(plan)
        remember(plan.work)

    new = not pick_exists(desk.store.home, plan.info.id)
    desk.launch(user, plan.info.id, funding, work, prepare, new=new)


def _restore_images(desk: Desk, plan: PickPlan, controls: Controls) -> None:
    """A restart empties a Space's cache of images. Loading the table fills it again."""
    protocol, cases = plan.info.protocol, [entry.case for entry in plan.entries[0]]
    if not has_images(cases):
        desk.table(protocol.is_sample, lambda step, share: controls.on_notice(f"{step}…"))
        controls.on_notice("")
    if not has_images(cases):
        raise InputError(f"This pick needs the images of its {protocol.table_words}, which this server lacks.")
