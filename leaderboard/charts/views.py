"""Which chart a view of a board gets, and its caption. The page and the command line both choose here."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import plotly.graph_objects as go

from leaderboard.boards.board import Board
from leaderboard.boards.board_text import NOT_COMPARABLE
from leaderboard.boards.query import ALL, Query, Sort, narrowing_words, scope_words
from leaderboard.boards.rows import Row, published_rows
from leaderboard.charts import board as charts
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.stats.correlation import spearman
from leaderboard.store.protocol import PAPER_BOARD

CHARTS = {"bars": "Ranking", "heatmap": "Categories", "verdicts": "Verdicts", "scatter": "Scatter"}
AGAINST = {Sort.VFS: "VFS", Sort.OC_SCORE: "OC score", Sort.TOKENS: "Answer length"}


@dataclass(frozen=True)
class Chart:
    """Without a figure, the caption says why there is none."""

    figure: go.Figure | None
    caption: str


def usual_chart(query: Query) -> str:
    return "heatmap" if query.category == ALL else "bars"


def board_chart(board: Board, rows: Sequence[Row], query: Query, kind: str, against: Sort = Sort.VFS) -> Chart:
    """`rows` are those that the query gives."""
    chart = _chart(board, rows, query, kind, against)
    if chart.figure is None:
        return chart
    caption = chart.caption
    if any(row.unranked and not row.reference for row in rows):
        caption += f" {charts.UNRANKED_MARK} Takes no rank."
    if any(row.reference for row in rows):
        caption += f" {charts.REFERENCE_MARK} From the paper’s board, and {NOT_COMPARABLE}."
    return Chart(chart.figure, caption + narrowing_words(query))


def _chart(board: Board, rows: Sequence[Row], query: Query, kind: str, against: Sort) -> Chart:
    name, scope = METRIC_NAMES[query.metric], query.scope
    if not rows:
        return Chart(None, "There are no rows to draw.")
    if kind == "heatmap":
        return Chart(charts.heatmap(rows, query.metric), f"{name} in each category. An empty cell has no figure.")
    if kind == "scatter":
        return _scatter(rows, scope, against)
    if kind == "verdicts":
        if not any(row.score(scope).counts for row in rows):
            return Chart(None, f"No verdict counts are known for these models {scope_words(scope)}.")
        caption = f"The judge’s verdicts against the baseline {scope_words(scope)}, where their counts are known."
        return Chart(charts.verdict_bars(rows, scope), caption)
    if all(row.score(scope).of(query.metric).value is None for row in rows):
        return Chart(None, f"{name} is not known for these models {scope_words(scope)}.")
    figure = charts.ranked_bars(rows, scope, query.metric, _baseline(board, query))
    return Chart(figure, f"{name} {scope_words(scope)}. Whiskers are 95% intervals, where known.")


def _baseline(board: Board, query: Query) -> float | None:
    if query.metric is not Metric.VFS:
        return 0 if query.metric is Metric.REWARD else None
    if board.id == PAPER_BOARD and not query.is_task:
        return next(row for row in published_rows() if row.is_baseline).score(query.scope).vfs.value
    marks = [row.score(query.scope).baseline_vfs for row in board.all_rows(query)]
    known = [mark for mark in marks if mark is not None]
    return fmean(known) if known else None


def _scatter(rows: Sequence[Row], scope: str, against: Sort) -> Chart:
    known = [(row, row.value(against, scope), row.value(Sort.REWARD, scope)) for row in rows]
    points = [(row, x, y) for row, x, y in known if x is not None and y is not None]
    if not points:
        return Chart(None, f"None of these rows has a figure for {AGAINST[against]}.")
    ranked = [(x, y) for row, x, y in points if not row.unranked]
    rho = spearman([x for x, _ in ranked], [y for _, y in ranked])
    if rho.value is None:
        finding = "There are too few ranked models for a rank correlation."
    else:
        interval = " (95% interval {:.2f} to {:.2f})".format(*rho.interval) if rho.interval else ""
        finding = f"Spearman’s rank correlation is {rho.value:.2f}{interval} over {len(ranked)} ranked models."
    caption = f"Reward {scope_words(scope)} against {AGAINST[against]}. {finding.replace('-', '−')}"
    return Chart(charts.scatter(points, AGAINST[against]), caption)
