"""The overview and the ranking. Both take long enough that their results are kept."""

import threading
from concurrent.futures import wait

from leaderboard import background
from leaderboard.charts import crebench as charts
from leaderboard.crebench.agreement import Summaries, summarise_objects
from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.pairs import Dimension, Subset
from leaderboard.crebench.ranking import rank_images
from leaderboard.errors import LeaderboardError
from leaderboard.web.crebench.scene import Scene
from leaderboard.web.page import Page

_PATIENCE_SECONDS = 1.0


class _Identification:
    """One object's images being told apart, on behalf of every visitor who asks."""

    def __init__(self, dataset: Dataset, object: str) -> None:
        self.done = self.total = 0
        self.result = background.start(dataset.identify, dataset.pairs(Subset.HUMAN, object), self._advance)

    def _advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total


class Analysis:
    def __init__(self) -> None:
        self._summaries: dict[tuple[Dataset, Subset, tuple[str, ...]], Summaries] = {}
        self._identifications: dict[tuple[Dataset, str], _Identification] = {}
        self._lock = threading.Lock()

    def overview(self, scene: Scene) -> Page:
        found, faults = scene.dataset.objects(scene.subset)
        key = (scene.dataset, scene.subset, tuple(found))
        if key not in self._summaries:
            self._summaries[key] = summarise_objects(found)
        summaries = self._summaries[key]
        return scene.page(
            "overview",
            "overview",
            description="How CREBench’s labels fall, how far its raters agree, and which dimension overall follows.",
            found=list(found),
            faults=[f"Left out: {name}. {scene.explain(error)}" for name, error in faults.items()],
            pairs=sum(map(len, found.values())),
            summaries=summaries,
            shares={dimension: charts.label_shares(summaries, dimension) for dimension in Dimension},
            agreement=charts.rater_agreement(summaries),
            follows=charts.follows_overall(summaries),
            imbalance=charts.imbalance(summaries),
        )

    def ranking(self, scene: Scene) -> Page:
        dimension = Dimension(scene.link.choice("dimension", Dimension, Dimension.OVERALL))
        pairs, key, title = scene.pairs(), (scene.dataset, scene.object), f"{scene.object}, ranking"
        with self._lock:
            if key not in self._identifications:
                self._identifications[key] = _Identification(*key)
            job = self._identifications[key]
        if not wait([job.result], _PATIENCE_SECONDS).done:
            return scene.page("identifying", title, poll=0.5, job=job)
        try:
            identities = job.result.result()
        except LeaderboardError as error:
            self._identifications.pop(key, None)
            return scene.page("unavailable", title, error=scene.explain(error))
        unread = [name for pair in pairs for name in pair.images if name not in identities]
        if unread:
            # A partial copy may have grown by the next visit.
            self._identifications.pop(key, None)
        standings = rank_images(pairs, identities, dimension)
        description = f"The distinct {scene.object} designs, ranked by how often they won in {dimension}."
        return scene.page(
            "ranking", title, description=description, dimension=dimension, standings=standings, unread=unread
        )
