"""A generation before anything is spent: a model's answers, or its descriptions of the images."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

from leaderboard import settings
from leaderboard.creation.answers.markers import only_reasoning
from leaderboard.creation.cases import MODE_NAMES, Case, InputMode, input_words
from leaderboard.creation.generation import generated
from leaderboard.creation.generation.generate import (
    KINDS,
    Model,
    Product,
    Questions,
    answering,
    describing,
    failed,
    read_descriptions,
)
from leaderboard.creation.generation.generated import Generated
from leaderboard.creation.origin import MOST_SAMPLES, MOST_TEMPERATURE
from leaderboard.creation.runs.options import CaseOptions
from leaderboard.creation.table import Table, TableId, first_of_each_task, load_table
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.jobs import (
    BasicInfo,
    BasicSummary,
    CallLoop,
    CallOptions,
    Job,
    JobKind,
    Listing,
    Owner,
    Plan,
    Replies,
    Store,
    Work,
    usage,
)
from leaderboard.jobs.cache import ReplyCache
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.payer import MODEL_ADDRESS, MODEL_KEY
from leaderboard.names import checked_name
from leaderboard.options import Option

Checkpoint = Annotated[
    str | None, Option("A name for the weights that are being served. The same one reuses their replies.", "LABEL")
]


@dataclass(frozen=True)
class GenerateOptions(CaseOptions):
    checkpoint: Checkpoint = None
    temperature: Annotated[float, Option("The model’s sampling temperature. Default: the paper’s 0.", "T")] = 0
    seed: Annotated[int | None, Option("The first sample’s seed. Each further sample takes the next.", "N")] = None
    samples: Annotated[int, Option("Answers for each case. All but the first only measure the noise.", "N")] = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.temperature <= MOST_TEMPERATURE:
            raise InputError(f"The temperature must be from 0 to {MOST_TEMPERATURE}. Correct it or leave it out.")
        if not 1 <= self.samples <= MOST_SAMPLES:
            raise InputError(f"The number of samples must be from 1 to {MOST_SAMPLES}. Correct it or leave it out.")
        if self.samples > 1 and not self.temperature:
            raise InputError("At temperature 0 every sample would be the same. Give a --temperature above 0.")

    def model(self, name: str, calls: CallOptions) -> Model:
        """The model that is served under `name`, and how it is asked."""
        label = "" if self.checkpoint is None else checked_name(self.checkpoint, "checkpoint’s label")
        return Model(name.strip(), calls, label, float(self.temperature) or 0, self.seed, self.samples)


@dataclass(frozen=True)
class InputOptions:
    """What the model is shown."""

    input: Annotated[str | None, Option(f"{', '.join(InputMode)}. Default: vision, or the descriptions’ kind.")] = None
    descriptions: Annotated[
        str | Path | None, Option("From `describe`, or your own with the columns index and description.", "FILE")
    ] = None
    describer: Annotated[str | None, Option("Who wrote the descriptions. Default: as the file says.", "NAME")] = None

    @property
    def mode(self) -> InputMode | None:
        if self.input is not None and self.input not in set(InputMode):
            raise InputError(f"The input cannot be {self.input!r}. Give one of {', '.join(InputMode)}.")
        return None if self.input is None else InputMode(self.input)


@dataclass(frozen=True)
class Generation(Job[BasicInfo, BasicSummary]):
    """Only its replies are stored. Its result is the user's file."""

    kind = JobKind("generation", "generations/v1/*", lock="generation-{}", in_quota=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        log = ReplyLog(folder)
        stored, made = log.stored(), datetime.fromtimestamp(folder.stat().st_mtime, UTC)
        summary = BasicSummary(log.announced() <= log.counted(stored).keys(), usage=usage(stored))
        return cls(folder, BasicInfo(folder.name, Listing(log.terms().model), log.terms().owner, made), summary)


@dataclass(frozen=True, kw_only=True)
class GenerationPlan(Plan[BasicInfo, Generated]):
    """The `output` is written once every call has a reply."""

    job_type = Generation

    questions: Questions
    table: TableId
    output: Path | None = None

    @classmethod
    def of(
        cls,
        store: Store,
        questions: Questions,
        table: Table,
        output: Path | None = None,
        command: str = "",
        owner: Owner = Owner(),
    ) -> Self:
        model = questions.model
        place = model.options.payer.server.place
        whose = (owner.name, owner.secret) if owner.name else ()
        name = digest(model.served_as, place, model.checkpoint, questions.product, questions.mode, *whose, length=20)
        work = Work(
            store,
            store.folder(Generation, name),
            owner.name,
            model.served_as,
            model.options,
            questions.calls,
            lambda key, reply: not failed(reply),
            second_try=False,
            only_reasoning=only_reasoning,
            under_test=not model.checkpoint,
            command=command,
        )
        asked = replace(table.id, size=len(table.asked))
        info = BasicInfo(name, Listing(model.name), owner.name, datetime.now(UTC))
        notes = (*table.warnings, *questions.notes)
        for file in generated.sample_files(output, model.samples) if output else ():
            generated.check_replaceable(file, questions)
        return cls(info=info, work=work, notes=notes, questions=questions, table=asked, output=output)

    def facts(self) -> dict[str, str]:
        asked = self.questions
        answers = asked.product is Product.ANSWER
        what = f"answers with {input_words(asked.mode, asked.describer)}" if answers else MODE_NAMES[asked.mode]
        facts = {
            "Departure from the paper": "; ".join(generated.chosen_departures(asked.model)),
            "Model": f"{asked.model.name}, writing {what}",
            "Cases": f"{len(asked.requests)} of {self.table.size} in {self.table.name}",
        }
        if asked.model.samples > 1:
            facts["Samples"] = f"{asked.model.samples} for each case"
        if self.output and self.output.exists():
            facts["Output"] = f"{self.output} exists, and is replaced once every call has a reply."
        return {name: words for name, words in facts.items() if words}

    @property
    def findings(self) -> list[str]:
        paid, total, name = self.quote.paid, self.quote.total, self.questions.model.name
        reuse = f"{paid:,} of {total:,} replies are reused from an earlier call to {name} at {self.work.server.host}."
        return [*super().findings, *([reuse] if paid else [])]

    def warnings(self, done: Generated) -> list[str]:
        """All that there is to say, from before the calls and after."""
        return [*filter(None, [done.stopped]), *self.findings, *done.own_findings]

    def check(self) -> None:
        server = self.work.server
        if self.quote.needs_server and server.at_openai and not server.api_key:
            raise InputError(
                f"The model would be asked at OpenAI, which needs a key. Set {MODEL_KEY}, or name the model’s server "
                f"with --base-url (for `score`, --model-url) or {MODEL_ADDRESS}. OPENAI_BASE_URL is the judge’s "
                "address, and OPENAI_API_KEY goes only there."
            )
        super().check()

    def save(self, stored: Replies, stopped: str | None) -> None:
        """Nothing is derived into the store."""

    def stored(self) -> Generated:
        """What it has so far. This writes nothing."""
        cache = ReplyCache(self.work)
        return Generated(self.questions, cache.replies, usage(cache.stored), len(cache.replies), None)

    def result(self, calls: CallLoop, stopped: str | None) -> Generated:
        done = Generated(self.questions, calls.replies, usage(calls.stored), calls.reused, stopped)
        return replace(done, backup=done.write(self.output)) if self.output and not done.stopped else done


def plan_answers(
    store: Store,
    name: str,
    output: Path,
    options: GenerateOptions,
    shown: InputOptions,
) -> GenerationPlan:
    mode, file = shown.mode, Path(shown.descriptions) if shown.descriptions else None
    _check_input(mode, file, shown.describer)
    model = _model(name, output, options, file)
    full_size = not file and mode is not InputMode.BLIND
    table = load_table(options.dataset, full_size=full_size, needs_baseline=False)
    cases = cases_of(table, options)
    given = read_descriptions(file, table, cases, mode, shown.describer) if file else mode or InputMode.VISION
    return GenerationPlan.of(store, answering(model, cases, given), table, output)


def plan_descriptions(
    store: Store,
    name: str,
    output: Path,
    options: GenerateOptions,
    kind: InputMode,
) -> GenerationPlan:
    model = _model(name, output, options)
    table = load_table(options.dataset, full_size=True, needs_baseline=False)
    return GenerationPlan.of(store, describing(model, cases_of(table, options), kind), table, output)


def _model(name: str, output: Path, options: GenerateOptions, descriptions: Path | None = None) -> Model:
    """It checks the output too: all of this is refused before the table is downloaded."""
    inputs = (options.dataset or settings.text("LEADERBOARD_DATASET"), descriptions)
    generated.check_output(output, [Path(path).expanduser() for path in inputs if path])
    return options.model(name, options.calls.for_model())


def cases_of(table: Table, options: CaseOptions) -> list[Case]:
    return first_of_each_task(table.asked, options.per_task or len(table.asked))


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
