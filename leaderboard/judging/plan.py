"""Works out what scoring would take, without spending or storing anything."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from leaderboard import llm
from leaderboard.creation import images
from leaderboard.creation.answers import Answers, read_answers
from leaderboard.creation.cases import Case
from leaderboard.creation.flags import flags
from leaderboard.creation.modes import InputMode
from leaderboard.creation.prompts import Order, Prompts, Question
from leaderboard.creation.table import Table
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.store import codec
from leaderboard.store.derive import judgments
from leaderboard.store.names import checked_name
from leaderboard.store.protocol import Protocol
from leaderboard.store.records import Call, Entry, Listing, RunInfo, Source
from leaderboard.store.replies import Replies, read_replies
from leaderboard.store.store import Run, Store

# An assumption for the estimate, and shown as one. Reasoning models write more.
ASSUMED_REPLY_TOKENS = 500
UNNAMED = "unnamed"


@dataclass(frozen=True)
class Owner:
    """Whose run it is. A public host adds its secret, so that nobody can work out a run's id from its answers."""

    name: str = ""
    secret: str = dataclasses.field(default="", repr=False)


@dataclass(frozen=True)
class Plan:
    """`pending` are the calls still to pay for, and `failed` those that only --retry-failed makes again."""

    info: RunInfo
    prompts: Prompts
    entries: tuple[Entry, ...]
    price: llm.Price | None
    pending: tuple[llm.Request, ...] = ()
    failed: tuple[llm.Request, ...] = ()
    retry_failed: bool = False
    notes: tuple[str, ...] = ()

    @property
    def calls(self) -> int:
        return len(keys_of(self.entries))

    @property
    def findings(self) -> list[str]:
        return [*self.info.warnings, *self.info.flags, *self.notes]

    @property
    def cost(self) -> float | None:
        return estimated_cost(self.pending, self.price)

    def retrying_failed(self) -> "Plan":
        return dataclasses.replace(self, pending=self.pending + self.failed, failed=(), retry_failed=True)

    def as_json(self) -> dict[str, object]:
        return {
            "run": self.info.id,
            "board": self.info.protocol.board,
            "protocol": self.info.protocol.words,
            "cases": self.info.cases,
            "calls": self.calls,
            "calls_to_make": len(self.pending),
            "estimated_cost": self.cost,
            "warnings": self.findings,
        }


def estimated_cost(requests: Sequence[llm.Request], price: llm.Price | None) -> float | None:
    """In dollars, or None if there are calls to make at an unknown price."""
    if not requests:
        return 0.0
    tokens = sum(request.input_tokens for request in requests)
    return price.cost(tokens, ASSUMED_REPLY_TOKENS * len(requests)) if price else None


def read_submission(
    file: Path, table: Table, *, partial: bool = False, per_task: int | None = None, column: str | None = None
) -> Answers:
    """An answer file checked against the table. `per_task` keeps the first so many cases of each task."""
    if per_task is not None and per_task < 1:
        raise InputError("Cases per task must be 1 or more. Leave it out to score every case.")
    answers = read_answers(file, table.cases, partial=partial or bool(per_task), column=column, ignore=table.left_out)
    if per_task is None:
        return answers
    kept = first_of_each_task([case for case in table.cases if case.index in answers.texts], per_task)
    preview = [f"This preview covers {len(kept)} cases, so it is not ranked."] * (len(kept) < len(answers.texts))
    texts = {case.index: answers.texts[case.index] for case in kept}
    return dataclasses.replace(answers, texts=texts, warnings=(*answers.warnings, *preview))


def first_of_each_task(cases: Sequence[Case], count: int) -> list[Case]:
    seen: Counter[str] = Counter()
    kept = []
    for case in cases:
        seen[case.task] += 1
        if seen[case.task] <= count:
            kept.append(case)
    return kept


def make_plan(
    answers: Answers,
    table: Table,
    prompts: Prompts,
    *,
    listing: Listing,
    judge: str | None = None,
    single: bool = False,
    price: llm.Price | None = None,
    owner: Owner = Owner(),
) -> Plan:
    model = checked_name(judge, "judge’s name") if judge else llm.default_judge().model
    protocol = Protocol(table.id, model, prompts.name, prompts.digest, both_orders=not single)
    cases = [case for case in table.cases if case.index in answers.texts]
    info = describe(answers, table, protocol, listing, owner, Source.JUDGED)
    entries = tuple(_entry(case, answers.texts[case.index], prompts, protocol) for case in cases)
    plan = _with_calls(Plan(info, prompts, entries, price or preset_price(model)))
    return dataclasses.replace(plan, notes=tuple(_notes(plan, chosen=bool(judge))))


def together(plans: Iterable[Plan]) -> list[Plan]:
    """Plans to carry out in this order. A run that comes twice, or a call that runs share, counts once."""
    counted: set[str] = set()
    kept = []
    for plan in {plan.info.id: plan for plan in plans}.values():
        kept.append(dataclasses.replace(plan, pending=tuple(r for r in plan.pending if r.key not in counted)))
        counted |= {request.key for request in plan.pending}
    return kept


def resume_plan(run: Run, price: llm.Price | None = None) -> Plan:
    """What a stored run still lacks. It needs neither the answer file nor the prompts' source."""
    price = price or preset_price(run.info.protocol.judge)
    return _with_calls(Plan(run.info, run.prompts(), tuple(run.entries()), price))


