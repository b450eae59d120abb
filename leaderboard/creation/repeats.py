"""A run may say that it repeats one of the paper's models, and is then shown with the paper's figure."""

import difflib
import re

from leaderboard.creation.published import published_models
from leaderboard.errors import InputError
from leaderboard.tables import quoted


def checked_repeats(text: str) -> str:
    """The published model's name as the paper spells it, or "" for none. Case, spaces and dashes do not matter."""
    if not text.strip():
        return ""
    names = {_plain(model.name): model.name for model in published_models()}
    if name := names.get(_plain(text)):
        return name
    near = [names[one] for one in difflib.get_close_matches(_plain(text[:200]), names)]
    choices = " or ".join(near) if near else f"one of {', '.join(names.values())}"
    raise InputError(f"The paper has no model {quoted(text)} to repeat. Give {choices}, or leave it out.")


def _plain(name: str) -> str:
    # Full stops stay: they tell 1.5B from 15B.
    return re.sub(r"[^\w.]|_", "", name.casefold())
