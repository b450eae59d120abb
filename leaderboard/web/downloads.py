"""Files to take away: a board, a run and the questions."""

from starlette.responses import FileResponse, Response

from leaderboard.boards.exports import BOARD_PIECES, board_file
from leaderboard.boards.run_files import RUN_FILES, questions_zip
from leaderboard.creation.answers import template
from leaderboard.creation.table import SAMPLE, load_table
from leaderboard.errors import InputError
from leaderboard.web.attachments import LargeAttachment, attachment
from leaderboard.web.board import read_view
from leaderboard.web.visit import Visit


def of_board(visit: Visit, kind: str) -> Response:
    board, query = read_view(visit.link, visit.service.boards())
    if kind not in BOARD_PIECES or visit.link.notes:
        raise InputError("This download’s link is out of date. Open the leaderboard and download from there.")
    return attachment(board_file(board, query, kind), f"leaderboard-{board.id}-{query.category}.{kind}")


def of_run(visit: Visit, kind: str) -> Response:
    run = visit.service.run(visit.user, visit.link.asked("run"))
    if kind not in RUN_FILES:
        raise InputError(f"A run downloads as {', '.join(RUN_FILES)}.")
    return LargeAttachment(lambda: RUN_FILES[kind](run), f"run-{run.id}.{kind}")


def questions(visit: Visit, kind: str) -> Response:
    visit.service.owner(visit.user)
    table = load_table(SAMPLE if visit.link.flag("sample") else None, full_size=kind == "zip")
    name = "sample" if visit.link.flag("sample") else "creation-mmbench"
    if kind == "zip":
        return FileResponse(questions_zip(table), filename=f"{name}-questions.zip")
    return attachment(template(table.cases), f"{name}-answers.jsonl")
