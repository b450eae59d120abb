"""Excel workbooks. This runs in the process that `unpacking` starts."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from leaderboard.errors import InputError
from leaderboard.tables.limits import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    MAX_UPLOAD_BYTES,
    MEGABYTE,
    TOO_MUCH_TEXT,
    check_extent,
)
from leaderboard.tables.values import cell_text

_REFERENCE = re.compile(r"([A-Za-z]{1,4})([0-9]{1,9})")
_MAX_TAGS = 5 * MAX_CELLS
_TOO_MANY_CELLS = f"its sheets span more than {MAX_CELLS:,} cells. Copy only the data into a new file."
_TOO_LARGE = f"it unpacks to more than {MAX_UNPACKED_BYTES // MEGABYTE} MB. Keep only the columns that are needed."


def sheets(data: bytes) -> Iterator[tuple[str, bool, list[tuple[int, int]], list[list[str | None]]]]:
    """Each sheet's name, whether it is hidden, the positions of formulas, and its rows."""
    try:
        measured, formulas = _survey(data)
        cells = 0
        with CalamineWorkbook.from_filelike(measured) as book:
            for sheet in book.sheets_metadata:
                if sheet.typ == SheetTypeEnum.WorkSheet:
                    rows = book.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
                    # Many sheets can be one part of the archive, which the survey counted once.
                    if (cells := cells + sum(map(len, rows))) > MAX_CELLS:
                        raise InputError(_TOO_MANY_CELLS)
                    hidden = sheet.visible != SheetVisibleEnum.Visible
                    yield sheet.name, hidden, sorted(formulas), [list(map(cell_text, row)) for row in rows]
    except (InputError, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException:  # A panic in calamine is not an Exception, and zipfile raises a dozen kinds.
        raise InputError("the workbook is damaged or cut off. Save it again, or use TSV or JSONL.") from None


def _survey(data: bytes) -> tuple[io.BytesIO, frozenset[tuple[int, int]]]:
    """Checks the limits. Gives a copy that holds only what was measured, and the positions of the formulas.

    Calamine allocates a sheet's whole rectangle and a copy of a shared text for each use, even for a file of a few
    kilobytes. Measuring first refuses such a file at once and says why.
    """
    survey, copy, tags = _Survey(), io.BytesIO(), 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive, zipfile.ZipFile(copy, "w") as measured:
        parts = {part.filename.replace("\\", "/"): part for part in archive.infolist()}
        if "xl/workbook.xml" not in map(str.lower, parts):
            if "_journal/start.json" in parts:
                raise InputError("this is Inspect's compressed log. Convert it with `inspect log convert --to json`.")
            raise InputError("this archive is not an xlsx workbook. Unpack it, or save the table as xlsx or CSV.")
        if sum(part.file_size for part in parts.values()) > MAX_UNPACKED_BYTES:
            raise InputError(_TOO_LARGE)
        for name in sorted(parts, key=lambda name: "sharedstrings" not in name.lower()):
            if not name.lower().endswith((".xml", ".rels")):
                continue
            with archive.open(parts[name]) as file:
                content = file.read(parts[name].file_size)
            if (tags := tags + content.count(b"<")) > _MAX_TAGS:
                raise InputError(_TOO_MANY_CELLS)
            if b"sheetData" in content or "sharedstrings" in name.lower():
                survey.read(content)
            measured.writestr(name, content)
    copy.seek(0)
    return copy, frozenset(survey.formulas)


@dataclass
class _Survey:
    """Follows the XML of the shared texts, then of each sheet. Cells that are formatted but empty cost nothing."""

    formulas: set[tuple[int, int]] = field(default_factory=set)
    shared_lengths: list[int] = field(default_factory=list)
    cells: int = 0
    text_bytes: int = 0
    row: int = 0
    column: int = 0
    height: int = 0
    width: int = 0
    in_sheet: bool = False
    shared_cell: bool = False
    in_shared_value: bool = False

    def read(self, content: bytes) -> None:
        self.row = self.column = self.height = self.width = 0
        self.in_sheet = False
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._element
        parser.CharacterDataHandler = self._text
        parser.StartDoctypeDeclHandler = self._doctype
        parser.Parse(content, True)
        self.cells += self.height * self.width
        if self.cells > MAX_CELLS:
            raise InputError(_TOO_MANY_CELLS)

    def _doctype(self, *_: object) -> None:
        raise ValueError("workbooks have no document type")

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        self.in_shared_value = tag == "v" and self.shared_cell
        if tag == "sheetData":
            self.in_sheet = True
        elif tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c":
            self.column += 1
            self.shared_cell = attributes.get("t") == "s"
            if "r" in attributes and self.in_sheet:
                self.row, self.column = _position(attributes["r"])
        elif tag in ("v", "is", "f") and self.in_sheet:
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)
            check_extent(self.height - 1, self.width)
            if tag == "f":
                self.formulas.add((self.row - 1, self.column - 1))
        elif tag == "si":
            self.shared_lengths.append(0)
        elif tag == "sst" and int(attributes.get("uniqueCount", 0)) > MAX_CELLS:
            raise InputError(_TOO_LARGE)

    def _text(self, text: str) -> None:
        if not self.in_sheet and self.shared_lengths:
            self.shared_lengths[-1] += len(text.encode())
        elif self.in_shared_value and text.strip():
            if not re.fullmatch(r"\s*[0-9]+\s*", text):  # Calamine would take the first text for it.
                raise ValueError("not the number of a shared text")
            self.text_bytes += self.shared_lengths[int(text)]
            if self.text_bytes > MAX_UPLOAD_BYTES:
                raise InputError(TOO_MUCH_TEXT)


def _position(reference: str) -> tuple[int, int]:
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise ValueError(reference)
    column = 0
    for letter in match[1].upper():
        column = column * 26 + ord(letter) - ord("A") + 1
    return int(match[2]), column
