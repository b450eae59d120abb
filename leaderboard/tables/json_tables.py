"""The shapes in which pandas and scripts write a table as JSON or JSONL, or hand it over as Python objects.

Numbers stay as they were typed.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import islice
from typing import Any

from leaderboard.errors import InputError
from leaderboard.tables.columns import Wanted, follow, path_parts
from leaderboard.tables.model import MAX_CELLS, MAX_ROWS, Grid, check_extent
from leaderboard.tables.values import cell_text, whole_number
from leaderboard.text import listed, quoted

_DEEPEST_TABLE = 5
_NEXT_VALUE = re.compile(r"[^\s,\ufeff\x1e]")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_SPLIT_KEYS = {"columns", "index", "data", "name", "index_names", "column_names"}


def read_json(text: str, start: int, wanted: Wanted) -> list[Grid]:
    """Every table in the text: there can be several when an object holds them under different keys."""
    if sum(map(text.count, ",[{")) > MAX_CELLS and sum(map(_STRING.sub("", text).count, ",[{")) > MAX_CELLS:
        raise InputError(f"it holds more than {MAX_CELLS:,} values. Keep only the fields that are needed.")
    places, items = zip(*_top_level_values(text, start), strict=True)
    if len(items) == 1:
        return grids_in(items[0], wanted)
    if all(isinstance(item, list) and all(isinstance(row, dict) for row in item) for item in items):
        return [_rows([row for item in items for row in item], wanted)]
    return [_rows(items, wanted, places)]


def _top_level_values(text: str, end: int) -> Iterator[tuple[str, Any]]:
    decoder = json.JSONDecoder(
        object_pairs_hook=unique_keys,
        parse_int=str,
        parse_float=str,
        parse_constant=lambda word: None if word == "NaN" else word,
        strict=False,
    )
    line, start, count = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            origin = f" The value starts on line {line}." if error.lineno != line else ""
            raise InputError(
                f"line {error.lineno}, column {error.colno} is not valid JSON ({error.msg.removesuffix(' at')})."
                f"{origin} Check that the file is complete, or write it again with json.dump."
            ) from None
        check_extent(count := count + 1, 0)
        yield f"line {line}", value


def unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise InputError(f"the key {quoted(name)} is repeated within one JSON object. Keep one of its values.")
    return result


def grids_in(value: Any, wanted: Wanted, depth: int = 0) -> list[Grid]:
    """Every table in one value."""
    if isinstance(value, list):
        return [_rows(value, wanted)]
    if not isinstance(value, dict) or not value:
        return []
    data = value.get("data")
    split = isinstance(data, list) and not any(isinstance(row, dict) for row in data)
    if split and value.keys() <= _SPLIT_KEYS and value.keys() - {"data", "name"}:
        return [_split(value, wanted)]
    if any(whole_number(name) is not None for name in value):
        return [_keyed_rows(value, wanted)] if depth < 2 else []
    nested = {name: child for name, child in value.items() if isinstance(child, dict | list)}
    if len(nested) == len(value) and _are_columns(value, wanted):
        return [_columns(value)]
    fits, named = wanted.fit([*value, *(path for path in wanted.paths if path_parts(path)[0] in nested)])
    if fits or _is_batch_line(value) or (named and not nested):
        return [_rows([value], wanted, ["line 1"])]
    if not nested or all(isinstance(child, dict) and _is_record(child, wanted) for child in value.values()):
        return [_keyed_rows(value, wanted)] if depth == 0 else []
    # What is left wraps the table, as in {"model": ..., "results": [...]}.
    inner = [
        replace(grid, sheet=name)
        for name, child in nested.items()
        if depth < _DEEPEST_TABLE and (isinstance(child, dict) or all(isinstance(row, dict | list) for row in child))
        for grid in grids_in(child, wanted, depth + 1)
    ]
    return [Grid([], [], header=list(value)), *inner]


def _is_record(value: dict[str, Any], wanted: Wanted) -> bool:
    return wanted.fit(list(value))[1] > 0 and not any(isinstance(child, dict | list) for child in value.values())


def _are_columns(value: dict[str, Any], wanted: Wanted) -> bool:
    fits, named = wanted.fit(list(value))
    cells = (cell for child in value.values() for cell in (child.values() if isinstance(child, dict) else child))
    return fits or (named > 0 and not any(isinstance(cell, dict) for cell in cells))


def _grid(rows: Sequence[Sequence[object]], header: Sequence[str] | None, places: Sequence[str] = ()) -> Grid:
    check_extent(len(rows), max(map(len, rows), default=0))
    return Grid(rows, places or [f"entry {at}" for at in range(1, len(rows) + 1)], header)


def _rows(items: Sequence[Any], wanted: Wanted, places: Sequence[str] = ()) -> Grid:
    """[[cell]], [{column: cell}] or [{index: text}]."""
    if all(isinstance(item, list) for item in items):
        return _grid(items, None, places)
    for at, item in enumerate(items):
        if not isinstance(item, dict):
            place = places[at] if places else f"entry {at + 1}"
            example = ", ".join(f'"{column.name}": ...' for column in wanted.columns if column.required)
            raise InputError(f"{place} is not a JSON object. Write each row as {{{example}}}.")
    if all(map(_is_batch_line, items)):
        return _batch(items, wanted, places)
    if all(len(item) == 1 and whole_number(next(iter(item))) is not None for item in items):
        return _grid([next(iter(item.items())) for item in items], wanted.pair, places)
    header = list(dict.fromkeys(name for item in items for name in item))
    check_extent(len(items), len(header))  # Before rows with different keys are filled up.
    return _grid([[item.get(name) for name in header] for item in items], header, places)


def _keyed_rows(value: dict[str, Any], wanted: Wanted) -> Grid:
    """{key: text}, or {key: record} as in pandas' "index" orient."""
    children = list(value.values())
    if all(isinstance(child, dict) for child in children):
        grid = _rows(children, wanted)
        if wanted.fit(grid.header or [])[1] or not all(child.keys() & {"choices", "role"} for child in children):
            return replace(grid, labels=list(value))
    return _grid(list(value.items()), wanted.pair)


