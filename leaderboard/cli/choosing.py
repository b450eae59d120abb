"""The commands that pick the best of several files of answers, and compare two runs."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board import stored_control
from leaderboard.boards.compare import Comparison, Difference
from leaderboard.boards.compare import compare as compare_runs
from leaderboard.boards.finding import find_run
from leaderboard.cli import options
from leaderboard.cli.paying import carry_out
from leaderboard.cli.terminal import note, print_json, print_lines, print_table, progress_bar, say
from leaderboard.creation.explain.reasons import reason_changes
from leaderboard.creation.explain.report import changes_table
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.picks.pick import Pick
from leaderboard.creation.picks.plan import NO_VERDICT, WITHIN, PickPlan, named_files, plan_pick, plan_winner
from leaderboard.creation.picks.report import CAUTION, PickResult, pick_result
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.run import Run
from leaderboard.errors import GateNotMet, InputError, LeaderboardError
from leaderboard.jobs import CallOptions, dollars
from leaderboard.llm import Price
from leaderboard.options import Option
from leaderboard.service.home import open_store
from leaderboard.tables.writing import figure_cell

_TASKS_SHOWN = 10

# Options that are about this one command, and not about which replies a full run can reuse.
_NOT_FOR_THE_FULL_RUN = {"max_cost", "retry_failed", "fresh", "per_task", "calls", "payer"}


def pick(
    files: Annotated[list[Path], typer.Argument(metavar="FILE FILE...", help="Each candidate’s answers.")],
    given: ScoreOptions,
    within: Annotated[float, Option("How far the winner’s Reward may be below the best one’s.", "POINTS")] = WITHIN,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Find the best of several checkpoints, for a fraction of the cost of full runs. The same command resumes."""
    with progress_bar():
        plan = plan_pick(open_store(), files, given.for_judge(), within)
    stored = carry_out(plan, yes)
    result = pick_result(stored)
    if as_json:
        print_json(result.as_json())
    else:
        _print_result(result)
    note(*stored.summary.notes)
    if not (result.settled and result.best):
        say(str(stored.summary.stopped))
        if stored.summary.stopped != NO_VERDICT:
            say("The same command resumes the pick.")
        raise typer.Exit(1)
    command = ["leaderboard", "score", str(named_files(files)[result.best]), "--name", result.best]
    say(_offer(plan, stored, [*command, *_flags(given), *_flags(given.calls)]))


def _print_result(result: PickResult) -> None:
    rows = [
        [one.name, one.fate.value, str(one.cases), figure_cell(one.reward).words, figure_cell(one.gap).words]
        for one in result.candidates
    ]
    print(f"{result.sentence}\n{result.protocol}\n")
    print_table(
        [["Candidate", "Result", "Cases", "Reward on those cases", "Gap to the leader"], *rows], right={2, 3, 4}
    )
    print(f"\n{CAUTION}\nPick {result.pick}: in the page it is at ?tab=pick&pick={result.pick}")


def _offer(plan: PickPlan, stored: Pick, command: list[str]) -> str:
    calls = replace(plan.work.options, fresh=False, retry_failed=False)
    rest = plan_winner(plan.store, stored, calls).quote
    cost = f", about {dollars(rest.cost)}" if rest.cost else ""
    return f"For the winner’s full run ({len(rest.pending):,} more calls{cost}):\n  {shlex.join(command)}"


def _flags(given: ScoreOptions | CallOptions) -> list[str]:
    """The options as they were typed."""
    words = []
    for field in fields(given):
        value = getattr(given, field.name)
        if value != field.default and field.name not in _NOT_FOR_THE_FULL_RUN:
            words.append(options.flag_name(field.name))
            if value is not True:
                words.append(_shown(field.name, value))
    return words


def _shown(name: str, value: object) -> str:
    if isinstance(value, Price):
        return f"{value.input:g},{value.output:g}"
    # An address can hold a password or a key, which must not reach a log.
    return "URL" if name == "base_url" and {"@", "?"} & set(str(value)) else str(value)


def compare(
    first: options.RunName,
    second: options.RunName,
    fail_if_worse: Annotated[bool, Option("Exit with 3 if the first is worse by more than chance.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show the first run’s scores minus the second’s, paired by case. Spends nothing."""
    store = open_store()
    runs = [find_run(store, name) for name in (first, second)]
    comparison = compare_runs(runs[0], runs[1], stored_control(store, runs[0]))
    changes = reason_changes(*runs)
    if as_json:
        print_json(comparison.as_json() | {"reasons": changes and changes.as_json()})
    else:
        print_lines(comparison.sentence, comparison.protocol, "")
        _print_gaps("95% intervals in brackets", comparison.differences)
        if comparison.tasks.keys() - comparison.differences.keys():
            widest = dict(list(comparison.tasks.items())[:_TASKS_SHOWN])
            _print_gaps(f"Widest {len(widest)} of {len(comparison.tasks)} tasks", widest)
        print_lines(comparison.length_control)
        if changes:
            print(f"\n{changes.caption}")
            print_table(changes_table(changes), right=range(1, 6))
    note(*comparison.warnings)
    if fail_if_worse:
        _gate(comparison, runs)


def _print_gaps(title: str, gaps: Mapping[str, Difference]) -> None:
    rows = [
        [name, *(figure_cell(one).words for one in (*map(gap.of, Metric), gap.controlled_reward)), gap.ahead or ""]
        for name, gap in gaps.items()
    ]
    print_table([[title, *METRIC_NAMES.values(), "Controlled Reward", "Ahead"], *rows], right={1, 2, 3, 4})
    print()


def _gate(comparison: Comparison, runs: Sequence[Run]) -> None:
    """A gate that cannot be checked is not passed."""
    for run in runs:
        if not (run.summary.complete and run.readable_enough):
            raise LeaderboardError(f"{run.info.name} is unfinished or has too many failed calls. Score it again first.")
    if not comparison.same_judge:
        raise LeaderboardError("Different models judged the two runs. Score one of them again with --fresh.")
    if comparison.overall.reward.interval is None:
        raise InputError("The runs share too few judged cases to tell whether one is worse. Score more of them.")
    if comparison.worse:
        raise GateNotMet(f"{comparison.first} is worse than {comparison.second}: the interval lies wholly below 0.")
