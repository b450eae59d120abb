"""The Leaderboard tab."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from markupsafe import Markup

from leaderboard.boards.board import Board
from leaderboard.boards.exports import provenance
from leaderboard.boards.query import Query, Sort, order_words, scope_name
from leaderboard.boards.rows import Row
from leaderboard.charts.board import AGAINST, CHARTS, board_chart, by_step, row_bars
from leaderboard.creation.audit.probes import judge_test_of
from leaderboard.creation.cases import ALL, MODE_NAMES, OVERALL, name_ending
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.run import Run
from leaderboard.files import digest
from leaderboard.jobs import Weights
from leaderboard.text import formatted, listed, quoted
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Link, Visit

_SOURCES = {Source.PUBLISHED: "Published", Source.JUDGED: "Judged here", Source.IMPORTED: "Self-reported"}
_CHART_TO_COME = Markup('<section class="figure"></section>')


def board_names(known: Mapping[str, Board]) -> dict[str, str]:
    """For a list to choose from. Boards of one name, such as two versions of a table, are numbered."""
    names, seen = {}, Counter[str]()
    for board in known.values():
        name = board.protocol.name
        seen[name] += 1
        names[board.id] = name + f", no. {seen[name]}" * (seen[name] > 1) + ", closed" * bool(board.closed)
    return names


def read_board(link: Link, known: Mapping[str, Board]) -> Board:
    """Links that name no board were made when the paper's was the only one to open first."""
    return known[link.choice("board", known, PAPER_BOARD)]


def file_name(board: Board, category: str) -> str:
    """For a view in the static export. A table may call its categories anything, so not all can be in a path."""
    return f"{board.id}-{category if category.isascii() and category.isalnum() else digest(category, length=8)}"


def _category(link: Link, board: Board) -> str:
    categories = [*board.categories, ALL]
    # Listing the tasks reads every run's results.
    if link.asked("category").lower() not in ["", *map(str.lower, categories)]:
        categories += board.tasks
    return link.choice("category", categories, OVERALL)


def read_view(link: Link, known: Mapping[str, Board]) -> tuple[Board, Query]:
    """The board and the view of it that the link names."""
    board = read_board(link, known)
    query = Query(
        category=_category(link, board),
        sort=Sort(link.choice("sort", Sort, Sort.REWARD)),
        reverse=link.flag("reverse"),
        search=link.text("search"),
        weights=link.choice("weights", Weights),
        source=link.choice("source", Source),
        input_mode=link.choice("input", MODE_NAMES),
        reference=link.flag("reference"),
        categories=board.categories,
    )
    if query.category == ALL:
        metrics = tuple(map(Metric, _some(link, "metrics", list(Metric)))) or tuple(Metric)
        query = replace(query, metrics=metrics, by=link.choice("by", board.categories, OVERALL))
        if query.metric not in metrics:
            query = replace(query, sort=Sort(metrics[0].value))
    if link.asked("rows"):
        # The published models stay ticked while a task's board, which lacks them, is shown.
        everyone = board.all_rows(Query(reference=query.reference))
        query = replace(query, ticked=tuple(_some(link, "rows", [row.id for row in everyone])))
    return board, query


def _some(link: Link, name: str, options: Sequence[str]) -> list[str]:
    """The options that a part of the link lists, in their own order."""
    asked = {value.lower(): value for value in link.many(name)}
    chosen = [option for option in options if asked.pop(option.lower(), None)]
    if asked:
        link.notes.append(f"This link’s {name} {listed(map(quoted, asked.values()))} cannot be shown here.")
    if chosen:
        link.keep(name, ",".join(chosen))
    else:
        link.kept.pop(name, None)
    return chosen


def view(visit: Visit) -> Page:
    link, known = visit.link, visit.boards
    board, query = read_view(link, known)
    rows = board.rows(query)
    # While rows are being ticked, the table goes on listing the others.
    choosing = link.flag("choose")
    title = board.protocol.title
    html = render(
        "board.html",
        visit=visit,
        title=title,
        board=board,
        boards=board_names(known),
        query=query,
        categories={name: scope_name(name) for name in [*board.categories, ALL]},
        bars=row_bars(board.all_rows(query), query.scope, query.metric),
        categories_differ=any(other.categories != board.categories for other in known.values()),
        file_name=file_name(board, query.category),
        curves=by_step(board, query),
        columns=board.columns(query),
        rows=board.rows(replace(query, ticked=())) if choosing and query.ticked else rows,
        choosing=choosing,
        reported=_reported(board, query, rows),
        chart=_CHART_TO_COME if visit.static else chart_section(visit, board, query),
        sources=_SOURCES,
        has_modes=bool(query.input_mode) or any(run.info.input_mode != "vision" for run in board.runs),
        problems=_problems(visit),
        judge_test=judge_test_of(visit.service.store, board.id),
        joinable=_joinable(visit, known),
    )
    return Page(
        f"{title}: {scope_name(query.category)} by {METRIC_NAMES[query.metric]}",
        html,
        description=" ".join([order_words(query), f"{board.protocol.words}.", *board.cautions]),
        highlights=_leaders(rows, query),
        private=("choose",),
    )


def chart_section(visit: Visit, board: Board, query: Query) -> Markup:
    # The table has bars of its own, so the chart starts with what the table does not show.
    kind = visit.link.choice("chart", CHARTS, "bars" if query.is_task else "heatmap")
    against = Sort(visit.link.choice("against", AGAINST, Sort.VFS))
    return render(
        "board_chart.html",
        visit=visit,
        chart=board_chart(board, query, kind, against),
        provenance=provenance(board, query),
        kind=kind,
        kinds=CHARTS,
        against=against,
        againsts=AGAINST,
    )


def _reported(board: Board, query: Query, rows: Sequence[Row]) -> list[str]:
    """The runs that a report would cover: the ticked ones, or else the first few."""
    finished = {run.id for run in board.runs if run.summary.complete and run.scored}
    return [row.id for row in rows if row.id in finished][: None if query.ticked else 5]


def _leaders(rows: Sequence[Row], query: Query) -> list[tuple[str, str]]:
    leaders = sorted((row for row in rows if row.rank), key=lambda row: row.rank or 0)[:5]
    signed = query.metric is Metric.REWARD
    return [
        (
            f"{row.rank}. {row.model}{name_ending(row.input_mode)}\n{', '.join(row.cautions(query.scope))}",
            formatted(row.score(query.scope).of(query.metric).value, signed=signed),
        )
        for row in leaders
    ]


def _joinable(visit: Visit, known: Mapping[str, Board]) -> Board | None:
    """The fullest open board of the judge that Submit proposes for a chosen model."""
    judge = visit.service.joinable_judge()
    same = (one for one in known.values() if one.protocol.judge == judge and one.takes_reference and not one.closed)
    return max(same, key=lambda one: len(one.runs), default=None)


def _problems(visit: Visit) -> list[str]:
    problems, policy = () if visit.static else visit.service.store.problems(Run), visit.service.policy
    if policy.public and problems and not policy.is_admin(visit.user):
        return [f"Stored runs that cannot be read are left out: {len(problems)}."]
    return list(problems)
