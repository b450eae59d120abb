"""The command that prints a board."""

import sys
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.boards.board import boards, pick, query_from
from leaderboard.boards.exports import BOARD_FORMATS, text_table
from leaderboard.cli import options
from leaderboard.cli.runs import stored_runs
from leaderboard.cli.terminal import print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.errors import InputError
from leaderboard.store.protocol import PAPER_BOARD


def board(
    board: Annotated[str, typer.Option(metavar="ID", help="`leaderboard runs` shows each run’s board.")] = PAPER_BOARD,
    category: Annotated[str, typer.Option(help="overall, LW, CFW, PFW or CMU.")] = OVERALL,
    sort: Annotated[str, typer.Option(help="reward, vfs or win_rate.")] = "reward",
    as_json: options.Json = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a Markdown table.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print a LaTeX table.")] = False,
) -> None:
    """Print a board, best first."""
    kinds = [kind for kind, asked in {"json": as_json, "csv": csv, "md": markdown, "tex": latex}.items() if asked]
    if len(kinds) > 1:
        raise InputError("Several formats were asked for. Pass one.")
    known = boards(stored_runs(), public=settings.public())
    chosen, query = pick(known, board), query_from(category, sort)
    if kinds:
        sys.stdout.write(BOARD_FORMATS[kinds[0]](chosen, query))
    else:
        header, cells, caption = text_table(chosen, query)
        print_table([header, *cells], right={2, 3, 4})
        print(f"\n{caption}")
    for other in known.values():
        if other is not chosen:
            say(f"Also: --board {other.id} ({other.protocol.words})")
