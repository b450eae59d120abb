"""What the page's forms do. Each returns the address to show next, or None to stay."""

from leaderboard.hosting import listings
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.judging.sample import score_sample
from leaderboard.store.protocol import SAMPLE_BOARD
from leaderboard.web.feature import Action, Feature, Fields
from leaderboard.web.links import address


def _payment(fields: Fields) -> Payment:
    return Payment.typed(fields["api_key"], fields["base_url"], fields["max_cost"])


def _sample(desk: Desk, user: str | None, fields: Fields) -> str:
    if SAMPLE_BOARD not in desk.boards():
        score_sample(desk.store)
    return address(tab="leaderboard", board=SAMPLE_BOARD)


def _resume(desk: Desk, user: str | None, fields: Fields) -> str:
    return address(
        tab="run", run=desk.resume(user, fields["run"], _payment(fields), retry_failed=bool(fields["retry"]))
    )


def _rejudge(desk: Desk, user: str | None, fields: Fields) -> str:
    return address(tab="run", run=desk.rejudge(user, fields["run"], fields["judge"], _payment(fields)))


def _publish(desk: Desk, user: str | None, fields: Fields) -> str:
    listings.publish(desk, user, fields["run"], fields["name"], fields["url"], fields["weights"])
    return address(tab="run", run=fields["run"])


_ACTIONS: dict[str, Action] = {
    "sample": _sample,
    "resume": _resume,
    "rejudge": _rejudge,
    "publish": _publish,
    "cancel": lambda desk, user, fields: desk.cancel(user, fields["run"]),
    "withdraw": lambda desk, user, fields: listings.withdraw(desk, user, fields["run"]),
    "moderate": lambda desk, user, fields: listings.moderate(desk, user, fields["run"], fields["decision"]),
}
FEATURE = Feature(actions=_ACTIONS)
