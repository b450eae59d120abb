"""Tells a judge's own statements from its quotations and asides, by where they stand in the reply.

An answer may hold a verdict of its own, and a judge that notices it will quote it. The text is in lower case.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

_LEAD_IN = 160
_QUOTATIONS = (
    re.compile(r'"(?<![\w"]")(?=\S)[^"]{1,1500}+(?<=\S)"(?!\w)'),
    re.compile(r"'(?<![\w']')(?=\S)(?:[^'\n]|(?<=\w)'(?=\w)){1,300}+(?<=\S)'(?!\w)"),
)
_JSON_KEY = re.compile(r'"[a-z ]{1,60}":')
# Brackets around nothing but a verdict are decoration.
_ASIDE = re.compile(
    r"\((?!\[)(?:[^()]|\([^()]{0,100}+\)){1,600}+\)|\[(?=[a-z]{2})(?:[^\[\]]|\[\[[^\[\]]{0,60}+\]\]){1,600}+\]"
)
_AN_ANSWER = r"\b(?:response|assistant|answer|piece|model)s?\b"
_NAMES_AN_ANSWER = re.compile(rf"{_AN_ANSWER}|\b[ab]'s|\bb\b")
# A line such as "Response B ends with this:" makes the next one a quotation.
_INTRODUCTION = re.compile(
    rf"{_AN_ANSWER} [ab](?:'s)?(?: (?!scor|verdict|evaluat|{_AN_ANSWER})[a-z]+){{1,8}}:\s*\n\W*$"
)
# Once the judge has had its say, so does any line that points to the next one, unless it announces a conclusion.
_POINTER = re.compile(r"(?P<line>[^\n]*(?::|\b(?:following|follows|below)\.))\s*\n\W*$")
_CONCLUDES = re.compile(r"verdict|scor|conclu|summar|final|decision|overall|therefore|revis|correct|reconsider")
_VERDICT_MID_SENTENCE = re.compile(r"\[\[[^\]]{0,60}\]\] [a-z]")
_SENTENCE_START = re.compile(r"(?s:.*)(?:\n|[.!?;|]\W|/ ?10\W|[\"0-9], \")")
_OPENING = re.compile(
    r"(?:^[\W\d]*|(?:,|\b(?:so|thus|therefore|hence|and)) (?=my|the|our))(?:(?:so|thus|therefore|hence),? )?"
    r"(?:(?:my|the|our) )?(?:(?:final|overall|revised|corrected|updated):? )*$"
)
_SECOND_THOUGHTS = re.compile(
    r"\W*(?:on (?:reflection|second thoughts?)|wait|actually|correction|i (?:change|revise|correct))\b"
)


class Voice(Enum):
    OWN = auto()  # Its label opens a sentence of the judge's.
    PASSING = auto()  # It stands inside a sentence, or has no label.
    SET_OFF = auto()  # It has a line to itself, in quotes, code or a block quotation. Judges set off their own too.
    ASIDE = auto()  # It stands in brackets or quotes inside a sentence.
    BORROWED = auto()  # It stands in quotes, in a sentence about one of the answers.


@dataclass(frozen=True)
class Claim:
    """A verdict or score from its label on. It is `full` if it has the label that the prompt asks for."""

    start: int
    value: float | None
    labelled: bool
    full: bool


class Attribution:
    def __init__(self, text: str) -> None:
        self._text = text
        self._quotations = [
            [match.span() for match in pattern.finditer(text) if not _JSON_KEY.match(text, match.start())]
            for pattern in _QUOTATIONS
        ]
        self._asides = [match.span() for match in _ASIDE.finditer(text)]

    def decisive(self, claims: Sequence[Claim]) -> int | None:
        """Which of the claims is the judge's last word. None if that is in doubt."""
        voices = [self.voice(claim) for claim in claims]
        spoken = False
        for at, claim in enumerate(claims):
            if voices[at] is Voice.OWN and spoken and self._pointed_to(claim.start):
                voices[at] = Voice.SET_OFF
            spoken = spoken or (voices[at] is Voice.OWN and claim.full and claim.value is not None)
        own = [at for at, voice in enumerate(voices) if voice is Voice.OWN]
        full = any(claims[at].full for at in own)
        # A short label also serves for each criterion, so several of them settle nothing.
        if not full and len(own) != 1:
            for accepted in ({Voice.OWN, Voice.PASSING, Voice.SET_OFF}, {Voice.ASIDE}):
                if found := [at for at, voice in enumerate(voices) if voice in accepted]:
                    labelled = [at for at in found if claims[at].full and claims[at].value is not None]
                    if not labelled or not all(map(self._about_an_answer, claims[labelled[-1] + 1 : found[-1] + 1])):
                        return found[-1]
                    return labelled[-1]
            return None
        for at in reversed(range(own[-1] + 1, len(claims))):
            lead_in = self._lead_in(claims[at].start)
            revises = voices[at] is Voice.PASSING and _SECOND_THOUGHTS.match(lead_in)
            if revises and not (
                self._about_an_answer(claims[at]) or _VERDICT_MID_SENTENCE.match(self._text, claims[at].start)
            ):
                return at
            outranks = claims[at].full and not full and voices[at] in (Voice.PASSING, Voice.SET_OFF)
            if (revises or outranks) and claims[at].value != claims[own[-1]].value:
                return None
        return own[-1]

    def voice(self, claim: Claim) -> Voice:
        at = claim.start
        quotation = min(filter(None, (_around(spans, at) for spans in self._quotations)), default=None)
        if enclosure := quotation or _around(self._asides, at):
            lead_in = self._lead_in(enclosure[0])
            if quotation and _NAMES_AN_ANSWER.search(lead_in) and not lead_in.rstrip().endswith(":"):
                return Voice.BORROWED
            alone = not re.search("[a-z]", self._line_before(at))
            return Voice.SET_OFF if alone and not _INTRODUCTION.search(self._before(at)) else Voice.ASIDE
        if _INTRODUCTION.search(self._before(at)) or self._line_before(at).lstrip().startswith(">"):
            return Voice.SET_OFF
        return Voice.OWN if claim.labelled and _OPENING.search(self._lead_in(at)) else Voice.PASSING

    def _pointed_to(self, at: int) -> bool:
        pointer = _POINTER.search(self._before(at))
        return bool(pointer and not (_CONCLUDES.search(pointer["line"]) or _SECOND_THOUGHTS.match(pointer["line"])))

    def _about_an_answer(self, claim: Claim) -> bool:
        return bool(_NAMES_AN_ANSWER.search(self._lead_in(claim.start)))

    def _before(self, at: int) -> str:
        return self._text[max(at - _LEAD_IN, 0) : at]

    def _line_before(self, at: int) -> str:
        return self._before(at).rpartition("\n")[2]

    def _lead_in(self, at: int) -> str:
        """The sentence up to a position."""
        before = self._before(at)
        earlier = _SENTENCE_START.match(before)
        return before[earlier.end() :] if earlier else before


def _around(spans: Sequence[tuple[int, int]], at: int) -> tuple[int, int] | None:
    last = bisect_right(spans, (at, 0)) - 1
    return spans[last] if last >= 0 and at < spans[last][1] else None
