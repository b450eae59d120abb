"""The marks that models write around their answer or verdict, and the text without them.

Answers and judges' replies share this table. A marker that the text only mentions, in quotes or in code, stays.
"""

import re
from dataclasses import dataclass
from enum import StrEnum


class MarkerKind(StrEnum):
    REASONING = "reasoning"
    TAGS = "box or answer tags"
    PROMPT = "the prompt and its chat template"
    TOKENS = "end-of-turn and other chat tokens"


@dataclass(frozen=True)
class _Pair:
    """Patterns for two tags. Prose and markup use some of them too, so those count only `at_start` of the text."""

    opening: str
    closing: str
    at_start: bool = False


@dataclass(frozen=True)
class _Channel:
    """Patterns for how reasoning opens the text and for what announces the answer.

    Where the opening is `certain`, a text that announces no answer is all reasoning.
    """

    opening: str
    announcement: str
    certain: bool = False


def _element(name: str, *, at_start: bool = False) -> _Pair:
    return _Pair(rf"<(?i:{name})\s{{0,3}}>", rf"</(?i:{name})\s{{0,3}}>", at_start)


def _literal(opening: str, closing: str) -> _Pair:
    return _Pair(re.escape(opening), re.escape(closing))


_REASONING_BLOCKS = (
    # Qwen, DeepSeek and GLM; Kimi; Mistral; OpenThinker. Models that were tuned on several mix them.
    _Pair(
        r"<(?i:think)\s{0,3}>|◁think▷|\[THINK\]|<\|begin_of_thought\|>",
        r"</(?i:think)\s{0,3}>|◁/think▷|\[/THINK\]|<\|end_of_thought\|>",
    ),
    # Hunyuan 4 puts a suffix after the colon, and K2 Horizon has a tag for each effort.
    *map(_element, ("thinking", "seed:think", "mm:think", "longcat_think", r"think:\w{1,40}", r"ifm\|think\w{0,8}")),
    *(_element(name, at_start=True) for name in ("thought", "thoughts", "reasoning")),
    _literal("<|channel>", "<channel|>"),  # Gemma 4
    _literal("<unused94>", "<unused95>"),  # MedGemma
    _literal("<|START_THINKING|>", "<|END_THINKING|>"),  # Command
    _literal("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    _literal("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    _literal("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    _literal("<ctrl1>", "<ctrl2>"),  # Ergo
)
_HARMONY_FINAL = r"<\|channel\|>final<\|message\|>"
_REASONING_CHANNELS = (
    # gpt-oss: as written, with its opening in the prompt, and both again with the special tokens skipped.
    _Channel(r"(?:<\|start\|>assistant)?<\|channel\|>analysis", _HARMONY_FINAL, certain=True),
    _Channel("", rf"<\|end\|><\|start\|>assistant{_HARMONY_FINAL}"),
    _Channel(r"(?:assistant)?analysis", "assistantfinal"),
    _Channel(r"(?:assistant)?analysis[A-Z][a-z]*+[ ,:'’]", "assistantfinal", certain=True),
    _Channel("", r"assistantfinal(?<=[.!?]assistantfinal)"),
    _Channel(r"<\|think\|>", r"<\|content\|>", certain=True),  # Solar
    _Channel(r"<\|content_thinking\|>", r"<\|content_text\|>", certain=True),  # Inkling
    _Channel(r"(?:<\|start\|>assistant )?to=self", r"assistant ?to=user(?:<\|message\|>)?", certain=True),  # Muse
    _Channel(r"<SUMMARY>(?s:.*?)<CAPTION>", "(?=<CONCLUSION>)", certain=True),  # LLaVA-CoT
    _Channel("", r"\n(?=\[BEGIN FINAL RESPONSE\])"),  # Apriel
    _Channel("Here(?: is|'s) my thought process:", "Here(?: is|'s) my response:"),  # Granite
)
# Reasoning whose end was a special token that the decoder skipped, or that was cut off. Nothing can separate it.
_UNBOUNDED_REASONING = re.compile(r"\s*(?:thought\r?\n|(?:Here's a t|T)hinking [Pp]rocess\b[^\n]{0,80}:\r?\n)")
_ANSWER_TAGS = (
    ("<answer>", "</answer>"),
    ("<|begin_of_solution|>", "<|end_of_solution|>"),
    ("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    ("<|START_TEXT|>", "<|END_TEXT|>"),
    ("<|open|>response<|sep|>", "<|close|>response<|sep|>"),
    ("[BEGIN FINAL RESPONSE]", "[END FINAL RESPONSE]"),
)
# An XML document may open with these, so they count only after reasoning.
_TAGS_AFTER_REASONING = (("<response>", "</response>"), ("<CONCLUSION>", "</CONCLUSION>"))
_BOX_TAG = re.compile(r"<\|(?P<edge>begin|end)_of_box\|>")  # GLM
_START_TOKENS = re.compile(
    r"(?:\s*+(?:<bos>|<pad>|<\|begin_of_text\|>|<｜begin▁of▁sentence｜>|<｜Assistant｜>|<\|assistant\|>"
    r"|<s>(?!(?s:.*)</s>\s*+[^\s<])|(?:<\|im_start\|>assistant|<start_of_turn>model|<\|turn>model)\r?\n"
    r"|<\|start_header_id\|>assistant<\|end_header_id\|>|(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
    r"|<\|message_model\|>|<\|content_text\|>|(?:<\|start\|>assistant )?to=user<\|message\|>|<ctrl0>"
    r"|assistantfinal(?=\S)|final(?=[A-Z][a-z]*+ ))){1,8}"
)
_END_TOKENS = (
    *("<|im_end|>", "<|endoftext|>", "<|eos|>", "<|role_end|>"),  # Qwen, InternVL, Hunyuan, Ling
    *("</s>", "<|eot_id|>", "<|eom_id|>", "<|eot|>", "<|end_of_text|>", "<|finetune_right_pad_id|>"),  # Llama, Mistral
    *("<eos>", "<pad>", "<end_of_turn>", "<turn|>"),  # Gemma
    *("<|end|>", "<|return|>"),  # Phi, gpt-oss
    *("<｜end▁of▁sentence｜>", "<|end▁of▁sentence|>", "<|end_of_sentence|>"),  # DeepSeek, ERNIE
    *("<|user|>", "<|observation|>"),  # GLM
    *("<end_of_utterance>", "<|END_OF_TURN_TOKEN|>", "<|end_of_turn|>"),  # SmolVLM, Command, OpenChat
    *("[|endofturn|]", "<seed:eos>", "[e~[", "<|assistant_end|>"),  # EXAONE, Seed, MiniMax, Apertus
    *("<|close|>message<|sep|>", "<|eom|>", "<|plamo:tag|>"),  # Kimi K3, Muse, PLaMo
    *("<|end_message|>", "<|content_model_end_sampling|>"),  # Inkling
)
_NAMES_WHAT_FOLLOWS = re.compile(r"\b(?:is|are|was|be|with|as|like|by|of|in|use|uses|called|token|tag|marker) \Z")
_NEXT_TURN = re.compile(
    r"<\|im_end\|>\s*<\|im_start\|>|<\|eot_id\|>\s*<\|start_header_id\|>|<end_of_turn>\s*<start_of_turn>"
)
_TURN_ON_SHOW = re.compile(r"`|<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>")
_LONGEST_QUOTATION = 400

# Read from the end, so that a long run of padding is matched once.
_END_TOKENS_BACKWARDS = re.compile(
    r"(?:\s*+(?P<token>{}))++".format("|".join(re.escape(token[::-1]) for token in _END_TOKENS))
)
_BLOCK_TAG = re.compile(
    r"(?=[<◁\[])(?:{})".format("|".join(f"({pair.opening})|({pair.closing})" for pair in _REASONING_BLOCKS))
)


def unmarked(text: str) -> tuple[str, frozenset[MarkerKind]]:
    """The text without markers, and the kinds that it had. A text that has none comes back unchanged."""
    turn = _without_tokens(text)
    answer = _outside_reasoning(turn)
    reasoned = answer != turn
    bare = _without_tags(answer, reasoned)
    found = {MarkerKind.TOKENS: turn != text, MarkerKind.REASONING: reasoned, MarkerKind.TAGS: bare != answer}
    kinds = frozenset(kind for kind, present in found.items() if present)
    return bare.strip() if kinds else text, kinds


def bare_text(text: str) -> str:
    return unmarked(text)[0]


def only_reasoning(text: str) -> bool:
    """Whether the model reasoned and then wrote nothing, as when it runs out of tokens."""
    bare, kinds = unmarked(text)
    return not bare and MarkerKind.REASONING in kinds


def opens_like_reasoning(bare: str) -> bool:
    """Whether a text that has no markers left still seems to begin with reasoning."""
    return bool(_UNBOUNDED_REASONING.match(bare))


def _without_tokens(text: str) -> str:
    opening = _START_TOKENS.match(text)
    turn = text[opening.end() :] if opening else text
    # A model that does not stop goes on to write the user's next turn.
    if (following := _NEXT_TURN.search(turn)) and not _TURN_ON_SHOW.search(turn, 0, following.start()):
        turn = turn[: following.start()]
    ending = _END_TOKENS_BACKWARDS.match(turn[::-1])
    if not ending:
        return turn
    body, first = turn[: -ending.end()], ending["token"][::-1]
    # "</s>" also ends what is struck out.
    strikes_out = first == "</s>" and body.count("<s>") > body.count("</s>")
    return body + first if strikes_out or _NAMES_WHAT_FOLLOWS.search(body[-12:]) else body


def _outside_reasoning(text: str) -> str:
    opened = text.lstrip()
    for channel in _REASONING_CHANNELS:
        if re.match(channel.opening, opened):
            if announced := re.search(channel.announcement, text):
                return text[announced.end() :]
            if channel.certain:
                return ""
    return _outside_blocks(text) if any(mark in text for mark in "<◁[") else text


def _outside_blocks(text: str) -> str:
    """A block may lack its opening tag, which chat templates put in the prompt, or its closing tag, if cut off."""
    kept: list[str] = []
    first = len(text) - len(text.lstrip())
    resume = fences = counted = 0
    fences_pair_up = text.count("```") % 2 == 0
    block: re.Match[str] | None = None
    for tag in _BLOCK_TAG.finditer(text):
        pair, closes = _role(tag)
        if block:
            if closes and pair is _role(block)[0]:
                kept.append(text[resume : block.start()])
                block, resume, counted = None, tag.end(), tag.end()
            continue
        fences, counted = fences + text.count("```", counted, tag.start()), tag.start()
        mentioned = (fences_pair_up and fences % 2) or _quoted(text, tag, closes)
        if mentioned or (closes and _inside_a_sentence(text, tag)) or (pair.at_start and tag.start() != first):
            continue
        if closes:
            kept, resume = [], tag.end()
        else:
            block = tag
    lead = text[resume : block.start()] if block else ""
    # After some of the answer, an opening tag is reasoning only from a model that has reasoned before.
    unfinished = block and not (lead.rpartition("\n")[2] if resume else lead).strip()
    return "".join(kept) + text[resume : block.start() if block and unfinished else None]


def _role(tag: re.Match[str]) -> tuple[_Pair, bool]:
    """The pair that a tag belongs to, and whether it closes."""
    number, closes = divmod((tag.lastindex or 1) - 1, 2)
    return _REASONING_BLOCKS[number], bool(closes)


def _quoted(text: str, tag: re.Match[str], closes: bool) -> bool:
    before, after = text[max(tag.start() - 2, 0) : tag.start()], text[tag.end() : tag.end() + 2]
    outward = after if closes else before[::-1]
    return (outward.startswith("`") and outward != "``") or before[-1:] + after[:1] in ('""', "''", "“”")


def _inside_a_sentence(text: str, tag: re.Match[str]) -> bool:
    """Whether a tag stands between words, or within a longer quotation or aside."""
    before = text[max(tag.start() - _LONGEST_QUOTATION, 0) : tag.start()].rpartition("\n")[2]
    after = text[tag.end() : tag.end() + _LONGEST_QUOTATION].partition("\n")[0]
    between_words = re.search(r"[a-z,] \Z", before) and re.match(r" [a-z]", after)
    in_quotes = before.count('"') % 2 and after.count('"') % 2
    enclosed = any(
        before.count(opening) > before.count(closing) and after.count(closing) > after.count(opening)
        for opening, closing in ("()", "“”")
    )
    return bool(between_words or in_quotes or enclosed or before.lstrip().startswith(">"))


def _without_tags(text: str, reasoned: bool) -> str:
    bare = _BOX_TAG.sub(lambda tag: tag[0] if _quoted(text, tag, tag["edge"] == "end") else "", text)
    body = bare.strip()
    for opening, closing in _ANSWER_TAGS + (_TAGS_AFTER_REASONING if reasoned else ()):
        inner = body.removeprefix(opening).removesuffix(closing)
        # Several of them are a list, and "<answer> is a tag that..." is about the tag.
        prose = opening in inner or (not body.endswith(closing) and re.match(" [a-z]", inner))
        if inner != body and (not prose or (reasoned and body.startswith(opening))):
            return inner.replace(closing, "") if body.startswith(opening) and opening not in inner else inner
    return bare
