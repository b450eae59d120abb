"""A trusted table row by row, since the benchmark with its images is too large to hold."""

import codecs
import contextlib
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from leaderboard.errors import InputError
from leaderboard.tables.columns import Wanted
from leaderboard.tables.compressed import PARQUET, parquet_records
from leaderboard.tables.delimited import delimited_records, find_layout
from leaderboard.tables.model import MAX_UPLOAD_BYTES, MEGABYTE, Column
from leaderboard.tables.reader import naming, read_table

Row = dict[str, Any]
_Headed = tuple[Row, list[str]]
_ADVICE = "Get it again, or save it as Parquet, or in UTF-8 as JSONL, or as TSV or CSV with the header first."


def stream_table(path: Path, columns: Sequence[Column], notes: list[str]) -> Iterator[tuple[Row, list[str], float]]:
    """Each row under the columns' names, with its headers in the file and the share of the file that has been read.

    Cells may be lists and dicts. Notes on the file are added to `notes`.
    """
    wanted, size = Wanted(columns, {}), path.stat().st_size
    with path.open("rb", MEGABYTE) as file, io.TextIOWrapper(file, "utf-8-sig", newline="") as lines:
        head = file.read(MEGABYTE)
        file.seek(0)
        if head.startswith(PARQUET):
            rows = ((*_renamed(record, wanted), share) for record, share in parquet_records(path))
        elif text_rows := _text_rows(head, lines, wanted):
            rows = ((row, headers, file.tell() / size) for row, headers in text_rows)
        elif size > MAX_UPLOAD_BYTES:
            raise InputError(f"{path.name} does not begin with a header or a row. {_ADVICE}")
        else:
            table = read_table(path, columns)
            notes += table.notes
            rows = ((row, list(table.headers), 1.0) for row in table.rows)
        with naming(path.name):
            try:
                yield from rows
            except (ValueError, RecursionError):
                raise InputError(f"it is cut off, damaged or not UTF-8 throughout. {_ADVICE}") from None


def _text_rows(head: bytes, lines: Iterable[str], wanted: Wanted) -> Iterator[_Headed] | None:
    """None unless the head shows UTF-8 that begins with a header or a row of JSON."""
    with contextlib.suppress(ValueError, RecursionError, InputError):
        start = codecs.getincrementaldecoder("utf-8-sig")().decode(head)
        if re.match(r"\s*\[\s*\{", start):
            return (_renamed(record, wanted) for record in json.loads("".join(lines)))
        # A line longer than the head can only be a row with its images.
        if start.startswith('{"') and (len(head) == MEGABYTE or _is_row(start.partition("\n")[0], wanted)):
            return (_renamed(json.loads(line), wanted) for line in lines if line.strip())
        if (layout := find_layout(start, wanted)).named and layout.line == 1:
            return delimited_records(lines, layout, wanted)
    return None


def _is_row(line: str, wanted: Wanted) -> bool:
    """A whole table by column is one line too."""
    return not all(isinstance(cell, dict | list) for cell in _renamed(json.loads(line), wanted)[0].values())


def _renamed(record: object, wanted: Wanted) -> _Headed:
    if not isinstance(record, dict):
        raise InputError(f"a row is not a JSON object. {_ADVICE}")
    return wanted.renamed(list(record), list(record.values())), list(record)
