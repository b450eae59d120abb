"""Whose run it is, whose key pays, and when a job may start. The page and the API both come through here."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from filelock import Timeout

from leaderboard import llm, settings
from leaderboard.boards.board import Board, stored_boards
from leaderboard.calls import CallOptions, Controls, dollars, preset_price
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE, Table, load_table
from leaderboard.errors import InputError
from leaderboard.hosting.identity import Tokens, host_secret
from leaderboard.hosting.jobs import Job, Jobs
from leaderboard.hosting.ledger import AllOf, DailyCap, Share
from leaderboard.hosting.policy import Policy, Refused
from leaderboard.hosting.uploads import Uploads
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.plan import Owner
from leaderboard.store.deleted import runs_made
from leaderboard.store.fronts import board_states
from leaderboard.store.labellings import LabellingInfo, Labellings
from leaderboard.store.picks import PickInfo, stored_picks
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.run import Run
from leaderboard.store.store import Store
from leaderboard.tables import number

_USED_UP = "The host’s allowance for today is used up. Enter your own key, or try after midnight UTC."


@dataclass(frozen=True)
class Payment:
    """Whose key pays, where, and up to how much."""

    api_key: str = field(default="", repr=False)
    base_url: str = field(default="", repr=False)
    max_cost: float | None = None

    @classmethod
    def typed(cls, api_key: str, base_url: str, max_cost: str) -> "Payment":
        limit = max_cost.strip().removeprefix("$")
        if limit and number(limit) is None:
            raise InputError("The cost limit must be a number of dollars. Correct it or leave it empty.")
        return cls(api_key, base_url, number(limit))


@dataclass(frozen=True)
class Funding:
    """A job's options with the key that pays. A `sponsored` job spends the host's, under the daily cap."""

    calls: CallOptions

    @property
    def sponsored(self) -> bool:
        return self.calls.sponsored

    @property
    def words(self) -> str:
        calls, host = self.calls, llm.Endpoint("", self.calls.base_url).host
        key = "your key" if calls.own_key else "the host’s key" if self.sponsored else "the key in OPENAI_API_KEY"
        limit = "" if calls.max_cost is None else f" They stop before {dollars(calls.max_cost)}."
        return f"Calls go to {host}, with {key if calls.api_key else 'no key'}.{limit}"


def is_usual_server(address: str | None) -> bool:
    """Whether it is the environment's server, however it is spelled."""
    return llm.Endpoint("", address).place == llm.Endpoint("", settings.base_url()).place


