"""The reasons to refuse an answer file. Each is a sentence or two: the cause, then the next step."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from leaderboard.creation.answers.markers import opens_like_reasoning
from leaderboard.creation.answers.questions import Questions, gist
from leaderboard.creation.answers.text import AnswerText, unknown_marker
from leaderboard.creation.cases import Case, cases_are, cases_named
from leaderboard.errors import InputError, Remedy
from leaderboard.tables import PickedTable
from leaderboard.tables.model import MEGABYTE
from leaderboard.text import listed, quoted

MAX_ANSWER_CHARS = 100_000
# The paper's 4,096 tokens are about 16 KB, and few answers reach them.
_TOTAL_BYTES = 25 * MEGABYTE
_TOTAL_BYTES_A_CASE = 32 * 1024
_FEWEST_IDENTICAL = 3
QUOTED_MESSAGE = 120
_MOST_UNBOUNDED = 0.02
_AS_TYPED = "--as-typed to judge the answers whole", "tick “Judge the answers as typed” under Options"

_ALLOW_MISSING = Remedy(
    "Add what is missing, or pass --partial for an unranked run.",
    "Add what is missing, or tick “Allow missing cases” under Options for an unranked run.",
)
_ALLOW_IDENTICAL = Remedy(
    "Generate the answers again, or pass --allow-identical to score them as they are.",
    "Generate the answers again, or tick “Allow the same answer for most cases” under Options.",
)


def refusal(name: str, problems: Sequence[InputError]) -> InputError:
    """One error that lists every problem, and then their remedies."""
    first, *others = (problem.cause for problem in sorted(problems, key=lambda problem: problem.remedy is not None))
    remedy = joined([problem.remedy for problem in problems if problem.remedy])
    return InputError(" ".join([f"{name}: {first}", *map(capital, others)]), remedy)


def joined(remedies: Sequence[Remedy], joint: str = " ") -> Remedy | None:
    commands, pages = [one.command for one in remedies], [one.page for one in remedies]
    return Remedy(joint.join(commands), joint.join(pages)) if remedies else None


def capital(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def index_problems(
    table: PickedTable,
    cases: Sequence[Case],
    questions: Questions,
    *,
    ignore: Collection[int],
    needed: Collection[int],
    if_missing: Remedy = _ALLOW_MISSING,
) -> Iterator[InputError]:
    """What is wrong with the indexes of any file that has a row for each case. The `needed` cases must be there."""
    counts = Counter(index for index in table.indexes if index is not None)
    every = {case.index for case in cases}.union(ignore)
    if invalid := [
        f"{line} ({quoted(row['index']) if row['index'].strip() else 'empty'})"
        for index, row, line in zip(table.indexes, table.rows, table.lines, strict=True)
        if index is None
    ]:
        yield InputError(
            f"the index is not a whole number at {listed(invalid, limit=3)}. Correct or remove such rows, "
            "and put a text that spans lines in double quotes."
            + ("" if counts else " If the indexes are in another column, name it (--index-column NAME).")
        )
    if repeated := [index for index, count in counts.items() if count > 1 and index not in ignore]:
        yield InputError(f"{cases_are(repeated)} repeated. Keep one row for each case.")
    if _shifted(set(counts), every, questions.misplaced):
        yield InputError(f"the indexes look shifted by one: cases start at {min(every)}. Subtract 1 from every index.")
        return
    if unknown := counts.keys() - every:
        yield InputError(f"{cases_are(unknown)} unknown. Use the table's indexes, {min(every)} to {max(every)}.")
    if questions.misplaced:
        index, owner = next(iter(questions.misplaced.items()))
        yield InputError(
            f"{cases_are(questions.misplaced)} paired with another case's question: index {index} has the question "
            f"of case {owner}. Give each row the index of its question."
        )
    if missing := set(needed) - counts.keys():
        yield InputError(f"{cases_are(missing)} missing.", if_missing)


def _shifted(given: set[int], known: set[int], misplaced: Mapping[int, int]) -> bool:
    """Counting from 1 shows in the questions, or as a first case that is absent and a last one too many."""
    by_question = len(misplaced) > 1 and all(owner == index - 1 for index, owner in misplaced.items())
    by_range = len(given) > 1 and max(known) + 1 in given and {index - 1 for index in given} <= known
    return min(known) not in given and (by_question or by_range)


def size_problems(texts: Mapping[int, str], what: str = "answer") -> Iterator[InputError]:
    if long := [index for index, text in texts.items() if len(text) > MAX_ANSWER_CHARS]:
        yield InputError(
            f"the {what} for {cases_named(long)} is longer than {MAX_ANSWER_CHARS:,} characters. Shorten it."
        )
    limit = total_bytes_allowed(len(texts))
    if sum(len(text.encode()) for text in texts.values()) > limit:
        yield InputError(
            f"its {what}s take more than {limit // MEGABYTE} MB in all, far more than a model writes. "
            "Check that they hold nothing else, and that the model did not repeat itself."
        )


def total_bytes_allowed(cases: int) -> int:
    return max(_TOTAL_BYTES, cases * _TOTAL_BYTES_A_CASE)


def text_problems(answers: Mapping[int, AnswerText], allow_identical: bool) -> Iterator[InputError]:
    counts = Counter((answer.text or answer.error).strip() for answer in answers.values())
    del counts[""]
    text, times = counts.most_common(1)[0] if counts else ("", 0)
    shown = quoted(text, limit=QUOTED_MESSAGE)
    if not answers:
        yield InputError("none of its cases can be judged. Add answers to cases that have a baseline answer.")
    elif not counts:
        yield InputError('no case is answered. Put the model\'s answers in the "prediction" column.')
    elif not any(answer.text for answer in answers.values()):
        yield InputError(f"no case is answered: it holds error messages such as {shown}. Generate the answers again.")
    elif not allow_identical and times >= _FEWEST_IDENTICAL and times * 2 > len(answers):
        share = "every case has" if times == len(answers) else f"{times:,} of its {len(answers):,} cases have"
        yield InputError(f"{share} the same text, which may be an error message: {shown}.", _ALLOW_IDENTICAL)


def marker_problems(answers: Mapping[int, AnswerText], questions: Mapping[int, str]) -> Iterator[InputError]:
    """Reasons to think that the judge would be shown more than the answers."""
    texts = {index: answer.text for index, answer in answers.items() if answer.text}
    unbounded = [index for index, text in texts.items() if opens_like_reasoning(text)]
    if marker := unknown_marker(texts, questions):
        shown = quoted(marker, limit=80)[1:-1]
        remedy = Remedy(
            f"Pass --split-at {shlex.quote(shown)} to judge only what follows it, or {_AS_TYPED[0]}.",
            f"Enter it as “Marker before the answer” to judge only what follows it, or {_AS_TYPED[1]}.",
        )
        yield InputError(f"most answers hold {shown}, an unknown marker that may end the model’s reasoning.", remedy)
    elif len(unbounded) > max(1, _MOST_UNBOUNDED * len(answers)):
        again = "Decode with skip_special_tokens=False and leave the model room to finish, or"
        yield InputError(
            f"the answer to {cases_named(unbounded)} begins with reasoning, and nothing marks its end.",
            Remedy(f"{again} pass {_AS_TYPED[0]}.", f"{again} {_AS_TYPED[1]}."),
        )


def swapped(table: PickedTable, cases: Sequence[Case]) -> str | None:
    """VLMEvalKit's `_rev` copy has the baseline under "prediction", and something else in the baseline's column."""
    if "reference_answer_by_gpt4o" not in table.found:
        return None
    baselines: dict[int | None, str] = {case.index: case.baseline for case in cases}
    known = [(baselines[at], row) for at, row in zip(table.indexes, table.rows, strict=True) if at in baselines]
    rows = known[:: 1 + len(known) // 50]  # Every row of such a file is swapped, so some will tell.
    count = sum(gist(row["prediction"]) == gist(ours) != gist(row["reference_answer_by_gpt4o"]) for ours, row in rows)
    if count * 2 <= len(rows):
        return None
    original, renamed = re.subn(r"_rev(?:_score)?(?=[ .(])", "", table.name)
    return (
        "this is VLMEvalKit's swapped copy, in which the predictions are the baseline's answers. "
        f"Upload {original if renamed else 'the file without _rev in its name'} instead."
    )
