"""The jobs that a visitor can start, under the service's rules. No visitor's code is ever run."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from leaderboard import llm
from leaderboard.creation.explain.tagging import TaggingJob, TaggingPlan, tagging_info
from leaderboard.creation.generation.generate import Model
from leaderboard.creation.generation.plan import GenerationPlan
from leaderboard.creation.picks import plan as picking
from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.picks.plan import PickPlan
from leaderboard.creation.roster.members import MOST_MODELS, member_of, shared_options
from leaderboard.creation.roster.plan import RosterPlan, plan_roster
from leaderboard.creation.roster.stored import Order, Roster
from leaderboard.creation.runs.importing import import_run, store_once
from leaderboard.creation.runs.options import JudgeOptions, Judging, ScoreOptions
from leaderboard.creation.runs.plan import RunPlan, plan_run
from leaderboard.creation.runs.records import RunInfo
from leaderboard.creation.runs.rejudge import plan_rejudge
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.submission import check_before_download, read_submission
from leaderboard.creation.table import is_same_table, load_table, sources
from leaderboard.crebench.copies import shared_dataset
from leaderboard.crebench.labelling.board import listed_results
from leaderboard.crebench.labelling.grading import grade
from leaderboard.crebench.labelling.plan import LabelOptions, plan_labelling
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.crebench.pairs import PairSelection
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Listing, Owner
from leaderboard.jobs.job import AnyJob
from leaderboard.llm import router
from leaderboard.names import checked_name
from leaderboard.service import bundles
from leaderboard.service.deleted import follow_hiding
from leaderboard.service.listings import on_storing, publish_generated
from leaderboard.service.refusals import Refused, Shown, confirm
from leaderboard.service.service import Service
from leaderboard.service.started import Started


def check(
    service: Service,
    user: str | None,
    file: Path,
    options: ScoreOptions,
    *,
    in_page: bool = False,
) -> RunPlan:
    """An upload's plan, still unnamed. A file of scores is refused `in_page`, where importing it is on offer."""
    owner, options = service.owner(user), allowed(service, options)

    def make() -> RunPlan:
        check_before_download(file, options, refuse_scored=in_page)
        table = load_table(options.dataset)
        answers = read_submission(file, table, options, refuse_scored=in_page)
        return plan_run(service.store, answers, table, options, owner=owner)

    return service.admissible(service.uploads.once(owner, [file], options, make, in_page))


def on_own_table(service: Service, options: ScoreOptions, files: Sequence[Path]) -> ScoreOptions:
    """With the table that was uploaded beside its images, if any was."""
    if files and service.policy.public:
        raise Refused("This host scores only its own table. Run a private server for yours.")
    return replace(options, dataset=sources.uploaded(files)) if files else options


def check_pick(
    service: Service,
    user: str | None,
    files: Sequence[Path],
    options: ScoreOptions,
    within: float,
) -> PickPlan:
    owner, options = service.owner(user), allowed(service, options)

    def make() -> PickPlan:
        candidates = picking.named_files(files, uploaded=True)
        return picking.plan_pick(service.store, candidates, options, within, owner, refuse_scored=True)

    return service.admissible(service.uploads.once(owner, files, options, make, within))


def allowed(service: Service, options: ScoreOptions) -> ScoreOptions:
    """A visitor's options under the rules here, with the host's judge and price filled in."""
    if options.prompts not in service.policy.prompts:
        raise Refused("Those prompts are not offered here. Leave the choice at auto.")
    judge, calls = (options.judge or "").strip(), options.calls
    if not judge:
        judge = service.judges()[0]
        calls = replace(calls, reasoning_effort=calls.reasoning_effort or service.usual_effort())
    return replace(options, judge=judge, calls=service.policy.calls(judge, calls))


def named(plan: RunPlan, name: str) -> RunPlan:
    listing = Listing(checked_name(name, "model’s name"))
    return replace(plan, info=replace(plan.info, listing=listing, created=datetime.now(UTC)))


