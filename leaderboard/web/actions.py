"""What the forms on a job's page do, whatever its kind. Each returns the address to show next, or None to stay."""

from collections.abc import Callable
from dataclasses import dataclass

from leaderboard.creation.explain.tagging import TaggingJob
from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.protocol import SAMPLE_BOARD
from leaderboard.creation.roster.stored import Roster
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.errors import LeaderboardError
from leaderboard.jobs import CallOptions
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.plan import AnyPlan
from leaderboard.service import listings, starting
from leaderboard.service.service import Service
from leaderboard.service.started import Started
from leaderboard.web import forms
from leaderboard.web.visit import Action, Fields, Visit, address


@dataclass(frozen=True)
class Offer:
    """Calls that a job's owner could pay for, or why they cannot be made. `started` fills in the form."""

    plan: AnyPlan | None = None
    started: Started | None = None
    refusal: str = ""


def offer(visit: Visit, plan: Callable[[], AnyPlan], started: Callable[[], Started]) -> Offer:
    try:
        return Offer(plan(), started())
    except LeaderboardError as error:
        return Offer(refusal=visit.explain(error))


def offer_to_resume(visit: Visit, job: AnyJob, *, retry: bool = False) -> Offer:
    service, wanted = visit.service, CallOptions(retry_failed=retry)
    return offer(visit, lambda: service.resume_plan(visit.user, job, wanted), lambda: service.started(job))


def job_address(job: AnyJob) -> str:
    match job:
        case Pick():
            return address(tab="pick", pick=job.id)
        case Roster():
            return address(tab="roster", roster=job.id)
        case Labelling():
            return address(tab="crebench", show="result", result=job.id)
        case TaggingJob():
            return address(tab="explain", run=job.run_id, tagger=job.model)
    return address(tab="run", run=job.id)


def _sample(service: Service, user: str | None, fields: Fields) -> str:
    listings.show_sample(service)
    return address(tab="leaderboard", board=SAMPLE_BOARD)


def _resume(service: Service, user: str | None, fields: Fields) -> str:
    job = service.any_job(user, fields["job"])
    service.resume(user, job, forms.call_options(fields), forms.shown(fields))
    return job_address(job)


def _rejudge(service: Service, user: str | None, fields: Fields) -> str:
    run = service.run(user, fields["job"])
    plan = starting.rejudge_plan(service, user, run, fields["judge"], forms.call_options(fields))
    return address(tab="run", run=starting.start_run(service, user, plan, forms.shown(fields), after=run))


def _publish(service: Service, user: str | None, fields: Fields) -> str:
    details = listings.Details(fields["name"], fields["url"], fields["weights"], fields["repeats"])
    listings.publish(service, user, fields["job"], details, forms.shown(fields))
    return job_address(service.any_job(user, fields["job"]))


def _moderate(service: Service, user: str | None, fields: Fields) -> None:
    listings.moderate(service, user, fields["job"], fields["decision"], forms.shown(fields))


ACTIONS: dict[str, Action] = {
    "sample": _sample,
    "resume": _resume,
    "rejudge": _rejudge,
    "publish": _publish,
    "cancel": lambda service, user, fields: service.cancel(user, service.any_job(user, fields["job"])),
    "withdraw": lambda service, user, fields: listings.withdraw(service, user, fields["job"]),
    "moderate": _moderate,
}
