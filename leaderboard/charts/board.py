"""A board's charts with their captions. The page and the command line both choose here."""

import html
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from statistics import fmean

from leaderboard.boards.board import Board
from leaderboard.boards.query import Query, Sort, narrowing_words, scope_words, short_name
from leaderboard.boards.rows import NOT_COMPARABLE, Row, published_rows, run_row
from leaderboard.charts import style
from leaderboard.charts.style import Spec, figure, label, labels
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OVERALL, name_ending
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.stats.correlation import spearman
from leaderboard.stats.intervals import Estimate
from leaderboard.text import counted, figure_words

_ROW_HEIGHT = 28
_LONGEST_LABEL = 26
_REFERENCE = f"Published, {NOT_COMPARABLE}"
_KINDS = {"Published": style.BLUE, "Judged here": style.ORANGE, "Unranked": style.GREY, _REFERENCE: style.SKY}
_SYMBOLS = {"Published": "circle", "Judged here": "diamond", "Unranked": "square-open", _REFERENCE: "circle-open"}
_VERDICT_COLOURS = {-2: "#b35806", -1: "#f1a340", 0: "#c3c8d0", 1: "#74add1", 2: "#2166ac"}
CHARTS = {"bars": "Ranking", "heatmap": "Categories", "verdicts": "Verdicts", "scatter": "Scatter"}
AGAINST = {Sort.VFS: "VFS", Sort.OC_SCORE: "OC score", Sort.TOKENS: "Answer length"}


def ranked_bars(rows: Sequence[Row], category: str, metric: Metric, baseline: float | None) -> Spec:
    traces = []
    for kind, colour in _KINDS.items():
        figures = [row.score(category).of(metric) if _kind(row) == kind else Estimate() for row in rows]
        if any(one.value is not None for one in figures):
            hover = [_hover(row, category, metric) if _kind(row) == kind else "" for row in rows]
            bars = _bars(rows, kind, colour, [one.value for one in figures], hover)
            traces.append(bars | {"error_x": style.error_bars(figures)})
    lines = [] if baseline is None else [style.rule("x", baseline, "dash") | {"name": "Baseline", "showlegend": True}]
    return _by_row(rows, category, traces, {"ticksuffix": "%" if metric is Metric.WIN_RATE else ""}, shapes=lines)


@dataclass(frozen=True)
class RowBar:
    """A bar for a row of the page's table. Places are percentages of the room for it."""

    colour: str
    zero: float
    end: float
    whisker: tuple[float, ...]


def row_bars(rows: Sequence[Row], category: str, metric: Metric) -> dict[str, RowBar]:
    """By row id, on one scale. They need no script, so they show as soon as the table does."""
    known = [(row, one) for row in rows if (one := row.score(category).of(metric)).value is not None]
    extent = [0.0, *(end for _, one in known for end in (one.value or 0, *(one.interval or ())))]
    low, high = min(extent), max(extent)

    def place(value: float) -> float:
        return round(100 * (value - low) / (high - low or 1), 1)

    return {
        row.id: RowBar(_KINDS[_kind(row)], place(0), place(one.value or 0), tuple(map(place, one.interval or ())))
        for row, one in known
    }


def heatmap(rows: Sequence[Row], categories: Sequence[str], metric: Metric) -> Spec:
    figures = [[row.score(category).of(metric) for category in categories] for row in rows]
    digits = 2 if metric is Metric.VFS else 1
    trace = style.heatmap(
        labels([short_name(name) for name in categories], _LONGEST_LABEL),
        [[one.value for one in line] for line in figures],
        [["" if one.value is None else f"{one.value:.{digits}f}" for one in line] for line in figures],
        y=_keys(rows),
        hovertext=[[_hover(row, category, metric) for category in categories] for row in rows],
        hoverinfo="text",
        hoverongaps=False,
    )
    trace |= {"colorscale": style.DIVERGING, "zmid": 0} if metric is Metric.REWARD else {"colorscale": style.SEQUENTIAL}
    return _by_row(rows, OVERALL, [trace], {"type": "category", "showgrid": False, "ticks": ""}, top=28)


