"""A pick's page: who is still in while it is judged, then who won, and what its owner can do next."""

import dataclasses

from leaderboard.charts.pick import narrowing
from leaderboard.errors import LeaderboardError
from leaderboard.hosting import picks
from leaderboard.hosting.desk import Desk
from leaderboard.judging.picks.report import CAUTION, pick_result, still_in_words
from leaderboard.store.picks import StoredPick, pick_exists, read_pick
from leaderboard.web.actions import payment, wanted
from leaderboard.web.feature import Feature, Fields
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit

_POLL_SECONDS = 1.0


def view(visit: Visit) -> Page:
    desk, pick_id = visit.desk, visit.link.asked("pick").lower()
    if not pick_exists(desk.store.home, pick_id):
        raise NotHere(f"This link’s pick “{pick_id[:40]}” is not here.")
    visit.link.keep("pick", pick_id)
    # Asked before the pick is read, so that a job that ends in between does not leave an old outcome on screen.
    job = desk.jobs.get(pick_id)
    running = bool(job) or desk.store.busy(pick_id)
    pick = read_pick(desk.store.home, pick_id)
    info, looks, result = pick.info, pick.outcome.looks, pick_result(pick)
    names, owns = [candidate.name for candidate in info.candidates], desk.policy.owns(visit.user, pick)
    html = render(
        "pick.html",
        visit=visit,
        pick=pick,
        result=result,
        caution=CAUTION,
        owns=owns,
        job=job,
        running=running,
        still_in=still_in_words(looks[-1], names, info.cases) if looks else "All candidates are still in.",
        failure=desk.jobs.failures.get(pick_id),
        figure=narrowing(looks, names, info.within) if looks else None,
        **(_next_step(visit, pick) if owns and not running else {}),
    )
    highlights = [("Winner" if result.settled else "Leading", result.best or "–"), ("Calls", f"{result.calls:,}")]
    poll = _POLL_SECONDS if running else None
    return Page(info.name, html, poll=poll, description=result.sentence, highlights=highlights)


def _next_step(visit: Visit, pick: StoredPick) -> dict[str, object]:
    """What the owner could pay for, or why they cannot."""
    desk, user, outcome = visit.desk, visit.user, pick.outcome
    try:
        kept = picks.kept(desk, pick)
        if not outcome.settled:
            return {"resuming": picks.resume_plan(desk, user, pick.info.id), "kept": kept}
        winner = pick.info.candidates[outcome.looks[-1].leader]
        if desk.store.exists(winner.id):
            return {"scored": winner.id}
        # The full run goes to the pick's server, under a cost limit of its own.
        return {
            "scoring": picks.winner_plan(desk, user, pick.info.id),
            "kept": dataclasses.replace(kept, cost_limit=None),
        }
    except LeaderboardError as error:
        return {"refusal": error.for_page(desk.policy.public)}


def _resume(desk: Desk, user: str | None, fields: Fields) -> str:
    picks.resume(desk, user, fields["pick"], payment(fields), wanted(fields), fields["confirmed"])
    return address(tab="pick", pick=fields["pick"])


def _score_winner(desk: Desk, user: str | None, fields: Fields) -> str:
    run = picks.score_winner(desk, user, fields["pick"], payment(fields), wanted(fields), fields["confirmed"])
    return address(tab="run", run=run)


def _cancel(desk: Desk, user: str | None, fields: Fields) -> None:
    picks.cancel(desk, user, fields["pick"])


FEATURE = Feature(
    views={"pick": view}, actions={"resume-pick": _resume, "score-winner": _score_winner, "cancel-pick": _cancel}
)
