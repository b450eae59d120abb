"""CREBench's overview. Each figure takes summaries by object, among which `ALL` pools the others."""

from collections.abc import Callable, Mapping, Sequence

import plotly.graph_objects as go

from leaderboard.charts import style
from leaderboard.crebench.agreement import ALL, Summaries, VoteSummary
from leaderboard.crebench.pairs import OBJECTS, Dimension
from leaderboard.stats.intervals import Estimate

# Shapes tell the objects apart as well as colours do.
_SHAPES = ("circle", "square", "triangle-up", "triangle-down", "x")
_COLOURS = (style.SKY, style.ORANGE, style.GREEN, style.PINK, style.GREY)
_MARKERS: Mapping[str, style.Spec] = {
    ALL: {"symbol": "diamond", "color": style.BLUE, "size": 13},
    **{o: {"symbol": s, "color": c, "size": 8} for o, s, c in zip(OBJECTS, _SHAPES, _COLOURS, strict=True)},
}


def label_shares(summaries: Summaries, dimension: Dimension) -> go.Figure:
    rows = [by_dimension[dimension] for by_dimension in summaries.values()]
    totals = [row.a + row.b + row.tie for row in rows]

    def bar(name: str, votes: list[int], colour: str, ink: str) -> style.Spec:
        return {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "y": list(summaries),
            "x": [count / total for count, total in zip(votes, totals, strict=True)],
            "customdata": votes,
            "marker": {"color": colour},
            "texttemplate": "%{x:.0%}",
            "textposition": "inside",
            "textangle": 0,
            "insidetextanchor": "middle",
            "textfont": {"color": ink},
            "hovertemplate": "%{y}: %{customdata:,} votes, %{x:.1%}",
        }

    return style.figure(
        [
            bar("A", [row.a for row in rows], style.BLUE, "#fff"),
            bar("tie", [row.tie for row in rows], "#c3c9d2", "#111"),
            bar("B", [row.b for row in rows], style.ORANGE, "#111"),
        ],
        height=24 + 28 * len(rows),
        barmode="stack",
        showlegend=False,
        xaxis={"range": [0, 1], "visible": False},
        yaxis={"autorange": "reversed", "ticksuffix": " "},
    )


def rater_agreement(summaries: Summaries) -> go.Figure:
    return _dots(summaries, list(Dimension), lambda summary: summary.alpha, "Krippendorff’s alpha", ".2f", 0)


def follows_overall(summaries: Summaries) -> go.Figure:
    dimensions = [dimension for dimension in Dimension if dimension is not Dimension.OVERALL]
    return _dots(summaries, dimensions, lambda summary: summary.follows, "Same winner as overall", ".0%", 0.5)


def imbalance(summaries: Summaries) -> go.Figure:
    return _dots(summaries, list(Dimension), lambda summary: summary.a_share, "Votes for A, ties aside", ".0%", 0.5)


def _dots(
    summaries: Summaries,
    dimensions: Sequence[Dimension],
    pick: Callable[[VoteSummary], Estimate],
    title: str,
    form: str,
    chance: float,
) -> go.Figure:
    traces = []
    for place, (name, by_dimension) in enumerate(summaries.items()):
        offset = 0.12 * (place - (len(summaries) - 1) / 2)
        estimates = enumerate(pick(by_dimension[dimension]) for dimension in dimensions)
        points = [(x, e.value, *(e.interval or (e.value, e.value))) for x, e in estimates if e.value is not None]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": [x + offset for x, *_ in points],
                "y": [value for _, value, _, _ in points],
                "error_y": {
                    "array": [high - value for _, value, _, high in points],
                    "arrayminus": [value - low for _, value, low, _ in points],
                    "color": _MARKERS[name]["color"],
                    "thickness": 1.3,
                    "width": 0,
                },
                "marker": _MARKERS[name],
                "text": [f"{value:{form}} ({low:{form}} to {high:{form}})" for _, value, low, high in points],
                "hovertemplate": "%{text}",
            }
        )
    line = {"color": style.GREY, "dash": "dot", "width": 1.5}
    return style.figure(
        traces,
        height=320,
        margin={"l": 8, "r": 8, "t": 48, "b": 8},
        xaxis={
            "tickvals": list(range(len(dimensions))),
            "ticktext": [dimension.title() for dimension in dimensions],
            "range": [-0.5, len(dimensions) - 0.5],
            "showgrid": False,
            "zeroline": False,
        },
        yaxis={"title": {"text": title, "standoff": 8}, "tickformat": form, "zeroline": False},
        shapes=[{"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": chance, "y1": chance, "line": line}],
    )
