"""Direct calls. One loop in the calling thread makes every decision, so nothing here needs a lock."""

import math
import random
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence

from leaderboard.errors import InputError
from leaderboard.llm.budget import Budget, cap_reached, worst_case
from leaderboard.llm.calls import Oversight, Reply, Request
from leaderboard.llm.delivery import STRIKES, TICK, Delivery, Outcome
from leaderboard.llm.endpoint import Endpoint
from leaderboard.llm.faults import FINISHES, PASSING, Fault, FaultKind, with_less_room
from leaderboard.llm.pacing import MAX_CONCURRENCY, OPENING, Pacer, backoff, duration
from leaderboard.llm.prices import Price
from leaderboard.llm.wire import Dialect
from leaderboard.llm.workers import Attempt, Done, Workers

_TRIES = 5
_TRIES_IN_OUTAGE = 7
_TRIES_TO_CONNECT = 3
_MOST_THREADS = 1024
_QUIET = 10  # Seconds without another notice of a short wait.


def send(
    endpoint: Endpoint,
    requests: Sequence[Request],
    on_reply: Callable[[Request, Reply], bool],
    *,
    price: Price | None = None,
    concurrency: int | None = None,
    max_concurrency: int = MAX_CONCURRENCY,
    budget: Budget | None = None,
    cancel: threading.Event | None = None,
    on_notice: Callable[[str], None] | None = None,
    oversight: Oversight | None = None,
    dialect: Dialect | None = None,
) -> Outcome:
    """Make the calls, and pass each reply to `on_reply`, which returns True to have that request asked again.

    Both hooks run in the calling thread. Requests with the same key are one call. However sending ends, the calls in
    flight are awaited and delivered, since they are paid for; after a cancel, only for a while. The first Ctrl-C sets
    `cancel`, and a second raises at once.
    """
    for number in (concurrency, max_concurrency):
        if number is not None and not 1 <= number <= _MOST_THREADS:
            raise InputError(f"Concurrency is {number}. Give a number from 1 to {_MOST_THREADS:,}.")
    delivery = Delivery(endpoint, requests, on_reply, price, budget, cancel, on_notice, oversight, dialect)
    if requests:
        with delivery.catching_ctrl_c():
            _Dispatcher(delivery, Pacer(concurrency, max_concurrency)).run()
    return delivery.outcome()


