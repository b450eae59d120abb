"""How far a job's calls have come."""

import time
from dataclasses import dataclass

from leaderboard.calls.money import dollars

# Calls before their cost says anything about the rest.
_FEWEST = 10


@dataclass(frozen=True)
class Progress:
    """`done` includes the `earlier` calls, which were made before these. `failed` leaves those out.

    `cost` is the whole sitting's, of which `cost_before` went to its earlier waves.
    """

    total: int
    done: int
    earlier: int
    cost: float | None
    started: float
    failed: int = 0
    cost_before: float = 0.0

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
