"""Errors whose message is written for the user: the cause, then the next step."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remedy:
    """A next step in the words of each place: a terminal or program, one's own page, and someone else's page.

    A visitor to a `public` page can set no variable. Where that is left out, the words for the `page` serve.
    """

    command: str
    page: str
    public: str = ""

    def for_page(self, public: bool) -> str:
        return self.public if public and self.public else self.page


class LeaderboardError(Exception):
    """Something went wrong that the user can act on. The command line exits with status 1.

    The next step is a `remedy` where it depends on the place, and otherwise part of the `cause`.
    """

    def __init__(self, cause: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(f"{cause} {remedy.command}" if remedy else cause)
        self.cause, self.remedy = cause, remedy

    def for_page(self, public: bool) -> str:
        return f"{self.cause} {self.remedy.for_page(public)}".strip() if self.remedy else self.cause


class InputError(LeaderboardError):
    """Bad input, found before anything was spent. The command line exits with status 2."""


class GateNotMet(LeaderboardError):
    """The result misses a bar that the user set. The command line exits with status 3."""
