"""The rules that a server runs under: those of one's own machine, or a public host's."""

import ipaddress
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

from leaderboard import llm, settings
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL
from leaderboard.creation.protocol import RECORDED_JUDGE
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, parse_price
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.payer import Payer, server_at, takes_judge_key, usual_server
from leaderboard.llm import router
from leaderboard.service.refusals import Refused
from leaderboard.tables import number

# With this, a Space may call the Hub's router at its visitors' cost.
LOGIN_SCOPE = "inference-api"


@dataclass(frozen=True)
class Policy:
    """One's own machine: it has one user, who may do everything."""

    public: ClassVar[bool] = False
    prompts: ClassVar[tuple[str, ...]] = (AUTO, OFFICIAL, BUILTIN)

    judges: Mapping[str, llm.Price | None] = field(default_factory=dict)
    admins: frozenset[str] = frozenset()
    sponsored: frozenset[str] = frozenset()
    daily_cap: float = 0.0
    jobs: int = 3
    queue: int = 50
    queue_per_user: int = 5
    runs_per_day: int = 30
    lasting: bool = True
    logins_pay: bool = False

    @staticmethod
    def from_settings(public: bool | None = None) -> "Policy":
        if settings.on_space() and public is False:
            raise InputError("A Space is open to everyone, so it cannot run as a single-user tool. Drop --private.")
        if settings.public() if public is None else public:
            lasting = not settings.on_space() or _home_is_mounted()
            logins_pay = settings.on_space() and LOGIN_SCOPE in (settings.text("OAUTH_SCOPES") or "")
            return replace(PublicPolicy.from_variables(os.environ), lasting=lasting, logins_pay=logins_pay)
        return replace(Policy.from_variables(os.environ), queue=sys.maxsize, queue_per_user=sys.maxsize)

    @classmethod
    def from_variables(cls, variables: Mapping[str, str]) -> Self:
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

    def listed_as(self, model: str) -> str:
        """The operator may have listed a judge under the server's name for it."""
        same = [name for name in self.offered_judges() if llm.judge_name(name) == llm.judge_name(model)]
        return model if model in same or not same else same[0]

    def offers(self, model: str) -> bool:
        return model != RECORDED_JUDGE

    def on_router(self, judge: str) -> bool:
        """An open judge runs on the Hub's router, unless there is a server for the judges and no login to pay."""
        preset = llm.find_preset(judge)
        is_open = bool(preset and preset.open)
        return (is_open and (self.logins_pay or not settings.base_url())) or router.is_router(usual_server())

    def owner_name(self, user: str | None) -> str:
        """Under which the user's jobs are stored."""
        return ""

    def is_admin(self, user: str | None) -> bool:
        return False

    def is_operator(self, user: str | None) -> bool:
        return True

    def check_operator(self, user: str | None) -> None:
        if not self.is_operator(user):
            raise Refused("Only an admin can do that. Sign in as one under My runs.")

    def sponsors(self, user: str | None) -> bool:
        return False

    def owns(self, user: str | None, job: AnyJob) -> bool:
        return True

    def may_see(self, user: str | None, job: AnyJob) -> bool:
        """Whoever has a job's link sees it, until an admin hides it."""
        return not job.info.listing.hidden or self.owns(user, job) or self.is_admin(user)

    def calls(self, model: str, wanted: CallOptions) -> CallOptions:
        """The options that were typed into the page, at the price and the server that apply here."""
        offered = self.offered_judges()
        if not self.offers(model):
            raise Refused(f"That model is not offered here. Pick one of {', '.join(offered)}.")
        address = wanted.base_url or (router.SHORT_NAME if self.on_router(model) and not settings.base_url() else None)
        calls = replace(wanted, base_url=address, key_variable=None).for_judge()
        if not (wanted.price or calls.payer.at_router):  # The router has its own list of prices.
            calls = replace(calls, price=offered.get(self.listed_as(model)))
        entered = bool((wanted.api_key or "").strip())
        words = "with your key" if entered else calls.payer.key_words
        return calls.paid_by(replace(calls.payer, key_words=words, entered=entered, as_stored=False))

    def model_calls(self, wanted: CallOptions) -> CallOptions:
        """As `calls`, for a model that is to answer."""
        return wanted.for_model(only_server=False)

    def payer(self, user: str | None, calls: CallOptions, login: str) -> Payer:
        """Whose key pays, once there are calls to make. `login` is the token of the user's session."""
        return calls.payer


