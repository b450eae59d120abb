"""What a benchmark table holds: the statistics of the paper's figures 6 and 11 that its columns give."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from leaderboard.creation.cases import OTHER, Case
from leaderboard.llm import count_tokens
from leaderboard.stats import grouped

_ADDRESS = re.compile(r"\s*(?:(?:assume|imagine|suppose)(?: that)? )?you(?: are|['’]re) (.+)", re.IGNORECASE)
_ARTICLE = re.compile(r"^(?:an?|the) ")
_QUALIFIER = re.compile(r"[.,;:(\n]| (?:who|whose|that|which|with|and|skilled|specializing|specialising)\b")


@dataclass(frozen=True)
class Spread:
    """One number for each case, by category."""

    by_category: Mapping[str, Sequence[int]]

    @property
    def values(self) -> list[int]:
        return [value for values in self.by_category.values() for value in values]

    @property
    def median(self) -> float:
        return median(self.values)


@dataclass(frozen=True)
class Contents:
    """Lengths are in estimated tokens. `roles` counts the cases that ask for each, and `tasks` those of each task."""

    tasks: Counter[str]
    question_lengths: Spread
    baseline_lengths: Spread
    images: Spread
    distinct_images: int
    roles: Counter[str]
    with_ground_truth: int


def contents(cases: Sequence[Case], roles: Mapping[int, str]) -> Contents:
    """`roles` are the table's, by index. A case with none has the one that opens its question."""

    def spread(values: Sequence[int]) -> Spread:
        return Spread(grouped(zip((case.category or OTHER for case in cases), values, strict=True)))

    return Contents(
        tasks=Counter(case.task for case in cases),
        question_lengths=spread([count_tokens(case.question) for case in cases]),
        baseline_lengths=spread([count_tokens(case.baseline) for case in cases]),
        images=spread([len(case.images) for case in cases]),
        distinct_images=len({image for case in cases for image in case.images}),
        roles=Counter(filter(None, (_role(roles.get(case.index, ""), case.question) for case in cases))),
        with_ground_truth=sum(bool(case.ground_truth) for case in cases),
    )


def _role(column: str, question: str) -> str:
    """Its first phrase: "poet", from "a poet who loves the sea"."""
    addressed = _ADDRESS.match(column or question)
    described = addressed[1] if addressed else column
    return _ARTICLE.sub("", _QUALIFIER.split(described.strip().lower(), maxsplit=1)[0])[:80]
