"""How a job's calls are to be made. The page, the command line and the Python API all fill this in."""

import dataclasses
import math
from dataclasses import dataclass, field

from leaderboard import llm, settings
from leaderboard.errors import InputError, Remedy

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
MOST_OUTPUT_TOKENS = 1_000_000


@dataclass(frozen=True)
class CallOptions:
    """Where `price` and `max_tokens` are None, the model's preset gives them.

    `reuse` lets another server's replies count, and `fresh` none from before. With `as_stored`, no server was named,
    so the one that the stored replies came from stands. `own_key` and `sponsored` say whose key pays.
    """

    base_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    price: llm.Price | None = None
    max_cost: float | None = None
    concurrency: int | None = None
    batch: bool = False
    retry_failed: bool = False
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    reuse: bool = False
    fresh: bool = False
    as_stored: bool = False
    own_key: bool = False
    sponsored: bool = False

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise InputError("The cost limit must be a number of dollars, 0 or more. Correct it or leave it out.")
        if self.max_tokens is not None and not 1 <= self.max_tokens <= MOST_OUTPUT_TOKENS:
            raise InputError(f"The output limit must be from 1 to {MOST_OUTPUT_TOKENS:,} tokens. Correct it.")
        object.__setattr__(self, "reasoning_effort", (self.reasoning_effort or "").strip().lower() or None)
        if self.reasoning_effort not in {None, *EFFORTS}:
            raise InputError(f"That is no reasoning effort. Give one of {', '.join(EFFORTS)}.")
        if self.reuse and self.fresh:
            remedy = Remedy("Pass only one of --reuse and --fresh.", "Choose one of the two.")
            raise InputError("Stored replies cannot be both reused and asked for again.", remedy)

    def with_environment(self) -> "CallOptions":
        """On one's own machine, the judge's address and key in the environment fill in what is not given."""
        base_url, api_key = self.base_url or settings.base_url(), self.api_key or settings.api_key()
        return dataclasses.replace(self, base_url=base_url, api_key=api_key, as_stored=not (base_url or api_key))

    def cap(self) -> llm.Cap | None:
        """A new budget of `max_cost` dollars. Work that shares it shares the limit."""
        return None if self.max_cost is None else llm.Cap(self.max_cost)


def server_name() -> str:
    """Where a judge's calls go unless another address is given."""
    return llm.Endpoint("", settings.base_url()).host
