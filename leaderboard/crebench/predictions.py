"""A reward model's answers: from a file of scores or choices, or from a function that scores an image."""

import importlib.util
import math
import numbers
import operator
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.pairs import (
    OBJECTS,
    SIDES,
    VOTES,
    Answers,
    Choice,
    Dimension,
    Pair,
    Subset,
    find,
    image_name,
    image_names,
)
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.steps import report_step
from leaderboard.tables import Column, MissingColumn, PickedTable, Tabular, csv_text, number, read_table, whole_number
from leaderboard.text import listed, quoted

KINDS = SCORES, CHOICES = "scores", "choices"
_PAIRS = range(Subset.HUMAN.pairs)
_SYNONYMS = {
    "image": ("file", "filename", "path", "image_path", "image_name", "image_file", "file_path"),
    "value": ("score", "reward", "choice", "winner", "preference", "prediction"),
    "object": ("category",),
    "pair": ("index", "pair_index", "pair_id"),
    "side": (),
    "subset": (),
    "dimension": (),
    **{name.value: (f"{name}_score", f"{name}_choice", f"{name}_reward") for name in Dimension},
}
_IMAGE = re.compile(r"pair_(?P<pair>[0-9]{1,6})_(?P<side>[01])(?:\.[a-z]{3,4})?")

# An object, a pair and, for a score, a side.
_Key = tuple[str, int, int | None]
# Scores, or choices in the coding of the label files.
_Values = dict[Dimension, dict[_Key, float]]
Scorer = Callable[[Image.Image], Any]


def template(kind: str) -> str:
    keys, blanks = [key for object in OBJECTS for key in _keys(object, kind)], [""] * len(Dimension)
    if kind == SCORES:
        return csv_text(["image", *Dimension], ([_spelled(key), *blanks] for key in keys))
    return csv_text(["object", "pair", *Dimension], ([object, pair, *blanks] for object, pair, _ in keys))


def read_predictions(source: Tabular) -> tuple[dict[str, list[Answers]], list[str]]:
    """The answers for every pair of each object that the file covers, and warnings."""
    table = _read(source)
    kind = SCORES if table.found & {"image", "side"} else CHOICES
    values, notes = _values(table, kind)
    objects = [object for object in OBJECTS if any(key[0] == object for cells in values.values() for key in cells)]
    # Scoring whatever is there would let a model skip the pairs that it finds hard.
    for dimension, cells in values.items():
        if gaps := [_spelled(key) for object in objects for key in _keys(object, kind) if key not in cells]:
            lacking = f"{dimension}: nothing for {listed(gaps, limit=4)}"
            raise InputError(f"{table.name} is incomplete in {lacking}. Fill these in, or leave out the whole object.")
    if absent := [name for name in (*OBJECTS, *Dimension) if name not in (*objects, *values)]:
        notes.append(f"it has nothing for {listed(absent)}, so these figures cover only part of the benchmark.")

    def choice(cells: Mapping[_Key, float], object: str, pair: int) -> Choice:
        if kind == CHOICES:
            return VOTES[int(cells[object, pair, None])]
        return Choice.higher(cells[object, pair, 0], cells[object, pair, 1])

    answers: dict[str, list[Answers]] = {
        object: [{name: choice(values[name], object, pair) for name in Dimension if name in values} for pair in _PAIRS]
        for object in objects
    }
    return answers, [*table.notes, *(f"{table.name}: {note}" for note in notes)]


def _read(source: Tabular) -> PickedTable:
    errors = []
    # In this order, because a JSON file's row labels would pass for names of images.
    for required in (("object", "pair"), ("image",)):
        # A mapping's keys and values fill the first two columns.
        names = dict.fromkeys([required[0], "value", *_SYNONYMS])
        try:
            return read_table(source, [Column(name, _SYNONYMS[name], name in required) for name in names])
        except MissingColumn as error:
            if not set(error.columns) <= set(required):
                raise
            errors.append(error)
    raise InputError(f'{errors[0]} A file of scores needs "image" instead. The templates show both.')


