"""A response that the browser saves as a file."""

import itertools
import re
from collections.abc import Iterable

from starlette.responses import Response, StreamingResponse

from leaderboard.tables import file_content

_TEXT = "text/plain; charset=utf-8"


def attachment(content: str, name: str) -> Response:
    return Response(file_content(name, content), media_type=_TEXT, headers=_headers(name))


def streamed_attachment(parts: Iterable[str], name: str) -> Response:
    """For a file that may be too large to hold in memory."""
    start = file_content(name, "")
    return StreamingResponse(itertools.chain([start], parts), media_type=_TEXT, headers=_headers(name))


def _headers(name: str) -> dict[str, str]:
    # A name may hold a task's, which a custom table chooses.
    safe = re.sub(r"[^A-Za-z0-9._-]", "_", name)
    return {"Content-Disposition": f'attachment; filename="{safe}"', "X-Content-Type-Options": "nosniff"}
