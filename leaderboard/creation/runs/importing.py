"""Self-reported runs: from VLMEvalKit's `_score` and `_rev_score` files, or from another home. No judge is called."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from leaderboard import llm
from leaderboard.creation.answers import Answers
from leaderboard.creation.answers.checks import total_bytes_allowed
from leaderboard.creation.answers.text import answer_text
from leaderboard.creation.cases import (
    CASES_PER_TASK,
    OFFICIAL_CASES,
    Case,
    cases_are,
    cases_named,
    same_text,
    task_categories,
)
from leaderboard.creation.prompts import BUILTIN, OFFICIAL, OFFICIAL_DIGEST, Order, Question, load_prompts
from leaderboard.creation.protocol import PAPER, Protocol
from leaderboard.creation.runs.plan import describe
from leaderboard.creation.runs.records import Call, Entry, RunInfo, Source
from leaderboard.creation.runs.rejudge import answers_of
from leaderboard.creation.runs.run import Run, write_scores
from leaderboard.creation.table import Table, TableId, TableKind, content_digest, load_table, needs_download
from leaderboard.creation.table.rows import case_from
from leaderboard.creation.verdicts import read_factuality, read_preference
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest
from leaderboard.jobs import Listing, Owner, Record, Replies, Store, codec
from leaderboard.jobs.options import EFFORTS
from leaderboard.names import checked_name
from leaderboard.tables import Column, MissingColumn, number, read_table
from leaderboard.tables.model import MEGABYTE

_REQUIRED = ("index", "subjective_judge", "prediction", "reference_answer_by_gpt4o", "question", "task_name")
_OPTIONAL = ("objective_judge", "subjective_score", "objective_score", "criteria", "ground_truth")
_COLUMNS = (*map(Column, _REQUIRED), *(Column(name, required=False) for name in _OPTIONAL))
_REVERSED_NAME = re.compile(r"rev[\W_]?score", re.IGNORECASE)
_KEEP_NAMES = "Keep VLMEvalKit’s names, which end in _score and _rev_score"


@dataclass(frozen=True)
class ScoredCase:
    """One row. In a `_rev_score` file the case's baseline is the model's answer, and the other way round."""

    case: Case
    answer: str
    replies: Mapping[Question, str]
    read_otherwise: bool


@dataclass(frozen=True)
class ScoreFile:
    name: str
    rows: Mapping[int, ScoredCase]
    notes: tuple[str, ...]


def read_score_file(path: Path) -> ScoreFile:
    try:
        table = read_table(path, _COLUMNS)
    except MissingColumn as error:
        if "subjective_judge" not in error.columns:
            raise
        raise InputError(
            f"{path.name} holds no judge’s replies. Import wants the two files that VLMEvalKit writes after judging, "
            "MODEL_Creation_MMBench_score.xlsx and MODEL_Creation_MMBench_rev_score.xlsx.",
            Remedy("To have answers judged, use `leaderboard score`.", "To have answers judged, upload them above."),
        ) from None
    # A row holds two answers, the question and the judge's replies.
    limit = 2 * total_bytes_allowed(OFFICIAL_CASES)
    if sum(len(text.encode()) for row in table.rows for text in row.values()) > limit:
        raise InputError(
            f"{table.name} holds more than {limit // MEGABYTE} MB of text, far more than models write. "
            "Import the file as VLMEvalKit wrote it."
        )
    rows = [_scored(row, table.name) for row in table.rows]
    if repeated := [index for index, times in Counter(row.case.index for row in rows).items() if times > 1]:
        raise InputError(f"{table.name}: {cases_are(repeated)} repeated. Keep one row for each case.")
    return ScoreFile(table.name, {row.case.index: row for row in sorted(rows, key=lambda r: r.case.index)}, table.notes)


def check_mirrored(first: ScoreFile, second: ScoreFile) -> None:
    """Refuse two files that are not the two orders of one run."""

    def mirrored(a: ScoredCase | None, b: ScoredCase | None) -> bool:
        return bool(a and b and same_text(a.answer, b.case.baseline) and same_text(a.case.baseline, b.answer))

    ours, theirs = first.rows, second.rows
    if differing := [index for index in {*ours, *theirs} if not mirrored(ours.get(index), theirs.get(index))]:
        raise InputError(
            f"{second.name} is not {first.name} with the answers swapped: they differ in {cases_named(differing)}. "
            "Give the _score and the _rev_score file of one run."
        )


def _scored(row: dict[str, str], name: str) -> ScoredCase:
    case = case_from(row, name)
    replies = {Question.PREFERENCE: row["subjective_judge"]}
    if row.get("objective_judge") or case.factuality_criteria is not None:
        replies[Question.FACTUALITY] = row.get("objective_judge", "")
    return ScoredCase(case, row["prediction"], replies, _read_otherwise(row))


def _read_otherwise(row: dict[str, str]) -> bool:
    """Whether VLMEvalKit took another result from a reply than we do."""
    if "subjective_score" in row:
        theirs = read_preference(f"Final Verdict is: [[{row['subjective_score']}]]")
        if theirs != read_preference(row["subjective_judge"]):
            return True
    if "objective_score" not in row:
        return False
    scores = tuple(map(number, row["objective_score"].split("|"))) if "|" in row["objective_score"] else None
    return scores != read_factuality(row.get("objective_judge", ""))


@dataclass(frozen=True)
class SelfReport:
    """A run whose verdicts were made elsewhere."""

    info: RunInfo
    entries: Sequence[Entry]
    replies: Replies

    def taken_in(self, whence: str, owner: Owner = Owner()) -> "SelfReport":
        """Another home's run as it is stored here: unlisted and under an id of its own, but found by the old one."""
        theirs = self.info
        checked_name(theirs.protocol.judge, "judge’s name")
        warnings = (f"{whence} Its verdicts were not made here.", *theirs.warnings)
        answers = replace(answers_of(theirs, self.entries), warnings=warnings)
        table = Table(theirs.protocol.table, tuple(entry.case for entry in self.entries))
        listing = replace(theirs.listing, public=False, was_public=False, approved=False)
        texts = digest({key: [one.reply.text for one in records] for key, records in self.replies.items()})
        info = describe(answers, table, theirs.protocol, listing, owner, Source.IMPORTED, texts, theirs.judging)
        return SelfReport(replace(info, cited_as=theirs.id, version=theirs.version[:20]), self.entries, self.replies)

    def held_to(self, table: Table) -> "SelfReport":
        """A stranger's run, with this host's own cases and none of the stranger's remarks."""
        theirs, ours = self.info.protocol, {case.index: case for case in table.cases}
        texts = {(case.index, case.question, case.baseline) for case in table.cases}
        same_cases = all((one.index, one.case.question, one.case.baseline) in texts for one in self.entries)
        prompts = {OFFICIAL_DIGEST: OFFICIAL, load_prompts(BUILTIN, table.id).digest: BUILTIN}.get(
            theirs.prompts_digest
        )
        usual = theirs.image_size == PAPER.image_size and theirs.reasoning_effort in {None, *EFFORTS}
        if not (same_cases and prompts and usual):
            raise InputError("Only runs on this page’s table, with its prompts, can be imported here.")
        protocol = replace(theirs, table=table.id, prompts=prompts)
        info = replace(self.info, protocol=protocol, warnings=(), describer=self.info.describer[:80])
        entries = [replace(entry, case=ours[entry.index]) for entry in self.entries]
        return SelfReport(info, entries, self.replies)


