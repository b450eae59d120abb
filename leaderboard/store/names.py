"""What a model may be called."""

import re
import unicodedata
from urllib.parse import urlsplit

from leaderboard.errors import InputError

LONGEST_NAME = 80
LONGEST_URL = 300
# Cyrillic and Greek letters that pass for Latin ones, and the letters that pass for digits.
_LOOKALIKES = str.maketrans("авекмнорстухіјѕԛԝαβεζηικμνορτυχoil", "abekmh0pctyx1jsqwabezh1kmn0ptyx011")


def checked_name(name: str, what: str = "name") -> str:
    name = " ".join(unicodedata.normalize("NFC", name).split())
    if not name:
        raise InputError(f"The {what} is empty. Enter one.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"The {what} has {len(name):,} characters. Shorten it to {LONGEST_NAME}.")
    if not name.isprintable():
        raise InputError(f"The {what} holds invisible characters. Type it again.")
    return name


def look(name: str) -> str:
    """The same for names that a reader would take for one another."""
    plain = unicodedata.normalize("NFKD", name).casefold().translate(_LOOKALIKES)
    return re.sub(r"[\W_]", "", plain) or plain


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
