"""Other benchmarks against a board's figures."""

from leaderboard.boards.correlate import Correlation, Correlations
from leaderboard.charts import style
from leaderboard.stats import grouped
from leaderboard.text import formatted

_ROW_HEIGHT = 58
_TOP = 44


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
