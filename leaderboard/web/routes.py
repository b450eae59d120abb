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

from leaderboard.creation import images
from leaderboard.errors import LeaderboardError
from leaderboard.hosting.policy import Refused
from leaderboard.web.guard import signed_in
from leaderboard.web.links import Link
from leaderboard.web.page import STATIC
from leaderboard.web.signing import sign_in_or_out
from leaderboard.web.site import Site
from leaderboard.web.visit import Visit

PLOTLY_JS = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"
_KEEP = {"Cache-Control": "public, max-age=604800"}


def routes(site: Site) -> list[BaseRoute]:
    desk = site.desk
    actions = {name: action for feature in site.features for name, action in feature.actions.items()}
    downloads = {name: make for feature in site.features for name, make in feature.downloads.items()}

    def view(request: Request) -> Response:
        return JSONResponse(site.view(request.query_params, signed_in(request)), headers={"Cache-Control": "no-store"})

    def download(make: Callable[[Visit, str], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            try:
                visit = Visit(Link(request.query_params), desk, signed_in(request))
                return make(visit, request.path_params["kind"])
            except LeaderboardError as error:
                return PlainTextResponse(error.for_page(desk.policy.public), 404)

        return endpoint

    async def action(request: Request) -> Response:
        try:
            fields = defaultdict(str, {name: str(value) for name, value in (await request.json()).items()})
        except (ValueError, AttributeError, RecursionError):
            return JSONResponse({"error": "The request is not a JSON object."}, 400)
        try:
            return JSONResponse({"address": await run_in_threadpool(act, request, fields)})
        except LeaderboardError as error:
            return JSONResponse(
                {"error": error.for_page(desk.policy.public)}, 403 if isinstance(error, Refused) else 400
            )
        except OSError as error:
            return JSONResponse({"error": f"The server could not store that: {error.strerror}. Try again later."}, 507)

    def act(request: Request, fields: defaultdict[str, str]) -> str | None:
        name = request.path_params["name"]
        if name in actions:
            return actions[name](desk, signed_in(request), fields)
        return sign_in_or_out(desk, request, name, fields)

    return [
        Route("/site/view", view),
        Route("/site/action/{name}", action, methods=["POST"]),
        *(Route(f"/site/download/{name}.{{kind}}", download(make)) for name, make in downloads.items()),
        Route("/site/image/{digest}.jpg", _image),
        Route("/site/static/plotly.min.js", lambda request: FileResponse(PLOTLY_JS, headers=_KEEP)),
        Mount("/site/static", StaticFiles(directory=STATIC)),
        *site.crebench.routes(),
    ]


def _image(request: Request) -> Response:
    digest = request.path_params["digest"]
    if re.fullmatch("[0-9a-f]{32}", digest) and images.prepared(digest).exists():
        return FileResponse(images.prepared(digest), headers=_KEEP)
    return PlainTextResponse("There is no such image.", 404)
