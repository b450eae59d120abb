"""95% intervals for figures about pairs whose members, such as images, also appear in other pairs."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaderboard.stats import Floats
from leaderboard.stats.correlation import rank_correlation
from leaderboard.stats.intervals import Estimate, informative, student, wilson

_FEWEST_RANKED = 5


def linked_share(points: Floats, counts: Floats, names: ArrayLike) -> Estimate:
    """The share of points earned. Pair i joins the members `names[i]`, and earned `points[i]` of `counts[i]`.

    The variance counts the covariance of any two pairs with a member in common (Aronow, Samii and Assenova, 2015).
    It gives the number of independent pairs that these are worth, and Wilson's interval is taken for that many.
    """
    members = np.unique(np.ravel(names), return_inverse=True)[1].reshape(-1, 2)
    points, counts, members = points[counts > 0], counts[counts > 0], members[counts > 0]
    if not len(counts):
        return Estimate()
    share = float(points.sum() / counts.sum())
    residuals = (points - share * counts) / counts.sum()
    # Centring on the share takes from the sum as large a part as the linked pairs are of all pairs.
    linked_part = _linked_sum(counts / counts.sum(), members)
    linked = _linked_sum(residuals, members) / (1 - linked_part) if linked_part < 1 - 1e-9 else math.inf
    variance = max(linked, float(residuals @ residuals))
    distinct = len(np.unique(members))
    # Pairs that all agree show no spread, so only as many count as could do without a common member.
    worth = share * (1 - share) / variance if variance > 1e-12 else min(len(counts), distinct / 2)
    low, high = wilson(share, min(max(worth, 1), len(counts)), student(max(distinct / 2 - 1, 2)))
    return Estimate(share, informative((max(low, 0.0), min(high, 1.0)), (0, 1)))


def _linked_sum(values: Floats, members: NDArray[np.intp]) -> float:
    """The sum of values[i] * values[j] over all i and j that have a member in common."""
    first, second = np.sort(members, axis=1).T
    two = first != second
    by_member = np.bincount(np.concatenate([first, second[two]]), np.concatenate([values, values[two]]))
    # Pairs that have both members in common were counted under each.
    _, couple = np.unique(first[two] * (members.max() + 1) + second[two], return_inverse=True)
    by_couple = np.bincount(couple, values[two])
    return float(by_member @ by_member - by_couple @ by_couple)


def mean_spearman(groups: list[tuple[Floats, Floats]]) -> Estimate:
    """The mean over groups of Spearman's correlation. A group is two arrays with a column for each member.

    With several rows, the group's correlation is the mean of theirs. Its variance is the jackknife's over members,
    or Bonett and Wright's (2000) where that is larger. The interval is taken on Fisher's scale.
    """
    if not groups or min(x.shape[-1] for x, _ in groups) < _FEWEST_RANKED:
        return Estimate()
    correlations = [float(rank_correlation(x, y).mean()) for x, y in groups]
    # A group with a flat ranking has no correlation, and leaving it out would flatter the rest.
    if math.isnan(value := float(np.mean(correlations))):
        return Estimate()
    if abs(value) > 1 - 1e-9:
        return Estimate(value)
    variances = [_variance(x, y, rho) for (x, y), rho in zip(groups, correlations, strict=True)]
    error = math.sqrt(sum(variances)) / len(groups)
    half = student(sum(x.shape[-1] - 1 for x, _ in groups)) * error / (1 - value**2)
    return Estimate(value, (math.tanh(math.atanh(value) - half), math.tanh(math.atanh(value) + half)))


def _variance(x: Floats, y: Floats, rho: float) -> float:
    count: int = x.shape[-1]
    others = np.nonzero(~np.eye(count, dtype=bool))[1].reshape(count, count - 1)
    without_each = np.nan_to_num(rank_correlation(x[:, others], y[:, others])).mean(axis=0)
    jackknife = (count - 1) * float(without_each.var())
    return max(jackknife, (1 - rho**2) ** 2 * (1 + rho**2 / 2) / (count - 3))
