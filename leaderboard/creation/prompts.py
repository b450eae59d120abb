"""The judge's prompts: the paper's, loaded at run time, or our own with the same reply format."""

import ast
import importlib.util
import json
import re
import string
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from leaderboard import downloads, settings
from leaderboard.creation.cases import Case
from leaderboard.creation.table import TableId, TableKind
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest

OFFICIAL = "official"
BUILTIN = "builtin"
AUTO = "auto"
PINNED_URL = (
    "https://raw.githubusercontent.com/open-compass/VLMEvalKit/"
    "e8e78f05f3080fe28154f2130321f17951c3be94/vlmeval/dataset/creation.py"
)
PINNED_SHA256 = "9b8444d12dd35699c5da22b802775de0567abb6e108f23aaa5d6d5ea57b9905a"
OFFICIAL_DIGEST = "ad3cfe6ed5326163561d1009b93ffcf0"

_KEYS = ("subjective", "objective_with_gt", "objective_without_gt")
_ANSWER_FIELDS = {"reference_answer_by_gpt4o", "prediction"}
_FIELDS = {"instructions", "criteria", "groundtruth", *_ANSWER_FIELDS}


class Question(StrEnum):
    PREFERENCE = "preference"
    FACTUALITY = "factuality"


class Order(StrEnum):
    BASELINE_FIRST = "baseline_first"
    MODEL_FIRST = "model_first"


@dataclass(frozen=True)
class Prompts:
    """Three templates, under VLMEvalKit's names. `name` is official, builtin or custom."""

    name: str
    subjective: str
    objective_with_gt: str
    objective_without_gt: str

    @property
    def digest(self) -> str:
        return digest(self.subjective, self.objective_with_gt, self.objective_without_gt)

    def fill(self, case: Case, answer: str, question: Question, order: Order) -> str:
        if question is Question.PREFERENCE:
            template, criteria = self.subjective, case.preference_criteria
        else:
            template = self.objective_with_gt if case.ground_truth else self.objective_without_gt
            criteria = case.factuality_criteria or ""
        first, second = (case.baseline, answer) if order is Order.BASELINE_FIRST else (answer, case.baseline)
        return template.format(
            instructions=case.question,
            criteria=criteria,
            groundtruth=case.ground_truth or "",
            reference_answer_by_gpt4o=first,
            prediction=second,
        )


def load_prompts(choice: str | Path = AUTO, table: TableId | None = None) -> Prompts:
    """`auto` settles for the built-in prompts only on a `table` other than the official one.

    There it would pay for a run that cannot join the paper's board.
    """
    if choice == BUILTIN:
        return _from_file(settings.DATA / "prompts.toml", BUILTIN)
    if choice not in {AUTO, OFFICIAL}:
        return _from_file(Path(choice).expanduser(), "custom")
    try:
        return _installed() or _from_file(_pinned(), "custom")
    except downloads.DownloadError as error:
        if choice == AUTO and table and table.kind is not TableKind.OFFICIAL:
            return load_prompts(BUILTIN)
        raise InputError(
            f"The official prompts could not be fetched from GitHub: {error}.",
            Remedy(
                "Try again, install VLMEvalKit, or pass the path of its vlmeval/dataset/creation.py as --prompts. "
                "Or pass --prompts builtin, whose scores cannot be compared with the paper’s.",
                "Install VLMEvalKit, or choose the built-in prompts under Options.",
                "Try again later.",
            ),
        ) from error


def _pinned() -> Path:
    return downloads.download(PINNED_URL, "creation.py.txt", ("sha256", PINNED_SHA256))


def _installed() -> Prompts | None:
    """VLMEvalKit's copy, found without importing it, unless that release has other prompts."""
    spec = importlib.util.find_spec("vlmeval")
    for folder in (spec and spec.submodule_search_locations) or ():
        try:
            prompts = _from_file(Path(folder), "custom")
        except InputError:
            continue
        if prompts.name == OFFICIAL:
            return prompts
    return None


def _from_file(path: Path, name: str) -> Prompts:
    inside = (path / "dataset/creation.py", path / "vlmeval/dataset/creation.py")
    path = next((file for file in inside if file.is_file()), path)
    advice = f"Pass auto, official, builtin, VLMEvalKit's creation.py, or a JSON or TOML file of {', '.join(_KEYS)}."
    try:
        content = path.read_text(encoding="utf-8-sig")
        parse = {".json": json.loads, ".toml": tomllib.loads}.get(path.suffix.lower(), _literal)
        found: Any = parse(content)
        templates = [found[key].encode().decode() for key in _KEYS]  # Half a character could not be stored.
        used = [_fields(text) for text in templates]
    except OSError as error:
        raise InputError(f"The prompts at {path} cannot be opened. {advice}") from error
    except (ValueError, SyntaxError, KeyError, TypeError, AttributeError, RecursionError) as error:
        causes = {KeyError: f"it has no {error}", AttributeError: "one is not a text", TypeError: "they have no names"}
        cause = causes.get(type(error), error)
        raise InputError(f"{path.name} does not hold the three prompts: {cause}. {advice}") from error
    for key, fields in zip(_KEYS, used, strict=True):
        if not _ANSWER_FIELDS <= fields <= _FIELDS:
            raise InputError(
                f"{path.name}: the prompt {key} must use {{reference_answer_by_gpt4o}} and {{prediction}}, and may use "
                "{instructions}, {criteria} and {groundtruth}. Write any other brace twice."
            )
    # Older copies of the official prompts differ in trailing spaces alone. They must give the same requests.
    trimmed = Prompts(OFFICIAL, *(re.sub(r" +\n", "\n", text) for text in templates))
    return trimmed if trimmed.digest == OFFICIAL_DIGEST else Prompts(name, *templates)


def _fields(template: str) -> set[str]:
    """The fields, each with any format that follows it. A stray brace counts as a field."""
    try:
        parts = list(string.Formatter().parse(template))
    except ValueError:
        return {"{"}
    return {f"{field}{spec}{conversion or ''}" for _, field, spec, conversion in parts if field is not None}


def _literal(source: str) -> Any:
    """The value assigned to `prompt_dict['Creation_MMBench']`. The source is parsed, never run."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "prompt_dict['Creation_MMBench']":
            return ast.literal_eval(node.value)
    raise ValueError("no prompts")
