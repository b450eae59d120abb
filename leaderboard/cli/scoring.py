"""The commands that make runs."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board import pick, stored_boards
from leaderboard.cli import options
from leaderboard.cli.reports import plan_words, print_run, say_outcome
from leaderboard.cli.spending import agree, controlled, cost_words
from leaderboard.cli.terminal import Meter, print_json, say
from leaderboard.errors import InputError
from leaderboard.hosting.identity import host_secret
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run, judge_runs
from leaderboard.judging.options import UNNAMED, ScoreOptions
from leaderboard.judging.plan import Plan, plan_file, together
from leaderboard.judging.rejudge import rejudge_plan
from leaderboard.judging.sample import score_sample
from leaderboard.store.records import Listing, Weights
from leaderboard.store.store import Store

File = Annotated[Path, typer.Argument(help="The model’s answers: xlsx, TSV, CSV, JSON or JSONL.")]
WeightsOption = Annotated[Weights | None, typer.Option(help="For the board’s filter.")]
Url = Annotated[str, typer.Option(help="A link to the model.", show_default=False)]


def check(file: File, judging: options.JudgeFlags, calls: options.CallFlags, as_json: options.Json = False) -> None:
    """Show a file’s findings, calls and cost, as `score` would with the same options. Spends nothing."""
    plan = _plan(file, judging.options(Listing(UNNAMED), calls))
    if as_json:
        print_json(plan.as_json())
    else:
        print(plan_words(plan))


def score(
    file: File,
    name: options.Name,
    judging: options.JudgeFlags,
    calls: options.CallFlags,
    weights: WeightsOption = None,
    url: Url = "",
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a judge score a model’s answers against the baseline. The same command resumes."""
    plan = _plan(file, judging.options(Listing(name, weights, url), calls))
    say(plan_words(plan))
    agree([plan.quote], yes)
    with controlled(plan.work.options) as controls:
        run = judge_run(plan, controls)
    if as_json:
        print_json(run.as_json())
    else:
        print_run(run)
    say_outcome(run)
    if not run.summary.complete:
        raise typer.Exit(1)
    if run.summary.unreadable and not calls.retry_failed:
        say("Pass --retry-failed to pay for the failed calls again.")


def import_scores(
    files: Annotated[list[Path], typer.Argument(metavar="SCORE_FILE [REV_SCORE_FILE]")],
    name: options.Name,
    judge: Annotated[str, typer.Option(metavar="MODEL", help="The judge that scored them.")],
    dataset: options.Dataset = None,
    weights: WeightsOption = None,
    url: Url = "",
    as_json: options.Json = False,
) -> None:
    """Store VLMEvalKit’s score files as a self-reported run. Needs no key and no network."""
    run = import_run(Store.current(), files, listing=Listing(name, weights, url), judge=judge, dataset=dataset)
    if as_json:
        print_json(run.as_json())
    else:
        print_run(run)
    for warning in run.warnings:
        say(f"Note: {warning}")


def sample() -> None:
    """Score two made-up models on the bundled sample, from recorded replies. Needs no key and no network."""
    for run in score_sample(Store.current()):
        print_run(run, tasks=False)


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


def _plan(file: Path, given: ScoreOptions) -> Plan:
    with Meter() as meter:
        return plan_file(Store.current(), file, given, meter.step)
