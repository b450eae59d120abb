"""From a file to its wanted columns. The content decides the format, never the file's extension."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import chardetng_py
import webencodings

from leaderboard.errors import InputError
from leaderboard.tables.columns import Wanted
from leaderboard.tables.compressed import ZIP, holds_records, read_workbook, records_as_json
from leaderboard.tables.delimited import read_delimited
from leaderboard.tables.json_tables import read_json, read_object
from leaderboard.tables.model import (
    MAX_BYTES_WITH_IMAGES,
    MAX_UPLOAD_BYTES,
    MEGABYTE,
    Column,
    Grid,
    PickedTable,
    Tabular,
)
from leaderboard.tables.picking import pick
from leaderboard.text import quoted

_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
    b"\x1f\x8b": "a gzip archive",
    b"%PDF": "a PDF",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"{\\rtf": "rich text",
    b"version https://git-lfs": "a Git LFS pointer, not the file itself",
}
_NOT_TEXT = "this is not a table, or its encoding is unknown or mixed. Save it as xlsx, or as CSV or JSONL in UTF-8."
_IMAGE_DATA = re.compile(rb";base64,[A-Za-z0-9+/=]{1000,}+")
_FENCE = re.compile(r"\s*+```")
# Comments and a Markdown fence may come before the first value.
_JSON_OPENING = re.compile(
    r"""(?:[\s\x1e]++|(?://|#|```)[^\r\n]*+){0,200}+(?=\{\s*+["'}]|\[\s*+(?:[\[\]{"]|[0-9]++\s*+,|null))"""
)


def read_table(
    source: Tabular, columns: Sequence[Column], *, choose: Mapping[str, str] | None = None, name: str | None = None
) -> PickedTable:
    """Reads xlsx, CSV, TSV, JSON, JSONL, Parquet, or a table in memory.

    `choose` maps a wanted column's name to the header, or the path into nested cells, that holds it.
    """
    path = path_of(source)
    name = name or (path.name if path else f"The {type(source).__name__}")
    wanted = Wanted(columns, choose or {})
    with naming(name):
        try:
            table = pick(_grids(path, wanted) if path else read_object(source, wanted), wanted, name)
        except RecursionError:
            raise InputError("its values are nested too deeply. Write one flat object for each row.") from None
    return replace(table, notes=tuple(f"{name}: {note}" for note in table.notes))


def path_of(source: Tabular) -> Path | None:
    """None for a table in memory."""
    return Path(source) if isinstance(source, str | os.PathLike) else None


@contextlib.contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts the file's name before the cause of a refusal."""
    try:
        yield
    except InputError as error:
        error.cause, error.args = f"{name}: {error.cause}", (f"{name}: {error}",)
        raise


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            data = None if path.stat().st_size > MAX_BYTES_WITH_IMAGES else file.read(MAX_BYTES_WITH_IMAGES + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}). Check the path.") from None
    if data and len(data) > MAX_UPLOAD_BYTES and not holds_records(data):
        data = _IMAGE_DATA.sub(b";base64,", data)
    if data is None or len(data) > (MAX_BYTES_WITH_IMAGES if holds_records(data) else MAX_UPLOAD_BYTES):
        raise InputError(
            f"the file is larger than {MAX_UPLOAD_BYTES // MEGABYTE} MB, or {MAX_BYTES_WITH_IMAGES // MEGABYTE} MB "
            "with its images. Remove columns that are not needed."
        )
    return data


def _decode(data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text, and a note that names its encoding unless that is UTF-8."""
    try:
        text, encoding = webencodings.decode(data, chardetng_py.detect(data, allow_utf8=True), errors="strict")
    except (UnicodeDecodeError, LookupError):
        raise InputError(_NOT_TEXT) from None
    if text[:4096].count("\0") > 2:
        raise InputError(_NOT_TEXT)
    if encoding.name == "utf-8":
        return text, ()
    accent = re.search(r"[^\0-\x7f]", text)
    start = max(accent.start() - 12, 0) if accent else 0
    example = quoted(text[start : start + 32])
    return text, (f"it is not UTF-8 and was read as {encoding.name}. If {example} looks wrong, save it as UTF-8.",)


def _grids(path: Path, wanted: Wanted) -> list[Grid]:
    data = _content(path)
    if holds_records(data):
        return read_json(records_as_json(data), 0, wanted)
    if data.startswith(ZIP):
        return read_workbook(data)
    for signature, kind in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"this is {kind}. Use xlsx, CSV, TSV, JSON, JSONL or Parquet.")
    text, notes = _decode(data)
    del data  # It may be 100 MB.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    if not text or text.isspace():
        raise InputError("the file is empty. Check that it was saved.")
    if _FENCE.match(text):
        text = text.rstrip().removesuffix("```")
    opening = _JSON_OPENING.match(text)
    grids = read_json(text, opening.end(), wanted) if opening else [read_delimited(text, wanted)]
    return [replace(grid, notes=notes + grid.notes) for grid in grids]
