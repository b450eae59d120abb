"""My runs: all that the visitor has made or begun, and for an admin, the runs that need a decision."""

from leaderboard.hosting.labellings import results_of
from leaderboard.hosting.picks import picks_of
from leaderboard.store.labellings import Labellings
from leaderboard.store.run import Run
from leaderboard.web import rating
from leaderboard.web.feature import Feature
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit

_POLL_SECONDS = 2.0


def view(visit: Visit) -> Page:
    desk = visit.desk
    runs, picks = desk.runs_of(visit.user), picks_of(desk, visit.user)
    crebench, admin = results_of(desk, visit.user), desk.policy.is_admin(visit.user)
    ids = [*(run.id for run in runs), *(pick.info.id for pick in picks), *(result.info.id for result in crebench)]
    jobs = {job_id: job for job_id in ids if (job := desk.jobs.get(job_id))}
    html = render(
        "my_runs.html",
        visit=visit,
        runs=runs,
        picks=picks,
        crebench=crebench,
        sheets=rating.unfinished(visit),
        empty=not ids,
        jobs=jobs,
        listed={run.id for run in visit.listed_runs()},
        review=list(filter(_needs_an_admin, desk.store.scan().runs)) if admin else [],
        hidden=[result for result in Labellings(desk.store).all() if result.info.listing.hidden] if admin else [],
    )
    description = "Your runs, picks and CREBench results, with their state, score and cost."
    return Page("My runs", html, poll=_POLL_SECONDS if jobs else None, description=description)


def _needs_an_admin(run: Run) -> bool:
    return run.info.listing.hidden or (run.info.listing.public and run.unranked == "awaiting review")


FEATURE = Feature(views={"runs": view})
