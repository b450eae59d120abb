"""A run before anything is spent: its answers, its protocol and its calls."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Self

from leaderboard import llm
from leaderboard.creation.answers import Answers
from leaderboard.creation.answers.markers import only_reasoning
from leaderboard.creation.cases import Case, InputMode, input_words
from leaderboard.creation.flags import flags
from leaderboard.creation.prompts import Order, Prompts, Question
from leaderboard.creation.protocol import Protocol
from leaderboard.creation.published import checked_repeats
from leaderboard.creation.runs.options import JudgeOptions, Judging, ScoreOptions, board_notes, choose_judging
from leaderboard.creation.runs.records import MOST_ERRORS, Call, Entry, RunInfo, Source
from leaderboard.creation.runs.run import Run, write_scores
from leaderboard.creation.runs.scoring import readable
from leaderboard.creation.runs.submission import load_submission
from leaderboard.creation.table import SAMPLE, Table, has_images, images, load_table
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest
from leaderboard.jobs import UNNAMED, CallLoop, CallOptions, Listing, Owner, Plan, Replies, Store, Work, codec
from leaderboard.jobs.store import JobFolder
from leaderboard.jobs.watch import diagnosis, typical
from leaderboard.settings import VERSION
from leaderboard.tables import Tabular
from leaderboard.text import listed, quoted

NAME_THE_TABLE = Remedy(
    "Name the right one with --dataset or LEADERBOARD_DATASET.",
    "Set LEADERBOARD_DATASET to the right one, and start the page again.",
    "This host no longer has that table. Submit the answers again.",
)


def entry_of(
    case: Case, answer: str, prompts: Prompts, protocol: Protocol, paid: Mapping[str, set[str]], judging: int = 1
) -> Entry:
    """An answer with the keys of its calls. An empty one has none.

    A call keeps the key that it has under another name of the judge, if it was `paid` for by that name. Each further
    `judging` has keys of its own, so that it neither borrows a reply nor lends one.
    """
    extras = [protocol.reasoning_effort] if protocol.reasoning_effort else []
    extras += [f"judging {judging}"] if judging > 1 else []

    def call(question: Question, order: Order) -> Call:
        content = prompts.fill(case, answer, question, order), _images(case, question), protocol.image_size, *extras
        former = (key for name, keys in paid.items() if (key := digest(name, *content)) in keys)
        return Call(question, order, next(former, None) or digest(protocol.judge, *content))

    questions = [Question.PREFERENCE] if case.factuality_criteria is None else list(Question)
    calls = tuple(call(question, order) for question in questions for order in protocol.orders if answer)
    return Entry(case.index, case, answer, calls)


def work_of(
    store: Store,
    folder: JobFolder,
    owner: str,
    entries: Iterable[Entry],
    prompts: Prompts,
    protocol: Protocol,
    options: CallOptions,
) -> Work:
    requests, questions = {}, {}
    for entry in entries:
        pictures = tuple(map(images.prepared, entry.case.images)) if entry.calls else ()
        for call in entry.calls:
            # The requests' text would be most of a run's memory, so each is written out when it is sent.
            text = functools.partial(prompts.fill, entry.case, entry.answer, call.question, call.order)
            shown = pictures if _images(entry.case, call.question) else ()
            requests[call.key] = llm.Request(call.key, text, shown)
            questions[call.key] = call.question
    return Work(
        store,
        folder,
        owner,
        protocol.judge,
        replace(options, reasoning_effort=protocol.reasoning_effort),
        requests,
        lambda key, reply: readable(questions[key], reply),
        only_reasoning=only_reasoning,
    )


def restore_images(protocol: Protocol, cases: Sequence[Case]) -> None:
    """A restart can empty the cache of images. Loading the table fills it again."""
    if has_images(cases):
        return
    load_table(SAMPLE if protocol.is_sample else None, needs_baseline=False)
    if not has_images(cases):
        raise InputError(f"This needs the images of its {protocol.table_words}, which is not loaded.", NAME_THE_TABLE)


def _images(case: Case, question: Question) -> tuple[str, ...]:
    return case.images if question is Question.PREFERENCE else ()


@dataclass(frozen=True, kw_only=True)
class RunPlan(Plan[RunInfo, Run]):
    job_type = Run

    prompts: Prompts
    entries: tuple[Entry, ...]
    columns: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        store: Store,
        info: RunInfo,
        prompts: Prompts,
        entries: tuple[Entry, ...],
        options: CallOptions,
        job_type: type[Run] = Run,
    ) -> Self:
        work = work_of(store, store.folder(job_type, info.id), info.owner, entries, prompts, info.protocol, options)
        return cls(info=info, work=work, prompts=prompts, entries=entries)

    @classmethod
    def resume(cls, store: Store, job: Run, options: CallOptions) -> Self:
        """It needs neither the answer file nor the prompts' source."""
        return cls.of(store, job.info, job.prompts(), tuple(job.entries()), options)

    @property
    def board(self) -> str:
        return self.info.protocol.board

    def facts(self) -> dict[str, str]:
        info = self.info
        cases = f"{info.cases} of {info.protocol.table.size}"
        if info.input_mode is not InputMode.VISION:
            cases += f", answered with {input_words(info.input_mode, info.describer)}"
        used = [f"{quoted(header)} as {use.replace('_', ' ')}" for header, use in self.columns.items() if use]
        unused = [quoted(header) for header, use in self.columns.items() if not use]
        columns = {"The table’s columns": ", ".join(used), "Unused columns": listed(unused, limit=20)}
        return {"Board": info.protocol.words, "Cases": cases} | {name: said for name, said in columns.items() if said}

    @property
    def findings(self) -> list[str]:
        return [*self.info.warnings, *self.info.flags, *self._own_findings(), *super().findings]

    def _own_findings(self) -> Iterator[str]:
        info, paying = self.info, bool(self.quote.pending)
        if info.too_many_errors:
            yield (
                f"{info.error_answers:,} of {info.cases:,} answers are error messages, over {MOST_ERRORS:.0%}, so the "
                "run will take no rank. Generate those answers again: scoring the mended file pays only for them."
            )
        if info.is_replicate:
            yield "This is a replicate. It is stored beside the first run to measure noise, and is never on a board."
        elif paying and self.work.options.fresh and self.work.folder.whole:
            yield f"This replaces the run’s result. To see the judge’s noise: leaderboard rejudge {info.id} --replicate"
        if paying:
            yield from board_notes(info.protocol)
        for run in self.store.all(Run):
            other = run.info
            if other.owner != info.owner:
                continue
            if other.id == info.id:
                if other.name != info.name and info.name != UNNAMED and not other.listing.public:
                    yield f"These answers are stored as “{other.name}”. Scoring renames that run."
            elif paying and other.answers_digest == info.answers_digest and run.board != self.board:
                yield f"These answers have a run on another board: {run.id}, {run.status}. {other.protocol.words}."

    def write_inputs(self) -> None:
        codec.write_lines(self.work.folder.path / "cases.jsonl", self.entries)
        codec.write(self.work.folder.path / "prompts.json", self.prompts)

    def ask(self, calls: CallLoop) -> str | None:
        if self.quote.pending and not calls.controls.replay:
            restore_images(self.info.protocol, [entry.case for entry in self.entries])
        return super().ask(calls)

    def save(self, stored: Replies, stopped: str | None) -> None:
        write_scores(self.work.log, self.info, self.entries, stored, stopped)

    def failure_advice(self, run: Run) -> str:
        """One of the run's failed replies, of the commonest sort, and what would mend them."""
        failed = [records[-1].reply for records in run.replies().values() if not self.work.answered(records)]
        example = typical(failed)
        again = "" if example.finish is llm.Finish.CUT_OFF else " --retry-failed pays for the failed calls again."
        return f"Of the failed replies: {diagnosis(self.work, example)}{again}"

    def as_json(self) -> dict[str, object]:
        return {
            "run": self.info.id,
            "board": self.board,
            "protocol": self.info.protocol.words,
            "cases": self.info.cases,
            "columns": self.columns,
            "calls": self.quote.total,
            "calls_to_make": len(self.quote.pending),
            "calls_waiting": self.quote.waiting,
            "estimated_cost": self.quote.cost,
            "warnings": self.findings,
        }


