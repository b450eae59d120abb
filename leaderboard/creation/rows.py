"""Streams the rows of a benchmark table, which is far too large to hold, and reads their cells."""

import ast
import base64
import codecs
import contextlib
import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from leaderboard.errors import InputError
from leaderboard.tables import MAX_UPLOAD_BYTES, Column, read_table
from leaderboard.tables.headers import Wanted

Row = dict[str, Any]
OnShare = Callable[[float], None]

_COLUMNS = (
    Column("index"),
    Column("question"),
    Column("reference_answer_by_gpt4o", ("baseline",)),
    Column("task_name", ("task",), required=False),
    Column("role", required=False),
    Column("criteria", required=False),
    Column("ground_truth", required=False),
    Column("image", ("images",), required=False),
    Column("image_path", ("image_paths",), required=False),
)
_WANTED = Wanted(_COLUMNS, {})
_HEAD_BYTES = 1 << 20
_LONGEST_REFERENCE = 64
# VLMEvalKit reads the table with pandas, which takes these for empty cells.
_NO_VALUE = {"", "nan", "NaN", "None", "null", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>"}


def stream(path: Path, on_share: OnShare, on_note: Callable[[str], None] = lambda note: None) -> Iterator[Row]:
    """Rows under the official column names. `on_share` hears how much of the file has been read.

    Parquet, and UTF-8 text that begins with its header or a record, may be of any size. Any other file is read as an
    upload is.
    """
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    try:
        if head.startswith(b"PAR1"):
            yield from map(_named, _parquet(path, on_share))
        elif read := _text_reader(head):
            size = path.stat().st_size
            with path.open("rb", _HEAD_BYTES) as raw, io.TextIOWrapper(raw, "utf-8-sig", newline="") as lines:
                for row in read(lines):
                    on_share(raw.tell() / size)
                    yield row
        elif path.stat().st_size > MAX_UPLOAD_BYTES:
            raise ValueError("it does not begin with a header that has index, question and reference_answer_by_gpt4o")
        else:
            table = read_table(path, _COLUMNS)
            for note in table.notes:
                on_note(note)
            yield from table.rows
    except (ValueError, csv.Error, RecursionError) as error:
        cause = "it is not UTF-8 throughout" if isinstance(error, UnicodeError) else str(error).strip()[:160]
        raise InputError(
            f"{path.name} cannot be read as a benchmark table: {cause}. If it is cut off or damaged, get it again. "
            "Otherwise save it as TSV, CSV or JSONL in UTF-8, or as Parquet."
        ) from error


def _text_reader(head: bytes) -> Callable[[Iterable[str]], Iterator[Row]] | None:
    with contextlib.suppress(ValueError, csv.Error):
        start = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
        first = re.split("[\r\n]", start, maxsplit=1)[0]
        if re.match(r"\s*\[\s*\{", start):
            return lambda lines: map(_named, json.loads("".join(lines)))
        # A first line longer than the head can only be a record with its images.
        if first.startswith('{"') and (len(head) == _HEAD_BYTES or _is_record(json.loads(first))):
            return _json_lines
        for separator in "\t,;|":
            if not _WANTED.missing(next(csv.reader([first[:10_000]], delimiter=separator), [])):
                return lambda lines: _delimited(lines, separator)
    return None


def _is_record(value: Row) -> bool:
    return not _WANTED.missing(list(value)) and not isinstance(_named(value)["index"], dict | list)


def _places(header: list[str]) -> dict[str, int]:
    if missing := _WANTED.missing(header):
        raise ValueError(f"it has no column {', '.join(column.name for column in missing)}")
    found = _WANTED.candidates(header)
    if repeated := [name for name, places in found.items() if len(places) > 1]:
        raise ValueError(f"more than one column could be {repeated[0]}")
    return {name: places[0] for name, places in found.items() if places}


def _named(record: object) -> Row:
    if not isinstance(record, dict):
        raise ValueError("a row is not a JSON object")
    cells = list(record.values())
    return {name: cells[place] for name, place in _places(list(record)).items()}


def _parquet(path: Path, on_share: OnShare) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            records = (record for batch in file.iter_batches(batch_size=8) for record in batch.to_pylist())
            for done, record in enumerate(records, 1):
                on_share(done / file.metadata.num_rows)
                yield record
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError("it is not a whole Parquet file") from error


def _json_lines(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError:
                raise ValueError(f"line {number} is not a whole JSON object") from None
            yield _named(record)


def _delimited(lines: Iterable[str], separator: str) -> Iterator[Row]:
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(lines, delimiter=separator, strict=True)
    header = next(reader)
    places = _places(header)
    try:
        for cells in reader:
            if not any(map(str.strip, cells)) or cells == header:
                continue
            if len(cells) < len(header) or any(cells[len(header) :]):
                raise ValueError(f"line {reader.line_num} has {len(cells)} cells under {len(header)} columns")
            yield {name: cells[place] for name, place in places.items()}
    except csv.Error as error:
        raise ValueError(f"the quotes up to line {reader.line_num} do not pair up") from error


def text(value: object) -> str:
    words = "" if value is None or value != value else str(value)
    # Half of a surrogate pair is valid in JSON, but could not be stored.
    return words if words.isascii() else words.encode(errors="replace").decode()


def filled(value: object) -> str:
    """The cell's text, or nothing if it only says that it has none."""
    return "" if (words := text(value)) in _NO_VALUE else words


def criteria(cell: object) -> tuple[str, str | None]:
    """The preference and the factuality criteria. Plain text is preference criteria alone."""
    value = cell
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(cell.strip())
                break
    if not isinstance(value, dict):
        return text(cell), None
    preference, factuality = None, None
    for key, entry in value.items():
        if "subjective" in str(key).lower():
            preference = text(entry)
        elif entry is not None:
            factuality = text(entry)
    if preference is None:
        raise ValueError("no preference criteria")
    return preference, factuality


def shared_with(cell: object) -> str | None:
    """The index of the row whose images this `image` cell borrows, if it does."""
    value = filled(cell).strip() if isinstance(cell, str | int | float) else ""
    return value if 0 < len(value) <= _LONGEST_REFERENCE and value != "[]" else None


def embedded_images(cell: object) -> list[bytes]:
    """The images in a cell: base64, a printed list of base64, or the Hub's list of `{bytes, path}`."""
    if isinstance(cell, list):
        return [image for item in cell for image in embedded_images(item)]
    if isinstance(cell, dict):
        if not cell.get("bytes"):
            raise ValueError("an image without its bytes")
        return embedded_images(cell["bytes"])
    if isinstance(cell, bytes):
        return [cell]
    value = filled(cell).strip()
    if value.startswith("[") and not value.endswith("]"):
        raise ValueError("a list that is cut off")
    # Splitting at the quotes is exact for base64, and far quicker than parsing megabytes as Python.
    items = value.split("'" if "'" in value[:16] else '"')[1::2] if value.startswith("[") else [value]
    if not items and value != "[]":
        raise ValueError("a list without quotes")
    return [base64.b64decode(item.partition(",")[2] if item.startswith("data:") else item) for item in items if item]


def image_names(cell: object) -> list[str]:
    if isinstance(cell, list):
        return [text(name) for name in cell]
    value = filled(cell).strip()
    if value.startswith("[") and value.endswith("]"):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return [text(name) for name in ast.literal_eval(value)]
    return [value] if value else []
