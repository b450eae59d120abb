"""The charts of a few runs: an audit, a comparison, an explanation and a pick."""

import itertools
import math
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle

from leaderboard.boards.compare import Comparison
from leaderboard.charts import style
from leaderboard.charts.style import Spec, label
from leaderboard.creation.cases import OTHER, Category, category_name, in_order, task_name
from leaderboard.creation.explain.points import CategoryPoints, TaskPoints
from leaderboard.creation.metrics import LIMITS, CaseResult, Metric
from leaderboard.stats.intervals import Estimate, pooled_mean
from leaderboard.stats.stopping import Look
from leaderboard.text import counted, figure_words, signed

_BINS_A_DOUBLING = 4
_ZERO = {"zerolinecolor": style.GREY, "zerolinewidth": 2}
_LONGEST_LABEL = 34
_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PINK, style.SKY, "#D55E00", style.GREY)
_DASHES = ("solid", "dot", "dashdot")


def reward_by_length(results: Sequence[CaseResult]) -> style.Spec:
    bins = defaultdict(list)
    for result in results:
        if result.answered and result.readable:
            gap = max(-1, min(1, math.log2(max(result.length, 1) / max(result.baseline_length, 1))))
            bins[round(gap * _BINS_A_DOUBLING) / _BINS_A_DOUBLING].append(result.observations(Metric.REWARD))
    gaps = sorted(bins)
    rewards = [pooled_mean([*map(sum, bins[at])], [*map(len, bins[at])], LIMITS[Metric.REWARD]) for at in gaps]
    trace = style.dots(
        gaps,
        [reward.value for reward in rewards],
        {"color": style.BLUE, "size": 9},
        customdata=[len(bins[at]) for at in gaps],
        error_y=style.error_bars(rewards, color=style.BLUE),
        hovertemplate="Reward %{y:+.1f}, cases: %{customdata}<extra></extra>",
    )
    ticks = {"tickvals": [-1, -0.5, 0, 0.5, 1], "ticktext": ["≤ 0.5×", "0.7×", "1×", "1.4×", "≥ 2×"]}
    return style.figure(
        [trace],
        height=280,
        xaxis={"title": {"text": "Answer’s length over the baseline’s"}, "range": [-1.15, 1.15], **ticks, **_ZERO},
        yaxis={"title": {"text": "Reward"}, **_ZERO},
    )


def with_controlled(rewards: Sequence[Estimate], controlled: Sequence[Estimate]) -> list[style.Spec]:
    """Two dots on each row, which differ in shape too, for print without colour."""

    def dots(name: str, figures: Sequence[Estimate], colour: str, symbol: str, shift: float) -> style.Spec:
        marker = {"color": colour, "size": 10, "symbol": symbol}
        whiskers = style.error_bars(figures, color=colour, thickness=2)
        values, rows = [one.value for one in figures], [row + shift for row in range(len(figures))]
        return style.dots(values, rows, marker, name=name, error_x=whiskers, hovertemplate="%{x:+.2f}")

    return [
        dots("Reward", rewards, style.BLUE, "circle", -0.17),
        dots("Length controlled", controlled, style.ORANGE, "diamond", 0.17),
    ]


def by_model(names: Sequence[str], rewards: Sequence[Estimate], controlled: Sequence[Estimate]) -> style.Spec:
    return style.figure(
        with_controlled(rewards, controlled),
        height=130 + 46 * len(names),
        margin={"l": 8, "r": 8, "t": 36, "b": 8},
        xaxis={"title": {"text": "Reward (points)"}, **_ZERO},
        yaxis=style.row_axis(style.labels(names, 28)),
    )


