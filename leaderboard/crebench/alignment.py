"""How well a model's choices agree with CREBench's labels."""

import csv
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from leaderboard import settings
from leaderboard.crebench.pairs import ALL, SIDES, Choice, Dimension, Pair, Subset
from leaderboard.stats.intervals import Estimate
from leaderboard.stats.linked import Floats, linked_share, mean_spearman

RULES = (
    "Accuracy counts the pairs in which at least three of the five raters chose the same image. "
    "A tie from the model, which includes equal scores, earns half a point there. "
    "For rank correlation, each object's distinct images are ranked by wins over appearances, once from the raters' "
    "votes and once from the model's choices, and a tie is a win for neither image. "
    "Spearman's correlation is then averaged over the objects. "
    "The paper's rule for ties may differ, so compare with its figures loosely."
)

LVLM_RULES = (
    "Agreement counts the pairs in which Gemma-3-27B-IT chose A or B, and a tie from the model earns half a point. "
    "It says how closely a model follows Gemma, not people."
)
MEASURES = {"accuracy": "Accuracy", "rank_correlation": "Rank correlation"}
# With fewer of an object's pairs, its images appear too seldom to be ranked.
_SHARE_TO_RANK = 0.9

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
    against_unanimous: int = 0
    """In how many pairs all the raters gave one vote, and the model another."""

    def as_dict(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy.value,
            "accuracy_ci": self.accuracy.interval,
            "rank_correlation": self.rank_correlation.value,
            "rank_correlation_ci": self.rank_correlation.interval,
            "pairs": self.pairs,
            "left_out": self.left_out,
            "ties": self.ties,
            "against_unanimous": self.against_unanimous,
        }


Figures = Mapping[str, Mapping[Dimension, Alignment]]
"""For `ALL` the objects together, and then for each."""


def dimensions_dict(dimensions: Mapping[Dimension, Alignment]) -> dict[str, Any]:
    return {dimension.value: alignment.as_dict() for dimension, alignment in dimensions.items()}


@dataclass(frozen=True)
class Published:
    rater: str
    dimension: Dimension
    accuracy: float | None
    rank_correlation: float | None


