"""The Leaderboard tab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import plotly.graph_objects as go

from leaderboard.boards.board import Board, Query, Row, Sort, published_rows
from leaderboard.charts import board as charts
from leaderboard.creation.cases import CATEGORY_NAMES, OVERALL
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.modes import MODE_NAMES
from leaderboard.stats.correlation import spearman
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.records import Source, Weights
from leaderboard.web.feature import Feature
from leaderboard.web.links import Link
from leaderboard.web.page import Page, number, render
from leaderboard.web.visit import Visit

CHARTS = {"bars": "Ranking", "heatmap": "Categories", "verdicts": "Verdicts", "scatter": "Scatter"}
AGAINST = {Sort.VFS: "VFS", Sort.OC_SCORE: "OC score", Sort.TOKENS: "Answer length"}
_SOURCES = {Source.PUBLISHED: "Published", Source.JUDGED: "Judged here", Source.IMPORTED: "Self-reported"}


@dataclass(frozen=True)
class Chart:
    figure: go.Figure | None
    caption: str


def read_view(link: Link, known: Mapping[str, Board]) -> tuple[Board, Query]:
    """The board and the view of it that the link names."""
    board = known[link.choice("board", known, PAPER_BOARD)]
    return board, Query(
        category=link.choice("category", CATEGORY_NAMES, OVERALL),
        sort=Sort(link.choice("sort", Sort, Sort.REWARD)),
        reverse=link.flag("reverse"),
        search=link.text("search"),
        weights=link.choice("weights", Weights),
        source=link.choice("source", Source),
        input_mode=link.choice("input", MODE_NAMES),
        reference=link.flag("reference"),
    )


def view(visit: Visit) -> Page:
    known = visit.desk.boards()
    board, query = read_view(visit.link, known)
    rows = board.rows(query)
    kind = visit.link.choice("chart", CHARTS, "bars")
    against = Sort(visit.link.choice("against", AGAINST, Sort.VFS))
    problems = visit.desk.store.scan().problems
    policy = visit.desk.policy
    if policy.public and problems and not policy.is_admin(visit.user):
        problems = (f"Stored runs that cannot be read are left out: {len(problems)}.",)
    html = render(
        "board.html",
        visit=visit,
        board=board,
        boards={name: other.protocol.words for name, other in known.items()},
        query=query,
        rows=rows,
        chart=_chart(board, rows, query, kind, against),
        kind=kind,
        kinds=CHARTS,
        against=against,
        againsts=AGAINST,
        sources=_SOURCES,
        has_modes=bool(query.input_mode) or any(run.info.input_mode != "vision" for run in board.runs),
        problems=() if visit.static else problems,
    )
    return Page("Leaderboard", html)


def _chart(board: Board, rows: Sequence[Row], query: Query, kind: str, against: Sort) -> Chart:
    name, category = METRIC_NAMES[query.metric], query.category
    if kind == "heatmap":
        return Chart(charts.heatmap(rows, query.metric), f"{name} in each category. An empty cell has no figure.")
    if kind == "scatter":
        return _scatter(rows, category, against)
    if kind == "verdicts":
        if not any(row.score(category).counts for row in rows):
            return Chart(None, "The paper gives verdict counts overall, but not for each category.")
        caption = "The judge’s verdicts against the baseline, where their counts are known."
        return Chart(charts.verdict_bars(rows, category), caption)
    if all(row.score(category).of(query.metric).value is None for row in rows):
        return Chart(None, f"{name} is not published for these models in this category.")
    figure = charts.ranked_bars(rows, category, query.metric, _baseline(board, query))
    scope = "overall" if category == OVERALL else f"in {CATEGORY_NAMES[category]}"
    return Chart(figure, f"{name} {scope}. Whiskers are 95% intervals, where known.")


def _baseline(board: Board, query: Query) -> float | None:
    if query.metric is not Metric.VFS:
        return 0 if query.metric is Metric.REWARD else None
    if board.id == PAPER_BOARD:
        return next(row for row in published_rows() if row.is_baseline).score(query.category).vfs.value
    scores = [run.summary.scores.get(query.category) for run in board.runs]
    marks = [score.baseline_vfs for score in scores if score and score.baseline_vfs is not None]
    return fmean(marks) if marks else None


def _scatter(rows: Sequence[Row], category: str, against: Sort) -> Chart:
    known = [(row, row.value(against, category), row.value(Sort.REWARD, category)) for row in rows]
    points = [(row, x, y) for row, x, y in known if x is not None and y is not None]
    if not points:
        return Chart(None, f"None of these rows has a figure for {AGAINST[against]}.")
    ranked = [(x, y) for row, x, y in points if not row.unranked]
    rho = spearman([x for x, _ in ranked], [y for _, y in ranked])
    interval = " (95% interval {} to {})".format(*map(number, rho.interval)) if rho.interval else ""
    caption = f"Spearman’s rank correlation is {number(rho.value)}{interval} over {len(ranked)} ranked models."
    return Chart(
        charts.scatter(points, AGAINST[against]),
        "There are too few ranked models for a rank correlation." if rho.value is None else caption,
    )


FEATURE = Feature(views={"leaderboard": view})
