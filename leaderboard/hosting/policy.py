"""The rules that a server runs under, read from the operator's settings."""

import dataclasses
import ipaddress
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from leaderboard import llm, settings
from leaderboard.calls import parse_price, preset_price
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest
from leaderboard.store.records import Listing
from leaderboard.tables import number


class Refused(LeaderboardError):
    """The rules do not allow it."""


class Unconfirmed(LeaderboardError):
    """The visitor has yet to agree to what the message says. They agree by sending its `token` back."""

    @property
    def token(self) -> str:
        return digest(self.cause)


def confirm(question: str, confirmed: str | None) -> None:
    """Go on only if the visitor has agreed to these very words. A script passes None: it cannot be asked."""
    asking = Unconfirmed(question)
    if question and confirmed not in {None, asking.token}:
        raise asking


class Ownership(Protocol):
    @property
    def owner(self) -> str: ...

    @property
    def listing(self) -> Listing: ...


class Owned(Protocol):
    """A run, or anything else that follows the rules for runs."""

    @property
    def info(self) -> Ownership: ...


@dataclass(frozen=True)
class Policy:
    """Unless it is `public`, a server has one user, who may do everything, and only `jobs` applies."""

    public: bool = False
    judges: Mapping[str, llm.Price | None] = field(default_factory=dict)
    admins: frozenset[str] = frozenset()
    sponsored: frozenset[str] = frozenset()
    daily_cap: float = 0.0
    jobs: int = 3
    queue: int = 50
    queue_per_user: int = 5
    runs_per_day: int = 30
    lasting: bool = True

    @classmethod
    def from_settings(cls, public: bool | None = None) -> "Policy":
        if settings.on_space() and public is False:
            raise InputError("A Space is open to everyone, so it cannot run as a single-user tool. Drop --private.")
        return dataclasses.replace(
            cls.from_variables(os.environ),
            public=settings.public() if public is None else public,
            lasting=not settings.on_space() or _home_is_mounted(),
        )

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> "Policy":
        """The lists and limits in an environment, be it this one or a Space's."""

        def words(name: str) -> list[str]:
            return variables.get(name, "").replace(",", " ").split()

        def count(name: str, default: int) -> int:
            text = variables.get(name, "").strip() or str(default)
            if not text.isdecimal() or not int(text):
                raise InputError(f"{name} must be a whole number, 1 or more. Correct it or unset it.")
            return int(text)

        cap = number(variables.get("LEADERBOARD_DAILY_CAP", "").strip().removeprefix("$") or "0")
        if cap is None or not 0 <= cap < math.inf:
            raise InputError("LEADERBOARD_DAILY_CAP must be a number of dollars, 0 or more. Correct it or unset it.")
        return cls(
            judges=dict(map(_judge, words("LEADERBOARD_JUDGES"))),
            admins=frozenset(name.lower() for name in words("LEADERBOARD_ADMINS")),
            sponsored=frozenset(name.lower() for name in words("LEADERBOARD_SPONSORED")),
            daily_cap=cap,
            jobs=count("LEADERBOARD_JOBS", cls.jobs),
            queue=count("LEADERBOARD_QUEUE", cls.queue),
            queue_per_user=count("LEADERBOARD_QUEUE_PER_USER", cls.queue_per_user),
            runs_per_day=count("LEADERBOARD_RUNS_PER_DAY", cls.runs_per_day),
        )

    def offered_judges(self) -> Mapping[str, llm.Price | None]:
        """The operator's list, or else the presets that have not retired. The first is the default."""
        return self.judges or {p.model: p.price for p in llm.presets() if not p.retired()}

    def is_admin(self, user: str | None) -> bool:
        return self.public and user in self.admins

    def sponsors(self, user: str | None) -> bool:
        """Without lasting storage a restart would forget what the day has cost, so nobody is paid for."""
        return user in self.sponsored and self.lasting and self.daily_cap > 0 and settings.api_key() is not None

    def owns(self, user: str | None, run: Owned) -> bool:
        """Admins stand in for the owner of runs that the operator made on the command line."""
        if not self.public:
            return True
        return user is not None and (user == run.info.owner or (not run.info.owner and self.is_admin(user)))

    def may_see(self, user: str | None, run: Owned) -> bool:
        """Whoever has a run's link sees it, until an admin hides it."""
        return not run.info.listing.hidden or self.owns(user, run) or self.is_admin(user)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def check_binding(host: str, public: bool | None) -> None:
    """Others can reach any address but loopback, so the operator must say which rules apply there."""
    if not is_loopback(host) and public is None and not settings.public():
        raise InputError(
            f"Other people can reach {host}. Pass --public to require logins and apply limits, or --private if "
            "everyone who can reach it may see your runs and spend your key."
        )


def _judge(word: str) -> tuple[str, llm.Price | None]:
    model, _, price = word.partition("=")
    if not model:
        raise InputError("LEADERBOARD_JUDGES has a price without a model. Write each judge as MODEL or MODEL=IN/OUT.")
    return model, parse_price(price) if price else preset_price(model)


def _home_is_mounted() -> bool:
    home = settings.home().absolute()
    return settings.path("LEADERBOARD_HOME") is not None and any(map(os.path.ismount, [home, *home.parents][:-1]))
