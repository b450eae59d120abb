"""Finds the index, the question and the answer in the files that evaluation tools write."""

import re
from collections.abc import Sequence
from dataclasses import replace

from leaderboard.creation import origin
from leaderboard.creation.answers.checks import joined
from leaderboard.creation.answers.questions import compare_questions
from leaderboard.creation.cases import Case
from leaderboard.errors import InputError, Remedy
from leaderboard.tables import AmbiguousColumn, Column, MissingColumn, PickedTable, Tabular, read_table
from leaderboard.text import listed, quoted

INDEX = Column(
    "index",
    ("id", "idx", "case", "case id", "case index", "question id", "qid", "sample id", "custom id"),
    fallbacks=("doc.index", "doc_id", "doc.id", "vars.index"),  # lmms-eval's two, lighteval's and promptfoo's.
)
_ANSWER_NAMES = ("answer", "response", "output", "completion", "generation", "reply", "pred", "prediction")
_FINISH_PATHS = tuple(
    f"{holder}{choices}{name}"
    for holder in ("", "response.", "response.body.", "output.", "outputs.", "model_output.", "completion.")
    for choices in ("", "choices.")
    for name in ("finish_reason", "stop_reason", "finishReason", "done_reason")
)
_AS_NAMED = ("reference_answer_by_gpt4o", "input_mode", "describer", "departures", origin.COLUMN)
_OTHERS = (
    Column(
        "prediction",
        (
            *(f"{owner}{name}{plural}" for name in _ANSWER_NAMES for owner in ("", "model ") for plural in ("", "s")),
            *("generated text", "output text", "response text", "answer text", "text", "predict"),
        ),
        fallbacks=(
            *("filtered_resps", "resps"),  # lmms-eval
            *("choices.turns.content", "messages.-1.content.answer", "choices"),  # Arena-Hard, and a stored completion
            *("model_response.text", "response.output"),  # lighteval, promptfoo
        ),
    ),
    Column(
        "question",
        ("prompt", "query"),
        required=False,
        fallbacks=("doc.question", "doc.query", "prompt.raw"),
        conversation=True,
    ),
    Column("input", required=False, fallbacks=("instruction", "messages"), conversation=True),
    Column("finish", required=False, fallbacks=_FINISH_PATHS, conversation=True),
    Column("error", required=False, fallbacks=("error.message",), conversation=True),
    Column("status", required=False, conversation=True),
    *(Column(name, required=False) for name in _AS_NAMED),
)
_CHOOSE = {
    "prediction": Remedy(
        "Pass --column NAME to say which column holds the answers.", "Choose one under “Column with the answers”."
    ),
    "index": Remedy(
        'Pass --index-column NAME to say which holds the cases’ indexes, or add a column named "index".',
        'Enter the one with the cases’ indexes under Options, or add a column named "index".',
    ),
}
# promptfoo's CSV names a column after the provider and the prompt. Older releases put the grade around the answer.
_PROMPTFOO_HEADER = re.compile(r"\[[^\]]+\] .", re.DOTALL)
_PROMPTFOO_GRADE = re.compile(r"\A\[(?:PASS|FAIL)\] (?:\([^\n]*?\)\s+)?|\s\s(?:Pass|Fail) Reason: (?s:.*)")


def open_answers(
    source: Tabular, cases: Sequence[Case], column: str | None, name: str | None = None, index_column: str | None = None
) -> PickedTable:
    """The file's rows. They have no index where they have a question in its place.

    `cases` help to tell which of several columns is meant. Without any, the first is taken.
    """
    chosen = {wanted: given for wanted, given in (("prediction", column), ("index", index_column)) if given}
    doubts: dict[str, AmbiguousColumn] = {}
    # Each doubt is settled for now by a guess: a file of another benchmark is wrong whichever column is meant.
    while True:
        try:
            table = _read(source, chosen, name)
            break
        except AmbiguousColumn as error:
            if error.column in chosen:
                raise InputError(error.cause) from None
            doubts[error.column], chosen[error.column] = error, error.candidates[0]
        except MissingColumn as error:
            graded = list(filter(_PROMPTFOO_HEADER.match, error.present))
            remedy = joined([_CHOOSE[column] for column in error.columns if column in _CHOOSE])
            if "prediction" not in chosen and len(graded) == 1:
                chosen["prediction"] = graded[0]
            elif "prediction" in error.columns:
                raise AmbiguousColumn(error.cause, "prediction", error.present, remedy) from None
            else:
                raise InputError(error.cause, remedy or error.remedy) from None
    if _PROMPTFOO_HEADER.match(chosen.get("prediction", "")):
        table = replace(table, rows=tuple(_without_grade(row, "Status (2)" not in table.headers) for row in table.rows))
    if not doubts or not cases:
        return table
    questions = compare_questions(table, cases, ()) if "index" in table.found else None
    if questions and questions.foreign:
        raise InputError(f"{table.name}: {questions.foreign}")
    if questions and questions.matching == len(table.rows):
        doubts.pop("index", None)
    if other := next((error for wanted, error in doubts.items() if wanted != "prediction"), None):
        raise InputError(other.cause, _CHOOSE.get(other.column))
    if doubts:
        candidates = doubts["prediction"].candidates
        cause = f"{table.name}: the columns {listed(map(quoted, candidates))} could each hold the answers."
        raise AmbiguousColumn(cause, "prediction", candidates, _CHOOSE["prediction"])
    return table


def _without_grade(row: dict[str, str], own_status: bool) -> dict[str, str]:
    """promptfoo also puts an error in place of the answer, and an apostrophe before what looks like a formula."""
    text = re.sub(r"\A'(?=\s*[-+=@])", "", _PROMPTFOO_GRADE.sub("", row["prediction"])).strip()
    failed = text.startswith("[ERROR] ") or (own_status and row.get("status") == "ERROR")
    return row | ({"prediction": "", "error": text} if failed else {"prediction": text})


def _read(source: Tabular, chosen: dict[str, str], name: str | None) -> PickedTable:
    refusals = []
    for index in (INDEX, replace(INDEX, required=False)):
        try:
            table = _with_questions(read_table(source, (index, *_OTHERS), choose=chosen, name=name))
            # promptfoo's "id" is its own.
            if "vars.index" in table.headers and "index" not in chosen:
                return _read(source, chosen | {"index": "vars.index"}, name)
            if table.found & {"index", "question"}:
                return table
        except MissingColumn as error:
            refusals.append(error)
            if "index" not in error.columns:
                break
    raise refusals[-1] if refusals[-1].columns == ("prediction",) else refusals[0]


def _with_questions(table: PickedTable) -> PickedTable:
    """An "input" can be anything. It is the question beside the "target" of Inspect and lmms-eval, or with no index."""
    if "question" in table.found or "input" not in table.found or (table.numbered and "target" not in table.headers):
        return table
    rows = [row | {"question": row["input"]} for row in table.rows]
    # Inspect numbers samples from 1 when the task gives them no ids.
    if "epoch" in table.headers and {row.get("index") for row in rows} == set(map(str, range(1, len(rows) + 1))):
        rows = [row | {"index": ""} for row in rows]
    return replace(table, rows=tuple(rows), found=table.found | {"question"})
