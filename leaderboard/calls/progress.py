"""How far a job's calls have come."""

import dataclasses
import time
from dataclasses import dataclass

from leaderboard import llm
from leaderboard.calls.money import dollars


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
