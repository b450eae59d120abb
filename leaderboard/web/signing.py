"""Signing in and out with a token, on a public server that is not a Space."""

from starlette.requests import Request

from leaderboard import settings
from leaderboard.errors import InputError
from leaderboard.hosting.desk import Desk
from leaderboard.web.feature import Fields


def sign_in_or_out(desk: Desk, request: Request, name: str, fields: Fields) -> str | None:
    if name not in {"sign-in", "sign-out"} or not desk.policy.public or settings.on_space():
        raise InputError("There is no such action. Reload the page.")
    request.session.clear()
    if name == "sign-in":
        request.session["user"] = desk.tokens.user(fields["token"])
    return None
