"""Picks the sheet, the header row and the wanted columns out of a file's cells."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from leaderboard.errors import InputError
from leaderboard.tables.columns import Wanted, choosable_names, key, unique_names, with_paths
from leaderboard.tables.model import MAX_TITLE_ROWS, AmbiguousColumn, Column, Grid, MissingColumn, PickedTable
from leaderboard.tables.values import cell_text, completion_text, conversation_text, number, whole_number
from leaderboard.text import listed, quoted

_SURROGATE = re.compile("[\ud800-\udfff]")


def pick(grids: Sequence[Grid], wanted: Wanted, name: str) -> PickedTable:
    headed = [_with_row_labels(with_paths(_below_header(grid, wanted), wanted), wanted) for grid in grids]
    fitting = [grid for grid in headed if wanted.fit(grid.header or [])[0]]
    if not fitting and len(filled := [grid for grid in grids if grid.rows]) == 1:
        fitting = _bare_pairs(filled[0], wanted)
    searched = max((len(grid.rows) for grid in grids if grid.header is None), default=0)
    if not fitting and (searched > MAX_TITLE_ROWS or any(grid.header for grid in headed)):
        closest = max(headed, key=lambda grid: (wanted.fit(grid.header or []), bool(grid.header), len(grid.rows)))
        raise wanted.not_found(closest.header or [], choosable_names(closest), searched)
    tables = [(grid, table) for grid in fitting if (table := _table(grid, wanted, name)).rows]
    if not tables:
        raise InputError("the file has no rows of data. Check that it was saved in full.")
    tables = [(grid, table) for grid, table in tables if not grid.hidden] or tables
    if any(table.rows != tables[0][1].rows for _, table in tables):
        sheets = listed(quoted(grid.sheet) for grid, _ in tables)
        raise InputError(f"{sheets} each hold such a table, and they differ. Keep one of them in the file.")
    return tables[0][1]


def _text(cell: object) -> str | None:
    """None for a JSON list or object that is not a wrapped text."""
    text = cell_text(cell)
    return completion_text(cell) if text is None else text


def _texts(row: Sequence[object]) -> list[str]:
    return [_text(cell) or "" for cell in row]


def _below_header(grid: Grid, wanted: Wanted) -> Grid:
    """The grid below its header, or below the row most like one."""
    if grid.header is not None:
        return grid
    top = {at: cells for at, row in enumerate(grid.rows[: MAX_TITLE_ROWS + 1]) if any(cells := _texts(row))}
    if not top:
        return grid
    fits = {at: wanted.fit(cells) for at, cells in top.items()}
    at = next((at for at, fit in fits.items() if fit[0]), max(fits, key=fits.__getitem__))
    return replace(grid, header=top[at], rows=grid.rows[at + 1 :], places=grid.places[at + 1 :])


def _with_row_labels(grid: Grid, wanted: Wanted) -> Grid:
    """Row labels stand in for an absent first column: any for the index, and names for another that is required."""
    first = wanted.columns[0]
    if grid.labels is None or grid.header is None or wanted.candidates(grid.header)[first.name]:
        return grid
    named = any(whole_number(label) is None for label in _texts(grid.labels))
    if not (first.name == "index" or (first.required and named)):
        return grid
    rows = [[label, *row] for label, row in zip(grid.labels, grid.rows, strict=True)]
    return replace(grid, header=[first.name, *grid.header], rows=rows)


def _bare_pairs(grid: Grid, wanted: Wanted) -> list[Grid]:
    """Without a header, only rows of a whole number and one value leave no doubt."""
    names = [column.name for column in wanted.columns[:2]]
    rows = [cells for row in grid.rows if any(cells := _texts(row))] if grid.header is None else []
    if rows and wanted.fit(names)[0] and all(len(row) == 2 and whole_number(row[0]) is not None for row in rows):
        note = f"it has no header, so its columns were read as {listed(names)}."
        return [replace(grid, header=names, notes=(*grid.notes, note))]
    return []


def _table(grid: Grid, wanted: Wanted, name: str) -> PickedTable:
    header = grid.header or []
    candidates = wanted.candidates(header)
    present = [column for column in wanted.columns if candidates[column.name]]
    positions = {column.name: _position(grid, column, candidates[column.name]) for column in present}
    columns = [_column_texts(grid, column, positions[column.name]) for column in present]
    # Files that were joined end to end repeat their header.
    titles = [header[at].strip("\ufeff") for at in positions.values()]
    rows, lines, mended = [], [], []
    for place, *texts in zip(grid.places, *columns, strict=True):
        if any(not text.isascii() and _SURROGATE.search(text) for text in texts):
            texts = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
            mended.append(place)
        if any(map(str.strip, texts)) and [text.strip('\ufeff"') for text in texts] != titles:
            rows.append(dict(zip(positions, texts, strict=True)))
            lines.append(place)
    notes = [*grid.notes, *_doubts(grid, list(positions.values()), positions.get(wanted.columns[0].name))]
    if mended:
        notes.append(f"half a character (a lone surrogate) was replaced by \ufffd at {listed(mended)}.")
    headers = tuple(filter(None, unique_names(header)))
    return PickedTable(name, tuple(rows), tuple(lines), headers, frozenset(positions), tuple(notes))


def _column_texts(grid: Grid, column: Column, at: int) -> Iterator[str]:
    for cell, row, place in zip(grid.column(at), grid.rows, grid.places, strict=True):
        text = _text(cell)
        if text is None and not column.conversation:
            title = (grid.header or [])[at]
            inside = listed(quoted(path, limit=80) for path in choosable_names(Grid([[cell]], [place], [title])))
            cause = f"{quoted(title)} at {place} is a list or an object, with {inside}."
            raise MissingColumn(cause, "Put one text there.", [column.name], choosable_names(replace(grid, rows=[row])))
        yield conversation_text(cell) if text is None else text


def _position(grid: Grid, column: Column, candidates: list[int]) -> int:
    """The one candidate that can be meant. Empty columns and copies do not compete."""
    if len(candidates) == 1:
        return candidates[0]
    header = grid.header or []
    named = [at for at in candidates if key(header[at]) == key(column.name)]
    contents: dict[tuple[str, ...], int] = {}
    for at in [*named, *candidates]:
        cells = tuple(_texts(grid.column(at)))
        if any(cell.strip() for cell in cells):
            contents.setdefault(cells, at)
    rivals = {at: all(number(cell) is not None for cell in cells if cell.strip()) for cells, at in contents.items()}
    own_at = next((at for at in named if at in rivals), None)
    if own_at is not None:
        # Beside the column's own name, a synonym counts only if it too holds numbers, or too holds text.
        if not column.required:
            return own_at
        rivals = {at: numeric for at, numeric in rivals.items() if numeric == rivals[own_at]}
    if len(rivals) > 1:
        names = [unique_names(header)[at] for at in sorted(rivals)]
        message = f"the columns {listed(map(quoted, names))} could each be {quoted(column.name)}. Keep one of them."
        raise AmbiguousColumn(message, column.name, names)
    return next(iter(rivals), candidates[0])


def _doubts(grid: Grid, positions: list[int], key_at: int | None) -> Iterator[str]:
    """Text in a nameless column next to a wanted one may be the rest of a cell that was split at a separator."""
    header = grid.header or []
    beside = [grid.column(at + 1) for at in positions if at + 1 >= len(header) or not header[at + 1].strip()]
    if stray := [place for place, *cells in zip(grid.places, *beside, strict=True) if any(_texts(cells))]:
        yield f"text in a column without a name was left out at {listed(stray)}. Check that no cell was split in two."
    formulas = {place for place, at in grid.formulas if at in positions and at != key_at}
    if computed := [place for place in grid.places if place in formulas]:
        yield (
            f"a formula's result was read at {listed(computed)}. "
            'A workbook loses text that starts with "=": use TSV or JSONL to keep it.'
        )
