"""Reward, win rate and VFS, with their intervals. Pure functions of the cases' results."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

import numpy as np

from leaderboard.creation.cases import OVERALL, Category, task_categories
from leaderboard.stats.intervals import (
    Estimate,
    Interval,
    Z,
    percentile_interval,
    pooled_mean,
    resamples,
    widen_if_flat,
    wilson,
)

REWARD_PER_STEP = 50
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
        if metric is Metric.REWARD:
            return [REWARD_PER_STEP * verdict for verdict in self.readable]
        if metric is Metric.WIN_RATE:
            return [100 * (verdict > 0) for verdict in self.readable]
        return self.vfs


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


@dataclass(frozen=True)
class Score:
    reward: Estimate = Estimate()
    win_rate: Estimate = Estimate()
    vfs: Estimate = Estimate()
    baseline_vfs: float | None = None
    counts: Counts | None = None
    vfs_count: int | None = None
    vfs_failed: int | None = None

    def of(self, metric: Metric) -> Estimate:
        return {Metric.REWARD: self.reward, Metric.WIN_RATE: self.win_rate, Metric.VFS: self.vfs}[metric]

    def as_json(self) -> dict[str, object]:
        figures: dict[str, object] = {}
        for metric in Metric:
            estimate = self.of(metric)
            figures |= {metric.value: estimate.value, f"{metric}_ci": estimate.interval and list(estimate.interval)}
        figures |= {"baseline_vfs": self.baseline_vfs, "vfs_count": self.vfs_count, "vfs_failed": self.vfs_failed}
        return figures | {"counts": self.counts and dict(vars(self.counts))}


def score(results: Sequence[CaseResult]) -> Score:
    def estimate(metric: Metric) -> Estimate:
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
    )


def by_category(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    """All results under "overall", then those of each category that has any."""
    groups = _grouped(results, lambda result: task_categories().get(result.task, ""))
    return {OVERALL: list(results)} | {category.value: groups[category] for category in Category if category in groups}


def by_task(results: Sequence[CaseResult]) -> dict[str, list[CaseResult]]:
    return _grouped(results, lambda result: result.task)


def _grouped(results: Iterable[CaseResult], key: Callable[[CaseResult], str]) -> dict[str, list[CaseResult]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return dict(groups)


def score_from_counts(counts: Counts) -> Score:
    """Reward and win rate from the verdicts of both orders, when the cases behind them are unknown.

    The intervals assume the worst, that a case's two orders always agree, and so count each case once.
    """
    verdicts = np.repeat(list(counts.by_verdict()), list(counts.by_verdict().values()))
    cases = len(verdicts) / 2
    reward = REWARD_PER_STEP * float(verdicts.mean())
    half = REWARD_PER_STEP * Z * float(verdicts.std() / np.sqrt(cases - 1))
    wins = float((verdicts > 0).mean())
    low, high = wilson(wins, cases)
    return Score(
        Estimate(reward, (reward - half, reward + half)), Estimate(100 * wins, (100 * low, 100 * high)), counts=counts
    )


def difference(ours: Sequence[CaseResult], theirs: Sequence[CaseResult], metric: Metric) -> Estimate:
    """Our figure minus theirs, on the cases that both have it for, resampling those cases together."""
    others = {result.index: result.observations(metric) for result in theirs}
    pairs = [(result.observations(metric), others.get(result.index)) for result in sorted(ours, key=lambda r: r.index)]
    columns = np.array([(sum(a), len(a), sum(b), len(b)) for a, b in pairs if a and b], dtype=float)
    units = len(columns)
    if not units:
        return Estimate()
    totals = columns.sum(axis=0)
    value = float(totals[0] / totals[1] - totals[2] / totals[3])
    sums = np.concatenate([columns.T.take(drawn, axis=1).sum(axis=2).T for drawn in resamples(units)])
    interval = percentile_interval(sums[:, 0] / sums[:, 1] - sums[:, 2] / sums[:, 3], units)
    span = LIMITS[metric][1] - LIMITS[metric][0]
    return Estimate(value, interval and widen_if_flat(value, interval, units, (-span, span)))


def order_disagreement(results: Sequence[CaseResult]) -> Estimate:
    """The percentage of cases judged in both orders whose two verdicts differ."""
    both = [result.readable for result in results if result.judged_twice]
    return pooled_mean([100 * (first != second) for first, second in both], [1] * len(both), (0, 100))
