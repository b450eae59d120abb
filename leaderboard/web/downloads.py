"""Files to take away: a board, a run and the questions."""

import asyncio
import re
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from leaderboard.boards.exports import BOARD_PIECES, board_file
from leaderboard.boards.run_files import RUN_FILES, questions_zip
from leaderboard.creation.answers import template
from leaderboard.creation.table import SAMPLE, load_table
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.tables import file_content
from leaderboard.web.board import read_view
from leaderboard.web.visit import Visit

MOST_LARGE_DOWNLOADS = 16
STALL_SECONDS = 60.0
_CHUNK_BYTES = 1 << 16
_TEXT = "text/plain; charset=utf-8"
_BUSY = f"The server is sending {MOST_LARGE_DOWNLOADS} large files already. Try again in a minute."

_places = threading.BoundedSemaphore(MOST_LARGE_DOWNLOADS)
# One file is made at a time, and those that wait hold none of the threads that serve pages.
_writer = ThreadPoolExecutor(1)


def attachment(content: str, name: str) -> Response:
    return Response(file_content(name, content), media_type=_TEXT, headers=_headers(name))


class LargeAttachment(Response):
    """A file that takes much memory to make. It goes to disk first, so that a slow reader holds none of that."""

    def __init__(self, make: Callable[[], Iterable[str | bytes]], name: str) -> None:
        super().__init__(media_type=_TEXT, headers=_headers(name))
        self._make, self._name = make, name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not _places.acquire(blocking=False):
            return await PlainTextResponse(_BUSY, 503, {"Retry-After": "60"})(scope, receive, send)
        try:
            with tempfile.TemporaryFile() as file:
                await asyncio.wrap_future(_writer.submit(self._write, file))
                await self._send(file, send)
        except LeaderboardError as error:
            await PlainTextResponse(error.for_page(public=True), 404)(scope, receive, send)
        except TimeoutError:
            pass  # The reader has stalled, and gives up its place. The stated length tells it that the file is cut.
        finally:
            _places.release()

    def _write(self, file: IO[bytes]) -> None:
        file.write(file_content(self._name, ""))
        file.writelines(part.encode() if isinstance(part, str) else part for part in self._make())
        self.headers["Content-Length"] = str(file.tell())
        file.seek(0)

    async def _send(self, file: IO[bytes], send: Send) -> None:
        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        while chunk := file.read(_CHUNK_BYTES):
            async with asyncio.timeout(STALL_SECONDS):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body"})


def _headers(name: str) -> dict[str, str]:
    # A name may hold a task's, which a custom table chooses.
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    return {"Content-Disposition": f'attachment; filename="{safe}"', "X-Content-Type-Options": "nosniff"}


def of_board(visit: Visit, kind: str) -> Response:
    board, query = read_view(visit.link, visit.boards)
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
