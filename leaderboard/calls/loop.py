"""Makes the calls that some work lacks, and stores each reply before anything else is done with it."""

import contextlib
import random
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from filelock import Timeout

from leaderboard import llm
from leaderboard.calls.progress import Progress
from leaderboard.calls.records import Record, Replies
from leaderboard.calls.shelf import Shelf, Writer
from leaderboard.calls.work import Work
from leaderboard.errors import LeaderboardError

OnReply = Callable[[llm.Request, llm.Reply], bool]


@dataclass(frozen=True)
class Controls:
    """The front end's hold on a running job. `replay` gives recorded replies in place of a server's."""

    budget: llm.Budget | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    on_notice: Callable[[str], None] = lambda notice: None
    on_progress: Callable[[Progress], None] = lambda progress: None
    replay: Callable[[llm.Request], llm.Reply] | None = None


@dataclass(frozen=True)
class Collected:
    """`reused` counts the calls that were answered before. `stopped` says why some are still `pending`."""

    replies: Replies
    reused: int
    pending: int = 0
    stopped: str | None = None


class Sitting:
    """One stretch of work under its shelf's lock. `replies` are all that the work has, earlier ones included."""

    def __init__(self, work: Work, controls: Controls, replies: Replies) -> None:
        self.work, self.controls, self.replies = work, controls, replies

    def ask(self, keys: Collection[str] | None = None) -> Collected:
        """Get replies to all of the work's requests, or to one wave of them."""
        work = self.work
        keys = work.requests if keys is None else dict.fromkeys(keys)
        with work.shelf.writing() as writer:
            self._borrow(keys, writer)
            # A quote may be old by now: another process can have made its calls.
            requests, _ = work.outstanding(self.replies, keys)
            outcome = self._pay(requests, len(keys), writer) if requests else llm.Outcome(None, 0)
        return Collected(self.replies, len(keys) - len(requests), outcome.unanswered, outcome.stopped)

    def _borrow(self, keys: Collection[str], writer: Writer) -> None:
        for key, records in self.work.borrowable(self.replies, keys).items():
            for record in records[len(self.replies.get(key, ())) :]:
                writer.add(record)
                self.replies.setdefault(key, []).append(record)

    def _pay(self, requests: Sequence[llm.Request], total: int, writer: Writer) -> llm.Outcome:
        work, host = self.work, self.work.endpoint.host
        progress = Progress.starting(total, len(requests), priced=work.price is not None)
        self.controls.on_progress(progress)

        def on_reply(request: llm.Request, reply: llm.Reply) -> bool:
            nonlocal progress
            earlier = self.replies.get(request.key, [])
            worth_a_try = work.second_try and not earlier and reply.finish is not llm.Finish.TOO_LONG
            again = worth_a_try and not work.usable(request.key, reply)
            record = Record(request.key, earlier[-1].attempt + 1 if earlier else 1, reply, not again, server=host)
            writer.add(record)
            self.replies[request.key] = [*earlier, record]
            progress = progress.after(reply, done=not again)
            self.controls.on_progress(progress)
            return again

        return self._send(requests, on_reply)

    def _send(self, requests: Sequence[llm.Request], on_reply: OnReply) -> llm.Outcome:
        work, controls = self.work, self.controls
        if controls.replay:
            for request in requests:
                while on_reply(request, controls.replay(request)):
                    pass
            return llm.Outcome(None, 0)
        # Batches that are already submitted will be billed, so they are collected whatever was asked for.
        if work.options.batch or llm.batch_pending(work.shelf.journal):
            return llm.send_batch(
                work.endpoint,
                requests,
                on_reply,
                journal=work.shelf.journal,
                price=work.price,
                budget=controls.budget,
                cancel=controls.cancel,
                on_notice=controls.on_notice,
            )
        return llm.send(
            work.endpoint,
            requests,
            on_reply,
            price=work.price,
            concurrency=work.options.concurrency,
            budget=controls.budget,
            cancel=controls.cancel,
            on_notice=controls.on_notice,
        )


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
                replies = shelf.read(work.requests)
                lenders = shelf.lenders(work.requests.keys() - replies.keys())
                other = next((lender for lender in lenders if lender.busy()), None)
                if other is None:
                    yield Sitting(work, controls, replies)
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
