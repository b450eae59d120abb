"""A pick's page: who is still in while it is judged, then who won, and what its owner can do next."""

from leaderboard.charts.runs import narrowing
from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.picks.report import CAUTION, pick_result, still_in_words
from leaderboard.creation.runs.run import Run
from leaderboard.jobs import CallOptions
from leaderboard.service import starting
from leaderboard.service.service import Service
from leaderboard.web import forms
from leaderboard.web.actions import offer, offer_to_resume
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Fields, NotHere, Visit, address


def view(visit: Visit) -> Page:
    service, pick_id = visit.service, visit.link.asked("pick").lower()
    if not service.store.exists(Pick, pick_id):
        raise NotHere(f"This link’s pick “{pick_id[:40]}” is not here.")
    visit.link.keep("pick", pick_id)
    running = service.is_under_way(service.job(visit.user, Pick, pick_id))
    # Read again, so that a job that has just ended does not leave an old outcome on screen.
    pick = service.job(visit.user, Pick, pick_id)
    info, looks, result = pick.info, pick.summary.looks, pick_result(pick)
    html = render(
        "pick.html",
        visit=visit,
        pick=pick,
        result=result,
        caution=CAUTION,
        running=running,
        still_in=still_in_words(looks[-1], info) if looks else "All candidates are still in.",
        figure=narrowing(looks, [candidate.name for candidate in info.candidates], info.within) if looks else None,
        **(_next_step(visit, pick) if visit.owns(pick) and not running else {}),
    )
    highlights = [("Winner" if result.settled else "Leading", result.best or "–"), ("Calls", f"{result.calls:,}")]
    return Page(info.name, html, poll=running, description=result.sentence, highlights=highlights)


def _next_step(visit: Visit, pick: Pick) -> dict[str, object]:
    """What the owner could pay for."""
    service = visit.service
    if pick.winner is None:
        return {"resuming": offer_to_resume(visit, pick)}
    if service.store.exists(Run, winner := pick.info.candidates[pick.winner].id):
        return {"scored": winner}
    full_run = offer(
        visit,
        lambda: starting.winner_plan(service, visit.user, pick, CallOptions()),
        lambda: service.started(pick).for_next_job(),
    )
    return {"scoring": full_run}


def score_winner(service: Service, user: str | None, fields: Fields) -> str:
    pick = service.job(user, Pick, fields["job"])
    plan = starting.winner_plan(service, user, pick, forms.call_options(fields))
    return address(tab="run", run=starting.start_run(service, user, plan, forms.shown(fields), after=pick))