def import_run(
    store: Store,
    paths: Sequence[Path],
    *,
    listing: Listing,
    judge: str,
    dataset: Path | str | None = None,
    owner: Owner = Owner(),
    before: Callable[[RunInfo], object] = lambda info: None,
) -> Run:
    """`paths` are the `_score` file and, if there is one, the `_rev_score` file, in either order.

    `before` hears of the run before it is stored, and may raise to prevent that.
    """
    if not 1 <= len(paths) <= 2:
        raise InputError("Give VLMEvalKit’s _score file, and its _rev_score file if you have it.")
    judge = checked_name(judge, "judge’s name")
    files = [read_score_file(path) for path in paths]
    known = None if needs_download(dataset) else load_table(dataset, text_only=True)
    files = _in_order(files, known)
    table = _checked(known, files[0]) if known else _own_table(files[0])
    read = {index: answer_text(row.answer) for index, row in files[0].rows.items() if index not in table.left_out}
    texts = {index: answer.text for index, answer in read.items()}
    preset = llm.find_preset(judge)
    protocol = Protocol(table.id, preset.model if preset else judge, OFFICIAL, OFFICIAL_DIGEST, len(files) == 2)

    entries: list[Entry] = []
    replies: Replies = {}
    for case in (case for case in table.cases if case.index in texts):
        calls = []
        for order, file in zip(Order, files if texts[case.index] else (), strict=False):
            for question, text in file.rows[case.index].replies.items():
                key = digest(case.index, question, order, text)
                calls.append(Call(question, order, key))
                replies[key] = [Record(key, 1, llm.Reply(text, llm.Finish.STOP, 0, 0, None, ""))]
        entries.append(Entry(case.index, case, texts[case.index], tuple(calls)))

    answers = Answers(texts, tuple(_warnings(files, texts)), errors=tuple(index for index in read if read[index].error))
    info = describe(answers, table, protocol, listing, owner, Source.IMPORTED, extra=digest(sorted(replies)))
    before(info)
    return store_self_reported(store, SelfReport(info, entries, replies))


