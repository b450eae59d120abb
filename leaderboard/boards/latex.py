"""A table in LaTeX. It is plain ASCII and needs only booktabs, so that any engine compiles it whatever the names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from leaderboard.tables.writing import Contender, Heading, Pieces, TextCell, TextTable

_SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After a line's end, a bracket or a star would be read as an option of it.
    "[": "{[}",
    "*": "{*}",
    '"': "''",
    "`": "{`}",
    "‘": "{`}",
    "’": "'",
    "“": "{``}",
    "”": "''",
    "–": "--",
    "—": "---",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
}
_LETTERS = {"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ı": "i"}
_SYMBOLS |= {letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_SYMBOLS |= {letter: f"$\\{name}$" for letter, name in zip("αβγδεζηθικλμνξπρστφχψω", _GREEK.split(), strict=True)}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)

_MINUS = re.compile(r"(?<!\d)-(?=\d)")

NEEDS = "% Needs \\usepackage{booktabs}. With graphicx too, a wide table is scaled to fit.\n"
_SCALED = r"""\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
"""
_DOCUMENT = r"""\documentclass{article}
\usepackage{booktabs,graphicx}
\usepackage[margin=15mm]{geometry}
\pagestyle{empty}
\begin{document}
"""


def latex(table: TextTable) -> Pieces:
    caption = escape(f"{table.caption} {table.best}".strip()) + table.narrowing
    body = _float(table, r"\setlength{\tabcolsep}{4pt}", rf"\caption{{{caption}}}")
    return replace(body, head=NEEDS + body.head)


def with_notes(table: TextTable, label: str, notes: Iterable[str]) -> str:
    """With its caption above it, and notes below."""
    above = f"\n\\caption{{{escape(table.caption)}}}\\label{{tab:{label}}}\\smallskip"
    below = rf"\par\smallskip\parbox{{0.9\linewidth}}{{\footnotesize {escape(' '.join(notes))}}}"
    return _float(table, above, below, "footnotesize").text()


def _float(table: TextTable, above: str, below: str, detail_size: str = "scriptsize") -> Pieces:
    # Details get a column of their own, so that the figures before them line up.
    alignment = "".join(r"r@{\,}l" if one.detailed else "r" if one.numeric else "l" for one in table.headings)
    header = " & ".join(_spanning(one.name, 2) if one.detailed else escape(one.name) for one in table.headings)
    head = f"\\begin{{table*}}\n\\centering\\small{above}\n{_SCALED}\\begin{{tabular}}{{{alignment}}}\n"
    head += f"\\toprule\n{_groups(table)}{header} \\\\\n\\midrule\n"
    tail = f"\\bottomrule\n\\end{{tabular}}}}\n{below}\n\\end{{table*}}\n"
    rows = {name: _row(table.headings, cells, detail_size) for name, cells in table.rows.items()}
    return Pieces(head, rows, tail=tail)


def document(table: str) -> str:
    """A whole document around a table, to compile as it is."""
    return f"{_DOCUMENT}{table}\\end{{document}}\n"


@lru_cache(4096)
def escape(text: str) -> str:
    written = "".join(map(_character, unicodedata.normalize("NFC", " ".join(text.split()))))
    return re.sub("-(?=-)", "-{}", written) if "--" in text else written


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    # The standard fonts lack it. Its code point at least keeps two names apart.
    return f"{{[}}U+{ord(character):04X}]"


def _spanning(text: str, columns: int) -> str:
    return rf"\multicolumn{{{columns}}}{{c}}{{{escape(text)}}}"


def _groups(table: TextTable) -> str:
    """The line above the header, if there are groups, with a rule under each."""
    cells, rules, first = [], [], 1
    for group, members in table.groups():
        count = sum(2 if heading.detailed else 1 for heading in members)
        cells.append(_spanning(group, count))
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return f"{' & '.join(cells)} \\\\\n{' '.join(rules)}\n" if rules else ""


def _row(headings: Sequence[Heading], cells: Sequence[TextCell], detail_size: str) -> list[str | Contender]:
    pieces: list[str | Contender] = []
    for heading, cell in zip(headings, cells, strict=True):
        write = _figures if heading.numeric else escape
        text = write(cell.text)
        if cell.merit is None:
            pieces.append(text)
        else:
            pieces.append(Contender(heading.words, cell.merit, text, rf"\textbf{{{text}}}"))
        if heading.detailed:
            pieces.append(" &")
        if cell.detail:
            pieces.append(f" {{\\{detail_size} {write(cell.detail)}}}")
        pieces.append(" & ")
    return [*pieces[:-1], " \\\\\n"]


def _figures(text: str) -> str:
    """A hyphen is a minus sign where it starts a number, and otherwise a dash."""
    return _MINUS.sub("−", text).replace("-", "--").replace("−", "$-$")
