"""The charts of what a table of cases holds, and of other benchmarks."""

from collections.abc import Mapping, Sequence

from leaderboard.boards.correlate import Correlation, Correlations
from leaderboard.charts import style
from leaderboard.charts.runs import category_colours
from leaderboard.crebench.labelling.board import PairBoard
from leaderboard.crebench.pairs import Dimension
from leaderboard.stats import grouped
from leaderboard.text import formatted

_HEIGHT = 240
_ROW_HEIGHT = 58
_TOP = 44
# Shapes tell the dimensions apart as well as colours do.
_MARKERS: list[style.Spec] = [
    {"symbol": "circle", "color": style.SKY, "size": 8},
    {"symbol": "square", "color": style.ORANGE, "size": 8},
    {"symbol": "triangle-up", "color": style.GREEN, "size": 8},
    {"symbol": "diamond", "color": style.BLUE, "size": 13},
]
_CHANCE = {"accuracy": 0.5, "rank_correlation": 0}
_MOST_ROWS = 12


def histogram(by_category: Mapping[str, Sequence[int]], title: str, *, whole_numbers: bool = False) -> style.Spec:
    """How many cases have each value, with the categories stacked."""
    bins = {"xbins": {"start": -0.5, "size": 1}} if whole_numbers else {"nbinsx": 24}
    traces = [
        {
            "type": "histogram",
            "name": style.label(category),
            "x": list(values),
            "marker": {"color": category_colours(by_category)[category]},
            **bins,
        }
        for category, values in by_category.items()
    ]
    return style.figure(
        traces,
        height=_HEIGHT,
        barmode="stack",
        bargap=0.08,
        showlegend=True,
        margin={"l": 8, "r": 8, "t": 32, "b": 8},
        xaxis={"title": {"text": title}, **({"dtick": 1} if whole_numbers else {})},
        yaxis={"title": {"text": "Cases"}},
    )


def correlation_heatmap(correlations: Correlations) -> style.Spec:
    """A row for each benchmark, coloured by Spearman's correlation."""
    lines = grouped((cell.benchmark, cell) for cell in correlations.cells)
    trace = style.heatmap(
        [cell.figure for cell in next(iter(lines.values()))],
        [[cell.spearman.value for cell in line] for line in lines.values()],
        [[_words(cell) for cell in line] for line in lines.values()],
    )
    trace |= {"hoverinfo": "none", "colorscale": style.DIVERGING, "zmin": -1, "zmax": 1}
    return style.figure(
        [trace],
        height=_TOP + 8 + _ROW_HEIGHT * len(lines),
        margin={"l": 8, "r": 8, "t": _TOP, "b": 8},
        xaxis={"side": "top", "showgrid": False, "zeroline": False, "ticks": ""},
        yaxis=style.row_axis(style.labels(list(lines), 22)),
    )


def _words(cell: Correlation) -> str:
    if cell.spearman.value is None:
        return f"{cell.models} models"
    return f"<b>ρ {formatted(cell.spearman.value)}</b><br>R² {formatted(cell.r_squared)}<br>{cell.models} models"


def dimension_dots(board: PairBoard) -> style.Spec | None:
    """Four dots with their intervals for each row. A dotted line marks chance."""
    shown = (*board.ranked[:_MOST_ROWS], *board.unranked[:_MOST_ROWS], *board.reference)
    rows = [row for row in shown if any(row.cell(board.measure, name).value is not None for name in Dimension)]
    if not rows:
        return None
    traces = []
    for place, (dimension, marker) in enumerate(zip(Dimension, _MARKERS, strict=True)):
        figures = [row.cell(board.measure, dimension) for row in rows]
        x, y = [one.value for one in figures], [at + 0.18 * (place - 1.5) for at in range(len(rows))]
        whiskers = style.error_bars(figures, color=marker["color"], width=0)
        traces.append(style.dots(x, y, marker, name=dimension.title(), hovertemplate="%{x:.2f}", error_x=whiskers))
    # A saved chart has no table beside it, so it says itself why a row takes no rank.
    asides = ["paper" if row.source == "published" else row.unranked for row in rows]
    names = style.labels([row.name for row in rows], 26)
    ticks = [f"{name}<br>({aside})" if aside else name for name, aside in zip(names, asides, strict=True)]
    return style.figure(
        traces,
        height=100 + 52 * len(rows),
        margin={"l": 8, "r": 8, "t": 40, "b": 8},
        xaxis={"title": {"text": board.measures[board.measure], "standoff": 8}, "zeroline": False},
        yaxis=style.row_axis(ticks),
        shapes=[style.rule("x", _CHANCE[board.measure], "dot")],
    )
