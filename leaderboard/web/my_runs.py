"""My runs: all that the visitor has made or begun, and for an admin, what needs a decision."""

from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.roster.stored import Roster
from leaderboard.creation.runs.run import Run
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.jobs.job import AnyJob
from leaderboard.service.listings import visibilities
from leaderboard.web import rating
from leaderboard.web.actions import job_address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit


def view(visit: Visit) -> Page:
    service, user = visit.service, visit.user
    under_way = service.queue.jobs()  # First, or a job that ends meanwhile would leave a stale page.
    runs = [run for run in service.runs() if service.policy.owns(user, run)]
    picks, crebench = service.jobs_of(user, Pick), service.jobs_of(user, Labelling)
    rosters = [roster for roster in service.jobs_of(user, Roster) if not roster.summary.complete]
    own: list[AnyJob] = [*runs, *picks, *crebench, *rosters]
    admin = service.policy.is_admin(user)
    review = list(filter(_needs_an_admin, service.store.all(Run))) if admin else []
    hidden = list(filter(_needs_an_admin, service.store.all(Labelling))) if admin else []
    html = render(
        "my_runs.html",
        visit=visit,
        runs=runs,
        picks=picks,
        rosters=rosters,
        crebench=crebench,
        sheets=rating.unfinished(visit),
        empty=not own,
        job_address=job_address,
        states=_states(visit, [*own, *review, *hidden]),
        review=review,
        hidden=hidden,
    )
    poll = any(job.id in under_way for job in own)
    description = "Your runs, picks and CREBench results, with their state, score and cost."
    return Page("My runs", html, poll=poll, description=description)


def _states(visit: Visit, jobs: list[AnyJob]) -> dict[str, str]:
    """Where each job stands, by its id."""
    service, public = visit.service, visit.service.policy.public
    seen = visibilities(jobs, service.boards(), public=public)

    def state(job: AnyJob) -> str:
        if queued := service.queue.get(job.id):
            place, progress = service.queue.place(queued), f": {queued.progress.words}" if queued.progress else ""
            return f"number {place} in the queue" if place else f"under way{progress}"
        if isinstance(job, Roster):
            return "not finished"
        if isinstance(job, Pick):
            return "not settled" if job.winner is None else f"won by {job.info.candidates[job.winner].name}"
        if isinstance(job, Labelling) and job.summary.complete and not job.summary.labelled:
            return "no readable reply, so it has no row"
        hidden = "hidden by an admin" if public else "withdrawn"
        where = {"hidden": hidden, "public": "on the board", "local": "on the board"}.get(seen[job.id], seen[job.id])
        return f"{job.unranked or 'complete'}, {where}"

    return {job.id: state(job) for job in jobs}


def _needs_an_admin(job: AnyJob) -> bool:
    return job.info.listing.hidden or (job.info.listing.public and job.unranked == "awaiting review")
