"""What every command that pays for calls does: show the estimate, ask, and show progress."""

import contextlib
from collections.abc import Iterator, Sequence

from leaderboard.calls import CallOptions, Controls, Quote, Usage, dollars
from leaderboard.cli.terminal import Meter, confirm_spending, say


def quote_words(quote: Quote) -> str:
    return f"Calls: {quote.calls_words}\nEstimated cost: {cost_words(quote.cost, quote.basis)}"


def cost_words(cost: float | None, basis: str) -> str:
    if cost is None:
        return "not known; pass --price IN,OUT to see it"
    return f"{dollars(cost)} {basis}" if cost else dollars(cost)


def usage_words(usage: Usage) -> str:
    about = "about " if usage.estimated else ""
    cost = "price not known" if usage.cost is None else about + dollars(usage.cost)
    reused = f" {usage.reused:,} calls were reused from earlier runs." if usage.reused else ""
    return f"Used in all: {about}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out, {cost}.{reused}"


def agree(quotes: Sequence[Quote], yes: bool, server: str = "") -> None:
    """Returns if there is nothing to pay, or the user agrees to pay it. `server` says more than the host's name."""
    for quote in quotes:
        quote.work.check_cap()
    if paying := [quote.work for quote in quotes if quote.needs_server]:
        for work in paying:
            work.check()
        say(f"Server: {server or ', '.join(dict.fromkeys(work.endpoint.host for work in paying))}")
        if any(quote.pending for quote in quotes):
            confirm_spending(yes)


@contextlib.contextmanager
def controlled(options: CallOptions) -> Iterator[Controls]:
    """One cap and one progress bar for all the calls of a command."""
    with Meter() as meter:
        yield Controls(options.cap(), on_notice=say, on_progress=meter.calls)