def _columns(value: dict[str, Any]) -> Grid:
    """{column: {label: cell}} or {column: [cell]}."""
    columns = list(value.values())
    if all(isinstance(column, dict) for column in columns):
        labels = list(dict.fromkeys(label for column in columns for label in column))
        check_extent(len(labels), len(columns))
        rows = [[column.get(label) for column in columns] for label in labels]
        return replace(_grid(rows, list(value)), labels=labels)
    if not all(isinstance(column, list) and len(column) == len(columns[0]) for column in columns):
        raise InputError("its columns differ in length, so rows cannot be matched. Write one object for each row.")
    return _grid(list(zip(*columns, strict=True)), list(value))


def _split(value: dict[str, Any], wanted: Wanted) -> Grid:
    """pandas' "split" and "tight" orients. A Series has no columns."""
    data, labels = value["data"], value.get("index")
    header = value.get("columns", wanted.pair[1:])
    rows = data if "columns" in value else [[cell] for cell in data]
    if not (
        isinstance(header, list)
        and all(isinstance(row, list) and len(row) == len(header) for row in rows)
        and (labels is None or (isinstance(labels, list) and len(labels) == len(rows)))
    ):
        raise InputError('its "columns", "index" and "data" differ in length. Write one object for each row.')
    return replace(_grid(rows, [str(name) for name in header]), labels=labels)


def _is_batch_line(record: dict[str, Any]) -> bool:
    return "custom_id" in record and (isinstance(record.get("response"), dict) or bool(record.get("error")))


def _batch(records: Sequence[dict[str, Any]], wanted: Wanted, places: Sequence[str]) -> Grid:
    """OpenAI's batch output. A prefix that all ids share, as in "request-12", is dropped."""
    ids = [str(record["custom_id"]) for record in records]
    prefixes = {name.rstrip("0123456789") for name in ids}
    if len(prefixes) == 1 and not re.fullmatch(r"[0-9]*\.|-", prefix := prefixes.pop()):
        ids = [name.removeprefix(prefix) or name for name in ids]
    rows = []
    for name, record in zip(ids, records, strict=True):
        failed = record.get("error") or record["response"].get("status_code", "200") != "200"
        response = None if failed else record["response"]
        rows.append([name, response, follow(response, ["body", "choices", "finish_reason"])])
    grid = _grid(rows, [*wanted.pair, "finish_reason"], places)
    lost = listed(place for place, row in zip(grid.places, rows, strict=True) if row[1] is None)
    return replace(grid, notes=(f"the batch reports a failed request at {lost}, read as empty.",)) if lost else grid


def read_object(value: object, wanted: Wanted) -> list[Grid]:
    """A table in memory is read as the same values in a JSON file would be."""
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
