"""The page's own routes: its document, and under /site its views, actions, downloads, images and static files."""

import gzip
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import plotly
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from leaderboard import settings
from leaderboard.creation.table import images
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.service.refusals import Refused, Unconfirmed, explained
from leaderboard.web.contents import ACTIONS, DOWNLOADS
from leaderboard.web.document import document, preview_of, preview_png, static_files
from leaderboard.web.guard import signed_in
from leaderboard.web.overrides import gradio_scripts
from leaderboard.web.page import STATIC
from leaderboard.web.site import Site
from leaderboard.web.visit import Link, Visit

PLOTLY_JS = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"
_KEEP = {"Cache-Control": "public, max-age=604800"}
_COMPRESSED = [Middleware(GZipMiddleware, compresslevel=4)]


def routes(site: Site) -> list[BaseRoute]:
    service = site.service

    def visit(request: Request, user: str | None) -> Visit:
        return Visit(Link(request.query_params), service, user, origin=_origin(request))

    def first(request: Request) -> Response:
        user = signed_in(request)
        files = [f"{name}?{version}" for name, version in static_files().items()]
        html = document(site.open(visit(request, user)), files, assets="site/static/", gradio=gradio_scripts())
        # If scripts fail, a browser would send a form's fields, API key and all, in the address.
        return HTMLResponse(html, headers=_fresh(user) | {"Content-Security-Policy": "form-action 'none'"})

    def view(request: Request) -> Response:
        user = signed_in(request)
        return JSONResponse(site.open(visit(request, user)).as_json(), headers=_fresh(user))

    def preview(request: Request) -> Response:
        image = preview_png(preview_of(site.open(visit(request, None))))
        return Response(image, media_type="image/png", headers={"Cache-Control": "no-cache", "X-Robots-Tag": "noindex"})

    def download(make: Callable[[Visit, str], Response]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            try:
                return make(visit(request, signed_in(request)), request.path_params["kind"])
            except LeaderboardError as error:
                return PlainTextResponse(error.for_page(service.policy.public), 404)

        return endpoint

    async def action(request: Request) -> Response:
        try:
            fields = defaultdict(str, {name: str(value) for name, value in (await request.json()).items()})
        except (ValueError, AttributeError, RecursionError):
            return JSONResponse({"error": "The request is not a JSON object."}, 400)
        try:
            return JSONResponse({"address": await run_in_threadpool(act, request, fields)})
        except Unconfirmed as error:
            return JSONResponse({"error": str(error), "confirm": error.token}, 409)
        except Exception as error:
            # A traceback could show the key that the form carried.
            return JSONResponse({"error": explained(error, service.policy.public)}, _status(error))

    def act(request: Request, fields: defaultdict[str, str]) -> str | None:
        if request.path_params["name"] not in ACTIONS:
            raise InputError("There is no such action. Reload the page.")
        return ACTIONS[request.path_params["name"]](service, signed_in(request), fields)

    return [
        Route("/", first, middleware=_COMPRESSED),
        Route("/site/view", view, middleware=_COMPRESSED),
        Route("/site/preview.png", preview),
        Route("/site/action/{name}", action, methods=["POST"]),
        *(Route(f"/site/download/{name}.{{kind}}", download(make)) for name, make in DOWNLOADS.items()),
        Route("/site/image/{digest}.jpg", _image),
        Route("/site/static/plotly.min.js", _plotly),
        Mount("/site/static", StaticFiles(directory=STATIC)),
    ]


def _status(error: Exception) -> int:
    statuses = {Refused: 403, LeaderboardError: 400, OSError: 507}
    return next((status for kind, status in statuses.items() if isinstance(error, kind)), 500)


def _fresh(user: str | None) -> dict[str, str]:
    # A compressed response's size could give away the unlisted runs that only this user is shown.
    return {"Cache-Control": "no-store"} | ({"Content-Encoding": "identity"} if user else {})


def _origin(request: Request) -> str:
    """The address that the visitor used, which a proxy passes on in headers."""
    if hosts := settings.text("SPACE_HOST"):
        return f"https://{hosts.split(',')[0]}"
    scheme = request.headers.get("x-forwarded-proto", request.scope["scheme"]).split(",")[0].strip()
    host = request.headers.get("x-forwarded-host", request.headers.get("host", "")).split(",")[0].strip()
    root = request.scope.get("root_path", "").rstrip("/")
    return root if "://" in root else f"{scheme}://{host}{root}"


def _plotly(request: Request) -> Response:
    if "gzip" not in request.headers.get("accept-encoding", ""):
        return FileResponse(PLOTLY_JS, headers=_KEEP)
    headers = _KEEP | {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
    return Response(_packed_plotly(), media_type="text/javascript", headers=headers)


@cache
def _packed_plotly() -> bytes:
    """Gradio would compress its megabytes again for every visitor, while all others wait."""
    return gzip.compress(PLOTLY_JS.read_bytes(), compresslevel=6)


def _image(request: Request) -> Response:
    digest = request.path_params["digest"]
    if re.fullmatch("[0-9a-f]{32}", digest) and images.prepared(digest).exists():
        return FileResponse(images.prepared(digest), headers=_KEEP)
    return PlainTextResponse("There is no such image.", 404)
