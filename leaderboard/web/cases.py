"""The case viewer: which cases a link asks for, and all there is to show of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from leaderboard.creation.cases import category_name, task_name
from leaderboard.creation.explain.points import category_of, is_lost, is_won, worst_first
from leaderboard.creation.explain.reading import deciding_sentence, losing_judgment, model_side, reasoning_of
from leaderboard.creation.explain.reasons import REASON_FILTERS, Tags, current_tags, has_reason, taggings
from leaderboard.creation.explain.tagging import Tag
from leaderboard.creation.explain.traits import TRAIT_NAMES, Trait, traits_of
from leaderboard.creation.metrics import VERDICT_NAMES, CaseResult
from leaderboard.creation.runs.records import Entry, Results
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.scoring import Judgment, judgments
from leaderboard.web.catalogue import images_ready
from leaderboard.web.visit import Link

_VERDICTS = {name.replace(" ", "_"): verdict for verdict, name in VERDICT_NAMES.items()}
_OUTCOMES: dict[str, Callable[[CaseResult], bool]] = {
    "": lambda case: True,
    "lost": is_lost,
    "won": is_won,
    "split": lambda case: len(set(case.readable)) > 1,
    "failed": lambda case: case.failed > 0,
    "unanswered": lambda case: not case.answered,
}
VERDICT_FILTERS = {
    "lost": "Lost",
    "won": "Won",
    **{key: f"{key.replace('_', ' ').capitalize()}, in either order" for key in _VERDICTS},
    "split": "Orders disagree",
    "failed": "No readable verdict",
    "unanswered": "Unanswered",
}
ORDERS = {"index": "By number", "worst": "Worst losses first", "best": "Best wins first"}
_NEIGHBOURS = 12


@dataclass(frozen=True)
class Shown:
    entry: Entry
    judgments: Sequence[Judgment]
    has_images: bool

    @property
    def deciding(self) -> tuple[str, str] | None:
        """The judge's deciding sentence against the model, and the side that the model has in it."""
        if judgment := losing_judgment(self.judgments):
            side = model_side(judgment.call.order)
            if sentence := deciding_sentence(reasoning_of(judgment), side):
                return sentence, side
        return None


@dataclass(frozen=True)
class CaseList:
    """`matches` pass the filters, and `position` is the shown case's place among them, if it is one.

    `filters` give each select's choices, by its part of the link. `tags` are those of the shown case.
    """

    filters: Mapping[str, Mapping[str, str]]
    matches: Sequence[CaseResult]
    position: int | None
    shown: Shown | None
    tags: Sequence[Tag]
    raw: bool

    @property
    def nearby(self) -> Sequence[CaseResult]:
        start = (self.position or 0) // _NEIGHBOURS * _NEIGHBOURS
        return self.matches[start : start + _NEIGHBOURS]


def listing(link: Link, run: Run, results: Results) -> CaseList:
    known = {tagging.model: tagging for tagging in taggings(run)}
    tagging = known.get(link.choice("tagger", known, next(iter(known), "")))
    tags = current_tags(tagging, results.cases) if tagging else {}
    filters: dict[str, Mapping[str, str]] = {
        "category": {category: category_name(category) for category in sorted(map(category_of, results.cases))},
        "task": {task: task_name(task) for task in sorted(results.tasks)},
        "verdict": VERDICT_FILTERS,
        "trait": {trait.value: name for trait, name in TRAIT_NAMES.items()},
        "reason": REASON_FILTERS if tagging else {},
    }
    matches = _matching({name: link.choice(name, options) for name, options in filters.items()}, run, results, tags)
    order = link.choice("order", ORDERS, "index")
    if order == "worst":
        matches.sort(key=worst_first)
    elif order == "best":
        matches.sort(key=lambda case: (case.verdict is None, -(case.verdict or 0), -sum(case.vfs)))
    index = asked_case(link, [case.index for case in results.cases], matches[0].index if matches else None)
    position = next((place for place, case in enumerate(matches) if case.index == index), None)
    shown, shown_tags = (None, ()) if index is None else (show(run, index), tags.get(index, ()))
    return CaseList(filters | {"order": ORDERS}, matches, position, shown, shown_tags, link.flag("raw"))


def _matching(chosen: Mapping[str, str], run: Run, results: Results, tags: Tags) -> list[CaseResult]:
    matches = [
        case
        for case in results.cases
        if chosen["task"] in ("", case.task)
        and chosen["category"] in ("", category_of(case))
        and _has_verdict(case, chosen["verdict"])
        and (not chosen["reason"] or has_reason(case, tags, chosen["reason"]))
    ]
    if not chosen["trait"]:
        return matches
    traits = traits_of(run, matches)
    return [case for case in matches if Trait(chosen["trait"]) in traits[case.index]]


def _has_verdict(case: CaseResult, verdict: str) -> bool:
    return _VERDICTS[verdict] in case.verdicts if verdict in _VERDICTS else _OUTCOMES[verdict](case)


def asked_case(link: Link, indexes: Sequence[int], default: int | None) -> int | None:
    """The link's case, or the nearest that there is."""
    if not link.asked("case") or not indexes:
        return default
    asked = link.number("case", min(indexes), max(indexes), indexes[0])
    index = min(indexes, key=lambda index: abs(index - asked))
    if index != asked:
        link.notes.append(f"This link’s case {asked} is not among these. Showing {index} instead.")
        link.keep("case", index)
    return index


def show(run: Run, index: int) -> Shown:
    (entry,) = run.entries(index)
    replies = run.replies({call.key for call in entry.calls})
    return Shown(entry, judgments(entry, replies), images_ready(entry.case, run.info.protocol.table))