def verdict_bars(rows: Sequence[Row], category: str) -> Spec:
    """The five verdicts' shares, with ties astride zero."""
    tallies = [Counter(counts.by_verdict() if (counts := row.score(category).counts) else {}) for row in rows]
    shares = [{verdict: 100 * n / tally.total() for verdict, n in tally.items() if tally.total()} for tally in tallies]
    starts = [-(share[-2] + share[-1] + share[0] / 2) if share else 0 for share in shares]
    names, traces = [_name(row, category) for row in rows], []
    for verdict, colour in _VERDICT_COLOURS.items():
        lengths = [share.get(verdict) for share in shares]
        hover = [
            f"{name}<br>{VERDICT_NAMES[verdict]}: {tally[verdict]} ({length or 0:.1f}%)"
            for name, tally, length in zip(names, tallies, lengths, strict=True)
        ]
        traces.append(_bars(rows, VERDICT_NAMES[verdict], colour, lengths, hover) | {"base": starts})
        starts = [start + (length or 0) for start, length in zip(starts, lengths, strict=True)]
    ticks = list(range(-100, 101, 25))
    return _by_row(rows, category, traces, {"tickvals": ticks, "ticktext": [f"{abs(tick)}%" for tick in ticks]})


def scatter(points: Sequence[tuple[Row, float, float]], category: str, x_title: str) -> Spec:
    """Reward against something else. The page places the labels and hides those without room; pointing shows any."""
    short = _labels([row for row, _, _ in points], category)
    traces = [
        style.dots(
            [x for _, x, _ in own],
            [y for _, _, y in own],
            {"color": colour, "size": 9, "symbol": _SYMBOLS[kind]},
            name=kind,
            text=[short[row.id] for row, _, _ in own],
            hovertext=[f"{_name(row, category)}<br>{x_title} {x:.2f}, Reward {y:.2f}" for row, x, y in own],
            hoverinfo="text",
            textfont={"size": 10},
            cliponaxis=False,
            **style.LABELLED,
        )
        for kind, colour in _KINDS.items()
        if (own := [point for point in points if _kind(point[0]) == kind])
    ]
    return figure(
        traces,
        height=560,
        margin={"l": 8, "r": 40, "t": 36, "b": 8},
        xaxis={"title": {"text": x_title}},
        yaxis={"title": {"text": METRIC_NAMES[Metric.REWARD]}},
    )


def _kind(row: Row) -> str:
    if row.reference:
        return _REFERENCE
    return "Unranked" if row.unranked else "Published" if row.published else "Judged here"


def footnotes(rows: Sequence[Row], category: str) -> dict[str, str]:
    """The mark that labels carry for each note on the rows. The caption spells them out."""
    notes = dict.fromkeys(_note(row, category) for row in rows if row.cautions(category) and not row.reference)
    marks = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    return marks | {_note(row, category): "†" for row in rows if row.reference}


def _note(row: Row, category: str) -> str:
    if row.reference:
        return f"From the paper’s board, and {NOT_COMPARABLE}"
    return ("Takes no rank: " if row.unranked else "") + ", ".join(row.cautions(category))


def _labels(rows: Sequence[Row], category: str) -> dict[str, str]:
    """By row id."""
    names, marks = labels([row.model for row in rows], _LONGEST_LABEL), footnotes(rows, category)
    return {
        row.id: f"{name}{name_ending(row.input_mode)} {marks.get(_note(row, category), '')}".strip()
        for row, name in zip(rows, names, strict=True)
    }


def _name(row: Row, category: str) -> str:
    """In full, for a reader who points at the row."""
    return html.escape(row.with_cautions(row.model + name_ending(row.input_mode), category), quote=False)


def _keys(rows: Sequence[Row]) -> list[str]:
    """Rows may share a name, so the axis goes by id."""
    return [label(row.id) for row in rows]


def _hover(row: Row, category: str, metric: Metric) -> str:
    return f"{_name(row, category)}<br>{estimate_words(row.score(category).of(metric))}"


def estimate_words(one: Estimate) -> str:
    return figure_words(one.value, one.interval, 2, signed=False)


def _bars(rows: Sequence[Row], name: str, colour: str, lengths: Sequence[float | None], hover: Sequence[str]) -> Spec:
    return style.bars(lengths, _keys(rows), colour, name=name, hovertext=hover, hoverinfo="text")


