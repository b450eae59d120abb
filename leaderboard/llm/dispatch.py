"""Direct calls. One loop in the calling thread decides what to send and what each result means."""

import json
import queue
import random
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Unpack

from leaderboard.errors import LeaderboardError
from leaderboard.llm import wire
from leaderboard.llm.calls import Reply, Request
from leaderboard.llm.costs import cap_reached, worst_case
from leaderboard.llm.delivery import CANCELLED, STRIKES, TICK, Delivery, OnReply, Options, Outcome
from leaderboard.llm.faults import FINISHES, PASSING, Fault, FaultKind
from leaderboard.llm.pacing import MAX_CONCURRENCY, OPENING, Pacer, backoff, duration
from leaderboard.llm.server import Server
from leaderboard.llm.wire import Dialect, Response

_TRIES = 5
_TRIES_IN_OUTAGE = 7
_TRIES_TO_CONNECT = 3
_JSON = {"Content-Type": "application/json"}
_QUIET = 10  # Seconds without another notice of a short wait.


def send(
    server: Server,
    requests: Sequence[Request],
    on_reply: OnReply,
    *,
    concurrency: int | None = None,
    pacer: Pacer | None = None,
    **options: Unpack[Options],
) -> Outcome:
    """Make the calls, and pass each reply to `on_reply`.

    All hooks run in the calling thread. Requests with the same key are one call. However sending ends, the calls in
    flight are awaited and delivered, since they are paid for; after a cancel, only for a while. The first Ctrl-C sets
    `cancel`, and a second raises at once. A `pacer` carries the pace from one sending to the next.
    """
    delivery = Delivery(server, requests, on_reply, options)
    if requests:
        with delivery.connected():
            _Dispatcher(delivery, pacer or Pacer(concurrency, MAX_CONCURRENCY)).run()
    return delivery.outcome()


@dataclass(frozen=True)
class _Call:
    request: Request
    dialect: Dialect
    started: float
    ahead: int  # Calls in flight when it started.
    result: Future[Response | Fault]


