"""What a generation gives: a file, and an account of the replies that fell short."""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from leaderboard import llm
from leaderboard.creation import origin
from leaderboard.creation.answers import MAX_ANSWER_CHARS, clean_answer
from leaderboard.creation.cases import Case, cases_named
from leaderboard.creation.generation.generate import Model, Product, Questions, failed
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest, write_atomic
from leaderboard.jobs import Replies, Usage
from leaderboard.tables import Column, read_table
from leaderboard.text import listed

_COLUMNS = {Product.ANSWER: "prediction", Product.DESCRIPTION: "description"}
_RETRY = "--reuse --retry-failed"
_SHORTFALLS = {
    llm.Finish.CUT_OFF: "The {product} was cut off at the output limit in {cases}. It is kept as far as it got. "
    "A higher --max-tokens with --reuse asks again for those alone.",
    llm.Finish.BROKEN: "The server ended the {product} abnormally in {cases}. " + f"{_RETRY} asks again.",
    llm.Finish.REFUSED: "The model or its server refused in {cases}.{kept}",
    llm.Finish.TOO_LONG: "The request was too long for the server in {cases}. Raise the server’s limits.",
}
_WORST_FIRST = (llm.Finish.TOO_LONG, llm.Finish.REFUSED, llm.Finish.BROKEN, llm.Finish.CUT_OFF, llm.Finish.STOP)


@dataclass(frozen=True)
class GeneratedRow:
    case: Case
    text: str
    finish: llm.Finish
    departures: tuple[str, ...]


@dataclass(frozen=True)
class Generated:
    """The `replies` so far, of which so many were `reused`.

    `halted` says why the calls stopped early. `backup` is where the file that it replaced is kept.
    """

    job: Questions
    replies: Replies
    usage: Usage
    reused: int
    halted: str | None
    backup: Path | None = None

    @cached_property
    def rows(self) -> tuple[GeneratedRow, ...]:
        """The cases that have all their replies."""
        return rows_of(self.job, self.replies)

    @property
    def stopped(self) -> str | None:
        """Why there is no file to write, if there is none."""
        if self.halted is None and len(self.empty) == len(self.rows):
            return f"No case got a usable {self.job.product}. Check the model and its server, then run this again."
        return self.halted

    @property
    def empty(self) -> list[int]:
        return [row.case.index for row in self.rows if not clean_answer(row.text)]

    @property
    def pending(self) -> int:
        return len(self.job.calls) - len(self.replies)

    @property
    def here(self) -> origin.GeneratedHere:
        last = [records[-1] for records in self.replies.values()]
        on = datetime.fromtimestamp(max(record.at for record in last) or time.time(), UTC).date()
        return origin.GeneratedHere(self.job.model.served_as, on, listed(sorted({one.provider for one in last} - {""})))

    @property
    def departures(self) -> list[str]:
        return sorted({change for row in self.rows for change in row.departures})

    @property
    def own_findings(self) -> list[str]:
        """With the server's own words, which can name the owner's account."""
        reasons = sorted({records[-1].reply.reason.rstrip(".") for records in self.replies.values()} - {""})
        return self.findings + ([f"The server said: {listed(reasons, limit=2)}."] if reasons else [])

    def finished(self, finish: llm.Finish) -> list[int]:
        return [row.case.index for row in self.rows if row.finish is finish]

    @property
    def findings(self) -> list[str]:
        product, asked = self.job.product, self.job.model.served_as
        answers = product is Product.ANSWER
        kept = " Whatever the model said is kept as its answer." if answers else ""
        findings = [
            words.format(product=product, cases=cases_named(cases), kept=kept)
            for finish, words in _SHORTFALLS.items()
            if (cases := self.finished(finish))
        ]
        if self.empty:
            effect = "Such a case scores as much worse" if answers else "`generate` needs one for each: write it in"
            findings.append(f"There is no {product} in {cases_named(self.empty)}. {effect}, unless {_RETRY} gets one.")
        if self.departures:
            findings.append(f"This departs from the paper’s settings: {'; '.join(self.departures)}.")
        served = {records[-1].reply.model for records in self.replies.values() if records[-1].reply.input_tokens}
        if served - {asked}:
            findings.append(f"The model asked for was {asked}. The server answered as {listed(sorted(served))}.")
        return findings

    def records(self, sample: int = 1) -> list[dict[str, object]]:
        """The rows of one sample's file."""
        job, model = self.job, self.job.model
        series = digest([row.text for row in self.rows]) if model.temperature else ""
        made = origin.Origin(model.name, model.max_tokens, model.temperature, model.seed, sample, series).cell
        return [
            {
                "index": row.case.index,
                "question": row.case.question,
                _COLUMNS[job.product]: row.text,
                "finish": row.finish,
                "model": model.name,
                "input_mode": job.mode,
                "describer": job.describer,
                "departures": "; ".join(row.departures),
                origin.COLUMN: made,
            }
            for row in rows_of(job, self.replies, sample)
        ]

    def write(self, path: Path) -> Path | None:
        """A file for each sample. Returns where the first one's earlier file is kept, if that differed."""
        files = sample_files(path, self.job.model.samples)
        kept = [write_rows(file, self.records(sample)) for sample, file in enumerate(files, 1)]
        return kept[0]

    def as_json(self) -> dict[str, object]:
        job = self.job
        return {
            "status": "incomplete" if self.stopped else "complete",
            "model": job.model.name,
            "input_mode": job.mode.value,
            "describer": job.describer or None,
            "cases": len(job.requests),
            "calls": {"total": len(job.calls), "pending": self.pending, "reused": self.reused},
            **{finish.value: self.finished(finish) for finish in llm.Finish if finish is not llm.Finish.STOP},
            "empty": self.empty,
            "departures": self.departures,
            "usage": {name: value for name, value in asdict(self.usage).items() if name != "reused"},
        }


