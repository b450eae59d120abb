"""Makes the calls that some work lacks, and stores each reply before anything else is done with it."""

import contextlib
import dataclasses
import random
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from filelock import Timeout

from leaderboard import llm
from leaderboard.calls.controls import Controls
from leaderboard.calls.money import dollars
from leaderboard.calls.progress import Progress
from leaderboard.calls.quotes import estimated_cost
from leaderboard.calls.records import Record, Replies, Usage, usage
from leaderboard.calls.sending import Sender
from leaderboard.calls.shelf import Shelf
from leaderboard.calls.stock import Stock
from leaderboard.calls.terms import place_of
from leaderboard.calls.watch import Watch
from leaderboard.calls.work import Work
from leaderboard.errors import LeaderboardError


@dataclass(frozen=True)
class Collected:
    """`reused` counts the calls that were answered before. `stopped` says why some are still `pending`.

    `replies` are those that count, and `usage` is all that the shelf has paid for.
    """

    replies: Replies
    reused: int
    pending: int = 0
    stopped: str | None = None
    usage: Usage = field(default_factory=Usage)


class Sitting:
    """One stretch of work under its shelf's lock."""

    def __init__(self, stock: Stock, controls: Controls) -> None:
        self.work, self.controls = stock.work, controls
        self._stock, self._writer = stock, stock.work.shelf.writer()
        self._watch = Watch(self.work, stock.replies, self._writer)
        self._sender = Sender(self.work, controls, self._on_reply, self._watch)
        self._host, self._path = place_of(self.work.endpoint)
        self._progress = Progress(0, 0, 0, 0.0 if self.work.price else None, time.monotonic())
        self._estimate: float | None = None  # None once there has been a warning about it.
        self._stopped: str | None = None
        # A wrong address or key must not cost a finished job its replies, so a first new one has to arrive.
        self._terms_kept = False
        if not stock.displaces:
            self._keep_terms()

    @property
    def replies(self) -> Replies:
        """All that count for the work, earlier ones included."""
        return self._stock.replies

    @property
    def stored(self) -> Replies:
        """Every reply on the shelf, whether it counts or not."""
        return self._stock.stored

    def ask(self, keys: Collection[str] | None = None) -> Collected:
        """Get replies to all of the work's requests, or to one wave of them."""
        work, stock = self.work, self._stock
        keys = work.requests if keys is None else dict.fromkeys(keys)
        with contextlib.closing(self._writer):
            self._borrow(keys)
            # A quote may be old by now: another process can have made its calls.
            requests, _ = work.outstanding(self.replies, keys)
            outcome = self._pay(requests, len(keys)) if requests else llm.Outcome(None, 0)
        if outcome.stopped and not self._terms_kept:
            raise LeaderboardError(f"{outcome.stopped} No reply came, so what was stored is unchanged.")
        self._keep_terms()
        stock.replies = stock.counted(stock.terms, stock.stored)
        # The last reply can be the one that shows that some do not count.
        pending = max(outcome.unanswered, sum(key not in self.replies for key in keys))
        self._stopped = (outcome.stopped or self._watch.objection()) if pending else None
        return Collected(self.replies, len(keys) - len(requests), pending, self._stopped, usage(stock.stored))

    def end(self) -> None:
        if self._terms_kept and self._stock.terms.renewing and not self._stopped:
            self.work.shelf.keep_terms(dataclasses.replace(self._stock.terms, renewing=False))

    def _keep_terms(self) -> None:
        if not self._terms_kept and self._stock.terms != self._stock.earlier_terms:
            self.work.shelf.keep_terms(self._stock.terms)
        self._terms_kept = True

    def _store(self, record: Record) -> None:
        stored = self._stock.stored.setdefault(record.key, [])
        record = dataclasses.replace(record, attempt=stored[-1].attempt + 1 if stored else 1)
        self._keep_terms()
        self._writer.add(record)
        stored.append(record)
        self.replies.setdefault(record.key, []).append(record)

    def _borrow(self, keys: Collection[str]) -> None:
        for records in self._stock.borrowable(keys).values():
            for record in records:
                self._store(record)

    def _pay(self, requests: Sequence[llm.Request], total: int) -> llm.Outcome:
        journal = llm.Journal(self.work.shelf.journal)
        for batch in self._stock.waiting_elsewhere([request.key for request in requests]):
            journal.share(batch, batch.keys)
        # A batch is collected once and whole, whichever wave its calls belong to.
        submitted = self._stock.waiting_here()
        in_batches = submitted & self.work.requests.keys()
        waiting, _ = self.work.outstanding(self.replies, sorted(in_batches))
        new = [request for request in requests if request.key not in in_batches]
        earlier, cost = total - len(requests), self._progress.cost
        all_calls = earlier + len(new) + len(waiting)
        self._progress = Progress(all_calls, earlier, earlier, cost, time.monotonic(), cost_before=cost or 0.0)
        self._estimate = self._progress.cost_before + (estimated_cost(self.work, [*new, *waiting]) or 0.0)
        self.controls.on_progress(self._progress)
        return self._sender.send(new, waiting, submitted - in_batches)

    def _on_reply(self, request: llm.Request, reply: llm.Reply) -> bool:
        """Store the reply, and return whether to ask again."""
        work, replayed = self.work, self.controls.replay is not None
        cut = not replayed and self._watch.prompt_cut(request, reply)
        usable = work.usable(request.key, reply)
        again = not (cut or usable) and request.key not in self.replies and self._worth_a_second_try(reply)
        # Never before `since`, though the clock may have been set back.
        at = max(time.time(), self._stock.terms.since)
        record = Record(
            request.key,
            0,
            reply,
            final=not again,
            server=self._host,
            path=self._path,
            at=at,
            sponsored=work.options.sponsored,
            prompt_cut=cut,
        )
        self._store(record)
        if not replayed:
            # A batch's second tries are a day and a bill away, so its first tries have to tell.
            self._watch.saw(request, record, usable=usable, settled=not again or work.options.batch)
        self._report(reply, done=not again, failed=not (again or usable))
        return again

    def _worth_a_second_try(self, reply: llm.Reply) -> bool:
        if reply.finish in {llm.Finish.TOO_LONG, llm.Finish.CUT_OFF}:
            return False
        return self.work.second_try or reply.finish is llm.Finish.BROKEN

    def _report(self, reply: llm.Reply, *, done: bool, failed: bool) -> None:
        before = self._progress
        cost = None if before.cost is None else before.cost + (reply.cost or 0)
        self._progress = dataclasses.replace(before, done=before.done + done, failed=before.failed + failed, cost=cost)
        self.controls.on_progress(self._progress)
        projected = self._progress.projected
        if projected and self._estimate is not None and projected > 2 * self._estimate:
            self.controls.on_notice(
                f"Warning: these calls are heading for {dollars(projected)}, over twice the estimate of "
                f"{dollars(self._estimate)}. Stop now if that is too much: what is paid for is kept."
            )
            self._estimate = None


