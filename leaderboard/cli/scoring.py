"""The commands that make runs."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli import options
from leaderboard.cli.reports import plan_words, print_run, say_outcome
from leaderboard.cli.spending import agree, controlled
from leaderboard.cli.terminal import Meter, print_json, say
from leaderboard.creation.cases import OVERALL
from leaderboard.errors import GateNotMet, InputError, LeaderboardError
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import failure_advice, judge_run
from leaderboard.judging.options import UNNAMED, ScoreOptions
from leaderboard.judging.plan import Plan, plan_file
from leaderboard.judging.sample import score_sample
from leaderboard.store.records import Listing, Weights
from leaderboard.store.run import Run
from leaderboard.store.store import Store

File = Annotated[Path, typer.Argument(help="The model’s answers: xlsx, TSV, CSV, JSON, JSONL or Parquet.")]
WeightsOption = Annotated[Weights | None, typer.Option(help="For the board’s filter.")]
Url = Annotated[str, typer.Option(help="A link to the model.", show_default=False)]
Repeats = Annotated[
    str, typer.Option(metavar="MODEL", help="The published model that this run repeats.", show_default=False)
]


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
    repeats: Repeats = "",
    fail_under: Annotated[
        float | None, typer.Option(metavar="REWARD", help="Exit with 3 if the overall Reward is lower.")
    ] = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a judge score a model’s answers against the baseline. The same command resumes."""
    if fail_under is not None and not -100 <= fail_under <= 100:
        raise InputError("--fail-under takes a Reward, from -100 to 100. Correct it.")
    plan = _plan(file, judging.options(Listing(name, weights, url, repeats=repeats), calls))
    say(plan_words(plan))
    agree([plan.quote], yes)
    with controlled(plan.work.options) as controls:
        run = judge_run(plan, controls)
    if as_json:
        print_json(run.as_json())
    elif run.scored:
        print_run(run)
    say_outcome(run)
    if not run.summary.complete:
        raise typer.Exit(1)
    if run.summary.unreadable:
        say(failure_advice(plan, run))
    if not run.scored:
        raise LeaderboardError("The judge gave no readable verdict, so there is no score.")
    if fail_under is not None:
        _gate(run, fail_under)


def _gate(run: Run, least: float) -> None:
    if not run.readable_enough:
        raise LeaderboardError("Too many calls failed for the Reward to be held against --fail-under.")
    if (reward := run.summary.scores[OVERALL].reward.value) is not None and reward < least:
        raise GateNotMet(f"The Reward, {reward:.2f}, is under {least:g}.")


def import_scores(
    files: Annotated[list[Path], typer.Argument(metavar="SCORE_FILE [REV_SCORE_FILE]")],
    name: options.Name,
    judge: Annotated[str, typer.Option(metavar="MODEL", help="The judge that scored them.")],
    dataset: options.Dataset = None,
    weights: WeightsOption = None,
    url: Url = "",
    repeats: Repeats = "",
    as_json: options.Json = False,
) -> None:
    """Store VLMEvalKit’s score files as a self-reported run. Needs no key and no network."""
    run = import_run(
        Store.current(), files, listing=Listing(name, weights, url, repeats=repeats), judge=judge, dataset=dataset
    )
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


def _plan(file: Path, given: ScoreOptions) -> Plan:
    with Meter() as meter:
        return plan_file(Store.current(), file, given, meter.step)