def write_rows(path: Path, records: Sequence[dict[str, object]]) -> Path | None:
    """The file that it replaces is kept if it differs: it may hold the user's edits."""
    lines = [json.dumps(record, ensure_ascii=False) for record in records]
    text = "[\n" + ",\n".join(lines) + "\n]" if path.suffix.lower() == ".json" else "\n".join(lines)
    # Half of a surrogate pair, which a table may hold, comes out as its JSON escape.
    content, target, kept = f"{text}\n".encode(errors="backslashreplace"), path.resolve(), None
    try:
        if target.exists() and (old := target.read_bytes()) not in {content, b""}:
            names = (target.with_name(f"{target.name}.{number}.bak") for number in itertools.count(1))
            kept = next(name for name in names if not name.exists())
            write_atomic(kept, old)
        write_atomic(target, content)
    except OSError as error:
        raise LeaderboardError(
            f"{path} could not be written ({error.strerror}). The replies are stored, so repeating the command "
            "with another -o costs nothing."
        ) from error
    return kept


def sample_files(first: Path, samples: int) -> list[Path]:
    return [first, *(first.with_stem(f"{first.stem}.sample-{sample}") for sample in range(2, samples + 1))]


def rows_of(job: Questions, replies: Replies, sample: int = 1) -> tuple[GeneratedRow, ...]:
    own = slice(sample - 1, sample) if job.product is Product.ANSWER else slice(None)
    return tuple(
        _row(job, case, [replies[request.key][-1].reply for request in requests[own]])
        for case, requests in job.requests.items()
        if all(request.key in replies for request in requests)
    )


def _row(job: Questions, case: Case, replies: Sequence[llm.Reply]) -> GeneratedRow:
    finish = min((reply.finish for reply in replies), key=_WORST_FIRST.index)
    text = replies[0].text if job.product is Product.ANSWER else _description(replies)
    if len(cleaned := clean_answer(text)) > MAX_ANSWER_CHARS:  # One such text would get the whole file refused.
        text, finish = cleaned[:MAX_ANSWER_CHARS], llm.Finish.CUT_OFF
    changes = {*chosen_departures(job.model), *(change for reply in replies for change in reply.adapted)}
    changes.update(_limit_words(reply.max_tokens) for reply in replies if reply.max_tokens > llm.OUTPUT_TOKENS)
    return GeneratedRow(case, text, finish, tuple(sorted(changes)))


def _description(replies: Sequence[llm.Reply]) -> str:
    """Empty unless every image has one: a model must not answer from half of a case unnoticed."""
    if any(map(failed, replies)):
        return ""
    texts = [clean_answer(reply.text).strip() for reply in replies]
    return texts[0] if len(texts) == 1 else "\n\n".join(f"Image {at}: {text}" for at, text in enumerate(texts, 1))


def chosen_departures(model: Model) -> list[str]:
    departures = []
    if model.max_tokens != llm.OUTPUT_TOKENS:
        departures.append(_limit_words(model.max_tokens))
    if model.temperature:
        departures.append(f"temperature {model.temperature:g}")
    if model.options.reasoning_effort:
        departures.append(f"reasoning effort {model.options.reasoning_effort}")
    return departures


def _limit_words(max_tokens: int) -> str:
    return f"output limited to {max_tokens:,} tokens"


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before anything is spent, a file that could not be written or would not keep the text as it is."""
    try:
        target = path.resolve()
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            target.stat()  # From Python 3.14 on, `exists` no longer fails on a name that cannot be used.
        folder = next(parent for parent in (*target.parents, target) if parent.exists())
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a file. Give -o a file’s name, such as answers.jsonl.")
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"{path} cannot be written in {folder}. Give -o another place.")
        if target.exists() and any(given.exists() and given.samefile(target) for given in inputs):
            raise InputError(f"{path} is also an input of this command, and would be lost. Give -o another name.")
    except (OSError, RuntimeError) as error:
        raise InputError(f"{path} cannot be written ({error}). Give -o another place.") from None
    if path.suffix.lower() not in {".jsonl", ".json"}:
        raise InputError(
            f"{path.name}: the output is JSONL or JSON, since spreadsheets cut long text and run some as formulas. "
            f"Pass -o {path.with_suffix('.jsonl')}."
        )


def check_replaceable(path: Path, job: Questions) -> None:
    """A preview must not take the place of a whole file, nor answers that of descriptions."""
    columns = [Column("index"), *(Column(name, required=False) for name in _COLUMNS.values())]
    try:
        existing = read_table(path, columns)
    except InputError:
        return
    if _COLUMNS[job.product] not in existing.found:
        raise InputError(f"{path} exists, and is no file of generated {job.product}s. Give -o another name.")
    ours = {case.index for case in job.requests}
    if lost := {index for index in existing.indexes if index is not None} - ours:
        raise InputError(
            f"{path} holds {cases_named(lost)}, which this command would drop. Give -o another name, or delete it."
        )
