"""The calls that get answers from a model, or the descriptions that stand in for a case's images."""

import functools
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leaderboard import llm, settings
from leaderboard.creation.answers import checks, clean_answer
from leaderboard.creation.answers.files import INDEX
from leaderboard.creation.answers.questions import compare_questions
from leaderboard.creation.cases import MODE_NAMES, Case, InputMode, cases_named
from leaderboard.creation.table import Table, images
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest
from leaderboard.jobs import CallOptions
from leaderboard.jobs.work import usual_max_tokens
from leaderboard.names import checked_name
from leaderboard.tables import Column, PickedTable, read_table
from leaderboard.text import listed, quoted

KINDS = (InputMode.GENERIC, InputMode.SPECIFIC)

_SYNONYMS = "descriptions", "image description", "image descriptions", "caption", "captions", "image caption", "text"
_COLUMNS = (
    INDEX,
    Column("description", _SYNONYMS),
    Column("question", required=False),
    Column("input_mode", ("kind",), required=False),
    Column("describer", required=False),
    Column("finish", required=False),
)
_ADD_MISSING = "Add a row for each, or pass the --per-task that the file was made with."


@dataclass(frozen=True)
class Descriptions:
    texts: Mapping[int, str]
    kind: InputMode
    describer: str
    notes: tuple[str, ...]


def read_descriptions(
    path: Path, table: Table, cases: Sequence[Case], kind: InputMode | None = None, describer: str | None = None
) -> Descriptions:
    """The descriptions of `cases`. `kind` and `describer` are what the user said, for a file that does not say."""
    file = read_table(path, _COLUMNS)
    rows = dict(zip(file.indexes, file.rows, strict=True))
    needed = [case.index for case in cases if case.images]
    texts = {index: _plain(rows[index]["description"]) for index in needed if index in rows}
    if problems := list(_problems(file, table, needed, texts)):
        raise checks.refusal(file.name, problems)
    notes = list(file.notes)
    if cut := [index for index in texts if rows[index].get("finish") == llm.Finish.CUT_OFF]:
        notes.append(f"{file.name}: the description was cut off in {cases_named(cut)}.")
    return Descriptions(texts, _kind(file, kind), _describer(file, describer), tuple(notes))


def _plain(text: str) -> str:
    """A file that was saved again on another system must give the same requests, or they are paid for again."""
    return clean_answer(text).replace("\r\n", "\n").replace("\r", "\n").strip()


def _problems(file: PickedTable, table: Table, needed: Sequence[int], texts: Mapping[int, str]) -> Iterator[InputError]:
    questions = compare_questions(file, table.asked, table.left_out)
    if wrong := [*questions.misplaced, *questions.strange]:
        yield InputError(
            f"the question is not the table’s in {cases_named(wrong)}, so the descriptions may be of other images. "
            "Pass the --dataset that they were written for, or correct the indexes."
        )
        return
    if_missing = Remedy(_ADD_MISSING, _ADD_MISSING)
    yield from checks.index_problems(
        file, table.asked, questions, ignore=table.left_out, needed=needed, if_missing=if_missing
    )
    if empty := [index for index, text in texts.items() if not text]:
        yield InputError(
            f"the description is empty in {cases_named(empty)}. Write one, or run `describe --reuse --retry-failed`."
        )
    yield from checks.size_problems(texts, "description")


def _kind(file: PickedTable, given: InputMode | None) -> InputMode:
    stated = {word.lower() for word in file.stated("input_mode")}
    if len(stated) > 1 or not stated <= set(KINDS):
        raise InputError(
            f"{file.name}: the kind of description is {listed(map(quoted, sorted(stated)))}. "
            "Make it generic in every row, or specific in every row."
        )
    kind = InputMode(stated.pop()) if stated else given
    if kind is None:
        raise InputError(f"{file.name} does not say what kind it is. Pass --input generic or --input specific.")
    if given and given is not kind:
        raise InputError(f"{file.name} holds {MODE_NAMES[kind]}. Pass --input {kind}, or another file.")
    return kind


