"""A reward model as a Python function: an image in, and one score or four out."""

import importlib.util
import math
import numbers
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.pairs import Answers, Choice, Dimension, Pair, image_names
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.steps import report_step

Scorer = Callable[[Image.Image], Any]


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
        scores[identity] = _score(scorer, dataset.rgb(name), name)
        report_step(f"Scoring the images: {done} of {len(distinct)}", done / len(distinct))
    both = ([scores[identities.get(name, name)] for name in pair.images] for pair in pairs)
    return [dict(zip(Dimension, map(Choice.higher, a, b), strict=True)) for a, b in both]


def _score(scorer: Scorer, image: Image.Image, name: str) -> list[float]:
    try:
        given = scorer(image)
    except Exception as error:
        raise LeaderboardError(f"The scorer failed on {name} ({_named(error)}). Mend it and run it again.") from error
    values = [given.get(dimension) for dimension in Dimension] if isinstance(given, Mapping) else given
    flat = np.array(_plain(values), dtype=object).ravel().tolist()
    finite = all(isinstance(value, numbers.Real) and math.isfinite(value) for value in flat)
    if not finite or len(flat) not in (1, len(Dimension)):
        raise InputError(
            f"For {name} the scorer gave {repr(given)[:80]}. "
            f"It must give one finite number, or four: {', '.join(Dimension)}."
        )
    return [float(value) for value in flat] * (len(Dimension) // len(flat))


def _plain(value: Any) -> Any:
    """Tensors as lists. Unlike NumPy's conversion, `tolist` takes those on a GPU or with a gradient."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _named(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:300]}"
