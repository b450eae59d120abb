"""Reads a judge's verdict and scores. Decoration is ignored, its own last statement counts, and nothing is guessed.

Every pattern looks at a bounded stretch around a fixed word, so time is linear in the reply's length.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from leaderboard.creation.markers import bare_text
from leaderboard.creation.quotations import Attribution, Claim

# Raise it whenever a reply could read differently, here or through the markers: stored scores are then derived again.
READING_RULES = 3
# A judge that repeats itself without end is read from its last statements.
_MOST_STATEMENTS = 200

_ENTITIES = {"&gt;": ">", "&lt;": "<", "&#62;": ">", "&#60;": "<", "&nbsp;": " ", "&quot;": '"'}
_SYMBOLS = {
    **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", ""),
    **dict.fromkeys("\xa0\u2009\u202f\u3000", " "),
    **dict.fromkeys("“”„«»「」", '"'),
    **dict.fromkeys("–—", "–"),
    **{"≫": ">>", "≪": "<<", "⟦": "[[", "⟧": "]]", "【": "[", "】": "]", "’": "'", "‘": "'", "⁄": "/"},
}
_SYMBOL = re.compile(f"[{''.join(_SYMBOLS)}]")
_HTML = re.compile(r"</?(?:b|i|u|p|em|strong|span|div|code|mark|br|li|td|tr|h[1-6])(?: [a-z-]+=[^<>]{0,80}| ?/)?>")
_FENCED = re.compile(r"(?<=\n) {0,8}```[a-z]*\r?(\n[^`]{1,2000}+)```")
_INDENTED = re.compile(r"\n(?: {4,}+|\t)(?=[a-z])")
_LABEL_IN_CODE = re.compile(r"(?<!`)`([^`\n]{0,80}(?:verdict|score)[^`\n]{0,80}[0-9\]ab]\W?)`")
_FRACTION = re.compile(r"\\[dt]?frac\{([0-9.]{1,8})\}\{([0-9.]{1,8})\}")
_LATEX = re.compile(r"\\(?:gg|ll|gt|lt|approx|times|text[a-z]{0,2}|math[a-z]{2}|boxed|left|right|[,;!()])?")
_LATEX_SIGNS = {r"\gg": ">>", r"\ll": "<<", r"\gt": ">", r"\lt": "<", r"\approx": "≈", r"\times": "×"}

_WHO = r"(?:(?:assistant|response|answer|model) ?)?"
_COMPARISON = rf"{_WHO}([ab]) ?(> ?>|< ?<|==|[<>=]) ?{_WHO}([ab])"
_STRENGTH = {">>": 2, ">": 1, "=": 0, "==": 0, "<": -1, "<<": -2}
_SCALES = ([-2, -1, 0, 1, 2], [2, 1, 0, -1, -2])
_BRACKETED = re.compile(r"\[ ?\[([^\[\]]{0,60})(\] ?\]?)?")
_INSIDE = re.compile(rf"[\s\"']*{_COMPARISON}[\s\"'.]*")
_ATTEMPT = re.compile(rf"\s*(?:{_WHO}[a-z]\s*(?:[<>=≈≥≤~].*)?|tie|draw|n/a|none|unclear|verdict)\s*", re.DOTALL)
_LABEL = re.compile(r"verdict\"?(?: is(?: that)?)?(?P<colon> ?[:=|–-])?[\s\"'#>:]{0,20}")
_BARE = re.compile(rf"(?:\[ ?{_COMPARISON} ?\]|\(? ?{_COMPARISON}(?![\w']| ?[<>=?]))")
_FINAL_LABEL = re.compile(r"[\n.!\"][\W\d]*(?:my |the )?final ?$")
_OWN_LINE = re.compile(r"[\n\"][\W\d]*(?:my |the |overall )?$")
_LABEL_START = re.compile(r"(?P<final>final ?)?\Z")
# As in "My final verdict is that Assistant A is better: [[A>B]]".
_WORDS_AFTER_LABEL = re.compile(r"[^\n.]{0,100}[:(–-]\s*")
_QUOTE_OR_ASIDE_OPENS = re.compile(r"[\"'] ?\Z|\([^()\n]+\Z")
_HEDGE = re.compile(rf" ?(?:[,/|]|or) ?\[?{_COMPARISON}")
_ALTERNATIVE = re.compile(r"[\s,/|]*(?:or|and|to|vs\.?)?\s*")
_GOES_ON = re.compile(r" [a-z]")
_DISOWNED = re.compile(
    r"(?:\b(?:not|than|instead of) |\b(?:example(?: output)?|e\.g\.)[:,]? ?\"?(?:(?:my )?final verdict[^\n\[]{0,12})?"
    r"|\b(?:says?|said|writes?|wrote|contains?|includes?|ends with|claims?|text|line|string|demands?):? ?"
    r"[\"'](?:[^\"'\n]{0,30}verdict[^\"'\n]{0,8})?)$"
)

_KIND = r"(?:(?:final|overall|total) )?(?:visual ?)?(?:(?:factuality|alignment) ?)?"
# In "I give this response a score", the "a" is no side.
_SIDE_BEFORE = re.compile(
    r"(?:(?<!this )(?<!that )(?<!the )(?<!each )(?<!first )(?<!second )(?:response|assistant|answer) ?|\n[\W\d]{0,6})"
    rf"([ab])(?:'s)?[\s:–(-]{{0,6}}{_KIND}$"
)
_SCORE_START = re.compile(rf"(?:(?:response|assistant|answer) ?[ab](?:'s)?[\s:–(-]{{0,6}})?{_KIND}\Z")
_SCORE_LABEL = re.compile(
    r"score(?: (?:for|of) (?:response|assistant|answer) (?P<side>[ab])\b| ?\((?:response|assistant) (?P<aside>[ab])\))?"
    r"\)?(?: ?\((?:out of 10|0-10)\))?\"?(?: is)? ?(?P<colon>[:=|–]|- )?(?:[\s\"\[]|(?<=\n)>){0,20}"
)
_NUMBER = r"[0-9]{1,3}(?:\.[0-9]{1,20}|,[0-9]{1,2})?"
_FIGURE = re.compile(rf"{_NUMBER} ?(?:/|out of)|$")
_RANGE = r" ?(?:[-–+/=×→]|->|or|to) ?\(?[0-9]{1,3} ?(?:[/.][0-9]|\n|$)"
# Sums may lead up to the score, but one in brackets after "8/10" only explains it.
_WORKING = r"(?:(?![0-9.]{1,9} ?/ ?10 ?\()[0-9 .+/x×÷()-]{1,120}[=≈] ?){0,4}+"
_SCORE = re.compile(
    rf"{_WORKING}(?:[~≈] ?|approximately |about )?(?P<value>{_NUMBER})\]{{0,2}}"
    rf"(?: ?(?:points? )?(?:/|\(?out of) ?10(?:\.0+)?(?![0-9%]|[.,][0-9]|{_RANGE})"
    r"|(?: points?)?[.,;\"]{0,2} ?(?:[\n|]|$|\"?(?:response|assistant) ?[ab]))"
)


@dataclass(frozen=True)
class _Statement:
    start: int
    end: int
    value: int | None
    label: re.Match[str] | None


def read_preference(reply: str) -> int | None:
    """From B's side: 2 for B>>A down to -2 for A>>B. None if the judge's last verdict is missing or invalid."""
    text = _plain(reply)
    recent = _statements(text)[-_MOST_STATEMENTS:]
    statements = [found for found in recent if not _DISOWNED.search(_before(text, found.start))]
    last = Attribution(text).decisive(list(_claims(text, statements)))
    return None if last is None or _lists_options(text, statements, last) else statements[last].value


def read_factuality(reply: str) -> tuple[float, float] | None:
    """The scores of A and B out of 10. None unless the judge's last statement of each is valid."""
    text = _plain(reply)
    attribution, stated = Attribution(text), list(_scores(text))

    def score(side: str) -> float | None:
        claims = [claim for named, claim in stated if named == side]
        last = attribution.decisive(claims)
        return None if last is None else claims[last].value

    a, b = score("a"), score("b")
    return None if a is None or b is None else (a, b)