class Desk:
    """`user` is a verified Hugging Face name, or None for a visitor who has not signed in."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.store = Store.current()
        self.jobs = Jobs(policy)
        self.tokens = Tokens()
        self.uploads = Uploads()
        self._daily = DailyCap(policy.daily_cap)
        self._admitting = threading.Lock()
        # Held while a table's images are prepared, which takes much memory.
        self.preparing = threading.Lock()

    def boards(self) -> dict[str, Board]:
        return stored_boards(self.store, public=self.policy.public)

    def run(self, user: str | None, run_id: str) -> Run:
        run = self.store.get(run_id)
        if not self.policy.may_see(user, run):
            raise Refused("An admin has hidden this run.")
        return run

    def own_run(self, user: str | None, run_id: str) -> Run:
        self.owner(user)
        run = self.run(user, run_id)
        if not self.policy.owns(user, run):
            raise Refused("Only its owner can do that to a run. Sign in as its owner.")
        return run

    def runs_of(self, user: str | None) -> list[Run]:
        return [run for run in self.store.scan().runs if self.policy.owns(user, run)]

    def owner(self, user: str | None) -> Owner:
        if not self.policy.public:
            return Owner()
        if not user:
            raise Refused("Sign in with Hugging Face first. Scripts pass a Hugging Face token.")
        return Owner(user, self.secret)

    @property
    def secret(self) -> str:
        return host_secret(self.store)

    def table(
        self, sample: bool, on_progress: OnProgress = lambda step, share: None, *, full_size: bool = False
    ) -> Table:
        if sample:
            return load_table(SAMPLE, full_size=full_size)
        with self.preparing:
            return load_table(full_size=full_size, on_progress=on_progress)

    def judges(self) -> list[str]:
        """Those on offer. The first is the default: the front board's, if the operator has chosen one."""
        front = board_states(self.store).front_judge
        return sorted(self.policy.offered_judges(), key=lambda judge: judge != front)

    def usual_effort(self) -> str | None:
        """The reasoning effort with which the default judge scores for the front board."""
        states = board_states(self.store)
        return states.protocols[states.front].reasoning_effort if states.front_judge == self.judges()[0] else None

    def check_open(self, board: str) -> None:
        """A closed board takes no new run from a visitor."""
        if self.policy.public:
            board_states(self.store).check_open(board)

    def allowed(self, options: ScoreOptions) -> ScoreOptions:
        """A visitor's options under the rules here, with the host's judge and price filled in."""
        if options.prompts not in ({AUTO} if self.policy.public else {AUTO, OFFICIAL, BUILTIN}):
            raise Refused("Those prompts are not offered here. Leave the choice at auto.")
        judge, calls = (options.judge or "").strip(), options.calls
        if not judge:
            judge = self.judges()[0]
            calls = dataclasses.replace(calls, reasoning_effort=calls.reasoning_effort or self.usual_effort())
        return dataclasses.replace(options, judge=judge, calls=self.usual_calls(judge, calls))

    def cancel(self, user: str | None, run_id: str) -> None:
        self.jobs.cancel(self.run(user, run_id).id if self.policy.is_admin(user) else self.own_run(user, run_id).id)

    def usual_calls(self, model: str, wanted: CallOptions | None = None) -> CallOptions:
        """The `wanted` options at the host's price, with no key. They are enough for an estimate."""
        offered = self.policy.offered_judges()
        if model == RECORDED_JUDGE or (self.policy.public and model not in offered):
            raise Refused(f"That judge is not offered here. Pick one of {', '.join(offered)}.")
        wanted, price = wanted or CallOptions(), offered.get(model) or preset_price(model)
        if wanted.fresh and self.policy.public:
            raise Refused("A public board keeps the judge’s first replies, so they cannot be asked for again.")
        return dataclasses.replace(wanted, base_url=self.address(wanted.base_url or ""), api_key=None, price=price)

    def address(self, typed: str) -> str | None:
        """Where calls go: the typed address where that is allowed, and otherwise the environment's."""
        address = typed.strip() or settings.base_url()
        if self.policy.public and address != settings.base_url():
            raise Refused("This host chooses the judge’s address. Leave it out.")
        return address

    def funded(self, user: str | None, usual: CallOptions, payment: Payment, *, needed: bool = True) -> Funding:
        """Whose key pays for a job. Unless a call is `needed`, it can go without one."""
        key, address = payment.api_key.strip(), self.address(payment.base_url)
        calls = dataclasses.replace(usual, base_url=address, api_key=key, max_cost=payment.max_cost, own_key=bool(key))
        if not self.policy.public:
            # The environment's key goes to the environment's server, never to an address typed into the page.
            return Funding(calls.with_environment() if is_usual_server(address) else calls)
        if key or not needed:
            return Funding(calls)
        if not self.policy.sponsors(user) or calls.price is None:
            raise Refused("Enter your own API key for the judge. It stays in memory, for this job alone.")
        if not self._daily.left():
            raise Refused(_USED_UP)
        return Funding(dataclasses.replace(calls.with_environment(), sponsored=True))

    def launch(
        self,
        user: str | None,
        job_id: str,
        funding: Funding,
        work: Callable[[Controls], object],
        prepare: Callable[[], object] = lambda: None,
        *,
        new: bool = False,
    ) -> None:
        """Queue any job that pays for calls. `prepare` stores what its page needs to show before it starts.

        A job that makes something `new` takes one of the user's places for the day.
        """

        def run(job: Job) -> None:
            share = Share(self._daily) if funding.sponsored else None
            budgets = [budget for budget in (funding.calls.cap(), share) if budget]
            controls = Controls(
                AllOf(*budgets) if budgets else None,
                job.cancel,
                on_notice=lambda notice: setattr(job, "notice", notice),
                on_progress=lambda progress: setattr(job, "progress", progress),
            )
            try:
                work(controls)
            finally:
                if share:
                    self._daily.give_back()
            if share and share.used_up:
                raise Refused(_USED_UP)

        with self.admitted(self.owner(user).name, new=new):
            if not self.jobs.get(job_id):
                self.jobs.check_room(user or "")
                # If the lock is taken, another process has stored the job and this one will wait for it.
                with contextlib.suppress(Timeout), self.store.lock(job_id).acquire(timeout=1):
                    prepare()
                self.jobs.add(Job(job_id, user or "", run, funding.words))

    @contextlib.contextmanager
    def admitted(self, user: str, *, new: bool) -> Iterator[None]:
        """Count and store under one lock, so that simultaneous requests cannot all take the last place."""
        with self._admitting:
            limit = self.policy.runs_per_day
            if self.policy.public and new and self._made_today(user) >= limit:
                raise Refused(f"You have made {limit} runs in 24 hours, the limit. Try again tomorrow.")
            yield

    def _made_today(self, user: str) -> int:
        since = datetime.now(UTC) - timedelta(days=1)
        others: list[PickInfo | LabellingInfo] = [*stored_picks(self.store.home)]
        others += [result.info for result in Labellings(self.store).all()]
        return runs_made(self.store, user, since) + sum(one.owner == user and one.created > since for one in others)
