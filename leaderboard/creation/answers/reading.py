"""A model's answers: read from an upload, checked against the cases, and cleared of all that is not the answer."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from leaderboard.creation.answers import checks
from leaderboard.creation.answers.checks import capital
from leaderboard.creation.answers.markers import MarkerKind, opens_like_reasoning
from leaderboard.creation.answers.questions import compare_questions, joined_by_question
from leaderboard.creation.answers.text import AnswerText, answer_text, split_answers
from leaderboard.creation.cases import Case, InputMode, cases_are, cases_named
from leaderboard.creation.origin import COLUMN, GeneratedHere, Origin, read_origin
from leaderboard.errors import InputError
from leaderboard.llm import Finish, finish_of
from leaderboard.tables import PickedTable
from leaderboard.text import listed, quoted

_EXCEL_CELL_CHARS = 32_767
_CUT_BY_EXCEL = (
    f"was probably cut at Excel's limit of {_EXCEL_CELL_CHARS:,} characters. "
    "Save the model's output as TSV or JSONL to keep all of it."
)
_CUT_OFF = "was cut off at the output limit, and is judged as it stands."
_BROKEN_OFF = "was broken off by the model’s server, and is judged as it stands."
_USUALLY_REASONS = 0.75
# What `leaderboard generate` writes in the column "finish" where the server failed.
_FAILED = {"too_long", "broken"}
_COLLAPSED_ENDS = (200, 1000)  # Characters at an answer's end, enough for four repeats of a word or of a sentence.


@dataclass(frozen=True)
class Answers:
    """`texts` has an entry for each case in the file, which is empty for an unanswered one.

    `cut_off` are the cases whose answer the file says, or shows, to be incomplete. `errors` have no answer because
    a script or a server failed.
    """

    texts: Mapping[int, str]
    warnings: tuple[str, ...]
    input_mode: InputMode = InputMode.VISION
    describer: str = ""
    cut_off: tuple[int, ...] = ()
    errors: tuple[int, ...] = ()
    origin: Origin | None = None
    generated: GeneratedHere | None = None


def checked_answers(
    table: PickedTable,
    cases: Sequence[Case],
    *,
    partial: bool,
    ignore: Collection[int],
    allow_identical: bool,
    split_at: str | None = None,
    as_typed: bool = False,
) -> Answers:
    """Raises one InputError that lists every problem. Rows whose index is in `ignore` are accepted and dropped."""
    table = joined_by_question(table, cases, ignore)
    questions = compare_questions(table, cases, ignore)
    # The other findings would only be symptoms of these two.
    if whole_file := questions.foreign or checks.swapped(table, cases):
        raise InputError(f"{table.name}: {whole_file}")
    asked = dict(sorted((case.index, case.question) for case in cases))
    given = dict(zip(table.indexes, table.rows, strict=True))
    rows = {index: given[index] for index in asked if index in given}
    answers = {index: answer_text(row["prediction"], asked[index]) for index, row in rows.items()}
    if split_at:
        answers = split_answers(answers, split_at)
    texts = {index: answer.text for index, answer in answers.items()}

    problems = list(checks.index_problems(table, cases, questions, ignore=ignore, needed=() if partial else asked))
    if answers or not problems:
        problems += [*checks.size_problems(texts), *checks.text_problems(answers, allow_identical)]
        problems += () if split_at or as_typed else checks.marker_problems(answers, asked)
    if problems:
        raise checks.refusal(table.name, problems)

    cuts = _cuts(rows)
    warnings = [*table.notes, *cuts, *_text_warnings(answers), *_row_warnings(rows, texts, asked, questions.strange)]
    if departures := sorted(table.stated("departures")):
        warnings.append(f"The answers were generated otherwise than in the paper: {listed(departures)[:300]}.")
    cut_off = tuple(sorted({index for indexes in cuts.values() for index in indexes}))
    errors = tuple(index for index, one in answers.items() if one.error or (not one.text and _failed(rows[index])))
    origin = read_origin((row.get(COLUMN, "") for row in table.rows), table.name)
    return Answers(texts, tuple(warnings), *_input(table), cut_off=cut_off, errors=errors, origin=origin)


def _text_warnings(answers: Mapping[int, AnswerText]) -> Iterator[str]:
    """What was taken out of the predictions, and what was found in place of an answer."""
    if printed := [index for index, answer in answers.items() if answer.printed]:
        yield f"In {cases_named(printed)}, the prediction is a printed dict or list. Only the answer in it was kept."
    for kind in MarkerKind:
        if marked := [index for index, answer in answers.items() if kind in answer.removed]:
            verb = "was" if kind is MarkerKind.REASONING else "were"
            yield f"{capital(kind)} {verb} removed from {cases_named(marked)}."
    if unbounded := [index for index, answer in answers.items() if opens_like_reasoning(answer.text)]:
        yield (
            f"The answer to {cases_named(unbounded)} seems to begin with reasoning, but nothing marks its end, so the "
            "judge sees all of it. Keep the special tokens when decoding, and leave the model room to finish."
        )
    reasoned = sum(MarkerKind.REASONING in answer.removed for answer in answers.values())
    plain = [index for index, answer in answers.items() if answer.text and MarkerKind.REASONING not in answer.removed]
    if plain and reasoned >= _USUALLY_REASONS * len(answers):
        yield (
            f"Most answers have reasoning, but no end of it is marked in {cases_named(plain)}. "
            "If the model ran out of tokens there, the judge sees its reasoning as the answer."
        )
    if collapsed := [index for index, answer in answers.items() if _has_collapsed(answer.text)]:
        yield (
            f"The answer to {cases_named(collapsed)} ends in one character or phrase, repeated over and over, as in "
            f"{quoted(answers[collapsed[0]].text[-40:])}. It is judged as typed. Check the model’s decoding settings."
        )
    if errors := {index: answer.error for index, answer in answers.items() if answer.error}:
        examples = (quoted(error, limit=checks.QUOTED_MESSAGE) for error in dict.fromkeys(errors.values()))
        yield f"In {cases_named(errors)}, an error message stands in place of the answer: {listed(examples, limit=3)}."
    if unanswered := [index for index, answer in answers.items() if not answer.text]:
        yield (
            f"{capital(cases_are(unanswered))} unanswered (empty, failed or only reasoning). "
            "An unanswered case counts as much worse, with a VFS of 0."
        )


def template(cases: Sequence[Case]) -> str:
    """JSONL to fill in."""
    rows = ({"index": case.index, "question": case.question, "prediction": ""} for case in cases)
    return "".join(json.dumps(row) + "\n" for row in rows)


def _input(table: PickedTable) -> tuple[InputMode, str]:
    """What the model was shown, from the columns that `leaderboard generate` writes."""
    modes = {row.get("input_mode", "").strip().lower() or InputMode.VISION for row in table.rows}
    describers = table.stated("describer")
    if len(modes) > 1 or len(describers) > 1 or not modes <= set(InputMode):
        raise InputError(
            f"{table.name}: every row must have the same describer, and the same input_mode, one of "
            f"{', '.join(InputMode)}. Score each kind of input as its own file."
        )
    return InputMode(modes.pop()), describers.pop()[:80] if describers else ""


def _cuts(rows: Mapping[int, Mapping[str, str]]) -> dict[str, list[int]]:
    """A warning for each way in which answers were cut short, with its cases."""
    cuts: dict[str, list[int]] = {_CUT_BY_EXCEL: [], _CUT_OFF: [], _BROKEN_OFF: []}
    for index, row in rows.items():
        text, finish = row["prediction"], row.get("finish", "").strip()
        # Excel counts UTF-16 units, and the libraries that write workbooks count characters.
        if _EXCEL_CELL_CHARS in (len(text), len(text.encode("utf-16-le")) // 2):
            cuts[_CUT_BY_EXCEL].append(index)
        if finish == Finish.BROKEN or finish_of(finish) is Finish.CUT_OFF:
            cuts[_BROKEN_OFF if finish == Finish.BROKEN else _CUT_OFF].append(index)
    return {f"The answer to {cases_named(cut)} {how}": cut for how, cut in cuts.items() if cut}


def _row_warnings(
    rows: Mapping[int, Mapping[str, str]], texts: Mapping[int, str], asked: Mapping[int, str], reworded: Collection[int]
) -> Iterator[str]:
    # Without a chat template around it, the question may be the model's own words.
    if echoed := [index for index, text in texts.items() if text.lstrip().startswith(asked[index].strip())]:
        yield f"The answer to {cases_named(echoed)} begins with its question. Was the prompt decoded with it?"
    if reworded:
        yield f"The file's question differs from the table's in {cases_named(reworded)}. The judge gets the table's."
    missing = [index for index in asked if index not in rows]
    after_a_row = (index for index in missing if index - 1 in rows)
    if swallowed := [index for index in after_a_row if re.search(rf"\n{index}[,;\t]", rows[index - 1]["prediction"])]:
        yield f"The row of {cases_named(swallowed)} seems to be inside the answer before it. Check its quotes."
    if missing:
        yield f"The file covers {len(rows):,} of {len(asked):,} cases, so the run is not ranked."


def _failed(row: Mapping[str, str]) -> bool:
    return row.get("finish", "").strip() in _FAILED or row.get("error", "").strip() not in {"", "False", "0"}


def _has_collapsed(text: str) -> bool:
    for end in (text.rstrip()[-size:] for size in _COLLAPSED_ENDS if len(text) >= size):
        period = end.find(end[: len(end) // 2], 1)
        if 0 < period <= len(end) // 4 and end[period:] == end[:-period]:
            return True
    return False
