"""Choosing models on the Hub's router, and the page of the job that generates and scores their answers."""

from leaderboard.creation.roster.offers import router_offers, rows_of_model
from leaderboard.creation.roster.stored import Order, Roster
from leaderboard.creation.runs.options import choose_judging
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import Table
from leaderboard.errors import LeaderboardError
from leaderboard.jobs import CallOptions
from leaderboard.service import starting
from leaderboard.service.service import Service
from leaderboard.service.starting import allowed
from leaderboard.text import search_key
from leaderboard.web import forms
from leaderboard.web.actions import offer
from leaderboard.web.catalogue import server_table
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Fields, Visit, address

_TICK = "model:"

Context = dict[str, object]


def table_or_why(visit: Visit, *, full_size: bool) -> tuple[Table | None, Context]:
    """No view waits for the table. Until it is there, the context says that it is `loading`, or has a `refusal`."""
    source = server_table(full_size=full_size)
    if not (source.get() or source.busy or source.failure(True)):
        source.load()
    loading, table = source.busy, source.get()
    if refusal := source.failure(visit.service.policy.public):
        source.load()  # For the next visit.
    return table, {"loading": loading and not table, "refusal": refusal}


def offers(visit: Visit) -> Context:
    """The router's vision models, under the judge that the link names."""
    fields, words = _choices(visit), search_key(visit.link.text("search")).split()
    table, context = table_or_why(visit, full_size=True)
    found = []
    try:
        if table:
            options = allowed(visit.service, forms.score_options(fields))
            judging = choose_judging(table.id, options)
            found = router_offers(visit.service.store, table, options, judging, public=visit.service.policy.public)
    except LeaderboardError as error:
        context["refusal"] = visit.explain(error)
    found = [one for one in found if all(word in search_key(one.model) for word in words)]
    return context | {"fields": fields, "offers": found}


def _choices(visit: Visit) -> dict[str, str]:
    service, link = visit.service, visit.link
    judge = link.choice("judge", service.judges(), service.joinable_judge())
    return {
        "judge": judge,
        "reasoning_effort": service.effort_for(judge),
        "per_task": link.text("per_task"),
        "model": link.text("model"),
        "address": "" if service.policy.public else link.text("address"),
    }


def _chosen(visit: Visit) -> Context:
    service, fields = visit.service, _choices(visit)
    table, context = table_or_why(visit, full_size=True)
    context |= {"fields": fields, "plan": None, "rows": []}
    try:
        if table:
            options = forms.score_options(fields)
            board = choose_judging(table.id, allowed(service, options)).protocol.board
            model = fields["model"].partition(":")[0]
            context["rows"] = rows_of_model(service.store, board, model, public=service.policy.public)
            context["plan"] = starting.roster_plan(service, visit.user, _order(fields), options, "", as_operator=False)
    except LeaderboardError as error:
        context["refusal"] = visit.explain(error)
    return context


def choose_view(visit: Visit) -> Page:
    context = _chosen(visit) if visit.link.asked("model") else offers(visit)
    return Page(
        "Choose a model",
        render("choose.html", visit=visit, **context),
        poll=bool(context["loading"]),
        description="Choose a vision model on the Hugging Face Hub, see what a row would cost, and get it.",
        private=("address",),
    )


def roster_view(visit: Visit) -> Page:
    service = visit.service
    roster_id = visit.link.text("roster")
    running = service.is_under_way(service.job(visit.user, Roster, roster_id))
    roster = service.store.get(Roster, roster_id)  # It may have ended since it was read.
    named = {outcome.run for outcome in roster.summary.models}
    runs = {
        run.id: run for run in service.store.all(Run) if run.id in named and service.policy.may_see(visit.user, run)
    }
    resume = None
    if visit.owns(roster) and not (running or roster.summary.complete):
        resume = offer(
            visit,
            lambda: starting.roster_to_resume(service, visit.user, roster, CallOptions(), ""),
            lambda: service.started(roster),
        )
    html = render("roster.html", visit=visit, roster=roster, runs=runs, running=running, resume=resume)
    return Page(roster.info.name, html, poll=running)


def _order(fields: Fields) -> Order:
    """One `model`, or a ticked box for each."""
    ticked = [name.removeprefix(_TICK) for name in fields if name.startswith(_TICK)]
    per_task = forms.whole_number(forms.text(fields, "per_task"), "Cases per task")
    models = tuple(filter(None, [forms.text(fields, "model"), *ticked]))
    return Order(models, forms.text(fields, "address"), per_task, bool(fields.get("publish")))


def start(service: Service, user: str | None, fields: Fields) -> str:
    order, options, as_operator = _order(fields), forms.score_options(fields), bool(fields["as_operator"])
    plan = starting.roster_plan(service, user, order, options, fields["model_key"], as_operator=as_operator)
    return address(tab="roster", roster=starting.start_roster(service, user, plan, forms.shown(fields)))


def resume(service: Service, user: str | None, fields: Fields) -> str:
    roster = service.job(user, Roster, fields["job"])
    plan = starting.roster_to_resume(service, user, roster, forms.call_options(fields), fields["model_key"])
    return address(tab="roster", roster=starting.start_roster(service, user, plan, forms.shown(fields), after=roster))
