"""Reward, win rate and VFS, with their intervals. Pure functions of the cases' results."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaderboard.creation.cases import OVERALL, in_order, task_categories
from leaderboard.stats import grouped
from leaderboard.stats.intervals import (
    Estimate,
    Interval,
    Z,
    as_json,
    contributions,
    mean_interval,
    pooled_mean,
    wilson,
)
from leaderboard.stats.length import Verdicts

REWARD_PER_STEP = 50
UNANSWERED_VERDICT = -2
VERDICT_NAMES = {2: "much better", 1: "better", 0: "tie", -1: "worse", -2: "much worse"}


class Metric(StrEnum):
    REWARD = "reward"
    WIN_RATE = "win_rate"
    VFS = "vfs"


METRIC_NAMES = {Metric.REWARD: "Reward", Metric.WIN_RATE: "Win rate", Metric.VFS: "VFS"}
LIMITS: dict[Metric, Interval] = {Metric.REWARD: (-100, 100), Metric.WIN_RATE: (0, 100), Metric.VFS: (0, 10)}


@dataclass(frozen=True)
class CaseResult:
    """What the judge made of one answer, from the model's side.

    `verdicts` has one entry an order, the baseline-first order first: -2 to 2, or None without a readable reply.
    `vfs` and `baseline_vfs` hold the readable scores alone. `failed` counts unreadable preference replies, and
    `vfs_failed` unreadable factuality replies. Lengths are in estimated tokens.
    """

    index: int
    task: str
    verdicts: tuple[int | None, ...]
    vfs: tuple[float, ...] = ()
    baseline_vfs: tuple[float, ...] = ()
    failed: int = 0
    vfs_failed: int = 0
    answered: bool = True
    length: int = 0
    baseline_length: int = 0
    category: str | None = None

    def __post_init__(self) -> None:
        # Earlier releases stored only the task.
        if not self.category:
            object.__setattr__(self, "category", task_categories().get(self.task))

    @property
    def readable(self) -> list[int]:
        return [verdict for verdict in self.verdicts if verdict is not None]

    @property
    def judged_twice(self) -> bool:
        """Whether the judge gave a verdict in both orders. An unanswered case has its two by rule."""
        return self.answered and len(self.readable) == 2

    @property
    def verdict(self) -> float | None:
        """The mean of the orders."""
        return fmean(self.readable) if self.readable else None

    def observations(self, metric: Metric) -> Sequence[float]:
        """The values whose mean, pooled over cases, is the metric."""
        return self.vfs if metric is Metric.VFS else _points(self.verdicts, metric)


@lru_cache(128)
def _points(verdicts: tuple[int | None, ...], metric: Metric) -> tuple[int, ...]:
    readable = (verdict for verdict in verdicts if verdict is not None)
    return tuple(REWARD_PER_STEP * one if metric is Metric.REWARD else 100 * (one > 0) for one in readable)


@dataclass(frozen=True)
class Counts:
    much_better: int
    better: int
    tie: int
    worse: int
    much_worse: int
    failed: int

    def by_verdict(self) -> dict[int, int]:
        return {2: self.much_better, 1: self.better, 0: self.tie, -1: self.worse, -2: self.much_worse}

    def rewards(self) -> NDArray[np.int64]:
        """Each readable verdict, in Reward points."""
        tally = self.by_verdict()
        return np.repeat([REWARD_PER_STEP * verdict for verdict in tally], list(tally.values()))


@dataclass(frozen=True)
class Figures:
    """One estimate for each metric."""

    reward: Estimate = Estimate()
    win_rate: Estimate = Estimate()
    vfs: Estimate = Estimate()

    def of(self, metric: Metric) -> Estimate:
        figure: Estimate = getattr(self, metric)
        return figure

    def as_json(self) -> dict[str, object]:
        return as_json(**vars(self))


@dataclass(frozen=True)
class Score(Figures):
    """`cases` counts those with a verdict."""

    baseline_vfs: float | None = None
    counts: Counts | None = None
    vfs_count: int | None = None
    vfs_failed: int | None = None
    cases: int | None = None

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in super().as_json().items() if name != "cases"}


def score(results: Sequence[CaseResult]) -> Score:
    answered = [result for result in results if result.answered]

    def estimate(metric: Metric) -> Estimate:
        # Unanswered cases are scored by rule, so they must not make the figure of answers that nobody has judged.
        if answered and not any(result.observations(metric) for result in answered):
            return Estimate()
        units = [result.observations(metric) for result in results]
        return pooled_mean([sum(unit) for unit in units], [len(unit) for unit in units], LIMITS[metric])

    tally = Counter(verdict for result in results for verdict in result.readable)
    baseline = [value for result in results for value in result.baseline_vfs]
    return Score(
        reward=estimate(Metric.REWARD),
        win_rate=estimate(Metric.WIN_RATE),
        vfs=estimate(Metric.VFS),
        baseline_vfs=fmean(baseline) if baseline else None,
        counts=Counts(tally[2], tally[1], tally[0], tally[-1], tally[-2], sum(result.failed for result in results)),
        vfs_count=sum(len(result.vfs) for result in results),
        vfs_failed=sum(result.vfs_failed for result in results),
        cases=sum(bool(result.readable) for result in results),
    )


def by_category(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    """All results under "overall", then those of each category that has any."""
    groups = grouped((result.category or "", result) for result in results)
    return {OVERALL: list(results)} | {category: groups[category] for category in in_order(groups) if category}


def by_task(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    return grouped((result.task, result) for result in results)


def score_from_counts(counts: Counts) -> Score:
    """Reward and win rate from the verdicts of both orders, when the cases behind them are unknown.

    The intervals assume the worst, that a case's two orders always agree, and so count each case once.
    """
    rewards = counts.rewards()
    cases = len(rewards) / 2
    reward, win_rate = float(rewards.mean()), 100 * float((rewards > 0).mean())
    return Score(
        reward=reward_from_spread(reward, float(rewards.std()), cases),
        win_rate=from_mean_alone(win_rate, Metric.WIN_RATE, cases),
        counts=counts,
    )


def reward_from_spread(reward: float, spread: float, cases: float) -> Estimate:
    """With the normal interval for cases whose standard deviation is `spread`."""
    half = Z * spread / math.sqrt(cases - 1)
    return Estimate(reward, (reward - half, reward + half))


def from_mean_alone(value: float, metric: Metric, cases: float) -> Estimate:
    """With Wilson's interval, which takes the widest spread that a mean allows: each case at an end of the scale."""
    lowest, highest = LIMITS[metric]
    span = highest - lowest
    low, high = wilson((value - lowest) / span, cases)
    return Estimate(value, (lowest + span * low, lowest + span * high))


