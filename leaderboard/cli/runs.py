"""The command that lists the stored runs."""

import sys
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.boards.board import stored_boards
from leaderboard.boards.board_text import figure_text
from leaderboard.boards.run_files import RUN_FILES
from leaderboard.cli import options
from leaderboard.cli.terminal import print_json, print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.hosting.visibility import visibilities
from leaderboard.store.finding import find_run
from leaderboard.store.holdings import RUN, Holding, holdings
from leaderboard.store.run import Run
from leaderboard.store.store import Store


def runs(
    run: Annotated[str | None, typer.Argument(help="Print this run’s answers and judgments, as JSONL.")] = None,
    owner: Annotated[str | None, typer.Option(metavar="USER", help="Only this user’s.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list picks, generated answers and CREBench results.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List the stored runs, newest first, or print one."""
    store = Store.current()
    if run:
        sys.stdout.writelines(RUN_FILES["json" if as_json else "jsonl"](find_run(store, run)))
        return
    wanted = None if owner is None else owner.strip().lower()
    shown = [one for one in stored_runs() if wanted in (None, one.info.owner)]
    others = [
        one for one in holdings(store) if everything and one.kind is not RUN and wanted in (None, one.label.owner)
    ]
    seen = visibilities(shown, stored_boards(store), public=settings.public())
    if as_json:
        listed: dict[str, object] = {"runs": [one.as_json() | _facts(one, seen[one.id]) for one in shown]}
        print_json(listed | ({"others": [_other(one) for one in others]} if everything else {}))
        return
    header = ["Run", "Model", "Reward", "State", "Input", "Board", "Owner", "Date", "Visibility"]
    print_table([header, *(_line(one, seen[one.id]) for one in shown)], right={2})
    if others:
        rows = [[(value or "-") for value in _other(one).values()] for one in others]
        print()
        print_table([["Id", "Kind", "Name", "Owner", "Date"], *([*row[:-1], row[-1][:10]] for row in rows)])


def _line(run: Run, visibility: str) -> list[str]:
    info = run.info
    reward = figure_text(run.summary.scores[OVERALL].reward) or "-"
    state = (run.unranked or run.status) + (", sample" if info.protocol.is_sample else "")
    whose = [info.owner or "-", str(info.created.date()), visibility]
    return [run.id, info.name, reward, state, info.input_mode, info.protocol.board, *whose]


def _facts(run: Run, visibility: str) -> dict[str, object]:
    return {"owner": run.info.owner or None, "created": run.info.created.isoformat(), "visibility": visibility}


def _other(holding: Holding) -> dict[str, str | None]:
    label = holding.label
    created = label.created.isoformat() if label.created else None
    return {
        "id": holding.id,
        "kind": holding.kind.word,
        "name": label.name,
        "owner": label.owner or None,
        "created": created,
    }


def stored_runs() -> tuple[Run, ...]:
    scan = Store.current().scan()
    for problem in scan.problems:
        say(f"Skipped: {problem}")
    return scan.runs