def plan_file(
    store: Store,
    file: Tabular,
    options: ScoreOptions,
    listing: Listing = Listing(UNNAMED),
) -> RunPlan:
    listing = listing.checked()  # Before the table is downloaded.
    answers, table = load_submission(store, file, options)
    return plan_run(store, answers, table, options, listing)


def plan_run(
    store: Store,
    answers: Answers,
    table: Table,
    options: JudgeOptions,
    listing: Listing = Listing(UNNAMED),
    owner: Owner = Owner(),
    *,
    judging: Judging | None = None,
    job_type: type[Run] = Run,
) -> RunPlan:
    """`judging` takes the place of the judge and prompts that the options name."""
    if judging is None:
        content = answers_digest(answers)
        earlier = (
            run for run in store.all(Run) if run.model and (run.info.owner, run.content) == (owner.name, content)
        )
        judging = choose_judging(table.id, options, earlier)
    protocol, prompts = judging.protocol, judging.prompts
    info = describe(answers, table, protocol, listing, owner, Source.JUDGED, judging=judging.number)
    info = replace(info, defaults=judging.defaults)
    stored = store.intact(store.folder(Run, info.id))  # Scoring repairs a damaged run, but not one in a newer format.
    cases = (case for case in table.cases if case.index in answers.texts)
    paid = _keys_under_other_names(store, info, options.calls.served_as)
    entries = tuple(entry_of(case, answers.texts[case.index], prompts, protocol, paid, info.judging) for case in cases)
    if isinstance(stored, Run) and stored.log.announced() != {call.key for entry in entries for call in entry.calls}:
        with contextlib.suppress(codec.Damaged):
            entries = tuple(stored.entries())  # It took its keys from a job that has since been deleted.
    return replace(
        RunPlan.of(store, info, prompts, entries, options.calls, job_type), notes=judging.notes, columns=table.columns
    )


