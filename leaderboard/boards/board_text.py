"""A view of a board as a table to read, with a caption that says all that it rests on."""

from leaderboard.boards.board import Board
from leaderboard.boards.query import SORT_NAMES, Query, Sort, narrowing_words, order_words, short_name
from leaderboard.boards.rows import NOT_COMPARABLE, Row
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OVERALL, Category
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.modes import InputMode
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.creation.runs.records import Source
from leaderboard.tables.text_table import Heading, TextCell, TextTable, figure_cell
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
