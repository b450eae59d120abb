"""Threads that make calls and decide nothing."""

import functools
import queue
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from leaderboard.errors import LeaderboardError
from leaderboard.llm.calls import Reply, Request
from leaderboard.llm.endpoint import Endpoint
from leaderboard.llm.faults import Fault, FaultKind, timed_out
from leaderboard.llm.prices import Price
from leaderboard.llm.wire import Dialect

if TYPE_CHECKING:
    from leaderboard.llm.client import Client


@dataclass(frozen=True, eq=False)
class Attempt:
    request: Request
    dialect: Dialect
    ahead: int  # Calls in flight when it started.
    timeout: float
    reserved: float
    started: float


@dataclass(frozen=True)
class Done:
    attempt: Attempt
    result: Reply | Fault | Exception  # An exception is a bug, for the calling thread to raise.
    seconds: float


class Workers:
    """As many threads as there are calls at once. They are daemons, so that a second Ctrl-C need not wait for them."""

    def __init__(self, endpoint: Endpoint, price: Price | None) -> None:
        from leaderboard.llm.client import Client, tls_context

        self.in_flight: set[Attempt] = set()
        self._price = price
        self._connect = functools.partial(Client, endpoint, tls_context())
        self._todo: queue.SimpleQueue[Attempt | None] = queue.SimpleQueue()
        self._done: queue.SimpleQueue[Done] = queue.SimpleQueue()
        self._threads = 0
        self._endpoint = endpoint
        self._calling: dict[Attempt, Client] = {}
        self._hung_up: set[Attempt] = set()
        self._lock = threading.Lock()

    def start(self, attempt: Attempt) -> None:
        if len(self.in_flight) == self._threads:
            threading.Thread(target=self._work, args=(self._connect(),), daemon=True).start()
            self._threads += 1
        self.in_flight.add(attempt)
        self._todo.put(attempt)

    def next_done(self, timeout: float) -> Done | None:
        try:
            done = self._done.get(timeout=timeout)
        except queue.Empty:
            return None
        self.in_flight.remove(done.attempt)
        return done

    def hang_up(self, attempt: Attempt) -> None:
        """End a call as timed out. One that is still connecting needs this again."""
        with self._lock:
            if client := self._calling.get(attempt):
                self._hung_up.add(attempt)
                client.hang_up()

    def close(self) -> None:
        for attempt in self.in_flight:
            self.hang_up(attempt)
        for _ in range(self._threads):
            self._todo.put(None)

    def _work(self, client: "Client") -> None:
        while attempt := self._todo.get():
            result: Reply | Fault | Exception
            self._calling[attempt] = client
            try:
                result = client.ask(attempt.request, attempt.dialect, self._price, attempt.timeout)
            except LeaderboardError as error:
                result = Fault(FaultKind.FATAL, str(error), fix="")
            except Exception as error:
                result = error
            with self._lock:
                del self._calling[attempt]
            if attempt in self._hung_up and isinstance(result, Fault):
                result = timed_out(self._endpoint)
            self._done.put(Done(attempt, result, time.monotonic() - attempt.started))
        client.close()
