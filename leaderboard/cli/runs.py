"""The command that lists the stored runs."""

import sys
from typing import Annotated

import typer

from leaderboard.boards.exports import RUN_FORMATS, figure_text
from leaderboard.cli import options
from leaderboard.cli.terminal import print_json, print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.store.store import Run, Store
from leaderboard.store.writing import recovered


def runs(
    run: Annotated[str | None, typer.Argument(help="Print this run’s answers and judgments, as JSONL.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the stored runs, newest first, or print one."""
    if run:
        store = Store.current()
        sys.stdout.write(RUN_FORMATS["json" if as_json else "jsonl"](recovered(store, store.find(run))))
    elif as_json:
        print_json({"runs": [one.as_json() for one in stored_runs()]})
    else:
        print_table([["Run", "Model", "Reward", "State", "Input", "Board"], *map(_line, stored_runs())], right={2})


def _line(run: Run) -> list[str]:
    reward = figure_text(run.summary.scores[OVERALL].reward) or "-"
    state = (run.unranked or run.status) + ", sample" * run.info.protocol.is_sample
    return [run.id, run.info.name, reward, state, run.info.input_mode, run.info.protocol.board]


def stored_runs() -> tuple[Run, ...]:
    scan = Store.current().scan()
    for problem in scan.problems:
        say(f"Skipped: {problem}")
    return scan.runs
