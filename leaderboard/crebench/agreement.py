"""What a set of pairs says about its raters: shares, agreement, imbalance and the pull of each dimension."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaderboard.crebench.pairs import ALL, SIDES, Dimension, Pair
from leaderboard.stats.intervals import Estimate, percentile_interval, pooled_mean, resamples, widen_if_flat, wilson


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
    """The share of the `decided` pairs in which overall has the same winner."""
    decided: int
    """How many pairs have A or B as their winner both here and overall."""


Summaries = Mapping[str, Mapping[Dimension, VoteSummary]]


def summarise_objects(objects: Mapping[str, Sequence[Pair]]) -> Summaries:
    """Each object's summaries, and last those of `ALL` their pairs together."""
    groups = {**objects, ALL: [pair for pairs in objects.values() for pair in pairs]}
    return {name: {dimension: summarise(pairs, dimension) for dimension in Dimension} for name, pairs in groups.items()}


def summarise(pairs: Sequence[Pair], dimension: Dimension) -> VoteSummary:
    labels = [pair.labels[dimension] for pair in pairs]
    counts = np.array([(label.a, label.b, label.tie) for label in labels])
    winners = [(pair.labels[dimension].majority, pair.labels[Dimension.OVERALL].majority) for pair in pairs]
    same = [own is overall for own, overall in winners if own in SIDES and overall in SIDES]
    share = sum(same) / len(same) if same else None
    a, b, tie = counts.sum(axis=0).tolist()
    return VoteSummary(
        a,
        b,
        tie,
        alpha=krippendorff_alpha(counts),
        a_share=pooled_mean(counts[:, 0], counts[:, :2].sum(axis=1), (0, 1)),
        follows=Estimate() if share is None else Estimate(share, wilson(share, len(same))),
        decided=len(same),
    )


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
