"""Two runs side by side."""

from leaderboard.boards.compare import compare, distinct_names
from leaderboard.charts.compare import differences
from leaderboard.creation.metrics import Metric
from leaderboard.store.store import Run
from leaderboard.web import cases
from leaderboard.web.feature import Feature
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit

_CASES_LISTED = 15


def view(visit: Visit) -> Page:
    link = visit.link
    first = visit.run("a")
    board = first.info.protocol.board
    others = {run.id: run for run in visit.known_runs() if run.info.protocol.board == board and run.id != first.id}
    second = _second(visit, first) or next(iter(others.values()), None)
    if second is None:
        return Page("Compare", render("compare_alone.html", run=first))
    link.keep("b", second.id)
    comparison = compare(first, second)
    indexes = [result.index for result, _ in comparison.cases]
    index = cases.asked_case(link, indexes, next(iter(indexes), None))
    names = distinct_names([*others.values(), first, second])
    html = render(
        "compare.html",
        visit=visit,
        runs=(first, second),
        names=dict(sorted(names.items(), key=lambda item: item[1].casefold())),
        comparison=comparison,
        figure=differences({name: gaps[Metric.REWARD] for name, gaps in comparison.differences.items()}),
        widest=[pair for pair in comparison.cases[:_CASES_LISTED] if pair[0].verdict != pair[1].verdict],
        shown=[] if index is None else [cases.show(run, index) for run in (first, second)],
    )
    return Page(f"{names[first.id]} and {names[second.id]}", html)


def _second(visit: Visit, first: Run) -> Run | None:
    link = visit.link
    try:
        second = visit.run("b") if link.asked("b") else None
    except NotHere as error:
        link.notes.append(str(error))
        return None
    if second and second.info.protocol.board != first.info.protocol.board:
        link.notes.append(f"{second.info.name} is on another board, so the two do not compare.")
        link.kept.pop("b")
        return None
    return second


FEATURE = Feature(views={"compare": view})
