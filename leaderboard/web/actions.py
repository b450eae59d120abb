"""What the forms of a run's page do. Each returns the address to show next, or None to stay."""

from leaderboard.calls import CallOptions
from leaderboard.hosting import listings, scoring
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.store.protocol import SAMPLE_BOARD
from leaderboard.web.feature import Action, Feature, Fields
from leaderboard.web.links import address
from leaderboard.web.panels import whole_number


def payment(fields: Fields) -> Payment:
    """What was typed into the `payment_fields` macro."""
    return Payment.typed(fields["api_key"], fields["base_url"], fields["max_cost"])


def wanted(fields: Fields) -> CallOptions:
    """What else that macro offers for a job that goes on, and whether it asks the failed calls again."""
    max_tokens = whole_number(fields["max_tokens"], "The output limit")
    return CallOptions(max_tokens=max_tokens, reuse=bool(fields["reuse"]), retry_failed=bool(fields["retry"]))


def _sample(desk: Desk, user: str | None, fields: Fields) -> str:
    listings.show_sample(desk)
    return address(tab="leaderboard", board=SAMPLE_BOARD)


def _resume(desk: Desk, user: str | None, fields: Fields) -> str:
    run = scoring.resume(desk, user, fields["run"], payment(fields), wanted(fields), fields["confirmed"])
    return address(tab="run", run=run)


def _rejudge(desk: Desk, user: str | None, fields: Fields) -> str:
    run = scoring.rejudge(desk, user, fields["run"], fields["judge"], payment(fields), fields["confirmed"])
    return address(tab="run", run=run)


def _publish(desk: Desk, user: str | None, fields: Fields) -> str:
    details = listings.Details(fields["name"], fields["url"], fields["weights"], fields["repeats"])
    listings.publish(desk, user, fields["run"], details, fields["confirmed"])
    return address(tab="run", run=fields["run"])


def _moderate(desk: Desk, user: str | None, fields: Fields) -> None:
    listings.moderate(desk, user, fields["run"], fields["decision"], fields["confirmed"])


_ACTIONS: dict[str, Action] = {
    "sample": _sample,
    "resume": _resume,
    "rejudge": _rejudge,
    "publish": _publish,
    "cancel": lambda desk, user, fields: desk.cancel(user, fields["run"]),
    "withdraw": lambda desk, user, fields: listings.withdraw(desk, user, fields["run"]),
    "moderate": _moderate,
}
FEATURE = Feature(actions=_ACTIONS)
