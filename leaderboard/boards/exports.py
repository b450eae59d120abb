"""A view of a board as a file to take away."""

from collections.abc import Callable
from typing import Any

from leaderboard.boards.board import Board
from leaderboard.boards.board_text import board_table
from leaderboard.boards.latex import latex
from leaderboard.boards.query import Query
from leaderboard.boards.rows import Row
from leaderboard.creation.cases import ALL
from leaderboard.creation.metrics import Metric
from leaderboard.creation.protocol import PAPER
from leaderboard.creation.runs.records import Source
from leaderboard.stats.intervals import as_json
from leaderboard.tables import csv_line
from leaderboard.tables.pieces import Pieces
from leaderboard.tables.text_table import json_text, markdown


def board_json(board: Board, query: Query) -> dict[str, Any]:
    """What `leaderboard board --json`, the page's download and the API all give."""
    return _json_head(board, query) | {"rows": [_json_row(row, query) for row in board.rows(query)]}


def _json_head(board: Board, query: Query) -> dict[str, object]:
    return {
        "board": board.id,
        "protocol": board.protocol.words,
        "sample": board.protocol.is_sample,
        "closed": board.closed and board.closed.at.date().isoformat(),
        "cautions": board.cautions,
        "length_control": board.control.as_json(),
        "category": query.category,
        "ranked_by": query.metric.value,
        "ranked_in": query.scope,
    }


def _json_row(row: Row, query: Query) -> dict[str, object]:
    line: dict[str, object] = {
        "model": row.model,
        "source": row.source.value,
        "rank": row.rank,
        "rank_range": row.rank_range and list(row.rank_range),
        **as_json(**vars(row.score(query.scope)), controlled_reward=row.controlled),
        **_facts(row),
        "cautions": row.cautions(query.scope),
        "served": list(row.served),
        "repeats": row.repeats and row.repeats.name,
        "paper": row.repeats and as_json(**vars(row.paper_score(query.scope))),
    }
    if query.category == ALL:
        line["categories"] = {name: as_json(**vars(row.score(name))) for name in query.categories}
    return line


def _facts(row: Row) -> dict[str, object]:
    return {
        "approximate_ci": row.published,
        "unranked": row.unranked,
        "weights": row.weights,
        "input_mode": row.input_mode.value,
        "describer": row.describer or None,
        "oc_score": row.oc_score,
        "tokens": row.tokens,
        "run": None if row.published else row.id,
    }


def flat_row(board: Board, query: Query, row: Row) -> dict[str, object]:
    """A line of the CSV file or the DataFrame. With all categories, a figure's column starts with its category."""
    values: dict[str, object] = {}
    ends: dict[str, object] = dict(zip(("rank_low", "rank_high"), row.rank_range or (None, None), strict=True))
    cases: dict[str, object] = {}
    wide = query.category == ALL
    for category in query.categories if wide else [query.category]:
        score, start = row.score(category), f"{category}_" if wide else ""
        cases[f"{start}cases"] = score.cases
        for metric in query.metrics:
            figure = score.of(metric)
            values[f"{start}{metric}"] = figure.value
            ends[f"{start}{metric}_low"], ends[f"{start}{metric}_high"] = figure.interval or (None, None)
    low, high = row.controlled.interval or (None, None)
    return {
        "rank": row.rank,
        "model": row.model,
        "source": row.source.value,
        **values,
        **ends,
        **_facts(row),
        "category": query.category,
        "protocol": (PAPER if row.reference else board.protocol).words,
        **cases,
        "served": ", ".join(row.served) or None,
        "repeats": row.repeats and row.repeats.name,
        **{f"paper_{metric}": row.paper_score(query.scope).of(metric).value for metric in Metric},
        "cautions": ", ".join([*row.cautions(query.scope), *board.cautions]) or None,
        "controlled_reward": row.controlled.value,
        "controlled_reward_low": low,
        "controlled_reward_high": high,
        "length_control": None if row.controlled.value is None else board.control.basis,
    }


def flat_columns(board: Board, query: Query) -> list[str]:
    """Known even for a view without rows."""
    return list(flat_row(board, query, Row("", "", Source.JUDGED, {})))


def _csv(board: Board, query: Query) -> Pieces:
    rows = {row.id: [csv_line(flat_row(board, query, row).values())] for row in board.rows(query)}
    return Pieces(csv_line(flat_columns(board, query)), rows)


def _json(board: Board, query: Query) -> Pieces:
    head = json_text(_json_head(board, query)).removesuffix("\n}\n") + ',\n  "rows": [\n'
    rows = {
        row.id: ["    " + json_text(_json_row(row, query)).strip().replace("\n", "\n    ")] for row in board.rows(query)
    }
    return Pieces(head, rows, ",\n", "\n  ]\n}\n")


BOARD_PIECES: dict[str, Callable[[Board, Query], Pieces]] = {
    "csv": _csv,
    "json": _json,
    "md": lambda board, query: markdown(board_table(board, query)),
    "tex": lambda board, query: latex(board_table(board, query)),
}


def board_file(board: Board, query: Query, kind: str) -> str:
    return BOARD_PIECES[kind](board, query).text()
