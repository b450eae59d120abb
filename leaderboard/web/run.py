"""A run's page: its progress while it is judged, then its scores, and what its owner can do with it."""

from leaderboard.boards.states import board_states
from leaderboard.creation import metrics
from leaderboard.creation.published import published_models
from leaderboard.creation.runs.run import Run
from leaderboard.jobs import CallOptions
from leaderboard.jobs.copies import with_copies
from leaderboard.service import starting
from leaderboard.web import cases, sharing
from leaderboard.web.actions import Offer, offer, offer_to_resume
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit


def view(visit: Visit) -> Page:
    run = visit.run()
    if not visit.static and visit.service.is_under_way(run):
        return Page(run.info.name, render("progress.html", visit=visit, run=run), poll=True)
    # The job may have ended since the run was read.
    run = visit.service.run(visit.user, run.id)
    section = "scores" if visit.static else _section(visit, run)
    context = {"scores": _scores, "cases": _cases, "manage": _manage}[section](visit, run)
    return Page(run.info.name, render(f"run_{section}.html", visit=visit, run=run, section=section, **context))


def _scores(visit: Visit, run: Run) -> dict[str, object]:
    results, board = run.results(), visit.boards.get(run.info.protocol.board)
    return {
        "tasks": results.tasks,
        "disagreement": metrics.order_disagreement(results.cases),
        "row": next((row for row in board.all_rows() if row.id == run.id), None) if board else None,
        "closed": board.closed if board else None,
        "successor": _successor(visit, run, board.closed.successor) if board and board.closed else None,
        "share": sharing.share_section(visit, run),
        "failure": visit.failure(run),
        "resume": offer_to_resume(visit, run) if visit.owns(run) and not run.summary.complete else None,
    }


def _successor(visit: Visit, run: Run, board: str) -> Run | None:
    """The run's copy on that board, if it is listed there."""
    listed = {one.id for one in visit.listed_runs() if one.info.protocol.board == board}
    return next((copy for copy in with_copies(visit.service.store, run) if copy.id in listed), None)


def _cases(visit: Visit, run: Run) -> dict[str, object]:
    return {"cases": cases.listing(visit.link, run, run.results())}


def _manage(visit: Visit, run: Run) -> dict[str, object]:
    judge = visit.link.text("judge")
    return {
        "judge": judge,
        "closed": board_states(visit.service.store).closed.get(run.board),
        "rejudge": _rejudging(visit, run, judge) if visit.owns(run) and judge else None,
        "retry": offer_to_resume(visit, run, retry=True) if visit.owns(run) and run.summary.unreadable else None,
        "repeatable": {"": "No"} | {model.name: model.name for model in published_models()},
        "copies": len(with_copies(visit.service.store, run)) - 1,
    }


def _section(visit: Visit, run: Run) -> str:
    sections = ["scores", "cases"]
    if visit.manages(run):
        sections.append("manage")
    default = "cases" if any(map(visit.link.asked, ("case", "task", "verdict", "order"))) else "scores"
    return visit.link.choice("show", sections, default)


def _rejudging(visit: Visit, run: Run, judge: str) -> Offer:
    return offer(
        visit,
        lambda: starting.rejudge_plan(visit.service, visit.user, run, judge, CallOptions()),
        lambda: visit.service.started(run).for_next_job(),
    )
