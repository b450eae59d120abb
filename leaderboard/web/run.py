"""A run's page: its progress while it is judged, then its scores, and what its owner can do with it."""

from dataclasses import dataclass

from leaderboard.calls import CallOptions
from leaderboard.creation import metrics
from leaderboard.creation.published import published_models
from leaderboard.errors import LeaderboardError
from leaderboard.hosting import scoring
from leaderboard.judging.plan import Plan
from leaderboard.store.copies import with_copies
from leaderboard.store.store import Run
from leaderboard.store.writing import recovered
from leaderboard.web import cases, sharing
from leaderboard.web.feature import Feature
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit

_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Offer:
    """More judging that the owner could pay for, or why it cannot be done."""

    plan: Plan | None = None
    refusal: str = ""


def view(visit: Visit) -> Page:
    run, desk, link = visit.run(), visit.desk, visit.link
    owns = not visit.static and desk.policy.owns(visit.user, run)
    job = desk.jobs.get(run.id)
    if job or (not visit.static and not run.summary.complete and desk.store.busy(run.id)):
        place = job and desk.jobs.place(job)
        html = render("progress.html", visit=visit, run=run, job=job, place=place, owns=owns)
        return Page(run.info.name, html, poll=_POLL_SECONDS)
    # The job may have ended since the run was read.
    run = recovered(desk.store, desk.store.get(run.id))
    section = "scores" if visit.static else _section(visit, owns)
    results = run.results()
    context: dict[str, object] = {}
    if section == "cases":
        context = {"cases": cases.listing(link, run, results)}
    elif section == "manage":
        judge = link.text("judge")
        context = {"judge": judge, "rejudge": _offer(visit, run, judge=judge) if judge else None}
        context["repeatable"] = {"": "No"} | {model.name: model.name for model in published_models()}
        context["copies"] = len(with_copies(desk.store, run)) - 1
        context["retry"] = _offer(visit, run, retry=True) if run.summary.unreadable else None
    else:
        board = desk.boards().get(run.info.protocol.board)
        context = {
            "tasks": results.tasks,
            "share": sharing.share_section(visit, run),
            "disagreement": metrics.order_disagreement(results.cases),
            "row": next((row for row in board.rows() if row.id == run.id), None) if board else None,
        }
    html = render(
        f"run_{section}.html",
        visit=visit,
        run=run,
        owns=owns,
        section=section,
        failure=desk.jobs.failures.get(run.id),
        resume=_offer(visit, run) if owns and not run.summary.complete and section == "scores" else None,
        **context,
    )
    return Page(run.info.name, html)


def _section(visit: Visit, owns: bool) -> str:
    sections = ["scores", "cases"]
    if owns or visit.desk.policy.is_admin(visit.user):
        sections.append("manage")
    default = "cases" if any(map(visit.link.asked, ("case", "task", "verdict", "order"))) else "scores"
    return visit.link.choice("show", sections, default)


def _offer(visit: Visit, run: Run, *, judge: str = "", retry: bool = False) -> Offer:
    try:
        if judge:
            return Offer(scoring.rejudge_plan(visit.desk, visit.user, run.id, judge))
        return Offer(scoring.resume_plan(visit.desk, visit.user, run.id, CallOptions(retry_failed=retry)))
    except LeaderboardError as error:
        return Offer(refusal=error.for_page(visit.desk.policy.public))


def my_runs(visit: Visit) -> Page:
    desk = visit.desk
    runs = desk.runs_of(visit.user)
    jobs = {run.id: job for run in runs if (job := desk.jobs.get(run.id))}
    others = desk.store.scan().runs if desk.policy.is_admin(visit.user) else ()
    html = render(
        "my_runs.html",
        visit=visit,
        runs=runs,
        jobs=jobs,
        listed={run.id for run in visit.listed_runs()},
        review=[
            r for r in others if r.info.listing.hidden or (r.info.listing.public and r.unranked == "awaiting review")
        ],
    )
    return Page("My runs", html, poll=2 * _POLL_SECONDS if jobs else None)


FEATURE = Feature(views={"run": view, "runs": my_runs})
