"""What a scoring job is asked to do, and which judge and prompts that means.

A job that was begun keeps those, though the defaults change.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Self

from leaderboard import llm
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL, Prompts, load_prompts
from leaderboard.creation.protocol import PAPER, PAPER_BOARD, Protocol
from leaderboard.creation.runs.records import JudgedJob
from leaderboard.creation.table import TableId
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, codec
from leaderboard.names import checked_name
from leaderboard.options import Option
from leaderboard.text import listed

DATASET = Option("Your own table of cases, or “sample”. Default: LEADERBOARD_DATASET, then the official one.", "PATH")
Baseline = Annotated[object, Option("The answers to judge against: a file or a run. Default: the table’s.", "FILE")]
Judged = JudgedJob[Any, Any]


@dataclass(frozen=True)
class CaseOptions:
    """Which cases a job is about, and how its calls are made."""

    dataset: Annotated[str | Path | None, DATASET] = None
    per_task: Annotated[int | None, Option("Only each task’s first N cases: an unranked preview.", "N")] = None
    calls: CallOptions = field(default_factory=CallOptions)

    def __post_init__(self) -> None:
        if self.per_task is not None and self.per_task < 1:
            raise InputError("Cases per task must be 1 or more. Leave it out to take every case.")

    def with_calls(self, calls: CallOptions) -> Self:
        return replace(self, calls=calls)


@dataclass(frozen=True)
class JudgeOptions(CaseOptions):
    judge: Annotated[str | None, Option("Default: the paper’s judge until OpenAI retires it.", "MODEL")] = None
    prompts: Annotated[str | Path, Option("auto, official, builtin or a path.")] = AUTO
    single: Annotated[bool, Option("Judge one order only: half the cost, on its own board.")] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        typed = (self.judge or "").strip()
        preset = llm.find_preset(typed)
        if preset and typed not in (preset.model, *preset.aliases) and not self.calls.served_as:
            # The board is the preset's, but the server needs the name as it was typed.
            object.__setattr__(self, "calls", replace(self.calls, served_as=typed))

    def for_judge(self) -> Self:
        return self.with_calls(self.calls.for_judge())


@dataclass(frozen=True)
class ScoreOptions(JudgeOptions):
    """With how a file of answers is read."""

    baseline: Baseline = None
    partial: Annotated[bool, Option("Accept a file with missing cases, for an unranked run.")] = False
    column: Annotated[
        str | None, Option("The column with the answers, or a path into nested JSON: choices.turns.content.", "NAME")
    ] = None
    index_column: Annotated[str | None, Option("The column with the cases’ indexes, or such a path.", "NAME")] = None
    split_at: Annotated[str | None, Option("Judge only what follows this in each answer.", "MARKER")] = None
    as_typed: Annotated[bool, Option("Judge answers whole, though they seem to hold reasoning.")] = False
    allow_identical: Annotated[bool, Option("Score a file with one text for most cases.")] = False


@dataclass(frozen=True)
class Judging:
    """`defaults` names those of "judge" and "prompts" that the user left open. A `number` above 1 makes a replicate."""

    protocol: Protocol
    prompts: Prompts
    defaults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    number: int = 1


def choose_judging(
    table: TableId, options: JudgeOptions, earlier: Iterable[Judged] = (), prompts: Prompts | None = None
) -> Judging:
    """`earlier` are the stored jobs that the same command may have made, newest first.

    `prompts` take the place of those that the options name.
    """
    judge = llm.judge_name(checked_name(options.judge, "judge’s name")) if options.judge else None
    if prompts is None and options.prompts != AUTO:
        prompts = load_prompts(options.prompts, table)
    defaults = tuple(name for name, given in (("judge", judge), ("prompts", prompts)) if given is None)
    begun = [job for job in earlier if defaults and _could_be_from(job, table, options, judge, prompts)]
    notes: list[str] = []
    if job := min(begun, key=lambda job: job.summary.complete, default=None):
        notes += _kept_notes(job.info.protocol, defaults)
        judge, prompts = job.info.protocol.judge, prompts or _stored_prompts(job)
    elif judge is None and (judge := llm.default_judge().model) != llm.presets()[0].model:
        notes.append(f"At OpenAI the paper’s judge, {PAPER.judge}, has retired, so the default judge is now {judge}.")
    prompts = prompts or load_prompts(AUTO, table)
    effort = options.calls.reasoning_effort
    protocol = Protocol(table, str(judge), prompts.name, prompts.digest, not options.single, reasoning_effort=effort)
    return Judging(protocol, prompts, defaults, tuple(notes))


def _could_be_from(
    job: Judged, table: TableId, options: JudgeOptions, judge: str | None, prompts: Prompts | None
) -> bool:
    theirs, defaults = job.info.protocol, job.info.defaults
    if defaults is None:  # Earlier releases did not record them.
        usual = theirs.judge == llm.default_judge(job.info.created.date()).model
        defaults = ("judge", "prompts") if usual else ("prompts",)
    same_judge = theirs.judge == (judge or llm.default_judge().model) or (not judge and "judge" in defaults)
    by_default = theirs.prompts == OFFICIAL or (theirs.prompts == BUILTIN and "prompts" in defaults)
    same_prompts = theirs.prompts_digest == prompts.digest if prompts else by_default
    asked = table.digest, not options.single, options.calls.reasoning_effort
    return same_judge and same_prompts and (theirs.table.digest, theirs.both_orders, theirs.reasoning_effort) == asked


def _stored_prompts(job: Judged) -> Prompts:
    try:
        return job.prompts()
    except codec.Damaged:
        return load_prompts(job.info.protocol.prompts)


def _kept_notes(protocol: Protocol, defaults: tuple[str, ...]) -> Iterator[str]:
    if "judge" in defaults and protocol.judge != llm.default_judge().model:
        yield f"This was begun with {protocol.judge}, and keeps that judge. Name another to start anew (--judge)."
    if "prompts" in defaults and protocol.prompts == BUILTIN:
        yield "This was begun with the built-in prompts, and keeps them. Name others to start anew (--prompts)."


def board_notes(protocol: Protocol) -> Iterator[str]:
    """For whoever is about to pay."""
    preset = llm.find_preset(protocol.judge)
    if preset and preset.retires:
        yield (
            f"OpenAI {'retired' if preset.retired() else 'retires'} {preset.model} on {preset.retires}. Another "
            "server, such as Azure, may have it for longer. Answers are kept, so another judge can score them."
        )
    if protocol.is_sample or protocol.board == PAPER_BOARD:
        return
    needs = {
        "the official table (--dataset)": protocol.table.kind is not PAPER.table.kind,
        f"the judge {PAPER.judge} (--judge, with --served-as NAME for a deployment)": protocol.judge != PAPER.judge,
        "the official prompts (--prompts official)": protocol.prompts_digest != PAPER.prompts_digest,
        "both orders (no --single)": not protocol.both_orders,
        "no reasoning effort": protocol.reasoning_effort,
    }
    if missing := [need for need, lacking in needs.items() if lacking]:
        yield f"This will not join the paper’s board, which needs {listed(missing)}."
