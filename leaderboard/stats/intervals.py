"""95% intervals, from a seeded bootstrap over independent units such as cases or pairs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
SEED = 20250318
_BLOCK = 250
_ONE_BLOCK_UNITS = 32
_FEW = 8
Z = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Either is None where it is not known."""

    value: float | None = None
    interval: Interval | None = None


def resamples(units: int) -> Iterator[NDArray[np.int64]]:
    """Which units each resample draws, one resample a row, in blocks that bound the memory."""
    generator = np.random.default_rng(SEED)
    block = RESAMPLES if units <= _ONE_BLOCK_UNITS else _BLOCK
    for _ in range(RESAMPLES // block):
        yield generator.integers(units, size=(block, units))


def percentile_interval(draws: ArrayLike, units: int) -> Interval | None:
    """The expanded percentile interval (Hesterberg, 2015): the plain one is too narrow for a task's 15 cases."""
    values = np.asarray(draws, dtype=float)
    values = values[np.isfinite(values)]
    if units < 2 or not values.size:
        return None
    free = units - 1
    # A series for Student's quantile, which spares every command the import of SciPy.
    t = Z + (Z**3 + Z) / (4 * free) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * free**2)
    tail = NormalDist().cdf(-math.sqrt(units / free) * t)
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


def pooled_mean(sums: ArrayLike, counts: ArrayLike, limits: Interval) -> Estimate:
    """The mean of observations that come in units: unit i holds `counts[i]` of them, which add up to `sums[i]`."""
    total, weight = np.asarray(sums, dtype=float), np.asarray(counts, dtype=float)
    total, weight = total[weight > 0], weight[weight > 0]
    units = len(total)
    if not units:
        return Estimate()
    # Sorting makes the result independent of the order in which the units came.
    order = np.lexsort((weight, total))
    total, weight = total[order], weight[order]
    value = float(total.sum() / weight.sum())
    even = weight.min() == weight.max()  # The usual case, in which every resample weighs the same.
    draws = np.concatenate(
        [total[drawn].sum(axis=1) / (weight.sum() if even else weight[drawn].sum(axis=1)) for drawn in resamples(units)]
    )
    interval = percentile_interval(draws, units)
    return Estimate(value, interval and widen_if_flat(value, interval, units, limits))


def widen_if_flat(value: float, interval: Interval, units: int, limits: Interval) -> Interval:
    """Resampling shows no spread that the units lack, as when they all agree or are very few.

    Then allow for the share of other units, as far off as the limits, that so few could have missed.
    """
    if units >= _FEW and interval[1] - interval[0] > 1e-9:
        return interval
    unseen = 1 - math.pow(0.025, 1 / units)
    low, high = (value + unseen * (limit - value) for limit in limits)
    return min(low, interval[0]), max(high, interval[1])


def wilson(share: float, units: float) -> Interval:
    """Wilson's interval for a share between 0 and 1."""
    centre = share + Z**2 / (2 * units)
    half = Z * math.sqrt(share * (1 - share) / units + Z**2 / (4 * units**2))
    scale = 1 + Z**2 / units
    return (centre - half) / scale, (centre + half) / scale
