"""An explanation in words: a few plain sentences, and tables for a terminal or for Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from leaderboard.creation.cases import category_name, task_name
from leaderboard.creation.explain.explanation import Explanation, WorstCase
from leaderboard.creation.explain.points import Portion, weakest
from leaderboard.creation.explain.reasons import ReasonChanges, Reasons
from leaderboard.creation.explain.traits import TRAIT_NAMES, Trait
from leaderboard.creation.metrics import VERDICT_NAMES
from leaderboard.stats.intervals import Interval
from leaderboard.tables.writing import markdown_text
from leaderboard.text import counted, figure_words, signed

_TASKS_NAMED = 3
_SUBJECTS = {
    Trait.UNANSWERED: "Unanswered cases",
    Trait.CUT_OFF: "Cut-off answers",
    Trait.REPETITIVE: "Repetitive answers",
    Trait.WRONG_LANGUAGE: "Answers in the wrong language",
    Trait.SHORTER: "Answers much shorter than the baseline’s",
    Trait.LONGER: "Answers much longer than the baseline’s",
    Trait.SEVERAL_IMAGES: "Cases with several images",
    Trait.LOW_FACTUALITY: "Answers with low factuality",
}
POINTS_NOTE = "A share is how many points these cases add to the whole run’s Reward, or take from it."
WEAK_NOTE = "A task is called weak only if it scores below the run’s other tasks by more than chance."
CAUSE_NOTE = "These go together with losses, and need not cause them."
_TASKS_SHOWN = 10
_REWARD = "Their own Reward (95% interval)"


@dataclass(frozen=True)
class Finding:
    """`cases` has a name for each group of cases that the text speaks of, with the case viewer's filters for it."""

    text: str
    cases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def findings(explanation: Explanation) -> list[Finding]:
    if explanation.reward is None:
        return [Finding("No case has a verdict yet, so there is nothing to explain.")]
    length = [Finding(explanation.length_caution)] if explanation.length_caution else []
    if not explanation.lost.cases:
        name, reward = explanation.name, signed(explanation.reward)
        unbeaten = f"{name} lost none of its {counted(explanation.cases, 'case')}, and its Reward is {reward}."
        return [Finding(unbeaten + _left_out(explanation)), *length]
    found = [_balance(explanation), *length, _places(explanation), _trait(explanation)]
    if why := _reason(explanation) or _facts(explanation):
        found.append(why)
    return found


def _balance(explanation: Explanation) -> Finding:
    lost, won = explanation.lost, explanation.won
    return Finding(
        f"{explanation.name} has a Reward of {signed(explanation.reward)}: of {counted(explanation.cases, 'case')} "
        f"it lost {lost.cases:,} ({signed(lost.points)} points) and won {won.cases:,} ({signed(won.points)})."
        + _left_out(explanation),
        {"Lost cases": {"verdict": "lost"}, "Won cases": {"verdict": "won"}},
    )


def _left_out(explanation: Explanation) -> str:
    count = explanation.without_verdict
    return f" That leaves out {counted(count, 'case')} with no readable verdict." if count else ""


def _places(explanation: Explanation) -> Finding:
    category = next(one for one in explanation.categories if one.reward is not None)
    verb = "costs most" if category.points < 0 else "gains least"
    name = category_name(category.category)
    start = f"{name} {verb} ({signed(category.points)} points from {counted(category.cases, 'case')})"
    weak = [task for task in explanation.tasks if task.weak]
    cases = {name: {"category": category.category}}
    cases |= {task_name(task.task): {"task": task.task} for task in weak[:_TASKS_NAMED]}
    if not weak:
        return Finding(f"{start}, and no task is weaker than the rest by more than chance.", cases)
    named = [f"{task_name(task.task)} (Reward {signed(task.reward)})" for task in weak[:_TASKS_NAMED]]
    if len(weak) > _TASKS_NAMED:
        named.append(f"{len(weak) - _TASKS_NAMED} more")
    many = "one task is" if len(weak) == 1 else f"{len(weak)} tasks are"
    return Finding(f"{start}, and {many} weaker than the rest by more than chance: {', '.join(named)}.", cases)


