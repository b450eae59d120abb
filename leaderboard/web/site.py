"""From an address to the view that it names."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.errors import LeaderboardError
from leaderboard.service.service import Service
from leaderboard.web.contents import VIEWS
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Link, Visit, address

HOME = "leaderboard"
_TABS = {HOME: "Leaderboard", "tasks": "Tasks", "submit": "Submit", "crebench": "CREBench"}
_TABS |= {"runs": "My runs", "about": "About"}
_STATIC_TABS = {name: _TABS[name] for name in (HOME, "crebench", "about")}
# Views that are one person's business. The navigation puts them under My runs, and search engines leave them out.
_PERSONAL = {"runs", "pick", "roster", "rate", "delete", "admin"}
_UNDER = {"choose": "submit"}


@dataclass(frozen=True)
class View:
    """A page in answer to a visit. It is `lost` if the link led nowhere, and the leaderboard stands in."""

    page: Page
    visit: Visit
    lost: bool = False

    @property
    def tab(self) -> str:
        return self.visit.link.kept["tab"]

    @property
    def personal(self) -> bool:
        return self.tab in _PERSONAL

    @property
    def indexed(self) -> bool:
        """Whether search engines may list it."""
        if self.lost or self.personal or not self.page.indexed:
            return False
        return {run.id for run in self.visit.opened} <= {run.id for run in self.visit.listed_runs()}

    def as_json(self) -> dict[str, Any]:
        """What page.js shows."""
        page, visit = self.page, self.visit
        html = render(
            "frame.html",
            page=page,
            section="runs" if self.personal else self.tab if self.tab in _TABS else _UNDER.get(self.tab, HOME),
            tabs=_STATIC_TABS if visit.static else _TABS,
            home=address(tab=HOME, board=visit.front),
            notes=visit.link.notes,
        )
        return {
            "title": page.title,
            "html": html,
            "address": visit.link.to(),
            "private": list(page.private),
            "panel": page.panel,
            "poll": page.poll,
            "user": visit.user,
        }


class Site:
    def __init__(self, service: Service) -> None:
        self.service = service

    def view(self, query: Mapping[str, str], user: str | None = None, *, static: bool = False) -> dict[str, Any]:
        return self.open(Visit(Link(query), self.service, user, static)).as_json()

    def open(self, visit: Visit) -> View:
        """A link that leads nowhere gives the leaderboard, with the reason."""
        try:
            return View(self._page(visit), visit)
        except LeaderboardError as error:
            instead = Visit(Link({}), self.service, visit.user, visit.static, visit.origin)
            instead.link.notes.append(f"{visit.explain(error)} Showing the leaderboard instead.")
            return View(self._page(instead), instead, lost=True)

    def _page(self, visit: Visit) -> Page:
        link = visit.link
        # The first release left the paper's board out of its links, so only the bare address follows the front board.
        board = visit.front if link.is_bare else PAPER_BOARD
        implied = next((part for part in ("run", "model") if link.asked(part)), HOME)
        tab = link.choice("tab", VIEWS, implied)
        link.keep("tab", tab)
        if tab == HOME:
            link.assume("board", board)
        page = VIEWS[tab](visit)
        if (unread := link.unread()) and not page.poll:
            link.notes.append(f"This view has no use for the link’s {', '.join(unread[:5])}.")
        return page
