"""Answers from a Python function, for a model that is in memory."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from leaderboard import settings
from leaderboard.creation.cases import Case, cases_named
from leaderboard.creation.table import images
from leaderboard.errors import InputError
from leaderboard.files import digest, write_atomic
from leaderboard.tables.values import completion_text

if TYPE_CHECKING:
    from PIL.Image import Image

Answerer = Callable[[Any], Any]


@dataclass(frozen=True)
class LoadedCase:
    """A case as a model may see it: without its criteria, ground truth or baseline."""

    index: int
    question: str
    task: str
    category: str | None
    _images: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, case: Case) -> "LoadedCase":
        return cls(case.index, case.question, case.task, case.category, case.images)

    @property
    def images(self) -> list["Image"]:
        """In RGB and at full size. They are read at each use, since a table's images would fill the memory."""
        from PIL import Image

        return [Image.open(images.full_size(one)).convert("RGB") for one in self._images]


def ask_functions(
    functions: Mapping[str, Answerer], cases: Sequence[Case], batch_size: int | None
) -> tuple[dict[str, list[dict[str, object]]], list[str]]:
    """Each function's rows of answers, and warnings. With a `batch_size`, it gets a list of cases and returns a list.

    If one raises, the answers so far are kept for the next call with these names. A finished call keeps none, since
    the model may have learnt more by the next.
    """
    if batch_size is not None and batch_size < 1:
        raise InputError("The batch size must be 1 or more. Leave it out to get one case at a time.")
    asked = [(case.index, case.question, case.images) for case in cases]
    path = settings.cache() / "unfinished" / f"{digest(sorted(functions), asked)}.json"
    answers: dict[str, list[str]] = json.loads(path.read_bytes()) if path.exists() else {}
    kept = sum(map(len, answers.values()))
    try:
        for name, function in functions.items():
            texts = answers.setdefault(name, [])
            while batch := [LoadedCase.of(case) for case in cases[len(texts) : len(texts) + (batch_size or 1)]]:
                texts += _texts(function(batch) if batch_size else [function(batch[0])], batch)
    except BaseException as error:
        write_atomic(path, json.dumps(answers))
        error.add_note(f"The answers so far are kept in {path}. The same call goes on from there.")
        raise
    path.unlink(missing_ok=True)
    rows: dict[str, list[dict[str, object]]] = {
        name: [{"index": c.index, "question": c.question, "prediction": t} for c, t in zip(cases, texts, strict=True)]
        for name, texts in answers.items()
    }
    note = f"{kept:,} answers are from a call that was interrupted. If the model has changed since, repeat this one."
    return rows, [note] if kept else []


def _texts(returned: Any, batch: Sequence[LoadedCase]) -> list[str]:
    texts = list(map(completion_text, returned)) if isinstance(returned, list | tuple) else []
    if len(texts) != len(batch) or None in texts:
        raise InputError(
            f"The function gave no text for {cases_named([case.index for case in batch])}. Return a string, "
            "or with batch_size a list of one for each case."
        )
    return [text or "" for text in texts]
