"""The reasons to refuse an answer file. Each is a sentence or two: the cause, then the next step."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from leaderboard.creation.cases import Case
from leaderboard.creation.wording import cases_are, cases_named
from leaderboard.tables import PickedTable, listed, quoted, whole_number

MAX_ANSWER_CHARS = 100_000

_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_SHORTEST_EXCERPT = 20
_SEARCHED_CHARS = 5_000
_SEARCHED_ROWS = 100


@dataclass(frozen=True)
class Questions:
    """How a file's questions compare with ours, by the file's index.

    `misplaced` gives the case that a question really belongs to, `strange` the text of one that no case has.
    """

    matching: int
    misplaced: Mapping[int, int]
    strange: Mapping[int, str]

    @property
    def foreign(self) -> str | None:
        # One text in every row is a system prompt, which says nothing about the benchmark.
        constant = len(self.strange) > 1 and len(set(self.strange.values())) == 1
        if constant or len(self.strange) <= self.matching + len(self.misplaced):
            return None
        return (
            f"its questions, such as {quoted(next(iter(self.strange.values())))}, belong to another benchmark. "
            "Upload the model's answers to Creation-MMBench."
        )


def compare_questions(table: PickedTable, cases: Sequence[Case], ignore: Collection[int]) -> Questions:
    ours = {case.index: _gist(case.question) for case in cases}
    owners = {gist: index for index, gist in reversed(ours.items())}
    matching = 0
    misplaced: dict[int, int] = {}
    strange: dict[int, str] = {}
    for row in table.rows:
        index, gist = whole_number(row["index"]), _gist(row.get("question", ""))
        if index is None or index in ignore or not gist:
            continue
        # Cases may share a question, and one question may be the start of another.
        if gist == ours.get(index) or (gist not in owners and _alike(gist, ours.get(index, ""))):
            matching += 1
            continue
        owner = index - 1 if gist == ours.get(index - 1) else owners.get(gist)
        if owner is None and len(strange) + len(misplaced) < _SEARCHED_ROWS:
            owner = next((other for other, known in ours.items() if _alike(gist[:_SEARCHED_CHARS], known)), None)
        if owner is None:
            strange[index] = row["question"]
        else:
            misplaced[index] = owner
    # Past the rows that were searched, a question counts as strange only for want of looking.
    return Questions(matching, misplaced, {} if len(misplaced) > _SEARCHED_ROWS / 2 else strange)


def problems(
    table: PickedTable,
    texts: Mapping[int, str],
    cases: Sequence[Case],
    questions: Questions,
    *,
    partial: bool,
    ignore: Collection[int],
) -> list[str]:
    """`texts` are the cleaned answers of the rows that name a case."""
    # The other findings would only be symptoms of these two.
    if whole_file := questions.foreign or _swapped(table, texts, cases):
        return [whole_file]
    found = _index_problems(table, {case.index for case in cases}, questions.misplaced, partial, set(ignore))
    if long := [index for index, text in texts.items() if len(text) > MAX_ANSWER_CHARS]:
        found.append(f"the answer to {cases_named(long)} is longer than {MAX_ANSWER_CHARS:,} characters. Shorten it.")
    if texts and not any(texts.values()):
        found.append('no case is answered. Put the model\'s answers in the "prediction" column.')
    elif not texts and not found:
        found.append("none of its cases can be judged. Add answers to cases that have a baseline answer.")
    return found


def _gist(text: str) -> str:
    """The letters and digits in ASCII, which survive any encoding, line end and escape."""
    letters = text.replace("\\n", "").encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC)
    return letters.lower().decode() if len(letters) * 2 > len(text) else "".join(text.split())


def _alike(theirs: str, ours: str) -> bool:
    """Scripts add to a question, as with "<image>", or keep only a part of it."""
    return bool(ours) and (ours in theirs or (len(theirs) >= _SHORTEST_EXCERPT and theirs in ours))


def _swapped(table: PickedTable, texts: Mapping[int, str], cases: Sequence[Case]) -> str | None:
    """VLMEvalKit's `_rev` copy has the baseline under "prediction", and something else in the baseline's column."""
    if "reference_answer_by_gpt4o" not in table.found:
        return None
    baselines: dict[int | None, str] = {case.index: _gist(case.baseline) for case in cases}
    swapped = sum(
        _gist(row["prediction"]) == baselines.get(whole_number(row["index"])) != _gist(row["reference_answer_by_gpt4o"])
        for row in table.rows
    )
    if swapped * 2 <= len(texts):
        return None
    original, renamed = re.subn(r"_rev(?:_score)?(?=[ .(])", "", table.name)
    return (
        "this is VLMEvalKit's swapped copy, in which the predictions are the baseline's answers. "
        f"Upload {original if renamed else 'the file without _rev in its name'} instead."
    )


def _index_problems(
    table: PickedTable, known: set[int], misplaced: Mapping[int, int], partial: bool, ignore: set[int]
) -> list[str]:
    indexes = [whole_number(row["index"]) for row in table.rows]
    counts = Counter(index for index in indexes if index is not None)
    every = known | ignore
    found = []
    if invalid := [
        f"{line} ({quoted(row['index']) if row['index'].strip() else 'empty'})"
        for index, row, line in zip(indexes, table.rows, table.lines, strict=True)
        if index is None
    ]:
        found.append(
            f"the index is not a whole number at {listed(invalid, limit=3)}. Correct or remove such rows, "
            "and put an answer that spans lines in double quotes."
        )
    if repeated := [index for index, count in counts.items() if count > 1 and index not in ignore]:
        found.append(f"{cases_are(repeated)} repeated. Keep one answer for each case.")
    if _shifted(set(counts), every, misplaced):
        return [*found, f"the indexes look shifted by one: cases start at {min(every)}. Subtract 1 from every index."]
    if unknown := counts.keys() - every:
        found.append(f"{cases_are(unknown)} unknown. Use the table's indexes, {min(every)} to {max(every)}.")
    if misplaced:
        index, owner = next(iter(misplaced.items()))
        found.append(
            f"{cases_are(misplaced)} paired with another case's question: index {index} has the question of case "
            f"{owner}. Give each row the index of its question."
        )
    if (missing := known - counts.keys()) and not partial:
        them = "it" if len(missing) == 1 else "them"
        found.append(f"{cases_are(missing)} missing. Add {them}, or pass --partial for an unranked run.")
    return found


def _shifted(given: set[int], known: set[int], misplaced: Mapping[int, int]) -> bool:
    """Counting from 1 shows in the questions, or as a first case that is absent and a last one too many."""
    by_question = len(misplaced) > 1 and all(owner == index - 1 for index, owner in misplaced.items())
    by_range = len(given) > 1 and max(known) + 1 in given and {index - 1 for index in given} <= known
    return min(known) not in given and (by_question or by_range)
