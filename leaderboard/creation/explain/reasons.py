"""Counts tags: the cases and points of each reason for losing, in one run or between two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean

from leaderboard.creation.explain.points import Points, Portion, by_category, is_lost, worst_first
from leaderboard.creation.explain.tagging import (
    RECORDED_TAGGER,
    Reason,
    Tag,
    Tagging,
    cheapest,
    recorded_tagging,
    stored_taggings,
)
from leaderboard.creation.metrics import LIMITS, REWARD_PER_STEP, CaseResult, Metric
from leaderboard.creation.protocol import SAMPLE_BOARD
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.stats.intervals import Interval, pooled_mean
from leaderboard.text import counted

UNTAGGED = "untagged"
UNREAD = "unread"
REASON_FILTERS = {reason.value: reason.words.capitalize() for reason in Reason} | {
    UNTAGGED: "Could not be tagged",
    UNREAD: "Not read yet",
}
_QUOTATIONS = 3

# The tags of each lost case that was read, by its index.
Tags = Mapping[int, tuple[Tag, ...]]


@dataclass(frozen=True)
class Quotation:
    """The judge's words, which call the model's answer `model_side`: A or B."""

    case: int
    text: str
    model_side: str


@dataclass(frozen=True)
class ReasonPoints:
    """A case with several reasons counts for each, and they share its points evenly."""

    reason: Reason
    cases: int
    points: float
    categories: Mapping[str, Portion]
    quotations: tuple[Quotation, ...]


@dataclass(frozen=True)
class Reasons:
    """Model-labelled, costliest first. Their points and those of the three portions add up to the lost cases'.

    `untagged` cases were read and got no tag with a true quotation. `untagged_share` is their percentage of those read.
    """

    model: str
    reasons: tuple[ReasonPoints, ...]
    read: int
    untagged: Portion
    untagged_share: float | None
    unread: Portion
    unanswered: Portion
    stopped: str | None
    labelled: str = "model-labelled"

    @property
    def note(self) -> str:
        if self.untagged_share is None:
            return "No lost case has been read."
        return (
            f"A tag counts only with a quotation that is in the judge’s reply. {self.untagged.cases:,} of the "
            f"{counted(self.read, 'lost case')} that were read ({self.untagged_share:.0f}%) could not be tagged. "
            "A case with several reasons shares its points among them."
        )


def taggings(run: Run) -> list[Tagging]:
    """One for each model that has tagged the run. The one that has read most comes first, then the newest."""
    found = stored_taggings(run)
    if run.info.protocol.board == SAMPLE_BOARD:
        found.append(recorded_tagging(run))
    return sorted(found, key=lambda tagging: -len(tagging.cases))


def stored_tagging(run: Run, model: str | None = None) -> Tagging | None:
    """This model's, or the first if none is named."""
    known = {tagging.model: tagging for tagging in taggings(run)}
    if model and model not in known:
        others = f", or name one that has: {', '.join(known)}" if known else ""
        raise InputError(f"{model[:80]} has not tagged this run. Ask for its reasons first{others}.")
    return known[model] if model else next(iter(known.values()), None)


def used_taggers(run: Run) -> list[str]:
    """The models that have replied about this run, the latest first."""
    return [tagging.model for tagging in stored_taggings(run) if tagging.usage.replies or tagging.usage.reused]


def usual_tagger(run: Run) -> str:
    """The model that was asked last, so that asking again resumes. Or else the cheapest."""
    if used := used_taggers(run):
        return used[0]
    return RECORDED_TAGGER if run.info.protocol.board == SAMPLE_BOARD else cheapest()


def current_tags(tagging: Tagging, cases: Sequence[CaseResult]) -> Tags:
    """A case that has been judged further since it was read counts as unread."""
    verdicts = {case.index: case.verdicts for case in cases}
    return {case.index: case.tags for case in tagging.cases if verdicts.get(case.index) == case.verdicts}


def reasons_of(case: CaseResult, tags: Tags) -> list[str]:
    """Some of REASON_FILTERS. There are none unless the judge found against the case."""
    if case.index not in tags:
        return [UNREAD] if case.answered and is_lost(case) else []
    return [tag.reason for tag in tags[case.index]] or [UNTAGGED]


def has_reason(case: CaseResult, tags: Tags, reason: str) -> bool:
    return reason in reasons_of(case, tags)