def _keys_under_other_names(store: Store, info: RunInfo, served_as: str | None) -> dict[str, set[str]]:
    """The keys of the owner's calls to this judge, by the alias, prefixed name or deployment that they were made to."""
    folder, judge = store.folder(Run, info.id), info.protocol.judge
    own = folder.log.announced()  # A stored run's keys must stay as they are.
    keys: dict[str, set[str]] = {}
    for job in store.pool(folder, info.owner, judge, served_as):
        if job.model != judge:
            keys.setdefault(job.model, set()).update(own or job.log.announced())
    return keys


def answers_digest(answers: Answers) -> str:
    return digest(sorted(answers.texts.items()))


def describe(
    answers: Answers,
    table: Table,
    protocol: Protocol,
    listing: Listing,
    owner: Owner,
    source: Source,
    extra: str = "",
    judging: int = 1,
) -> RunInfo:
    """The same owner, answers, input, protocol and step give the same run."""
    content = answers_digest(answers)
    parts = (owner.name, owner.secret, protocol.board, table.id.digest, content, source.value, extra)
    shown = () if answers.input_mode is InputMode.VISION else (answers.input_mode.value, answers.describer)
    origin = answers.origin
    further = (origin.series, origin.sample) if origin and origin.sample > 1 else ()
    # Two steps, or two trainings, may give the same answers, and each is a point of its curve.
    listing = listing.checked()
    point = () if listing.step is None else (listing.name, listing.step)
    return RunInfo(
        id=digest(*parts, *shown, *further, *point, *([judging] if judging > 1 else []), length=20),
        listing=replace(listing, repeats=checked_repeats(listing.repeats)),
        owner=owner.name,
        source=source,
        protocol=protocol,
        created=datetime.now(UTC),
        answers_digest=content,
        cases=len(answers.texts),
        input_mode=answers.input_mode,
        describer=answers.describer,
        warnings=tuple(dict.fromkeys((*table.warnings, *answers.warnings))),
        flags=flags(answers.texts, table.cases),
        cut_off=tuple(sorted(answers.cut_off)),
        errors=tuple(index for index in answers.errors if index in answers.texts),
        origin=origin,
        generated=answers.generated if source is Source.JUDGED else None,
        judging=judging,
        version=VERSION,
    )
