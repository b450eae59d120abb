"""Score multimodal models on Creation-MMBench, compare them, and read CREBench.

The names in `__all__` are the whole public API. Every submodule is private and may change.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from leaderboard.errors import InputError, LeaderboardError
from leaderboard.settings import VERSION

if TYPE_CHECKING:
    from leaderboard.api.boards import board
    from leaderboard.api.crebench import load_pairs, score_reward_model
    from leaderboard.api.scoring import check, import_scores, score

__version__ = VERSION
__all__ = [
    "InputError",
    "LeaderboardError",
    "board",
    "check",
    "import_scores",
    "load_pairs",
    "score",
    "score_reward_model",
]

_MODULES = {
    "boards": ("board",),
    "crebench": ("load_pairs", "score_reward_model"),
    "scoring": ("check", "import_scores", "score"),
}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that a command imports only what it needs.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"leaderboard.api.{module}"), name)
    if not name.startswith("_") and name not in {module.name for module in pkgutil.iter_modules(__path__)}:
        for found in pkgutil.iter_modules([f"{__path__[0]}/api"], "leaderboard.api."):
            if name in getattr(importlib.import_module(found.name), "__all__", ()):
                return getattr(importlib.import_module(found.name), name)
    raise AttributeError(f"module 'leaderboard' has no attribute {name!r}")
