"""The CREBench tab: from a link to one of its four views."""

from dataclasses import replace

from leaderboard.crebench.copies import shared_dataset
from leaderboard.crebench.dataset import Unreachable
from leaderboard.errors import LeaderboardError
from leaderboard.service.refusals import explained
from leaderboard.web.crebench import browse, models
from leaderboard.web.crebench.scene import BROWSING, SAMPLE, PairScene, Scene
from leaderboard.web.page import Page
from leaderboard.web.visit import Visit

# Values of `show` that name a part of a view.
_PARTS = {"gallery": "pair", "ranking": "overview", "label": "score"}
_OF_PAIRS = {"pair": browse.pair, "overview": browse.statistics}
_OF_MODELS = {"board": models.board, "result": models.result, "score": models.add}


def view(visit: Visit) -> Page:
    link = visit.link
    shows = ["board", "result"] if visit.static else [*_OF_PAIRS, *_OF_MODELS, *_PARTS]
    show = link.choice("show", shows, "result" if link.asked("result") else shows[0])
    if show in _PARTS:
        link.keep("show", show := _PARTS[show])
    for name in ("subset", "object", "sample", *BROWSING):
        link.text(name)
    if show in _OF_MODELS:
        try:
            return _OF_MODELS[show](Scene(visit, show))
        except LeaderboardError as error:
            link.kept.pop("result", None)
            link.notes.append(f"{visit.explain(error)} Showing the board instead.")
            return models.board(Scene(visit, "board"))
    dataset = SAMPLE if link.flag("sample") else shared_dataset(retry=bool(link.asked("retry")))
    scene = PairScene.open(visit, show, dataset)
    try:
        return _OF_PAIRS[show](scene)
    except Unreachable as error:
        return _OF_PAIRS[show](replace(scene, dataset=SAMPLE, trouble=error.cause))
    except (LeaderboardError, OSError) as error:
        return scene.page("unavailable", "not available", error=explained(error, visit.service.policy.public))
