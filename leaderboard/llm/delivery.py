"""What direct calls and batches share: the queue, the caller's hooks, the budget, cancelling and Ctrl-C."""

import math
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypedDict

from leaderboard.errors import InputError
from leaderboard.llm import wire
from leaderboard.llm.calls import Finish, Oversight, Reply, Request
from leaderboard.llm.costs import Budget
from leaderboard.llm.faults import FINISHES, Fault, FaultKind, diagnose, with_less_room, with_smaller_images
from leaderboard.llm.prices import Price
from leaderboard.llm.server import Server
from leaderboard.llm.wire import Dialect, Response
from leaderboard.text import counted

if TYPE_CHECKING:
    from leaderboard.llm.client import Client

TICK = 0.05  # Seconds between looks at the cancel event.
STRIKES = 10  # Requests turned away in a row before the server is blamed, and not the requests.
CANCELLED = "Cancelled. Resume to make the remaining calls."

OnReply = Callable[[Request, Reply], bool]  # It returns True to have the request asked again.


class Options(TypedDict, total=False):
    price: Price | None
    budget: Budget | None
    cancel: threading.Event | None
    on_notice: Callable[[str], None] | None
    oversight: Oversight | None
    dialect: Dialect | None


@dataclass(frozen=True)
class Outcome:
    stopped: str | None  # The cause and the fix, if any request is unanswered.
    unanswered: int
    dialect: Dialect = field(default=Dialect(), compare=False)  # For the next calls to that server to start from.
    halted: bool = field(default=False, compare=False)  # If not, the unanswered requests failed one by one.
    batch_only: bool = field(default=False, compare=False)  # The server takes no direct call.


