"""How well a reward model's choices agree with CREBench's human labels."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaderboard import settings
from leaderboard.crebench.pairs import SIDES, Choice, Dimension, Label, Pair
from leaderboard.crebench.ranking import distinct_images, win_rate
from leaderboard.stats.correlation import ranks
from leaderboard.stats.intervals import Estimate, percentile_interval, pooled_mean, resamples, widen_if_flat

RULES = (
    "Accuracy counts the pairs in which at least three of the five raters chose the same image. "
    "A tie from the model, which includes equal scores, earns half a point there. "
    "For rank correlation, each object's distinct images are ranked by wins over appearances, once from the raters' "
    "votes and once from the model's choices, and a tie is a win for neither image. "
    "Spearman's correlation is then averaged over the objects. "
    "The paper's rule for ties may differ, so compare with its figures loosely."
)

Choices = Mapping[Dimension, Mapping[tuple[str, int], Choice]]
"""A model's choice for each dimension, by object and pair."""


@dataclass(frozen=True)
class Alignment:
    accuracy: Estimate
    rank_correlation: Estimate
    pairs: int
    """How many pairs count towards accuracy."""
    left_out: int
    """How many do not, because the raters were split or chose a tie."""
    ties: int
    """How many of the counted pairs the model called a tie."""


@dataclass(frozen=True)
class Published:
    rater: str
    dimension: Dimension
    accuracy: float | None
    rank_correlation: float | None


@dataclass(frozen=True)
class Report:
    """Shares run from 0 to 1, as in the paper."""

    source: str
    objects: tuple[str, ...]
    dimensions: Mapping[Dimension, Alignment]
    warnings: tuple[str, ...]

    def as_dict(self) -> dict[str, Any]:
        dimensions = {
            dimension.value: {
                "accuracy": result.accuracy.value,
                "accuracy_ci": result.accuracy.interval,
                "rank_correlation": result.rank_correlation.value,
                "rank_correlation_ci": result.rank_correlation.interval,
                "pairs": result.pairs,
                "left_out": result.left_out,
                "ties": result.ties,
            }
            for dimension, result in self.dimensions.items()
        }
        return {
            "source": self.source,
            "objects": list(self.objects),
            "dimensions": dimensions,
            "published": [dict(vars(row)) for rows in published().values() for row in rows.values()],
            "rules": RULES,
            "warnings": list(self.warnings),
        }


@cache
def published() -> Mapping[str, Mapping[Dimension, Published]]:
    """The paper's figures, by rater."""
    raters: dict[str, dict[Dimension, Published]] = {}
    with (settings.DATA / "published/crebench_alignment.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            accuracy, correlation = (float(row[key]) if row[key] else None for key in ("accuracy", "rank_correlation"))
            figures = Published(row["rater"], Dimension(row["dimension"]), accuracy, correlation)
            raters.setdefault(figures.rater, {})[figures.dimension] = figures
    return raters


def align(
    objects: Sequence[Sequence[Pair]], identities: Mapping[str, str], choices: Choices, dimension: Dimension
) -> Alignment:
    """`objects` holds the human pairs of each object. Those with no identified images count for accuracy only."""
    chosen = choices[dimension]
    verdicts = [(pair.labels[dimension].majority, chosen[pair.object, pair.index]) for ps in objects for pair in ps]
    counted = [(human, model) for human, model in verdicts if human in SIDES]
    points = [0.5 if model is Choice.TIE else float(model is human) for human, model in counted]

    def rates(pairs: Sequence[Pair]) -> list[float]:
        return [win_rate(image, dimension) for image in distinct_images(pairs, identities)]

    def relabelled(pairs: Sequence[Pair]) -> list[Pair]:
        return [replace(pair, labels={dimension: Label((chosen[pair.object, pair.index],))}) for pair in pairs]

    return Alignment(
        accuracy=pooled_mean(points, [1] * len(points), (0, 1)),
        rank_correlation=mean_spearman([np.array([rates(pairs), rates(relabelled(pairs))]) for pairs in objects]),
        pairs=len(counted),
        left_out=len(verdicts) - len(counted),
        ties=points.count(0.5),
    )


def mean_spearman(groups: Sequence[NDArray[np.float64]]) -> Estimate:
    """The mean correlation between the two rows of each group. The interval resamples columns within groups."""
    groups = [group for group in groups if group.size]
    # An object with a flat ranking has no correlation, and leaving it out would flatter the model.
    if not groups or np.isnan(value := float(np.mean([_spearman(group) for group in groups]))):
        return Estimate()
    draws = []
    for shift, group in enumerate(groups):
        drawn = np.concatenate(list(resamples(group.shape[1])))
        # Groups of one size get the same resamples, so each starts at another place to stay independent.
        draws.append(np.roll(_spearman(group[:, drawn]), shift))
    units = sum(group.shape[1] for group in groups)
    interval = percentile_interval(np.mean(draws, axis=0), units)
    return Estimate(value, interval and widen_if_flat(value, interval, units, (-1, 1)))


def _spearman(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y = np.apply_along_axis(ranks, -1, rows) - rows.shape[-1] / 2
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(axis=-1) / np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))
