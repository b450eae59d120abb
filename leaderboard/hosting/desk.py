"""What a visitor can ask of a server. The page and the API both come through here, and so does every rule."""

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from filelock import Timeout

from leaderboard import llm, settings
from leaderboard.boards.board import Board, boards
from leaderboard.calls import CallOptions, Controls, preset_price
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE, Table, load_table
from leaderboard.errors import InputError
from leaderboard.hosting.identity import Tokens, host_secret
from leaderboard.hosting.jobs import Job, Jobs
from leaderboard.hosting.ledger import AllOf, DailyCap, Share
from leaderboard.hosting.policy import Policy, Refused
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import UNNAMED, ScoreOptions
from leaderboard.judging.plan import Owner, Plan, make_plan, resume_plan
from leaderboard.judging.rejudge import rejudge_plan, table_of
from leaderboard.judging.submission import read_submission
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.records import Listing, Source
from leaderboard.store.store import Run, Store
from leaderboard.store.writing import create
from leaderboard.tables import number

_USED_UP = "The host’s allowance for today is used up. Enter your own key, or try after midnight UTC."


@dataclass(frozen=True)
class Submission:
    file: Path
    name: str = ""
    judge: str = ""
    prompts: str = AUTO
    sample: bool = False
    single: bool = False
    partial: bool = False
    per_task: int | None = None
    column: str | None = None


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
    sponsored: bool = False


