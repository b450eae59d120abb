"""What a caller asks of a file, and what it gets."""

from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard.errors import InputError


@dataclass(frozen=True)
class Column:
    """A wanted column. Headers match its name or a synonym whatever their case, spacing and punctuation."""

    name: str
    synonyms: tuple[str, ...] = ()
    required: bool = True


@dataclass(frozen=True)
class PickedTable:
    """`rows` are keyed by the names in `found`. `lines` says where each row stands in the file, for messages."""

    name: str
    rows: tuple[dict[str, str], ...]
    lines: tuple[str, ...]
    headers: tuple[str, ...]
    found: frozenset[str]
    notes: tuple[str, ...]


class AmbiguousColumn(InputError):
    """Each of the headers in `candidates` could be the wanted `column`."""

    def __init__(self, message: str, column: str, candidates: Sequence[str]) -> None:
        super().__init__(message)
        self.column = column
        self.candidates = tuple(candidates)


@dataclass(frozen=True)
class Grid:
    """The cells of a sheet or a text file, before any column is picked.

    `header` is None while it is still among the rows. `labels` are row names that stand outside the columns, such as
    the keys of a JSON object. `formulas` holds the (row, column) positions of computed cells.
    """

    rows: Sequence[Sequence[object]]
    places: Sequence[str]
    header: Sequence[str] | None = None
    labels: Sequence[object] | None = None
    sheet: str = ""
    hidden: bool = False
    formulas: frozenset[tuple[int, int]] = frozenset()
    notes: tuple[str, ...] = ()
