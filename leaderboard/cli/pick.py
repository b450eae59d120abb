"""The command that picks the best of several files of answers."""

import dataclasses
import shlex
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board_text import figure_text
from leaderboard.calls import Quote, dollars
from leaderboard.cli import options
from leaderboard.cli.spending import agree, controlled, cost_words
from leaderboard.cli.terminal import Meter, print_json, print_table, say
from leaderboard.judging.options import UNNAMED
from leaderboard.judging.picks.judge import NO_VERDICT, judge_pick
from leaderboard.judging.picks.plan import WITHIN, PickPlan, full_run_plan, named_files, plan_pick_files
from leaderboard.judging.picks.race import Race
from leaderboard.judging.picks.report import CAUTION, PickResult, pick_result, still_in_words
from leaderboard.store.picks import StoredPick
from leaderboard.store.records import Listing
from leaderboard.store.store import Store

# Options that are about this one command, and not about which replies a full run can reuse.
_NOT_FOR_THE_FULL_RUN = {"max_cost", "retry_failed", "fresh", "per_task"}


def pick(
    files: Annotated[list[Path], typer.Argument(metavar="FILE FILE...", help="Each candidate’s answers.")],
    judging: options.JudgeFlags,
    calls: options.CallFlags,
    within: Annotated[
        float, typer.Option(metavar="POINTS", help="How far the winner’s Reward may be below the best one’s.")
    ] = WITHIN,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Find the best of several checkpoints, for a fraction of the cost of full runs. The same command resumes."""
    with Meter() as meter:
        plan = plan_pick_files(Store.current(), files, judging.options(Listing(UNNAMED), calls), within, meter.step)
    say(_plan_words(plan))
    agree([plan.forecast.most], yes)
    with controlled(plan.work.options) as controls:
        stored = judge_pick(plan, controls, _say_wave)
    result = pick_result(stored)
    if as_json:
        print_json(result.as_json())
    else:
        _print_result(result)
    for note in stored.outcome.notes:
        say(f"Note: {note}")
    if not (result.settled and result.best):
        say(str(stored.outcome.stopped))
        if stored.outcome.stopped != NO_VERDICT:
            say("The same command resumes the pick.")
        raise typer.Exit(1)
    command = ["leaderboard", "score", str(named_files(files)[result.best]), "--name", result.best]
    say(_offer(plan, stored, [*command, *_flags(judging), *_flags(calls)]))


def _plan_words(plan: PickPlan) -> str:
    info, forecast = plan.info, plan.forecast
    lines = [
        *(f"Note: {finding}" for finding in plan.findings),
        f"Board: {info.protocol.board} ({info.protocol.words})",
        f"Candidates: {len(info.candidates)}, on up to {info.cases} cases",
    ]
    if not forecast.most.pending:
        return "\n".join([*lines, "Calls: none to make"])
    quotes = {"at least": forecast.least, "likely": forecast.likely, "at most": forecast.most}
    lines.append("Calls to make: " + ", ".join(f"{bound} {len(quote.pending):,}" for bound, quote in quotes.items()))
    if forecast.most.cost is None:
        lines.append(f"Estimated cost: {cost_words(None, '')}")
    else:
        costs = ", ".join(f"{bound} {dollars(quote.cost)}" for bound, quote in quotes.items())
        lines.append(f"Estimated cost: {costs} ({forecast.basis})")
    return "\n".join(lines)


def _say_wave(race: Race) -> None:
    say(still_in_words(race.looks[-1], [candidate.name for candidate in race.info.candidates], race.info.cases))


def _print_result(result: PickResult) -> None:
    rows = [
        [one.name, one.fate.value, str(one.cases), figure_text(one.reward) or "-", figure_text(one.gap) or "-"]
        for one in result.candidates
    ]
    print(f"{result.sentence}\n{result.protocol}\n")
    print_table([["Candidate", "Result", "Cases", "Reward on those cases", "Minus the leader"], *rows], right={2, 3, 4})
    print(f"\n{CAUTION}\nPick {result.pick}: in the page it is at ?tab=pick&pick={result.pick}")


def _offer(plan: PickPlan, stored: StoredPick, command: list[str]) -> str:
    calls = dataclasses.replace(plan.work.options, fresh=False, retry_failed=False)
    rest: Quote = full_run_plan(plan.store, stored, stored.outcome.looks[-1].leader, calls).quote
    cost = f", about {dollars(rest.cost)}" if rest.cost else ""
    return f"For the winner’s full run ({len(rest.pending):,} more calls{cost}):\n  {shlex.join(command)}"


def _flags(given: options.JudgeFlags | options.CallFlags) -> list[str]:
    """The options as they were typed."""
    words = []
    for field in dataclasses.fields(given):
        value = getattr(given, field.name)
        if value != field.default and field.name not in _NOT_FOR_THE_FULL_RUN:
            words.append("--" + field.name.replace("_", "-"))
            if value is not True:
                words.append(_shown(field.name, str(value)))
    return words


def _shown(name: str, value: str) -> str:
    """An address can hold a password or a key, which must not reach a log."""
    return "URL" if name == "base_url" and ("@" in value or "?" in value) else value
