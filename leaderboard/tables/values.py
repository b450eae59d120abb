"""Text and numbers out of cells, which may hold the objects that APIs return."""

import ast
import contextlib
import json
import math
import re
import unicodedata
from datetime import date, time, timedelta

_LONGEST_NUMBER = 64
_WHOLE = re.compile(r"([+-]?[0-9]{1,18})(?:\.0+|,0{1,2})?")
_DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_SAVETXT = re.compile(r"[0-9]\.[0-9]+[eE]\+[01][0-9]")
_WRAPPERS = ("body", "choices", "message", "output", "content", "text")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")


def cell_text(cell: object) -> str | None:
    """A text, number or time as a text file would hold it. None for anything else."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell) if isinstance(cell, str | int | float | date | time | timedelta) else None


def whole_number(text: str) -> int | None:
    """Reads "2", " 2 " and "2.0", as spreadsheets and pandas write an integer."""
    text = _number_text(text)
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    return int(float(text)) if _SAVETXT.fullmatch(text) and float(text).is_integer() else None


def number(text: str) -> float | None:
    """A finite number. "1,5" is 1.5, but "1,500" could be two numbers and so is none."""
    text = _number_text(text)
    if _MAYBE_THOUSANDS.fullmatch(text):
        return None
    text = text.replace(",", ".")
    return float(text) if _DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None


def printed_value(text: str) -> object:
    """The value that a script printed into a cell, as JSON or as Python. None if the text is neither."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text.strip())
    return None


def _number_text(text: str) -> str:
    text = text.strip().strip("\ufeff\u200b").removeprefix("'")
    if len(text) > _LONGEST_NUMBER or not all(char.isdecimal() for char in text if char.isnumeric()):
        return ""
    return unicodedata.normalize("NFKC", text).replace("−", "-")


def completion_text(value: object) -> str | None:
    """The one text in a completion, a message or a list of one. None if there is no such text, or several."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        parts = [part for part in value if not (isinstance(part, dict) and part.get("type") in _REASONING_PARTS)]
        if all(isinstance(part, dict) and isinstance(part.get("text"), str) and "type" in part for part in parts):
            return "".join(part["text"] for part in parts)
        return completion_text(parts[0]) if len(parts) == 1 else None
    if isinstance(value, dict):
        if value.get("refusal") and not value.get("content"):
            return completion_text(value["refusal"])
        name = next((name for name in _WRAPPERS if name in value), None)
        # An object with a "text" among keys of its own may be the answer itself.
        if name and (
            len(value) == 1
            or name in ("body", "choices")
            or value.keys() & {"role", "finish_reason", "stop_reason", "object", "index"}
        ):
            return completion_text(value[name])
    return None


def conversation_text(value: object) -> str:
    """All the texts of a conversation, without its images."""
    if isinstance(value, dict):
        value = [value.get(name) for name in ("content", "text", "value")]
    if isinstance(value, list):
        return "\n".join(filter(None, map(conversation_text, value)))
    return value if isinstance(value, str) else ""
