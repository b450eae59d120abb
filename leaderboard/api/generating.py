"""Getting a model's answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from leaderboard import llm
from leaderboard.api.keywords import CallKeywords, call_options, choice
from leaderboard.calls import Controls, Usage, collect
from leaderboard.creation.modes import InputMode
from leaderboard.generation.generated import assemble
from leaderboard.generation.plan import GenerateOptions, plan_answers
from leaderboard.store.store import Store


@dataclass(frozen=True)
class GenerateResult:
    """`file` is None unless the status is "complete". The last four list the indexes of cases that fell short."""

    status: str
    file: Path | None
    warnings: tuple[str, ...]
    usage: Usage
    departures: tuple[str, ...]
    cut_off: tuple[int, ...]
    refused: tuple[int, ...]
    too_long: tuple[int, ...]
    empty: tuple[int, ...]


def generate(
    model: str,
    output: str | Path,
    *,
    dataset: str | Path | None = None,
    per_task: int | None = None,
    checkpoint: str | None = None,
    input: str | None = None,
    descriptions: str | Path | None = None,
    describer: str | None = None,
    **calls: Unpack[CallKeywords],
) -> GenerateResult:
    """Write a model's answers to a file that `score` accepts, without asking first. The same call resumes."""
    options = GenerateOptions(model, Path(output), call_options(**calls), dataset, per_task, checkpoint)
    mode = choice(InputMode, input, "input")
    plan = plan_answers(Store.current(), options, mode, Path(descriptions) if descriptions else None, describer)
    work = plan.quote.work
    work.check_cap()
    done = assemble(plan.job, collect(work, Controls(work.options.cap())))
    if not done.stopped:
        done.write(plan.output)
    return GenerateResult(
        status="incomplete" if done.stopped else "complete",
        file=None if done.stopped else plan.output,
        warnings=tuple(filter(None, (done.stopped, *plan.notes, *done.findings))),
        usage=done.usage,
        departures=tuple(done.departures),
        cut_off=tuple(done.finished(llm.Finish.CUT_OFF)),
        refused=tuple(done.finished(llm.Finish.REFUSED)),
        too_long=tuple(done.finished(llm.Finish.TOO_LONG)),
        empty=tuple(done.empty),
    )
