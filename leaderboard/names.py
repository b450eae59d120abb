"""What a model may be called."""

import unicodedata
from functools import cache, lru_cache
from urllib.parse import urlsplit

import regex

from leaderboard.errors import InputError

LONGEST_NAME = 80
LONGEST_URL = 300
# Unicode counts these two blanks as symbols.
_INVISIBLE = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\N{BRAILLE PATTERN BLANK}\N{MUSICAL SYMBOL NULL NOTEHEAD}]"
)
_EMOJI_STYLE = regex.compile(r"(?<=\p{Extended_Pictographic})\N{VARIATION SELECTOR-16}")
_NOT_LETTER_OR_DIGIT = regex.compile(r"[^\p{Letter}\p{Number}]")
_FAMILIES = ("gemma|gemini", "gpt|chatgpt", "claude", "qwen|qvq", "llama", "mistral|pixtral", "kimi", "glm", "deepseek")


@lru_cache(4096)
def same_family(judge: str, model: str) -> bool:
    """Going by their names. Judges tend to favour answers that read like their own."""
    patterns = (regex.compile(rf"(?<![a-z])(pali)?({family})", regex.IGNORECASE) for family in _FAMILIES)
    return any(pattern.search(judge) and pattern.search(model) for pattern in patterns)


def checked_name(name: str, what: str = "name") -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if len(name) > LONGEST_NAME:
        raise InputError(f"The {what} has {len(name):,} characters. Shorten it to {LONGEST_NAME}.")
    if not name.isprintable() or _INVISIBLE.search(_EMOJI_STYLE.sub("", name)):
        raise InputError(f"The {what} holds invisible characters. Type it again.")
    if regex.fullmatch(r"[\p{Mark}\s]*", name):
        raise InputError(f"The {what} is empty. Enter one.")
    return name


def looks(name: str) -> set[str]:
    """The ways in which a name can be read. A reader would take two names that share one for each other.

    Unicode's confusables depend on case and on the exact character, so a name is read both before and after those
    are evened out: Greek capital nu passes for N, and its small letter for v.
    """
    visible = _INVISIBLE.sub("", name)
    evened = _letters(unicodedata.normalize("NFKD", visible).casefold())
    # Capital I passes for l, and case does not count.
    return {_letters(_skeleton(_skeleton(text).casefold())).casefold().replace("i", "l") for text in (visible, evened)}


def _letters(text: str) -> str:
    return _NOT_LETTER_OR_DIGIT.sub("", text) or text


def _skeleton(text: str) -> str:
    """As in Unicode's report on security mechanisms, UTS 39."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", text).translate(_prototypes()))


@cache
def _prototypes() -> dict[int, str]:
    """For each character, what stands for all that look like it.

    The library lists each of Unicode's pairs both ways, so the prototype is the side that has more partners.
    """
    from confusable_homoglyphs.confusables import confusables_data

    partners = {
        _INVISIBLE.sub("", text): [_INVISIBLE.sub("", other["c"]) for other in others]
        for text, others in confusables_data.items()
    }

    def weight(text: str) -> tuple[int, int, bool, str]:
        return len(partners.get(text, ())), len(text), text.isascii(), text

    return {ord(text): max(text, *others, key=weight) for text, others in partners.items() if len(text) == 1}


def checked_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in {"http", "https"} and parts.hostname and "@" not in parts.netloc
    except ValueError:
        valid = False
    if not valid or len(url) > LONGEST_URL or not url.isprintable() or " " in url:
        raise InputError(f"The model link must be an https:// address of at most {LONGEST_URL} characters. Correct it.")
    return url