@dataclass(frozen=True)
class PublicPolicy(Policy):
    """A host of strangers: they sign in, own their jobs, and bring their own keys to the host's server."""

    public: ClassVar[bool] = True
    prompts: ClassVar[tuple[str, ...]] = (AUTO,)

    def offers(self, model: str) -> bool:
        return self.listed_as(model) in self.offered_judges()

    def owner_name(self, user: str | None) -> str:
        if not user:
            raise Refused("Sign in with Hugging Face first. Scripts pass a Hugging Face token.")
        return user

    def is_admin(self, user: str | None) -> bool:
        return user in self.admins

    def is_operator(self, user: str | None) -> bool:
        return self.is_admin(user)

    def sponsors(self, user: str | None) -> bool:
        """Without lasting storage a restart would forget what the day has cost, so nobody is paid for."""
        return user in self.sponsored and self.lasting and self.daily_cap > 0 and settings.api_key() is not None

    def owns(self, user: str | None, job: AnyJob) -> bool:
        """Admins stand in for the owner of jobs that the operator made on the command line."""
        return user is not None and (user == job.info.owner or (not job.info.owner and self.is_admin(user)))

    def calls(self, model: str, wanted: CallOptions) -> CallOptions:
        if wanted.base_url and wanted.base_url.strip() != settings.base_url():
            raise Refused("This host chooses the judge’s address. Leave it out.")
        if wanted.fresh:
            raise Refused("A public board keeps the judge’s first replies, so they cannot be asked for again.")
        # A batch would hold one of the few places for jobs for up to a day.
        calls = super().calls(model, replace(wanted, price=None, batch=False, served_as=self.listed_as(model)))
        if self.on_router(model) and not takes_judge_key(server_at(router.SHORT_NAME)):
            return self.model_calls(replace(calls, base_url=router.SHORT_NAME, price=None))
        calls = replace(calls, price=self.offered_judges()[self.listed_as(model)])
        return calls.paid_by(_visitors(settings.base_url(), wanted.api_key))

    def model_calls(self, wanted: CallOptions) -> CallOptions:
        if wanted.base_url != router.SHORT_NAME:
            raise Refused("This host asks only the models on the Hub’s router. Leave the address out.")
        return wanted.paid_by(_visitors(router.SHORT_NAME, wanted.api_key))

    def payer(self, user: str | None, calls: CallOptions, login: str) -> Payer:
        payer = calls.payer
        if payer.entered:
            return payer
        sponsored = self.sponsors(user) and calls.price is not None and takes_judge_key(payer.server)
        if payer.at_router and not sponsored:
            if not (self.logins_pay and login):
                raise Refused("Enter a Hugging Face token that may call Inference Providers. It stays in memory.")
            return Payer(server_at(router.SHORT_NAME, login), "with your login", fixed_names=True, login=True)
        if not sponsored:
            raise Refused("Enter your own API key for the judge. It stays in memory, for this job alone.")
        return Payer(calls.for_judge().payer.server, "with the host’s key", sponsored=True, fixed_names=True)


def _visitors(address: str | None, key: str | None) -> Payer:
    """It has no key but the one that the visitor entered."""
    server = server_at(address, key)
    return Payer(server, "with your key", entered=bool(server.api_key), fixed_names=True)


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
    return model, parse_price(price) if price else llm.price_at(llm.Server(model, settings.base_url()))


def _home_is_mounted() -> bool:
    home = settings.home().absolute()
    return settings.path("LEADERBOARD_HOME") is not None and any(map(os.path.ismount, [home, *home.parents][:-1]))