def describe(
    answers: Answers, table: Table, protocol: Protocol, listing: Listing, owner: Owner, source: Source, extra: str = ""
) -> RunInfo:
    """The same owner, answers, input and protocol give the same run."""
    answers_digest = digest(sorted(answers.texts.items()))
    parts = (owner.name, owner.secret, protocol.board, table.id.digest, answers_digest, source.value, extra)
    shown = () if answers.input_mode is InputMode.VISION else (answers.input_mode.value, answers.describer)
    return RunInfo(
        id=digest(*parts, *shown, length=20),
        listing=dataclasses.replace(listing, name=checked_name(listing.name)),
        owner=owner.name,
        source=source,
        protocol=protocol,
        created=datetime.now(UTC),
        answers_digest=answers_digest,
        cases=len(answers.texts),
        input_mode=answers.input_mode,
        describer=answers.describer,
        warnings=tuple(dict.fromkeys((*table.warnings, *answers.warnings))),
        flags=flags(answers.texts, table.cases),
    )


def preset_price(model: str) -> llm.Price | None:
    preset = llm.find_preset(model)
    return preset.price if preset else None


def questions(case: Case) -> list[Question]:
    return [Question.PREFERENCE] if case.factuality_criteria is None else list(Question)


def keys_of(entries: Sequence[Entry]) -> set[str]:
    return {call.key for entry in entries for call in entry.calls}


def _images(case: Case, question: Question) -> tuple[str, ...]:
    return case.images if question is Question.PREFERENCE else ()


def _entry(case: Case, answer: str, prompts: Prompts, protocol: Protocol) -> Entry:
    def call(question: Question, order: Order) -> Call:
        text = prompts.fill(case, answer, question, order)
        return Call(question, order, digest(protocol.judge, text, _images(case, question), protocol.image_size))

    calls = tuple(call(question, order) for question in questions(case) for order in protocol.orders if answer)
    return Entry(case.index, case, answer, calls)


def outstanding(plan: Plan, replies: Replies) -> tuple[tuple[llm.Request, ...], tuple[llm.Request, ...]]:
    """The requests that are pending and those that failed. Equal requests are made once."""
    pending: dict[str, llm.Request] = {}
    failed: dict[str, llm.Request] = {}
    # The requests' text is most of a run's memory, so those that the plan holds are not made again.
    made = {request.key: request for request in plan.pending + plan.failed}
    for entry in plan.entries:
        for found in judgments(entry, replies):
            if not found.readable:
                key = found.call.key
                (failed if found.failed else pending)[key] = made.get(key) or _request(plan.prompts, entry, found.call)
    return tuple(pending.values()), tuple(failed.values())


def _request(prompts: Prompts, entry: Entry, call: Call) -> llm.Request:
    text = prompts.fill(entry.case, entry.answer, call.question, call.order)
    return llm.Request(call.key, text, tuple(map(images.prepared, _images(entry.case, call.question))))


def _with_calls(plan: Plan) -> Plan:
    store = Store.current()
    if store.exists(plan.info.id):
        # Scoring repairs a damaged run, but must leave one in a newer format alone.
        with contextlib.suppress(codec.DamagedRun):
            store.get(plan.info.id)
    own = read_replies(store.folder(plan.info.id))
    pending, failed = outstanding(plan, own | borrowable(plan, own))
    return dataclasses.replace(plan, pending=pending, failed=failed)


def lenders(plan: Plan, keys: Collection[str]) -> dict[str, set[str]]:
    """The owner's other runs that share any of these requests, with the keys that each shares."""
    shared = {}
    for run in Store.current().scan().runs if keys else ():
        ours, theirs = plan.info, run.info
        alike = (theirs.owner, theirs.protocol.judge, theirs.source) == (ours.owner, ours.protocol.judge, Source.JUDGED)
        if alike and theirs.id != ours.id and (common := run.keys().intersection(keys)):
            shared[run.id] = common
    return shared


def borrowable(plan: Plan, own: Replies) -> Replies:
    """Replies that the owner's other runs have paid for and this one lacks."""
    missing = {key for key in keys_of(plan.entries) if not (own.get(key) and own[key][-1].final)}
    found: Replies = {}
    for run_id, keys in lenders(plan, missing).items():
        for key, records in read_replies(Store.current().folder(run_id), keys).items():
            if len(records) > len(found.get(key) or own.get(key, ())):
                found[key] = [dataclasses.replace(record, reused=True) for record in records]
    return found


def _notes(plan: Plan, *, chosen: bool) -> list[str]:
    info, notes = plan.info, []
    protocol, paper = info.protocol, llm.presets()[0]
    if not chosen and protocol.judge != paper.model:
        notes.append(f"The paper’s judge, {paper.model}, has retired, so the default judge is now {protocol.judge}.")
    preset = llm.find_preset(protocol.judge)
    if plan.pending and preset and preset.retires:
        verb = "retired" if preset.retired() else "retires"
        notes.append(f"{preset.model} {verb} on {preset.retires}. Answers are kept, so another judge can score them.")
    for run in Store.current().scan().runs:
        other = run.info
        if other.owner != info.owner:
            continue
        if other.id == info.id:
            if other.name != info.name and info.name != UNNAMED and not other.listing.public:
                notes.append(f"These answers are stored as “{other.name}”. Scoring renames that run.")
        elif plan.pending and other.answers_digest == info.answers_digest and other.protocol.board != protocol.board:
            notes.append(f"These answers have a run on another board: {run.id}, {run.status}. {other.protocol.words}.")
    return notes
