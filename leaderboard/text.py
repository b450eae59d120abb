"""How counts, lists, figures and names are written in messages."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def counted(count: float, noun: str) -> str:
    """As in "1 call", "3,060 calls" or "1.5 points"."""
    figure = f"{count:,}" if isinstance(count, int) else f"{count:,g}"
    return f"{figure} {noun}" if count == 1 else f"{figure} {noun}s"


def listed(values: Iterable[object], *, limit: int = 8, last: str = "and") -> str:
    """The values as in "2, 3 and 4", or past `limit` as in "2, 3 and 9 more"."""
    words = [str(value) for value in values]
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def quoted(text: str, *, limit: int = 40) -> str:
    """A user's text, short and on one line, with no control character that a terminal would obey."""
    shown = "".join(char if char.isprintable() else " " for char in text[:limit])
    return f'"{shown}{"…" if len(text) > limit else ""}"'


@lru_cache(16_384)  # A large board writes the same thousands of figures for every visitor.
def formatted(value: float | None, digits: int = 2, signed: bool = False) -> str:
    """A figure with a real minus sign, at which a line does not break. Zero has no sign, and unknown is a dash."""
    if value is None:
        return "–"
    rounded = round(value, digits) + 0.0
    sign = "+" if signed and rounded else ""
    return f"{rounded:{sign},.{digits}f}".replace("-", "−")


def signed(value: float | None, digits: int = 1) -> str:
    return formatted(value, digits, signed=True)


def figure_words(
    value: float | None, interval: tuple[float, float] | None, digits: int = 1, signed: bool = True
) -> str:
    """As in "+4.2 (95% interval −0.3 to +8.7)"."""
    figure, *ends = (formatted(one, digits, signed) for one in (value, *(interval or ())))
    return f"{figure} (95% interval {' to '.join(ends)})" if ends else figure


def name_key(name: str) -> str:
    """A name without case or punctuation, so that "gpt4o" is "GPT-4o". A size keeps its point: 1.5B is not 15B."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(re.findall(r"[^\W_]|(?<=\d)\.(?=\d+b)", folded))


def search_key(text: str) -> str:
    """As `name_key`, for finding a part of a name, which may end in the middle of a size."""
    return name_key(text).replace(".", "")
