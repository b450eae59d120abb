"""What some work already has: its own replies, those of the owner's other jobs, and calls waiting in batches."""

import dataclasses
import time
from collections.abc import Collection

from leaderboard import llm
from leaderboard.calls.records import Record, Replies, usage
from leaderboard.calls.served import without_strangers
from leaderboard.calls.shelf import Shelf
from leaderboard.calls.terms import Terms
from leaderboard.calls.work import Work


class Stock:
    """Read from the shelf once, and never written to it. `replies` are those of `stored` that count under `terms`."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.stored = work.shelf.stored()
        self.earlier_terms = work.shelf.terms()
        self.terms = self._terms()
        self.replies = self.counted(self.terms, self.stored)

    def counted(self, terms: Terms, stored: Replies) -> Replies:
        admitted = terms.admitted({key: records for key, records in stored.items() if key in self.work.requests})
        return without_strangers(self.work.model, admitted)

    @property
    def displaces(self) -> bool:
        """Whether storing the terms would set aside replies that count now."""
        return not self.counted(self.earlier_terms, self.stored).keys() <= self.replies.keys()

    def borrowable(self, keys: Collection[str], terms: Terms | None = None) -> Replies:
        """Replies that the owner's other jobs have paid for and this one lacks."""
        terms = terms or self.terms
        unsettled, failed = self.work.outstanding(self.replies, keys)
        missing = {request.key for request in (*unsettled, *failed)}
        offers = [(lender.terms().since, lender.stored(missing)) for lender in self.work.shelf.lenders(missing)]
        # Once any job has asked for a call afresh, the older replies to it are lent by none.
        renewed: dict[str, float] = {}
        for since, stored in sorted(offers, key=lambda offer: offer[0]):
            renewed |= dict.fromkeys(stored, since)
        found: Replies = {}
        for _, stored in offers:
            for key, records in self.counted(terms, stored).items():
                had = {_identity(record) for record in self.stored.get(key, ())}
                new = [one for one in records if one.at >= renewed[key] and _identity(one) not in had]
                if len(new) > len(found.get(key, ())):
                    found[key] = [dataclasses.replace(one, reused=True) for one in new]
        # A deployment may have served another model to the other job.
        steady = without_strangers(self.work.model, _joined(self.replies, found))
        return {key: records for key, records in found.items() if records[-1] in steady.get(key, ())}

    def with_borrowed(self, keys: Collection[str], terms: Terms | None = None) -> Replies:
        own = self.counted(terms, self.stored) if terms else self.replies
        return _joined(own, self.borrowable(keys, terms))

    def waiting_here(self) -> set[str]:
        return {key for batch in _batches(self.work.shelf) for key in batch.keys}

    def waiting_elsewhere(self, keys: Collection[str]) -> list[llm.SubmittedBatch]:
        """Other jobs' batches at this server, each with only those of `keys` that it would answer."""
        # A key with any stored reply may have had that from the same batch.
        wanted = set(keys) - self.stored.keys() - self.waiting_here()
        found = []
        for lender in () if self.terms.renewing else self.work.shelf.lenders(wanted):
            for batch in _batches(lender):
                if batch.belongs_to(self.work.endpoint) and (shared := wanted.intersection(batch.keys)):
                    found.append(dataclasses.replace(batch, keys=tuple(sorted(shared))))
                    wanted -= shared
        return found

    def _terms(self) -> Terms:
        options, endpoint, earlier = self.work.options, self.work.endpoint, self.earlier_terms
        if options.as_stored and self.stored and not options.fresh:
            return earlier
        same_server = earlier.names(endpoint)
        # A fresh round that was interrupted goes on, so that repeating its command pays for nothing twice.
        renewing = earlier.renewing and same_server
        spent = usage(self.stored).cost or 0.0
        return Terms(
            model=self.work.model,
            address=endpoint.address,
            any_server=options.reuse or (earlier.any_server and same_server and not options.fresh),
            since=time.time() if options.fresh and not renewing else earlier.since,
            renewing=options.fresh or renewing,
            max_tokens=options.max_tokens,
            cost_limit=None if options.max_cost is None else spent + options.max_cost,
            own_key=options.own_key,
        )


def known(work: Work) -> Replies:
    """The replies that count for the work and need no call, borrowed ones included."""
    return Stock(work).with_borrowed(work.requests)


def remember(work: Work) -> None:
    """Store how the work is started, unless that would set replies aside. The caller holds the shelf's lock."""
    stock = Stock(work)
    if not stock.displaces:
        work.shelf.keep_terms(stock.terms)


def _batches(shelf: Shelf) -> list[llm.SubmittedBatch]:
    return llm.Journal(shelf.journal).entries()


def _identity(record: Record) -> tuple[object, ...]:
    """The same for a reply and its borrowed copies."""
    return record.reply, record.server, record.at, record.final


def _joined(first: Replies, second: Replies) -> Replies:
    return first | {key: [*first.get(key, ()), *records] for key, records in second.items()}