def differences(comparison: Comparison) -> style.Spec:
    """Each side of zero is named after who leads there."""
    gaps = comparison.differences
    rewards, controlled = [gap.reward for gap in gaps.values()], [gap.controlled_reward for gap in gaps.values()]
    traces = with_controlled(rewards, controlled)
    reach = 1.1 * max(1, *(abs(end) for one in rewards + controlled for end in (*(one.interval or ()), one.value or 0)))
    first, second = (style.label(name, 24) for name in (comparison.first, comparison.second))
    return style.figure(
        traces,
        height=136 + 44 * len(gaps),
        margin={"l": 8, "r": 8, "t": 60, "b": 8},
        xaxis={"title": {"text": "Difference in Reward (points)"}, "range": [-reach, reach], **_ZERO},
        yaxis=style.row_axis([_on_lines(category_name(name)) for name in gaps]),
        annotations=[_side(f"← {second}", "left"), _side(f"{first} →", "right")],
    )


def _on_lines(name: str) -> str:
    return "<br>".join(map(label, textwrap.wrap(name, 20, max_lines=2, placeholder="…")))


def _side(text: str, side: str) -> style.Spec:
    place = {"x": 0 if side == "left" else 1, "xanchor": side, "xref": "paper", "y": 1, "yanchor": "bottom"}
    return {"text": text, "showarrow": False, "yref": "paper", **place}


def category_colours(categories: Iterable[str]) -> dict[str, str]:
    """The paper's categories keep their colours from chart to chart."""
    known = dict(zip(map(str, Category), style.SERIES, strict=False)) | {OTHER: style.GREY}
    return dict(zip(in_order(categories), cycle(style.SERIES))) | known


def points_by_task(tasks: Sequence[TaskPoints], link: Callable[[str], str]) -> Spec:
    """Where a run's points went. A bar's `customdata` is the address of its cases."""
    names = style.labels([task_name(task.task) for task in tasks], _LONGEST_LABEL)
    ticks = [f"<b>{name} (weak)</b>" if task.weak else name for task, name in zip(tasks, names, strict=True)]
    titles = [label(task_name(task.task)) for task in tasks]
    spec = _bars(tasks, ticks, titles, [link(task.task) for task in tasks], row_height=18)
    # A saved chart has no key to its colours beside it, so bars of no length give it one.
    shown = in_order(task.category for task in tasks)
    colours = category_colours(shown)
    for category in shown:
        name = label(category_name(category), _LONGEST_LABEL)
        spec["data"].append(style.bars([None], [0], colours[category], name=name))
    spec["layout"]["legend"] |= {"y": 0, "yanchor": "bottom", "itemclick": False, "itemdoubleclick": False}
    spec["layout"] |= {"barmode": "overlay", "height": spec["layout"]["height"] + 20 * len(shown)}
    return spec


def points_by_category(categories: Sequence[CategoryPoints], link: Callable[[str], str]) -> Spec:
    names = style.labels([category_name(one.category) for one in categories], _LONGEST_LABEL)
    return _bars(categories, names, names, [link(one.category) for one in categories], row_height=28)


def _bars(
    rows: Sequence[TaskPoints | CategoryPoints], ticks: list[str], titles: list[str], links: list[str], row_height: int
) -> Spec:
    palette = category_colours(row.category for row in rows)
    colours = [palette[row.category] for row in rows]
    places = list(range(len(rows)))
    trace = style.bars(
        [row.points for row in rows], places, colours, customdata=links, hoverinfo="text", showlegend=False
    )
    trace["hovertext"] = [
        f"{title}<br>{signed(row.points, 2)} points from {counted(row.cases, 'case')}"
        f"<br>Reward {figure_words(row.reward, row.reward_ci)}"
        for title, row in zip(titles, rows, strict=True)
    ]
    xaxis = {"title": {"text": "Share of Reward"}, "side": "top", "zerolinecolor": style.GREY}
    return style.figure([trace], height=64 + row_height * len(rows), xaxis=xaxis, yaxis=style.row_axis(ticks))


def narrowing(looks: Sequence[Look], names: Sequence[str], within: float) -> style.Spec:
    """A pick, wave by wave: each candidate's gap to the leader, its interval, and where it dropped out.

    The candidates that lasted longest come first, and take the first colours.
    """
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