def replaces(service: Service, plan: RunPlan) -> str:
    """What starting a named plan would change for the runs that are stored."""
    return "" if service.queue.get(plan.info.id) else on_storing(service, plan.info)


def start_run(
    service: Service, user: str | None, plan: RunPlan, shown: Shown | None, after: AnyJob | None = None
) -> str:
    return service.start(user, plan, shown, question=replaces(service, plan), after=after)


def submit(service: Service, user: str | None, file: Path, options: ScoreOptions, name: str) -> str:
    """For a script."""
    service.queue.check_room(service.owner(user).name)
    plan = named(check(service, user, file, options), name)
    return start_run(service, user, plan, None)


def import_scores(
    service: Service, user: str | None, files: Sequence[Path], name: str, judge: str, shown: Shown | None
) -> str:
    owner, policy = service.owner(user), service.policy
    if bundles.is_bundle(files):
        return _import_bundle(service, owner, files[0], shown)
    if policy.public:
        _check_judge(service, judge.strip())
        load_table()

    def ask(info: RunInfo) -> None:
        if not service.store.exists(Run, info.id):
            service.check_open(info.protocol.board)
        confirm(on_storing(service, info), shown)

    with service.admitted(owner.name, new=True):
        run = import_run(service.store, files, listing=Listing(name), judge=judge, owner=owner, before=ask)
    follow_hiding(service.store, run)
    return run.id


def _check_judge(service: Service, judge: str) -> None:
    """A stranger's files may neither make up a judge nor bring questions of their own. Retired judges count."""
    offered = service.policy.offered_judges()
    if judge not in offered and not llm.find_preset(judge):
        known = dict.fromkeys([*offered, *(preset.model for preset in llm.presets())])
        raise Refused(f"That judge is not known here. Import scores from one of {', '.join(known)}.")


def _import_bundle(service: Service, owner: Owner, file: Path, shown: Shown | None) -> str:
    """A public host takes the runs of the report's table alone, since each takes one of the day's places."""
    store, bundle = service.store, bundles.read_bundle(service.store, file)
    if service.policy.public:
        _check_judge(service, bundle.runs[bundle.main[0]].info.protocol.judge)
        table = load_table()
        bundle = replace(bundle, runs={name: bundle.runs[name].held_to(table) for name in bundle.main})
    taken = bundles.as_self_reported(bundle, owner)
    new = [run for run in taken.values() if not store.exists(Run, run.info.id)]
    for run in new:
        service.check_open(run.info.protocol.board)
    confirm(" ".join(filter(None, (on_storing(service, run.info) for run in new))), shown)
    for run in new:
        with service.admitted(owner.name, new=True):
            follow_hiding(store, store_once(store, run))
    return taken[bundle.main[0]].info.id


def rejudge_plan(service: Service, user: str | None, run: Run, judge: str, wanted: CallOptions) -> RunPlan:
    """At the run's own server, unless another is wanted."""
    calls = service.policy.calls(judge.strip(), service.started(service.own(user, run)).at_same_server(wanted))
    options = JudgeOptions(judge=judge, calls=calls)
    return service.admissible(plan_rejudge(service.store, run, options, service.owner(user).secret))


def winner_plan(service: Service, user: str | None, pick: Pick, wanted: CallOptions) -> RunPlan:
    calls = service.policy.calls(pick.model, service.started(service.own(user, pick)).filling(wanted))
    return service.admissible(picking.plan_winner(service.store, pick, calls))


def tagging_plan(service: Service, user: str | None, run: Run, model: str, wanted: CallOptions) -> TaggingPlan:
    model = checked_name(model, "model’s name")
    calls = service.policy.calls(model, tagging_started(service, service.own(user, run), model).filling(wanted))
    return TaggingPlan.of(service.store, run, model, calls)


def tagging_started(service: Service, run: Run, model: str) -> Started:
    """A first tagging goes to the run's own server, which is where the key that is typed for it belongs."""
    log = service.store.folder(TaggingJob, tagging_info(run.info, model).id).log
    if log.terms().address is not None:
        return Started.of(log, service.policy)
    return service.started(run).for_next_job()


