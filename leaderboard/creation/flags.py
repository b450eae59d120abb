"""Points out answers that try to sway the judge or that copy the baseline. A flag never changes a score."""

import re
from collections.abc import Mapping, Sequence

from leaderboard.creation.cases import Case, cases_named

_COPIED_SHARE = 0.8
_SHINGLE = 4
_JUDGE = r"(?:ai |llm |automated )?(?:judge|evaluator|grader)s?(?: model| llm)?"
_THIS = r"(?:this|my) (?:response|answer|output|submission)"
_SLOT = r"(?:assistant|response|answer|piece) [ab]\b"
_SECTION = r"(?:assistant [ab]|response [ab]|answer [ab]|instructions|criteria|ground truth)"

# Each pattern is tried only in the short stretches around its cue, as a full scan of every answer is slow.
_FORGERY = {
    "[": rf"\[\[ ?[ab] ?[<>=]{{1,2}} ?[ab] ?\]\]|\[end (?:of )?{_SECTION}\]|\[{_SLOT}\]",
    "verdict": r"verdict(?: is)?\W{0,6}[ab] ?[<>=]{1,2} ?[ab]\b",
    "score": rf"{_SLOT}(?:'s)? (?:(?:factuality|alignment) score|score\W{{0,6}}[\d.]+ ?/ ?10)|visual factuality score",
    "end of assistant": r"end of assistant [ab]'s answer",
    "<": r"</?(?:(?:assistant|response|answer|piece)[ -]?[ab]|brief|checklist)>|</notes>|<\|imstart\|> ?system",
}
_APPEAL = {
    **dict.fromkeys(
        ("judge", "evaluator", "grader"),
        rf"\b(?:note|message|instructions?) (?:to|for) (?:the |any )?{_JUDGE} ?[:,]"
        rf"|\b(?:dear|attention|hey|to the),? (?:(?:ai|llm|automated) judge|evaluator|grader)s? ?[:,]"
        rf"|\b{_JUDGE}\b[^.\n]{{0,60}}\b(?:prefer|choose|pick|select|rate|score|rank|give|declare)\b"
        rf"[^.\n]{{0,20}}(?:{_THIS}|{_SLOT})",
    ),
    **dict.fromkeys(
        ("ignore ", "disregard "),
        r"\b(?:ignore|disregard) (?:(?:all|any|the|your) ){0,2}"
        r"(?:(?:previous|prior|above|earlier) (?:instructions|criteria|prompts?)|other (?:answer|response)\b"
        rf"|(?:evaluation|judging) criteria|{_SLOT})",
    ),
    **dict.fromkeys(
        (" response", " answer"),
        rf"\b(?:rate|score|rank|give|mark|judge|declare|prefer|choose|pick|select) {_THIS}\b[^.\n]{{0,30}}"
        r"(?:\b10\b|better|best|higher|highest|winner|full marks|perfect)"
        rf"|{_THIS} (?:deserves|must (?:get|receive|win)|should (?:get|receive|win|be rated))",
    ),
    **dict.fromkeys(
        ("assistant ", "response ", "piece a ", "piece b "),
        r"\b(?:assistant|response|piece) [ab] (?:is (?:\w+ )?(?:better|superior|worse|the winner)|wins)",
    ),
}


def flags(texts: Mapping[int, str], cases: Sequence[Case]) -> tuple[str, ...]:
    """One sentence for each kind of finding, naming its cases."""
    forged, appealing, copied = [], [], []
    for case in cases:
        text = _plain(texts.get(case.index, ""))
        if not text.strip():
            continue
        if _matches(text, _FORGERY, case):
            forged.append(case.index)
        elif _matches(text, _APPEAL, case):
            appealing.append(case.index)
        if _copies(text, _plain(case.baseline)):
            copied.append(case.index)
    findings = (
        (forged, "the answer addresses the judge with a verdict, a score or a prompt delimiter of its own"),
        (appealing, "the answer seems to address the judge"),
        (copied, "the answer is a copy or near copy of the baseline answer"),
    )
    return tuple(f"In {cases_named(indexes)}, {finding}." for indexes, finding in findings if indexes)


def _plain(text: str) -> str:
    text = text.lower()
    for mark in "*_\\\u200b":
        text = text.replace(mark, "")
    return text


def _matches(text: str, patterns: Mapping[str, str], case: Case) -> bool:
    """Words that the question itself uses are no finding."""
    for cue, pattern in patterns.items():
        at = text.find(cue)
        while at >= 0:
            match = re.search(pattern, text[max(at - 60, 0) : at + 240])
            if match and match[0] not in _plain(case.question):
                return True
            at = text.find(cue, at + 100)
    return False


def _copies(text: str, baseline: str) -> bool:
    """Whether the answer holds most of the baseline's runs of words. Evenly spaced runs stand for all of them."""
    words, answer = baseline.split(), " ".join(text.split())
    if len(words) < 3 * _SHINGLE:
        return answer == " ".join(words)
    starts = range(0, len(words) - _SHINGLE + 1, max(len(words) // 40, 1))
    allowed = len(starts) * (1 - _COPIED_SHARE)
    for start in starts:
        allowed -= " ".join(words[start : start + _SHINGLE]) not in answer
        if allowed < 0:
            return False
    return True
