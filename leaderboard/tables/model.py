"""What a caller asks of a file, and what it gets. docs/reference/files.md states the same limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from leaderboard.errors import InputError, Remedy
from leaderboard.tables.values import whole_number

MEGABYTE = 1024 * 1024
MAX_UPLOAD_BYTES = 100 * MEGABYTE
MAX_BYTES_WITH_IMAGES = 500 * MEGABYTE
MAX_UNPACKED_BYTES = 200 * MEGABYTE
MAX_UNPACKING_BYTES = 800 * MEGABYTE
MAX_UNPACKING_SECONDS = 60
MAX_ROWS = 100_000
MAX_COLUMNS = 1_000
MAX_CELLS = 2_000_000
MAX_TITLE_ROWS = 100
# A file's path, a mapping, or rows. A DataFrame is an Iterable too, so pandas need not be imported for the type.
Tabular = str | Path | Mapping[Any, Any] | Iterable[Any]


def check_extent(rows: int, columns: int) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(f"the table spans more than {limit:,} {unit}. Copy only the data into a new file.")


@dataclass(frozen=True)
class Column:
    """A wanted column. Headers match its name or a synonym whatever their case, spacing and punctuation.

    Where none does, the first of the `fallbacks` that the file has is taken. These may be paths into nested cells.
    A `conversation` may be a list of messages, whose texts are joined.
    """

    name: str
    synonyms: tuple[str, ...] = ()
    required: bool = True
    fallbacks: tuple[str, ...] = ()
    conversation: bool = False


@dataclass(frozen=True)
class PickedTable:
    """`rows` are keyed by the names in `found`. `lines` says where each row stands in the file, for messages."""

    name: str
    rows: tuple[dict[str, str], ...]
    lines: tuple[str, ...]
    headers: tuple[str, ...]
    found: frozenset[str]
    notes: tuple[str, ...]

    @cached_property
    def indexes(self) -> list[int | None]:
        """Each row's "index", where that is a whole number."""
        return [whole_number(row.get("index", "")) for row in self.rows]

    @cached_property
    def numbered(self) -> bool:
        return any(index is not None for index in self.indexes)

    def stated(self, column: str) -> set[str]:
        """The distinct texts in a column, if the file has it."""
        return {" ".join(row.get(column, "").split()) for row in self.rows} - {""}


class AmbiguousColumn(InputError):
    """Each of the headers in `candidates` could be the wanted `column`."""

    def __init__(self, message: str, column: str, candidates: Sequence[str], remedy: Remedy | None = None) -> None:
        super().__init__(message, remedy)
        self.column = column
        self.candidates = tuple(candidates)


class MissingColumn(InputError):
    """The wanted `columns` are absent or hold no text. `present` are the headers and paths that the file does have."""

    def __init__(self, cause: str, advice: str, columns: Sequence[str], present: Sequence[str]) -> None:
        super().__init__(cause, Remedy(advice, advice))
        self.columns = tuple(columns)
        self.present = tuple(present)


@dataclass(frozen=True)
class Grid:
    """The cells of a sheet or a text file, before any column is picked.

    `header` is None while it is still among the rows. `labels` are row names that stand outside the columns, such as
    the keys of a JSON object. `formulas` holds the place and the column of each computed cell.
    """

    rows: Sequence[Sequence[object]]
    places: Sequence[str]
    header: Sequence[str] | None = None
    labels: Sequence[object] | None = None
    sheet: str = ""
    hidden: bool = False
    formulas: frozenset[tuple[str, int]] = frozenset()
    notes: tuple[str, ...] = ()

    def column(self, at: int) -> list[object]:
        """None stands for the cells that a short row lacks."""
        return [row[at] if at < len(row) else None for row in self.rows]
