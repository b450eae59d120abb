"""What some work would take, found without spending or storing anything, and keeping a job to what was agreed."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from leaderboard import llm
from leaderboard.jobs.cache import ReplyCache
from leaderboard.jobs.options import dollars
from leaderboard.jobs.replies import Replies, every_record
from leaderboard.jobs.work import Work
from leaderboard.text import counted, listed

_MOST_ROUNDS = 100
# The replies that an estimate learns from: fewer may only raise it, and more would only slow it.
_ENOUGH_REPLIES, _MOST_REPLIES = 10, 200


@dataclass(frozen=True)
class Quote:
    """`pending` has the keys of the calls to pay for, and `waiting` counts those that a batch has yet to return.

    `failed` counts the calls that got no usable reply and are not asked again. `basis` is what `cost` rests on.
    """

    total: int
    pending: tuple[str, ...]
    failed: int
    waiting: int
    cost: float | None
    basis: str
    reuse_notes: tuple[str, ...]
    limit_notes: tuple[str, ...]

    @property
    def needs_server(self) -> bool:
        return bool(self.pending or self.waiting)

    @property
    def paid(self) -> int:
        return self.total - len(self.pending) - self.waiting

    @property
    def notes(self) -> list[str]:
        """What to tell whoever is about to pay."""
        return [*self.reuse_notes, *self.limit_notes]

    @property
    def calls_words(self) -> str:
        parts = [f"{len(self.pending):,} to make"]
        if self.paid:
            parts.append(f"{self.paid:,} already paid for")
        if self.waiting:
            parts.append(f"{self.waiting:,} waiting in a batch")
        return ", ".join(parts)

    @property
    def cost_words(self) -> str:
        if self.cost is None:
            return "not known, for want of a price (--price IN,OUT)"
        return f"{dollars(self.cost)} {self.basis}" if self.cost else dollars(self.cost)


@dataclass(frozen=True)
class _Estimator:
    """What a call is expected to cost. `input_factor` is the server's count of tokens over ours."""

    price: llm.Price
    reply_tokens: int
    input_factor: float = 1.0
    learnt_from: int = 0

    def cost(self, request: llm.Request) -> float:
        return self.price.likely_cost(round(request.input_tokens * self.input_factor), self.reply_tokens)


def quote(work: Work, keys: Collection[str] | None = None) -> Quote:
    """For all of the work's requests, or those with these keys."""
    keys = work.requests if keys is None else dict.fromkeys(keys)
    cache = ReplyCache(work)
    unanswered, failed = work.outstanding(cache.with_borrowed(keys), keys)
    elsewhere = cache.waiting_elsewhere([request.key for request in unanswered])
    waiting = cache.waiting_here().union(*(batch.keys for batch in elsewhere))
    pending = [request for request in unanswered if request.key not in waiting]
    estimator = _estimator(work, cache.replies) if pending else None
    costs = [estimator.cost(request) for request in pending] if estimator else []
    pending_keys = tuple(request.key for request in pending)
    return Quote(
        total=len(keys),
        pending=pending_keys,
        failed=len(failed),
        waiting=len(unanswered) - len(pending),
        cost=None if pending and not estimator else math.fsum(costs),
        basis=_basis(work, estimator),
        reuse_notes=tuple(_reuse_notes(cache, keys, pending_keys)),
        limit_notes=tuple(_limit_notes(work, pending, costs, estimator.price)) if estimator else (),
    )


def joint_quote(quotes: Sequence[Quote], limit: float | None) -> Quote:
    """Of several jobs under one cost limit, which each quote alone would compare with only its own part."""
    cost, limit_notes = math.fsum(one.cost or 0 for one in quotes), [note for one in quotes for note in one.limit_notes]
    if limit is not None and cost > limit:
        short = f"The cost limit of {dollars(limit)} is below the estimate of {dollars(cost)}, so expect to stop early."
        limit_notes = [short]
    return Quote(
        total=sum(one.total for one in quotes),
        pending=tuple(key for one in quotes for key in one.pending),
        failed=sum(one.failed for one in quotes),
        waiting=sum(one.waiting for one in quotes),
        cost=None if any(one.cost is None for one in quotes) else cost,
        basis=quotes[-1].basis if quotes else "",
        reuse_notes=tuple(dict.fromkeys(note for one in quotes for note in one.reuse_notes)),
        limit_notes=tuple(dict.fromkeys(limit_notes)),
    )


def _estimator(work: Work, replies: Replies) -> _Estimator | None:
    """From the job's own replies so far, or else from our assumptions."""
    if work.price is None:
        return None
    price = work.price.times(llm.BATCH_DISCOUNT) if work.options.batch else work.price
    assumed = _Estimator(price, work.likely_reply_tokens)
    records = [record for record in every_record(replies) if record.reply.input_tokens][:_MOST_REPLIES]
    if not records:
        return assumed
    requests = [work.requests[record.key] for record in records]
    factor = sum(record.reply.input_tokens for record in records) / sum(one.input_tokens for one in requests)
    learnt = _Estimator(price, round(fmean(record.reply.output_tokens for record in records)), factor, len(records))
    dearer = learnt.cost(requests[0]) > assumed.cost(requests[0])
    return learnt if dearer or len(records) >= _ENOUGH_REPLIES else assumed


def _basis(work: Work, estimator: _Estimator | None) -> str:
    price = "the batch price" if work.options.batch else "list price"
    if estimator and estimator.learnt_from:
        return f"at {price}, going by the replies so far, which average {counted(estimator.reply_tokens, 'token')}"
    return f"at {price}, if replies average {work.likely_reply_tokens:,} tokens"


