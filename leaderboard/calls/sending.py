"""How a job's calls are made, and how far they have come. Judging and generating share it."""

import contextlib
import dataclasses
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import Timeout

from leaderboard import llm, settings
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.store.store import Store
from leaderboard.tables import number

OnReply = Callable[[llm.Request, llm.Reply], bool]


@dataclass(frozen=True)
class Progress:
    """`done` includes the `earlier` calls, which were made before this sitting. `cost` is this sitting's."""

    total: int
    done: int
    earlier: int
    cost: float | None
    started: float

    @classmethod
    def starting(cls, total: int, to_make: int, *, priced: bool) -> "Progress":
        return cls(total, total - to_make, total - to_make, 0.0 if priced else None, time.monotonic())

    def after(self, reply: llm.Reply, *, done: bool) -> "Progress":
        cost = None if self.cost is None else self.cost + (reply.cost or 0)
        return dataclasses.replace(self, done=self.done + done, cost=cost)

    @property
    def seconds_left(self) -> float | None:
        made = self.done - self.earlier
        return (time.monotonic() - self.started) / made * (self.total - self.done) if made else None

    @property
    def words(self) -> str:
        parts = [f"{self.done:,} of {self.total:,} calls"]
        if self.cost is not None:
            parts.append(f"{dollars(self.cost)} so far")
        if left := self.seconds_left:
            parts.append(f"about {left:.0f} s left" if left < 90 else f"about {left / 60:.0f} min left")
        return ", ".join(parts)


@dataclass(frozen=True)
class Sending:
    endpoint: llm.Endpoint
    concurrency: int | None = None
    budget: llm.Budget | None = None
    batch: bool = False
    cancel: threading.Event = field(default_factory=threading.Event)
    on_notice: Callable[[str], None] = lambda notice: None
    on_progress: Callable[[Progress], None] = lambda progress: None

    def send(
        self, requests: Sequence[llm.Request], on_reply: OnReply, price: llm.Price | None, journal: Path
    ) -> llm.Outcome:
        # Batches that are already submitted will be billed, so they are collected whatever was asked for.
        if self.batch or llm.batch_pending(journal):
            return llm.send_batch(
                self.endpoint,
                requests,
                on_reply,
                journal=journal,
                price=price,
                budget=self.budget,
                cancel=self.cancel,
                on_notice=self.on_notice,
            )
        return llm.send(
            self.endpoint,
            requests,
            on_reply,
            price=price,
            concurrency=self.concurrency,
            budget=self.budget,
            cancel=self.cancel,
            on_notice=self.on_notice,
        )

    @contextlib.contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Hold one of the store's locks, waiting for it unless cancelled."""
        lock, told = Store.current().lock(name), False
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.3)
            except Timeout:
                if self.cancel.is_set():
                    raise LeaderboardError("Cancelled while waiting for another run. Nothing was spent.") from None
                if not told:
                    self.on_notice("The same calls are being made elsewhere. Waiting, so as not to pay twice.")
                    told = True
        try:
            yield
        finally:
            lock.release()


def own_endpoint(model: str, base_url: str | None = None, api_key: str | None = None) -> llm.Endpoint:
    """A judge's endpoint on one's own machine, where the environment fills in what is not given."""
    return llm.Endpoint(model, base_url or settings.base_url(), api_key or settings.api_key())


def server_name() -> str:
    """Where calls go unless another address is given."""
    return own_endpoint("").host


def cost_cap(max_cost: float | None, price: llm.Price | None, model: str) -> llm.Cap | None:
    if max_cost is None:
        return None
    if not 0 <= max_cost < float("inf"):
        raise InputError("The cost limit must be a number of dollars, 0 or more. Correct it or leave it out.")
    if price is None:
        raise InputError(f"A cost limit needs a price, and that of {model} is not known. Pass --price IN,OUT.")
    return llm.Cap(max_cost)


def parse_price(text: str) -> llm.Price:
    amounts = [number(part) for part in re.split("[,/]", text)]
    known = [amount for amount in amounts if amount is not None and amount >= 0]
    if len(amounts) != 2 or len(known) != 2:
        raise InputError("A price is two numbers: dollars for a million input and output tokens, as in 2.50/10.")
    return llm.Price(*known)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "an unknown amount"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
