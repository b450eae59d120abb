"""An explanation in a few plain sentences."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from leaderboard.creation.cases import category_name, task_name
from leaderboard.creation.explain.explanation import Explanation
from leaderboard.creation.explain.traits import Trait
from leaderboard.text import counted, signed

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
    start = f"{category_name(category.category)} {verb} ({signed(category.points)} points from {counted(category.cases, 'case')})"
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
