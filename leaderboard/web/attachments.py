"""A response that the browser saves as a file."""

from starlette.responses import Response

from leaderboard.tables import file_content


def attachment(content: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return Response(file_content(name, content), media_type="text/plain; charset=utf-8", headers=headers)
