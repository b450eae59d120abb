"""What a visitor is told when a step needs their consent, is not allowed, or fails."""

import logging
import traceback
from dataclasses import dataclass

from leaderboard.errors import LeaderboardError
from leaderboard.files import digest


@dataclass(frozen=True)
class Shown:
    """What a visitor had before them: a number of calls, a board, and the token of a question that they agreed to.

    A script has nothing before it and cannot be asked, so it passes None in place of this.
    """

    calls: int | None = None
    board: str = ""
    confirmed: str = ""


class Unconfirmed(LeaderboardError):
    """The visitor has yet to agree to what the message says. They agree by sending its `token` back."""

    @property
    def token(self) -> str:
        return digest(self.cause)


def confirm(question: str, shown: Shown | None) -> None:
    """Go on only if the visitor has agreed to these very words."""
    asking = Unconfirmed(question)
    if question and shown is not None and shown.confirmed != asking.token:
        raise asking


class Refused(LeaderboardError):
    """The rules do not allow it."""


def explained(error: Exception, public: bool) -> str:
    """An unexpected error is logged, but without its message: a library's can quote the key."""
    if isinstance(error, LeaderboardError):
        return error.for_page(public)
    if isinstance(error, OSError):
        return f"The server could not store that: {error.strerror}. Try again later."
    where = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger(__name__).error("Failed with %s\n%s", type(error).__name__, where)
    return "That failed unexpectedly. Whatever was paid for is kept, so try again."
