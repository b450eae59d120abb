"""Two runs side by side."""

from leaderboard.boards.compare import compare, fittest_first, shared_cases
from leaderboard.charts.runs import differences
from leaderboard.creation.explain.reasons import reason_changes
from leaderboard.creation.runs.run import Run, distinct_names
from leaderboard.text import formatted
from leaderboard.web import cases
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit

_CASES_LISTED = 15


def view(visit: Visit) -> Page:
    link = visit.link
    first, second = _asked_runs(visit)
    others = fittest_first(run for run in visit.known_runs() if run.board == first.board and run.id != first.id)
    second = second or next(iter(others), None)
    link.keep("a", first.id)
    if second is None:
        return Page("Compare", render("compare_alone.html", run=first))
    link.keep("b", second.id)
    comparison = compare(first, second, visit.control(first))
    pairs = shared_cases(first.results().cases, second.results().cases)
    indexes = [result.index for result, _ in pairs]
    index = cases.asked_case(link, indexes, next(iter(indexes), None))
    names = distinct_names([*others, first, second])
    html = render(
        "compare.html",
        visit=visit,
        runs=(first, second),
        names=dict(sorted(names.items(), key=lambda item: item[1].casefold())),
        comparison=comparison,
        changes=reason_changes(first, second),
        raw=link.flag("raw"),
        figure=differences(comparison),
        widest=[pair for pair in pairs[:_CASES_LISTED] if pair[0].verdict != pair[1].verdict],
        shown=[] if index is None else [cases.show(run, index) for run in (first, second)],
    )
    gaps = {"Reward": comparison.overall, **comparison.categories}
    highlights = [(name, formatted(gap.reward.value, signed=True)) for name, gap in gaps.items()]
    title = f"{comparison.first} minus {comparison.second}"
    return Page(title, html, description=" ".join([*comparison.warnings, comparison.sentence]), highlights=highlights)


def _asked_runs(visit: Visit) -> tuple[Run, Run | None]:
    """`was` is the pair that was on screen. Choosing for one side the run that is on the other swaps the two."""
    first = _first(visit)
    second = _second(visit, first)
    was = visit.link.asked("was").split(",")
    if second is None or second.id != first.id:
        return first, second
    visit.link.kept.pop("b")
    if len(was) == 2 and was[0] != was[1] and first.id in was:
        second, first = (visit.service.run(visit.user, run_id) for run_id in was)
        visit.opened.extend([first, second])
        return first, second
    return first, None


def _first(visit: Visit) -> Run:
    """The link's, or else the best of its board."""
    board = visit.link.asked("board")
    if visit.link.asked("a") or not board:
        return visit.run("a")
    if runs := fittest_first(run for run in visit.listed_runs() if run.info.protocol.board == board):
        return runs[0]
    raise NotHere(f"The board “{board}” has no runs to compare.")


def _second(visit: Visit, first: Run) -> Run | None:
    """The link's, if it can be compared with the first."""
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
