"""Which judge and prompts a command means. A job that was begun keeps them, though the defaults change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from leaderboard import llm
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL, Prompts, load_prompts
from leaderboard.creation.protocol import PAPER, PAPER_BOARD, Protocol
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.records import JudgedJob
from leaderboard.creation.table import TableId
from leaderboard.jobs import codec
from leaderboard.names import checked_name
from leaderboard.text import listed

Judged = JudgedJob[Any, Any]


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
