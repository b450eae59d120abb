"""Where a run's points went. A bar's `customdata` is the address of its cases."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle

from leaderboard.charts import style
from leaderboard.charts.style import Spec, label
from leaderboard.creation.cases import OTHER, Category, category_name, in_order, task_name
from leaderboard.creation.explain.points import CategoryPoints, TaskPoints
from leaderboard.text import counted, figure_words, signed

_LONGEST_LABEL = 34


def category_colours(categories: Iterable[str]) -> dict[str, str]:
    """The paper's categories keep their colours from chart to chart."""
    known = dict(zip(map(str, Category), style.SERIES, strict=False)) | {OTHER: style.GREY}
    return dict(zip(in_order(categories), cycle(style.SERIES))) | known


def points_by_task(tasks: Sequence[TaskPoints], link: Callable[[str], str]) -> Spec:
    names = style.labels([task_name(task.task) for task in tasks], _LONGEST_LABEL)
    ticks = []
    for task, name in zip(tasks, names, strict=True):
        # A saved chart has no key to its colours beside it.
        tick = name if task.category == OTHER else f"{name} · {label(task.category)}"
        ticks.append(f"<b>{tick} (weak)</b>" if task.weak else tick)
    titles = [label(task_name(task.task)) for task in tasks]
    return _bars(tasks, ticks, titles, [link(task.task) for task in tasks], row_height=18)


def points_by_category(categories: Sequence[CategoryPoints], link: Callable[[str], str]) -> Spec:
    names = style.labels([category_name(one.category) for one in categories], _LONGEST_LABEL)
    return _bars(categories, names, names, [link(one.category) for one in categories], row_height=28)


def _bars(
    rows: Sequence[TaskPoints | CategoryPoints], ticks: list[str], titles: list[str], links: list[str], row_height: int
) -> Spec:
    palette = category_colours(row.category for row in rows)
    colours = [palette[row.category] for row in rows]
    places = list(range(len(rows)))
    trace = style.bars([row.points for row in rows], places, colours, customdata=links, hoverinfo="text")
    trace["hovertext"] = [
        f"{title}<br>{signed(row.points, 2)} points from {counted(row.cases, 'case')}"
        f"<br>Reward {figure_words(row.reward, row.reward_ci)}"
        for title, row in zip(titles, rows, strict=True)
    ]
    xaxis = {"title": {"text": "Share of Reward"}, "side": "top", "zerolinecolor": style.GREY}
    return style.figure([trace], height=64 + row_height * len(rows), xaxis=xaxis, yaxis=style.row_axis(ticks))