def _values(table: PickedTable, kind: str) -> tuple[_Values, list[str]]:
    """The filled cells, and notes on how they were read."""
    filled = {name for name in table.found if any(row[name].strip() for row in table.rows)}
    # The template's blank columns must not hide one that was added beside them.
    columns = [name.value for name in Dimension if name in filled] or ["value"]
    if not filled.intersection(columns):
        raise InputError(
            f"{table.name} holds no {kind}. Its columns are {listed(map(quoted, table.headers))}. Fill in at least "
            f'one of {listed(Dimension, last="or")}, or a column named "{kind.removesuffix("s")}" for all four.'
        )
    texts = [row[column] for row in table.rows for column in columns]
    # "1,234" is a decimal if other cells can only be read so.
    commas = not any("." in text for text in texts) and any("," in text and number(text) for text in texts)
    values: _Values = {}
    for row, place in zip(table.rows, table.lines, strict=True):
        try:
            key = _key(row, kind)
            for column in filter(lambda column: row[column].strip(), columns):
                value = _score(row[column], commas) if kind == SCORES else _code(row[column])
                for dimension in _dimensions(row, column):
                    if values.setdefault(dimension, {}).setdefault(key, value) != value:
                        raise InputError(f"{_spelled(key)} is given again, with another {dimension} value. Keep one.")
        except InputError as fault:
            raise InputError(f"{table.name}, {place}: {fault}") from None
    notes = []
    if columns == ["value"] and "dimension" not in table.found:
        notes.append(f"its one column of {kind} was used for all four dimensions.")
    if "value" in filled and "value" not in columns:
        notes.append(f"its general column of {kind} was left out, because {listed(columns)} have their own.")
    if kind == CHOICES and any(number(text) is not None for text in texts):
        notes.append(
            "numbers were read as in CREBench's label files: 0 is A, 1 is B and -1 is a tie. "
            "The paper's formulas use another coding. Write A, B and tie to leave no doubt."
        )
    return values, notes


def _key(row: Mapping[str, str], kind: str) -> _Key:
    path = row.get("image", "").strip().lower().replace("\\", "/")
    if Subset.LVLM.folder.lower() in path or Subset.LVLM in row.get("subset", "").lower():
        raise InputError("this belongs to the LVLM subset, whose pairs are different ones. Use CREBench_Human.")
    parts = dict(row)
    if "image" in row:
        parent, name = f"/{path}".split("/")[-2:]
        if not (match := _IMAGE.fullmatch(name)):
            raise InputError(f"{quoted(row['image'])} is not an image of CREBench. Write it as vase/pair_0007_0.png.")
        parts |= {"pair": match["pair"], "side": match["side"]}
        if folder := find(parent, OBJECTS):
            if find(row.get("object"), OBJECTS) not in (None, folder):
                raise InputError(f"the image is a {folder}, but the object is {quoted(row['object'])}. Correct one.")
            parts["object"] = folder
    if (object := find(parts.get("object"), OBJECTS)) is None:
        given = f"{quoted(parts['object'])} is not an object" if parts.get("object") else "no object is named"
        raise InputError(f"{given}. Name {listed(OBJECTS, last='or')}, in a column or as the image's folder.")
    pair = number(parts["pair"].strip().lower().removeprefix("pair_"))
    if pair is None or pair not in _PAIRS:
        raise InputError(f"there is no pair {quoted(parts['pair'])}. The human pairs count from 0 to {_PAIRS[-1]}.")
    if kind == CHOICES:
        return object, int(pair), None
    side = SIDES.index(letter) if (letter := find(parts["side"], SIDES)) else whole_number(parts["side"])
    if side not in (0, 1):
        raise InputError(f"{quoted(parts['side'])} is not a side. Write A or B.")
    return object, int(pair), side


