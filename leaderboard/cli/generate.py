"""The commands that ask a model under test."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from leaderboard import settings
from leaderboard.calls import Quote, collect, quote
from leaderboard.cli import options
from leaderboard.cli.spending import agree, controlled, quote_words, usage_words
from leaderboard.cli.terminal import Meter, print_json, say
from leaderboard.creation.cases import Case
from leaderboard.creation.modes import MODE_NAMES, InputMode, input_words
from leaderboard.creation.table import Table, load_table
from leaderboard.errors import InputError
from leaderboard.generation.descriptions import KINDS, read_descriptions
from leaderboard.generation.generate import Generation, Model, Product, answering, describing
from leaderboard.generation.generated import assemble, check_output, check_replaceable, chosen_departures
from leaderboard.generation.model_server import ADDRESS, KEY, ModelServer, model_server
from leaderboard.judging.submission import first_of_each_task
from leaderboard.store.names import checked_name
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
    _check_input(mode, descriptions, describer)
    server = model_server(model, base_url)
    asked = _model(server, checkpoint, calls)
    check_output(output, _inputs(dataset, descriptions))
    table, cases = _cases(dataset, per_task, full_size=not descriptions and mode is not InputMode.BLIND)
    shown = read_descriptions(descriptions, table, cases, mode, describer) if descriptions else mode or InputMode.VISION
    job = answering(asked, cases, shown)
    _carry_out(job, table, output, server, yes=yes, as_json=as_json)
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
    server = model_server(model, base_url)
    asked = _model(server, checkpoint, calls)
    check_output(output, _inputs(dataset))
    table, cases = _cases(dataset, per_task, full_size=True)
    job = describing(asked, cases, InputMode(kind))
    _carry_out(job, table, output, server, yes=yes, as_json=as_json)
    _suggest(["generate", "--model", "MODEL", "--descriptions", str(output), "-o", "FILE"], dataset, per_task)


def _check_input(mode: InputMode | None, descriptions: Path | None, describer: str | None) -> None:
    if descriptions is None:
        if mode in KINDS:
            raise InputError(
                f"--input {mode} needs --descriptions FILE. Give your own, or write one with "
                f"`leaderboard describe --model MODEL --kind {mode} -o FILE`."
            )
        if describer is not None:
            raise InputError("--describer names who wrote the --descriptions. Pass that file, or leave it out.")
    elif mode and mode not in KINDS:
        raise InputError(f"--input {mode} takes no descriptions. Leave out one of --input and --descriptions.")
    elif not descriptions.is_file():  # Said before the table is downloaded.
        raise InputError(f"There is no file {descriptions}. Check the path.")


def _model(server: ModelServer, checkpoint: str | None, calls: options.CallFlags) -> Model:
    label = "" if checkpoint is None else checked_name(checkpoint, "checkpoint’s label")
    how = server.reached_with(calls.options())
    return Model(server.endpoint.model, how, label)


def _inputs(dataset: str | None, descriptions: Path | None = None) -> list[Path]:
    given = (dataset or settings.text("LEADERBOARD_DATASET"), descriptions)
    return [Path(path).expanduser() for path in given if path]


def _cases(dataset: str | None, per_task: int | None, *, full_size: bool) -> tuple[Table, list[Case]]:
    with Meter() as meter:
        table = load_table(dataset, full_size=full_size, on_progress=meter.step)
    return table, first_of_each_task(table.cases, per_task or len(table.cases))


def _carry_out(job: Generation, table: Table, output: Path, server: ModelServer, *, yes: bool, as_json: bool) -> None:
    """Returns only if the file was written."""
    check_replaceable(output, job)
    needed = quote(job.work(Store.current()))
    if needed.needs_server:
        server.check()
    notes = [*table.warnings, *job.notes, *needed.notes]
    say(_plan_words(job, table, needed, notes))
    if output.exists():
        say(f"Output: {output} exists, and is replaced once every call has a reply.")
    agree([needed], yes, f"{server.endpoint.host}, {server.key_words}")
    with controlled(needed.work.options) as controls:
        done = assemble(job, collect(needed.work, controls))
    if not done.stopped and (kept := done.write(output)):
        say(f"The earlier {output.name} differed, and is kept as {kept}.")
    if as_json:
        warnings = [done.stopped, *notes, _reuse_words(job, done.collected.reused), *done.findings]
        print_json(
            done.as_json() | {"file": None if done.stopped else str(output), "warnings": [*filter(None, warnings)]}
        )
    elif not done.stopped:
        print(f"{output}: {job.product}s for {len(done.rows) - len(done.empty):,} of {table.id.size:,} cases.")
    for finding in done.findings:
        say(f"Note: {finding}")
    say(usage_words(done.usage))
    if done.stopped:
        say(done.stopped)
        resume = f" {done.collected.pending:,} calls remain. The same command resumes." * bool(done.collected.pending)
        say(f"Nothing was written to {output}.{resume}")
        raise typer.Exit(1)


def _plan_words(job: Generation, table: Table, needed: Quote, notes: list[str]) -> str:
    paid = needed.total - len(needed.pending) - needed.waiting
    answers = job.product is Product.ANSWER
    what = f"answers with {input_words(job.mode, job.describer)}" if answers else MODE_NAMES[job.mode]
    lines = [
        *(f"Note: {note}" for note in (*notes, _reuse_words(job, paid)) if note),
        *(f"Departure from the paper: {change}" for change in chosen_departures(job.model)),
        f"Model: {job.model.name}, writing {what}",
        f"Cases: {len(job.requests)} of {table.id.size} in {table.id.name}",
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