def _scores(text: str) -> Iterator[tuple[str, Claim]]:
    """Everything that is, or tries to be, a score of one side, in order."""
    for label in list(_SCORE_LABEL.finditer(text))[-_MOST_STATEMENTS:]:
        named = _SIDE_BEFORE.search(_before(text, label.start()))
        side = label["side"] or label["aside"] or (named and named[1])
        score = _SCORE.match(text, label.end())
        # Without a colon or a figure, the words are prose: "Response A's score is higher".
        if side and (score or label["colon"] or _FIGURE.match(text, label.end())):
            opening = _SCORE_START.search(text, max(label.start() - 64, 0), label.start())
            start = opening.start() if opening else label.start()
            value = float(score["value"].replace(",", ".")) if score else None
            full = bool(re.search("factuality|alignment", text[start : label.start()]))
            yield side, Claim(start, value if value is not None and value <= 10 else None, labelled=True, full=full)


def _plain(reply: str) -> str:
    """Lower case, without reasoning, Markdown, HTML, LaTeX or typographic variants."""
    text = bare_text(reply).lower()
    if not text.isascii():
        text = _SYMBOL.sub(lambda match: _SYMBOLS[match[0]], text)
    text = _HTML.sub("", text)
    if "&" in text:
        for entity, sign in _ENTITIES.items():
            text = text.replace(entity, sign)
    if "\\" in text:
        text = _FRACTION.sub(r"\1/\2", text.replace("\\n", "\n"))
        text = _LATEX.sub(lambda match: _LATEX_SIGNS.get(match[0], ""), text)
    if "`" in text:
        # Code may be a quotation, which must still show once the backticks are gone.
        text = _FENCED.sub(lambda code: code[1].replace("\n", "\n> "), text)
        text = _LABEL_IN_CODE.sub(r'"\1"', text)
    text = _INDENTED.sub("\n> ", text)  # Markdown's other form of code.
    for mark in "*_`${}":
        text = text.replace(mark, "")
    text = text.replace("\r", "\n").replace("\t", " ")
    return re.sub("  +", " ", text).strip()


