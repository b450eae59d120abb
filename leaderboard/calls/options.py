"""How a job's calls are to be made. The page, the command line and the Python API all fill this in."""

import dataclasses
import math
from dataclasses import dataclass, field

from leaderboard import llm, settings
from leaderboard.errors import InputError


@dataclass(frozen=True)
class CallOptions:
    """Where `price` and `max_tokens` are None, the model's preset gives them."""

    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    price: llm.Price | None = None
    max_cost: float | None = None
    concurrency: int | None = None
    batch: bool = False
    retry_failed: bool = False
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise InputError("The cost limit must be a number of dollars, 0 or more. Correct it or leave it out.")

    def with_environment(self) -> "CallOptions":
        """On one's own machine, the judge's address and key in the environment fill in what is not given."""
        return dataclasses.replace(
            self, base_url=self.base_url or settings.base_url(), api_key=self.api_key or settings.api_key()
        )

    def cap(self) -> llm.Cap | None:
        """A new budget of `max_cost` dollars. Work that shares it shares the limit."""
        return None if self.max_cost is None else llm.Cap(self.max_cost)


def server_name() -> str:
    """Where a judge's calls go unless another address is given."""
    return llm.Endpoint("", settings.base_url()).host
