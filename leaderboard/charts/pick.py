"""A pick, wave by wave: each candidate's gap to the leader, its interval, and where it dropped out."""

import itertools
from collections.abc import Sequence

from leaderboard.charts import style
from leaderboard.stats.stopping import Look
from leaderboard.text import signed

_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY, "#D55E00", style.GREY)
_DASHES = ("solid", "dot", "dashdot")


def narrowing(looks: Sequence[Look], names: Sequence[str], within: float) -> style.Spec:
    """The candidates that lasted longest come first, and take the first colours."""
    lasted = {number: (look.cases, gap.value) for look in looks for number, gap in look.gaps.items()}
    numbers = sorted(lasted, key=lambda number: lasted[number], reverse=True)
    pens = ((colour, dash) for dash, colour in itertools.product(_DASHES, _COLOURS))
    bands, lines = [], []
    for number, (colour, dash) in zip(numbers, pens, strict=False):
        own = [look for look in looks if number in look.gaps]
        bands.append(_band(own, number, colour))
        lines.append(_line(own, number, names[number], colour, dash))
    ticks = [look.cases for look in looks[:: 1 + len(looks) // 6]]
    return style.figure(
        [*bands, *lines],
        height=380 + 20 * (len(names) // 3),
        xaxis={"title": {"text": "Cases judged"}, "type": "log", "tickvals": ticks, "showgrid": False},
        yaxis={"title": {"text": "Reward minus the leader’s"}},
        shapes=[style.rule("y", within, "dash")],
    )


def _band(looks: Sequence[Look], number: int, colour: str) -> style.Spec:
    cases, gaps = [look.cases for look in looks], [look.gaps[number] for look in looks]
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [*cases, *reversed(cases)],
        "y": [*(gap.high for gap in gaps), *(gap.low for gap in reversed(gaps))],
        "fill": "toself",
        "fillcolor": colour,
        "line": {"color": colour, "width": 6 if len(looks) == 1 else 0},
        "opacity": 0.16,
        "legendgroup": str(number),
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _line(looks: Sequence[Look], number: int, name: str, colour: str, dash: str) -> style.Spec:
    dropped = [number not in look.still_in for look in looks]
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": style.label(name, 32),
        "x": [look.cases for look in looks],
        "y": [look.gaps[number].value for look in looks],
        "line": {"color": colour, "width": 2, "dash": dash},
        "marker": {
            "symbol": ["x" if out else "circle" for out in dropped],
            "size": [12 if out else 5 for out in dropped],
            "opacity": 1,
            "line": {"width": 0},
        },
        "legendgroup": str(number),
        "text": [f"{style.label(name)}: {_words(look, number)}" for look in looks],
        "hovertemplate": "%{text}<extra></extra>",
    }


def _words(look: Look, number: int) -> str:
    gap = look.gaps[number]
    where = "leads" if number == look.leader else f"{signed(gap.value)} ({signed(gap.low)} to {signed(gap.high)})"
    return f"{where} after {look.cases} cases" + ("" if number in look.still_in else ", dropped")