def unpaid(replies: Replies) -> Replies:
    """Without their bills, their servers and what those said."""

    def bare(record: Record) -> Record:
        reply = replace(record.reply, input_tokens=0, output_tokens=0, cost=None, reason="")
        return Record(record.key, record.attempt, reply, record.final)

    return {key: list(map(bare, records)) for key, records in replies.items()}


def store_once(store: Store, run: SelfReport) -> Run:
    return store.get(Run, run.info.id) if store.exists(Run, run.info.id) else store_self_reported(store, run)


def store_self_reported(store: Store, run: SelfReport) -> Run:
    info, entries, replies = run.info, run.entries, run.replies
    folder = store.folder(Run, info.id)
    with store.lock(folder.lock_name):
        folder.log.write(replies)
        codec.write_lines(folder.path / "cases.jsonl", entries)
        write_scores(folder.log, info, entries, replies, None)
        store.register(folder, info)
    return store.get(Run, info.id)


def _in_order(files: list[ScoreFile], table: Table | None) -> list[ScoreFile]:
    """The baseline-first file first. Mistaking the two would turn every verdict round."""
    baselines = {case.index: case.baseline for case in table.cases} if table else {}

    def is_reversed(file: ScoreFile) -> bool:
        rows = [row for index, row in file.rows.items() if index in baselines]
        as_answer = sum(same_text(row.answer, baselines[row.case.index]) for row in rows)
        as_baseline = sum(same_text(row.case.baseline, baselines[row.case.index]) for row in rows)
        return as_answer > as_baseline if as_answer != as_baseline else bool(_REVERSED_NAME.search(file.name))

    files = sorted(files, key=is_reversed)
    if len(files) == 2:
        check_mirrored(*files)
        if is_reversed(files[0]) == is_reversed(files[1]):
            raise InputError(
                f"It is not clear which of {files[0].name} and {files[1].name} has the answers swapped.",
                Remedy(f"{_KEEP_NAMES}, or pass --dataset.", f"{_KEEP_NAMES}."),
            )
    if is_reversed(files[0]):
        raise InputError(f"{files[0].name} is the swapped order alone. Add the _score file of the same run.")
    return files


def _checked(table: Table, file: ScoreFile) -> Table:
    ours = {case.index: case for case in table.cases}

    def known(case: Case) -> bool:
        own = ours.get(case.index)
        return bool(own and same_text(case.question, own.question) and same_text(case.baseline, own.baseline))

    if strange := [index for index, row in file.rows.items() if index not in table.left_out and not known(row.case)]:
        raise InputError(
            f"{file.name}: the question or baseline of {cases_named(strange)} is not the one in {table.id.name}.",
            Remedy(
                "Pass the table that it was scored on as --dataset.",
                "Start the page again with LEADERBOARD_DATASET set to the table that it was scored on.",
                "Only scores on this page’s table can be imported.",
            ),
        )
    return table


def _own_table(file: ScoreFile) -> Table:
    """Without a table at hand, the file's own cases. They count as the official ones if they have its shape."""
    cases = tuple(row.case for row in file.rows.values())
    content = content_digest(cases)
    if Counter(case.task for case in cases) == dict.fromkeys(task_categories(), CASES_PER_TASK):
        note = "The official table was not at hand, so the file’s questions and baselines were not checked against it."
        return Table(replace(PAPER.table, digest=content), cases, warnings=(note,))
    return Table(TableId(TableKind.CUSTOM, content, "from imported files", len(cases)), cases)


def _warnings(files: Sequence[ScoreFile], texts: dict[int, str]) -> Iterator[str]:
    for file in files:
        yield from file.notes
    if len(files) == 1:
        yield "Only one order was imported. Add the _rev_score file for the paper’s dual evaluation."
    if unanswered := [index for index, text in texts.items() if not text]:
        yield f"In the file, {cases_are(unanswered)} unanswered. That counts as much worse, whatever the judge said."
    if differing := {index for file in files for index, row in file.rows.items() if row.read_otherwise}:
        yield (
            f"The judge’s replies to {cases_named(differing)} read differently here than in the file’s score columns, "
            "so the figures differ from VLMEvalKit’s. Here the judge’s own last verdict counts."
        )
