"""Tables that a program hands over as Python objects. They are read as the same values in a JSON file would be."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import islice
from typing import Any

from leaderboard.errors import InputError
from leaderboard.tables.headers import Wanted
from leaderboard.tables.json_tables import grids_in, unique_keys
from leaderboard.tables.limits import MAX_ROWS
from leaderboard.tables.model import Grid
from leaderboard.tables.values import cell_text


def read_object(value: object, wanted: Wanted) -> list[Grid]:
    if _is_pandas(value, "DataFrame"):
        return [_frame(value)]
    if _is_pandas(value, "Series") or isinstance(value, Mapping):
        return grids_in(_plain(value), wanted)
    # A table may be read more than once, which would find an open file or a generator empty.
    if isinstance(value, Iterable) and not isinstance(value, bytes | Iterator):
        return grids_in(_plain(list(islice(value, MAX_ROWS + 1))), wanted)
    raise InputError("this is not a table. Pass a file's path, a DataFrame, a list of rows or a mapping.")


def _is_pandas(value: object, kind: str) -> bool:
    """Whoever has such an object has imported pandas, so nobody else waits for it."""
    return "pandas" in sys.modules and isinstance(value, getattr(sys.modules["pandas"], kind))


def _frame(frame: Any) -> Grid:
    """Row labels count only when they have a name: those of a sorted and renumbered frame mean nothing."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    rows = [[_plain(cell) for cell in row] for row in frame.itertuples(index=False, name=None)]
    return Grid(rows, [f"position {at}" for at in range(len(rows))], header=[str(name) for name in frame.columns])


def _plain(value: Any) -> object:
    """The value in texts, lists, dicts and None."""
    if value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return None
    if (text := cell_text(value)) is not None:
        return text
    if isinstance(value, Mapping) or _is_pandas(value, "Series"):
        return unique_keys([(str(name), _plain(child)) for name, child in value.items()])
    # Named tuples, the OpenAI client's replies, and NumPy's and PyTorch's numbers and arrays.
    for method in ("_asdict", "model_dump", "tolist"):
        if hasattr(value, method):
            return _plain(getattr(value, method)())
    if is_dataclass(value):
        return _plain({field.name: getattr(value, field.name) for field in fields(value)})
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    # An image, say. It is refused if it stands in a wanted column, and does no harm elsewhere.
    return {"type": type(value).__name__}