class _Dispatcher:
    def __init__(self, delivery: Delivery, pacer: Pacer) -> None:
        self.delivery, self.pacer = delivery, pacer
        self.workers = Workers(delivery.endpoint, delivery.price)
        self.queue = deque(delivery.unanswered.values())
        self.resting: list[tuple[float, Request]] = []  # Failed calls, with the time of their next try.
        self.failures: Counter[str] = Counter()
        self.failing_since: dict[str, float] = {}
        self.last_reply: float | None = None
        self.announced_until = 0.0
        self.awaited_until = math.inf
        self.next_look = 0.0
        self.error: Exception | None = None
        # A server may take text but no images, so these three go by whether a request has any.
        self.proven: set[bool] = set()
        self.strikes: Counter[bool] = Counter()
        self.held: list[tuple[Request, Reply]] = []  # Turned away before the server had taken anything of the sort.
        first = next((request for request in self.queue if request.images), self.queue[0])
        self.opening: bool | None = bool(first.images)  # The sort of request that must succeed before speeding up.
        if self.queue.index(first) >= OPENING:
            self._bring_forward(first)

    def run(self) -> None:
        try:
            while self.workers.in_flight or (not self.delivery.stopped and (self.queue or self.resting or self.held)):
                try:
                    self._step()
                except Exception as error:
                    self._abort(error)
        finally:
            self.workers.close()
            for attempt in self.workers.in_flight:
                self.delivery.settle(attempt.reserved, attempt.reserved)
        if self.error:
            raise self.error

    def _abort(self, error: Exception) -> None:
        """A hook raised. The replies in flight are still offered to it, in case it can save them."""
        self.error = self.error or error
        self.delivery.stop(str(error) or repr(error))

    def _step(self) -> None:
        delivery, now = self.delivery, time.monotonic()
        if delivery.cancelled():
            self.awaited_until = min(self.awaited_until, now + self.pacer.grace())
            delivery.stop("Cancelled. Resume to make the remaining calls.")
            if waiting := len(self.workers.in_flight):
                leave = " Press Ctrl-C again to abandon them." if delivery.interrupted else ""
                delivery.notice(f"Stopping: waiting for the calls in flight ({waiting}).{leave}", once="cancel")
        if now >= self.next_look:
            self._end_late_calls(now)
        if delivery.may_go_on():
            self._launch(now)
        if not (self.workers.in_flight or self.queue or self.resting):
            self._trust({False, True})  # Too few were turned away to blame the server.
        elif self.workers.in_flight or not delivery.stopped:
            wakes = [now + TICK, self.pacer.paused_until, *(when for when, _ in self.resting)]
            if done := self.workers.next_done(min(when for when in wakes if when > now) - now):
                self._take(done)

    def _end_late_calls(self, now: float) -> None:
        self.next_look = now + TICK
        for attempt in self.workers.in_flight:
            if now > min(attempt.started + attempt.timeout, self.awaited_until):
                self.workers.hang_up(attempt)

    def _launch(self, now: float) -> None:
        self.queue.extendleft(request for when, request in self.resting if when <= now)
        self.resting = [(when, request) for when, request in self.resting if when > now]
        limit = self.delivery.within_oversight(
            self.pacer.limit if self.opening is None else min(self.pacer.limit, OPENING)
        )
        flying = self.workers.in_flight
        # A resting call keeps its place, so a failing server is not fed the whole queue.
        while self.queue and now >= self.pacer.paused_until and len(flying) + len(self.resting) < limit:
            worst = worst_case(self.queue[0], self.delivery.price) if self.delivery.budget else 0.0
            if not self.delivery.reserve(worst):
                if not flying:
                    self.delivery.stop(cap_reached(worst))
                return
            timeout = self.pacer.timeout(len(flying)) * (1 + self.failures[self.queue[0].key])
            self.workers.start(Attempt(self.queue.popleft(), self.delivery.dialect, len(flying), timeout, worst, now))

    def _take(self, done: Done) -> None:
        attempt, result = done.attempt, done.result
        if isinstance(result, Reply):
            try:
                self._deliver(attempt.request, result)
            finally:
                self.delivery.settle(attempt.reserved, result.cost or 0.0)
            self.last_reply = time.monotonic()
            self.pacer.succeeded(attempt.started, attempt.ahead, done.seconds, result.output_tokens)
            self._trust({False, bool(attempt.request.images)})
        elif isinstance(result, Fault):
            self.delivery.settle(attempt.reserved, attempt.reserved if result.maybe_billed else 0.0)
            self._handle(attempt, result)
        else:
            self.delivery.settle(attempt.reserved, attempt.reserved)
            raise result

    def _deliver(self, request: Request, reply: Reply) -> None:
        self.failures.pop(request.key, None)
        self.failing_since.pop(request.key, None)
        if self.delivery.deliver(request, reply):
            self.queue.appendleft(request)

    def _trust(self, sorts: set[bool]) -> None:
        """The server takes such requests, so those that it turned away are themselves at fault."""
        self.proven |= sorts
        for sort in sorts:
            self.strikes[sort] = 0
        if self.opening in sorts:
            self.opening = None
        for held in [held for held in self.held if bool(held[0].images) in sorts]:
            self.held.remove(held)
            self._deliver(*held)

    def _handle(self, attempt: Attempt, fault: Fault) -> None:
        delivery, request = self.delivery, attempt.request
        if "base" in fault.change and self.last_reply and attempt.dialect.base == delivery.dialect.base:
            self._retry(attempt, fault)  # This address has worked, so the server is restarting.
        elif fault.kind is FaultKind.FATAL:
            delivery.stop(str(fault))
        elif fault.kind is FaultKind.ADAPT:
            self.queue.appendleft(request)
            delivery.adapt(fault)
        elif fault.kind is FaultKind.RATE_LIMIT:
            self.queue.appendleft(request)
            self._pause(attempt, fault)
        elif fault.kind in PASSING:
            self._retry(attempt, fault)
        elif fault.kind is FaultKind.NO_ROOM and (shorter := with_less_room(request, attempt.dialect, fault)):
            self.queue.appendleft(shorter)
            delivery.notice(f"{fault.cause} Lowering the output limit to fit.", once=fault.kind.name)
        elif fault.kind in FINISHES:
            reply = delivery.turned_away(request, attempt.dialect, fault)
            if bool(request.images) in self.proven:
                self._deliver(request, reply)
            else:
                self.held.append((request, reply))
                self._strike(request, fault, 1)
        else:
            delivery.given_up = fault
            self._strike(request, fault, 1)

    def _pause(self, attempt: Attempt, fault: Fault) -> None:
        now = time.monotonic()
        self.pacer.rate_limited(attempt.started, now, fault.wait)
        if self.pacer.hopeless(now):
            self.delivery.stop(f"{fault.cause} No wait has let a call through. Check the key's limits, then resume.")
        elif now >= self.announced_until or self.pacer.paused_until > self.announced_until + 1:
            self.announced_until = max(self.pacer.paused_until, now + _QUIET)
            self.delivery.notice(f"Rate limited: waiting {duration(self.pacer.paused_until - now)}.")

    def _retry(self, attempt: Attempt, fault: Fault) -> None:
        request, now = attempt.request, time.monotonic()
        # One 503 is bad luck. A second for the same request, or any time-out, is a sign of too many calls.
        if fault.kind in {FaultKind.BUSY, FaultKind.TIMEOUT} and (fault.maybe_billed or self.failures[request.key]):
            self.pacer.overloaded(attempt.started, now)
        self.failures[request.key] += (
            2 if fault.kind is FaultKind.TIMEOUT else 1
        )  # Time-outs are slow, and may be billed.
        failures = self.failures[request.key]
        since = self.failing_since.setdefault(request.key, now)
        outage = self.last_reply is not None and self.last_reply < since
        if fault.kind is FaultKind.UNREACHABLE and self.last_reply is None and failures >= _TRIES_TO_CONNECT:
            self.delivery.stop(str(fault))
        elif failures >= (_TRIES_IN_OUTAGE if outage else _TRIES):
            self.delivery.given_up = fault
            self._strike(request, fault, 3)
        else:
            wait = backoff(failures) if fault.wait is None else fault.wait
            self.resting.append((now + wait, request))
            if wait >= 2 and now >= self.announced_until:
                self.announced_until = now + max(wait, _QUIET)
                self.delivery.notice(f"{fault.cause} Trying again in {duration(wait)}.")

    def _strike(self, request: Request, fault: Fault, weight: int) -> None:
        """Count a lost request against the server, and find out whether others of its sort fare better."""
        sort = bool(request.images)
        self.strikes[sort] += weight
        if self.strikes[sort] >= STRIKES:
            self.delivery.stop(f"Every call{' with images' if sort else ''} is failing. {fault}")
        elif others := [other for other in self.queue if bool(other.images) == sort]:
            # Neighbours tend to fail together, so try the shortest request and some from far away.
            shortest = min(others, key=lambda other: (len(other.images), len(other.text)))
            self._bring_forward(shortest if self.strikes[sort] % 2 else random.Random(request.key).choice(others))
        elif self.opening == sort:
            self.opening = None

    def _bring_forward(self, request: Request) -> None:
        self.queue.remove(request)
        self.queue.appendleft(request)
