"""What some work would take, found without spending or storing anything."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from leaderboard import llm
from leaderboard.calls.work import Work


@dataclass(frozen=True)
class Quote:
    """`pending` are the calls to pay for, and `failed` those that only `retry_failed` would make again."""

    work: Work
    total: int
    pending: tuple[llm.Request, ...]
    failed: tuple[llm.Request, ...]

    @property
    def cost(self) -> float | None:
        return estimated_cost(self.work, self.pending)

    @property
    def notes(self) -> list[str]:
        """What to tell whoever is about to pay."""
        return []

    @property
    def calls_words(self) -> str:
        paid = self.total - len(self.pending)
        return f"{len(self.pending):,} to make" + (f", {paid:,} already paid for" if paid else "")

    @property
    def basis(self) -> str:
        """What the estimate rests on."""
        price = "the batch price" if self.work.options.batch else "list price"
        return f"at {price}, if replies average {self.work.reply_tokens:,} tokens"


def quote(work: Work, keys: Collection[str] | None = None) -> Quote:
    """For all of the work's requests, or those with these keys."""
    keys = work.requests if keys is None else dict.fromkeys(keys)
    own = work.shelf.read(keys)
    pending, failed = work.outstanding(own | work.borrowable(own, keys), keys)
    return Quote(work, len(keys), tuple(pending), tuple(failed))


def estimated_cost(work: Work, requests: Sequence[llm.Request]) -> float | None:
    """In dollars, or None if there are calls to make at an unknown price."""
    if not requests:
        return 0.0
    if work.price is None:
        return None
    cost = work.price.cost(sum(request.input_tokens for request in requests), work.reply_tokens * len(requests))
    return cost * llm.BATCH_DISCOUNT if work.options.batch else cost
