"""One description of a scoring job. The command line, Python, the page and its API all fill this in."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Self

from leaderboard import llm
from leaderboard.creation.prompts import AUTO
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions
from leaderboard.options import Option

DATASET = Option("Your own table of cases, or “sample”. Default: LEADERBOARD_DATASET, then the official one.", "PATH")
Baseline = Annotated[object, Option("The answers to judge against: a file or a run. Default: the table’s.", "FILE")]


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
