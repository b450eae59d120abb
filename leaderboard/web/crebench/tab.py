"""From a link to one of the tab's views, with the sample standing in while the Hub is out of reach."""

import contextlib
from dataclasses import replace

from starlette.routing import Route

from leaderboard.crebench.dataset import open_dataset, open_sample
from leaderboard.crebench.pairs import OBJECTS, Subset
from leaderboard.crebench.sources import Unreachable
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting.desk import Desk
from leaderboard.web.crebench import browse
from leaderboard.web.crebench.analysis import Analysis
from leaderboard.web.crebench.downloads import Downloads
from leaderboard.web.crebench.scene import BROWSING, VIEWS, Scene, first_held
from leaderboard.web.links import Link
from leaderboard.web.page import Page
from leaderboard.web.visit import Visit


class CrebenchTab:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.dataset = open_dataset()
        self._sample = open_sample()
        self._analysis = Analysis()

    def routes(self) -> list[Route]:
        return Downloads(self.dataset, self._sample).routes()

    def view(self, visit: Visit) -> Page:
        link = visit.link
        link.keep("tab", "crebench")
        if link.asked("retry"):
            self.dataset.source.retry()
        scene = self._scene(link)
        try:
            return self._page(scene)
        except Unreachable as error:
            # The source's own words leave out the advice that is meant for whoever runs the program.
            trouble = self.dataset.source.trouble or str(error)
            return self._page(replace(scene, dataset=self._sample, trouble=trouble))
        except InputError as error:
            # Kept, so that the link still leads to its pair once the file is mended.
            for name in ("pair", "page", "pick", *BROWSING):
                link.text(name)
            return scene.page("unavailable", "not available", error=str(error))

    def _scene(self, link: Link) -> Scene:
        subset, object = link.choice("subset", Subset), link.choice("object", OBJECTS)
        show = link.choice("show", VIEWS, "pair")
        dataset = self._sample if link.flag("sample") and show != "score" else self.dataset
        subsets = [Subset.HUMAN] if show == "ranking" else [Subset(subset)] if subset else list(Subset)
        objects = [object] if object else list(OBJECTS)
        chosen = subsets[0], objects[0]
        if show != "score":
            # The view meets the same fault again, and reports it.
            with contextlib.suppress(LeaderboardError):
                chosen = first_held(dataset, subsets, objects)
            link.keep("subset", chosen[0])
            link.keep("object", chosen[1])
        return Scene(link, show, dataset, *chosen)

    def _page(self, scene: Scene) -> Page:
        match scene.show:
            case "gallery":
                return browse.gallery(scene)
            case "overview":
                return self._analysis.overview(scene)
            case "ranking":
                return self._analysis.ranking(scene)
            case "score":
                return scene.page("score", "score a reward model")
        return browse.pair(scene)
