"""A table in plain text, which the terminal, Markdown and LaTeX each write in their own way."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import pydantic_core

from leaderboard.tables.pieces import Pieces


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
