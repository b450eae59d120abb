"""What every command that pays for calls does: show the estimate, ask, and show progress."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from leaderboard.cli.terminal import confirm_spending, progress_bar, say
from leaderboard.jobs import CallOptions, Controls, Plan, Quote, Usage, dollars
from leaderboard.jobs.payer import Payer
from leaderboard.jobs.plan import AnyPlan

Result = TypeVar("Result")


def carry_out(plan: Plan[Any, Result], yes: bool, total: str = "") -> Result:
    say(plan_words(plan, total))
    plan.check()
    agree(plan.quote, plan.payers or [plan.work.options.payer], yes)
    with controlled(plan.work.options) as controls:
        return plan.run(controls)


def plan_words(plan: AnyPlan, total: str = "") -> str:
    """A `total` takes the place of the calls and the cost."""
    estimate = plan.facts() if total else plan.estimate()
    if plan.board:
        estimate["Board"] = f"{plan.board} ({estimate['Board']})"
    lines = [f"Note: {finding}" for finding in plan.findings] + [f"{name}: {words}" for name, words in estimate.items()]
    return "\n".join([*lines, total]).strip()


def total_words(quotes: Sequence[Quote], basis: str) -> str:
    cost, calls = sum(quote.cost or 0 for quote in quotes), sum(len(quote.pending) for quote in quotes)
    unknown = sum(len(quote.pending) for quote in quotes if quote.cost is None)
    if unknown and unknown == calls:
        return f"In all: {calls:,} calls. Estimated cost: {next(one for one in quotes if one.cost is None).cost_words}"
    more = f", and {unknown:,} calls whose price is not known" if unknown else ""
    return f"In all: {calls:,} calls. Estimated cost: {dollars(cost)}{f' {basis}' if cost else ''}{more}"


def usage_words(usage: Usage) -> str:
    about = "about " if usage.estimated else ""
    cost = "price not known" if usage.cost is None else about + dollars(usage.cost)
    reused = f" {usage.reused:,} calls were reused from earlier runs." if usage.reused else ""
    return f"Used in all: {about}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out, {cost}.{reused}"


def agree(quote: Quote, payers: Sequence[Payer], yes: bool) -> None:
    """Returns if there is nothing to pay, or the user agrees to pay it."""
    if quote.needs_server:
        say(f"Server: {'; and '.join(dict.fromkeys(payer.words for payer in payers))}")
    if quote.pending:
        confirm_spending(yes)


@contextlib.contextmanager
def controlled(options: CallOptions) -> Iterator[Controls]:
    """One cost limit and one progress bar for all the calls of a command."""
    with progress_bar() as show:
        yield Controls(options.cap(), on_notice=say, on_progress=lambda made: show(made.words, made.done / made.total))
