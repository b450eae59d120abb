"""A job goes on as it was started: at the same server, with the same kind of key and under the same cost limit."""

from dataclasses import dataclass, replace

from leaderboard import llm
from leaderboard.jobs import CallOptions, Terms, usage
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.payer import JUDGE_KEY, Payer, usual_server
from leaderboard.jobs.replies import every_record
from leaderboard.service.policy import Policy


@dataclass(frozen=True)
class Started:
    """`address` is empty where the usual server will do, or the host chooses it. `host` is empty if it is not known."""

    terms: Terms
    address: str
    host: str
    spent: float
    has_replies: bool

    @classmethod
    def of(cls, log: ReplyLog, policy: Policy, spent_elsewhere: float = 0.0) -> "Started":
        terms, stored = log.terms(), log.stored()
        if terms.address is None:  # The first release stored only each reply's host.
            address, host = "", next((record.server for record in every_record(stored) if record.server), "")
        else:
            server = llm.Server("", terms.address)
            # The environment's address may hold credentials, which the stored one lacks.
            chosen_here = policy.public or server.place == usual_server().place
            address, host = "" if chosen_here else terms.address or server.bases[0], server.host
        return cls(terms, address, host, (usage(stored).cost or 0.0) + spent_elsewhere, bool(log.counted(stored)))

    def for_next_job(self) -> "Started":
        """A job that follows this one goes to the same server, under limits of its own."""
        terms = replace(self.terms, cost_limit=None, max_tokens=None, price=None)
        return replace(self, terms=terms, spent=0.0, has_replies=False)

    def left_of(self, limit: float | None) -> float | None:
        """Of a cost limit for the whole job."""
        return None if limit is None else max(0.0, limit - self.spent)

    def at_same_server(self, wanted: CallOptions) -> CallOptions:
        return replace(wanted, base_url=wanted.base_url or self.address or None)

    def filling(self, wanted: CallOptions) -> CallOptions:
        """The options with the server, its name for the model, the output limit and the price that they leave out."""
        calls, terms = self.at_same_server(wanted), self.terms
        served_as = calls.served_as or (terms.served_as if terms.names(llm.Server("", calls.base_url)) else None)
        max_tokens, price = calls.max_tokens or terms.max_tokens, calls.price or terms.price
        return replace(calls, served_as=served_as, max_tokens=max_tokens, price=price)

    def other_server(self, server: llm.Server) -> str:
        """What to ask if the job was started on another server than this one."""
        stays = llm.same_host(self.host, server.host) if self.terms.address is None else self.terms.names(server)
        if stays or not self.host or not server.host:
            return ""
        again = " The replies so far are then paid for again, unless you choose to reuse them." * self.has_replies
        started = self.address or self.host
        return f"This was started on {started}. The key and the calls would now go to {server.place}.{again}"

    def other_key(self, payer: Payer) -> str:
        if self.terms.own_key and payer.server.api_key and not (payer.entered or payer.sponsored or payer.at_router):
            return f"It was started with a key that you entered. With none, it spends the one in {JUDGE_KEY}."
        return ""