def _limit_notes(work: Work, pending: Sequence[llm.Request], costs: Sequence[float], price: llm.Price) -> Iterator[str]:
    limit, cost = work.options.max_cost, math.fsum(costs)
    if limit is None or not cost:
        return
    if limit < cost:
        yield (
            f"The cost limit of {dollars(limit)} is below the estimate of {dollars(cost)}, so expect to stop "
            f"at about {limit / cost:.0%} of the calls. Resuming with a higher limit makes the rest."
        )
    if work.options.batch:
        worst = [llm.worst_case_in_batch(request, price, work.model) for request in pending]
        if (rounds := _rounds(worst, costs, limit)) > 1:
            yield (
                f"A batch cannot be stopped, so it holds only the calls whose worst case fits the limit. Expect "
                f"{'over ' if rounds == _MOST_ROUNDS else 'about '}{rounds} rounds of up to 24 hours each. "
                f"A limit of {dollars(math.ceil(sum(worst) * 100 + 1) / 100)} makes it one round, at the same "
                "likely cost. A lower output limit means fewer rounds too."
            )


def _rounds(worst: Sequence[float], likely: Sequence[float], limit: float) -> int:
    """How many batches in a row it takes to make the calls, or to reach the limit."""
    rounds = made = 0
    while made < len(worst) and worst[made] <= limit and rounds < _MOST_ROUNDS:
        room, rounds = limit, rounds + 1
        while made < len(worst) and worst[made] <= room:
            room, limit, made = room - worst[made], limit - likely[made], made + 1
    return rounds


def _reuse_notes(cache: ReplyCache, keys: Collection[str], pending: Sequence[str]) -> Iterator[str]:
    """What becomes of stored replies that are not simply reused."""
    work, terms = cache.work, cache.terms
    if not terms.renewing:
        yield from _other_servers(cache, keys, pending)
    elif terms.since == cache.earlier_terms.since:
        if pending:
            yield "This goes on from where it stopped. Replies from before it began do not count."
    elif work.options.fresh:
        yield "Every call is asked again. Replies from before are kept, but no longer count."
    elif older := cache.with_borrowed(pending, replace(terms, since=cache.earlier_terms.since)):
        yield (
            f"{len(older.keys() & pending):,} of these calls have replies from before. The server may hold other "
            "weights by now, so they are asked again. If it is the same model, choose to reuse them (--reuse)."
        )


def _other_servers(cache: ReplyCache, keys: Collection[str], pending: Sequence[str]) -> Iterator[str]:
    terms, server, as_stored = cache.terms, cache.work.server, cache.work.options.payer.as_stored
    wanted = keys if terms.any_server or as_stored else pending
    replies = cache.with_borrowed(wanted, replace(terms, any_server=True)) if wanted else {}
    here = replace(terms, address=server.address, any_server=False).admitted(replies)
    others = {key: replies[key] for key in wanted if key in replies and key not in here}
    if not others:
        return
    servers = listed(
        sorted({record.provider or record.server + (record.path or "") for record in every_record(others)})
    )
    if as_stored and cache.stored:
        yield f"No server is named, so the stored replies from {servers} stand."
    elif terms.any_server:
        giver = terms.provider or server.host
        yield f"{len(others):,} replies from {servers} are reused, as if {giver} had given them."
    else:
        yield (
            f"{len(others):,} of these calls have replies from another server, {servers}. They are kept, but not "
            "used. If both servers run the same model, choose to reuse them (--reuse)."
        )


@dataclass(frozen=True)
class Allowance:
    """What was agreed to: a job makes no more calls than its quote, and stops at twice its estimate.

    `calls` leaves out second tries. `cost` applies where the user has set no limit, and is None without a price.
    """

    calls: int
    cost: float | None

    @classmethod
    def of(cls, quote: Quote) -> "Allowance":
        return cls(len(quote.pending), quote.cost and 2 * quote.cost)


class Spending:
    """Keeps a job within its allowance. A limit that the user set is a `llm.Budget`, which holds to the cent."""

    def __init__(self, allowance: Allowance, price: llm.Price | None, *, has_limit: bool) -> None:
        self._allowance, self._price = allowance, price
        self._limit = math.inf if has_limit or not allowance.cost else allowance.cost
        self._keys: set[str] = set()
        self._replies = 0
        self._spent = self._at_list_price = 0.0

    def admit(self, keys: Collection[str]) -> str | None:
        """Take on these calls, or say why they may not be made."""
        calls = len(self._keys.union(keys))
        if calls > self._allowance.calls:
            return (
                f"Stopped: this now takes {calls:,} calls, and {self._allowance.calls:,} were agreed to. Stored "
                "replies have gone since the estimate. Resume to see a new one."
            )
        self._keys.update(keys)
        return None

    def saw(self, key: str, reply: llm.Reply) -> None:
        """A batch that was submitted before is no part of the estimate."""
        if key in self._keys and self._price and reply.cost:
            self._replies += 1
            self._spent += reply.cost
            self._at_list_price += self._price.cost(reply.input_tokens, reply.output_tokens)

    def objection(self) -> str | None:
        if self._spent < self._limit:
            return None
        return (
            f"Stopped: the calls have cost {dollars(self._spent)}, twice the estimate. The replies are kept. Resume "
            "to get a new estimate from them, and to go on."
        )

    def affordable(self, discount: float = 1.0) -> float:
        """How many more calls reach the limit, if they are like those so far."""
        if self._limit == math.inf or not self._at_list_price:
            return math.inf
        each = self._at_list_price / self._replies * discount
        return max(1, math.ceil((self._limit - self._spent) / each))
