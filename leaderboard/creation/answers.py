"""A model's answers: read from an upload, checked against the cases, and cleared of reasoning."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leaderboard.creation.answer_checks import MAX_ANSWER_CHARS, compare_questions, problems
from leaderboard.creation.cases import Case
from leaderboard.creation.modes import InputMode
from leaderboard.creation.reasoning import without_reasoning
from leaderboard.creation.wording import cases_are, cases_named
from leaderboard.errors import InputError
from leaderboard.tables import AmbiguousColumn, Column, PickedTable, listed, quoted, read_table, whole_number

__all__ = ["INDEX", "MAX_ANSWER_CHARS", "Answers", "clean_answer", "read_answers", "template"]

_EXCEL_CELL_CHARS = 32_767

INDEX = Column("index", ("id", "idx", "case", "case id", "case index", "question id", "qid", "sample id", "custom id"))
_ANSWER_NAMES = ("answer", "response", "output", "completion", "generation", "reply", "pred", "prediction")
_COLUMNS = (
    INDEX,
    Column(
        "prediction",
        (
            *(f"{owner}{name}{plural}" for name in _ANSWER_NAMES for owner in ("", "model ") for plural in ("", "s")),
            *("generated text", "output text", "response text", "answer text", "text"),
        ),
    ),
    Column("question", ("prompt", "query"), required=False),
    Column("reference_answer_by_gpt4o", required=False),
    Column("input_mode", required=False),
    Column("describer", required=False),
    Column("departures", required=False),
)


@dataclass(frozen=True)
class Answers:
    """`texts` has an entry for each case in the file, which is empty for an unanswered one."""

    texts: Mapping[int, str]
    warnings: tuple[str, ...]
    input_mode: InputMode = InputMode.VISION
    describer: str = ""


def read_answers(
    path: Path,
    cases: Sequence[Case],
    *,
    partial: bool = False,
    column: str | None = None,
    name: str | None = None,
    ignore: Collection[int] = (),
) -> Answers:
    """Raises one InputError that lists every problem. Rows whose index is in `ignore` are accepted and dropped."""
    table = _read(path, cases, column, name)
    known = {case.index for case in cases}
    given = {whole_number(row["index"]): row["prediction"] for row in table.rows}
    raw = {index: given[index] for index in sorted(known) if index in given}
    texts = {index: clean_answer(text) for index, text in raw.items()}
    questions = compare_questions(table, cases, ignore)
    if found := problems(table, texts, cases, questions, partial=partial, ignore=ignore):
        raise InputError(" ".join([f"{table.name}: {found[0]}", *map(_capital, found[1:])]))
    warnings = (*table.notes, *map(_capital, _warnings(raw, texts, known, questions.strange)))
    if departures := sorted({row.get("departures", "").strip() for row in table.rows} - {""}):
        warnings += (f"The answers were generated otherwise than in the paper: {listed(departures)[:300]}.",)
    return Answers(texts, warnings, *_input(table))


def clean_answer(text: str) -> str:
    """The answer as the judge sees it: without reasoning, and empty if the case is unanswered."""
    text = without_reasoning(text)
    start = text.strip(" \t\r\n\ufeff\u200b").lstrip()
    return "" if not start or start.startswith("Failed to obtain answer") else text


def template(cases: Sequence[Case]) -> str:
    """JSONL to fill in."""
    rows = ({"index": case.index, "question": case.question, "prediction": ""} for case in cases)
    return "".join(json.dumps(row) + "\n" for row in rows)


def _read(path: Path, cases: Sequence[Case], column: str | None, name: str | None) -> PickedTable:
    try:
        return read_table(path, _COLUMNS, choose={"prediction": column} if column else None, name=name)
    except AmbiguousColumn as error:
        if error.column != "prediction":
            raise InputError(str(error)) from None
        candidates = error.candidates
    # Other benchmarks' files have an "answer" beside "prediction", and no choice would make them right.
    table = read_table(path, _COLUMNS, choose={"prediction": candidates[0]}, name=name)
    if problem := compare_questions(table, cases, ()).foreign:
        raise InputError(f"{table.name}: {problem}")
    raise AmbiguousColumn(
        f"{table.name}: the columns {listed(map(quoted, candidates))} could each hold the answers. "
        "Pass --column NAME to say which.",
        "prediction",
        candidates,
    )


def _input(table: PickedTable) -> tuple[InputMode, str]:
    """What the model was shown, from the columns that `leaderboard generate` writes."""
    modes = {row.get("input_mode", "").strip().lower() or InputMode.VISION for row in table.rows}
    describers = {" ".join(row.get("describer", "").split()) for row in table.rows} - {""}
    if len(modes) > 1 or len(describers) > 1 or not modes <= set(InputMode):
        raise InputError(
            f"{table.name}: every row must have the same describer, and the same input_mode, one of "
            f"{', '.join(InputMode)}. Score each kind of input as its own file."
        )
    return InputMode(modes.pop()), describers.pop()[:80] if describers else ""


def _capital(sentence: str) -> str:
    return sentence[:1].upper() + sentence[1:]


def _warnings(
    raw: Mapping[int, str], texts: Mapping[int, str], known: Collection[int], reworded: Collection[int]
) -> Iterator[str]:
    if cut := [index for index, text in raw.items() if _fills_a_cell(text)]:
        yield (
            f"the answer to {cases_named(cut)} was probably cut at Excel's limit of {_EXCEL_CELL_CHARS:,} characters. "
            "Save the model's output as TSV or JSONL to keep all of it."
        )
    if reasoned := [index for index, text in raw.items() if without_reasoning(text) != text]:
        yield f"reasoning was removed from {cases_named(reasoned)}."
    if unanswered := [index for index, text in texts.items() if not text]:
        yield (
            f"{cases_are(unanswered)} unanswered (empty, failed or only reasoning). "
            "An unanswered case counts as much worse, with a VFS of 0."
        )
    if reworded:
        yield f"the file's question differs from the table's in {cases_named(reworded)}. The judge gets the table's."
    missing = [index for index in known if index not in raw]
    if swallowed := [index for index in missing if re.search(rf"\n{index}[,;\t]", raw.get(index - 1, ""))]:
        yield f"the row of {cases_named(swallowed)} seems to be inside the answer before it. Check its quotes."
    if missing:
        yield f"the file covers {len(raw):,} of {len(known):,} cases, so the run is not ranked."


def _fills_a_cell(text: str) -> bool:
    """Excel counts UTF-16 units, and the libraries that write workbooks count characters."""
    return _EXCEL_CELL_CHARS in (len(text), len(text.encode("utf-16-le")) // 2)