class _Dispatcher:
    def __init__(self, delivery: Delivery, pacer: Pacer) -> None:
        self.delivery, self.pacer, self.queue = delivery, pacer, delivery.queue
        self.in_flight = 0
        self.ended: queue.SimpleQueue[tuple[_Call, float]] = queue.SimpleQueue()  # Each with the time of its end.
        self.retries: list[tuple[float, Request]] = []  # Failed calls, each with the time of its next try.
        self.failing_since: dict[str, float] = {}  # By request key.
        self.last_reply: float | None = None
        self.quiet_until = 0.0
        self.quoted_a_limit = False
        # A server may take text but no images, so the rest go by whether a request has images.
        self.accepted: set[bool] = set()
        self.strikes: Counter[bool] = Counter()
        self.held: list[tuple[Request, Reply]] = []  # Turned away before the server had accepted any like them.
        first = next((request for request in self.queue if request.images), self.queue[0])
        self.opening: bool | None = first.has_images  # One like this must succeed before calls speed up.
        if self.queue.index(first) >= OPENING:
            self._bring_forward(first)

    def run(self) -> None:
        first_error = None
        while self.in_flight or (not self.delivery.stopped and (self.queue or self.retries or self.held)):
            try:
                self._step()
            except Exception as error:  # A hook that raised is still offered the replies in flight: it may save them.
                first_error = first_error or error
                self.delivery.stop(repr(error))
        if first_error:
            raise first_error

    def _step(self) -> None:
        delivery, now = self.delivery, time.monotonic()
        if delivery.cancelled():
            delivery.stop(CANCELLED)
            if self.in_flight:
                leave = " Press Ctrl-C again to abandon them." if delivery.interrupted else ""
                delivery.notice(f"Stopping: waiting for the calls in flight ({self.in_flight}).{leave}", once="cancel")
        if delivery.may_go_on():
            self._start_calls(now)
        if not (self.in_flight or self.queue or self.retries):
            self._accept({False, True})  # Too few were turned away to blame the server.
        elif self.in_flight or not delivery.stopped:
            wakes = [now + TICK, self.pacer.paused_until, *(when for when, _ in self.retries)]
            try:
                ended = self.ended.get(timeout=min(when for when in wakes if when > now) - now)
            except queue.Empty:
                if delivery.stopped and delivery.cancelled(for_seconds=self.pacer.grace()):
                    self.in_flight = 0  # Abandoned.
            else:
                self._finish(*ended)

    def _start_calls(self, now: float) -> None:
        delivery = self.delivery
        self.queue.extendleft(request for when, request in self.retries if when <= now)
        self.retries = [(when, request) for when, request in self.retries if when > now]
        limit = self.pacer.limit if self.opening is None else min(self.pacer.limit, OPENING)
        if delivery.oversight:
            limit = min(limit, delivery.oversight.most_in_flight())
        # A call that awaits its retry keeps its place, so a failing server is not fed the whole queue.
        while self.queue and now >= self.pacer.paused_until and self.in_flight + len(self.retries) < limit:
            request = self.queue[0]
            worst = worst_case(request, delivery.price) if delivery.budget else 0.0
            if not delivery.reserve(request.key, worst):
                if not self.in_flight:
                    delivery.stop(cap_reached(worst))
                return
            try:
                self._start(self.queue.popleft())
            except LeaderboardError as error:  # An image is gone.
                delivery.settle(request.key)
                delivery.stop(str(error))
                return

    def _start(self, request: Request) -> None:
        delivery, dialect, now = self.delivery, self.delivery.dialect, time.monotonic()
        url = f"{delivery.server.bases[dialect.base]}/chat/completions"
        timeout = self.pacer.timeout(self.in_flight) * (1 + delivery.failures[request.key])
        content = json.dumps(wire.encode(request, delivery.server, dialect)).encode()
        result = delivery.client.start("POST", url, timeout, content=content, headers=_JSON)
        call = _Call(request, dialect, now, self.in_flight, result)
        result.add_done_callback(lambda _: self.ended.put((call, time.monotonic())))
        self.in_flight += 1

    def _finish(self, call: _Call, ended: float) -> None:
        self.in_flight -= 1
        request, response = call.request, call.result.result()
        result = response if isinstance(response, Fault) else self.delivery.read(response, request, call.dialect)
        if isinstance(result, Fault):
            self.delivery.settle(request.key, maybe_billed=result.maybe_billed)
            self._handle(call, result)
            return
        self.delivery.deliver(request, result)
        self.failing_since.pop(request.key, None)
        self.last_reply = time.monotonic()
        self.pacer.succeeded(call.started, call.ahead, ended - call.started, result.output_tokens)
        self._accept({False, request.has_images})

    def _accept(self, kinds: set[bool]) -> None:
        """The server takes such requests, so those that it turned away are themselves at fault."""
        self.accepted |= kinds
        for has_images in kinds:
            del self.strikes[has_images]
        if self.opening in kinds:
            self.opening = None
        for request, reply in list(self.held):
            if request.has_images in kinds:
                self.held.remove((request, reply))
                self.delivery.deliver(request, reply)

    def _handle(self, call: _Call, fault: Fault) -> None:
        delivery, request = self.delivery, call.request
        # An address that has worked and now has no API belongs to a server that is restarting.
        restarting = "base" in fault.change and self.last_reply and call.dialect.base == delivery.dialect.base
        if fault.kind in PASSING or restarting:
            self._retry(call, fault)
        elif fault.kind in {FaultKind.FATAL, FaultKind.BATCH_ONLY}:
            delivery.batch_only = fault.kind is FaultKind.BATCH_ONLY
            delivery.stop(str(fault))
        elif fault.kind is FaultKind.RATE_LIMIT:
            self._pause(call, fault)
        elif delivery.requeue_changed(request, call.dialect, fault):
            return
        elif fault.kind not in FINISHES:
            delivery.given_up = fault
            self._strike(request, fault, 1)
        elif request.has_images in self.accepted:
            delivery.deliver(request, delivery.turned_away(request, call.dialect, fault))
        else:
            self.held.append((request, delivery.turned_away(request, call.dialect, fault)))
            self._strike(request, fault, 1)

    def _pause(self, call: _Call, fault: Fault) -> None:
        now = time.monotonic()
        self.queue.appendleft(call.request)
        self.pacer.rate_limited(call.started, now, fault.wait)
        if self.pacer.hopeless(now):
            self.delivery.stop(f"{fault.cause} No wait has let a call through. Check the key's limits, then resume.")
        elif now >= self.quiet_until or self.pacer.paused_until > self.quiet_until + 1:
            self.quiet_until = max(self.pacer.paused_until, now + _QUIET)
            # Only the server's words tell a limit that passes from one that lasts the month.
            cause, self.quoted_a_limit = "" if self.quoted_a_limit else fault.cause, True
            self.delivery.notice(f"Rate limited: waiting {duration(self.pacer.paused_until - now)}. {cause}".strip())

    def _retry(self, call: _Call, fault: Fault) -> None:
        delivery, key, now = self.delivery, call.request.key, time.monotonic()
        # One 503 is bad luck. A second for the same request, or any time-out, is a sign of too many calls.
        if fault.kind in {FaultKind.BUSY, FaultKind.TIMEOUT} and (fault.maybe_billed or delivery.failures[key]):
            self.pacer.overloaded(call.started, now)
        # A time-out counts double: it is slow, and may be billed.
        delivery.failures[key] += 2 if fault.kind is FaultKind.TIMEOUT else 1
        failures, since = delivery.failures[key], self.failing_since.setdefault(key, now)
        outage = self.last_reply is not None and self.last_reply < since
        if fault.kind is FaultKind.UNREACHABLE and self.last_reply is None and failures >= _TRIES_TO_CONNECT:
            delivery.stop(str(fault))
        elif failures >= (_TRIES_IN_OUTAGE if outage else _TRIES):
            delivery.given_up = fault
            self._strike(call.request, fault, 3)
        else:
            wait = backoff(failures) if fault.wait is None else fault.wait
            self.retries.append((now + wait, call.request))
            if wait >= 2 and now >= self.quiet_until:
                self.quiet_until = now + max(wait, _QUIET)
                delivery.notice(f"{fault.cause} Trying again in {duration(wait)}.")

    def _strike(self, request: Request, fault: Fault, weight: int) -> None:
        """Count a lost request against the server, and find out whether others like it fare better."""
        has_images = request.has_images
        self.strikes[has_images] += weight
        if self.strikes[has_images] >= STRIKES:
            self.delivery.stop(f"Every call{' with images' if has_images else ''} is failing. {fault}")
        elif others := [other for other in self.queue if other.has_images == has_images]:
            # Neighbours tend to fail together, so try the shortest request and some from far away.
            shortest = min(others, key=lambda other: (len(other.images), len(other.text)))
            self._bring_forward(shortest if self.strikes[has_images] % 2 else random.Random(request.key).choice(others))
        elif self.opening == has_images:
            self.opening = None

    def _bring_forward(self, request: Request) -> None:
        self.queue.remove(request)
        self.queue.appendleft(request)
