"""CSV that a spreadsheet opens without running anything."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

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
