"""From a file of answers to the answers that are to be judged."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from leaderboard.creation.answers import Answers, read_answers
from leaderboard.creation.cases import Case
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import Table, load_table
from leaderboard.errors import InputError
from leaderboard.judging.options import ScoreOptions


def load_submission(
    file: str | Path, options: ScoreOptions, on_progress: OnProgress = lambda step, share: None
) -> tuple[Answers, Table]:
    """The answers with the table that the options name."""
    if not Path(file).is_file():  # Said before the table is downloaded.
        raise InputError(f"There is no file {file}. Check the path.")
    table = load_table(options.dataset, on_progress=on_progress)
    return read_submission(Path(file), table, options), table


def read_submission(file: Path, table: Table, options: ScoreOptions) -> Answers:
    """An answer file checked against the table."""
    per_task = options.per_task
    if per_task is not None and per_task < 1:
        raise InputError("Cases per task must be 1 or more. Leave it out to score every case.")
    partial = options.partial or bool(per_task)
    answers = read_answers(file, table.cases, partial=partial, column=options.column, ignore=table.left_out)
    if per_task is None:
        return answers
    kept = first_of_each_task([case for case in table.cases if case.index in answers.texts], per_task)
    warnings = list(answers.warnings)
    if len(kept) < len(answers.texts):
        warnings.append(f"This preview covers {len(kept)} cases, so it is not ranked.")
    texts = {case.index: answers.texts[case.index] for case in kept}
    return dataclasses.replace(answers, texts=texts, warnings=tuple(warnings))


def first_of_each_task(cases: Sequence[Case], count: int) -> list[Case]:
    seen: Counter[str] = Counter()
    kept = []
    for case in cases:
        seen[case.task] += 1
        if seen[case.task] <= count:
            kept.append(case)
    return kept
