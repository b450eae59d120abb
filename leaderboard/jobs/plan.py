"""A job before anything is spent, and the one way in which every kind is carried out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

from leaderboard.errors import InputError
from leaderboard.jobs import codec
from leaderboard.jobs.bills import save_totals
from leaderboard.jobs.job import AnyJob, InfoT
from leaderboard.jobs.loop import CallLoop, call_loop
from leaderboard.jobs.options import CallOptions
from leaderboard.jobs.payer import Payer
from leaderboard.jobs.progress import Controls
from leaderboard.jobs.quotes import Allowance, Quote, quote
from leaderboard.jobs.replies import Replies
from leaderboard.jobs.store import Store
from leaderboard.jobs.work import Work

INTERRUPTED = "This was interrupted. Its replies so far are kept, and resuming pays only for the rest."

Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class Plan(ABC, Generic[InfoT, Result]):
    """A job as it would be stored, and its calls. Making one spends and stores nothing.

    `shared` are the keys of the calls that an earlier plan will make. `agreed` stands in for the plan's own quote
    where the user saw an earlier one.
    """

    job_type: ClassVar[type[AnyJob]]

    info: InfoT
    work: Work
    notes: tuple[str, ...] = ()
    shared: frozenset[str] = frozenset()
    agreed: Allowance | None = None

    # What each kind says for itself.

    @classmethod
    def resume(cls, store: Store, job: Any, options: CallOptions) -> Self:
        """What a stored job still lacks."""
        raise InputError(f"A {cls.job_type.kind.word} is resumed by repeating its command.")

    @abstractmethod
    def facts(self) -> dict[str, str]:
        """What is about to be done, to show beside the calls and the cost."""

    @abstractmethod
    def save(self, stored: Replies, stopped: str | None) -> None:
        """Derive the result from all of the job's replies, and store it. `stopped` says why some are missing."""

    def write_inputs(self) -> None:
        """Store what a resume needs, apart from the marker."""

    def ask(self, calls: CallLoop) -> str | None:
        """Have the calls made, in waves if the kind wants. Returns why they stopped early, if they did."""
        return calls.ask().stopped

    def result(self, calls: CallLoop, stopped: str | None) -> Result:
        return cast(Result, self.store.open(self.work.folder))

    @property
    def board(self) -> str:
        return ""

    # What all kinds share.

    @property
    def store(self) -> Store:
        return self.work.store

    @cached_property
    def quote(self) -> Quote:
        return quote(self.work, [key for key in self.work.requests if key not in self.shared])

    @property
    def payers(self) -> list[Payer]:
        """Those who have calls to pay for."""
        return [self.work.options.payer] if self.quote.pending else []

    @property
    def allowance(self) -> Allowance:
        # Plans that run side by side may make each other's calls.
        return Allowance.of(quote(self.work) if self.shared else self.quote)

    @property
    def findings(self) -> list[str]:
        """Every front end shows all of these before anything is spent."""
        return [*self.notes, *self.quote.notes]

    def estimate(self) -> dict[str, str]:
        provider = {"Provider": f"{self.work.provider}, for {self.work.model}"} if self.work.provider else {}
        return self.facts() | provider | {"Calls": self.quote.calls_words, "Estimated cost": self.quote.cost_words}

    def with_options(self, options: CallOptions) -> Self:
        """The same job, with another key or limit."""
        options = replace(options, reasoning_effort=self.work.options.reasoning_effort)
        return replace(self, work=replace(self.work, options=options))

    def check(self) -> None:
        """Refuse what is bound to fail, before anything is stored or sent."""
        self.work.check_limit()
        if self.quote.needs_server:
            self.work.check_server()

    def create(self) -> None:
        """Store the job, or bring the stored one's name up to date and repair it. This needs the job's lock."""
        folder = self.work.folder
        if not self._is_stored():
            self.write_inputs()
            self.save(folder.log.stored(), INTERRUPTED)
        folder.log.announce(self.work.requests)
        if folder.kind.marker:
            self.store.register(folder, self.info)
        self.store.changed()

    def _is_stored(self) -> bool:
        job = self.store.intact(self.work.folder)
        try:
            if job:
                job.check_inputs()
        except codec.Damaged:
            return False
        return job is not None

    def run(self, controls: Controls | None = None) -> Result:
        """Make the missing calls and store the result, which says whether it is complete, and if not, why."""
        work, controls = self.work, controls or Controls(self.work.options.cap())
        allowance = self.agreed or self.allowance
        if not controls.replay:
            self.check()
        with call_loop(work, allowance, controls, self.create) as calls:
            stopped: str | None = INTERRUPTED
            try:
                stopped = self.ask(calls)
            finally:
                work.log.merge(calls.stored)
                self.save(calls.stored, stopped)
                self.store.changed()
            if not work.folder.kind.nested:
                save_totals(work.folder, work.log, calls.stored)
            result = self.result(calls, stopped)
            if not (stopped or work.command):
                work.finish()
            return result


AnyPlan = Plan[Any, Any]
P = TypeVar("P", bound=AnyPlan)


def together(plans: Iterable[P]) -> Iterable[P]:
    """Plans to carry out in this order. A job that comes twice, or a call that one owner's jobs share, counts once."""
    counted: dict[str, set[str]] = {}
    ids: set[str] = set()
    for plan in plans:
        if plan.info.id not in ids:
            ids.add(plan.info.id)
            keys = counted.setdefault(plan.info.owner, set())
            plan = replace(plan, shared=frozenset(keys.intersection(plan.work.requests)))
            keys.update(plan.quote.pending)
            yield plan


def run_all(plans: Iterable[Plan[Any, Result]], controls: Controls, *, batch: bool) -> list[Result]:
    """One after another, up to the first that stops early. Batches, which can each take a day, wait side by side."""
    if batch:
        return _side_by_side(list(plans), controls)
    results = []
    for plan in plans:
        results.append(plan.run(controls))
        if not plan.store.open(plan.work.folder).summary.complete:
            break
    return results


def _side_by_side(plans: Sequence[Plan[Any, Result]], controls: Controls) -> list[Result]:
    with ThreadPoolExecutor(len(plans) or 1) as pool:
        try:
            return list(pool.map(lambda plan: plan.run(controls), plans))
        except BaseException:
            controls.cancel.set()
            raise
