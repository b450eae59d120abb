"""From a file to its wanted columns. The content decides the format, never the file's extension."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from leaderboard.errors import InputError
from leaderboard.tables.decoding import decode
from leaderboard.tables.delimited import read_delimited
from leaderboard.tables.headers import Wanted
from leaderboard.tables.json_shapes import read_json
from leaderboard.tables.limits import MAX_UPLOAD_BYTES, MEGABYTE
from leaderboard.tables.model import AmbiguousColumn, Column, Grid, PickedTable
from leaderboard.tables.picking import pick
from leaderboard.tables.workbook import read_workbook

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"\x1f\x8b": "a gzip archive",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"{\\rtf": "rich text",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
_FENCE = re.compile(r"\s*+```")
# Comments and a Markdown fence may come before the first value.
_JSON_OPENING = re.compile(
    r"""(?:[\s\x1e]++|(?://|#|```)[^\r\n]*+){0,200}+(?=\{\s*+["'}]|\[\s*+(?:[\[\]{"]|[0-9]++\s*+,|null))"""
)


def read_table(
    path: Path, columns: Sequence[Column], *, choose: Mapping[str, str] | None = None, name: str | None = None
) -> PickedTable:
    """Reads xlsx, CSV, TSV, JSON or JSONL. `choose` maps a wanted column's name to the header that holds it."""
    name = name or path.name
    wanted = Wanted(columns, choose or {})
    try:
        table = pick(_grids(_content(path), wanted), wanted, name)
    except AmbiguousColumn as error:
        raise AmbiguousColumn(f"{name}: {error}", error.column, error.candidates) from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return replace(table, notes=tuple(f"{name}: {note}" for note in table.notes))


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            data = None if path.stat().st_size > MAX_UPLOAD_BYTES else file.read(MAX_UPLOAD_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from None
    if data is None or len(data) > MAX_UPLOAD_BYTES:
        raise InputError(
            f"the file is larger than {MAX_UPLOAD_BYTES // MEGABYTE} MB. Remove columns that are not needed, "
            "such as images."
        )
    return data


def _grids(data: bytes, wanted: Wanted) -> list[Grid]:
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return read_workbook(data)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"this is {kind}. Use xlsx, CSV, TSV, JSON or JSONL.")
    text, notes = decode(data)
    if not text.strip():
        raise InputError("the file is empty. Check that it was saved.")
    if _FENCE.match(text):
        text = text.rstrip().removesuffix("```")
    opening = _JSON_OPENING.match(text)
    grids = read_json(text, opening.end(), wanted) if opening else [read_delimited(text, wanted)]
    return [replace(grid, notes=notes + grid.notes) for grid in grids]
