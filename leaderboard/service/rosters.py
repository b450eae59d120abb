"""From a model's name to its row, under the service's rules."""

import functools
from dataclasses import replace

from leaderboard.creation.generation.generate import Model
from leaderboard.creation.generation.plan import GenerationPlan
from leaderboard.creation.roster.members import MOST_MODELS, member_of, shared_options
from leaderboard.creation.roster.plan import RosterPlan, plan_roster
from leaderboard.creation.roster.stored import Order, Roster
from leaderboard.creation.runs.judging import Judging
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.table import is_same_table, load_table
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Owner
from leaderboard.llm import router
from leaderboard.names import checked_name
from leaderboard.service.consent import Shown
from leaderboard.service.listings import publish_generated
from leaderboard.service.policy import Refused
from leaderboard.service.scoring import allowed
from leaderboard.service.service import Service


def plan(
    service: Service, user: str | None, order: Order, options: ScoreOptions, model_key: str, *, as_operator: bool
) -> RosterPlan:
    """The operator's rows belong to no visitor."""
    if as_operator or len(order.models) > 1:
        service.policy.check_operator(user)
    owner = Owner() if as_operator else service.owner(user)
    return _plan(service, owner, order, allowed(service, options), model_key)


def resume_plan(service: Service, user: str | None, roster: Roster, wanted: CallOptions, model_key: str) -> RosterPlan:
    info = service.own(user, roster).info
    if info.order is None:
        raise InputError("This was started by a command. Repeat that command to resume it.")
    wanted = replace(wanted, reasoning_effort=info.protocol.reasoning_effort)
    options = ScoreOptions(calls=service.policy.calls(info.protocol.judge, service.started(roster).filling(wanted)))
    owner = Owner(info.owner, service.secret) if info.owner else Owner()
    judging = Judging(info.protocol, roster.prompts(), info.defaults)
    return _plan(service, owner, info.order, options, model_key, judging)


def _plan(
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


def start(service: Service, user: str | None, plan: RosterPlan, shown: Shown, after: Roster | None = None) -> str:
    def funded(generating: GenerationPlan) -> CallOptions:
        work, needed = generating.work, generating.quote.needs_server
        if needed and service.policy.public and work.route and not work.route.problem:
            if not router.find(work.model).vision:
                raise Refused(f"{work.model} takes no images. Choose a vision model.")
            if work.price is None:
                raise Refused(f"The router lists no price for {work.model}, so you could not agree to its cost.")
        return service.funded(user, work.options, needed=needed, owner=plan.info.owner)

    return service.start(user, plan.with_model_options(funded), shown, after=after)
