"""Signing in and out on a public server: through the Hub's login on a Space, and elsewhere with a pasted token."""

import secrets
from urllib.parse import urlsplit

import anyio
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from leaderboard import settings
from leaderboard.errors import LeaderboardError
from leaderboard.service.identity import Sessions, Tokens
from leaderboard.service.refusals import Refused
from leaderboard.service.service import Service
from leaderboard.web.page import render

_ASKING_THE_HUB = 16


def middleware(service: Service) -> list[Middleware]:
    if not service.policy.public:
        return []
    sign_in = Middleware(SignIn, tokens=service.tokens, sessions=service.sessions)
    if settings.on_space():  # Gradio's login brings the signed cookie.
        return [sign_in]
    return [Middleware(SessionMiddleware, secret_key=secrets.token_hex(32), session_cookie="leaderboard"), sign_in]


class SignIn:
    """Puts the signed-in user into each request's scope.

    A signed cookie alone would stay good after signing out, so it only names a session that is kept here.
    """

    def __init__(self, app: ASGIApp, *, tokens: Tokens, sessions: Sessions) -> None:
        self._app, self._tokens, self._sessions = app, tokens, sessions
        # Sign-ins wait in threads of their own. Those that render views are few, and the Hub can be slow.
        self._threads = anyio.CapacityLimiter(_ASKING_THE_HUB)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope, receive), scope["path"]
        request.session.pop("oauth_info", None)
        if settings.on_space():
            if path == "/logout":
                self._sign_out(request)
            elif path == "/login/callback":
                if trouble := _login_trouble(request):
                    return await _not_signed_in(request, trouble)(scope, receive, send)
                return await self._finish_login(request, send)
        elif request.method == "POST" and path in {"/site/action/sign-in", "/site/action/sign-out"}:
            self._sign_out(request)
            response = await self._with_token(request) if path.endswith("sign-in") else JSONResponse({"address": None})
            return await response(scope, receive, send)
        scope["user"] = self._sessions.user(request.session.get("ticket", ""))
        return await self._app(scope, receive, send)

    def _sign_out(self, request: Request) -> None:
        self._sessions.close(request.session.pop("ticket", ""))

    async def _with_token(self, request: Request) -> Response:
        try:
            token = str((await request.json())["token"])
        except (ValueError, LookupError, TypeError, RecursionError):
            return JSONResponse({"error": "The request holds no token. Paste one into the form."}, 400)
        try:
            user = await anyio.to_thread.run_sync(self._tokens.user, token, limiter=self._threads)
        except LeaderboardError as error:
            return JSONResponse({"error": str(error)}, 403 if isinstance(error, Refused) else 503)
        request.session["ticket"] = self._sessions.open(user)
        return JSONResponse({"address": None})

    async def _finish_login(self, request: Request, send: Send) -> None:
        try:
            await self._app(request.scope, request.receive, self._after_login(request, send))
        except Exception:  # Gradio's libraries have many errors for it, and their words could hold the login's code.
            trouble = "Hugging Face did not confirm the sign-in. Try again in a minute."
            await _not_signed_in(request, trouble)(request.scope, request.receive, send)

    def _after_login(self, request: Request, send: Send) -> Send:
        """Swap the Hub's answer, which Gradio has put into the cookie with its access token, for a ticket."""

        async def swapping(message: Message) -> None:
            if login := request.session.pop("oauth_info", None):
                self._sign_out(request)
                user = str(login["userinfo"]["preferred_username"]).lower()
                request.session["ticket"] = self._sessions.open(user, login.get("expires_at"), login["access_token"])
            await send(message)

        return swapping


def _login_trouble(request: Request) -> str:
    """What Gradio would answer with a bare 500, or with redirects that never end."""
    if error := request.query_params.get("error"):
        refused = error == "access_denied"
        return "You did not authorise this page at Hugging Face." if refused else "Hugging Face refused the sign-in."
    # Gradio tries once more with an old cookie, which is all that it takes if the browser accepts a new one.
    known = any(name.startswith("_state_") for name in request.session)
    if not known and ("session" not in request.cookies or "_nb_redirects" in request.query_params):
        return "Your browser kept back the cookie that signing in needs, as many do for a page inside a frame."
    return ""


def _not_signed_in(request: Request, trouble: str) -> Response:
    query = urlsplit(request.query_params.get("_target_url", "")).query
    return HTMLResponse(render("not_signed_in.html", trouble=trouble, back=f"/?{query}"), 401)
