"""The page's own routes, under /site: views, actions, downloads, images and static files."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import plotly
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from leaderboard import settings
from leaderboard.boards.exports import BOARD_FORMATS, RUN_FORMATS, questions_zip
from leaderboard.creation import images
from leaderboard.creation.answers import template
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting.policy import Refused
from leaderboard.tables import file_content
from leaderboard.web import rating
from leaderboard.web.actions import ACTIONS
from leaderboard.web.board import read_view
from leaderboard.web.guard import signed_in
from leaderboard.web.links import Link
from leaderboard.web.page import STATIC
from leaderboard.web.site import Site
from leaderboard.web.visit import Visit

PLOTLY_JS = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"
_KEEP = {"Cache-Control": "public, max-age=604800"}


def routes(site: Site) -> list[BaseRoute]:
    desk = site.desk

    def view(request: Request) -> Response:
        return JSONResponse(site.view(request.query_params, signed_in(request)), headers={"Cache-Control": "no-store"})

    def download(make: Callable[[Visit, str], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            try:
                visit = Visit(Link(request.query_params), desk, signed_in(request))
                return make(visit, request.path_params["kind"])
            except LeaderboardError as error:
                return PlainTextResponse(str(error), 404)

        return endpoint

    async def action(request: Request) -> Response:
        try:
            fields = defaultdict(str, {name: str(value) for name, value in (await request.json()).items()})
        except (ValueError, AttributeError, RecursionError):
            return JSONResponse({"error": "The request is not a JSON object."}, 400)
        try:
            return JSONResponse({"address": await run_in_threadpool(act, request, fields)})
        except LeaderboardError as error:
            return JSONResponse({"error": str(error)}, 403 if isinstance(error, Refused) else 400)
        except OSError as error:
            return JSONResponse({"error": f"The server could not store that: {error.strerror}. Try again later."}, 507)

    def act(request: Request, fields: defaultdict[str, str]) -> str | None:
        name = request.path_params["name"]
        if name in ACTIONS:
            return ACTIONS[name](desk, signed_in(request), fields)
        if name not in {"sign-in", "sign-out"} or not desk.policy.public or settings.on_space():
            raise InputError("There is no such action. Reload the page.")
        request.session.clear()
        if name == "sign-in":
            request.session["user"] = desk.tokens.user(fields["token"])
        return None

    return [
        Route("/site/view", view),
        Route("/site/action/{name}", action, methods=["POST"]),
        Route("/site/download/board.{kind}", download(_board)),
        Route("/site/download/run.{kind}", download(_run)),
        Route("/site/download/ratings.{kind}", download(_ratings)),
        Route("/site/download/questions.{kind}", download(_questions)),
        Route("/site/image/{digest}.jpg", _image),
        Route("/site/static/plotly.min.js", lambda request: FileResponse(PLOTLY_JS, headers=_KEEP)),
        Mount("/site/static", StaticFiles(directory=STATIC)),
        *site.crebench.routes(),
    ]


def _attachment(content: str, name: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Content-Type-Options": "nosniff"}
    return Response(file_content(name, content), media_type="text/plain; charset=utf-8", headers=headers)


def _board(visit: Visit, kind: str) -> Response:
    board, query = read_view(visit.link, visit.desk.boards())
    if kind not in BOARD_FORMATS or visit.link.notes:
        raise InputError("This download’s link is out of date. Open the leaderboard and download from there.")
    return _attachment(BOARD_FORMATS[kind](board, query), f"leaderboard-{board.id}-{query.category}.{kind}")


def _run(visit: Visit, kind: str) -> Response:
    run = visit.desk.run(visit.user, visit.link.asked("run"))
    if kind not in RUN_FORMATS:
        raise InputError(f"A run downloads as {', '.join(RUN_FORMATS)}.")
    return _attachment(RUN_FORMATS[kind](run), f"run-{run.id}.{kind}")


def _ratings(visit: Visit, kind: str) -> Response:
    run = visit.desk.run(visit.user, visit.link.asked("run"))
    if kind != "csv":
        raise InputError("Ratings download as csv.")
    return _attachment(rating.download(visit, run), f"ratings-{run.id}.csv")


def _questions(visit: Visit, kind: str) -> Response:
    visit.desk.owner(visit.user)
    table = visit.desk.table(visit.link.flag("sample"), full_size=kind == "zip")
    name = "sample" if visit.link.flag("sample") else "creation-mmbench"
    if kind == "zip":
        return FileResponse(questions_zip(table), filename=f"{name}-questions.zip")
    return _attachment(template(table.cases), f"{name}-answers.jsonl")


def _image(request: Request) -> Response:
    digest = request.path_params["digest"]
    if re.fullmatch("[0-9a-f]{32}", digest) and images.prepared(digest).exists():
        return FileResponse(images.prepared(digest), headers=_KEEP)
    return PlainTextResponse("There is no such image.", 404)
