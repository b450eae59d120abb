"""95% intervals over independent units, such as cases or pairs.

A mean gets an empirical likelihood interval, which moves smoothly with the data. Other figures get a seeded bootstrap.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pydantic_core
from numpy.typing import ArrayLike, NDArray

from leaderboard.stats import Floats, Key

RESAMPLES = 2000
SEED = 20250318
_BLOCK = 250
_ONE_BLOCK_UNITS = 32
# An interval that spans more of its scale than this says nothing.
_WIDEST_SHARE = 0.85
# How far beyond the limit `_upper_end` looks, in spans of the scale.
_BEYOND = np.concatenate([[1e-12], np.geomspace(1e-4, 1e3, 400)])
Z = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval. Either is None where it is not known."""

    value: float | None = None
    interval: Interval | None = None


def ranks(figures: Mapping[Key, tuple[float, Interval]]) -> dict[Key, tuple[int, tuple[int, int]]]:
    """Each value's rank, which equal values share, and the best and worst ranks that the intervals allow."""
    values = sorted(value for value, _ in figures.values())
    lows, highs = (sorted(interval[end] for _, interval in figures.values()) for end in (0, 1))
    count, found = len(figures), {}
    for key, (value, (low, high)) in figures.items():
        possible = 1 + count - bisect_right(lows, high), count - bisect_left(highs, low)
        found[key] = 1 + count - bisect_right(values, value), possible
    return found


def as_json(**fields: object) -> dict[str, Any]:
    """An estimate gives its value under its name, and its interval under that name with "_ci". So do those within."""
    flat: dict[str, object] = {}
    for name, field in fields.items():
        if isinstance(field, Estimate):
            flat |= {name: field.value, f"{name}_ci": field.interval and list(field.interval)}
        else:
            flat[name] = _plain(field)
    return flat


def _plain(value: Any) -> object:
    if is_dataclass(value):
        return value.as_json() if hasattr(value, "as_json") else as_json(**vars(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(one) for key, one in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else pydantic_core.to_jsonable_python(value)


def resamples(units: int) -> Iterator[NDArray[np.int64]]:
    """Which units each resample draws, one resample a row, in blocks that bound the memory."""
    generator = np.random.default_rng(SEED)
    block = RESAMPLES if units <= _ONE_BLOCK_UNITS else _BLOCK
    for _ in range(RESAMPLES // block):
        yield generator.integers(units, size=(block, units))


def percentile_interval(draws: ArrayLike, units: int) -> Interval | None:
    """The expanded percentile interval (Hesterberg, 2015): the plain one is too narrow for few units."""
    values = np.asarray(draws, dtype=float)
    values = values[np.isfinite(values)]
    if units < 2 or not values.size:
        return None
    tail = NormalDist().cdf(-math.sqrt(units / (units - 1)) * student(units - 1))
    low, high = np.quantile(values, [tail, 1 - tail])
    return float(low), float(high)


@lru_cache(1024)
def student(degrees_of_freedom: float) -> float:
    """Student's 97.5% quantile."""
    from scipy.special import stdtrit  # A quarter of the time that scipy.stats takes to import.

    return float(stdtrit(degrees_of_freedom, 0.975))


def pooled_mean(sums: ArrayLike, counts: ArrayLike, limits: Interval) -> Estimate:
    """The mean of observations that come in units: unit i holds `counts[i]` of them, which add up to `sums[i]`."""
    total, weight = np.asarray(sums, dtype=float), np.asarray(counts, dtype=float)
    total, weight = total[weight > 0], weight[weight > 0]
    if not len(total):
        return Estimate()
    value = math.fsum(total) / math.fsum(weight)
    return Estimate(value, mean_interval(contributions(total, weight), limits))


def contributions(sums: Floats, counts: Floats) -> Floats:
    """One value a unit, whose plain mean is the pooled mean and varies as it does. With equal counts, units' means."""
    pooled = math.fsum(sums) / math.fsum(counts)
    return np.asarray(pooled + (sums - pooled * counts) / counts.mean())


def mean_interval(values: ArrayLike, limits: Interval) -> Interval | None:
    """The means that `values` do not rule out, among all distributions within the limits."""
    # Counting equal values saves time, and makes the result independent of their order.
    distinct, times = np.unique(np.asarray(values, dtype=float), return_counts=True)
    units = int(times.sum())
    if units < 2:
        return None
    shares = times / units
    lowest, highest = limits
    span = highest - lowest
    allowance = student(units - 1) ** 2 / (2 * units)
    low = -_upper_end(-distinct, shares, allowance, -lowest, span)
    high = _upper_end(distinct, shares, allowance, highest, span)
    low, high = widen_if_flat(float(shares @ distinct), (low, high), units, limits)
    return informative((max(low, float(lowest)), min(high, float(highest))), limits)


def _upper_end(values: Floats, shares: Floats, allowance: float, limit: float, span: float) -> float:
    """The largest mean that loses at most `allowance` of log likelihood a unit, by its dual form.

    Each point at or beyond the limit gives an upper bound on it, and the least of those is exact.
    """
    points = max(limit, values.max()) + span * _BEYOND
    mean_log_distance = shares @ np.log(points - values[:, None])
    return float((points - np.exp(mean_log_distance - allowance)).min())


def widen_if_flat(value: float, interval: Interval, units: int, limits: Interval) -> Interval:
    """Units that are few or alike hide how far off others may be.

    So allow at least for the share of units, as far off as the limits, that a sample misses one time in twenty.
    """
    unseen = 1 - math.pow(0.05, 1 / units)
    low, high = (value + unseen * (limit - value) for limit in limits)
    return min(low, interval[0]), max(high, interval[1])


def informative(interval: Interval, limits: Interval) -> Interval | None:
    """The interval, unless it spans nearly the whole scale."""
    return interval if interval[1] - interval[0] <= _WIDEST_SHARE * (limits[1] - limits[0]) else None


def wilson(share: float, units: float, quantile: float = Z) -> Interval:
    """Wilson's interval for a share between 0 and 1."""
    centre = share + quantile**2 / (2 * units)
    half = quantile * math.sqrt(share * (1 - share) / units + quantile**2 / (4 * units**2))
    scale = 1 + quantile**2 / units
    return (centre - half) / scale, (centre + half) / scale
