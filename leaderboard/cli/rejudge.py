"""Scoring stored answers with another judge."""

from typing import Annotated

import typer

from leaderboard.boards.board import pick, stored_boards
from leaderboard.cli import options
from leaderboard.cli.reports import plan_words, print_run, say_outcome
from leaderboard.cli.spending import agree, controlled, cost_words
from leaderboard.cli.terminal import print_json, say
from leaderboard.errors import InputError
from leaderboard.hosting.identity import host_secret
from leaderboard.judging.judge import judge_runs
from leaderboard.judging.plan import together
from leaderboard.judging.rejudge import rejudge_plan
from leaderboard.store.store import Store


def rejudge(
    judge: Annotated[str, typer.Option(metavar="MODEL", help="The new judge.")],
    calls: options.CallFlags,
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN...", help="Ids or names of stored runs.")] = None,
    board: Annotated[str | None, typer.Option(metavar="ID", help="Every run on this board.")] = None,
    base_url: options.BaseUrl = None,
    prompts: Annotated[str | None, typer.Option(help="As for score. Default: each run’s own.")] = None,
    dataset: options.Dataset = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Score stored answers with another judge. The old runs stay as they are. The same command resumes."""
    store, how = Store.current(), calls.options(base_url).with_environment()
    chosen = [store.find(run) for run in runs or ()]
    if board:
        chosen += pick(stored_boards(store), board).runs
    if not chosen:
        raise InputError(
            "There is no run to judge again. Name runs, or a --board with stored runs; see `leaderboard runs`."
        )
    secret = host_secret(store) if any(run.info.owner for run in chosen) else ""
    plans = together(
        rejudge_plan(store, run, judge, how, prompts=prompts, dataset=dataset, secret=run.info.owner and secret)
        for run in chosen
    )
    for plan in plans:
        say(f"{plan.info.name}\n{plan_words(plan)}\n")
    quotes = [plan.quote for plan in plans]
    costs = [quote.cost for quote in quotes]
    total = cost_words(None if None in costs else sum(filter(None, costs)), quotes[0].basis)
    say(f"In all: {sum(len(quote.pending) for quote in quotes):,} calls. Estimated cost: {total}")
    agree(quotes, yes)
    with controlled(how) as controls:
        done = judge_runs(plans, controls)
    if as_json:
        print_json({"runs": [run.as_json() for run in done]})
    for run in done:
        if not as_json:
            print_run(run, tasks=False)
        say_outcome(run)
    if len(done) < len(plans) or not all(run.summary.complete for run in done):
        raise typer.Exit(1)
