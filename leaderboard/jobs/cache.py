"""What some work already has: its own replies, those of the owner's other jobs, and calls waiting in batches."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from leaderboard import llm
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.replies import Replies, Terms, usage, without_strangers
from leaderboard.jobs.work import Work


class ReplyCache:
    """Read from the job's log once, and never written to it. `replies` are those of `stored` that count."""

    def __init__(self, work: Work) -> None:
        self.work = work
        self.stored = work.log.stored() if work.stored is None else work.stored
        self.earlier_terms = work.log.terms()
        self.terms = self._terms()
        self.replies = self.counted(self.terms, self.stored)

    def counted(self, terms: Terms, stored: Replies) -> Replies:
        admitted = terms.admitted({key: records for key, records in stored.items() if key in self.work.requests})
        return without_strangers(self.work.model, admitted, terms.served_as)

    @property
    def displaces(self) -> bool:
        """Whether storing the terms would set aside replies that count now."""
        return not self.counted(self.earlier_terms, self.stored).keys() <= self.replies.keys()

    def lenders(self, keys: Collection[str]) -> list[AnyJob]:
        """The owner's other jobs that have any of these requests."""
        return [job for job, shared in self._sharing if not shared.isdisjoint(keys)] if keys else []

    @cached_property
    def _sharing(self) -> list[tuple[AnyJob, set[str]]]:
        work = self.work
        pool = work.store.pool(work.folder, work.owner, work.model, work.served_as)
        return [(job, job.log.announced() & work.requests.keys()) for job in pool]

    def borrowable(self, keys: Collection[str], terms: Terms | None = None) -> Replies:
        """Replies that the owner's other jobs have paid for and this one lacks."""
        terms = terms or self.terms
        unsettled, failed = self.work.outstanding(self.replies, keys)
        missing = {request.key for request in (*unsettled, *failed)}
        offers = [(lender.log.terms().since, lender.log.stored(missing)) for lender in self.lenders(missing)]
        # Once any job has asked for a call afresh, the older replies to it are lent by none.
        renewed: dict[str, float] = {}
        for since, stored in sorted(offers, key=lambda offer: offer[0]):
            renewed |= dict.fromkeys(stored, since)
        found: Replies = {}
        for _, stored in offers:
            for key, records in self.counted(terms, stored).items():
                had = {record.identity for record in self.stored.get(key, ())}
                new = [one for one in records if one.at >= renewed[key] and one.identity not in had]
                if len(new) > len(found.get(key, ())):
                    found[key] = [replace(one, reused=True) for one in new]
        # A deployment may have served another model to the other job.
        steady = without_strangers(self.work.model, _joined(self.replies, found), terms.served_as)
        return {key: records for key, records in found.items() if records[-1] in steady.get(key, ())}

    def with_borrowed(self, keys: Collection[str], terms: Terms | None = None) -> Replies:
        own = self.counted(terms, self.stored) if terms else self.replies
        return _joined(own, self.borrowable(keys, terms))

    def waiting_here(self) -> set[str]:
        return {key for batch in self.work.log.batches().entries() for key in batch.keys}

    def waiting_elsewhere(self, keys: Collection[str]) -> list[llm.SubmittedBatch]:
        """Other jobs' batches at this server, each with only those of `keys` that it would answer."""
        # A key with any stored reply may have had that from the same batch.
        wanted = set(keys) - self.stored.keys() - self.waiting_here()
        found = []
        for lender in () if self.terms.renewing else self.lenders(wanted):
            for batch in lender.log.batches().entries():
                if batch.belongs_to(self.work.server) and (shared := wanted.intersection(batch.keys)):
                    found.append(replace(batch, keys=tuple(sorted(shared))))
                    wanted -= shared
        return found

    def _terms(self) -> Terms:
        work, options, earlier = self.work, self.work.options, self.earlier_terms
        if options.payer.as_stored and self.stored and not options.fresh:
            return earlier
        same_server, afresh = earlier.names(work.server), work.since is not None
        spent = (usage(self.stored).cost or 0.0) + work.spent_elsewhere
        return Terms(
            model=work.model,
            address=work.server.address,
            any_server=options.reuse or (earlier.any_server and same_server and not afresh),
            since=max(earlier.since, work.since or 0.0),
            renewing=afresh or (earlier.renewing and same_server),
            max_tokens=options.max_tokens,
            cost_limit=None if options.max_cost is None else round(spent + options.max_cost, 10),
            price=options.price,
            own_key=options.payer.entered,
            command=work.command_id if afresh else earlier.command,
            served_as=work.served_as,
            provider=work.provider,
            owner="" if work.folder.kind.marker else work.owner,
        )


def _joined(first: Replies, second: Replies) -> Replies:
    return first | {key: [*first.get(key, ()), *records] for key, records in second.items()}
