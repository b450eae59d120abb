"""Matches the questions in a file with those of the cases, to check its indexes or to stand in for them."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from leaderboard.creation.cases import Case, cases_named
from leaderboard.errors import InputError
from leaderboard.tables import PickedTable
from leaderboard.text import listed, quoted

# A line break that was written as an escape, and tokens such as <image>, <|image_pad|> and <image 1>.
_MARKER = re.compile(r"\\n|<[|｜][^<>\n]{1,30}>|</?(?i:image|img|video)[\w ]{0,20}>")
_NOT_ALPHANUMERIC = bytes(code for code in range(128) if not chr(code).isalnum())
_SHORTEST_EXCERPT = 20
_SEARCHED_CHARS = 5_000
_SEARCHED_ROWS = 100
_JOINED_CHARS = 20_000
# A role's name, as a token, a label or a line of its own. Skipping the special tokens leaves only the word.
_ROLE = r"{}(?:[|｜]>|<\|(?:end_header_id|im_middle|im_sep)\|>|:|\r?\n)"
_USER = ("User", "user", "USER", "Human", "### Instruction")
_MODEL = ("Assistant", "assistant", "ASSISTANT", "model(?<! model)", "### Response")
_USERS_TURN = re.compile("|".join([r"\[INST\]", *map(_ROLE.format, _USER)]))
_MODELS_TURN = re.compile("|".join([r"\[/INST\]", *map(_ROLE.format, _MODEL)]))
_SEARCHED_TURNS = 10
_LONGEST_ADDITION = 300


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
        return _foreign(next(iter(self.strange.values())))


def _foreign(question: str) -> str:
    return (
        f"its questions, such as {quoted(question)}, belong to another benchmark. "
        "Upload the model's answers to Creation-MMBench."
    )


def compare_questions(table: PickedTable, cases: Sequence[Case], ignore: Collection[int]) -> Questions:
    ours = {case.index: gist(case.question) for case in cases}
    owners = {theirs: index for index, theirs in reversed(ours.items())}
    matching = 0
    misplaced: dict[int, int] = {}
    strange: dict[int, str] = {}
    for index, row in zip(table.indexes, table.rows, strict=True):
        theirs = gist(row.get("question", ""))
        if index is None or index in ignore or not theirs:
            continue
        # Cases may share a question, and one question may be the start of another.
        if theirs == ours.get(index) or (theirs not in owners and _alike(theirs, ours.get(index, ""))):
            matching += 1
            continue
        owner = index - 1 if theirs == ours.get(index - 1) else owners.get(theirs)
        if owner is None and len(strange) + len(misplaced) < _SEARCHED_ROWS:
            owner = next((other for other, known in ours.items() if _alike(theirs[:_SEARCHED_CHARS], known)), None)
        if owner is None:
            strange[index] = row["question"]
        else:
            misplaced[index] = owner
    # Past the rows that were searched, a question counts as strange only for want of looking.
    return Questions(matching, misplaced, {} if len(misplaced) > _SEARCHED_ROWS / 2 else strange)


def gist(text: str) -> str:
    """The letters and digits in ASCII, which survive any encoding, line end and escape."""
    text = _MARKER.sub("", text)
    letters = text.encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC)
    return letters.lower().decode() if len(letters) * 2 > len(text) else "".join(text.split())


def _alike(theirs: str, ours: str) -> bool:
    """Scripts add to a question, as with "<image>", or keep only a part of it."""
    return bool(ours) and (ours in theirs or (len(theirs) >= _SHORTEST_EXCERPT and theirs in ours))


def joined_by_question(table: PickedTable, cases: Sequence[Case], ignore: Collection[int]) -> PickedTable:
    """The table with an index for each row that has none, if the row's question is that of exactly one case."""
    # Where no id is a number, the ids are another tool's own.
    loose = [at for at, row in enumerate(table.rows) if not (table.numbered and row["index"].strip())]
    asked = {at: question for at in loose if (question := table.rows[at].get("question", "").strip())}
    if not asked:
        if "index" not in table.found:
            raise InputError(f'{table.name}: no row has an index or a question. Add a column named "index".')
        return table
    if len(asked) > len(cases) + len(ignore):
        # Such a file is refused anyway, and the first rows show why.
        kept = list(asked)[len(cases) + len(ignore)] + 1
        table = replace(table, rows=table.rows[:kept], lines=table.lines[:kept])
        asked = {at: question for at, question in asked.items() if at < kept}
    ours = {case.index: _letters(case.question) for case in cases}
    owners = {at: _owners(_letters(question)[-_JOINED_CHARS:], ours) for at, question in asked.items()}
    strange = [at for at, found in owners.items() if not found]
    if len(strange) * 2 > len(asked):
        raise InputError(f"{table.name}: {_foreign(asked[strange[0]])}")
    # The questions of cases that the table leaves out are not known.
    if doubtful := [at for at, found in owners.items() if len(found) > 1 or (not found and len(strange) > len(ignore))]:
        first = owners[doubtful[0]]
        raise InputError(
            f"{table.name}: rows without an index are joined to cases by their question, which fails at "
            f"{listed((table.lines[at] for at in doubtful), limit=3)}: the first has the question of "
            f'{cases_named(first) if first else "no case"}. Add a column named "index".'
        )
    indexes = {at: found[0] for at, found in owners.items() if found} | dict(zip(strange, ignore, strict=False))
    rows = [{"index": ""} | row for row in table.rows]
    for at, index in indexes.items():
        rows[at] |= {"index": str(index), "question": ""}
    return replace(table, rows=tuple(rows))


def models_turn(text: str, question: str) -> str | None:
    """What follows the prompt, if the text holds its own question inside a chat template."""
    for turn in islice(_MODELS_TURN.finditer(text), _SEARCHED_TURNS):
        ours = _letters(question)
        _, found, between = _letters(text[: turn.start()]).rpartition(ours or " ")
        # A script may add a line to the question. But then only the user's turn tells it from a dialogue.
        opened = _USERS_TURN.search(text, 0, turn.start()) and len(between) <= _LONGEST_ADDITION
        if found and (not between or opened):
            return text[turn.end() :].strip()
    return None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", _MARKER.sub("", text))).casefold()


def _owners(theirs: str, ours: Mapping[int, str]) -> list[int]:
    """The cases whose question the text holds. One that is only a part of another of them does not count."""
    held = {index: known for index, known in ours.items() if known and known in theirs}
    longest = max(held.values(), key=len, default="")
    return [index for index, known in held.items() if known == longest or known not in longest]