def _trait(explanation: Explanation) -> Finding:
    first = explanation.traits[0]
    if first.reward is None or first.others_reward is None or first.reward >= first.others_reward:
        return Finding("Neither faults in the text nor length, images or factuality set its losses apart.")
    caution = "though they need not be the cause" if first.clear else "though that could be chance"
    return Finding(
        f"{_SUBJECTS[first.trait]} go most with losing, {caution}: {counted(first.cases, 'case')} "
        f"({signed(first.points)} points) with a Reward of {signed(first.reward)}, against "
        f"{signed(first.others_reward)} for the rest.",
        {"See the cases": {"trait": first.trait}},
    )


def _reason(explanation: Explanation) -> Finding | None:
    reasons = explanation.reasons
    if not reasons or not (first := reasons.reasons[0]).cases:
        return None
    return Finding(
        f"The judge’s costliest complaint, model-labelled, is “{first.reason.words}”: {first.cases:,} of the "
        f"{counted(reasons.read, 'lost case')} that were read ({signed(first.points)} points).",
        {"See the cases": {"reason": first.reason, "tagger": reasons.model}},
    )


def _facts(explanation: Explanation) -> Finding | None:
    low, sound = explanation.lost_with_low_factuality, explanation.lost_with_sound_facts
    if not low.cases and not sound.cases:
        return None
    return Finding(
        f"Of the lost cases, {low.cases:,} had low factuality ({signed(low.points)} points), and {sound.cases:,} had "
        f"sound facts but weaker writing ({signed(sound.points)}).",
        {
            "Low factuality": {"verdict": "lost", "trait": Trait.LOW_FACTUALITY},
            "Sound facts": {"verdict": "lost", "trait": Trait.SOUND_FACTS},
        },
    )


@dataclass(frozen=True)
class Passage:
    """A part of the report. Its table's first row is the header, and all columns but the first hold figures."""

    title: str
    table: Sequence[Sequence[str]] = ()
    items: Sequence[str] = ()
    note: str = ""


def report_json(explanation: Explanation) -> dict[str, object]:
    return {"summary": [finding.text for finding in findings(explanation)]} | explanation.as_json()


def passages(explanation: Explanation, protocol: str) -> Iterator[Passage]:
    """`protocol` is the run's, in words."""
    state = f" Unranked: {explanation.unranked}." if explanation.unranked else ""
    summary = [finding.text for finding in findings(explanation)]
    yield Passage(f"{explanation.name}: run {explanation.run}", items=summary, note=f"{protocol}.{state}")
    if explanation.reward is None:
        return
    yield from _points(explanation)
    if explanation.lost.cases:
        yield _traits(explanation)
        yield Passage("The worst cases", items=[_worst_words(case) for case in explanation.worst])
    if explanation.reasons:
        yield _reasons(explanation.reasons, [category.category for category in explanation.categories])


def as_markdown(explanation: Explanation, protocol: str) -> str:
    blocks: list[str] = []
    for passage in passages(explanation, protocol):
        blocks.append(f"{'##' if blocks else '#'} {_escaped(passage.title)}")
        if passage.table:
            header, *rows = ("| " + " | ".join(map(_escaped, row)) + " |" for row in passage.table)
            blocks.append("\n".join([header, "|---|" + "--:|" * (len(passage.table[0]) - 1), *rows]))
        blocks += ["\n".join(f"- {_escaped(item)}" for item in passage.items), _escaped(passage.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: str) -> str:
    """Markdown is printed in terminals too, which control characters can steer."""
    return markdown_text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))


