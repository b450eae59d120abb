"""What the raters' votes say: as a table, as a summary of each dimension, and as a ranking of the images."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaderboard.crebench.pairs import SIDES, Dimension, Pair
from leaderboard.stats import grouped
from leaderboard.stats.intervals import Estimate, percentile_interval, pooled_mean, resamples, widen_if_flat, wilson

COLUMNS = ("subset", "object", "pair", "dimension", "rater", "vote", "majority", "labelled_by", "image_a", "image_b")


def vote_rows(pairs: Iterable[Pair]) -> Iterator[tuple[str | int, ...]]:
    """One row for each vote, of plain text and numbers, in the order of `COLUMNS`."""
    for pair in pairs:
        about, images = (pair.subset.value, pair.object, pair.index), pair.images
        for dimension, label in pair.labels.items():
            majority = label.majority.value
            for rater, vote in enumerate(label.votes, 1):
                yield *about, dimension.value, rater, vote.value, majority, pair.labelled_by, *images


@dataclass(frozen=True)
class VoteSummary:
    """One dimension of a set of pairs. Intervals treat the pairs as independent."""

    a: int
    b: int
    tie: int
    alpha: Estimate
    """Krippendorff's alpha. Unknown with one rater."""
    a_share: Estimate
    """The share of A among the votes for A or B."""
    follows: Estimate
    """How often overall has the same winner, among the pairs that A or B won both here and overall."""


def summarise(pairs: Sequence[Pair], dimension: Dimension) -> VoteSummary:
    labels = [pair.labels[dimension] for pair in pairs]
    counts = np.array([(label.a, label.b, label.tie) for label in labels])
    winners = [(pair.labels[dimension].majority, pair.labels[Dimension.OVERALL].majority) for pair in pairs]
    same = [own is overall for own, overall in winners if own in SIDES and overall in SIDES]
    follows = Estimate(share := sum(same) / len(same), wilson(share, len(same))) if same else Estimate()
    a_share = pooled_mean(counts[:, 0], counts[:, :2].sum(axis=1), (0, 1))
    a, b, tie = counts.sum(axis=0).tolist()
    return VoteSummary(a, b, tie, krippendorff_alpha(counts), a_share, follows)


def krippendorff_alpha(counts: ArrayLike) -> Estimate:
    """Alpha for nominal values, from how many raters gave each value (columns) to each unit (rows)."""
    table = np.asarray(counts, dtype=float)
    table = table[table.sum(axis=1) > 1]
    units = len(table)
    if not units or np.isnan(value := float(_alpha(table))):
        return Estimate()
    interval = percentile_interval(np.concatenate([_alpha(table[drawn]) for drawn in resamples(units)]), units)
    return Estimate(value, interval and widen_if_flat(value, interval, units, (-1, 1)))


def _alpha(tables: NDArray[np.float64]) -> NDArray[np.float64]:
    raters = tables.sum(axis=-1)
    total = raters.sum(axis=-1)
    observed = ((raters**2 - (tables**2).sum(axis=-1)) / (raters - 1)).sum(axis=-1)
    expected = (total**2 - (tables.sum(axis=-2) ** 2).sum(axis=-1)) / (total - 1)
    # When everyone always gives the same value, alpha is undefined.
    with np.errstate(invalid="ignore"):
        return np.asarray(1 - observed / expected)


@dataclass(frozen=True)
class ImageStanding:
    """`places` are the pairs and sides in which one image appears. `rate` is its share of the votes there."""

    places: list[tuple[Pair, int]]
    rate: Estimate


def rank_images(pairs: Sequence[Pair], identities: Mapping[str, str], dimension: Dimension) -> list[ImageStanding]:
    """Best first, without the unidentified files. A tie is a win for neither image."""
    shown = ((name, (pair, side)) for pair in pairs for side, name in enumerate(pair.images))
    images = grouped((identities[name], place) for name, place in shown if name in identities)
    standings = []
    for places in images.values():
        wins = [pair.labels[dimension].votes.count(SIDES[side]) for pair, side in places]
        standings.append(ImageStanding(places, pooled_mean(wins, [pair.subset.raters for pair, _ in places], (0, 1))))
    return sorted(standings, key=lambda standing: standing.rate.value or 0, reverse=True)
