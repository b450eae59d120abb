"""Writing a table: as CSV that a spreadsheet opens without running anything, or as text to read."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pydantic_core

_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff\u200b]*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text that looks like a formula gains a leading apostrophe, so a lossless export must use JSONL instead."""
    return "".join(csv_line(row) for row in (header, *rows))


def file_content(name: str, text: str) -> bytes:
    """Excel reads a CSV file as UTF-8 only if it starts with a byte order mark."""
    return text.encode("utf-8-sig" if name.endswith(".csv") else "utf-8")


def csv_line(row: Iterable[object]) -> str:
    # The writer quotes only the line ends that it is told to write, so it is told both.
    output = io.StringIO()
    csv.writer(output, lineterminator="\r\n").writerow(map(_cell, row))
    return output.getvalue().removesuffix("\r\n") + "\n"


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    text = str(value)
    if isinstance(value, int | float) or _NUMBER.fullmatch(text):
        return text
    return f"'{text}" if _FORMULA.match(text) else text


@dataclass(frozen=True)
class Contender:
    """A cell that is written as `best` if no row in the file has a higher value in its column."""

    column: str
    value: float
    plain: str
    best: str


@dataclass(frozen=True)
class Pieces:
    """A file as a head, its rows by id and a tail. The static export joins the same pieces in the browser.

    No row's pieces depend on which other rows there are.
    """

    head: str
    rows: Mapping[str, Sequence[str | Contender]]
    joint: str = ""
    tail: str = ""

    def text(self) -> str:
        tops: dict[str, float] = {}
        for piece in (piece for row in self.rows.values() for piece in row if isinstance(piece, Contender)):
            tops[piece.column] = max(piece.value, tops.get(piece.column, piece.value))

        def written(piece: str | Contender) -> str:
            if isinstance(piece, str):
                return piece
            return piece.best if piece.value == tops[piece.column] else piece.plain

        return self.head + self.joint.join("".join(map(written, row)) for row in self.rows.values()) + self.tail


@dataclass(frozen=True)
class Heading:
    """Neighbours with the same `group` stand under it together. A `detailed` column has figures with details."""

    name: str
    group: str = ""
    numeric: bool = True
    detailed: bool = False

    @property
    def words(self) -> str:
        return f"{self.group} {self.name}".strip()


@dataclass(frozen=True)
class TextCell:
    """`detail` follows the text, as an interval does. A cell with a `merit` competes to be the best of its column."""

    text: str
    detail: str = ""
    merit: float | None = None

    @property
    def words(self) -> str:
        return f"{self.text} {self.detail}".strip()


class Figure(Protocol):
    @property
    def value(self) -> float | None: ...
    @property
    def interval(self) -> tuple[float, float] | None: ...


def figure_cell(figure: Figure, digits: int = 2, end_digits: int = 1) -> TextCell:
    interval = ", ".join(f"{end:z.{end_digits}f}" for end in figure.interval or ())
    return TextCell("-" if figure.value is None else f"{figure.value:z.{digits}f}", interval and f"[{interval}]")


@dataclass(frozen=True)
class TextTable:
    """`rows` go by id. `best` is the caption's sentence on bold cells, for the formats that have them."""

    headings: Sequence[Heading]
    rows: Mapping[str, Sequence[TextCell]]
    caption: str
    narrowing: str = ""
    best: str = ""

    def groups(self) -> list[tuple[str, list[Heading]]]:
        return [(group, list(members)) for group, members in itertools.groupby(self.headings, lambda one: one.group)]

    def lines(self) -> list[list[str]]:
        """The header, then the rows."""
        return [[one.words for one in self.headings], *([cell.words for cell in row] for row in self.rows.values())]


def json_text(content: object) -> str:
    """The standard library indents in Python, which is too slow for an export."""
    return pydantic_core.to_json(content, indent=2).decode() + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_<>|&~$!\[\]]|:(?=//))", r"\\\1", " ".join(text.split()))


def markdown(table: TextTable) -> Pieces:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    def row(cells: Sequence[TextCell]) -> str:
        pairs = zip(table.headings, cells, strict=True)
        return line([cell.words if heading.numeric else markdown_text(cell.words) for heading, cell in pairs])

    header = line([markdown_text(heading.words) for heading in table.headings])
    rule = line(["--:" if heading.numeric else "---" for heading in table.headings])
    rows = {name: [row(cells)] for name, cells in table.rows.items()}
    return Pieces(header + rule, rows, tail=f"\n{markdown_text(table.caption)}{table.narrowing}\n")