@dataclass(frozen=True)
class Report:
    """Shares run from 0 to 1, as in the paper. `result` is the id under which it is stored, if it is."""

    source: str
    objects: tuple[str, ...]
    dimensions: Mapping[Dimension, Alignment]
    warnings: tuple[str, ...]
    by_object: Figures = field(default_factory=dict)
    subset: Subset = Subset.HUMAN
    result: str | None = None

    @property
    def rules(self) -> str:
        return RULES if self.subset is Subset.HUMAN else LVLM_RULES

    def as_dict(self) -> dict[str, Any]:
        paper = published() if self.subset is Subset.HUMAN else {}
        return {
            "result": self.result,
            "source": self.source,
            "subset": self.subset.value,
            "objects": list(self.objects),
            "dimensions": dimensions_dict(self.dimensions),
            "by_object": {object: dimensions_dict(figures) for object, figures in self.by_object.items()},
            "published": [dict(vars(row)) for rows in paper.values() for row in rows.values()],
            "rules": self.rules,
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


def align(pairs: Sequence[Pair], identities: Mapping[str, str], choices: Choices) -> Figures:
    """Pairs without a choice are left out. Images without an identity count for accuracy only."""

    def compare(pairs: list[Pair], dimension: Dimension) -> _Comparison:
        chosen = choices[dimension]
        pairs = [pair for pair in pairs if (pair.object, pair.index) in chosen]
        tested = _wins([[chosen[pair.object, pair.index] for pair in pairs]])
        panel = _votes(pairs, dimension).mean(axis=0, keepdims=True) if pairs else tested
        return _Comparison(pairs, tested, panel)

    return _figures(pairs, identities, list(choices), compare)


def align_raters(pairs: Sequence[Pair], identities: Mapping[str, str]) -> Figures:
    """Each human rater, held against the other four by the rules for a model, and then averaged."""

    def compare(pairs: list[Pair], dimension: Dimension) -> _Comparison:
        votes = _votes(pairs, dimension)
        return _Comparison(pairs, votes, (votes.sum(axis=0) - votes) / (len(votes) - 1))

    return _figures(pairs, identities, list(Dimension), compare)


@dataclass(frozen=True)
class _Comparison:
    """One dimension of one object. The arrays hold shares of votes, by who is tested, by pair and by side."""

    pairs: list[Pair]
    tested: Floats
    panel: Floats

    def images(self, identities: Mapping[str, str]) -> list[str]:
        return [identities.get(name, name) for pair in self.pairs for name in pair.images]

    def win_rates(self, identities: Mapping[str, str]) -> tuple[Floats, Floats] | None:
        """Of each distinct image, by the tested and by the panel, if the images can be ranked."""
        known = np.array([name in identities for pair in self.pairs for name in pair.images], dtype=bool)
        if not known.any() or self.pairs[0].subset is not Subset.HUMAN:
            return None
        if len(self.pairs) < _SHARE_TO_RANK * Subset.HUMAN.pairs:
            return None
        images = np.array(self.images(identities))[known]
        appears = images[:, None] == np.unique(images)

        def rates(shares: Floats) -> Floats:
            # Rounded, so that equal rates are equal whatever the order of their sums.
            return np.asarray(shares.reshape(len(shares), -1)[:, known] @ appears / appears.sum(axis=0)).round(9)

        return rates(self.tested), rates(self.panel)


def _figures(
    pairs: Sequence[Pair],
    identities: Mapping[str, str],
    dimensions: Sequence[Dimension],
    compare: Callable[[list[Pair], Dimension], _Comparison],
) -> Figures:
    objects = list(dict.fromkeys(pair.object for pair in pairs))
    figures: dict[str, dict[Dimension, Alignment]] = {name: {} for name in (ALL, *objects)}
    for dimension in dimensions:
        compared = {name: compare([pair for pair in pairs if pair.object == name], dimension) for name in objects}
        figures[ALL][dimension] = _alignment(list(compared.values()), identities)
        for name, comparison in compared.items():
            figures[name][dimension] = _alignment([comparison], identities)
    return figures


def _alignment(objects: Sequence[_Comparison], identities: Mapping[str, str]) -> Alignment:
    tested = np.concatenate([object.tested for object in objects], axis=1)
    panel = np.concatenate([object.panel for object in objects], axis=1)
    winner = panel > 0.5
    unanimous = np.isin(panel, (0, 1)).all(axis=-1)
    counted = winner.any(axis=-1)
    tied = counted & (tested.sum(axis=-1) == 0)
    points = (tested * winner).sum(axis=-1) + tied / 2
    images = [image for object in objects for image in object.images(identities)]
    rates = [object.win_rates(identities) for object in objects]
    return Alignment(
        accuracy=linked_share(points.sum(axis=0), counted.sum(axis=0), images),
        rank_correlation=Estimate() if None in rates else mean_spearman(list(filter(None, rates))),
        pairs=int(counted.any(axis=0).sum()),
        left_out=int((~counted.any(axis=0)).sum()),
        ties=int(tied.any(axis=0).sum()),
        against_unanimous=int((unanimous & (tested != panel).any(axis=-1)).any(axis=0).sum()),
    )


def _votes(pairs: Sequence[Pair], dimension: Dimension) -> Floats:
    return _wins(list(zip(*(pair.labels[dimension].votes for pair in pairs), strict=True)))


def _wins(votes: Sequence[Sequence[Choice]]) -> Floats:
    """By voter, pair and side: 1 for the image that was chosen. A tie is a win for neither."""
    wins = [[[vote is side for side in SIDES] for vote in voter] for voter in votes]
    return np.array(wins, dtype=float).reshape(len(votes), -1, len(SIDES))