def _points(explanation: Explanation) -> Iterator[Passage]:
    categories = [
        [category_name(one.category), str(one.cases), signed(one.points, 2), with_interval(one.reward, one.reward_ci)]
        for one in explanation.categories
    ]
    total = ["All", str(sum(one.cases for one in explanation.categories)), signed(explanation.reward, 2)]
    total.append(with_interval(explanation.reward, explanation.reward_ci))
    table = [["Category", "Cases", "Share of Reward", _REWARD], *categories, total]
    yield Passage("Where the Reward comes from", table, note=POINTS_NOTE)

    shown = weakest(explanation.tasks, _TASKS_SHOWN)
    table = [["Task", "Cases", "Share of Reward", _REWARD]]
    for task in shown:
        name = f"{task.task} (weak)" if task.weak else task.task
        table.append([name, str(task.cases), signed(task.points, 2), with_interval(task.reward, task.reward_ci)])
    if rest := [task for task in explanation.tasks if task not in shown]:
        others = Portion(sum(task.cases for task in rest), sum(task.points for task in rest))
        table.append([counted(len(rest), "other task"), *_cells(others), ""])
    yield Passage("The costliest tasks", table, note=WEAK_NOTE)


def _traits(explanation: Explanation) -> Passage:
    table = [["Trait", "Cases", "Share of Reward", "Their own Reward", "Other cases’ Reward"]]
    for one in explanation.traits:
        name = TRAIT_NAMES[one.trait] + (" (not chance)" if one.clear else "")
        others = signed(one.others_reward if one.cases else None)
        table.append([name, *_cells(Portion(one.cases, one.points)), signed(one.reward), others])
    table.append(["Lost with low factuality", *_cells(explanation.lost_with_low_factuality), "", ""])
    table.append(["Lost with sound facts", *_cells(explanation.lost_with_sound_facts), "", ""])
    note = f"{CAUSE_NOTE} A case can have several traits."
    return Passage("What goes with losing", table, note=note)


def _worst_words(case: WorstCase) -> str:
    verdicts = " and ".join("no verdict" if one is None else VERDICT_NAMES[one] for one in dict.fromkeys(case.verdicts))
    start = f"Case {case.case}, {case.task}, {verdicts}"
    if case.sentence:
        return f"{start} ({_side(case.model_side)}): “{case.sentence}”"
    return f"{start}: {'no deciding sentence was found' if case.answered else 'unanswered'}."


def _reasons(reasons: Reasons, categories: Sequence[str]) -> Passage:
    table = [["Reason", "Cases", "Share of Reward", *categories]]
    found = [one for one in reasons.reasons if one.cases]
    for one in found:
        parts = (one.categories.get(category) for category in categories)
        cells = [f"{part.cases} ({signed(part.points, 2)})" if part else "" for part in parts]
        table.append([one.reason.words.capitalize(), *_cells(Portion(one.cases, one.points)), *cells])
    rest = {"Could not be tagged": reasons.untagged, "Not read yet": reasons.unread, "Unanswered": reasons.unanswered}
    table += [[name, *_cells(part), *[""] * len(categories)] for name, part in rest.items() if part.cases]
    quotations = [
        f"{one.reason.words.capitalize()}, case {first.case} ({_side(first.model_side)}): “{first.text}”"
        for one in found
        for first in one.quotations[:1]
    ]
    return Passage(f"Why the judge said it lost, model-labelled ({reasons.model})", table, quotations, reasons.note)


def _side(side: str | None) -> str:
    return f"the judge calls this model’s answer {side}"


def _cells(portion: Portion) -> list[str]:
    return [str(portion.cases), signed(portion.points, 2)]


def with_interval(value: float | None, interval: Interval | None, digits: int = 1) -> str:
    """For a column whose heading says what the parentheses hold."""
    return figure_words(value, interval, digits).replace("95% interval ", "")


def changes_table(changes: ReasonChanges) -> list[list[str]]:
    rows = [["Reason", "First: cases", "Points", "Second: cases", "Points", "Difference"]]
    for row in changes.reasons:
        sides = [cell for side in (row.first, row.second) for cell in (str(side.cases), signed(side.points, 2))]
        rows.append([row.name, *sides, with_interval(row.points, row.points_ci, 2)])
    return rows