def _by_row(
    rows: Sequence[Row], category: str, traces: list[Spec], xaxis: Spec, top: int = 56, **layout: object
) -> Spec:
    axis = style.row_axis(list(_labels(rows, category).values()))
    axis |= {"type": "category", "categoryorder": "array", "categoryarray": _keys(rows), "tickvals": _keys(rows)}
    layout |= {"barmode": "overlay", "bargap": 0.32, "showlegend": True, "margin": {"l": 8, "r": 12, "t": top, "b": 8}}
    return figure(traces, height=top + 8 + _ROW_HEIGHT * len(rows), xaxis={"side": "top"} | xaxis, yaxis=axis, **layout)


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
        figure = heatmap(rows, board.categories, query.metric)
        key = "".join(f" {one}: {CATEGORY_NAMES[one]}." for one in board.categories[1:] if one in CATEGORY_NAMES)
        caption = f"{name} in each category. An empty cell has no figure.{key}"
    elif kind == "scatter":
        known = [(row, row.value(against, scope), row.value(Sort.REWARD, scope)) for row in rows]
        points = [(row, x, y) for row, x, y in known if x is not None and y is not None]
        if not (rows := [row for row, _, _ in points]):
            return Chart(None, f"None of these rows has a figure for {AGAINST[against]}.")
        figure = scatter(points, scope, AGAINST[against])
        caption = f"Reward {where} against {AGAINST[against]}. {_rank_correlation(points)}"
    elif kind == "verdicts":
        if not any(row.score(scope).counts for row in rows):
            return Chart(None, f"No verdict counts are known for these models {where}.")
        figure = verdict_bars(rows, scope)
        caption = f"The judge’s verdicts against the baseline {where}, where their counts are known."
    else:
        if all(row.score(scope).of(query.metric).value is None for row in rows):
            return Chart(None, f"{name} is not known for these models {where}.")
        figure = ranked_bars(rows, scope, query.metric, _baseline(board, query))
        caption = f"{name} {where}. Whiskers are 95% intervals, where known."
    notes = "".join(f" {mark} {note}." for note, mark in footnotes(rows, scope).items())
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
    return f"Spearman’s rank correlation is {estimate_words(rho)} over {len(ranked)} ranked models."


def by_step(board: Board, query: Query) -> style.Spec:
    """A curve for each training: the runs that share a name and have a step."""
    traces = []
    for (name, rows), colour in zip(_curves(board, query).items(), cycle(style.SERIES)):
        steps = sorted(rows)
        figures = [rows[step].score(query.scope).of(query.metric) for step in steps]
        trace = style.dots(steps, [one.value for one in figures], {"color": colour}, mode="lines+markers")
        hover = [f"{style.label(rows[step].with_cautions(rows[step].model, query.scope))}<br>" for step in steps]
        trace["hovertext"] = [start + estimate_words(one) for start, one in zip(hover, figures, strict=True)]
        traces.append(trace | {"name": style.label(name), "error_y": style.error_bars(figures), "hoverinfo": "text"})
    return style.figure(
        traces,
        showlegend=True,
        shapes=[style.rule("y", 0, "dash")] if query.metric is Metric.REWARD else [],
        xaxis={"title": {"text": "Step"}, "zeroline": False},
        yaxis={"title": {"text": METRIC_NAMES[query.metric]}, "zeroline": False},
    )


def _curves(board: Board, query: Query) -> dict[str, dict[int, Row]]:
    """Those of the rows that are shown. Previews and full runs rest on other cases, so they do not share a curve."""
    shown = {row.id for row in board.rows(query)}
    trainings = {(run.info.slot, run.info.name) for run in board.runs if run.id in shown}
    curves: dict[str, dict[int, Row]] = {}
    for run in board.steps:
        info, row = run.info, run_row(run, tasks=query.is_task)
        sound = run.summary.complete and run.readable_enough and not info.too_many_errors
        if sound and (info.slot, info.name) in trainings and row.score(query.scope).of(query.metric).value is not None:
            cases = counted(info.cases, "case")
            notes = ", ".join(filter(None, [info.owner, cases, run.unranked]))
            curves.setdefault(f"{info.name}{name_ending(info.input_mode)} ({notes})", {})[row.step or 0] = row
    return dict(sorted(curves.items()))
