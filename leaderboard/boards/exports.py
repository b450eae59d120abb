"""A board's rows, a whole run or the questions, as files to take away."""

import json
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from leaderboard import settings
from leaderboard.boards.board import Board, Query, Row
from leaderboard.creation import images
from leaderboard.creation.cases import CATEGORY_NAMES
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.table import Table
from leaderboard.files import drafting
from leaderboard.stats.intervals import Estimate
from leaderboard.store.derive import judgments
from leaderboard.store.store import Run
from leaderboard.tables import csv_text

CREDIT = "Published rows: Fang et al., Creation-MMBench, ICCV 2025. Their intervals are approximate."

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "’": "'"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {c: f"\\{c}" for c in "&%$#_{}"}


def board_json(board: Board, query: Query) -> dict[str, Any]:
    """What `leaderboard board --json`, the page's download and the API all give."""
    return {
        "board": board.id,
        "protocol": board.protocol.words,
        "sample": board.protocol.is_sample,
        "category": query.category,
        "ranked_by": query.metric.value,
        "rows": [_row_json(row, query.category) for row in board.rows(query)],
    }


def _row_json(row: Row, category: str) -> dict[str, object]:
    return {
        "model": row.model,
        "source": row.source.value,
        "run": None if row.published else row.id,
        "rank": row.rank,
        "rank_range": row.rank_range and list(row.rank_range),
        "unranked": row.unranked,
        **row.score(category).as_json(),
        "approximate_ci": row.published,
        "weights": row.weights,
        "input_mode": row.input_mode.value,
        "describer": row.describer or None,
        "oc_score": row.oc_score,
        "tokens": row.tokens,
    }


def board_csv(board: Board, query: Query) -> str:
    ranges = {"rank_range": "rank"} | {f"{metric}_ci": metric.value for metric in Metric}
    first = ["rank", "model", "source", *(metric.value for metric in Metric)]
    last = ["approximate_ci", "unranked", "weights", "input_mode", "describer", "oc_score", "tokens", "run"]
    ends = [f"{name}_{end}" for name in ranges.values() for end in ("low", "high")]
    rows = [
        [
            *(row[name] for name in first),
            *(end for name in ranges for end in row[name] or (None, None)),
            *(row[name] for name in last),
            query.category,
            board.protocol.words,
        ]
        for row in board_json(board, query)["rows"]
    ]
    return csv_text([*first, *ends, *last, "category", "protocol"], rows)


def text_table(board: Board, query: Query) -> tuple[list[str], list[list[str]], str]:
    """Header, cells and caption, in plain text."""
    rows = board.rows(query)
    cells = [
        [_rank(row), row.model, *(_figure(row, query.category, metric) for metric in Metric), _source(row)]
        for row in rows
    ]
    caption = (
        f"{CATEGORY_NAMES[query.category]}, ranked by {METRIC_NAMES[query.metric]}. {board.protocol.words}. "
        "Brackets hold 95% intervals, and parentheses the ranks that they allow."
    )
    if any(row.published for row in rows):
        caption += f" {CREDIT}"
    return ["Rank", "Model", *METRIC_NAMES.values(), "Source"], cells, caption


def _rank(row: Row) -> str:
    if row.rank is None:
        return "-"
    low, high = row.rank_range or (row.rank, row.rank)
    return f"{row.rank} ({low}-{high})" if low < high else str(row.rank)


def _figure(row: Row, category: str, metric: Metric) -> str:
    return figure_text(row.score(category).of(metric)) or ("not published" if row.published else "-")


def figure_text(figure: Estimate) -> str:
    if figure.value is None:
        return ""
    return f"{figure.value:.2f}" + (" [{:.1f}, {:.1f}]".format(*figure.interval) if figure.interval else "")


def _source(row: Row) -> str:
    mode = "" if row.input_mode == "vision" else f"input: {row.input_mode}"
    return ", ".join(filter(None, [row.source.value, row.unranked, mode, "flagged" if row.flagged else ""]))


def board_markdown(board: Board, query: Query) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_<>|&~$!\[\]]|:(?=//))", r"\\\1", text)

    header, cells, caption = text_table(board, query)
    lines = [header, ["--:", "---", "--:", "--:", "--:", "---"], *([row[0], escape(row[1]), *row[2:]] for row in cells)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{escape(caption)}\n"


def board_latex(board: Board, query: Query) -> str:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    def line(cells: Sequence[str]) -> str:
        figures = [re.sub(r"-(?=\d)", "$-$", cell) for cell in cells[2:5]]
        return " & ".join([cells[0].replace("-", "--"), escape(cells[1]), *figures, escape(cells[5])]) + r" \\"

    header, cells, caption = text_table(board, query)
    start = [r"% Needs \usepackage{booktabs}.", r"\begin{table*}", r"\centering\small", r"\begin{tabular}{rlrrrl}"]
    body = [r"\toprule", line(header), r"\midrule", *map(line, cells), r"\bottomrule"]
    return "\n".join([*start, *body, r"\end{tabular}", rf"\caption{{{escape(caption)}}}", r"\end{table*}", ""])


BOARD_FORMATS: dict[str, Callable[[Board, Query], str]] = {
    "csv": board_csv,
    "json": lambda board, query: json.dumps(board_json(board, query), indent=2, ensure_ascii=False) + "\n",
    "md": board_markdown,
    "tex": board_latex,
}


def run_rows(run: Run) -> Iterator[dict[str, object]]:
    """One row a case: the answer as it was judged, and each reply with what was read from it."""
    replies = run.replies()
    for entry in run.entries():
        case = entry.case
        row: dict[str, object] = {
            "index": case.index,
            "task_name": case.task,
            "category": case.category,
            "question": case.question,
            "prediction": entry.answer,
            "baseline": case.baseline,
            "input_mode": run.info.input_mode.value,
            "describer": run.info.describer,
            "protocol": run.info.protocol.words,
        }
        for found in judgments(entry, replies):
            question, order = found.call.question, found.call.order
            if question == "preference":
                row[f"verdict_{order}"] = found.verdict
            else:
                row[f"vfs_{order}"], row[f"baseline_vfs_{order}"] = found.scores or (None, None)
            row[f"{question}_judgment_{order}"] = found.record and found.record.reply.text
        yield row


def run_csv(run: Run) -> str:
    rows = list(run_rows(run))
    header = list(dict.fromkeys(name for row in rows for name in row))
    return csv_text(header, [[row.get(name) for name in header] for row in rows])


RUN_FORMATS: dict[str, Callable[[Run], str]] = {
    "jsonl": lambda run: "".join(json.dumps(row) + "\n" for row in run_rows(run)),
    "csv": run_csv,
    "json": lambda run: json.dumps(run.as_json(), indent=2, ensure_ascii=False) + "\n",
}


def questions_zip(table: Table) -> Path:
    """The questions with their full-size images, packed once. The table must have been loaded with those."""
    path = settings.cache() / "downloads" / f"questions-{table.id.digest}.zip"
    if path.exists():
        return path
    names = {case.index: [f"images/{image}.jpg" for image in case.images] for case in table.cases}
    rows = (
        {"index": c.index, "task_name": c.task, "question": c.question, "images": names[c.index]} for c in table.cases
    )
    with drafting(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("questions.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        for image in sorted({image for case in table.cases for image in case.images}):
            archive.write(images.full_size(image), f"images/{image}.jpg")
    return path