def _before(text: str, at: int) -> str:
    """The text that leads up to a position. The start of the reply counts as the start of a line."""
    return text[at - 64 : at] if at >= 64 else "\n" + text[:at]


def _statements(text: str) -> list[_Statement]:
    """Everything that is, or tries to be, a verdict, in order."""
    labels = {label.end(): label for label in _LABEL.finditer(text)}
    found = {}
    for match in _BRACKETED.finditer(text):
        inside = _INSIDE.fullmatch(match[1]) if match[2] else None
        label = labels.get(match.start())
        # Matrices and wiki links use double brackets too.
        if inside or label or _ATTEMPT.fullmatch(match[1]) or (match.end() == len(text) and not match[2]):
            found[match.start()] = _Statement(match.start(), match.end(), _value(inside), label)
    loose = {}
    for at, label in labels.items():
        if at in found:
            continue
        before = _before(text, label.start())
        if bare := _BARE.match(text, at):
            statement = _Statement(at, bare.end(), None if _HEDGE.match(text, bare.end()) else _value(bare), label)
            if before.rstrip().endswith("final"):
                found[at] = statement
            elif _OWN_LINE.search(before):
                loose[at] = statement
        elif (label["colon"] or at == len(text)) and _FINAL_LABEL.search(before):
            found[at] = _Statement(at, at, None, label)
    # Judges also write "Verdict: A>B" under each criterion, so it counts only when nothing else does.
    if not found and len(loose) == 1:
        return list(loose.values())
    return [found[at] for at in sorted(found)]


def _claims(text: str, statements: list[_Statement]) -> Iterator[Claim]:
    """Each statement from its label on."""
    for previous, statement in zip([None, *statements], statements, strict=False):
        label = statement.label or _distant_label(text, statement, previous)
        opening = label and _LABEL_START.search(text, max(label.start() - 8, 0), label.start())
        start = opening.start() if opening else statement.start
        yield Claim(start, statement.value, labelled=bool(label), full=bool(opening and opening["final"]))


def _distant_label(text: str, statement: _Statement, previous: _Statement | None) -> re.Match[str] | None:
    """A label that words separate from its verdict."""
    if _QUOTE_OR_ASIDE_OPENS.search(_before(text, statement.start)):
        return None
    if previous and previous.start == previous.end:  # A label that had no verdict of its own.
        return previous.label
    labels = _LABEL.finditer(text, max(previous.end if previous else 0, statement.start - 120), statement.start)
    return next((label for label in labels if _WORDS_AFTER_LABEL.fullmatch(text, label.end(), statement.start)), None)


def _value(comparison: re.Match[str] | None) -> int | None:
    if comparison is None:
        return None
    left, sign, right = (part for part in comparison.groups() if part)
    return None if left == right else _STRENGTH[sign.replace(" ", "")] * (1 if left == "b" else -1)


def _lists_options(text: str, statements: list[_Statement], at: int) -> bool:
    """Whether a statement is part of the scale, repeated whole or cut off, or is one of two alternatives."""
    every = [statement.value for statement in statements]
    values, last = every[: at + 1][-6:], statements[at]
    if values[-5:] in _SCALES or any(every[at : at + 3] == scale[:3] for scale in _SCALES):
        return True
    if not last.label:
        # A sixth statement that repeats the first of a list is a verdict after the list.
        shuffled = set(values[-5:]) == set(_SCALES[0]) and values.count(last.value) == 1
        if shuffled or any(values[-length:] == scale[:length] for scale in _SCALES for length in (3, 4)):
            return True
    return any(_are_alternatives(text, *pair) for pair in pairwise(statements[max(at - 1, 0) : at + 2]))


def _are_alternatives(text: str, one: _Statement, other: _Statement) -> bool:
    between = text[one.end : min(other.start, one.end + 40)]
    opens_a_sentence = "\n" in between and not other.label and _GOES_ON.match(text, other.end)
    return one.value not in (None, other.value) and bool(_ALTERNATIVE.fullmatch(between)) and not opens_a_sentence