def collect(work: Work, controls: Controls) -> Collected:
    with sitting(work, controls) as calls:
        return calls.ask()


@contextlib.contextmanager
def sitting(work: Work, controls: Controls, prepare: Callable[[], object] = lambda: None) -> Iterator[Sitting]:
    """Hold the shelf's lock, from a moment when no other job is making any of the same calls.

    `prepare` runs first, under that lock. It stores whatever makes the job known to others.
    """
    shelf = work.shelf
    try:
        while True:
            with _holding(shelf, controls):
                # Stored before looking, so that of two jobs that start together at least one sees the other.
                prepare()
                shelf.announce(work.requests)
                stock = Stock(work)
                lenders = shelf.lenders(work.requests.keys() - stock.replies.keys())
                other = next((lender for lender in lenders if lender.busy()), None)
                if other is None:
                    calls = Sitting(stock, controls)
                    yield calls
                    calls.end()
                    shelf.merge()
                    return
            with _holding(other, controls):
                pass
            # Both may have stepped back.
            time.sleep(random.uniform(0, 0.2))
    except OSError as error:
        raise LeaderboardError(
            f"The calls stopped because their replies could not be written: {error.strerror or 'unknown cause'}. "
            "The replies saved so far are kept. Make room on the disk, then resume."
        ) from error


@contextlib.contextmanager
def _holding(shelf: Shelf, controls: Controls) -> Iterator[None]:
    """Hold a shelf's lock, waiting for it unless cancelled."""
    lock, told = shelf.lock(), False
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
