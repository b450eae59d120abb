"""Correlation, without the second that importing SciPy takes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from leaderboard.stats.intervals import Estimate, Z, informative


def spearman(x: Sequence[float], y: Sequence[float]) -> Estimate:
    """With Bonett and Wright's (2000) interval. There is none for under three points or a constant side."""
    count = len(x)
    if not _varied(x, y):
        return Estimate()
    rho = float(np.corrcoef(ranks(x), ranks(y))[0, 1])
    if count == 3 or abs(rho) > 1 - 1e-12:
        return Estimate(rho)
    half = Z * math.sqrt((1 + rho**2 / 2) / (count - 3))
    centre = math.atanh(rho)
    return Estimate(rho, informative((math.tanh(centre - half), math.tanh(centre + half)), (-1, 1)))


def r_squared(x: Sequence[float], y: Sequence[float]) -> float | None:
    """The share of variance that a straight line explains. There is none for under three points or a constant side."""
    return float(np.corrcoef(x, y)[0, 1] ** 2) if _varied(x, y) else None


def _varied(x: Sequence[float], y: Sequence[float]) -> bool:
    return len(x) >= 3 and len(set(x)) > 1 and len(set(y)) > 1


def ranks(values: Sequence[float] | NDArray[np.float64]) -> NDArray[np.float64]:
    """From 0.5, so that their mean is half the count. Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return np.asarray((np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2)
