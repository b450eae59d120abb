"""The commands that make runs."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board import as_on_board
from leaderboard.cli import options
from leaderboard.cli.outcome import print_run, say_outcome
from leaderboard.cli.paying import carry_out, plan_words
from leaderboard.cli.roster import carry_out_roster
from leaderboard.cli.terminal import note, print_json, progress_bar, say
from leaderboard.creation.roster.members import ModelOptions
from leaderboard.creation.roster.plan import plan_model
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.plan import RunPlan, plan_file
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.sample import score_sample
from leaderboard.errors import GateNotMet, InputError, LeaderboardError
from leaderboard.jobs import UNNAMED, Listing
from leaderboard.options import Option
from leaderboard.service.home import open_store

_ANSWERS = typer.Argument(help="The model’s answers: xlsx, TSV, CSV, JSON, JSONL or Parquet.")


def check(file: Annotated[Path, _ANSWERS], given: ScoreOptions, as_json: options.Json = False) -> None:
    """Show a file’s findings, calls and cost, as `score` would with the same options. Spends nothing."""
    plan = _plan(file, given, Listing(UNNAMED))
    if as_json:
        print_json(plan.as_json())
    else:
        print(plan_words(plan))


def score(
    listing: Listing,
    given: ScoreOptions,
    asked: ModelOptions,
    file: Annotated[Path | None, _ANSWERS] = None,
    fail_under: Annotated[float | None, Option("Exit with 3 if the overall Reward is lower.", "REWARD")] = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a judge score a model’s answers: a file’s, or those that --model generates. The same command resumes."""
    if fail_under is not None and not -100 <= fail_under <= 100:
        raise InputError("--fail-under takes a Reward, from -100 to 100. Correct it.")
    asked.check_source(file)
    if file:
        run = carry_out(_plan(file, given, listing), yes)
    else:
        with progress_bar():
            plan = plan_model(open_store(), asked, given.for_judge(), listing)
        run = plan.only_run(carry_out_roster(plan, yes))
        note(*run.info.warnings)
    run = as_on_board(open_store(), run)
    if as_json:
        print_json(run.as_json(for_owner=True))
    elif run.scored:
        print_run(run)
    say_outcome(run)
    if not run.summary.complete:
        raise typer.Exit(1)
    if run.summary.unreadable:
        say(RunPlan.resume(open_store(), run, given.calls).failure_advice(run))
    if not run.scored:
        raise LeaderboardError("The judge gave no readable verdict, so there is no score.")
    if fail_under is not None:
        _gate(run, fail_under)


def _gate(run: Run, least: float) -> None:
    if run.info.too_many_errors:
        raise LeaderboardError("Too many answers are error messages for the Reward to be held against --fail-under.")
    if not run.readable_enough:
        raise LeaderboardError("Too many calls failed for the Reward to be held against --fail-under.")
    if (reward := run.reward.value) is not None and reward < least:
        raise GateNotMet(f"The Reward, {reward:.2f}, is under {least:g}.")


def sample() -> None:
    """Score two made-up models on the bundled sample, from recorded replies. Needs no key and no network."""
    for run in score_sample(open_store()):
        print_run(run, tasks=False)


def _plan(file: Path, given: ScoreOptions, listing: Listing) -> RunPlan:
    with progress_bar():
        return plan_file(open_store(), file, given.for_judge(), listing)
