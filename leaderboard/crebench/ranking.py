"""Ranking an object's distinct images by wins over appearances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from leaderboard.crebench.pairs import Dimension, Pair
from leaderboard.stats.intervals import Estimate, pooled_mean


@dataclass(frozen=True)
class Appearance:
    pair: Pair
    side: int

    @property
    def image(self) -> str:
        return self.pair.images[self.side]

    def wins(self, dimension: Dimension) -> int:
        """The votes for this image. A tie is a win for neither."""
        label = self.pair.labels[dimension]
        return (label.a, label.b)[self.side]


@dataclass(frozen=True)
class ImageStanding:
    rank: int
    appearances: tuple[Appearance, ...]
    wins: int
    votes: int
    rate: Estimate


def distinct_images(pairs: Sequence[Pair], identities: Mapping[str, str]) -> list[list[Appearance]]:
    """Where each distinct image appears, in the order in which they first do. Unidentified files are left out."""
    images: dict[str, list[Appearance]] = {}
    for appearance in (Appearance(pair, side) for pair in pairs for side in (0, 1)):
        if appearance.image in identities:
            images.setdefault(identities[appearance.image], []).append(appearance)
    return list(images.values())


def win_rate(appearances: Sequence[Appearance], dimension: Dimension) -> float:
    """Wins over appearances, with the raters' votes pooled."""
    votes = sum(len(seen.pair.labels[dimension].votes) for seen in appearances)
    return sum(seen.wins(dimension) for seen in appearances) / votes


def rank_images(pairs: Sequence[Pair], identities: Mapping[str, str], dimension: Dimension) -> list[ImageStanding]:
    """Best first. Equal rates share a rank, and each interval resamples that image's pairs."""
    images = sorted(distinct_images(pairs, identities), key=lambda image: -win_rate(image, dimension))
    rates = [win_rate(image, dimension) for image in images]
    standings = []
    for image, rate in zip(images, rates, strict=True):
        wins = [seen.wins(dimension) for seen in image]
        votes = [len(seen.pair.labels[dimension].votes) for seen in image]
        estimate = pooled_mean(wins, votes, (0, 1))
        standings.append(ImageStanding(rates.index(rate) + 1, tuple(image), sum(wins), sum(votes), estimate))
    return standings
