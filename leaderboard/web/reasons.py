"""Paying a text model to tag a run's lost cases, under the same rules as judging."""

import dataclasses

from leaderboard.analysis.explain.reasons import used_taggers
from leaderboard.analysis.explain.tagging import TaggingPlan, cheapest, plan_tagging, tag_losses
from leaderboard.calls import CallOptions, remember
from leaderboard.errors import LeaderboardError
from leaderboard.hosting import terms
from leaderboard.hosting.desk import Desk
from leaderboard.store.reasons import job_name, reason_shelf
from leaderboard.web.actions import payment, wanted
from leaderboard.web.feature import Feature, Fields
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit


def view(visit: Visit) -> Page:
    """The estimate, and the form that pays."""
    desk, link, run = visit.desk, visit.link, visit.run()
    offered = desk.policy.offered_judges()
    used = (model for model in used_taggers(run) if model in offered or not desk.policy.public)
    model = link.text("tagger") or next(used, None) or cheapest(offered)
    retry = link.flag("retry")
    plan, refusal = None, ""
    try:
        plan = _plan(desk, visit.user, run.id, model, CallOptions(retry_failed=retry))
    except LeaderboardError as error:
        refusal = error.for_page(desk.policy.public)
    html = render(
        "reasons.html",
        visit=visit,
        run=run,
        owns=desk.policy.owns(visit.user, run),
        section="explain",
        model=model,
        offered={name: name for name in offered},
        retry=retry,
        plan=plan,
        kept=terms.kept(desk, plan.work.shelf) if plan and plan.work.shelf.terms().address is not None else None,
        refusal=refusal,
    )
    return Page(f"Reasons for {run.info.name}", html)


def _plan(desk: Desk, user: str | None, run_id: str, model: str, options: CallOptions) -> TaggingPlan:
    run, model = desk.own_run(user, run_id), model.strip()
    kept = terms.kept(desk, reason_shelf(desk.store, run, model))
    return plan_tagging(desk.store, run, model, desk.usual_calls(model, kept.filling(options)))


def _start(desk: Desk, user: str | None, fields: Fields) -> str:
    estimated = _plan(desk, user, fields["run"], fields["tagger"], wanted(fields))
    paying = terms.continued(desk, estimated.work.shelf, payment(fields), fields["confirmed"])
    funding = desk.funded(user, estimated.work.options, paying, needed=estimated.quote.needs_server)
    plan = dataclasses.replace(estimated, work=dataclasses.replace(estimated.work, options=funding.calls))
    plan.work.check_cap()
    if plan.quote.needs_server:
        plan.work.check()
    job = job_name(plan.run.id)
    desk.launch(user, job, funding, lambda controls: tag_losses(plan, controls), lambda: remember(plan.work))
    return address(tab="explain", run=plan.run.id, tagger=plan.work.model)


def _cancel(desk: Desk, user: str | None, fields: Fields) -> None:
    desk.jobs.cancel(job_name(desk.own_run(user, fields["run"]).id))


FEATURE = Feature(views={"reasons": view}, actions={"reasons": _start, "cancel-reasons": _cancel})
