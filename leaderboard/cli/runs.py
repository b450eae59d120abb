"""The commands that list the stored runs, and make training pairs of them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.boards.board import stored_boards, stored_runs
from leaderboard.boards.finding import find_run
from leaderboard.boards.run_files import RUN_FILES
from leaderboard.cli import options
from leaderboard.cli.terminal import print_json, print_table, say
from leaderboard.creation.runs.run import Run
from leaderboard.creation.training.preferences import write_preferences
from leaderboard.jobs.store import JobFolder
from leaderboard.options import Option
from leaderboard.service.home import open_store
from leaderboard.service.listings import visibilities
from leaderboard.tables.writing import figure_cell
from leaderboard.text import counted


def runs(
    run: Annotated[str | None, typer.Argument(help="Print this run’s answers and judgments, as JSONL.")] = None,
    owner: Annotated[str | None, Option("Only this user’s.", "USER")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Also list picks, answers and the like.")] = False,
    as_json: options.Json = False,
) -> None:
    """List the stored runs, newest first, or print one."""
    store = open_store()
    if run:
        found = find_run(store, run)
        if as_json:
            print_json(found.as_json(for_owner=True))
        else:
            sys.stdout.writelines(RUN_FILES["jsonl"](found))
        return
    boards = stored_boards(store)
    for problem in store.problems(Run):
        say(f"Skipped: {problem}")
    wanted = None if owner is None else owner.strip().lower()
    shown = [one for one in stored_runs(store) if wanted in (None, one.info.owner)]
    others = [
        one for one in store.folders() if everything and one.job_type is not Run and wanted in (None, one.label.owner)
    ]
    seen = visibilities(shown, boards, public=settings.public())
    if as_json:
        listed: dict[str, object] = {"runs": [one.as_json(for_owner=True) | _facts(one, seen[one.id]) for one in shown]}
        print_json(listed | ({"others": [_other(one) for one in others]} if everything else {}))
        return
    header = ["Run", "Model", "Reward", "State", "Input", "Board", "Owner", "Date", "Visibility"]
    print_table([header, *(_line(one, seen[one.id]) for one in shown)], right={2})
    if others:
        rows = [[(value or "-") for value in _other(one).values()] for one in others]
        print()
        print_table([["Id", "Kind", "Name", "Owner", "Date"], *([*row[:-1], row[-1][:10]] for row in rows)])


def preferences(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The new .parquet file.")],
    dataset: Annotated[str | None, Option("Their table, for images at full size.", "PATH")] = None,
    train_on_benchmark: Annotated[bool, Option("Allow the official cases, which spoils the benchmark.")] = False,
) -> None:
    """Export the answers that won or lost in both orders, as pairs for TRL’s DPO trainer."""
    pairs = write_preferences([find_run(open_store(), run) for run in runs], output, dataset, train_on_benchmark)
    print(f"{output}: {counted(pairs, 'pair')}.")


def _line(run: Run, visibility: str) -> list[str]:
    info = run.info
    reward = figure_cell(run.reward).words
    state = (run.unranked or run.status) + (", sample" if info.protocol.is_sample else "")
    whose = [info.owner or "-", str(info.created.date()), visibility]
    return [run.id, info.listing.with_step, reward, state, info.input_mode, info.protocol.board, *whose]


def _facts(run: Run, visibility: str) -> dict[str, object]:
    return {"owner": run.info.owner or None, "created": run.info.created.isoformat(), "visibility": visibility}


def _other(folder: JobFolder) -> dict[str, str | None]:
    label = folder.label
    created = label.created.isoformat() if label.created else None
    owner = label.owner or None
    return {"id": folder.id, "kind": folder.kind.word, "name": label.name, "owner": owner, "created": created}
