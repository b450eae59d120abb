"""The paired difference between two runs."""

from collections.abc import Mapping

import plotly.graph_objects as go

from leaderboard.charts import style
from leaderboard.charts.board import error_bars
from leaderboard.creation.cases import OVERALL
from leaderboard.stats.intervals import Estimate


def differences(gaps: Mapping[str, Estimate]) -> go.Figure:
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [gap.value for gap in gaps.values()],
        "y": ["Overall" if name == OVERALL else name for name in gaps],
        "error_x": error_bars(list(gaps.values())) | {"color": style.BLUE, "thickness": 2},
        "marker": {"color": style.BLUE, "size": 10},
        "hovertemplate": "%{y}: %{x:+.2f}<extra></extra>",
    }
    zero = {"zerolinecolor": style.GREY, "zerolinewidth": 2, "rangemode": "tozero"}
    return style.figure(
        [trace],
        height=80 + 36 * len(gaps),
        xaxis={"title": {"text": "Difference in Reward"}, **zero},
        yaxis={"autorange": "reversed", "showgrid": False, "ticklabelstandoff": 6},
    )
