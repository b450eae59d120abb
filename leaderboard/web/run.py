"""A run's page: its progress while it is judged, then its scores, and what its owner can do with it."""

from dataclasses import dataclass

from leaderboard.calls import CallOptions
from leaderboard.creation import metrics
from leaderboard.creation.published import published_models
from leaderboard.errors import LeaderboardError
from leaderboard.hosting import scoring, terms
from leaderboard.judging.plan import Plan
from leaderboard.store.copies import with_copies
from leaderboard.store.run import Run
from leaderboard.web import cases, sharing
from leaderboard.web.feature import Feature
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit

_POLL_SECONDS = 1.0


@dataclass(frozen=True)
class Offer:
    """More judging that the owner could pay for, or why it cannot be done."""

    plan: Plan | None = None
    kept: terms.Kept | None = None
    refusal: str = ""


def view(visit: Visit) -> Page:
    run, desk = visit.run(), visit.desk
    owns = not visit.static and desk.policy.owns(visit.user, run)
    job = desk.jobs.get(run.id)
    if job or (not visit.static and not run.summary.complete and desk.store.busy(run.id)):
        return Page(
            run.info.name, render("progress.html", visit=visit, run=run, job=job, owns=owns), poll=_POLL_SECONDS
        )
    # The job may have ended since the run was read.
    run = desk.store.get(run.id)
    section = "scores" if visit.static else _section(visit, owns)
    context = {"scores": _scores, "cases": _cases, "manage": _manage}[section](visit, run, owns)
    return Page(
        run.info.name, render(f"run_{section}.html", visit=visit, run=run, owns=owns, section=section, **context)
    )


def _scores(visit: Visit, run: Run, owns: bool) -> dict[str, object]:
    results, board = run.results(), visit.desk.boards().get(run.info.protocol.board)
    return {
        "tasks": results.tasks,
        "disagreement": metrics.order_disagreement(results.cases),
        "row": next((row for row in board.rows() if row.id == run.id), None) if board else None,
        "closed": board.closed if board else None,
        "successor": _successor(visit, run, board.closed.successor) if board and board.closed else None,
        "share": sharing.share_section(visit, run),
        "failure": visit.desk.jobs.failures.get(run.id),
        "resume": _resuming(visit, run) if owns and not run.summary.complete else None,
    }


def _successor(visit: Visit, run: Run, board: str) -> Run | None:
    """The run's copy on that board, if it is listed there."""
    listed = {one.id for one in visit.listed_runs() if one.info.protocol.board == board}
    return next((copy for copy in with_copies(visit.desk.store, run) if copy.id in listed), None)


def _cases(visit: Visit, run: Run, owns: bool) -> dict[str, object]:
    return {"cases": cases.listing(visit.link, run, run.results())}


def _manage(visit: Visit, run: Run, owns: bool) -> dict[str, object]:
    judge = visit.link.text("judge")
    return {
        "judge": judge,
        "rejudge": _rejudging(visit, run, judge) if owns and judge else None,
        "retry": _resuming(visit, run, retry=True) if owns and run.summary.unreadable else None,
        "repeatable": {"": "No"} | {model.name: model.name for model in published_models()},
        "copies": len(with_copies(visit.desk.store, run)) - 1,
    }


def _section(visit: Visit, owns: bool) -> str:
    sections = ["scores", "cases"]
    if owns or visit.desk.policy.is_admin(visit.user):
        sections.append("manage")
    default = "cases" if any(map(visit.link.asked, ("case", "task", "verdict", "order"))) else "scores"
    return visit.link.choice("show", sections, default)


def _resuming(visit: Visit, run: Run, *, retry: bool = False) -> Offer:
    try:
        plan = scoring.resume_plan(visit.desk, visit.user, run.id, CallOptions(retry_failed=retry))
    except LeaderboardError as error:
        return Offer(refusal=error.for_page(visit.desk.policy.public))
    return Offer(plan, terms.kept(visit.desk, plan.work.shelf))


def _rejudging(visit: Visit, run: Run, judge: str) -> Offer:
    try:
        return Offer(scoring.rejudge_plan(visit.desk, visit.user, run.id, judge))
    except LeaderboardError as error:
        return Offer(refusal=error.for_page(visit.desk.policy.public))


FEATURE = Feature(views={"run": view})
