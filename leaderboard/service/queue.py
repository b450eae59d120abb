"""The jobs under way, which run in threads and so outlive the browser that started them."""

import bisect
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from leaderboard import llm
from leaderboard.jobs import Controls, Progress
from leaderboard.service.policy import Policy
from leaderboard.service.refusals import Refused, explained
from leaderboard.steps import listening


@dataclass(eq=False)
class QueuedJob:
    """`work` holds the job's key, which is forgotten with it. `terms` tell its owner who is paid, and up to what."""

    id: str
    user: str
    work: Callable[["QueuedJob"], None] = field(repr=False)
    terms: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)
    progress: Progress | None = None
    notice: str = ""
    round: int = 0

    def on_step(self, words: str, share: float | None) -> None:
        self.notice = "" if share == 1 else words

    def controls(self, budget: llm.Budget | None) -> Controls:
        def notify(notice: str) -> None:
            self.notice = notice

        def advance(progress: Progress) -> None:
            self.progress = progress

        return Controls(budget, self.cancel, notify, advance)


class Queue:
    """A few run at once. The others wait in rounds, and a round has one job of each user."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._lock = threading.RLock()
        self._waiting: list[QueuedJob] = []
        self._running: list[QueuedJob] = []
        self._round = 0
        self._next_round: dict[str, int] = {}
        self.failures: dict[str, str] = {}

    def jobs(self) -> dict[str, QueuedJob]:
        with self._lock:
            return {job.id: job for job in self._running + self._waiting}

    def get(self, job_id: str) -> QueuedJob | None:
        return self.jobs().get(job_id)

    def place(self, job: QueuedJob) -> int | None:
        """1 for the next job to start, and None for one that has started."""
        with self._lock:
            return self._waiting.index(job) + 1 if job in self._waiting else None

    def check_room(self, user: str) -> None:
        policy = self._policy
        with self._lock:
            if sum(job.user == user for job in self._running + self._waiting) >= policy.queue_per_user:
                raise Refused(
                    f"You have {policy.queue_per_user} jobs under way, the limit. Let one finish or cancel it."
                )
            if len(self._waiting) >= policy.queue:
                raise Refused(f"The queue is full, with {policy.queue} jobs waiting. Try again in a few minutes.")

    def add(self, job: QueuedJob) -> None:
        with self._lock:
            if self.get(job.id):
                return
            self.check_room(job.user)
            self.failures.pop(job.id, None)
            job.round = max(self._round, self._next_round.get(job.user, 0))
            self._next_round[job.user] = job.round + 1
            bisect.insort(self._waiting, job, key=lambda one: one.round)
            self._start_next()

    def cancel(self, job_id: str) -> None:
        with self._lock:
            if job := self.get(job_id):
                job.cancel.set()
                if job in self._waiting:
                    self._waiting.remove(job)
                    self.failures[job_id] = "Cancelled before it started."

    def _start_next(self) -> None:
        while self._waiting and len(self._running) < self._policy.jobs:
            job = self._waiting.pop(0)
            self._round = job.round
            self._running.append(job)
            threading.Thread(target=self._run, args=(job,), daemon=True).start()

    def _run(self, job: QueuedJob) -> None:
        try:
            with listening(job.on_step):
                job.work(job)
        except Exception as error:
            self.failures[job.id] = explained(error, self._policy.public)
        finally:
            with self._lock:
                self._running.remove(job)
                self._start_next()
