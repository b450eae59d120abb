"""From an address to the view that it names."""

from collections.abc import Mapping

from leaderboard.errors import LeaderboardError
from leaderboard.hosting.desk import Desk
from leaderboard.web import board
from leaderboard.web.crebench import CrebenchTab
from leaderboard.web.features import features
from leaderboard.web.links import Link
from leaderboard.web.page import render
from leaderboard.web.visit import Visit

_HOME = "leaderboard"
_TABS = {_HOME: "Leaderboard", "submit": "Submit", "crebench": "CREBench", "runs": "My runs", "about": "About"}
_STATIC_TABS = {name: _TABS[name] for name in (_HOME, "about")}


class Site:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.crebench = CrebenchTab(desk)
        self.features = features()
        self._views = {name: view for feature in self.features for name, view in feature.views.items()}
        self._views["crebench"] = self.crebench.view

    def view(self, query: Mapping[str, str], user: str | None = None, *, static: bool = False) -> dict[str, object]:
        """What page.js shows. A link that leads nowhere gives the leaderboard, with the reason."""
        link = Link(query)
        implied = next((part for part in ("run", "model") if link.asked(part)), _HOME)
        tab = link.choice("tab", self._views, implied)
        link.keep("tab", tab)
        try:
            page = self._views[tab](Visit(link, self.desk, user, static))
        except LeaderboardError as error:
            link, tab = Link({}), _HOME
            link.keep("tab", tab)
            link.notes.append(f"{error.for_page(self.desk.policy.public)} Showing the leaderboard instead.")
            page = board.view(Visit(link, self.desk, user, static))
        if (unread := link.unread()) and not page.poll:
            link.notes.append(f"This view has no use for the link’s {', '.join(unread[:5])}.")
        html = render("frame.html", page=page, tab=tab, tabs=_STATIC_TABS if static else _TABS, notes=link.notes)
        return {"title": page.title, "html": html, "address": link.to(), "panel": page.panel, "poll": page.poll}
