"""The vision models on the Hub's router, with what a row would cost for each, and the rows that there are already."""

from dataclasses import dataclass

from leaderboard.creation.answers import Answers
from leaderboard.creation.cases import Case, InputMode
from leaderboard.creation.generation.generate import Model, answering
from leaderboard.creation.runs.options import JudgeOptions, Judging
from leaderboard.creation.runs.plan import RunPlan, plan_run
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import Table, first_of_each_task
from leaderboard.jobs import CallOptions, Owner, Store
from leaderboard.jobs.work import PLAIN_REPLY
from leaderboard.llm import router
from leaderboard.text import name_key

# The size of each question, and the judge's calls. A search would otherwise work them out at every key.
_workloads: dict[object, tuple[list[int], RunPlan]] = {}
_MOST_KEPT = 8


@dataclass(frozen=True)
class Offer:
    """`cost` is for answering and judging together, and None if either has no price."""

    model: str
    provider: str
    cost: float | None
    row: Run | None


def router_offers(store: Store, table: Table, options: JudgeOptions, judging: Judging, *, public: bool) -> list[Offer]:
    """Cheapest first."""
    questions, guess = _workload(store, table, options.per_task, judging)
    work = guess.with_options(options.calls).work
    if judge := work.price:
        judged = sum(judge.likely_cost(one.input_tokens, work.likely_reply_tokens) for one in work.requests.values())
    offers = []
    for model in router.vision_models():
        price = model.price
        cost = judged + sum(price.likely_cost(size, PLAIN_REPLY) for size in questions) if price and judge else None
        # Anyone can upload answers under a model's name, so those do not stand for it.
        named = rows_of_model(store, guess.board, model.id, public=public)
        rows = (run for run in named if run.info.hub_model or not run.info.owner)
        offers.append(Offer(model.id, model.providers[0].name, cost, next(rows, None)))
    return sorted(offers, key=lambda offer: (offer.cost is None, offer.cost or 0, offer.model))


def rows_of_model(store: Store, board: str, model: str, *, public: bool) -> list[Run]:
    """The ranked rows that were generated from this model, or that go by its name."""
    keys = {name_key(model), name_key(model.rpartition("/")[2])}
    return [
        run
        for run in store.all(Run)
        if run.board == board
        and name_key(run.info.hub_model or run.info.listing.repeats or run.info.name) in keys
        and run.info.input_mode is InputMode.VISION
        and run.is_listed(public)
        and not run.unranked
    ]


def judged_cases(table: Table, per_task: int | None) -> list[Case]:
    """A case without a baseline is not judged, so its answer is not paid for."""
    return first_of_each_task(table.cases, per_task or len(table.cases))


def guessed_run(store: Store, table: Table, options: JudgeOptions, judging: Judging, owner: Owner = Owner()) -> RunPlan:
    """For an estimate before there are answers, which are taken to be as long as the baseline's."""
    # The full stop keeps the two orders apart: with equal answers they would be one call.
    answers = Answers({case.index: f"{case.baseline}." for case in judged_cases(table, options.per_task)}, ())
    return plan_run(store, answers, table, options, owner=owner, judging=judging)


def _workload(store: Store, table: Table, per_task: int | None, judging: Judging) -> tuple[list[int], RunPlan]:
    key = store, table.id.digest, per_task, judging.protocol
    if not (known := _workloads.get(key)):
        asked = answering(Model("", CallOptions()), judged_cases(table, per_task), InputMode.VISION)
        guess = guessed_run(store, table, JudgeOptions(per_task=per_task), judging)
        if len(_workloads) >= _MOST_KEPT:
            _workloads.clear()
        known = _workloads[key] = [request.input_tokens for request in asked.calls.values()], guess
    return known
