"""What every view of the tab starts from: a dataset, and the subset and object that the link names."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

from leaderboard.crebench.dataset import Dataset, MissingFile
from leaderboard.crebench.pairs import OBJECTS, Dimension, Pair, Subset
from leaderboard.crebench.sample import Sample
from leaderboard.errors import LeaderboardError
from leaderboard.files import digest
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit, address

SAMPLE = Sample()
# Where the visitor is among the pairs. Every view carries it, so that they can come back.
BROWSING = ("pair", "dimension", "winner", "agreement", "against", "guess", "labels", "disagrees")
_PAGE_FIELDS = ("poll", "description", "highlights", "private", "indexed", "panel")


@dataclass(frozen=True)
class Scene:
    visit: Visit
    show: str

    def to(self, show: str, **changes: Any) -> str:
        """A link to another view, which keeps the visitor's place among the pairs."""
        parts = {name: self.visit.link.kept.get(name) for name in ("subset", "object", "sample", *BROWSING)}
        return address(tab="crebench", show=None if show == "pair" else show, **parts | changes)

    def unfiltered(self, **parts: Any) -> str:
        """A link to some pairs, which no earlier filter may hide."""
        return self.to("pair", **dict.fromkeys(BROWSING) | parts)

    def page(self, template: str, title: str, **given: Any) -> Page:
        """Of what is `given`, the fields of a `Page` go there and the rest to the template."""
        fields = {name: given.pop(name) for name in _PAGE_FIELDS if name in given}
        names = {"OBJECTS": {name: name.title() for name in OBJECTS}, "DIMENSIONS": list(Dimension)}
        html = render(f"crebench/{template}.html", scene=self, visit=self.visit, link=self.visit.link, **names, **given)
        return Page(f"{self.name}: {title}", html, **fields)

    @property
    def name(self) -> str:
        return "CREBench"


@dataclass(frozen=True)
class PairScene(Scene):
    """`trouble` says why the sample is standing in for the dataset, if it is."""

    dataset: Dataset
    subset: Subset
    object: str
    trouble: str | None = None

    @classmethod
    def open(cls, visit: Visit, show: str, dataset: Dataset) -> Self:
        link = visit.link
        subset, object = link.choice("subset", Subset), link.choice("object", OBJECTS)
        options = list(itertools.product([Subset(subset)] if subset else Subset, [object] if object else OBJECTS))
        # A local copy may be partial, so it opens on what it has.
        subset, object = next((option for option in options if not _lacks(dataset, *option)), options[0])
        link.kept |= {"subset": subset.value, "object": object}
        return cls(visit, show, dataset, subset, object)

    @property
    def name(self) -> str:
        return "Synthetic sample" if self.dataset.synthetic else "CREBench"

    def pairs(self) -> tuple[Pair, ...]:
        return self.dataset.pairs(self.subset, self.object)

    def dimension(self) -> Dimension:
        return Dimension(self.visit.link.choice("dimension", Dimension, Dimension.OVERALL))

    def download(self, file: str, **parts: Any) -> str:
        return f"site/download/crebench-{file}" + address(subset=self.subset, sample=self.dataset.synthetic, **parts)

    def image(self, pair: Pair, side: int, size: str) -> str:
        # The title holds the revision, so that browsers can keep an image and still see a new revision's.
        version = digest(self.dataset.title, length=8)
        return self.download(f"image.{size}", object=pair.object, pair=pair.index, side=side, v=version)


def _lacks(dataset: Dataset, subset: Subset, object: str) -> bool:
    try:
        dataset.pairs(subset, object)
    except (LeaderboardError, OSError) as error:
        # The view meets any other fault again, and reports it.
        return isinstance(error, MissingFile)
    return False
