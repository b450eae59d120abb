"""A case, its task and category, and what a model is shown of it."""

import csv
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, Self

from leaderboard.settings import DATA
from leaderboard.text import listed

OFFICIAL_CASES = 765
CASES_PER_TASK = 15


class Category(StrEnum):
    LW = "LW"
    CFW = "CFW"
    PFW = "PFW"
    CMU = "CMU"


OVERALL = "overall"
ALL = "all"
OTHER = "other"  # The category of a case that has none.
CATEGORY_NAMES = {
    OVERALL: "Overall",
    "LW": "Literary Writing",
    "CFW": "Common Functional Writing",
    "PFW": "Professional Functional Writing",
    "CMU": "Creative Multimodal Understanding",
}


@dataclass(frozen=True)
class Case:
    """One question. `images` are the digests of its image files, in the order in which a model sees them.

    Unless the table gives a `category`, it is the one that the paper has for the task, if any.
    """

    index: int
    task: str
    question: str
    baseline: str
    preference_criteria: str = ""
    factuality_criteria: str | None = None
    ground_truth: str | None = None
    images: tuple[str, ...] = ()
    category: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "category", self.category or task_categories().get(self.task))

    def with_plain_line_ends(self) -> Self:
        texts: dict[str, Any] = {name: v.replace("\r\n", "\n") for name, v in vars(self).items() if isinstance(v, str)}
        return replace(self, **texts)

    def with_images(self, other_id: Callable[[str], str]) -> Self:
        return replace(self, images=tuple(map(other_id, self.images)))


def category_name(category: str) -> str:
    return "Other" if category == OTHER else CATEGORY_NAMES.get(category, category)


def in_order(categories: Iterable[str]) -> list[str]:
    """The paper's as it orders them, then a table's own from A to Z."""
    present = set(categories)
    return [name for name in CATEGORY_NAMES if name in present] + sorted(present - CATEGORY_NAMES.keys())


@cache
def task_categories() -> dict[str, str]:
    with (DATA / "published" / "tasks.csv").open(encoding="utf-8", newline="") as file:
        return {row["task_name"]: row["category"] for row in csv.DictReader(file)}


def official_cases(scope: str) -> int:
    """How many cases the official table has overall, in a category or in a task."""
    tasks = [task for task, category in task_categories().items() if scope in (OVERALL, category, task)]
    return CASES_PER_TASK * len(tasks)


def same_text(one: str, other: str) -> bool:
    """Spreadsheets change line ends and trim cells."""
    return one.split() == other.split()


def task_name(task: str) -> str:
    return task.replace("_", " ").capitalize()


class InputMode(StrEnum):
    VISION = "vision"
    GENERIC = "generic"
    SPECIFIC = "specific"
    BLIND = "blind"


MODE_NAMES = {
    InputMode.VISION: "images",
    InputMode.GENERIC: "generic descriptions",
    InputMode.SPECIFIC: "question-specific descriptions",
    InputMode.BLIND: "no visual input",
}


def name_ending(mode: InputMode) -> str:
    """What follows a model's name where there is no room for more, since its text-only runs share that name."""
    return "" if mode is InputMode.VISION else f" ({mode})"


def input_words(mode: InputMode, describer: str) -> str:
    return MODE_NAMES[mode] + (f" by {describer}" if describer else "")


def cases_named(indexes: Collection[int], *, limit: int = 8) -> str:
    return f"{'case' if len(indexes) == 1 else 'cases'} {listed(sorted(indexes), limit=limit)}"


def cases_are(indexes: Collection[int], *, limit: int = 8) -> str:
    return f"{cases_named(indexes, limit=limit)} {'is' if len(indexes) == 1 else 'are'}"
