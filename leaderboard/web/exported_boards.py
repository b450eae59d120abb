"""What the static export needs to sort and filter a board in the browser, where exported/arranging.js does it.

Python works out every figure, rank, order and line of a file. The browser only picks among them.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from leaderboard.boards.board import Board
from leaderboard.boards.exports import BOARD_PIECES
from leaderboard.boards.query import Query, Sort, narrowing_words
from leaderboard.boards.rows import sort_rows
from leaderboard.charts.views import AGAINST, CHARTS
from leaderboard.creation.cases import ALL, in_order
from leaderboard.creation.metrics import Metric
from leaderboard.creation.modes import InputMode
from leaderboard.creation.runs.records import Source
from leaderboard.jobs import Weights
from leaderboard.text import search_key
from leaderboard.web.board import chart_section
from leaderboard.web.links import Link
from leaderboard.web.site import Site
from leaderboard.web.visit import Visit

# Its sentence marks the place in a caption where the browser says which rows it kept.
_TICKED = Query(ticked=("any",))

Address = dict[str, str]


def rules(boards: Mapping[str, Board]) -> dict[str, object]:
    """The values that each part of an address may have. The first is its default."""
    categories = in_order(name for board in boards.values() for name in board.categories)
    options = {
        "board": list(boards),
        "category": [*categories, ALL],
        "by": categories,
        "sort": list(Sort),
        "metrics": list(Metric),
        "chart": list(CHARTS),
        "against": list(AGAINST),
        "weights": ["", *Weights],
        "source": ["", *Source],
        "input": ["", *InputMode],
    }
    with_reference = [name for name, board in boards.items() if board.takes_reference]
    return {"options": options, "withReference": with_reference, "mark": narrowing_words(_TICKED)}


def _rankings(board: Board) -> Iterator[tuple[Address, Query]]:
    """Each way to rank the board, with the address that names it. The one with reference rows comes first."""
    scopes = [Query(name, categories=board.categories) for name in board.categories]
    scopes += [Query(ALL, by=name, categories=board.categories) for name in board.categories]
    references = [True, False] if board.takes_reference else [False]
    for scope, metric, reference in itertools.product(scopes, Metric, references):
        address = {"tab": "leaderboard", "board": board.id, "category": scope.category, "sort": metric.value}
        if scope.category == ALL:
            address |= {"by": scope.by, "metrics": ",".join(Metric)}
        if reference:
            address["reference"] = "1"
        yield address, replace(scope, sort=Sort(metric.value), reference=reference)


def _sortings(query: Query) -> Iterator[tuple[str, Query]]:
    """The orders that can go with a ranking. The table of all categories has no OC score or length."""
    others = [Sort.MODEL] if query.category == ALL else [Sort.MODEL, Sort.CONTROLLED, Sort.OC_SCORE, Sort.TOKENS]
    for sort, reverse in itertools.product([query.sort, *others], (False, True)):
        yield f"{sort}/{int(reverse)}", replace(query, sort=sort, reverse=reverse)


def tables(site: Site, board: Board) -> Iterator[tuple[Address, dict[str, object]]]:
    """The view of each ranking, less its chart, with the rows' orders and what the filters look at."""
    for address, query in _rankings(board):
        view, rows = site.view(address, static=True), board.rows(query)
        view["orders"] = {name: [row.id for row in sort_rows(rows, one)] for name, one in _sortings(query)}
        view["rows"] = {
            row.id: {
                "name": search_key(row.model),
                "weights": row.weights,
                "source": row.source,
                "input": row.input_mode,
                "reference": row.reference,
            }
            for row in rows
        }
        yield address, view


def charts(site: Site, board: Board) -> Iterator[tuple[Address, str]]:
    """Each chart's part of the view. The table of all categories has those of the category that it is ranked by."""
    kinds = [{"chart": chart} for chart in CHARTS if chart != "scatter"]
    kinds += [{"chart": "scatter", "against": against.value} for against in AGAINST]
    for (address, query), kind in itertools.product(_rankings(board), kinds):
        if query.category != ALL:
            visit = Visit(Link(address | kind), site.service, static=True)
            visit.link.kept |= address
            yield address | kind, chart_section(visit, board, query)


def downloads(board: Board, store: Callable[[object], str]) -> Iterator[tuple[Address, dict[str, object]]]:
    """For each ranking and choice of metrics, each kind of file in each order. `store` keeps rows, and names them."""
    stored: dict[tuple[object, ...], str] = {}

    def file(kind: str, query: Query) -> dict[str, str]:
        ends = BOARD_PIECES[kind](board, replace(query, ticked=_TICKED.ticked))
        # Within a ranking, files with one head have the same rows, or some of them.
        key = query.category, query.scope, query.metric, ends.head
        if key not in stored:
            rows = BOARD_PIECES[kind](board, query).rows
            stored[key] = store({row: rows[row] for row in sorted(rows)})
        return {"head": ends.head, "joint": ends.joint, "tail": ends.tail, "rows": stored[key]}

    def files(query: Query) -> dict[str, object]:
        sortings = {name: one for name, one in _sortings(query) if one.metric is query.metric}
        return {kind: {name: file(kind, one) for name, one in sortings.items()} for kind in BOARD_PIECES}

    choices = [some for count in range(len(Metric)) for some in itertools.combinations(Metric, count + 1)]
    for address, ranking in _rankings(board):
        if ranking.category != ALL:
            yield address, files(ranking)
            continue
        for metrics in (some for some in choices if ranking.metric in some):
            yield address | {"metrics": ",".join(metrics)}, files(replace(ranking, metrics=metrics))
