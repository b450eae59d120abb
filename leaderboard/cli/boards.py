"""The commands that print a board, and the paper's other tables."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board import Board, easy_name, pick, query_from, stored_boards
from leaderboard.boards.correlate import Correlations, correlate, read_other_scores
from leaderboard.boards.exports import board_file, board_table, provenance
from leaderboard.boards.latex import document, latex
from leaderboard.boards.paper import PaperTable, pick_paper_table
from leaderboard.boards.query import Query, Sort
from leaderboard.charts.benchmarks import correlation_heatmap
from leaderboard.charts.board import AGAINST, CHARTS, board_chart, usual_chart
from leaderboard.charts.files import save_figure
from leaderboard.charts.style import Spec
from leaderboard.cli.terminal import print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.options import Option
from leaderboard.service.home import open_store
from leaderboard.tables.writing import TextTable, markdown


@dataclass(frozen=True)
class _Format:
    json: Annotated[bool, Option("Print JSON.")] = False
    csv: Annotated[bool, Option("Print CSV.")] = False
    markdown: Annotated[bool, Option("Print a Markdown table.")] = False
    latex: Annotated[bool, Option("Print a LaTeX table.")] = False
    standalone: Annotated[bool, Option("Print the LaTeX table as a whole document.")] = False

    def kind(self) -> str:
        tex = self.latex and not self.standalone
        asked = {"json": self.json, "csv": self.csv, "md": self.markdown, "tex": tex, "document": self.standalone}
        kinds = [kind for kind, wanted in asked.items() if wanted]
        if len(kinds) > 1:
            raise InputError("Several formats were asked for. Pass one.")
        return kinds[0] if kinds else "text"


def board(
    shape: _Format,
    board: Annotated[str, Option("The name of its judge or of a run on it, or its id.", "NAME")] = PAPER_BOARD,
    category: Annotated[str, Option("overall, all, a category such as LW, or a task’s name.")] = OVERALL,
    sort: Annotated[str, Option("reward (the default), controlled_reward, vfs or win_rate.")] = "",
    metric: Annotated[list[str] | None, Option("With --category all, show this metric. Repeat it.", "NAME")] = None,
    model: Annotated[list[str] | None, Option("Keep only this model or run. Repeat it.", "NAME")] = None,
    reference: Annotated[bool, Option("Add the published models, unranked, to another judge’s board.")] = False,
    figure: Annotated[Path | None, Option("Also save a chart, as .html, .svg, .png or .pdf.", "FILE")] = None,
    chart: Annotated[str, Option("The figure’s kind: bars, heatmap, verdicts or scatter.")] = "",
    against: Annotated[str, Option("The scatter’s x axis: vfs, oc_score or tokens.")] = "",
    correlate: Annotated[str | None, Option("Correlate with other benchmarks’ scores, or oc_score.", "FILE")] = None,
) -> None:
    """Print a board, best first."""
    kind = shape.kind()
    if (chart or against) and (figure is None or correlate is not None):
        raise InputError("--chart and --against choose the board’s figure. Pass them with --figure, not --correlate.")
    store = open_store()
    known = stored_boards(store)
    for problem in store.problems(Run):
        say(f"Skipped: {problem}")
    chosen = pick(known, board)
    query = query_from(category, sort, chosen, reference=reference, models=model or (), metrics=metric or ())
    if correlate is not None:
        _correlate(chosen, query, correlate, figure, kind)
        return
    if figure:
        _save_chart(chosen, query, figure, chart.lower(), against.lower())
    if kind in ("json", "csv"):
        sys.stdout.write(board_file(chosen, query, kind))
    else:
        _print_text(board_table(chosen, query), kind)
    if chosen.closed:
        successor = chosen.closed.successor and f" It continues as --board {easy_name(known, chosen.closed.successor)}."
        say(f"This board is closed, and takes no new runs.{successor}")
    for other in known.values():
        if other is not chosen:
            closed = ", closed" if other.closed else ""
            say(f"Also: --board {easy_name(known, other.id)} ({other.protocol.words}{closed})")


def paper(
    shape: _Format, table: Annotated[str, typer.Argument(help="text-only, descriptions or judge-alignment.")]
) -> None:
    """Print one of the paper’s other tables."""
    _print(pick_paper_table(table), shape.kind())


def _print(content: Correlations | PaperTable, kind: str) -> None:
    if kind in ("json", "csv"):
        sys.stdout.write(content.json() if kind == "json" else content.csv())
    else:
        _print_text(content.table(), kind)


def _print_text(table: TextTable, kind: str) -> None:
    if kind == "text":
        print_table(table.lines(), right={at for at, heading in enumerate(table.headings) if heading.numeric})
        print(f"\n{table.caption}{table.narrowing}")
    else:
        text = (markdown if kind == "md" else latex)(table).text()
        sys.stdout.write(document(text) if kind == "document" else text)


def _correlate(board: Board, query: Query, file: str, figure: Path | None, kind: str) -> None:
    others = None if file == Sort.OC_SCORE else read_other_scores(Path(file))
    found = correlate(board, query, others)
    for remark in found.remarks():
        say(remark)
    if not found.has_result:
        raise InputError(
            f"There is nothing to correlate on the board “{board.id}”. Give scores for at least three of its ranked "
            "models, under the names that it shows."
        )
    if figure:
        _save(correlation_heatmap(found), f"{found.caption} {found.protocol}", figure)
    _print(found, kind)


def _save_chart(board: Board, query: Query, path: Path, kind: str, against: str) -> None:
    kind = kind or ("scatter" if against else usual_chart(query))
    if kind not in CHARTS:
        raise InputError(f"There is no chart “{kind[:40]}”. Pass one of {', '.join(CHARTS)}.")
    if against and (against not in AGAINST or kind != "scatter"):
        raise InputError(f"--against is for --chart scatter. Pass one of {', '.join(AGAINST)}.")
    chart = board_chart(board, query, kind, Sort(against or Sort.VFS))
    if chart.figure is None:
        raise InputError(f"{chart.caption} Pass another --chart, --sort or --category.")
    _save(chart.figure, f"{chart.caption} {provenance(board, query)}", path)


def _save(figure: Spec, caption: str, path: Path) -> None:
    save_figure(figure, caption, path)
    say(f"Wrote {path}.")
