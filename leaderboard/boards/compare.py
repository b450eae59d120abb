"""Two runs of one board, case by case."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from leaderboard.boards.rows import different_judges, run_row
from leaderboard.creation import metrics
from leaderboard.creation.audit.length import LengthControl, length_caution, length_ratio
from leaderboard.creation.cases import OVERALL, category_name
from leaderboard.creation.metrics import CaseResult, Metric
from leaderboard.creation.runs.run import Run, distinct_names
from leaderboard.errors import InputError
from leaderboard.stats.intervals import Estimate, Interval, Z, as_json, informative
from leaderboard.text import listed, signed

_RISK = 0.05


@dataclass(frozen=True)
class Difference(metrics.Figures):
    """The first run's figures minus the second's. `ahead` names the run whose Reward is higher by more than chance."""

    ahead: str | None = None
    controlled_reward: Estimate = Estimate()


@dataclass(frozen=True)
class Comparison:
    """`cases` counts those that both runs have a verdict on. A category's or task's `ahead` allows for their number.

    Unless both had the `same_judge`, neither is called ahead. Whatever shows the figures shows the `warnings`.
    `length_caution` is empty unless the lead goes with length. `tasks` come widest gap first.
    """

    first: str
    second: str
    board: str
    protocol: str
    cases: int
    overall: Difference
    categories: Mapping[str, Difference]
    warnings: tuple[str, ...]
    same_judge: bool
    tasks: Mapping[str, Difference]
    length_ratio: float
    length_caution: str
    length_control: str

    @property
    def differences(self) -> dict[str, Difference]:
        return {OVERALL: self.overall, **self.categories}

    @property
    def worse(self) -> bool:
        """Whether the interval of the overall difference in Reward lies wholly below 0."""
        interval = self.overall.reward.interval
        return interval is not None and interval[1] < 0

    @property
    def sentence(self) -> str:
        gap = self.overall.reward
        if gap.value is None or gap.interval is None:
            return "These runs share too few judged cases to compare."
        value, low, high = (signed(one, 2) for one in (gap.value, *gap.interval))
        size = (
            f"{self.first} minus {self.second} is {value} Reward points "
            f"(95% interval {low} to {high}) over {self.cases} shared cases."
        )
        if not self.same_judge:
            return f"{size} Different models judged them, so neither is called ahead."
        if self.overall.ahead and self.length_caution:
            return f"{self.length_caution} Without the control, {size}"
        if self.overall.ahead:
            return f"{self.overall.ahead} is ahead: {size} That is unlikely to be chance.{self._by_category()}"
        return f"{size} Overall, that could be chance.{self._by_category()} {self.length_caution}".strip()

    def _by_category(self) -> str:
        if len(self.categories) < 2:
            return ""
        leads = []
        for run in (self.first, self.second):
            if won := [category_name(name) for name, gap in self.categories.items() if gap.ahead == run]:
                leads.append(f"{run} is ahead in {listed(won)}")
        found = ", and ".join(leads) or "none differs by more than chance"
        return f" Of the {len(self.categories)} categories, {found}."

    def as_json(self) -> dict[str, object]:
        return as_json(**vars(self), worse=self.worse, sentence=self.sentence)


def compare(first: Run, second: Run, control: LengthControl) -> Comparison:
    boards = first.info.protocol.board, second.info.protocol.board
    if boards[0] != boards[1]:
        raise InputError(
            f"These runs are on different boards ({listed(boards)}), so their scores do not compare. "
            "Choose two of one board, or judge one of them again with the other’s judge."
        )
    names = distinct_names([first, second])
    ours, theirs = first.results().cases, second.results().cases

    same_judge, by_index = not different_judges([first, second]), {result.index: result for result in theirs}

    def difference(group: Sequence[CaseResult], risk: float) -> Difference:
        rivals = [by_index[result.index] for result in group if result.index in by_index]
        figures = {metric.value: metrics.difference(group, rivals, metric) for metric in Metric}
        low, high = _at_risk(figures[Metric.REWARD], risk)
        ahead = names[first.id] if low > 0 else names[second.id] if high < 0 else None
        controlled = control.difference(first.verdicts, second.verdicts, (result.index for result in group))
        interval = controlled.interval and informative(controlled.interval, metrics.LIMITS[Metric.REWARD])
        controlled = Estimate(controlled.value, interval)
        return Difference(**figures, ahead=ahead if same_judge else None, controlled_reward=controlled)

    groups = {name: group for name, group in metrics.by_category(ours).items() if name != OVERALL}
    overall, by_task = difference(ours, _RISK), metrics.by_task(ours)
    tasks = {name: difference(group, _RISK / len(by_task)) for name, group in by_task.items()}
    leader, rival = (first, second) if (overall.reward.value or 0) > 0 else (second, first)
    lead = control.difference(leader.verdicts, rival.verdicts, leader.verdicts.cases)
    ratio = length_ratio(leader.verdicts, rival.verdicts)
    caution = length_caution(names[leader.id], names[rival.id], ratio, lead, clear=bool(overall.ahead))
    warnings = [
        f"{names[row.id]}{' takes no rank' if row.unranked else ''}: {', '.join(row.cautions())}."
        for row in map(run_row, (first, second))
        if row.cautions()
    ]
    if not same_judge:
        one, other = (listed(run.summary.served or [run.info.protocol.judge]) for run in (first, second))
        warnings.insert(0, f"One run was judged by {one} and the other by {other}, so the gap may be the judges’.")
    if first.id == second.id:
        warnings.append("These are one and the same run.")
    return Comparison(
        first=names[first.id],
        second=names[second.id],
        board=boards[0],
        protocol=first.info.protocol.words,
        cases=len(shared_cases(ours, theirs)),
        overall=overall,
        categories={name: difference(group, _RISK / len(groups)) for name, group in groups.items()},
        warnings=tuple(dict.fromkeys(warnings)),
        same_judge=same_judge,
        tasks=dict(sorted(tasks.items(), key=lambda task: -abs(task[1].reward.value or 0))),
        length_ratio=length_ratio(first.verdicts, second.verdicts),
        length_caution=caution if same_judge and overall.reward.value else "",
        length_control=control.words,
    )


def _at_risk(figure: Estimate, risk: float) -> Interval:
    """Its 95% interval, stretched to one that misses with probability `risk`. Without one, it could lie anywhere."""
    if figure.value is None or figure.interval is None:
        return -math.inf, math.inf
    stretch = NormalDist().inv_cdf(1 - risk / 2) / Z
    low, high = (figure.value + stretch * (end - figure.value) for end in figure.interval)
    return low, high


def shared_cases(ours: Sequence[CaseResult], theirs: Sequence[CaseResult]) -> list[tuple[CaseResult, CaseResult]]:
    """Those that both runs have a verdict on, the widest gap first."""
    others = {result.index: result for result in theirs if result.readable}
    pairs = [(result, others[result.index]) for result in ours if result.readable and result.index in others]
    return sorted(pairs, key=lambda pair: -abs((pair[0].verdict or 0) - (pair[1].verdict or 0)))


def fittest_first(runs: Iterable[Run]) -> list[Run]:
    """The order in which runs are offered for comparing: ranked ones by Reward, and only then previews and the like."""

    def place(run: Run) -> tuple[bool, bool, bool, int, float]:
        reward = run.reward.value or 0
        return run.info.listing.hidden, bool(run.unranked), not run.summary.complete, -run.info.cases, -reward

    return sorted(runs, key=place)
