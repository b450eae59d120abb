"""Correlation between two figures of the same models."""

import math
from collections.abc import Sequence

import numpy as np

from leaderboard.stats import Floats
from leaderboard.stats.intervals import Estimate, Z, informative


def spearman(x: Sequence[float], y: Sequence[float]) -> Estimate:
    """With Bonett and Wright's (2000) interval. There is none for under three points or a constant side."""
    count = len(x)
    if not _varied(x, y):
        return Estimate()
    rho = float(rank_correlation(np.array(x), np.array(y)))
    if count == 3 or abs(rho) > 1 - 1e-12:
        return Estimate(rho)
    half = Z * math.sqrt((1 + rho**2 / 2) / (count - 3))
    centre = math.atanh(rho)
    return Estimate(rho, informative((math.tanh(centre - half), math.tanh(centre + half)), (-1, 1)))


def rank_correlation(x: Floats, y: Floats) -> Floats:
    """Spearman's, along the last axis. NaN where a side is constant."""
    x, y = _centred_ranks(x), _centred_ranks(y)
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def _centred_ranks(values: Floats) -> Floats:
    """Ties share their mean rank. scipy.stats would do this too, but takes half a second and 45 MB to load."""
    one, others = values[..., :, None], values[..., None, :]
    return np.asarray(((one > others).sum(axis=-1) - (one < others).sum(axis=-1)) / 2)


def r_squared(x: Sequence[float], y: Sequence[float]) -> Estimate:
    """The share of variance that a straight line explains: Pearson's correlation and Fisher's interval, squared."""
    if not _varied(x, y):
        return Estimate()
    r = abs(float(np.corrcoef(x, y)[0, 1]))
    if len(x) == 3 or r > 1 - 1e-12:
        return Estimate(r**2)
    low, high = (math.tanh(math.atanh(r) + sign * Z / math.sqrt(len(x) - 3)) for sign in (-1, 1))
    return Estimate(r**2, (max(low, 0.0) ** 2, high**2))


def _varied(x: Sequence[float], y: Sequence[float]) -> bool:
    return len(x) >= 3 and len(set(x)) > 1 and len(set(y)) > 1
