"""A job goes on as it was started: at the same server, with the same kind of key and under the same cost limit."""

import dataclasses
from dataclasses import dataclass

from leaderboard import llm, settings
from leaderboard.calls import CallOptions, dollars, usage
from leaderboard.calls.records import every_record
from leaderboard.calls.shelf import Shelf
from leaderboard.errors import InputError
from leaderboard.hosting.desk import Desk, Payment, is_usual_server
from leaderboard.hosting.policy import confirm


@dataclass(frozen=True)
class Kept:
    """How a job was started. `address` is empty where the usual server will do, or the host chooses it.

    `host` is empty if it is not known. `cost_limit` is for the whole job, of which `spent` is gone.
    """

    address: str
    host: str
    own_key: bool
    cost_limit: float | None
    spent: float
    max_tokens: int | None

    @property
    def left(self) -> float | None:
        return None if self.cost_limit is None else max(0.0, self.cost_limit - self.spent)

    def filling(self, wanted: CallOptions) -> CallOptions:
        """The options with the server and the output limit that they leave out."""
        return dataclasses.replace(
            wanted, base_url=wanted.base_url or self.address, max_tokens=wanted.max_tokens or self.max_tokens
        )


def kept(desk: Desk, shelf: Shelf) -> Kept:
    terms, stored = shelf.terms(), shelf.stored()
    if terms.address is None:  # The first release stored only each reply's host.
        address, host = "", next((record.server for record in every_record(stored) if record.server), "")
    else:
        server = llm.Endpoint("", terms.address)
        # The environment's address may hold credentials, which the stored one lacks.
        chosen_here = desk.policy.public or is_usual_server(terms.address)
        address, host = "" if chosen_here else terms.address or server.bases[0], server.host
    return Kept(address, host, terms.own_key, terms.cost_limit, usage(stored).cost or 0.0, terms.max_tokens)


def continued(desk: Desk, shelf: Shelf, payment: Payment, confirmed: str | None) -> Payment:
    """The payment for the rest of a job, once the visitor has agreed to another server or key.

    A form's cost limit is for the whole job. That of a script, which has nothing `confirmed`, is for this sitting.
    """
    before = kept(desk, shelf)
    if confirmed is None:
        left = before.left if payment.max_cost is None else payment.max_cost
    else:
        left = dataclasses.replace(before, cost_limit=payment.max_cost).left
    if left == 0 and before.spent:
        raise InputError(f"{dollars(before.spent)} has been spent, which uses up the cost limit. Raise the limit.")
    confirm(changes(desk, shelf, payment), confirmed)
    return Payment(payment.api_key, payment.base_url.strip() or before.address, left)


def changes(desk: Desk, shelf: Shelf, payment: Payment) -> str:
    """How the server or the key would differ from those that a job was started with. No address means the same."""
    before = kept(desk, shelf)
    address = desk.address(payment.base_url.strip() or before.address)
    moving = other_server(desk, shelf, address)
    falls_back = not desk.policy.public and settings.api_key() and is_usual_server(address)
    if before.own_key and falls_back and not payment.api_key.strip():
        key = "It was started with a key that you entered. With none, it spends the one in OPENAI_API_KEY."
        return f"{moving} {key}".strip()
    return moving


def other_server(desk: Desk, shelf: Shelf, address: str | None) -> str:
    """What to say if a job was started on another server than this one."""
    before, terms, server = kept(desk, shelf), shelf.terms(), llm.Endpoint("", address)
    stays = llm.same_host(before.host, server.host) if terms.address is None else terms.names(server)
    if stays or not before.host or not server.host:
        return ""
    again = " The replies so far are then paid for again, unless you choose to reuse them." if shelf.read() else ""
    started = before.address or before.host
    return f"This was started on {started}. The key and the calls would now go to {server.place}.{again}"
