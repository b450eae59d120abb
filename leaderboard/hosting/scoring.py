"""Scoring an upload, importing scores, resuming a run and judging it again, under the desk's rules.

`confirmed` is the token of what the visitor has agreed to, or None for a script. See `policy.confirm`.
"""

import dataclasses
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from leaderboard import llm
from leaderboard.calls import CallOptions, Controls, remember
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE
from leaderboard.errors import InputError
from leaderboard.hosting import terms
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.hosting.policy import Refused, confirm
from leaderboard.hosting.replacing import on_storing
from leaderboard.judging import plan as planning
from leaderboard.judging import rejudge as rejudging
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import UNNAMED, ScoreOptions
from leaderboard.judging.plan import Plan
from leaderboard.judging.submission import check_before_download, read_submission
from leaderboard.store.names import checked_name
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.records import Listing, RunInfo, Source
from leaderboard.store.writing import create


def check(
    desk: Desk,
    user: str | None,
    file: Path,
    options: ScoreOptions,
    on_progress: OnProgress = lambda step, share: None,
    *,
    in_page: bool = False,
) -> Plan:
    """An upload's plan, still unnamed. The table is the host's, or the sample.

    A file of scores is refused `in_page`, where importing it for free is on offer.
    """
    owner = desk.owner(user)
    options = desk.allowed(dataclasses.replace(options, listing=Listing(UNNAMED)))

    def make() -> Plan:
        check_before_download(file, options, refuse_scored=in_page)
        table = desk.table(options.dataset == SAMPLE, on_progress)
        answers = read_submission(file, table, options, refuse_scored=in_page)
        return planning.make_plan(desk.store, answers, table, options, owner)

    plan = desk.uploads.once(owner, [file], options, make, in_page)
    return _admissible(desk, plan.with_calls(options.calls))


def _admissible(desk: Desk, plan: Plan) -> Plan:
    if not desk.store.exists(plan.info.id):
        desk.check_open(plan.info.protocol.board)
    return plan


def named(plan: Plan, name: str) -> Plan:
    listing = Listing(checked_name(name, "model’s name"))
    return dataclasses.replace(plan, info=dataclasses.replace(plan.info, listing=listing, created=datetime.now(UTC)))


def at_stake(desk: Desk, plan: Plan) -> str:
    """What starting a named plan would change for the runs that are stored."""
    if desk.jobs.get(plan.info.id):
        return "These answers are being judged now. Starting opens that run, with the name and limit that it has."
    moving = terms.other_server(desk, plan.work.shelf, plan.work.options.base_url)
    return f"{on_storing(desk, plan.info)} {moving}".strip()


def submit(
    desk: Desk,
    user: str | None,
    file: Path,
    options: ScoreOptions,
    payment: Payment,
    *,
    board: str = "",
    confirmed: str | None = None,
) -> str:
    """Start scoring, and return the run's id. `board` is the one that the visitor was shown, if any."""
    owner = desk.owner(user)
    desk.jobs.check_room(owner.name)
    plan = named(check(desk, user, file, options, in_page=confirmed is not None), options.listing.name)
    if board and plan.info.protocol.board != board:
        raise InputError(f"The run would now join another board ({plan.info.protocol.words}). Check the file again.")
    confirm(at_stake(desk, plan), confirmed)
    run_id = start(desk, user, plan, payment)
    desk.uploads.forget(owner.name)
    return run_id


def import_scores(
    desk: Desk, user: str | None, files: Sequence[Path], name: str, judge: str, confirmed: str | None = None
) -> str:
    owner, policy = desk.owner(user), desk.policy
    if policy.public:
        # A stranger's files may neither make up a judge nor bring questions of their own. Retired judges count.
        if judge.strip() not in policy.offered_judges() and not llm.find_preset(judge.strip()):
            known = dict.fromkeys([*policy.offered_judges(), *(preset.model for preset in llm.presets())])
            raise Refused(f"That judge is not known here. Import scores from one of {', '.join(known)}.")
        desk.table(sample=False)

    def ask(info: RunInfo) -> None:
        if not desk.store.exists(info.id):
            desk.check_open(info.protocol.board)
        confirm(on_storing(desk, info), confirmed)

    with desk.admitted(owner.name, new=True):
        return import_run(desk.store, files, listing=Listing(name), judge=judge, owner=owner, before=ask).id


def resume_plan(desk: Desk, user: str | None, run_id: str, wanted: CallOptions | None = None) -> Plan:
    run = desk.own_run(user, run_id)
    if run.info.source is not Source.JUDGED or run.info.protocol.judge == RECORDED_JUDGE:
        raise InputError("This run was not scored by a judge here, so it cannot be resumed. Judge it again instead.")
    wanted = terms.kept(desk, desk.store.run_shelf(run.info)).filling(wanted or CallOptions())
    return planning.resume_plan(desk.store, run, desk.usual_calls(run.info.protocol.judge, wanted))


def resume(
    desk: Desk,
    user: str | None,
    run_id: str,
    payment: Payment,
    wanted: CallOptions | None = None,
    confirmed: str | None = None,
) -> str:
    plan = resume_plan(desk, user, run_id, wanted)
    return start(desk, user, plan, terms.continued(desk, plan.work.shelf, payment, confirmed))


def rejudge_plan(desk: Desk, user: str | None, run_id: str, judge: str) -> Plan:
    run, calls = desk.own_run(user, run_id), desk.usual_calls(judge.strip())
    with desk.preparing:
        plan = rejudging.rejudge_plan(desk.store, run, judge, calls, secret=desk.owner(user).secret)
    return _admissible(desk, plan)


def rejudge(
    desk: Desk, user: str | None, run_id: str, judge: str, payment: Payment, confirmed: str | None = None
) -> str:
    plan = rejudge_plan(desk, user, run_id, judge)
    confirm(on_storing(desk, plan.info), confirmed)
    return start(desk, user, plan, payment)


def start(desk: Desk, user: str | None, plan: Plan, payment: Payment) -> str:
    """Queue a plan's calls, and return its run's id."""
    funding = desk.funded(user, plan.work.options, payment, needed=plan.quote.needs_server)
    plan, run_id = plan.with_calls(funding.calls), plan.info.id
    plan.work.check_cap()
    if plan.quote.needs_server:
        plan.work.check()

    def work(controls: Controls) -> None:
        run = desk.store.get(run_id)
        # A restart empties a Space's cache of images.
        with desk.preparing:
            rejudging.table_of(run, on_progress=lambda step, share: controls.on_notice(f"{step}…"))
        controls.on_notice("")
        # Its owner may have renamed it while it waited.
        judge_run(dataclasses.replace(plan, info=run.info), controls)

    def prepare() -> None:
        create(desk.store, plan.info, plan.entries, plan.prompts)
        remember(plan.work)

    desk.launch(user, run_id, funding, work, prepare, new=not desk.store.exists(run_id))
    return run_id
