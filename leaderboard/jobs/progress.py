"""How far a job's calls have come, and how a front end steers it."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from leaderboard import llm
from leaderboard.jobs.options import dollars

# Calls before their cost says anything about the rest.
_FEWEST = 10


@dataclass(frozen=True)
class Progress:
    """`done` includes the `earlier` calls, which were made before these. `failed` leaves those out.

    `cost` is the whole command's, of which `cost_before` went to its earlier waves.
    """

    total: int
    done: int
    earlier: int
    cost: float | None
    started: float
    failed: int = 0
    cost_before: float = 0.0

    def after(self, reply: llm.Reply, *, done: bool, failed: bool) -> "Progress":
        cost = None if self.cost is None else self.cost + (reply.cost or 0)
        return replace(self, done=self.done + done, failed=self.failed + failed, cost=cost)

    @property
    def seconds_left(self) -> float | None:
        made = self.done - self.earlier
        return (time.monotonic() - self.started) / made * (self.total - self.done) if made else None

    @property
    def projected(self) -> float | None:
        """What `cost` will come to if the remaining calls cost what these have."""
        made = self.done - self.earlier
        if self.cost is None or made < _FEWEST:
            return None
        return self.cost + (self.cost - self.cost_before) / made * (self.total - self.done)

    @property
    def words(self) -> str:
        parts = [f"{self.done:,} of {self.total:,} calls"]
        if self.failed:
            parts.append(f"{self.failed:,} failed")
        if self.cost is not None:
            parts.append(f"{dollars(self.cost)} so far")
        if self.projected and self.done < self.total:
            parts.append(f"heading for {dollars(self.projected)}")
        if left := self.seconds_left:
            parts.append(f"about {left:.0f} s left" if left < 90 else f"about {left / 60:.0f} min left")
        return ", ".join(parts)


@dataclass(frozen=True)
class Controls:
    """The front end's hold on a running job. `replay` gives recorded replies in place of a server's."""

    budget: llm.Budget | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    on_notice: Callable[[str], None] = lambda notice: None
    on_progress: Callable[[Progress], object] = lambda progress: None
    replay: Callable[[llm.Request], llm.Reply] | None = None
    limit: llm.Budget | None = None  # The user's own part of a `budget` that also holds a host's cap.
