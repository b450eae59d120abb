"""The early stop: calls end as soon as their replies show that more would be money lost."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from leaderboard import llm
from leaderboard.jobs.log import ReplyWriter
from leaderboard.jobs.quotes import Spending
from leaderboard.jobs.replies import Record, Replies, every_record, same_model, served_names, strangers
from leaderboard.jobs.work import Work
from leaderboard.text import listed

_FEWEST = 16  # Failures that a second try did not mend, before the calls can be stopped.
_ENOUGH = 40  # Calls before a bare majority of failures is enough.
# More than twice one task's calls of a kind, so that a single task which a filter dislikes is no majority.
_RECENT = 80
_NEARLY_ALL = 33  # Failures among the recent calls of one kind, if nine in ten of them. One task has 30.
_UNPROVEN = 64  # Calls in flight until replies have shown to be of use.
_SHOWN = 300
_SMALLEST_WINDOW = 1024
_ALIKE = 3  # Prompts of different lengths with one count, before that count is taken for a window.


@dataclass(frozen=True)
class _Seen:
    has_images: bool
    unusable: llm.Reply | None


class Watch:
    """Sees each new reply of one job."""

    def __init__(self, work: Work, earlier: Replies, writer: ReplyWriter, spending: Spending) -> None:
        self._work, self._writer, self._spending = work, writer, spending
        self._served = served_names(every_record(earlier))
        self._longest = max((record.reply.input_tokens for record in every_record(earlier)), default=0)
        self._far_below: tuple[int, set[int]] = 0, set()  # The latest such count, and the prompts' lengths that got it.
        self._recent: dict[str, _Seen] = {}  # The latest calls, by key.
        self._given_up = 0
        self._credit = 0
        self._objection: str | None = None

    def objection(self) -> str | None:
        return self._objection or self._writer.trouble() or self._spending.objection()

    def secure(self) -> None:
        self._writer.close()

    def most_in_flight(self) -> int:
        return int(min(_UNPROVEN + 4 * max(self._credit, 0), self._spending.affordable()))

    def prompt_cut(self, request: llm.Request, reply: llm.Reply) -> bool:
        """Whether the server dropped a part of the request, as Ollama does without a word.

        A low count alone may only leave out a cached prefix. That of a cut prompt is the size of the window.
        """
        read = reply.input_tokens
        # Mocks report a few tokens whatever they are sent, and no window is that small.
        if reply.estimated or read < 16:
            return False
        longest, self._longest = self._longest, max(self._longest, read)
        if read >= 0.9 * request.input_tokens:
            return False
        text = request.text
        # No tokeniser gets far below one token a word, and a long run of spaces can be a single one.
        if read >= 0.7 * min(len(text.split()), len(text) / 4):
            return read >= max(longest, _SMALLEST_WINDOW) and read.bit_count() == 1
        lengths = {len(text), *(self._far_below[1] if read == self._far_below[0] else ())}
        self._far_below = read, lengths
        return (read >= longest and _is_round(read)) or len(lengths) >= _ALIKE

    def saw(self, request: llm.Request, record: Record, *, usable: bool, settled: bool) -> None:
        """A reply that is not `settled` is about to be asked for again."""
        self._recent[record.key] = _Seen(bool(request.images), None if usable else record.reply)
        if len(self._recent) > _RECENT:
            del self._recent[next(iter(self._recent))]
        self._credit += 1 if usable else -2
        self._given_up += settled and not usable
        objection = self._cut(request, record) or self._stranger(record)
        if not (objection or usable):
            objection = self._mostly_failing()
        self._objection = self._objection or objection

    def _cut(self, request: llm.Request, record: Record) -> str | None:
        if not record.prompt_cut:
            return None
        certain = _is_round(record.reply.input_tokens)  # If not, the first cut prompts passed unnoticed.
        return (
            f"Stopped: {record.server} read only {record.reply.input_tokens:,} tokens of a request of about "
            f"{request.input_tokens:,}, so it cuts prompts to fit its context window. Raise that window to 16,384 "
            "tokens or more (OLLAMA_CONTEXT_LENGTH in Ollama, --ctx-size in llama.cpp), then "
            + ("resume. Replies to cut prompts do not count." if certain else "ask everything again (--fresh).")
        )

    def _stranger(self, record: Record) -> str | None:
        model = self._work.model
        self._served += served_names([record])
        if not (others := strangers(model, self._served, self._work.served_as)):
            return None
        steady, rest = listed(sorted(self._served.keys() - others)), listed(sorted(others))
        if not steady:
            return (
                f"Stopped: calls to {model} were answered by {rest}. Turn off the server’s fallback and resume, which "
                "replaces those replies. To use that model instead, ask for it by its own name."
            )
        advice = f"Turn off the server’s fallback and resume, which replaces the replies of {rest}."
        if not any(same_model(name, model) for name in self._served):
            advice += " If that is the right model, ask everything again (--fresh)."
        return f"Stopped: calls to {model} were answered by {rest}, as well as by {steady}. {advice}"

    def _mostly_failing(self) -> str | None:
        if self._given_up < _FEWEST:
            return None
        recent = list(self._recent.values())
        margin = 0 if len(recent) >= _ENOUGH else math.sqrt(len(recent))
        if objection := self._failing(recent, "calls", more_than=len(recent) / 2 + margin):
            return objection
        # A judge that fails one of its two questions fails no more than half of all calls.
        for has_images, words in ((True, "calls with images"), (False, "calls without images")):
            kind = [seen for seen in recent if seen.has_images == has_images]
            if objection := self._failing(kind, words, more_than=max(_NEARLY_ALL, 0.9 * len(kind))):
                return objection
        return None

    def _failing(self, calls: Sequence[_Seen], words: str, more_than: float) -> str | None:
        unusable = [seen.unusable for seen in calls if seen.unusable]
        if len(unusable) <= more_than:
            return None
        advice = diagnosis(self._work, typical(unusable))
        return f"Stopped: {len(unusable)} of the last {len(calls)} {words} got no usable reply. {advice}"


def _is_round(tokens: int) -> bool:
    """As people set a window. A server may keep a token or two for itself."""
    return tokens >= 256 and (tokens % 500 == 0 or (tokens + 2) % 512 <= 4 or tokens % 256 == 0)


def typical(replies: Sequence[llm.Reply]) -> llm.Reply:
    """One that ended as most of them did."""
    finish = Counter(reply.finish for reply in replies).most_common(1)[0][0]
    return next(reply for reply in replies if reply.finish is finish)


def diagnosis(work: Work, reply: llm.Reply) -> str:
    """What is wrong with an unusable reply, the reply itself, and what to change."""
    fault, fix = _fault_and_fix(work, reply)
    parts = [f"One {fault}."]
    if reply.reason:
        parts.append(f"The server said: {reply.reason.rstrip('.')}.")
    if text := " ".join((reply.text.strip() or reply.reasoning).split()):
        parts.append(f"It reads: “{text[:_SHOWN]}{'…' if len(text) > _SHOWN else ''}”")
    return " ".join([*parts, fix]).strip()


def _fault_and_fix(work: Work, reply: llm.Reply) -> tuple[str, str]:
    match reply.finish:
        case llm.Finish.CUT_OFF:
            fix = "Raise the output limit (--max-tokens) or lower the reasoning effort (--reasoning-effort)."
            if any("output limit" in change for change in reply.adapted):
                fix = "The server allows no more: raise its context length, or choose another model."
            return f"was cut off at the output limit, after {reply.output_tokens:,} tokens", fix
        case llm.Finish.REFUSED:
            return "was refused", "Relax the server’s content filter, or choose another model."
        case llm.Finish.TOO_LONG:
            return "was too long for the server", llm.too_long_fix(reply.reason)
        case llm.Finish.BROKEN:
            return "did not end cleanly", "Check the server, then resume."
    if reply.reasoning or work.only_reasoning(reply.text):
        return "holds only reasoning", "Check the server’s reasoning parser, or turn the model’s thinking off."
    if not reply.text.strip():
        return "is empty", "Check the model and its chat template, or choose another model."
    return "is not in the form that was asked for", "Choose a more capable model."
