"""What the home's calls have cost, by day, user and model, and the host's share against the daily cap."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime

from leaderboard.errors import LeaderboardError
from leaderboard.jobs import Store, dollars
from leaderboard.jobs.bills import Account, Total, all_totals
from leaderboard.service.ledger import SponsoredDay, read_day, recorded_days
from leaderboard.stats import grouped

OPERATOR = "Whoever runs this server"


@dataclass(frozen=True)
class Sum:
    """`cost` leaves out the `unpriced` calls. `sponsored` is the part of it that the host's key paid for visitors."""

    calls: int = 0
    cost: float = 0.0
    sponsored: float = 0.0
    unpriced: int = 0

    @property
    def cost_words(self) -> str:
        if self.unpriced:
            return f"at least {dollars(self.cost)}" if self.cost else "not known"
        return dollars(self.cost)


@dataclass(frozen=True)
class Spending:
    """`against_cap` is what the daily cap has counted on each day, and `cap` the one that applies now."""

    total: Sum
    days: Mapping[str, Sum]
    users: Mapping[str, Sum]
    judges: Mapping[str, Sum]
    against_cap: Mapping[str, SponsoredDay]
    cap: float | None
    notes: tuple[str, ...]

    @property
    def left_today(self) -> float | None:
        today = self.against_cap.get(datetime.now(UTC).date().isoformat(), SponsoredDay())
        return None if self.cap is None else max(0.0, self.cap - today.usd)

    def cap_words(self, day: str) -> str:
        if day not in self.against_cap:
            return ""
        record = self.against_cap[day]
        return dollars(record.usd) if record.cap is None else f"{dollars(record.usd)} of {dollars(record.cap)}"

    def as_json(self) -> dict[str, object]:
        def capped(day: str) -> dict[str, float | None]:
            record = self.against_cap.get(day, SponsoredDay())
            return {"against_cap": record.usd, "cap": record.cap}

        return {
            "total": self.total.cost,
            "calls": self.total.calls,
            "unpriced": self.total.unpriced,
            "sponsored": self.total.sponsored,
            "cap": self.cap,
            "left_today": self.left_today,
            "days": [{"day": day, **asdict(one), **capped(day)} for day, one in self.days.items()],
            "users": [{"user": None if user == OPERATOR else user, **asdict(one)} for user, one in self.users.items()],
            "judges": [{"judge": judge, **asdict(one)} for judge, one in self.judges.items()],
            "warnings": self.notes,
        }


def spending(store: Store, cap: float, since: date | None = None) -> Spending:
    notes: list[str] = []
    totals = [total for total in all_totals(store, notes) if total.account.day >= (since or date.min)]
    against_cap = {}
    for day in recorded_days(store.home):
        try:
            if day >= (since or date.min).isoformat():
                against_cap[day] = read_day(store.home, day)
        except LeaderboardError as error:
            notes.append(str(error))
    total = _sum(totals)
    if total.unpriced:
        notes.append(f"{total.unpriced:,} calls were made at a price that is not known, so the amounts leave them out.")
    if undated := _sum([one for one in totals if not one.account.dated]).calls:
        notes.append(
            f"{undated:,} replies are from a release that recorded neither their time nor whose key paid. "
            "They count on the day that their run was made."
        )
    days = dict.fromkeys(against_cap, Sum()) | _by(totals, lambda account: account.day.isoformat())
    users = _by(totals, lambda account: account.user or OPERATOR)
    judges = _by(totals, lambda account: account.model)
    return Spending(total, dict(sorted(days.items())[::-1]), users, judges, against_cap, cap or None, tuple(notes))


def _by(totals: Sequence[Total], key: Callable[[Account], str]) -> dict[str, Sum]:
    """The costliest first."""
    groups = grouped((key(total.account), total) for total in totals)
    sums = {name: _sum(group) for name, group in groups.items()}
    return dict(sorted(sums.items(), key=lambda item: (-item[1].cost, item[0])))


def _sum(totals: Sequence[Total]) -> Sum:
    return Sum(
        calls=sum(one.calls for one in totals),
        cost=math.fsum(one.cost for one in totals),
        sponsored=math.fsum(one.cost for one in totals if one.account.sponsored),
        unpriced=sum(one.unpriced for one in totals),
    )
