"""The commands that ask a model under test."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from leaderboard.cli import options
from leaderboard.cli.paying import carry_out, usage_words
from leaderboard.cli.terminal import note, print_json, progress_bar, say
from leaderboard.creation.cases import InputMode
from leaderboard.creation.generation.generated import sample_files
from leaderboard.creation.generation.plan import (
    GenerateOptions,
    GenerationPlan,
    InputOptions,
    plan_answers,
    plan_descriptions,
)
from leaderboard.options import Option
from leaderboard.service.home import open_store

ModelName = Annotated[str, Option("The name under which the server offers it.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The .jsonl or .json file to write.")]


def generate(
    model: ModelName,
    output: Output,
    given: GenerateOptions,
    shown: InputOptions,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Get a model’s answers, in a file that `score` accepts. If it is interrupted, the same command resumes."""
    with progress_bar():
        plan = plan_answers(open_store(), model, output, given, shown)
    _write(plan, yes=yes, as_json=as_json)
    for file in sample_files(output, given.samples):
        _suggest(["score", str(file), "--name", "NAME"], given)


def describe(
    model: ModelName,
    kind: Annotated[Literal["generic", "specific"], typer.Option(help="specific also shows it the question.")],
    output: Output,
    given: GenerateOptions,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a vision model describe the images once, for any model to answer from."""
    with progress_bar():
        plan = plan_descriptions(open_store(), model, output, given, InputMode(kind))
    _write(plan, yes=yes, as_json=as_json)
    _suggest(["generate", "--model", "MODEL", "--descriptions", str(output), "-o", "FILE"], given)


def _write(plan: GenerationPlan, *, yes: bool, as_json: bool) -> None:
    """Returns only if the file was written."""
    done, output = carry_out(plan, yes), plan.output
    if done.backup:
        say(f"The earlier {output} differed, and is kept as {done.backup}.")
    if as_json:
        print_json(done.as_json() | {"file": None if done.stopped else str(output), "warnings": plan.warnings(done)})
    elif not done.stopped:
        print(f"{output}: {done.job.product}s for {len(done.rows) - len(done.empty):,} of {plan.table.size:,} cases.")
    note(*done.own_findings)
    say(usage_words(done.usage))
    if done.stopped:
        say(f"{done.stopped}\nNothing was written to {output}.")
        if done.pending:
            say(f"{done.pending:,} calls remain. The same command resumes.")
        raise typer.Exit(1)


def _suggest(command: list[str], given: GenerateOptions) -> None:
    shared = {"--dataset": given.dataset, "--per-task": given.per_task}
    flags = [word for flag, value in shared.items() if value for word in (flag, str(value))]
    say(f"Next: {shlex.join(['leaderboard', *command, *flags])}")
