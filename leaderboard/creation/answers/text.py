"""What of a stored prediction is the model's answer.

Scripts also store printed objects and error messages there, and new models write markers that `markers` does not list.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from leaderboard.creation.answers.markers import MarkerKind, unmarked
from leaderboard.creation.answers.questions import models_turn
from leaderboard.errors import InputError
from leaderboard.tables.values import completion_text, printed_value
from leaderboard.text import quoted

_ANSWER_KEYS = ("prediction", "response", "generated_text", "answer", "output", "content", "text")
_BOOKKEEPING = {"extra_records", "thinking", "reasoning", "reasoning_content", "usage", "finish_reason", "index", "id"}
_STRING = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?""", re.DOTALL)
# Parsing takes hundreds of bytes for each character outside strings.
_LONGEST_SKELETON = 5_000

_NO_ANSWER = re.compile(r"Failed to obtain answer(?: via API|[.:]|\Z)")  # VLMEvalKit's, with any detail after it.
_LONGEST_ERROR = 5_000
# Stories and memes play with error messages too, so each pattern holds something that only a program writes.
_ERRORS = (
    r"(?:\$ERROR\$|\[ERROR\]|<ERROR>|ERROR|API[ _]ERROR)\Z",
    r"(?:Request timed out|Connection error|Internal Server Error|Service Unavailable|Bad Gateway)\.?\Z",
    r"\*\*[A-Z]{3}(?s:.*)\(error_code: [0-9]+\)\Z",
    r"\*\*API REQUEST ERROR\*\* Reason:",
    r"Error code: [0-9]{3} - [{\[]",
    r"""\{\s*["']error["']: ?(?:\{|["'][^\n]*["']\s*\}\Z)""",
    r"[0-9]{3} (?:Client|Server) Error: [^\n]* for url: ",
    r"HTTPS?ConnectionPool\(host=",
    r"(?:\w+Error: )?CUDA (?:out of memory\. Tried|error: )",
    r"This model's maximum context length is [0-9]",
    r"(?:openai|anthropic|litellm|requests|httpx|torch|google)(?:\.\w+)*\.[A-Z]\w+[:(]",
    r"(?:API(?:Connection|Timeout|Status)?|RateLimit|BadRequest|InternalServer)Error[:(]",
    r'Traceback \(most recent call last\):\r?\n +File "[^"\n]*[/\\][^"\n]*\.py", line [0-9]',
    r"(?:Error|ERROR|Exception|\[ERROR\]):? [^\n]*\b(?:API (?:key|call|request|error|returned|connection)"
    r"|(?:the|from|calling) \w{0,12} ?API(?! of)|HTTP ?(?:[0-9]{3}|[Ee]rror)|CUDA|status code|[Rr]ate limit"
    r"|[Mm]ax(?:_tokens| retries)|context length)\b[^\n]*\Z",
)
_ERROR = re.compile(rf"(?:(?:API )?(?:Error|ERROR|Exception): )?(?:{'|'.join(_ERRORS)})")

_MARKER = re.compile(r"<[^<>\s@]{2,60}>|◁[^◁▷\s]{2,40}▷|\[/[A-Z_]{2,40}\]|\[\|\w{2,40}\|\]")
_MARKUP = re.compile(
    r"</?(?:[abipqsu]|[bh]r|h[1-6]|[ou]l|li|t[dhr]|em|strong|su[bp]|div|span|code|pre|table|thead|tbody|center"
    r"|blockquote|html|head|body|title|style|script|section|header|footer|svg)/?>|<http.*"
)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_SEARCHED_END = 300


@dataclass(frozen=True)
class AnswerText:
    """`text` is what the judge sees: nothing if the case is unanswered. `error` is a message stored in its place."""

    text: str
    removed: frozenset[MarkerKind] = frozenset()
    printed: bool = False
    error: str = ""


