"""From a file of answers, or a table in memory, to the answers that are to be judged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from leaderboard.creation.answers import Answers, checked_answers
from leaderboard.creation.answers.checks import joined
from leaderboard.creation.answers.files import open_answers
from leaderboard.creation.answers.questions import gist
from leaderboard.creation.cases import Case
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import (
    SAMPLE_MODELS,
    Table,
    against,
    first_of_each_task,
    load_table,
    needs_download,
    sample_rows,
)
from leaderboard.creation.table.rows import case_from
from leaderboard.errors import InputError, Remedy
from leaderboard.jobs import Store
from leaderboard.tables import PickedTable, Tabular, path_of
from leaderboard.text import listed, quoted

_JUDGES_REPLY = "subjective_judge"
_USE_SAMPLE = Remedy(
    "Pass --dataset sample to score them on the sample.",
    "Tick “These are answers to the sample’s questions” under Options to score them on the sample.",
)
_IMPORT = Remedy("Give it to `leaderboard import`.", "Upload it under “Already scored with VLMEvalKit?”.")


@cache
def sample_cases() -> tuple[Case, ...]:
    """Without their images."""
    return tuple(case_from(row, "cases.jsonl") for row in sample_rows("cases"))


def _are_the_samples(cases: Sequence[Case]) -> bool:
    """Whether a table has the sample's questions, as a copy of it does."""
    return not {case.question for case in sample_cases()}.isdisjoint(case.question for case in cases)


def answers_the_sample_instead(file: PickedTable, cases: Sequence[Case]) -> bool:
    """Whether the `cases` are others, but most rows have one of the sample's questions or of its bundled answers."""
    questions = [gist(case.question) for case in sample_cases()]
    bundled = {gist(row["prediction"]) for model in SAMPLE_MODELS for row in sample_rows(model)} - {""}
    rows = [(gist(row.get("question", "")), gist(row["prediction"])) for row in file.rows[: 2 * len(questions)]]
    known = sum(answer in bundled or any(question in asked for question in questions) for asked, answer in rows)
    return known * 2 > len(rows) and not _are_the_samples(cases)


def sample_doubt(file: PickedTable, cases: Sequence[Case]) -> str:
    """A sentence for a file that has just the sample's indexes, and no questions to tell by."""
    alike = "question" not in file.found and set(file.indexes) == {case.index for case in sample_cases()}
    if alike and len(cases) > len(file.rows) and not _are_the_samples(cases):
        return f"It has just the indexes of the sample’s {len(file.rows)} cases, so these may be the sample’s answers."
    return ""


class SampleAnswers(InputError):
    """The file answers the bundled sample's questions, but another table was chosen."""


class AlreadyScored(InputError):
    """The file is one of VLMEvalKit's score files, which can be imported for free."""


def table_to_judge(
    store: Store,
    dataset: str | Path | None,
    baseline: Any,
    *,
    full_size: bool = False,
) -> Table:
    """With the `baseline` in place of the table's own, if there is one: answers, or a run's result, id or name."""
    table = load_table(dataset, full_size=full_size, needs_baseline=baseline is None)
    if baseline is None:
        return table
    if callable(baseline):  # It could answer otherwise each time, and each time would be another board.
        raise InputError("A baseline must stay the same. Write its answers to a file with `generate`, and pass that.")
    baseline = getattr(baseline, "run", baseline)
    path = path_of(baseline)
    name = path.name if path else "given in Python"
    if path and not path.is_file():
        run = _run_named(store, str(baseline))
        name = run.info.listing.with_step
        baseline = [{"index": one.index, "question": one.case.question, "answer": one.answer} for one in run.entries()]
    cases = (*table.cases, *table.unopposed)
    rows = open_answers(baseline, cases, None, f"The baseline {name}")
    answers = checked_answers(rows, cases, partial=True, ignore=table.left_out, allow_identical=False)
    table = against(table, answers.texts, name)
    # Its gaps leave cases out, and the table says so. They are not scored as a model's would be.
    own = (f"In the baseline: {one}" for one in answers.warnings if "unanswered" not in one and "not ranked" not in one)
    return replace(table, warnings=(*table.warnings, *own))


def _run_named(store: Store, wanted: str) -> Run:
    runs = store.all(Run)
    named = [run for run in runs if run.info.name == wanted]
    found = named or [run for run in runs if wanted and run.id.startswith(wanted)]
    if not found:
        raise InputError(f"There is no file or run {quoted(wanted, limit=200)} to take the baseline from. Check it.")
    if len({run.content for run in found}) > 1:
        raise InputError(f"The baseline {quoted(wanted)} could be {listed(run.id for run in found)}. Pass one id.")
    return found[0]


def load_submission(store: Store, file: Tabular, options: ScoreOptions) -> tuple[Answers, Table]:
    """The answers with the table that the options name."""
    if (path := path_of(file)) and not path.is_file():
        raise InputError(f"There is no file {file}. Check the path.")
    check_before_download(file, options)
    table = table_to_judge(store, options.dataset, options.baseline)
    return read_submission(file, table, options), table


def check_before_download(file: Tabular, options: ScoreOptions, *, refuse_scored: bool = False) -> None:
    """Spares the download of the official table for a file that will not be scored on it."""
    if needs_download(options.dataset):
        _opened(file, (), options, refuse_scored)


def read_submission(file: Tabular, table: Table, options: ScoreOptions, *, refuse_scored: bool = False) -> Answers:
    """Answers checked against the table. A score file's answers are judged anew, unless it is to `refuse_scored`."""
    rows = _opened(file, table.cases, options, refuse_scored)
    doubt = sample_doubt(rows, table.cases)
    try:
        answers = checked_answers(
            rows,
            table.cases,
            partial=options.partial or bool(options.per_task),
            ignore=table.left_out,
            allow_identical=options.allow_identical,
            split_at=options.split_at,
            as_typed=options.as_typed,
        )
    except InputError as error:
        if not (doubt and error.remedy):
            raise
        raise InputError(f"{error.cause} {doubt}", joined([_USE_SAMPLE, error.remedy], " Otherwise: ")) from None
    warnings = list(answers.warnings)
    if doubt:
        warnings.append(f"{doubt} If so, they are judged against the wrong questions here.")
    if _JUDGES_REPLY in rows.headers:
        warnings.append("The file already holds a judge’s replies. Importing it is free, and scoring it is not.")
    texts = answers.texts
    if options.per_task:
        kept = first_of_each_task([case for case in table.cases if case.index in texts], options.per_task)
        if len(kept) < len(texts):
            warnings.append(f"This preview covers {len(kept)} cases, so it is not ranked.")
        texts = {case.index: texts[case.index] for case in kept}
    return replace(answers, texts=texts, warnings=tuple(warnings))


def _opened(source: Tabular, cases: Sequence[Case], options: ScoreOptions, refuse_scored: bool) -> PickedTable:
    file = open_answers(source, cases, options.column, index_column=options.index_column)
    if answers_the_sample_instead(file, cases):
        raise SampleAnswers(f"{file.name} holds answers to the sample’s questions.", _USE_SAMPLE)
    if refuse_scored and _JUDGES_REPLY in file.headers:
        raise AlreadyScored(f"{file.name} already holds a judge’s replies, so importing it is free.", _IMPORT)
    return file
