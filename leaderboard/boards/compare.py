"""Two runs of one board, case by case."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from leaderboard.creation import metrics
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import CaseResult, Metric
from leaderboard.creation.modes import name_ending
from leaderboard.errors import InputError
from leaderboard.stats.intervals import Estimate
from leaderboard.store.store import Run


@dataclass(frozen=True)
class Comparison:
    """`differences` are the first run's figures minus the second's. `cases` come widest gap first."""

    differences: Mapping[str, Mapping[Metric, Estimate]]
    cases: tuple[tuple[CaseResult, CaseResult], ...]
    sentence: str


def compare(first: Run, second: Run) -> Comparison:
    if first.info.protocol.board != second.info.protocol.board:
        raise InputError("These runs are on different boards, so their scores do not compare. Pick two of one board.")
    ours, theirs = first.results().cases, second.results().cases
    differences = {
        name: {metric: metrics.difference(group, theirs, metric) for metric in Metric}
        for name, group in metrics.by_category(ours).items()
    }
    others = {result.index: result for result in theirs if result.readable}
    pairs = [(result, others[result.index]) for result in ours if result.readable and result.index in others]
    pairs.sort(key=lambda pair: -abs((pair[0].verdict or 0) - (pair[1].verdict or 0)))
    names = distinct_names([first, second])
    sentence = _sentence(names[first.id], names[second.id], differences[OVERALL][Metric.REWARD], len(pairs))
    return Comparison(differences, tuple(pairs), sentence)


def distinct_names(runs: Iterable[Run]) -> dict[str, str]:
    """By run id. Runs that share a name are told apart by their input, or else by their id."""
    names = {run.id: run.info.name + name_ending(run.info.input_mode) for run in runs}
    counts = Counter(names.values())
    return {run: name + f" ({run[:6]})" * (counts[name] > 1) for run, name in names.items()}


def _sentence(first: str, second: str, gap: Estimate, cases: int) -> str:
    if gap.value is None or gap.interval is None:
        return "These runs share too few judged cases to compare."
    low, high = gap.interval
    if gap.value < 0:
        first, second, low, high = second, first, -high, -low
    interval = f"{low:.1f} to {high:.1f}".replace("-", "−")
    size = f"{abs(gap.value):.1f} Reward points (95% interval {interval}) over {cases} shared cases"
    if low > 0:
        return f"{first} is ahead of {second} by {size}. The difference is unlikely to be chance."
    return f"{first} and {second} differ by {size}. That could be chance: these cases do not show which is better."