def _describer(file: PickedTable, given: str | None) -> str:
    if given is not None:
        return checked_name(given, "describer’s name")
    stated = file.stated("describer")
    if len(stated) > 1:
        names = listed(map(quoted, sorted(stated)))
        raise InputError(f"{file.name} names several describers: {names}. Pass --describer NAME to give them one name.")
    return stated.pop() if stated else "the user"


class Product(StrEnum):
    ANSWER = "answer"
    DESCRIPTION = "description"


@dataclass(frozen=True)
class Model:
    """`checkpoint` is the user's label, which tells apart the weights that one name and address have served."""

    served_as: str
    options: CallOptions
    checkpoint: str = ""
    temperature: float = 0
    seed: int | None = None
    samples: int = 1

    @property
    def max_tokens(self) -> int:
        return self.options.max_tokens or usual_max_tokens(self.served_as)

    @property
    def name(self) -> str:
        return f"{self.served_as} ({self.checkpoint})" if self.checkpoint else self.served_as

    def request(self, text: str, shown: Sequence[str] = (), sample: int = 1) -> llm.Request:
        # More room than the paper's changes only the answers that were cut off, so the others keep their key.
        effort = [self.options.reasoning_effort] if self.options.reasoning_effort else []
        seed = None if self.seed is None else self.seed + sample - 1
        draw = [self.temperature, self.seed, sample] if self.temperature or seed is not None else []
        key = digest(text, shown, min(self.max_tokens, llm.OUTPUT_TOKENS), *effort, *draw)
        pictures = tuple(map(images.full_size, shown))
        return llm.Request(key, text, pictures, "high", temperature=self.temperature, seed=seed)

    def draws(self, text: str, shown: Sequence[str] = ()) -> tuple[llm.Request, ...]:
        return tuple(self.request(text, shown, sample) for sample in range(1, self.samples + 1))


@dataclass(frozen=True)
class Questions:
    """An answer takes one request for each sample, and a description one for each of the case's images."""

    model: Model
    product: Product
    mode: InputMode
    describer: str
    requests: Mapping[Case, tuple[llm.Request, ...]]
    notes: tuple[str, ...] = ()

    @property
    def calls(self) -> dict[str, llm.Request]:
        """Equal requests are one call."""
        return {request.key: request for requests in self.requests.values() for request in requests}


def failed(reply: llm.Reply) -> bool:
    """A reply that was cut off is no failure: asking again would cut it at the same place."""
    return reply.finish in {llm.Finish.REFUSED, llm.Finish.BROKEN} or not clean_answer(reply.text)


def answering(model: Model, cases: Sequence[Case], shown: InputMode | Descriptions) -> Questions:
    """`shown` is the descriptions, or else the vision or the blind mode."""
    notes = []
    if shown is not InputMode.BLIND and (bare := [case.index for case in cases if not case.images]):
        notes.append(f"The table has no image for {cases_named(bare)}, where the model gets the question alone.")
    if isinstance(shown, InputMode):
        seeing = shown is InputMode.VISION
        requests = {case: model.draws(case.question, case.images if seeing else ()) for case in cases}
        return Questions(model, Product.ANSWER, shown, "", requests, tuple(notes))

    def text(case: Case) -> str:
        if not case.images:
            return case.question
        return _prompts()["answer"].format(description=shown.texts[case.index], question=case.question)

    requests = {case: model.draws(text(case)) for case in cases}
    return Questions(model, Product.ANSWER, shown.kind, shown.describer, requests, (*shown.notes, *notes))


def describing(model: Model, cases: Sequence[Case], kind: InputMode) -> Questions:
    def request(case: Case, number: int, image: str) -> llm.Request:
        text = _prompts()[kind].format(question=case.question, number=number, count=len(case.images))
        return model.request(text, (image,))

    requests = {
        case: tuple(request(case, number, image) for number, image in enumerate(case.images, 1))
        for case in cases
        if case.images
    }
    if model.samples > 1:
        raise InputError("An image is described once. Leave out --samples.")
    if not requests:
        raise InputError("The table has no images to describe. Pass a --dataset that holds them.")
    return Questions(model, Product.DESCRIPTION, kind, model.name, requests)


@functools.cache
def _prompts() -> dict[str, str]:
    return tomllib.loads((settings.DATA / "descriptions.toml").read_text(encoding="utf-8"))
