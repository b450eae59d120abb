"""A view of a board as a table to read or a file to take away, with all that it rests on."""

from collections.abc import Callable
from typing import Any

from leaderboard.boards.board import Board
from leaderboard.boards.latex import latex
from leaderboard.boards.query import SORT_NAMES, Query, Sort, narrowing_words, order_words, short_name
from leaderboard.boards.rows import NOT_COMPARABLE, Row
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OVERALL, Category, InputMode
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.protocol import PAPER, PAPER_BOARD
from leaderboard.creation.runs.records import Source
from leaderboard.stats.intervals import as_json
from leaderboard.tables import csv_line
from leaderboard.tables.writing import Heading, Pieces, TextCell, TextTable, figure_cell, json_text, markdown
from leaderboard.text import formatted

_CREDIT = "Published rows: Fang et al., Creation-MMBench, ICCV 2025. Their intervals are approximate."
_OTHER_DIGITS = {Sort.OC_SCORE: 1, Sort.TOKENS: 0}


def board_table(board: Board, query: Query) -> TextTable:
    """The table of all categories has room for only one column of intervals, and for no column of sources."""
    wide = query.category == ALL
    columns = [(category, metric) for category, metrics in board.columns(query).items() for metric in metrics]
    detailed = [(query.scope, query.metric)] if wide else columns
    headings = [Heading("Rank", detailed=True), Heading("Model", numeric=False)]
    for category, metric in columns:
        group = short_name(category) if wide else ""
        headings.append(Heading(METRIC_NAMES[metric], group, detailed=(category, metric) in detailed))
    if controlled := board.shows_controlled(query):
        headings.append(Heading(SORT_NAMES[Sort.CONTROLLED], detailed=True))
    if query.sort in _OTHER_DIGITS:
        headings.append(Heading(SORT_NAMES[query.sort]))
    if not wide:
        headings.append(Heading("Source", numeric=False))

    def cells(row: Row) -> list[TextCell]:
        notes = ", ".join(_notes(row, query))
        line = [_rank(row), TextCell(row.model, f"({notes})" if wide and notes else "")]
        unknown = "not published" if row.published and not wide else "-"
        for category, metric in columns:
            figure = row.score(category).of(metric)
            interval = figure_cell(figure).detail if (category, metric) in detailed else ""
            merit = None if row.unranked or figure.value is None else round(figure.value, 2)
            line.append(TextCell(unknown if figure.value is None else f"{figure.value:.2f}", interval, merit))
        if controlled:
            line.append(figure_cell(row.controlled))
        if query.sort in _OTHER_DIGITS:
            value = row.value(query.sort, query.scope)
            line.append(TextCell("-" if value is None else f"{value:.{_OTHER_DIGITS[query.sort]}f}"))
        if not wide:
            line.append(TextCell(notes))
        return line

    rows = {row.id: cells(row) for row in board.rows(query)}
    best = "Bold marks the highest figure among the ranked rows shown, which need not be a clear lead."
    return TextTable(headings, rows, _caption(board, query), narrowing_words(query), best)


def provenance(board: Board, query: Query) -> str:
    """What any table or figure from this board must say about where its numbers come from."""
    sentences = [f"{board.protocol.words}.", *board.cautions]
    if board.closed:
        sentences.append(f"This board closed on {board.closed.at.date()}.")
    if board.shows_published(query):
        sentences.append(_CREDIT)
        if board.id != PAPER_BOARD:
            sentences.append(f"Those rows come from the paper’s protocol, and are {NOT_COMPARABLE} with the others.")
    return " ".join(sentences)


def _caption(board: Board, query: Query) -> str:
    sentences = [order_words(query), provenance(board, query)]
    sentences.append("Brackets hold 95% intervals, and parentheses the ranks that they allow.")
    if query.category == ALL:
        named = [f"{name}: {CATEGORY_NAMES[name]}" for name in board.columns(query) if name in set(Category)]
        if named:
            sentences.append(f"{'; '.join(named)}.")
        if board.shows_published(query) and Metric.WIN_RATE in query.metrics:
            sentences.append("A dash in a published row means that the figure was not published.")
    if board.id != PAPER_BOARD and any(row.repeats for row in board.all_rows(query)):
        sentences.append(f"A figure from the paper was scored under its protocol, and is {NOT_COMPARABLE}.")
    if board.shows_controlled(query):
        sentences.append(board.control.words)
    if query.sort is Sort.TOKENS:
        sentences.append("Length is the mean number of tokens in an answer, estimated for runs.")
    return " ".join(sentences)


def _rank(row: Row) -> TextCell:
    if row.rank is None:
        return TextCell("-")
    low, high = row.rank_range or (row.rank, row.rank)
    return TextCell(str(row.rank), f"({low}-{high})" if low < high else "")


def _notes(row: Row, query: Query) -> list[str]:
    """What sets a row apart. Beside a name, that a row is published goes without saying."""
    wide = query.category == ALL
    notes = [
        "" if wide and row.source is not Source.JUDGED else row.source.value,
        *row.cautions(OVERALL if wide else query.category),
        "" if row.input_mode is InputMode.VISION else f"input: {row.input_mode}",
    ]
    if row.repeats and (paper := row.paper_score(query.scope).of(query.metric).value) is not None:
        notes.append(f"{row.repeats.name} in the paper: {formatted(paper)}")
    return [note for note in notes if note]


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
