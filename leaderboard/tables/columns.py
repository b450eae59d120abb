"""Which header, or which path into nested cells such as `choices.turns.content`, means which wanted column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from leaderboard.errors import InputError
from leaderboard.tables.model import MAX_TITLE_ROWS, Column, Grid, MissingColumn
from leaderboard.text import listed, quoted

_LONGEST_HEADER = 200
_OFFERED_PATHS = 40
_OFFERED_ITEMS = 3
_LONGEST_PATH = 200


def key(header: object) -> str:
    """A header without case, spacing, punctuation or the ".1" that pandas adds to a repeated one."""
    if not isinstance(header, str) or len(header) > _LONGEST_HEADER:
        return ""
    return re.sub(r"\.[0-9]$|[\W_]", "", unicodedata.normalize("NFKC", header).casefold())


def path_parts(path: str) -> list[str]:
    """The parts of "choices.0.text" or "choices[0].text"."""
    return re.findall(r"[^.\[\]]+", path) or [path]


def unique_names(header: Sequence[str]) -> tuple[str, ...]:
    """The headers as a user can name them: a repeated one is numbered."""
    seen: Counter[str] = Counter()
    names = []
    for cell in header:
        name = cell.strip().encode(errors="replace").decode()
        seen[name] += 1
        names.append(f"{name} ({seen[name]})" if name and seen[name] > 1 else name)
    return tuple(names)


@dataclass(frozen=True)
class Wanted:
    columns: Sequence[Column]
    chosen: Mapping[str, str]

    @cached_property
    def _tiers(self) -> dict[str, list[set[str]]]:
        """The keys of each column, best first. A synonym does not claim what is another wanted column's own name."""
        names = {key(column.name) for column in self.columns}
        return {
            column.name: [
                {key(column.name)} | (set(map(key, column.synonyms)) - names),
                *({key(fallback)} for fallback in column.fallbacks),
            ]
            for column in self.columns
        }

    @cached_property
    def paths(self) -> list[str]:
        """The chosen names and the fallbacks that could lead into a nested cell."""
        names = [*self.chosen.values(), *(name for column in self.columns for name in column.fallbacks)]
        return [name.strip() for name in names if len(path_parts(name)) > 1]

    @property
    def pair(self) -> list[str]:
        """The header of a table that has only keys and values."""
        return [self.chosen.get(column.name, column.name) for column in self.columns[:2]]

    def candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """For each wanted column, the positions that could hold it."""
        keys, names = [key(cell) for cell in header], unique_names(header)
        picked = {
            column: [at for at, name in enumerate(names) if name == choice.strip()]
            or [at for at, cell in enumerate(keys) if cell and cell == key(choice)]
            for column, choice in self.chosen.items()
        }
        taken = {at for positions in picked.values() for at in positions}
        free = [(at, cell) for at, cell in enumerate(keys) if at not in taken]

        def innermost(column: Column, at: int) -> int:
            """A cell in which a fallback leads to something is only the wrapping."""
            inside = (
                names.index(path) for path in column.fallbacks if path in names and path.startswith(f"{names[at]}.")
            )
            return next(inside, at)

        def best(column: Column) -> list[int]:
            found = (
                [innermost(column, at) for at, cell in free if cell in tier]
                for tier in self._tiers[column.name]
                if not tier.isdisjoint(keys)
            )
            return next(filter(None, found), [])

        return {column.name: picked[column.name] if column.name in picked else best(column) for column in self.columns}

    def missing(self, header: Sequence[str]) -> list[str]:
        found = self.candidates(header)
        return [one.name for one in self.columns if (one.required or one.name in self.chosen) and not found[one.name]]

    def fit(self, header: Sequence[str]) -> tuple[bool, int]:
        """Whether a row will do as the header, and how many wanted columns it names."""
        named = sum(map(bool, self.candidates(header).values()))
        return named > 0 and not self.missing(header), named

    def renamed(self, header: Sequence[str], cells: Sequence[object]) -> dict[str, object]:
        """The wanted cells of one row, under the columns' own names."""
        if self.missing(header):
            raise self.not_found(header)
        found = self.candidates(header)
        if repeated := [name for name, places in found.items() if len(places) > 1]:
            raise InputError(f"more than one column could be {repeated[0]}. Keep one of them.")
        return {name: cells[places[0]] for name, places in found.items() if places}

    def not_found(self, header: Sequence[str], offered: Sequence[str] = (), rows: int = 0) -> MissingColumn:
        missing = self.missing(header) or [column.name for column in self.columns]
        names = [quoted(self.chosen.get(name, name)) for name in missing]
        present = offered or [name for name in unique_names(header) if name]
        has = f" The file has {listed((quoted(name, limit=80) for name in present), limit=40)}." if present else ""
        if rows > MAX_TITLE_ROWS + 1 and not self.fit(header)[1]:
            has += f" At most {MAX_TITLE_ROWS} rows may stand above the header: remove any more."
        cause = f"no column is named {listed(names, last='or')}.{has}"
        return MissingColumn(cause, f"Put {listed(names)} in the header.", missing, present)


def with_paths(grid: Grid, wanted: Wanted) -> Grid:
    """The grid with one more column for each wanted path that leads to something."""
    header = list(grid.header or [])
    added = {}
    for path in wanted.paths:
        head, *rest = path_parts(path.removeprefix(f"{grid.sheet}."))
        if path not in header and head in header:
            cells = [follow(cell, rest) for cell in grid.column(header.index(head))]
            if any(cell is not None for cell in cells):
                added[path] = cells
    if not added:
        return grid
    padded = ([*row, *[None] * len(header)][: len(header)] for row in grid.rows)
    rows = [[*row, *cells] for row, *cells in zip(padded, *added.values(), strict=True)]
    return replace(grid, header=[*header, *added], rows=rows)


def choosable_names(grid: Grid) -> list[str]:
    """The names that a user could choose: each header, or the paths to the texts in its first cell."""
    first = grid.rows[0] if grid.rows else ()
    names: list[str] = []
    for at, name in enumerate(unique_names(grid.header or [])):
        names += list(islice(_leaves(name, first[at] if at < len(first) else None), _OFFERED_PATHS)) or [name]
    return [name for name in dict.fromkeys(names) if name]


def follow(value: object, path: list[str]) -> object:
    """None where the path leads nowhere. Several items stay a list, so that none of them is picked unasked."""
    if not path:
        return value
    if isinstance(value, dict):
        return follow(value.get(path[0]), path[1:])
    if not isinstance(value, list):
        return None
    if re.fullmatch("-?[0-9]{1,6}", path[0]):
        at = int(path[0])
        return follow(value[at], path[1:]) if -len(value) <= at < len(value) else None
    found = [follow(item, path) for item in value]
    if all(item is None for item in found):
        return None
    return found[0] if len(found) == 1 else found


def _leaves(path: str, value: object) -> Iterator[str]:
    if len(path) > _LONGEST_PATH:
        return
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _leaves(f"{path}.{name}", child)
    elif isinstance(value, list):
        for at, child in enumerate(value[:_OFFERED_ITEMS]):
            yield from _leaves(path if len(value) == 1 else f"{path}.{at}", child)
    else:
        yield path.encode(errors="replace").decode()
