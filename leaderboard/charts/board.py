"""A board's four views. In all but the scatter, every trace has one item for each row, in the rows' order."""

from collections.abc import Sequence

import plotly.graph_objects as go

from leaderboard.boards.board_text import NOT_COMPARABLE
from leaderboard.boards.query import short_name
from leaderboard.boards.rows import Row
from leaderboard.charts import style
from leaderboard.charts.style import Spec, figure, label, labels
from leaderboard.creation.cases import CATEGORY_NAMES
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric
from leaderboard.creation.modes import name_ending
from leaderboard.stats.intervals import Estimate

ROW_HEIGHT = 28
_LONGEST_LABEL = 26
REFERENCE_MARK = "†"
UNRANKED_MARK = "*"
_REFERENCE = f"Published, {NOT_COMPARABLE}"
_KINDS = {"Published": style.BLUE, "Judged here": style.ORANGE, "Unranked": style.GREY, _REFERENCE: style.SKY}
_SYMBOLS = {"Published": "circle", "Judged here": "diamond", "Unranked": "square-open", _REFERENCE: "circle-open"}
_VERDICT_COLOURS = {-2: "#b35806", -1: "#f1a340", 0: "#c3c8d0", 1: "#74add1", 2: "#2166ac"}


def ranked_bars(rows: Sequence[Row], category: str, metric: Metric, baseline: float | None) -> go.Figure:
    traces = []
    for kind, colour in _KINDS.items():
        figures = [row.score(category).of(metric) if _kind(row) == kind else Estimate() for row in rows]
        if any(one.value is not None for one in figures):
            hover = [f"{_name(row)}<br>{_words(one)}" for row, one in zip(rows, figures, strict=True)]
            traces.append(
                _bars(rows, kind, colour, [one.value for one in figures], hover) | {"error_x": error_bars(figures)}
            )
    layout = _baseline_line(baseline) if baseline is not None else {}
    return _by_row(rows, traces, xaxis={"side": "top", "ticksuffix": "%" * (metric is Metric.WIN_RATE)}, **layout)


def heatmap(rows: Sequence[Row], metric: Metric) -> go.Figure:
    figures = [[row.score(category).of(metric) for category in CATEGORY_NAMES] for row in rows]
    digits = 2 if metric is Metric.VFS else 1
    trace = {
        "type": "heatmap",
        "x": [short_name(name) for name in CATEGORY_NAMES],
        "y": [_key(row) for row in rows],
        "z": [[one.value for one in line] for line in figures],
        "text": [["" if one.value is None else f"{one.value:.{digits}f}" for one in line] for line in figures],
        "hovertext": [
            [f"{_name(row)}<br>{_words(one)}" for one in line] for row, line in zip(rows, figures, strict=True)
        ],
        "texttemplate": "%{text}",
        "hoverinfo": "text",
        "hoverongaps": False,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        **({"colorscale": style.DIVERGING, "zmid": 0} if metric is Metric.REWARD else {"colorscale": style.SEQUENTIAL}),
    }
    return _by_row(rows, [trace], xaxis={"side": "top", "showgrid": False, "ticks": ""}, top=28)


def verdict_bars(rows: Sequence[Row], category: str) -> go.Figure:
    """The five verdicts' shares, with ties astride zero."""
    tallies = [counts.by_verdict() if (counts := row.score(category).counts) else {} for row in rows]
    totals = [sum(tally.values()) for tally in tallies]
    shares = [
        {v: 100 * n / total for v, n in tally.items()} if total else {}
        for tally, total in zip(tallies, totals, strict=True)
    ]
    traces = []
    for verdict, colour in _VERDICT_COLOURS.items():
        name = VERDICT_NAMES[verdict]
        hover = [
            f"{_name(row)}<br>{name}: {tally[verdict]} ({share[verdict]:.1f}%)" if share else ""
            for row, tally, share in zip(rows, tallies, shares, strict=True)
        ]
        starts = [sum(s[v] for v in range(-2, verdict)) - s[-2] - s[-1] - s[0] / 2 if s else 0 for s in shares]
        traces.append(_bars(rows, name, colour, [share.get(verdict) for share in shares], hover) | {"base": starts})
    ticks = range(-100, 101, 25)
    return _by_row(
        rows, traces, xaxis={"side": "top", "tickvals": list(ticks), "ticktext": [f"{abs(t)}%" for t in ticks]}
    )