class Delivery:
    """The state of one `send` or `send_batch`. Only the calling thread touches it, so nothing needs a lock."""

    client: "Client"  # While connected.

    def __init__(self, server: Server, requests: Sequence[Request], on_reply: OnReply, options: Options) -> None:
        self.server, self.dialect = server, options.get("dialect") or Dialect()
        self.batch_only = False
        self.price, self.budget, self.oversight = options.get("price"), options.get("budget"), options.get("oversight")
        self.unanswered = {request.key: request for request in requests}  # Equal requests are paid for once.
        self.queue = deque(self.unanswered.values())  # Those of them that are waiting to be sent.
        self.failures: Counter[str] = Counter()  # By request key.
        self.stopped: str | None = None
        self.given_up: Fault | None = None  # The latest reason to abandon a request.
        self.interrupted = False
        self._on_reply, self._on_notice = on_reply, options.get("on_notice")
        self._cancel, self._cancelled_at = options.get("cancel") or threading.Event(), math.inf
        self._reserved: dict[str, float] = {}  # By request key.
        self._said: set[str] = set()

    @contextmanager
    def connected(self) -> Iterator[None]:
        from leaderboard.llm.client import connect

        self.server.check()
        if self.budget and not self.price:
            model = self.server.model
            raise InputError(f"The price of {model} is unknown, so no cost limit can be kept. Give a price.")
        try:
            with self._catching_ctrl_c(), connect(self.server) as self.client:
                yield
        finally:
            for key in list(self._reserved):  # The server goes on with these, and will bill them.
                self.settle(key, maybe_billed=True)

    def outcome(self) -> Outcome:
        missing = len(self.unanswered)
        if not missing:
            return Outcome(None, 0, self.dialect)
        reason = self.stopped or f"{counted(missing, 'call')} got no reply. {self.given_up}"
        return Outcome(reason, missing, self.dialect, halted=bool(self.stopped), batch_only=self.batch_only)

    def read(self, response: Response, request: Request, dialect: Dialect) -> Reply | Fault:
        reply = response.ok and wire.decode(response.body, request, self.server, dialect, self.price)
        result = reply or diagnose(response, self.server, dialect)
        if isinstance(result, Reply) or result.kind is not FaultKind.CUT_OFF:
            return result
        # It comes without a count, but the model has written all that it was allowed, and that may be billed.
        tokens = request.input_tokens, dialect.limit_for(request)
        cost = self.price.cost(*tokens) if self.price else None
        cut = Reply("", Finish.CUT_OFF, *tokens, cost, self.server.model, estimated=True)
        return replace(cut, adapted=dialect.changes(request), max_tokens=request.max_tokens)

    def deliver(self, request: Request, reply: Reply) -> bool:
        """Hand a reply over. If the caller wants another, queue the request again and return True."""
        try:
            again = self._on_reply(request, reply)
        finally:
            self.settle(request.key, reply.cost or 0.0)
        del self.failures[request.key]
        if again:
            self.queue.appendleft(self.unanswered[request.key])
        else:
            del self.unanswered[request.key]
        return again

    def requeue_changed(self, request: Request, dialect: Dialect, fault: Fault) -> bool:
        """Queue the request again if a change to it, or to the dialect, answers the server's objection."""
        if fault.kind is FaultKind.ADAPT:
            self.dialect = replace(self.dialect, **fault.change)
            for change in self.dialect.changes(replace(request, room=None, image_side=None)):
                self.notice(f"The server rejected a parameter: {change}.", once=change)
        elif shorter := with_less_room(request, dialect, fault):
            self.unanswered[request.key] = shorter
            self.notice(f"{fault.cause} Lowering the output limit to fit.", once=fault.kind.name)
        elif smaller := with_smaller_images(request, fault):
            self.unanswered[request.key] = smaller
            self.notice(f"{fault.cause} Sending its images smaller.", once=fault.kind.name)
        else:
            return False
        self.queue.appendleft(self.unanswered[request.key])
        return True

    def turned_away(self, request: Request, dialect: Dialect, fault: Fault) -> Reply:
        """The reply that stands for a request which the server would not take."""
        finish, cost = FINISHES[fault.kind], 0.0 if self.price else None
        self.notice(fault.cause, once=finish)
        empty = Reply("", finish, 0, 0, cost, self.server.model, reason=fault.cause)
        return replace(empty, adapted=dialect.changes(request), max_tokens=request.max_tokens)

    def reserve(self, key: str, usd: float) -> bool:
        if fits := self.budget is None or self.budget.reserve(usd):
            self._reserved[key] = usd
        return fits

    def settle(self, key: str, spent: float = 0.0, *, maybe_billed: bool = False) -> None:
        """End a call's reservation. One that may have been billed counts at its worst case."""
        reserved = self._reserved.pop(key, 0.0)
        if self.budget and (reserved or spent):
            self.budget.settle(reserved, reserved if maybe_billed else spent)

    def notice(self, sentence: str, *, once: str | None = None) -> None:
        """Tell the user. Of the notices with the same `once`, only the first is given."""
        if self._on_notice and once not in self._said:
            if once:
                self._said.add(once)
            self._on_notice(sentence)

    def stop(self, reason: str | None) -> None:
        self.stopped = self.stopped or reason

    def may_go_on(self) -> bool:
        if self.oversight and not self.stopped:
            self.stop(self.oversight.objection())
        return not self.stopped

    def cancelled(self, for_seconds: float = 0) -> bool:
        if self.interrupted:
            self._cancel.set()  # A caller with more to send can then tell that the user wants out.
        if self._cancel.is_set():
            self._cancelled_at = min(self._cancelled_at, time.monotonic())
        return time.monotonic() >= self._cancelled_at + for_seconds

    def sleep(self, seconds: float) -> bool:
        """Wait, and return False if cancelled first."""
        end = time.monotonic() + seconds
        while not self.cancelled() and (left := end - time.monotonic()) > 0:
            time.sleep(min(TICK, left))
        return not self.cancelled()

    @contextmanager
    def _catching_ctrl_c(self) -> Iterator[None]:
        """Make the first Ctrl-C a cancel. As an exception it could strike while a paid reply is being saved."""

        def interrupt(*_: object) -> None:
            if self.interrupted:
                raise KeyboardInterrupt
            self.interrupted = True

        in_main_thread = threading.current_thread() is threading.main_thread()
        ours = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if ours:
            signal.signal(signal.SIGINT, interrupt)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
            self.cancelled()
