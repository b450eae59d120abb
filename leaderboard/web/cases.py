"""The case viewer: which cases a link asks for, and all there is to show of one."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard.creation import images
from leaderboard.creation.metrics import VERDICT_NAMES, CaseResult
from leaderboard.store.derive import Judgment, judgments
from leaderboard.store.records import Entry, Results
from leaderboard.store.store import Run
from leaderboard.web.links import Link

_VERDICTS = {name.replace(" ", "_"): verdict for verdict, name in VERDICT_NAMES.items()}
VERDICT_FILTERS = {key: key.replace("_", " ").capitalize() for key in _VERDICTS} | {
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


@dataclass(frozen=True)
class CaseList:
    """`matches` pass the filters, and `position` is the shown case's place among them, if it is one."""

    tasks: Sequence[str]
    matches: Sequence[CaseResult]
    position: int | None
    shown: Shown | None
    verdict_filters = VERDICT_FILTERS
    orders = ORDERS

    @property
    def nearby(self) -> Sequence[CaseResult]:
        start = (self.position or 0) // _NEIGHBOURS * _NEIGHBOURS
        return self.matches[start : start + _NEIGHBOURS]


def listing(link: Link, run: Run, results: Results) -> CaseList:
    task = link.choice("task", results.tasks)
    verdict = link.choice("verdict", VERDICT_FILTERS)
    order = link.choice("order", ORDERS, "index")
    matches = [case for case in results.cases if task in ("", case.task) and _passes(case, verdict)]
    if order != "index":
        sign = 1 if order == "worst" else -1
        matches.sort(key=lambda case: (case.verdict is None, sign * (case.verdict or 0), sign * sum(case.vfs)))
    index = asked_case(link, [case.index for case in results.cases], matches[0].index if matches else None)
    position = next((place for place, case in enumerate(matches) if case.index == index), None)
    return CaseList(sorted(results.tasks), matches, position, None if index is None else show(run, index))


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
    return Shown(entry, judgments(entry, replies), all(images.prepared(name).exists() for name in entry.case.images))


def _passes(case: CaseResult, verdict: str) -> bool:
    if verdict in _VERDICTS:
        return _VERDICTS[verdict] in case.verdicts
    return {"": True, "split": len(set(case.readable)) > 1, "failed": case.failed > 0, "unanswered": not case.answered}[
        verdict
    ]