def difference(ours: Sequence[CaseResult], theirs: Sequence[CaseResult], metric: Metric) -> Estimate:
    """Our figure minus theirs, paired on the cases that both have it for."""
    others = {result.index: result.observations(metric) for result in theirs}
    pairs = [(result.observations(metric), others.get(result.index)) for result in ours]
    columns = np.array([(sum(a), len(a), sum(b), len(b)) for a, b in pairs if a and b], dtype=float)
    if not len(columns):
        return Estimate()
    our_sums, our_counts, their_sums, their_counts = columns.T
    value = math.fsum(our_sums) / math.fsum(our_counts) - math.fsum(their_sums) / math.fsum(their_counts)
    gaps = contributions(our_sums, our_counts) - contributions(their_sums, their_counts)
    # A case unlike those seen is taken to lie half the scale away, as when one run leaves it unanswered.
    # Allowing for both runs at opposite ends would hide plain differences between runs of a few cases.
    span = LIMITS[metric][1] - LIMITS[metric][0]
    lowest, highest = min(value - span / 2, gaps.min()), max(value + span / 2, gaps.max())
    return Estimate(value, mean_interval(gaps, (max(lowest, -span), min(highest, span))))


def verdicts_by_length(results: Iterable[Mapping[str, Any]]) -> Verdicts:
    """The cases that have a verdict, in the order of their indexes. Each result is a `CaseResult`'s fields."""
    rows = [
        (one["index"], sum(read), len(read), one["length"] if one["answered"] else math.nan, one["baseline_length"])
        for one in results
        if (read := [verdict for verdict in one["verdicts"] if verdict is not None])
    ]
    cases, sums, counts, lengths, baselines = np.array(sorted(rows), dtype=float).reshape(-1, 5).T
    gaps = np.log2(lengths.clip(min=1) / baselines.clip(min=1))
    return Verdicts(cases.astype(np.int64), (sums / counts + 2) / 4, counts, gaps)


def order_disagreement(results: Sequence[CaseResult]) -> Estimate:
    """The percentage of cases judged in both orders whose two verdicts differ."""
    both = [result.readable for result in results if result.judged_twice]
    return pooled_mean([100 * (first != second) for first, second in both], [1] * len(both), (0, 100))