class Desk:
    """`user` is a verified Hugging Face name, or None for a visitor who has not signed in."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.store = Store.current()
        self.jobs = Jobs(policy)
        self.tokens = Tokens()
        self._daily = DailyCap(policy.daily_cap)
        self._admitting = threading.Lock()
        self._preparing = threading.Lock()

    def boards(self) -> dict[str, Board]:
        return boards(self.store.scan().runs, public=self.policy.public)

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

    @cached_property
    def secret(self) -> str:
        return host_secret(self.store)

    def table(
        self, sample: bool, on_progress: OnProgress = lambda step, share: None, *, full_size: bool = False
    ) -> Table:
        if sample:
            return load_table(SAMPLE, full_size=full_size)
        with self._preparing:
            return load_table(full_size=full_size, on_progress=on_progress)

    def check(self, user: str | None, given: Submission, on_progress: OnProgress = lambda step, share: None) -> Plan:
        owner = self.owner(user)
        judge = given.judge.strip() or next(iter(self.policy.offered_judges()))
        calls = self.usual_calls(judge)
        if given.prompts not in ({AUTO} if self.policy.public else {AUTO, OFFICIAL, BUILTIN}):
            raise Refused("Those prompts are not offered here. Leave the choice at auto.")
        table = self.table(given.sample, on_progress)
        options = ScoreOptions(
            Listing(given.name.strip() or UNNAMED),
            judge=judge,
            prompts=given.prompts,
            single=given.single,
            per_task=given.per_task,
            partial=given.partial,
            column=given.column,
            calls=calls,
        )
        return make_plan(self.store, read_submission(given.file, table, options), table, options, owner)

    def submit(self, user: str | None, given: Submission, payment: Payment, board: str = "") -> str:
        """Start scoring, and return the run's id. `board` is the one that the visitor was shown, if any."""
        self.jobs.check_room(self.owner(user).name)
        if not given.name.strip():
            raise InputError("The run has no name. Enter the model’s name.")
        plan = self.check(user, given)
        if board and plan.info.protocol.board != board:
            raise InputError(
                f"The run would now join another board ({plan.info.protocol.words}). Check the file again."
            )
        return self._start(user, plan, payment)

    def import_scores(self, user: str | None, files: Sequence[Path], name: str, judge: str) -> str:
        owner = self.owner(user)
        if self.policy.public:
            # A stranger's files may neither make up a judge nor bring questions of their own. Retired judges count.
            if judge.strip() not in self.policy.offered_judges() and not llm.find_preset(judge.strip()):
                known = dict.fromkeys([*self.policy.offered_judges(), *(preset.model for preset in llm.presets())])
                raise Refused(f"That judge is not known here. Import scores from one of {', '.join(known)}.")
            self.table(sample=False)
        with self._admitted(owner.name, None):
            return import_run(self.store, files, listing=Listing(name), judge=judge, owner=owner).id

    def resume_plan(self, user: str | None, run_id: str, *, retry_failed: bool = False) -> Plan:
        run = self.own_run(user, run_id)
        if run.info.source is not Source.JUDGED or run.info.protocol.judge == RECORDED_JUDGE:
            raise InputError(
                "This run was not scored by a judge here, so it cannot be resumed. Judge it again instead."
            )
        calls = dataclasses.replace(self.usual_calls(run.info.protocol.judge), retry_failed=retry_failed)
        return resume_plan(self.store, run, calls)

    def resume(self, user: str | None, run_id: str, payment: Payment, *, retry_failed: bool = False) -> str:
        return self._start(user, self.resume_plan(user, run_id, retry_failed=retry_failed), payment)

    def rejudge_plan(self, user: str | None, run_id: str, judge: str) -> Plan:
        run, calls = self.own_run(user, run_id), self.usual_calls(judge.strip())
        with self._preparing:
            return rejudge_plan(self.store, run, judge, calls, secret=self.owner(user).secret)

    def rejudge(self, user: str | None, run_id: str, judge: str, payment: Payment) -> str:
        return self._start(user, self.rejudge_plan(user, run_id, judge), payment)

    def cancel(self, user: str | None, run_id: str) -> None:
        self.jobs.cancel(self.run(user, run_id).id if self.policy.is_admin(user) else self.own_run(user, run_id).id)

    def usual_calls(self, model: str) -> CallOptions:
        """The host's address and price for a model that it offers. They are enough for an estimate."""
        offered = self.policy.offered_judges()
        if model == RECORDED_JUDGE or (self.policy.public and model not in offered):
            raise Refused(f"That judge is not offered here. Pick one of {', '.join(offered)}.")
        return CallOptions(settings.base_url(), price=offered.get(model) or preset_price(model))

    def funded(self, user: str | None, usual: CallOptions, payment: Payment, *, needed: bool = True) -> Funding:
        """Whose key pays for a job. Unless a call is `needed`, it can go without one."""
        key, address = payment.api_key.strip(), payment.base_url.strip()
        calls = dataclasses.replace(usual, api_key=key, max_cost=payment.max_cost)
        if not self.policy.public:
            # The environment's key goes to the environment's server, never to an address typed into the page.
            if address in {"", settings.base_url()}:
                return Funding(calls.with_environment())
            return Funding(dataclasses.replace(calls, base_url=address))
        if address:
            raise Refused("This host chooses the judge’s address. Leave it out.")
        if key or not needed:
            return Funding(calls)
        if not self.policy.sponsors(user) or calls.price is None:
            raise Refused("Enter your own API key for the judge. It stays in memory, for this job alone.")
        if not self._daily.left():
            raise Refused(_USED_UP)
        return Funding(calls.with_environment(), sponsored=True)

    def launch(
        self,
        user: str | None,
        job_id: str,
        funding: Funding,
        work: Callable[[Controls], object],
        prepare: Callable[[], object] = lambda: None,
    ) -> None:
        """Queue any job that pays for calls. `prepare` stores what its page needs to show before it starts."""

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

        with self._admitted(self.owner(user).name, job_id):
            if not self.jobs.get(job_id):
                self.jobs.check_room(user or "")
                # If the lock is taken, another process has stored the job and this one will wait for it.
                with contextlib.suppress(Timeout), self.store.lock(job_id).acquire(timeout=1):
                    prepare()
                self.jobs.add(Job(job_id, user or "", run))

    @contextlib.contextmanager
    def _admitted(self, user: str, run_id: str | None) -> Iterator[None]:
        """Count and store under one lock, so that simultaneous requests cannot all take the last place."""
        with self._admitting:
            since, limit = datetime.now(UTC) - timedelta(days=1), self.policy.runs_per_day
            recent = sum(run.info.owner == user and run.info.created > since for run in self.store.scan().runs)
            if self.policy.public and recent >= limit and not (run_id and self.store.exists(run_id)):
                raise Refused(f"You have made {limit} runs in 24 hours, the limit. Try again tomorrow.")
            yield

    def _start(self, user: str | None, plan: Plan, payment: Payment) -> str:
        funding = self.funded(user, plan.work.options, payment, needed=bool(plan.quote.pending))
        plan, run_id = plan.with_calls(funding.calls), plan.info.id
        plan.work.check_cap()
        if plan.quote.pending:
            plan.work.check()

        def work(controls: Controls) -> None:
            run = self.store.get(run_id)
            # A restart empties a Space's cache of images.
            with self._preparing:
                table_of(run, on_progress=lambda step, share: controls.on_notice(f"{step}…"))
            controls.on_notice("")
            # Its owner may have renamed it while it waited.
            judge_run(dataclasses.replace(plan, info=run.info), controls)

        self.launch(user, run_id, funding, work, lambda: create(self.store, plan.info, plan.entries, plan.prompts))
        return run_id
