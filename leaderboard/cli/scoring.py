"""The commands that make runs."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board import pick, stored_boards
from leaderboard.calls.sending import Sending, cost_cap, own_endpoint, parse_price
from leaderboard.cli import options
from leaderboard.cli.reports import cost_words, plan_words, print_run, say_outcome
from leaderboard.cli.terminal import Meter, confirm_spending, print_json, say
from leaderboard.creation.answers import Answers
from leaderboard.creation.prompts import AUTO, load_prompts
from leaderboard.creation.table import Table, load_table
from leaderboard.errors import InputError
from leaderboard.hosting.identity import host_secret
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import check_judge, judge_run, judge_runs
from leaderboard.judging.plan import UNNAMED, make_plan, read_submission, together
from leaderboard.judging.rejudge import rejudge_plan
from leaderboard.judging.sample import score_sample
from leaderboard.store.names import checked_url
from leaderboard.store.records import Listing, Weights
from leaderboard.store.store import Store

File = Annotated[Path, typer.Argument(help="The model’s answers: xlsx, TSV, CSV, JSON or JSONL.")]
WeightsOption = Annotated[Weights | None, typer.Option(help="For the board’s filter.")]
Url = Annotated[str, typer.Option(help="A link to the model.", show_default=False)]


def check(
    file: File,
    dataset: options.Dataset = None,
    judge: options.Judge = None,
    prompts: options.Prompts = AUTO,
    single: options.Single = False,
    per_task: options.PerTask = None,
    partial: options.Partial = False,
    column: options.Column = None,
    price: options.Price = None,
    as_json: options.Json = False,
) -> None:
    """Show a file’s findings, calls and cost. Spends nothing."""
    cost = parse_price(price) if price else None
    answers, table = _read(file, dataset, partial, per_task, column)
    listing = Listing(UNNAMED)
    plan = make_plan(answers, table, load_prompts(prompts), listing=listing, judge=judge, single=single, price=cost)
    if as_json:
        print_json(plan.as_json())
    else:
        print(plan_words(plan))


def score(
    file: File,
    name: options.Name,
    dataset: options.Dataset = None,
    judge: options.Judge = None,
    base_url: options.BaseUrl = None,
    prompts: options.Prompts = AUTO,
    concurrency: options.Concurrency = None,
    single: options.Single = False,
    per_task: options.PerTask = None,
    partial: options.Partial = False,
    column: options.Column = None,
    price: options.Price = None,
    max_cost: options.MaxCost = None,
    batch: options.Batch = False,
    retry_failed: options.RetryFailed = False,
    weights: WeightsOption = None,
    url: Url = "",
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a judge score a model’s answers against the baseline. The same command resumes."""
    listing, cost = Listing(name, weights, url and checked_url(url)), parse_price(price) if price else None
    answers, table = _read(file, dataset, partial, per_task, column)
    plan = make_plan(answers, table, load_prompts(prompts), listing=listing, judge=judge, single=single, price=cost)
    plan = plan.retrying_failed() if retry_failed else plan
    endpoint = own_endpoint(plan.info.protocol.judge, base_url)
    cap = cost_cap(max_cost, plan.price, endpoint.model)
    say(plan_words(plan, batch))
    if plan.pending:
        check_judge(endpoint)
        say(f"Server: {endpoint.host}")
        confirm_spending(yes)
    with Meter() as meter:
        run = judge_run(plan, Sending(endpoint, concurrency, cap, batch, on_notice=say, on_progress=meter.calls))
    if as_json:
        print_json(run.as_json())
    else:
        print_run(run)
    say_outcome(run)
    if not run.summary.complete:
        raise typer.Exit(1)
    if run.summary.unreadable and not retry_failed:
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
    run = import_run(files, listing=Listing(name, weights, url and checked_url(url)), judge=judge, dataset=dataset)
    if as_json:
        print_json(run.as_json())
    else:
        print_run(run)
    for warning in run.warnings:
        say(f"Note: {warning}")


def sample() -> None:
    """Score two made-up models on the bundled sample, from recorded replies. Needs no key and no network."""
    for run in score_sample():
        print_run(run, tasks=False)


def rejudge(
    judge: Annotated[str, typer.Option(metavar="MODEL", help="The new judge.")],
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN...", help="Ids or names of stored runs.")] = None,
    board: Annotated[str | None, typer.Option(metavar="ID", help="Every run on this board.")] = None,
    base_url: options.BaseUrl = None,
    prompts: Annotated[str | None, typer.Option(help="As for score. Default: each run’s own.")] = None,
    dataset: options.Dataset = None,
    concurrency: options.Concurrency = None,
    price: options.Price = None,
    max_cost: options.MaxCost = None,
    batch: options.Batch = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Score stored answers with another judge. The old runs stay as they are. The same command resumes."""
    store, cost = Store.current(), parse_price(price) if price else None
    chosen = [store.find(run) for run in runs or ()]
    if board:
        chosen += pick(stored_boards(), board).runs
    if not chosen:
        raise InputError(
            "There is no run to judge again. Name runs, or a --board with stored runs; see `leaderboard runs`."
        )
    made = (
        rejudge_plan(run, judge, prompts=prompts, dataset=dataset, price=cost, secret=run.info.owner and host_secret())
        for run in chosen
    )
    plans = together(made)
    endpoint = own_endpoint(plans[0].info.protocol.judge, base_url)
    cap = cost_cap(max_cost, plans[0].price, endpoint.model)
    for plan in plans:
        say(f"{plan.info.name}\n{plan_words(plan, batch)}\n")
    costs = [plan.cost for plan in plans]
    total = None if None in costs else sum(filter(None, costs))
    say(f"In all: {sum(len(plan.pending) for plan in plans):,} calls. Estimated cost: {cost_words(total, batch)}")
    if any(plan.pending for plan in plans):
        check_judge(endpoint)
        confirm_spending(yes)
    with Meter() as meter:
        done = judge_runs(plans, Sending(endpoint, concurrency, cap, batch, on_notice=say, on_progress=meter.calls))
    if as_json:
        print_json({"runs": [run.as_json() for run in done]})
    for run in done:
        if not as_json:
            print_run(run, tasks=False)
        say_outcome(run)
    if len(done) < len(plans) or not all(run.summary.complete for run in done):
        raise typer.Exit(1)


def _read(
    file: Path, dataset: str | None, partial: bool, per_task: int | None, column: str | None
) -> tuple[Answers, Table]:
    if not file.is_file():  # Said before the table is downloaded.
        raise InputError(f"There is no file {file}. Check the path.")
    with Meter() as meter:
        table = load_table(dataset, on_progress=meter.step)
    return read_submission(file, table, partial=partial, per_task=per_task, column=column), table
