"""How a job's calls are to be made. The command line, Python, the page and its API all fill this in."""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Annotated

from leaderboard import llm, settings
from leaderboard.errors import InputError, Remedy
from leaderboard.jobs.payer import MODEL_ADDRESS, Payer, find_payer
from leaderboard.options import Option
from leaderboard.tables import number

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
MOST_OUTPUT_TOKENS = 1_000_000
MOST_CONCURRENCY = 1024


def parse_price(text: str) -> llm.Price:
    amounts = [number(part) for part in re.split("[,/]", text)]
    known = [amount for amount in amounts if amount is not None and amount >= 0]
    if len(amounts) != 2 or len(known) != 2:
        raise InputError("A price is two numbers: dollars for a million input and output tokens, as in 2.50/10.")
    return llm.Price(known[0], known[1])


def dollars(amount: float | None) -> str:
    if amount is None:
        return "an unknown amount"
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"


@dataclass(frozen=True)
class CallOptions:
    """The first three are as typed. Calls go by the `payer`, which `for_judge` or `for_model` makes of them."""

    base_url: Annotated[
        str | None,
        Option("An OpenAI-compatible server, or hf. Default: the environment’s, then OpenAI.", "URL"),
    ] = field(default=None, repr=False)
    api_key: Annotated[str | None, Option("That server’s key.", flag=False)] = field(default=None, repr=False)
    key_variable: Annotated[str | None, Option("The environment variable with that server’s key.", "NAME")] = field(
        default=None, repr=False
    )
    bill_to: Annotated[str | None, Option("The organisation that pays on the Hub’s router.", "NAME")] = None
    served_as: Annotated[str | None, Option("That server’s name for the model, such as a deployment’s.", "NAME")] = None
    price: Annotated[llm.Price | None, Option("Dollars for a million input and output tokens.", "IN,OUT")] = None
    max_cost: Annotated[float | None, Option("The most to spend. Default: twice the estimate.", "USD")] = None
    concurrency: Annotated[int | None, Option("Calls at once. Default: adapts to the server.", "N")] = None
    batch: Annotated[bool, Option("Use OpenAI’s Batch API: half the price, within 24 hours.")] = False
    retry_failed: Annotated[bool, Option("Pay to ask again where the reply was unusable.")] = False
    max_tokens: Annotated[
        int | None, Option("The output limit, reasoning included. Default: the preset’s, or the paper’s 4,096.", "N")
    ] = None
    reasoning_effort: Annotated[str | None, Option(f"{', '.join(EFFORTS)}. Default: the model’s own.", "E")] = None
    reuse: Annotated[bool, Option("Use the stored replies, though the server or its weights may differ.")] = False
    fresh: Annotated[bool, Option("Ask everything again. The old replies are kept, but do not count.")] = False
    payer: Payer = field(default_factory=Payer)

    def __post_init__(self) -> None:
        object.__setattr__(self, "price", _price(self.price))
        object.__setattr__(self, "reasoning_effort", (self.reasoning_effort or "").strip().lower() or None)
        object.__setattr__(self, "served_as", (self.served_as or "").strip() or None)
        object.__setattr__(self, "bill_to", (self.bill_to or "").strip() or None)
        if self.bill_to and not re.fullmatch(r"[\w.-]{1,96}", self.bill_to, re.ASCII):
            raise InputError("That is no organisation’s name. Write it as in its address on the Hub.")
        if self.base_url is not None and not self.base_url.strip():
            # An unset shell variable must not turn into a call to OpenAI.
            raise InputError("--base-url is empty. Give the server’s address, or leave the option out.")
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise InputError("The cost limit must be a number of dollars, 0 or more. Correct it or leave it out.")
        if self.concurrency is not None and not 1 <= self.concurrency <= MOST_CONCURRENCY:
            raise InputError(f"Concurrency must be from 1 to {MOST_CONCURRENCY:,}. Correct it or leave it out.")
        if self.max_tokens is not None and not 1 <= self.max_tokens <= MOST_OUTPUT_TOKENS:
            raise InputError(f"The output limit must be from 1 to {MOST_OUTPUT_TOKENS:,} tokens. Correct it.")
        if self.reasoning_effort not in {None, *EFFORTS}:
            raise InputError(f"That is no reasoning effort. Give one of {', '.join(EFFORTS)}.")
        if self.reuse and self.fresh:
            remedy = Remedy("Pass only one of --reuse and --fresh.", "Choose one of the two.")
            raise InputError("Stored replies cannot be both reused and asked for again.", remedy)

    def for_judge(self) -> "CallOptions":
        """On one's own machine, with the judge's address and key from the environment where none is given."""
        address = self.base_url or settings.base_url()
        payer = find_payer(address, self.api_key, self.key_variable)
        return self.paid_by(replace(payer, as_stored=not (address or payer.server.api_key)))

    def for_model(self, *, default: str | None = None, only_server: bool = True) -> "CallOptions":
        """For a model under test, whose address and key are apart from the judge's.

        A key that has no address in the environment belongs to the command's server, if that is its `only_server`.
        """
        own = settings.text(MODEL_ADDRESS)
        address = self.base_url or own or default
        key_at = [own] if own else [address or ""] if only_server else []
        return self.paid_by(find_payer(address, self.api_key, self.key_variable, model_key_at=key_at))

    def paid_by(self, payer: Payer) -> "CallOptions":
        return replace(self, payer=payer.billing(self.bill_to))

    def cap(self) -> llm.Cap | None:
        """A new budget of `max_cost` dollars. Work that shares it shares the limit."""
        return None if self.max_cost is None else llm.Cap(self.max_cost)


def _price(given: object) -> llm.Price | None:
    """People type it, and programs give a pair."""
    if isinstance(given, llm.Price):
        return given
    return parse_price("/".join(map(str, given)) if isinstance(given, tuple | list) else str(given)) if given else None
