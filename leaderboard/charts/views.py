"""Which chart a view of a board gets, and its caption. The page and the command line both choose here."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from leaderboard.boards.board import Board
from leaderboard.boards.query import Query, Sort, narrowing_words, scope_words
from leaderboard.boards.rows import Row, published_rows
from leaderboard.charts import board as charts
from leaderboard.charts.style import Spec
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OVERALL
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.stats.correlation import spearman

CHARTS = {"bars": "Ranking", "heatmap": "Categories", "verdicts": "Verdicts", "scatter": "Scatter"}
AGAINST = {Sort.VFS: "VFS", Sort.OC_SCORE: "OC score", Sort.TOKENS: "Answer length"}


@dataclass(frozen=True)
class Chart:
    """Without a figure, the caption says why there is none."""

    figure: Spec | None
    caption: str


def usual_chart(query: Query) -> str:
    return "heatmap" if query.category == ALL else "bars"


def board_chart(board: Board, query: Query, kind: str, against: Sort) -> Chart:
    rows, name, scope = board.rows(query), METRIC_NAMES[query.metric], query.scope
    where = scope_words(scope)
    if not rows:
        return Chart(None, "There are no rows to draw.")
    if kind == "heatmap":
        scope = OVERALL
        figure = charts.heatmap(rows, board.categories, query.metric)
        key = "".join(f" {one}: {CATEGORY_NAMES[one]}." for one in board.categories[1:] if one in CATEGORY_NAMES)
        caption = f"{name} in each category. An empty cell has no figure.{key}"
    elif kind == "scatter":
        known = [(row, row.value(against, scope), row.value(Sort.REWARD, scope)) for row in rows]
        points = [(row, x, y) for row, x, y in known if x is not None and y is not None]
        if not (rows := [row for row, _, _ in points]):
            return Chart(None, f"None of these rows has a figure for {AGAINST[against]}.")
        figure = charts.scatter(points, scope, AGAINST[against])
        caption = f"Reward {where} against {AGAINST[against]}. {_rank_correlation(points)}"
    elif kind == "verdicts":
        if not any(row.score(scope).counts for row in rows):
            return Chart(None, f"No verdict counts are known for these models {where}.")
        figure = charts.verdict_bars(rows, scope)
        caption = f"The judge’s verdicts against the baseline {where}, where their counts are known."
    else:
        if all(row.score(scope).of(query.metric).value is None for row in rows):
            return Chart(None, f"{name} is not known for these models {where}.")
        figure = charts.ranked_bars(rows, scope, query.metric, _baseline(board, query))
        caption = f"{name} {where}. Whiskers are 95% intervals, where known."
    notes = "".join(f" {mark} {note}." for note, mark in charts.footnotes(rows, scope).items())
    return Chart(figure, caption + notes + narrowing_words(query))


def _baseline(board: Board, query: Query) -> float | None:
    if query.metric is not Metric.VFS:
        return 0 if query.metric is Metric.REWARD else None
    if board.id == PAPER_BOARD and not query.is_task:
        return next(row for row in published_rows() if row.is_baseline).score(query.scope).vfs.value
    marks = [row.score(query.scope).baseline_vfs for row in board.all_rows(query)]
    known = [mark for mark in marks if mark is not None]
    return fmean(known) if known else None


def _rank_correlation(points: Sequence[tuple[Row, float, float]]) -> str:
    ranked = [(x, y) for row, x, y in points if not row.unranked]
    rho = spearman([x for x, _ in ranked], [y for _, y in ranked])
    if rho.value is None:
        return "There are too few ranked models for a rank correlation."
    return f"Spearman’s rank correlation is {charts.estimate_words(rho)} over {len(ranked)} ranked models."