def count_reasons(tagging: Tagging, cases: Sequence[CaseResult]) -> Reasons:
    points, tags = Points(cases), current_tags(tagging, cases)
    sides = {case.index: case.model_side for case in tagging.cases}
    lost = sorted(filter(is_lost, cases), key=worst_first)

    def shared(group: Sequence[CaseResult]) -> Portion:
        return Portion(len(group), math.fsum(points.of([case]) / len(tags[case.index]) for case in group))

    rows = []
    for reason in Reason:
        quoted = [(case, tag.quotation) for case in lost for tag in tags.get(case.index, ()) if tag.reason is reason]
        having = [case for case, _ in quoted]
        categories = {category: shared(group) for category, group in by_category(having).items()}
        quotations = tuple(Quotation(case.index, text, sides[case.index]) for case, text in quoted[:_QUOTATIONS])
        rows.append(ReasonPoints(reason, len(having), shared(having).points, categories, quotations))
    untagged = [case for case in lost if has_reason(case, tags, UNTAGGED)]
    unread = [case for case in lost if has_reason(case, tags, UNREAD)]
    return Reasons(
        model=tagging.model,
        reasons=tuple(sorted(rows, key=lambda row: row.points)),
        read=len(tags),
        untagged=points.portion(untagged),
        untagged_share=100 * len(untagged) / len(tags) if tags else None,
        unread=points.portion(unread),
        unanswered=points.portion([case for case in lost if not case.answered]),
        stopped=tagging.stopped if unread else None,
    )


@dataclass(frozen=True)
class ReasonChange:
    """`points` are the first run's minus the second's: above 0, the first loses less for this reason."""

    reason: str
    first: Portion
    second: Portion
    points: float
    points_ci: Interval | None

    @property
    def name(self) -> str:
        return REASON_FILTERS[self.reason]


@dataclass(frozen=True)
class ReasonChanges:
    """Largest change first, on the `cases` that both runs have a verdict for."""

    model: str
    cases: int
    reasons: tuple[ReasonChange, ...]

    @property
    def caption(self) -> str:
        return (
            f"Reasons for losing, model-labelled ({self.model}), on {self.cases} shared cases, with 95% intervals. "
            "A difference above 0 means that the first run loses fewer points for that reason."
        )

    def as_json(self) -> dict[str, object]:
        return asdict(self) | {"labelled": "model-labelled"}


def reason_changes(first: Run, second: Run) -> ReasonChanges | None:
    """None unless one model has read all the lost cases of both: models differ in how they tag."""
    if not (others := {tagging.model: tagging for tagging in taggings(second)}):
        return None
    ours, theirs = first.results().cases, second.results().cases
    shared = {case.index for case in ours if case.readable} & {case.index for case in theirs if case.readable}
    for tagging in (one for one in taggings(first) if shared and one.model in others):
        our_costs, their_costs = _costs(ours, tagging, shared), _costs(theirs, others[tagging.model], shared)
        rows = {reason: _change(reason, our_costs[reason], their_costs[reason]) for reason in REASON_FILTERS}
        seen = {reason: row for reason, row in rows.items() if row.first.cases or row.second.cases}
        if UNREAD not in seen:
            largest_first = sorted(seen.values(), key=lambda row: -abs(row.points))
            return ReasonChanges(tagging.model, len(shared), tuple(largest_first))
    return None


def _costs(cases: Sequence[CaseResult], tagging: Tagging, shared: set[int]) -> dict[str, list[float]]:
    """What each reason takes from each shared case's Reward, in the order of the indexes."""
    tags, costs = current_tags(tagging, cases), {reason: [0.0] * len(shared) for reason in REASON_FILTERS}
    for place, case in enumerate(sorted((one for one in cases if one.index in shared), key=lambda one: one.index)):
        for reason in (reasons := reasons_of(case, tags)):
            costs[reason][place] = REWARD_PER_STEP * fmean(case.readable) / len(reasons)
    return costs


def _change(reason: str, ours: Sequence[float], theirs: Sequence[float]) -> ReasonChange:
    gaps = [one - other for one, other in zip(ours, theirs, strict=True)]
    interval = pooled_mean(gaps, [1] * len(gaps), LIMITS[Metric.REWARD]).interval
    first, second = (Portion(sum(cost < 0 for cost in costs), fmean(costs)) for costs in (ours, theirs))
    return ReasonChange(reason, first, second, fmean(gaps), interval)