def scatter(points: Sequence[tuple[Row, float, float]], x_title: str) -> go.Figure:
    """Reward against something else. The page places the labels and hides those without room; pointing shows any."""
    traces = []
    short = _labels([row for row, _, _ in points])
    for kind, colour in _KINDS.items():
        if own := [point for point in points if _kind(point[0]) == kind]:
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers+text",
                    "name": kind,
                    "x": [x for _, x, _ in own],
                    "y": [y for _, _, y in own],
                    "text": [short[row.id] for row, _, _ in own],
                    "hovertext": [f"{_name(row)}<br>{x_title} {x:.2f}, Reward {y:.2f}" for row, x, y in own],
                    "hoverinfo": "text",
                    "textposition": "top center",
                    "textfont": {"size": 10},
                    "cliponaxis": False,
                    "marker": {"color": colour, "size": 9, "symbol": _SYMBOLS[kind]},
                }
            )
    return figure(
        traces,
        height=560,
        margin={"l": 8, "r": 40, "t": 36, "b": 8},
        xaxis={"title": {"text": x_title}},
        yaxis={"title": {"text": METRIC_NAMES[Metric.REWARD]}},
    )


def error_bars(figures: Sequence[Estimate]) -> Spec:
    def reach(one: Estimate, end: int) -> float | str:
        # Plotly reads null as 0, and would draw a whisker of no width.
        return abs(one.interval[end] - one.value) if one.interval and one.value is not None else "NaN"

    return {
        "type": "data",
        "array": [reach(one, 1) for one in figures],
        "arrayminus": [reach(one, 0) for one in figures],
        "thickness": 1.2,
        "width": 3,
    }


def _kind(row: Row) -> str:
    if row.reference:
        return _REFERENCE
    return "Unranked" if row.unranked else "Published" if row.published else "Judged here"


def _name(row: Row) -> str:
    """In full, for a reader who points at the row."""
    standing = NOT_COMPARABLE if row.reference else row.unranked
    return label(row.model) + name_ending(row.input_mode) + (f" ({standing})" if standing else "")


def _labels(rows: Sequence[Row]) -> dict[str, str]:
    """By row id. The caption explains the marks."""
    short = {}
    for row, name in zip(rows, labels([row.model for row in rows], _LONGEST_LABEL), strict=True):
        mark = REFERENCE_MARK if row.reference else UNRANKED_MARK if row.unranked else ""
        short[row.id] = f"{name}{name_ending(row.input_mode)} {mark}".strip()
    return short


def _key(row: Row) -> str:
    """Rows may share a name, so the axis goes by id."""
    return label(row.id)


def _words(one: Estimate) -> str:
    if one.value is None:
        return ""
    return f"{one.value:.2f}" + (" (95% interval {:.2f} to {:.2f})".format(*one.interval) if one.interval else "")


def _bars(rows: Sequence[Row], name: str, colour: str, lengths: Sequence[float | None], hover: Sequence[str]) -> Spec:
    return {
        "type": "bar",
        "orientation": "h",
        "name": name,
        "x": lengths,
        "y": [_key(row) for row in rows],
        "hovertext": hover,
        "hoverinfo": "text",
        "marker": {"color": colour},
    }


def _baseline_line(value: float) -> Spec:
    line = {"color": style.GREY, "width": 1.5, "dash": "dash"}
    shape = {"type": "line", "x0": value, "x1": value, "yref": "paper", "y0": 0, "y1": 1, "line": line}
    return {"shapes": [shape | {"name": "Baseline", "showlegend": True}]}


def _by_row(rows: Sequence[Row], traces: list[Spec], top: int = 56, **layout: object) -> go.Figure:
    keys = [_key(row) for row in rows]
    axis = {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": keys,
        "range": [len(rows) - 0.5, -0.5],
        "tickvals": keys,
        "ticktext": list(_labels(rows).values()),
        "ticklabelstandoff": 6,
        "ticks": "",
        "showgrid": False,
    }
    margin = {"l": 8, "r": 12, "t": top, "b": 8}
    height = top + 8 + ROW_HEIGHT * len(rows)
    return figure(
        traces, height=height, yaxis=axis, margin=margin, barmode="overlay", bargap=0.32, showlegend=True, **layout
    )
