"""The commands that ask a model under test."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from leaderboard.calls import collect
from leaderboard.cli import options
from leaderboard.cli.spending import agree, controlled, quote_words, usage_words
from leaderboard.cli.terminal import Meter, print_json, say
from leaderboard.creation.modes import MODE_NAMES, InputMode, input_words
from leaderboard.generation.generate import Generation, Product
from leaderboard.generation.generated import assemble, chosen_departures
from leaderboard.generation.model_server import ADDRESS, KEY
from leaderboard.generation.plan import GenerateOptions, GenerationPlan, plan_answers, plan_descriptions
from leaderboard.store.store import Store

ModelName = Annotated[str, Option("--model", metavar="MODEL", help="The name under which the server offers it.")]
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help="The .jsonl or .json file to write.")]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help=f"The model’s server. Default: {ADDRESS}, then OpenAI. Its key is {KEY}.")
]
Checkpoint = Annotated[
    str | None,
    Option(metavar="LABEL", help="Start fresh for new weights behind the same name. The same label resumes."),
]
Input = Annotated[
    InputMode | None, Option("--input", help="What the model is shown. Default: vision, or the descriptions’ kind.")
]
DescriptionsFile = Annotated[
    Path | None, Option(metavar="FILE", help="From `describe`, or your own with the columns index and description.")
]
Describer = Annotated[str | None, Option(metavar="NAME", help="Who wrote the descriptions. Default: as the file says.")]


def generate(
    model: ModelName,
    output: Output,
    calls: options.CallFlags,
    base_url: BaseUrl = None,
    mode: Input = None,
    descriptions: DescriptionsFile = None,
    describer: Describer = None,
    dataset: options.Dataset = None,
    per_task: options.PerTask = None,
    checkpoint: Checkpoint = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Get a model’s answers, in a file that `score` accepts. The same command resumes."""
    given = GenerateOptions(model, output, calls.options(base_url), dataset, per_task, checkpoint)
    with Meter() as meter:
        plan = plan_answers(Store.current(), given, mode, descriptions, describer, meter.step)
    _carry_out(plan, yes=yes, as_json=as_json)
    _suggest(["score", str(output), "--name", "NAME"], dataset, per_task)


def describe(
    model: ModelName,
    kind: Annotated[Literal["generic", "specific"], Option(help="specific also shows the describer the question.")],
    output: Output,
    calls: options.CallFlags,
    base_url: BaseUrl = None,
    dataset: options.Dataset = None,
    per_task: options.PerTask = None,
    checkpoint: Checkpoint = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Have a vision model describe the images once, for any model to answer from. The same command resumes."""
    given = GenerateOptions(model, output, calls.options(base_url), dataset, per_task, checkpoint)
    with Meter() as meter:
        plan = plan_descriptions(Store.current(), given, InputMode(kind), meter.step)
    _carry_out(plan, yes=yes, as_json=as_json)
    _suggest(["generate", "--model", "MODEL", "--descriptions", str(output), "-o", "FILE"], dataset, per_task)


def _carry_out(plan: GenerationPlan, *, yes: bool, as_json: bool) -> None:
    """Returns only if the file was written."""
    job, needed, output, server = plan.job, plan.quote, plan.output, plan.server
    say(_plan_words(plan))
    if output.exists():
        say(f"Output: {output} exists, and is replaced once every call has a reply.")
    agree([needed], yes, f"{server.endpoint.host}, {server.key_words}")
    with controlled(needed.work.options) as controls:
        done = assemble(job, collect(needed.work, controls))
    if not done.stopped and (kept := done.write(output)):
        say(f"The earlier {output.name} differed, and is kept as {kept}.")
    if as_json:
        warnings = [done.stopped, *plan.notes, _reuse_words(job, done.collected.reused), *done.findings]
        print_json(
            done.as_json() | {"file": None if done.stopped else str(output), "warnings": [*filter(None, warnings)]}
        )
    elif not done.stopped:
        print(f"{output}: {job.product}s for {len(done.rows) - len(done.empty):,} of {plan.table.size:,} cases.")
    for finding in done.findings:
        say(f"Note: {finding}")
    say(usage_words(done.usage))
    if done.stopped:
        say(done.stopped)
        say(f"Nothing was written to {output}.")
        if done.collected.pending:
            say(f"{done.collected.pending:,} calls remain. The same command resumes.")
        raise typer.Exit(1)


def _plan_words(plan: GenerationPlan) -> str:
    job, needed = plan.job, plan.quote
    paid = needed.total - len(needed.pending) - needed.waiting
    answers = job.product is Product.ANSWER
    what = f"answers with {input_words(job.mode, job.describer)}" if answers else MODE_NAMES[job.mode]
    lines = [
        *(f"Note: {note}" for note in (*plan.notes, _reuse_words(job, paid)) if note),
        *(f"Departure from the paper: {change}" for change in chosen_departures(job.model)),
        f"Model: {job.model.name}, writing {what}",
        f"Cases: {len(job.requests)} of {plan.table.size} in {plan.table.name}",
        quote_words(needed),
    ]
    return "\n".join(lines)


def _reuse_words(job: Generation, reused: int) -> str | None:
    if not reused:
        return None
    return (
        f"{reused:,} of {len(job.calls):,} replies are reused from an earlier call to {job.model.name} at "
        f"{job.model.endpoint.host}. If the model behind that name has changed, pass --checkpoint with a new label "
        "to start fresh."
    )


def _suggest(command: list[str], dataset: str | None, per_task: int | None) -> None:
    shared = [*(["--dataset", dataset] if dataset else []), *(["--per-task", str(per_task)] if per_task else [])]
    say(f"Next: {shlex.join(['leaderboard', *command, *shared])}")
