"""What a visitor can ask of a server. The page and the API both come through here, and so does every rule."""

import contextlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from filelock import Timeout

from leaderboard import llm, settings
from leaderboard.boards.board import Board, boards
from leaderboard.calls.sending import Sending, cost_cap
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL, load_prompts
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE, Table, load_table
from leaderboard.errors import InputError
from leaderboard.hosting.identity import Tokens, host_secret
from leaderboard.hosting.jobs import Job, Jobs
from leaderboard.hosting.ledger import AllOf, DailyCap, Share
from leaderboard.hosting.policy import Policy, Refused
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import check_judge, create, judge_run
from leaderboard.judging.plan import UNNAMED, Owner, Plan, make_plan, preset_price, read_submission, resume_plan
from leaderboard.judging.rejudge import rejudge_plan, table_of
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.records import Listing, Source
from leaderboard.store.store import Run, Store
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
        return Owner(user, self._secret)

    @cached_property
    def _secret(self) -> str:
        return host_secret()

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
        price = self._price(judge)
        if given.prompts not in ({AUTO} if self.policy.public else {AUTO, OFFICIAL, BUILTIN}):
            raise Refused("Those prompts are not offered here. Leave the choice at auto.")
        table = self.table(given.sample, on_progress)
        answers = read_submission(
            given.file, table, partial=given.partial, per_task=given.per_task, column=given.column
        )
        listing = Listing(given.name.strip() or UNNAMED)
        prompts = load_prompts(given.prompts)
        return make_plan(
            answers, table, prompts, listing=listing, judge=judge, single=given.single, price=price, owner=owner
        )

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
            return import_run(files, listing=Listing(name), judge=judge, owner=owner).id

    def resume_plan(self, user: str | None, run_id: str, *, retry_failed: bool = False) -> Plan:
        run = self.own_run(user, run_id)
        if run.info.source is not Source.JUDGED or run.info.protocol.judge == RECORDED_JUDGE:
            raise InputError(
                "This run was not scored by a judge here, so it cannot be resumed. Judge it again instead."
            )
        plan = resume_plan(run, self._price(run.info.protocol.judge))
        return plan.retrying_failed() if retry_failed else plan

    def resume(self, user: str | None, run_id: str, payment: Payment, *, retry_failed: bool = False) -> str:
        return self._start(user, self.resume_plan(user, run_id, retry_failed=retry_failed), payment)

    def rejudge_plan(self, user: str | None, run_id: str, judge: str) -> Plan:
        run, price = self.own_run(user, run_id), self._price(judge.strip())
        with self._preparing:
            return rejudge_plan(run, judge, price=price, secret=self.owner(user).secret)

    def rejudge(self, user: str | None, run_id: str, judge: str, payment: Payment) -> str:
        return self._start(user, self.rejudge_plan(user, run_id, judge), payment)

    def cancel(self, user: str | None, run_id: str) -> None:
        self.jobs.cancel(self.run(user, run_id).id if self.policy.is_admin(user) else self.own_run(user, run_id).id)

    def _price(self, judge: str) -> llm.Price | None:
        offered = self.policy.offered_judges()
        if judge == RECORDED_JUDGE or (self.policy.public and judge not in offered):
            raise Refused(f"That judge is not offered here. Pick one of {', '.join(offered)}.")
        return offered.get(judge) or preset_price(judge)

    def _funding(self, user: str | None, plan: Plan, payment: Payment) -> tuple[llm.Endpoint, list[llm.Budget]]:
        judge, key, address = plan.info.protocol.judge, payment.api_key.strip(), payment.base_url.strip()
        budgets: list[llm.Budget] = list(filter(None, [cost_cap(payment.max_cost, plan.price, judge)]))
        if not self.policy.public:
            # The environment's key goes to the environment's server, never to an address typed into the page.
            usual = address in {"", settings.base_url()}
            return llm.Endpoint(
                judge, address or settings.base_url(), key or (settings.api_key() if usual else None)
            ), budgets
        if address:
            raise Refused("This host chooses the judge’s address. Leave it out.")
        if key or not plan.pending:
            return llm.Endpoint(judge, settings.base_url(), key), budgets
        if not self.policy.sponsors(user) or plan.price is None:
            raise Refused("Enter your own API key for the judge. It stays in memory, for this job alone.")
        if not self._daily.left():
            raise Refused(_USED_UP)
        return llm.Endpoint(judge, settings.base_url(), settings.api_key()), [*budgets, Share(self._daily)]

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
        run_id, price, retry_failed = plan.info.id, plan.price, plan.retry_failed
        endpoint, budgets = self._funding(user, plan, payment)
        if plan.pending:
            check_judge(endpoint)

        def work(job: Job) -> None:
            run = self.store.get(run_id)
            # A restart empties a Space's cache of images.
            with self._preparing:
                table_of(run, on_progress=lambda step, share: setattr(job, "notice", f"{step}…"))
            job.notice = ""
            sending = Sending(
                endpoint,
                budget=AllOf(*budgets) if budgets else None,
                cancel=job.cancel,
                on_notice=lambda notice: setattr(job, "notice", notice),
                on_progress=lambda progress: setattr(job, "progress", progress),
            )
            missing = resume_plan(run, price)
            shares = [budget for budget in budgets if isinstance(budget, Share)]
            try:
                judge_run(missing.retrying_failed() if retry_failed else missing, sending)
            finally:
                if shares:
                    self._daily.give_back()
            if any(share.used_up for share in shares):
                raise Refused(_USED_UP)

        with self._admitted(plan.info.owner, run_id):
            if not self.jobs.get(run_id):
                self.jobs.check_room(user or "")
                # If the lock is taken, another process has stored the run and the job will wait for it.
                with contextlib.suppress(Timeout), self.store.lock(run_id).acquire(timeout=1):
                    create(plan.info, plan.entries, plan.prompts)
                self.jobs.add(Job(run_id, user or "", work))
        return run_id