def answer_text(prediction: str, question: str = "") -> AnswerText:
    inner = _printed(prediction.strip())
    text = prediction if inner is None else inner
    turn = models_turn(text, question) if question else None
    text, removed = unmarked(text if turn is None else turn)
    if turn is not None:
        removed |= {MarkerKind.PROMPT}
    start = text.strip(" \t\r\n\ufeff\u200b").strip()
    failed = _NO_ANSWER.match(start) or (len(start) <= _LONGEST_ERROR and _ERROR.match(start))
    return AnswerText(text if start and not failed else "", removed, inner is not None, start if failed else "")


def clean_answer(prediction: str) -> str:
    return answer_text(prediction).text


def _printed(text: str) -> str | None:
    """The answer inside a dict or a list of one that a script turned into text. None for any other text."""
    if not text.startswith(("{'", '{"', "[{'", "['", '["')) or len(_STRING.sub("", text)) > _LONGEST_SKELETON:
        return None
    value = printed_value(text)
    if isinstance(value, list) and len(value) == 1 and repr(value) == text:
        value = value[0]
    answer = _answer_in(value, as_json=text.startswith('{"')) if isinstance(value, dict) else value
    # An escape can spell half a character, which could not be stored.
    return answer.encode(errors="replace").decode() if isinstance(answer, str) else None


def _answer_in(value: dict[object, object], as_json: bool) -> str | None:
    """A model may be asked to answer in JSON, so that counts only with keys that a tool or an API writes."""
    if value.get("role") == "assistant" or value.get("object") == "chat.completion":
        return completion_text(value)
    name = next((name for name in _ANSWER_KEYS if name in value), None)
    if name is None or (as_json and "extra_records" not in value):
        return None
    return completion_text(value[name]) if name == "prediction" or value.keys() - {name} <= _BOOKKEEPING else None


def unknown_marker(texts: Mapping[int, str], questions: Mapping[int, str]) -> str | None:
    """Of the markers that most texts share, the last that something follows: the likeliest start of the answer."""
    shared = _shared([_markers(text, questions[index]) for index, text in texts.items()])
    if not shared:
        return None
    text = next(text for text in texts.values() if shared[0] in text)
    return max(shared, key=lambda one: (bool(_MARKER.sub("", text.rpartition(one)[2]).strip()), text.rfind(one)))


def split_answers(answers: Mapping[int, AnswerText], marker: str) -> dict[int, AnswerText]:
    """Each answer from its last `marker` on, without the markers that most of them end with."""
    texts = [answer.text for answer in answers.values() if answer.text]
    if not any(marker in text for text in texts):
        raise InputError(f"No answer holds the marker {quoted(marker)}. Correct it, or leave it out.")
    ends = (re.search(rf"(?:\s*(?:{_MARKER.pattern}))*\s*\Z", text[-_SEARCHED_END:]) for text in texts)
    ending = "".join(_shared([[end[0].strip()] for end in ends if end]))
    split = {}
    for index, answer in answers.items():
        before, found, after = answer.text.rstrip().removesuffix(ending).rpartition(marker)
        kind = MarkerKind.REASONING if before.strip() else MarkerKind.TOKENS
        removed = answer.removed | {kind} if found or after != answer.text.rstrip() else answer.removed
        split[index] = replace(answer, text=after.strip(), removed=removed)
    return split


def _markers(text: str, question: str) -> list[str]:
    """A plain word in angle brackets that is never closed is a blank to fill in, such as <name>."""
    found = dict.fromkeys(_MARKER.findall(_CODE.sub("", text)))
    blanks = {one for one in found if one[1:-1].isalpha() and one[0] == "<" and f"</{one[1:]}" not in found}
    return [one for one in found if one not in blanks and one not in question and not _MARKUP.fullmatch(one.lower())]


def _shared(groups: Sequence[Iterable[str]]) -> list[str]:
    counts = Counter(marker for group in groups for marker in group)
    return [marker for marker, count in counts.items() if count > max(1, len(groups) / 2)]