def _dimensions(row: Mapping[str, str], column: str) -> list[Dimension]:
    if column == "value" and "dimension" not in row:
        return list(Dimension)
    if (dimension := find(row["dimension"] if column == "value" else column, Dimension)) is None:
        raise InputError(f"{quoted(row['dimension'])} is not a dimension. Write {listed(Dimension, last='or')}.")
    return [dimension]


def _score(text: str, commas: bool) -> float:
    if (score := number(text.replace(",", ".") if commas else text)) is None:
        raise InputError(f"{quoted(text)} is not a score. Write a finite number, such as 1234.5.")
    return score


def _code(text: str) -> int:
    for code, choice in VOTES.items():
        if find(text, [choice]) or number(text) == code:
            return code
    raise InputError(f'{quoted(text)} is not a choice. Write A, B or tie, or give scores by "image".')


def _keys(object: str, kind: str) -> list[_Key]:
    return [(object, pair, side) for pair in _PAIRS for side in ((0, 1) if kind == SCORES else (None,))]


def _spelled(key: _Key) -> str:
    object, pair, side = key
    return f"{object} pair {pair}" if side is None else image_name(Subset.HUMAN, object, pair, side)


def load_scorer(spec: str) -> Scorer:
    """From `module:function` or `file.py:function`. This runs the user's code, so no page may call it."""
    place, _, name = spec.rpartition(":")
    if not place or not name:
        raise InputError(f"“{spec}” does not name a function. Write it as module:function or file.py:function.")
    # Its neighbours can be imported too, as with `python file.py` and `python -m module`.
    sys.path.insert(0, str(Path(place).absolute().parent))
    try:
        # A file is not loaded under its own name, which could be that of a module in use.
        if (file := importlib.util.spec_from_file_location("leaderboard_scorer", place)) and file.loader:
            module = sys.modules[file.name] = importlib.util.module_from_spec(file)
            file.loader.exec_module(module)
        else:
            module = importlib.import_module(place)
        scorer: Scorer = operator.attrgetter(name)(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"{spec} could not be loaded ({_named(error)}). Check it with Python itself.") from error
    if not callable(scorer):
        raise InputError(f"{spec} is not a function. Check its name.")
    return scorer


def scorers_answers(
    scorer: Scorer, dataset: Dataset, pairs: Sequence[Pair], identities: Mapping[str, str]
) -> list[Answers]:
    """Each distinct image is scored once."""
    distinct: dict[str, str] = {}
    for name in image_names(pairs):
        if name not in identities:
            dataset.image(name)  # Says what is wrong with it, before any time goes into the others.
        distinct.setdefault(identities.get(name, name), name)
    scores = {}
    for done, (identity, name) in enumerate(distinct.items(), 1):
        scores[identity] = _scores_of(scorer, dataset.rgb(name), name)
        report_step(f"Scoring the images: {done} of {len(distinct)}", done / len(distinct))
    both = ([scores[identities.get(name, name)] for name in pair.images] for pair in pairs)
    return [dict(zip(Dimension, map(Choice.higher, a, b), strict=True)) for a, b in both]


def _scores_of(scorer: Scorer, image: Image.Image, name: str) -> list[float]:
    try:
        given = scorer(image)
    except Exception as error:
        raise LeaderboardError(f"The scorer failed on {name} ({_named(error)}). Mend it and run it again.") from error
    values = [given.get(dimension) for dimension in Dimension] if isinstance(given, Mapping) else given
    flat = np.array(_as_lists(values), dtype=object).ravel().tolist()
    finite = all(isinstance(value, numbers.Real) and math.isfinite(value) for value in flat)
    if not finite or len(flat) not in (1, len(Dimension)):
        raise InputError(
            f"For {name} the scorer gave {repr(given)[:80]}. "
            f"It must give one finite number, or four: {', '.join(Dimension)}."
        )
    return [float(value) for value in flat] * (len(Dimension) // len(flat))


def _as_lists(value: Any) -> Any:
    """Tensors as lists. Unlike NumPy's conversion, `tolist` takes those on a GPU or with a gradient."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _named(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:300]}"
