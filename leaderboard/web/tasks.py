"""What the benchmark asks: its tasks, each task's board and cases, and every listed model's answer to one case."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import HTMLResponse, Response

from leaderboard.boards.board import Board
from leaderboard.boards.query import Query
from leaderboard.boards.rows import Row
from leaderboard.charts.benchmarks import histogram
from leaderboard.creation.cases import OTHER, OVERALL, Case, category_name, task_categories, task_name
from leaderboard.creation.contents import contents
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.table import Table, TableKind, has_images
from leaderboard.service.service import Service
from leaderboard.stats import grouped
from leaderboard.text import counted
from leaderboard.web import cases
from leaderboard.web.board import board_names, read_view
from leaderboard.web.catalogue import images_ready, same_table, server_table, table_for
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Fields, Visit

_ANSWERS_A_PAGE = 12
_LEADERS = 2


@dataclass(frozen=True)
class ListedAnswer:
    row: Row
    text: str
    result: CaseResult


def view(visit: Visit) -> Page:
    service, link = visit.service, visit.link
    known = service.boards()
    asked = known.get(link.choice("board", known))
    loader = server_table()
    loader.get()  # That may start the loading, which may end at any moment.
    poll, own = loader.busy, loader.get()
    table = table_for(asked, list(known.values()), own)
    fitting = (one for one in known.values() if one.runs and same_table(one.protocol.table, table.id))
    board = asked if asked and asked.runs else next(fitting, None)
    tasks = _tasks(table)
    boards = board_names({name: one for name, one in known.items() if one.runs})
    if not board or (own and not any(same_table(known[name].protocol.table, own.id) for name in boards)):
        boards = {"": "None: the cases alone"} | boards
    shared = {
        "visit": visit,
        "table": table,
        "board": board,
        "boards": boards,
        "tasks": tasks,
        "loader": loader,
        "loading": poll,
        "lacks_table": own is None and table.id.kind is TableKind.SAMPLE,
    }
    task = link.choice("task", [task for group in tasks.values() for task in group])
    if not task and (index := cases.asked_case(link, [case.index for case in table.cases], None)) is not None:
        task = next(case.task for case in table.cases if case.index == index)
        link.keep("task", task)
    if task:
        category = next(name for name, group in tasks.items() if task in group)
        html = render("task.html", **shared, category=category, **_task(visit, table, board, task))
        description = f"A task of {category_name(category)}: its cases, its board and the models’ answers."
        return Page(task_name(task), html, poll=poll, description=description)
    held = contents(table.cases, table.roles)
    html = render(
        "tasks.html",
        **shared,
        contents=held,
        questions=histogram(held.question_lengths.by_category, "Tokens in the question"),
        baselines=histogram(held.baseline_lengths.by_category, "Tokens in the baseline’s answer"),
        images=histogram(held.images.by_category, "Images in a case", whole_numbers=True),
    )
    listed = counted(len({task for group in tasks.values() for task in group}), "task")
    return Page("Tasks", html, poll=poll, description=f"What the benchmark asks: {listed}, with their cases.")


def _tasks(table: Table) -> dict[str, list[str]]:
    """By category, in the paper's order. The sample stands in for the official table, so it lists all of those."""
    present = dict.fromkeys((case.task, case.category or OTHER) for case in table.cases)
    papers = [pair for pair in task_categories().items() if pair in present or table.id.kind is not TableKind.CUSTOM]
    return grouped((category, task) for task, category in dict.fromkeys([*papers, *present]))


def _task(visit: Visit, table: Table, board: Board | None, task: str) -> dict[str, object]:
    link = visit.link
    own = {case.index: case for case in table.cases if case.task == task}
    index = cases.asked_case(link, list(own), next(iter(own), None))
    case = None if index is None else own[index]
    rows = board.rows(Query(category=task)) if board else []
    pages = range(1, -(-len(rows) // _ANSWERS_A_PAGE) + 1)
    first = (link.number("answers", 1, len(pages) or 1, 1) - 1) * _ANSWERS_A_PAGE
    return {
        "task": task,
        "rows": rows,
        "indexes": list(own),
        "case": case,
        "has_images": case and images_ready(case, table.id),
        "raw": link.flag("raw"),
        "answers": _answers(board, rows[first : first + _ANSWERS_A_PAGE], case) if board and case else [],
        "pages": {
            str(page): f"{(page - 1) * _ANSWERS_A_PAGE + 1}–{min(page * _ANSWERS_A_PAGE, len(rows))}" for page in pages
        },
    }


def _answers(board: Board, rows: Sequence[Row], case: Case) -> list[ListedAnswer]:
    """A partial run may lack the case."""
    runs = {run.id: run for run in board.runs}
    return [
        ListedAnswer(row, runs[row.id].entries(case.index)[0].answer, result)
        for row in rows
        for result in runs[row.id].results().cases
        if result.index == case.index
    ]


def load_the_table(service: Service, user: str | None, fields: Fields) -> None:
    server_table().load()


def showcase(visit: Visit, kind: str) -> Response:
    """One case for a board, with its leaders' answers. The page asks for it once the table is on screen."""
    known = visit.boards
    board, query = read_view(visit.link, known)
    scope, runs = query.scope, {run.id: run for run in board.runs}
    rows = board.rows(Query(scope, categories=board.categories))
    leaders = [(row, runs[row.id]) for row in rows if row.rank and row.id in runs][:_LEADERS]
    own = server_table(may_download=False).get()

    def in_scope(case: Case | CaseResult) -> bool:
        return scope in (OVERALL, case.category or OTHER, case.task)

    if leaders:
        # A ranked run has every case.
        index = next(case.index for case in leaders[0][1].results().cases if in_scope(case))
        answers = [(row, run.entries(index)[0]) for row, run in leaders]
        case, source = answers[0][1].case, board.protocol.table
    else:
        table = table_for(board, list(known.values()), own)
        case, source, answers = next(filter(in_scope, table.cases), table.cases[0]), table.id, []
    html = render(
        "showcase.html",
        board=board,
        case=case,
        source=source,
        answers=answers,
        is_the_boards=same_table(source, board.protocol.table),
        # Putting back any other table's images could start a download.
        has_images=images_ready(case, source) if source.kind is TableKind.SAMPLE else has_images([case]),
    )
    return HTMLResponse(html, headers={"Cache-Control": "no-store", "X-Robots-Tag": "noindex"})
