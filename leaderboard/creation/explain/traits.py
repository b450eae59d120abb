"""What goes with losing: traits of an answer or its case, and how the cases that have each one fare.

Each rule for a fault in the text would rather miss one than accuse a sound answer.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean

import numpy as np

from leaderboard.creation.explain.points import Points, half_steps, reward_of
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.runs.records import Entry
from leaderboard.creation.runs.run import Run
from leaderboard.stats.chance import FALSE_ALARMS, chance_of_so_low

_FEWEST_CUT_WORDS = 4
_PROSE_WORDS = 8
_CLOSED_SHARE = 0.8
_REPEATED_SHARE = 0.4
_PROBES = 16
_PROBE_CHARACTERS = 32
_LOOP_TURNS = 5
_SAMPLED_CHARACTERS = 500
_FEWEST_WORDS = 20
_FEWEST_LETTERS = 12
_DANGLING = frozenset("a an the and or but of to with for from by as than which is are was were".split())  # noqa: SIM905
# Common in English, and no word in French, German, Italian, Portuguese or Spanish.
_ENGLISH = frozenset(
    "the and of to is are with for that this it you your on at by from or be we our its my i".split()  # noqa: SIM905
)
# Common in those languages, Dutch and Indonesian, and no word in English.
_FOREIGN = frozenset(
    "de la le les el los las et y und der das ist ein eine einen mit que un una une en del des du est es il di che è "  # noqa: SIM905
    "não uma um com para por se zu nicht auf dans pour sur avec het een yang dan".split()
)
_LIST_MARK = re.compile(r"\s*(?:[-*•#>|]|\d+[.)])")
_INNER_STOP = re.compile(r"[a-z]{3}[.!?] |[。！？]")
_LENGTH_RATIO = 1.5
_LOW_VFS = 6
_VFS_BEHIND = 2
_RUNS_REMEMBERED = 64


def is_cut_off(answer: str) -> bool:
    """Whether it stops inside a block of code or a sentence. Most answer files do not say why the model stopped."""
    if answer.count("```") % 2:
        return True
    earlier, _, last = answer.rstrip().rpartition("\n")
    words = last.split()
    if not words or any(mark in words[-1] for mark in "#@/"):
        return False
    if (last.count("**") % 2 and not last.endswith("*")) or (earlier and _LIST_MARK.fullmatch(last)):
        return True
    if last[-1] in "(，、" or (_length(last) >= _FEWEST_CUT_WORDS and (last[-1] == "," or words[-1] in _DANGLING)):
        return True
    if not last[-1].isalpha() or words[-1].isupper() or _length(last) < _FEWEST_CUT_WORDS:
        return False
    if _length(last) >= _PROSE_WORDS and _INNER_STOP.search(last):
        return True
    if _length(last) < _PROSE_WORDS and (words[-1].istitle() or earlier.rstrip().endswith(",")):
        return False  # A title or a signature.
    # Verse and many lists have no stops, so the text must show that it closes such lines elsewhere.
    listed = bool(_LIST_MARK.match(last))
    alike = [line for line in earlier.splitlines() if bool(_LIST_MARK.match(line)) == listed]
    closed = [not line.rstrip()[-1].isalnum() for line in alike if _length(line) >= _PROSE_WORDS]
    return sum(closed) > _CLOSED_SHARE * len(closed) if closed else _length(last) >= _FEWEST_WORDS


def _length(line: str) -> int:
    """In words. Chinese and Japanese have no spaces, and about two characters a word."""
    return len(line.split()) if line.isascii() or " " in line.strip() else len(line) // 2


def is_repetitive(answer: str) -> bool:
    """Whether much of it repeats what came before word for word, or it ends in a loop. Evenly spaced probes tell."""
    tail = answer.rstrip()[-_PROBE_CHARACTERS:]
    if answer.count(tail) >= _LOOP_TURNS and _has_letters(tail):
        return True
    starts = range(0, len(answer) - _PROBE_CHARACTERS, len(answer) // _PROBES + 1)
    probes = ((start, answer[start : start + _PROBE_CHARACTERS]) for start in starts)
    repeated = sum(answer.find(probe) < start and _has_letters(probe) for start, probe in probes)
    return repeated > _REPEATED_SHARE * _PROBES


def _has_letters(text: str) -> bool:
    """Rules and the borders of tables repeat too."""
    return any(map(str.isalpha, text))


def is_in_another_language(answer: str, baseline: str) -> bool:
    """Whether it is in another script than the baseline, or in a common European language where that is English."""
    ours, theirs = _middle(answer), _middle(baseline)
    scripts = {_script(ours), _script(theirs)}
    if len(scripts) > 1:
        return "" not in scripts
    return _is_foreign(ours) and not _is_foreign(theirs)


def _middle(text: str) -> str:
    start = max(0, (len(text) - _SAMPLED_CHARACTERS) // 2)
    return text[start : start + _SAMPLED_CHARACTERS]


def _script(text: str) -> str:
    """The script of most of the letters, or nothing if they are few."""
    if len(text.encode("ascii", "ignore")) > 0.8 * len(text):
        return "LATIN" if len(text) >= _FEWEST_LETTERS else ""
    scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha())
    # Japanese mixes these with Chinese characters.
    scripts["CJK"] += scripts.pop("HIRAGANA", 0) + scripts.pop("KATAKANA", 0)
    return scripts.most_common(1)[0][0] if scripts.total() >= _FEWEST_LETTERS else ""


def _is_foreign(text: str) -> bool:
    words = text.lower().split()
    distinct = set(words)
    foreign, english = len(distinct & _FOREIGN), len(distinct & _ENGLISH)
    return len(words) >= _FEWEST_WORDS and foreign >= 3 and foreign > 2 * english


class Trait(StrEnum):
    UNANSWERED = "unanswered"
    CUT_OFF = "cut_off"
    REPETITIVE = "repetitive"
    WRONG_LANGUAGE = "wrong_language"
    SHORTER = "shorter"
    LONGER = "longer"
    SEVERAL_IMAGES = "several_images"
    LOW_FACTUALITY = "low_factuality"
    SOUND_FACTS = "sound_facts"


TRAIT_NAMES = {
    Trait.UNANSWERED: "Unanswered",
    Trait.CUT_OFF: "Cut off",
    Trait.REPETITIVE: "Repetitive",
    Trait.WRONG_LANGUAGE: "Wrong language",
    Trait.SHORTER: "Much shorter than the baseline",
    Trait.LONGER: "Much longer than the baseline",
    Trait.SEVERAL_IMAGES: "Several images",
    Trait.LOW_FACTUALITY: "Low factuality",
    Trait.SOUND_FACTS: "Sound facts",
}
TRAIT_RULES = {
    Trait.UNANSWERED: "The answer is empty, or the model’s server failed.",
    Trait.CUT_OFF: "Its file marks the answer as cut off, or it seems to stop inside a sentence or a block of code.",
    Trait.REPETITIVE: "Much of the answer repeats itself word for word, or it ends in a loop.",
    Trait.WRONG_LANGUAGE: "The answer seems to be in another language than the baseline’s.",
    Trait.SHORTER: f"The baseline’s answer is over {_LENGTH_RATIO} times as long.",
    Trait.LONGER: f"The answer is over {_LENGTH_RATIO} times as long as the baseline’s.",
    Trait.SEVERAL_IMAGES: "The case has more than one image.",
    Trait.LOW_FACTUALITY: f"Its VFS is under {_LOW_VFS}, or at least {_VFS_BEHIND} below the baseline’s.",
    Trait.SOUND_FACTS: f"Its VFS is at least {_LOW_VFS}, and less than {_VFS_BEHIND} below the baseline’s.",
}
_FAULTS = frozenset({Trait.UNANSWERED, Trait.CUT_OFF, Trait.REPETITIVE, Trait.WRONG_LANGUAGE})
_TESTED: list[Trait] = [trait for trait in Trait if trait is not Trait.SOUND_FACTS]

# Each case's traits, by its index.
Traits = Mapping[int, frozenset[Trait]]

_from_text: dict[tuple[str, str], Traits] = {}


@dataclass(frozen=True)
class TraitPoints:
    """`reward` is that of the cases with the trait. A `clear` trait goes with losing by more than chance."""

    trait: Trait
    cases: int
    points: float
    reward: float | None
    others_reward: float | None
    clear: bool


def traits_of(run: Run, cases: Sequence[CaseResult]) -> Traits:
    # Reading every answer is most of an explanation's time, and a run's answers never change.
    key = run.info.answers_digest, run.info.protocol.table.digest
    written = _from_text.get(key)
    if written is None:
        if len(_from_text) >= _RUNS_REMEMBERED:
            _from_text.clear()
        written = _from_text[key] = {entry.index: _written_traits(entry) for entry in run.entries()}
    marked = {index: {Trait.CUT_OFF} for index in run.info.cut_off}
    return {case.index: written[case.index].union(_scored_traits(case), marked.get(case.index, ())) for case in cases}


def trait_points(cases: Sequence[CaseResult], traits: Traits) -> tuple[TraitPoints, ...]:
    """The trait that goes most strongly with losing comes first."""
    judged = [case for case in cases if case.readable]
    scores = np.array(half_steps(judged))
    # A faulty answer is often short and false as well, which says nothing about length or facts.
    faultless = np.array([not traits[case.index] & _FAULTS for case in judged], dtype=bool)
    chances, shortfalls = {}, {}
    for trait in _TESTED:
        pool = np.ones_like(faultless) if trait in _FAULTS else faultless
        group = np.array([trait in traits[case.index] for case in judged], dtype=bool)[pool]
        if group.any() and not group.all():
            chances[trait] = chance_of_so_low(scores[pool], group)
            shortfalls[trait] = _shortfall(scores[pool][group].tolist(), scores[pool][~group].tolist())
    points, rows = Points(cases), []
    for trait in _TESTED:
        having = [case for case in cases if trait in traits[case.index]]
        others = [case for case in cases if trait not in traits[case.index]]
        clear = trait in chances and chances[trait] * len(chances) <= FALSE_ALARMS
        rows.append(TraitPoints(trait, len(having), points.of(having), reward_of(having), reward_of(others), clear))
    return tuple(sorted(rows, key=lambda row: (not row.clear, not row.cases, -shortfalls.get(row.trait, 0))))


def _shortfall(group: Sequence[int], others: Sequence[int]) -> float:
    """How far the group's mean lies below the others', weighed by the evidence for it, as in a t statistic."""
    return (fmean(others) - fmean(group)) / math.sqrt(1 / len(group) + 1 / len(others))


def _written_traits(entry: Entry) -> frozenset[Trait]:
    answer = entry.answer
    repetitive = is_repetitive(answer)
    found = {
        Trait.UNANSWERED: not answer,
        Trait.REPETITIVE: repetitive,
        # A loop runs until the model's limit cuts it off.
        Trait.CUT_OFF: not repetitive and is_cut_off(answer),
        Trait.WRONG_LANGUAGE: is_in_another_language(answer, entry.case.baseline),
        Trait.SEVERAL_IMAGES: len(entry.case.images) > 1,
    }
    return frozenset(trait for trait, present in found.items() if present)


def _scored_traits(case: CaseResult) -> set[Trait]:
    found: set[Trait] = set()
    if not case.answered:
        return found
    if case.baseline_length > _LENGTH_RATIO * case.length:
        found.add(Trait.SHORTER)
    if case.length > _LENGTH_RATIO * case.baseline_length:
        found.add(Trait.LONGER)
    if case.vfs:
        ours, theirs = fmean(case.vfs), fmean(case.baseline_vfs)
        found.add(Trait.LOW_FACTUALITY if ours < _LOW_VFS or theirs - ours >= _VFS_BEHIND else Trait.SOUND_FACTS)
    return found
