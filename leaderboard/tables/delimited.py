"""CSV and TSV. The separator is the one that splits some line into the wanted headers."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from leaderboard.errors import InputError
from leaderboard.tables.columns import Wanted
from leaderboard.tables.model import MAX_COLUMNS, MAX_ROWS, MAX_TITLE_ROWS, MAX_UPLOAD_BYTES, Grid, check_extent
from leaderboard.tables.values import whole_number
from leaderboard.text import counted, listed

_SEPARATORS = {"\t": "tab", ",": "comma", ";": "semicolon", "|": "vertical bar"}
_LINE = re.compile(r"(?!\Z)[^\r\n]*+(?:\r{0,2}\n|\r|\Z)")
_PLAIN_LINE = re.compile(r"(?!\Z).*+\n?")
_HEADER_CHARS = 20_000
_ADVICE = "Put the whole text in double quotes and double the quotes inside it, or use JSONL."


class _UnpairedQuotes(InputError):
    pass


@dataclass(frozen=True)
class Layout:
    separator: str
    offset: int
    line: int
    header: list[str]
    named: bool


def read_delimited(text: str, wanted: Wanted) -> Grid:
    layout = find_layout(text, wanted)
    if not layout.named and (len(layout.header) != 2 or whole_number(layout.header[0]) is None):
        raise wanted.not_found(layout.header, rows=len(list(islice(_lines(text), MAX_TITLE_ROWS + 2))))
    # A space after the separator is part of the answer, unless the header and the first row both have one.
    opening = [line for line in islice(_lines(text, layout.offset), 10) if line.strip()][:2]
    following = "".join(line.partition(layout.separator)[2][:1] for line in opening)
    spaced = layout.separator != "\t" and following in ("  ", ' "')
    notes = []
    try:
        records = dict(_wanted_cells(_split_rows(_lines(text, layout.offset), layout, spaced=spaced), layout, wanted))
    except _UnpairedQuotes:
        if not (records := _unquoted(text, layout)):
            raise
        notes.append("its cells are not quoted, so every quotation mark was kept as text.")
    if short := _short_rows(records, layout):
        notes.append(f"the last cells are missing at {listed(short)} and were read as empty.")
    rows, places = list(records.values()), list(records)
    if "_x000D_" in text:
        # A workbook's escape for a carriage return, which pandas carries into the files it converts.
        rows = [[re.sub(r"_x000D_\r?\n", "\r\n", cell) for cell in row] for row in rows]
    if layout.named:
        return Grid(rows[1:], places[1:], header=rows[0], notes=tuple(notes))
    return Grid(rows, places, notes=tuple(notes))


def delimited_records(
    lines: Iterable[str], layout: Layout, wanted: Wanted
) -> Iterator[tuple[dict[str, object], list[str]]]:
    """Row by row, each with the header. A short row is refused, since it would be a case that lost its end."""
    rows = _split_rows(lines, layout)
    _, header = next(rows)
    for place, cells in rows:
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise InputError(f"{place} has {len(cells)} cells under {len(header)} columns. Get the file again.")
        if cells != header:
            yield wanted.renamed(header, cells), header


def _lines(text: str, offset: int = 0) -> Iterator[str]:
    """Most files have only line feeds, and are split several times as fast without the full pattern."""
    pattern = _LINE if "\r" in text else _PLAIN_LINE
    return (match[0] for match in pattern.finditer(text, offset))


def find_layout(text: str, wanted: Wanted) -> Layout:
    """The header, or else the line most like one, to show in the refusal."""
    best, best_rank = Layout(",", 0, 1, [], False), (False, 0, False, 0)
    first = True
    for line, match in enumerate(islice(_LINE.finditer(text), MAX_TITLE_ROWS + 1), start=1):
        head = text[match.start() : match.start() + _HEADER_CHARS]
        for separator in _SEPARATORS:
            cells = next(csv.reader(_lines(head), delimiter=separator, skipinitialspace=True), [])[: MAX_COLUMNS + 1]
            fits, named = wanted.fit(cells)
            numbered = first and len(cells) > 1 and whole_number(cells[0]) is not None
            rank = (fits, named, numbered, len(cells) if first or named else 0)
            if rank > best_rank:
                best, best_rank = Layout(separator, match.start(), line, cells, fits), rank
        if best.named:
            break
        first = first and not match[0].strip()
    return best


def _split_rows(
    lines: Iterable[str], layout: Layout, *, quotes: bool = True, spaced: bool = False
) -> Iterator[tuple[str, list[str]]]:
    """Each row that is not blank, with its place, from the header on."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_UPLOAD_BYTES))
    reader = csv.reader(
        (_unless_huge(line, layout.separator) for line in lines),
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=spaced,
        strict=True,
    )
    line, kept = layout.line, 0
    try:
        for seen, row in enumerate(reader):
            if any(cell.strip() for cell in row):
                check_extent(kept, len(row))
                kept += 1
                yield f"line {line}", row
            elif seen - kept > MAX_ROWS:
                check_extent(seen, 0)
            line = layout.line + reader.line_num
    except csv.Error:
        raise _UnpairedQuotes(f"the quotes in the row at line {line} do not pair up. {_ADVICE}") from None


def _wanted_cells(
    records: Iterator[tuple[str, list[str]]], layout: Layout, wanted: Wanted
) -> Iterator[tuple[str, list[str]]]:
    """Empties the named columns that nobody asked for, which would be most of a VLMEvalKit file's memory."""
    kept = {0}.union(*wanted.candidates(layout.header).values())
    unwanted = {at for at, name in enumerate(layout.header) if layout.named and name.strip() and at not in kept}
    yield from islice(records, 1)
    for place, row in records:
        yield place, ["" if at in unwanted else cell for at, cell in enumerate(row)]


def _unless_huge(line: str, separator: str) -> str:
    """Refuses a line of millions of cells before the csv module builds them."""
    if len(line) > 1_000_000 and line.count(separator) > 1_000_000:
        check_extent(0, line.count(separator))
    return line


def _unquoted(text: str, layout: Layout) -> dict[str, list[str]]:
    """The rows of a TSV that a script joined with tabs, where a cell may open with a quotation. Empty if in doubt."""
    records = dict(_split_rows(_lines(text, layout.offset), layout, quotes=False)) if layout.separator == "\t" else {}
    regular = all(len(row) == len(layout.header) and not row[0].startswith('"') for row in records.values())
    opened = (cell for row in records.values() for cell in row if cell.startswith('"'))
    escaped = any('""' in cell or '\\"' in cell or cell.count('"') % 2 for cell in opened)
    return records if regular and not escaped else {}


def _short_rows(records: dict[str, list[str]], layout: Layout) -> list[str]:
    """Where rows lack their last cells. A row whose width shows a text that was split is refused."""
    first, *others = records.values()
    width, all_alike = len(first), len(set(map(len, others))) == 1
    named = max((at + 1 for at, cell in enumerate(layout.header) if cell.strip()), default=0)
    for place, row in islice(records.items(), 1, None):
        if len(row) > width and (any(row[width:]) or not all_alike):
            cause = f"a {_SEPARATORS[layout.separator]} in its text is outside quotes"
        elif len(row) < named and whole_number(row[0]) is None:
            cause = "a line break in the text above it is outside quotes, or the row is cut off"
        else:
            continue
        cells = counted(len(row), "cell")
        raise InputError(f"{place} has {cells} where the first row has {width}: probably {cause}. {_ADVICE}")
    return [place for place, row in records.items() if len(row) < named]