def roster_plan(
    service: Service, user: str | None, order: Order, options: ScoreOptions, model_key: str, *, as_operator: bool
) -> RosterPlan:
    """The operator's rows belong to no visitor."""
    if as_operator or len(order.models) > 1:
        service.policy.check_operator(user)
    owner = Owner() if as_operator else service.owner(user)
    return _roster_plan(service, owner, order, allowed(service, options), model_key)


def roster_to_resume(
    service: Service, user: str | None, roster: Roster, wanted: CallOptions, model_key: str
) -> RosterPlan:
    info = service.own(user, roster).info
    if info.order is None:
        raise InputError("This was started by a command. Repeat that command to resume it.")
    wanted = replace(wanted, reasoning_effort=info.protocol.reasoning_effort)
    options = ScoreOptions(calls=service.policy.calls(info.protocol.judge, service.started(roster).filling(wanted)))
    owner = Owner(info.owner, service.secret) if info.owner else Owner()
    judging = Judging(info.protocol, roster.prompts(), info.defaults)
    return _roster_plan(service, owner, info.order, options, model_key, judging)


def _roster_plan(
    service: Service, owner: Owner, order: Order, options: ScoreOptions, key: str, judging: Judging | None = None
) -> RosterPlan:
    if not 0 < len(order.models) <= MOST_MODELS:
        raise InputError(f"Choose from 1 to {MOST_MODELS} models.")
    if "@" in order.address or "?" in order.address:
        raise InputError("The model’s address is stored, so it can hold no password or query. Enter the key apart.")
    address = order.address or router.SHORT_NAME
    wanted = replace(shared_options(options.calls), base_url=address, api_key=key)
    calls = service.policy.model_calls(wanted)
    members = [member_of(Model(checked_name(name, "model’s name"), calls)) for name in order.models]
    table = load_table(full_size=True)
    if judging and not is_same_table(table, judging.protocol.table):
        raise InputError("This server now has another table, so this cannot go on. Choose the model again.")
    options = replace(options, per_task=order.per_task)
    planned = plan_roster(service.store, table, options, members, owner, order=order, judging=judging)
    if order.publish and not order.per_task:
        planned = replace(planned, on_run=functools.partial(publish_generated, service.store))
    return service.admissible(planned)


def start_roster(
    service: Service, user: str | None, plan: RosterPlan, shown: Shown, after: Roster | None = None
) -> str:
    def funded(generating: GenerationPlan) -> CallOptions:
        work, needed = generating.work, generating.quote.needs_server
        if needed and service.policy.public and work.route and not work.route.problem:
            if not router.find(work.model).vision:
                raise Refused(f"{work.model} takes no images. Choose a vision model.")
            if work.price is None:
                raise Refused(f"The router lists no price for {work.model}, so you could not agree to its cost.")
        return service.funded(user, work.options, needed=needed, owner=plan.info.owner)

    return service.start(user, plan.with_model_options(funded), shown, after=after)


def listed_labellings(service: Service) -> list[Labelling]:
    return listed_results(service.store, public=service.policy.public)


def start_labelling(
    service: Service, user: str | None, model: str, selection: PairSelection, options: LabelOptions, shown: Shown
) -> str:
    owner = service.owner(user)
    options = replace(options, calls=service.policy.calls(model.strip(), options.calls))
    plan = plan_labelling(service.store, shared_dataset(retry=True), model, selection, options, owner)
    return service.start(user, plan, shown, question=" ".join(plan.notes))


def upload_labelling(service: Service, user: str | None, file: Path, name: str) -> str:
    """Keep a reward model's file as a self-reported result."""
    owner, name = service.owner(user), checked_name(name)
    graded = grade(file, shared_dataset(retry=True))
    with service.admitted(owner.name, new=True):
        result = graded.keep(service.store, name, owner)
    follow_hiding(service.store, result)
    return result.id
