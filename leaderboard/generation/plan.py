"""Works out what generating would take, without spending or storing anything."""

from dataclasses import dataclass
from pathlib import Path

from leaderboard import settings
from leaderboard.calls import CallOptions, Quote, quote
from leaderboard.creation.cases import Case
from leaderboard.creation.modes import InputMode
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import Table, TableId, first_of_each_task, load_table
from leaderboard.errors import InputError
from leaderboard.generation.descriptions import KINDS, read_descriptions
from leaderboard.generation.generate import Generation, Model, answering, describing
from leaderboard.generation.generated import check_output, check_replaceable
from leaderboard.generation.model_server import ModelServer, model_server
from leaderboard.store.names import checked_name
from leaderboard.store.store import Store


@dataclass(frozen=True)
class GenerateOptions:
    """One description of a job that asks a model under test. The command line and the Python API fill this in."""

    model: str
    output: Path
    calls: CallOptions
    dataset: str | Path | None = None
    per_task: int | None = None
    checkpoint: str | None = None


@dataclass(frozen=True)
class GenerationPlan:
    job: Generation
    table: TableId
    server: ModelServer
    quote: Quote
    output: Path
    notes: tuple[str, ...]


def plan_answers(
    store: Store,
    options: GenerateOptions,
    mode: InputMode | None,
    descriptions: Path | None,
    describer: str | None,
    on_progress: OnProgress = lambda step, share: None,
) -> GenerationPlan:
    _check_input(mode, descriptions, describer)
    server, model = _model(options, descriptions)
    full_size = not descriptions and mode is not InputMode.BLIND
    table = load_table(options.dataset, full_size=full_size, on_progress=on_progress)
    cases = _cases(table, options)
    shown = read_descriptions(descriptions, table, cases, mode, describer) if descriptions else mode or InputMode.VISION
    return _plan(store, answering(model, cases, shown), table, server, options.output)


def plan_descriptions(
    store: Store, options: GenerateOptions, kind: InputMode, on_progress: OnProgress = lambda step, share: None
) -> GenerationPlan:
    server, model = _model(options)
    table = load_table(options.dataset, full_size=True, on_progress=on_progress)
    return _plan(store, describing(model, _cases(table, options), kind), table, server, options.output)


def _plan(store: Store, job: Generation, table: Table, server: ModelServer, output: Path) -> GenerationPlan:
    check_replaceable(output, job)
    needed = quote(job.work(store))
    if needed.needs_server:
        server.check()
    return GenerationPlan(job, table.id, server, needed, output, (*table.warnings, *job.notes, *needed.notes))


def _model(options: GenerateOptions, descriptions: Path | None = None) -> tuple[ModelServer, Model]:
    """It checks the output too: all of this is refused before the table is downloaded."""
    server = model_server(options.model, options.calls.base_url)
    if options.calls.api_key:
        server = server.with_key(options.calls.api_key)
    label = "" if options.checkpoint is None else checked_name(options.checkpoint, "checkpoint’s label")
    inputs = (options.dataset or settings.text("LEADERBOARD_DATASET"), descriptions)
    check_output(options.output, [Path(path).expanduser() for path in inputs if path])
    return server, Model(server.endpoint.model, server.reached_with(options.calls), label)


def _cases(table: Table, options: GenerateOptions) -> list[Case]:
    return first_of_each_task(table.cases, options.per_task or len(table.cases))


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
