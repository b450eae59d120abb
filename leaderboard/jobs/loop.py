"""Makes the calls that some work lacks, and stores each reply before anything else is done with it."""

import contextlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from leaderboard import llm
from leaderboard.errors import LeaderboardError
from leaderboard.jobs.cache import ReplyCache
from leaderboard.jobs.log import BATCHES
from leaderboard.jobs.progress import Controls, Progress
from leaderboard.jobs.quotes import Allowance, Spending
from leaderboard.jobs.replies import Record, Replies, place_of
from leaderboard.jobs.watch import Watch
from leaderboard.jobs.work import Work
from leaderboard.llm.delivery import OnReply

_MOST_REJECTED = 3


class Sender:
    """Sends requests directly or in batches, and keeps what it has learnt of the server from one wave to the next."""

    def __init__(self, work: Work, controls: Controls, on_reply: OnReply, watch: Watch, spending: Spending) -> None:
        self._work, self._controls, self._on_reply, self._watch = work, controls, on_reply, watch
        self._spending = spending
        self._dialect = llm.Dialect()
        self._pacer = llm.Pacer(work.options.concurrency)
        self._proven = False

    def send(self, new: Sequence[llm.Request], waiting: Sequence[llm.Request], others: Collection[str]) -> llm.Outcome:
        """`waiting` are in submitted batches. Those will be billed, so they are collected whatever was asked for.

        `others` are the keys in the job's batches that are not this work's.
        """
        if replay := self._controls.replay:
            for request in (*new, *waiting):
                while self._on_reply(request, replay(request)):
                    pass
            return llm.Outcome(None, 0)
        if not self._work.options.batch:
            direct = self._directly(new)
            if direct.stopped:
                return replace(direct, unanswered=direct.unanswered + len(waiting))
            return self._in_batches(waiting, others)
        # A rejected parameter or a useless model shows in seconds this way, and not after a day.
        untried = sorted(new, key=lambda request: not request.images)
        rejected: list[llm.Request] = []
        while untried and not (self._proven or waiting):
            # Neighbours tend to be rejected together.
            request = untried.pop(len(untried) // 3 if rejected else 0)
            if (trial := self._try(request, others)).stopped:
                rejected.append(request)
                if trial.halted or len(rejected) == _MOST_REJECTED:
                    return replace(trial, unanswered=len(untried) + len(rejected))
        return self._in_affordable_batches([*untried, *rejected], waiting, others)

    def _try(self, request: llm.Request, others: Collection[str]) -> llm.Outcome:
        """Azure's batch deployments take no direct call, so there a batch of one has to tell."""
        direct = self._directly([request])
        return self._in_batches([request], others) if direct.batch_only else direct

    def _in_affordable_batches(
        self, new: list[llm.Request], waiting: Sequence[llm.Request], others: Collection[str]
    ) -> llm.Outcome:
        """A batch cannot be stopped, so it holds no more calls than the replies so far say that the job may pay for."""
        while True:
            size = int(min(len(new), self._spending.affordable(llm.BATCH_DISCOUNT)))
            outcome = self._in_batches([*waiting, *new[:size]], others)
            new, waiting = new[size:], ()
            if not new:
                return outcome
            if stopped := outcome.stopped or self._watch.objection():
                return llm.Outcome(stopped, outcome.unanswered + len(new))

    def _heard(self, request: llm.Request, reply: llm.Reply) -> bool:
        self._proven = self._proven or self._work.usable(request.key, reply)
        return self._on_reply(request, reply)

    def _directly(self, requests: Sequence[llm.Request]) -> llm.Outcome:
        return self._through(llm.send, requests, pacer=self._pacer)

    def _in_batches(self, requests: Sequence[llm.Request], others: Collection[str]) -> llm.Outcome:
        return self._through(llm.send_batch, requests, journal=self._work.log.path / BATCHES, others=others)

    def _through(
        self, send: Callable[..., llm.Outcome], requests: Sequence[llm.Request], **more: object
    ) -> llm.Outcome:
        work, controls = self._work, self._controls
        outcome = send(
            work.server,
            requests,
            self._heard,
            price=work.price,
            budget=controls.budget,
            cancel=controls.cancel,
            on_notice=controls.on_notice,
            oversight=self._watch,
            dialect=self._dialect,
            **more,
        )
        self._dialect = outcome.dialect
        return outcome


@dataclass(frozen=True)
class Wave:
    """`made` counts the calls that had no reply before, and `stopped` says why some have none still."""

    made: int
    stopped: str | None


class CallLoop:
    """One stretch of calls under the job's lock."""

    def __init__(self, cache: ReplyCache, allowance: Allowance, controls: Controls) -> None:
        self.work, self.controls = cache.work, controls
        self._cache, self._writer = cache, cache.work.log.writer()
        self._spending = Spending(allowance, self.work.price, has_limit=self.work.options.max_cost is not None)
        self._watch = Watch(self.work, cache.replies, self._writer, self._spending)
        self._sender = Sender(self.work, controls, self._on_reply, self._watch, self._spending)
        self._host, self._path = place_of(self.work.server)
        self._progress = Progress(0, 0, 0, 0.0 if self.work.price else None, time.monotonic())
        # A wrong address or key must not cost a finished job its replies, so a first new one has to arrive.
        self._terms_written = False
        self.reused = 0  # The calls that were asked for and had their replies already.
        if not cache.displaces:
            self._write_terms()

    @property
    def replies(self) -> Replies:
        """All that count for the work, earlier ones included."""
        return self._cache.replies

    @property
    def stored(self) -> Replies:
        """Every reply in the job's log, whether it counts or not."""
        return self._cache.stored

    def going_on(self, cache: ReplyCache) -> "CallLoop":
        """For more work of the same job. What it has spent, and what it has learnt of the server, still hold."""
        self.work, self._cache = cache.work, cache
        return self

    def unanswered(self) -> list[llm.Request]:
        """All the requests that are still to be sent, once the replies of the owner's other jobs are taken over."""
        with contextlib.closing(self._writer):
            self._borrow(self.work.requests)
        return self.work.outstanding(self.replies, self.work.requests)[0]

    def ask(self, keys: Collection[str] | None = None, *, later: int | None = None) -> Wave:
        """Get replies to all of the work's requests, or to one wave of them.

        If the number of calls in `later` waves is known, progress runs through them all.
        """
        work, cache = self.work, self._cache
        keys = work.requests if keys is None else dict.fromkeys(keys)
        with contextlib.closing(self._writer):
            self._borrow(keys)
            # A quote may be old by now: another process can have made its calls.
            requests, _ = work.outstanding(self.replies, keys)
            total = len(keys) if later is None else len(work.requests)
            outcome = self._pay(requests, total, later or 0) if requests else llm.Outcome(None, 0)
        if outcome.stopped and not self._terms_written:
            raise LeaderboardError(f"{outcome.stopped} No reply came, so what was stored is unchanged.")
        self._write_terms()
        cache.replies = cache.counted(cache.terms, cache.stored)
        # The last reply can be the one that shows that some do not count.
        pending = outcome.unanswered or any(key not in self.replies for key in keys)
        self.reused += len(keys) - len(requests)
        return Wave(len(requests), (outcome.stopped or self._watch.objection()) if pending else None)

    def _write_terms(self) -> None:
        if not self._terms_written and self._cache.terms != self._cache.earlier_terms:
            self.work.log.write_terms(self._cache.terms)
        self._terms_written = True

    def _store(self, record: Record) -> None:
        stored = self._cache.stored.setdefault(record.key, [])
        record = replace(record, attempt=stored[-1].attempt + 1 if stored else 1)
        self._write_terms()
        self._writer.add(record)
        stored.append(record)
        self.replies.setdefault(record.key, []).append(record)

    def _borrow(self, keys: Collection[str]) -> None:
        for records in self._cache.borrowable(keys).values():
            for record in records:
                self._store(record)

    def _pay(self, requests: Sequence[llm.Request], total: int, later: int) -> llm.Outcome:
        for batch in self._cache.waiting_elsewhere([request.key for request in requests]):
            self.work.log.batches().share(batch, batch.keys)
        # A batch is collected once and whole, whichever wave its calls belong to.
        submitted = self._cache.waiting_here()
        in_batches = submitted & self.work.requests.keys()
        waiting, _ = self.work.outstanding(self.replies, sorted(in_batches))
        new = [request for request in requests if request.key not in in_batches]
        if refusal := self._spending.admit([request.key for request in new]):
            return llm.Outcome(refusal, len(requests))
        done, before = total - len(requests) - later, self._progress
        all_calls = done + len(new) + len(waiting) + later
        self._progress = Progress(all_calls, done, done, before.cost, time.monotonic(), before.failed, before.cost or 0)
        self.controls.on_progress(self._progress)
        return self._sender.send(new, waiting, submitted - in_batches)

    def _on_reply(self, request: llm.Request, reply: llm.Reply) -> bool:
        """Store the reply, and return whether to ask again."""
        work, replayed = self.work, self.controls.replay is not None
        if work.provider:
            reply = replace(reply, model=reply.model.removesuffix(f":{work.provider}"))
        cut = not replayed and self._watch.prompt_cut(request, reply)
        usable = work.usable(request.key, reply)
        again = not (cut or usable) and request.key not in self.replies and self._worth_a_second_try(reply)
        record = Record(
            request.key,
            0,
            reply,
            final=not again,
            server=self._host,
            path=self._path,
            at=max(time.time(), self._cache.terms.since),  # The clock may have been set back.
            sponsored=work.options.payer.sponsored,
            prompt_cut=cut,
            by_operator=work.options.payer.by_operator,
            provider=work.provider,
        )
        self._store(record)
        self._spending.saw(request.key, reply)
        if not replayed:
            # A batch's second tries are a day and a bill away, so its first tries have to tell.
            self._watch.saw(request, record, usable=usable, settled=not again or work.options.batch)
        self._progress = self._progress.after(reply, done=not again, failed=not (again or usable))
        self.controls.on_progress(self._progress)
        return again

    def _worth_a_second_try(self, reply: llm.Reply) -> bool:
        if reply.finish in {llm.Finish.TOO_LONG, llm.Finish.CUT_OFF}:
            return False
        return self.work.second_try or reply.finish is llm.Finish.BROKEN


@contextlib.contextmanager
def call_loop(
    work: Work, allowance: Allowance, controls: Controls, create: Callable[[], object], earlier: CallLoop | None = None
) -> Iterator[CallLoop]:
    """Hold the job's lock, from a moment when no other job is making any of the same calls.

    `create` runs first, under that lock. It stores whatever makes the job known to others.
    """
    store = work.store
    try:
        while True:
            with holding(store.lock(work.folder.lock_name), controls):
                # Stored before looking, so that of two jobs that start together at least one sees the other.
                create()
                cache = ReplyCache(work)
                lenders = map(store.folder_of, cache.lenders(work.requests.keys() - cache.replies.keys()))
                other = next((lender.lock_name for lender in lenders if store.busy(lender.lock_name)), None)
                if other is None:
                    yield earlier.going_on(cache) if earlier else CallLoop(cache, allowance, controls)
                    return
            with holding(store.lock(other), controls):
                pass
            # Both may have stepped back.
            time.sleep(random.uniform(0, 0.2))
    except OSError as error:
        raise LeaderboardError(
            f"The calls stopped because their replies could not be written: {error.strerror or 'unknown cause'}. "
            "The replies saved so far are kept. Make room on the disk, then resume."
        ) from error


@contextlib.contextmanager
def holding(lock: FileLock, controls: Controls) -> Iterator[None]:
    """Hold a job's lock, waiting for it unless cancelled."""
    told = False
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.3)
        except Timeout:
            if controls.cancel.is_set():
                raise LeaderboardError("Cancelled while waiting for another run. Nothing was spent.") from None
            if not told:
                controls.on_notice("The same calls are being made elsewhere. Waiting, so as not to pay twice.")
                told = True
    try:
        yield
    finally:
        lock.release()
