"""Whose job it is, whose key pays, and when it may start. The page and its API both come through here."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from filelock import Timeout

from leaderboard.boards.board import Board, as_on_board, stored_boards, stored_runs
from leaderboard.boards.states import board_states
from leaderboard.creation.roster.stored import Roster
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Controls, Owner, dollars
from leaderboard.jobs.cache import ReplyCache
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.plan import AnyPlan, P
from leaderboard.jobs.store import J
from leaderboard.service.deleted import follow_hiding, jobs_made
from leaderboard.service.home import PLANS, open_store
from leaderboard.service.identity import Sessions, Tokens, host_secret
from leaderboard.service.ledger import AllOf, DailyCap, Share
from leaderboard.service.policy import Policy
from leaderboard.service.queue import Queue, QueuedJob
from leaderboard.service.refusals import Refused, Shown, confirm
from leaderboard.service.started import Started
from leaderboard.service.uploads import Uploads

_USED_UP = "The host’s allowance for today is used up. Enter your own key, or try after midnight UTC."


class Service:
    """`user` is a verified Hugging Face name, or None for a visitor who has not signed in."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.store = open_store()
        self.queue = Queue(policy)
        self.tokens = Tokens()
        self.sessions = Sessions()
        self.uploads = Uploads()
        self._daily = DailyCap(policy.daily_cap)
        self._admitting = threading.Lock()

    # What there is, and who may see it.

    def boards(self) -> dict[str, Board]:
        return stored_boards(self.store, public=self.policy.public)

    def runs(self) -> list[Run]:
        return stored_runs(self.store, public=self.policy.public)

    def job(self, user: str | None, job_type: type[J], job_id: str) -> J:
        job = self.store.get(job_type, job_id)
        if not self.policy.may_see(user, job):
            raise Refused(f"An admin has hidden this {job.kind.word}.")
        return job

    def run(self, user: str | None, run_id: str) -> Run:
        return as_on_board(self.store, self.job(user, Run, run_id), public=self.policy.public)

    def any_job(self, user: str | None, job_id: str) -> AnyJob:
        kinds = (plan.job_type for plan in PLANS if self.store.exists(plan.job_type, job_id))
        return self.job(user, next(kinds, Run), job_id)

    def own(self, user: str | None, job: J) -> J:
        """The job, if the user may change it."""
        self.owner(user)
        if not self.policy.owns(user, job):
            raise Refused(f"Only its owner can do that to a {job.kind.word}. Sign in as its owner.")
        return job

    def jobs_of(self, user: str | None, job_type: type[J]) -> list[J]:
        return [job for job in self.store.all(job_type) if self.policy.owns(user, job)]

    def owner(self, user: str | None) -> Owner:
        name = self.policy.owner_name(user)
        return Owner(name, self.secret) if name else Owner()

    @property
    def secret(self) -> str:
        return host_secret(self.store)

    def is_under_way(self, job: AnyJob) -> bool:
        """In this server's queue, or in another process."""
        busy = not job.summary.complete and self.store.busy(self.store.folder_of(job).lock_name)
        return busy or self.queue.get(job.id) is not None

    # What is on offer.

    def judges(self) -> list[str]:
        """The first is the default: the front board's, if the operator has chosen one."""
        front = board_states(self.store).front_judge
        return sorted(self.policy.offered_judges(), key=lambda judge: judge != front)

    def joinable_judge(self) -> str:
        """The front board's if the operator has chosen one, or else an open judge, which takes no second account."""
        judges, front = self.judges(), board_states(self.store).front_judge
        return judges[0] if front in judges else next(filter(self.policy.on_router, judges), judges[0])

    def usual_effort(self) -> str | None:
        """The reasoning effort with which the default judge scores for the front board."""
        states = board_states(self.store)
        return states.protocols[states.front].reasoning_effort if states.front_judge == self.judges()[0] else None

    def effort_for(self, judge: str) -> str:
        return (self.usual_effort() or "") if judge == self.judges()[0] else ""

    def check_open(self, board: str) -> None:
        """A closed board takes no new run from a visitor."""
        if self.policy.public:
            board_states(self.store).check_open(board)

    def admissible(self, plan: P) -> P:
        if not plan.work.folder.whole:
            self.check_open(plan.board)
        return plan

    # The life cycle.

    def started(self, job: AnyJob) -> Started:
        return Started.of(job.log, self.policy, (job.summary.usage.cost or 0.0) if isinstance(job, Roster) else 0.0)

    def _started(self, plan: AnyPlan) -> Started:
        return Started.of(plan.work.log, self.policy, plan.work.spent_elsewhere)

    def resume_plan(self, user: str | None, job: AnyJob, wanted: CallOptions) -> AnyPlan:
        if not self.own(user, job).model:
            raise InputError(f"No model was asked here for this {job.kind.word}, so there is nothing to resume.")
        calls = self.policy.calls(job.model, self.started(job).filling(wanted))
        return next(plan for plan in PLANS if plan.job_type is type(job)).resume(self.store, job, calls)

    def resume(self, user: str | None, job: AnyJob, wanted: CallOptions, shown: Shown | None) -> str:
        """A script that names no cost limit keeps what is left of the job's."""
        if shown is None and wanted.max_cost is None:
            started = self.started(job)
            wanted = replace(wanted, max_cost=started.left_of(started.terms.cost_limit))
        return self.start(user, self.resume_plan(user, job, wanted), shown, after=job)

    def cancel(self, user: str | None, job: AnyJob) -> None:
        self.queue.cancel((job if self.policy.is_admin(user) else self.own(user, job)).id)

    def within_limit(self, plan: P) -> P:
        """In the page a cost limit is for the whole job, so what the job has spent comes off it."""
        calls = plan.work.options
        left = calls.max_cost and self._started(plan).left_of(calls.max_cost)
        return plan if left == calls.max_cost else plan.with_options(replace(calls, max_cost=left))

    def at_stake(self, plan: AnyPlan, after: AnyJob | None = None) -> str:
        """What differs from how the job was started, or the one that it comes `after`."""
        if self.queue.get(plan.info.id):
            return "This is under way now. Starting opens it, with the name and limit that it has."
        own = self._started(plan)
        started = own if own.host or not after else self.started(after).for_next_job()
        other_key = started.other_key(plan.work.options.payer) if after else ""
        return f"{started.other_server(plan.work.server)} {other_key}".strip()

    def start(
        self, user: str | None, plan: AnyPlan, shown: Shown | None, *, question: str = "", after: AnyJob | None = None
    ) -> str:
        """Queue a plan of any kind, once the visitor has agreed to all that they were not shown. Returns its id."""
        name, folder = self.owner(user).name, self.admissible(plan).work.folder
        if shown and shown.board and shown.board != plan.board:
            raise InputError(f"This would now join another board ({plan.facts()['Board']}). Check the upload again.")
        plan = self.within_limit(plan) if shown else plan
        needed, owner = plan.quote.needs_server, plan.info.owner
        calls = self.funded(user, plan.work.options, needed=needed, owner=owner, script=shown is None)
        plan = plan.with_options(calls)
        if calls.max_cost == 0 and plan.quote.pending and (spent := self._started(plan).spent):
            raise InputError(f"{dollars(spent)} has been spent, which uses up the cost limit. Raise the limit.")
        plan.check()
        changes = f"{question} {self.at_stake(plan, after)}".strip()
        confirm("\n".join(filter(None, [changes, _estimate(plan, shown), _charge(plan)])), shown)

        def work(controls: Controls) -> None:
            # Its owner may have renamed it while it waited.
            info = self.store.get(folder.job_type, folder.id).info
            replace(plan, info=info, agreed=plan.allowance).run(controls)

        with self.admitted(name, new=folder.kind.in_quota and not folder.whole):
            if not self.queue.get(folder.id):
                self.queue.check_room(name)
                self._create(plan)
                self.launch(user, folder.id, calls, work)
        return folder.id

    def _create(self, plan: AnyPlan) -> None:
        """Store the job and how it is started, which its page shows while it waits."""
        folder = plan.work.folder
        # If the lock is taken, another process has stored the job and this one will wait for it.
        with contextlib.suppress(Timeout), self.store.lock(folder.lock_name).acquire(timeout=1):
            plan.create()
            if not (cache := ReplyCache(plan.work)).displaces:
                folder.log.write_terms(cache.terms)
            follow_hiding(self.store, self.store.open(folder))

    def funded(
        self, user: str | None, calls: CallOptions, *, needed: bool, owner: str = "", script: bool = False
    ) -> CallOptions:
        """The options with the key that pays for a job of this `owner`. Unless a call is `needed`, it takes none.

        A `script` agrees to no amount, so the user's login never pays for it.
        """
        payer = self.policy.payer(user, calls, "" if script else self.sessions.token(user)) if needed else calls.payer
        if payer.sponsored and not self._daily.left():
            raise Refused(_USED_UP)
        return calls.paid_by(replace(payer, by_operator=user != owner))

    def launch(self, user: str | None, job_id: str, calls: CallOptions, work: Callable[[Controls], object]) -> None:
        def run(job: QueuedJob) -> None:
            share = Share(self._daily) if calls.payer.sponsored else None
            limit = calls.cap()
            budgets = [budget for budget in (limit, share) if budget]
            try:
                work(replace(job.controls(AllOf(*budgets) if budgets else None), limit=limit))
            finally:
                if share:
                    self._daily.give_back()
            if share and share.used_up:
                raise Refused(_USED_UP)

        limit = "" if calls.max_cost is None else f" The cost limit is {dollars(calls.max_cost)}."
        self.queue.add(QueuedJob(job_id, user or "", run, f"Calls go to {calls.payer.words}.{limit}"))

    @contextlib.contextmanager
    def admitted(self, user: str, *, new: bool) -> Iterator[None]:
        """Count and store under one lock, so that simultaneous requests cannot all take the day's last place."""
        with self._admitting:
            limit = self.policy.runs_per_day
            if user and new and jobs_made(self.store, user, datetime.now(UTC) - timedelta(days=1)) >= limit:
                raise Refused(f"You have made {limit} runs in 24 hours, the limit. Try again tomorrow.")
            yield


def _charge(plan: AnyPlan) -> str:
    """A login is no key that the visitor chose to enter, so they agree to each amount."""
    if not any(payer.login for payer in plan.payers):
        return ""
    options, cost = plan.work.options, plan.quote.cost
    if cost is None:
        raise Refused("The price of these calls is not known, so your login cannot pay for them. Choose another model.")
    limit = "twice a step’s estimate" if options.max_cost is None else dollars(options.max_cost)
    account = f"the organisation {options.bill_to}" if options.bill_to else "your own account"
    return f"This costs about {dollars(cost)}. The cost limit is {limit}. Hugging Face bills its calls to {account}."


def _estimate(plan: AnyPlan, shown: Shown | None) -> str:
    """Empty unless there are more calls to pay for than the visitor was shown."""
    if shown is None or shown.calls is None or len(plan.quote.pending) <= shown.calls:
        return ""
    lines = [f"{name}: {words}." for name, words in plan.estimate().items()]
    return "\n".join([*lines, f"Server: {plan.work.server.host}.", *plan.quote.notes])
