"""Settings, read from the environment each time they are asked for."""

import functools
import os
from pathlib import Path

import platformdirs

VERSION = "0.3.0"
DATA = Path(__file__).parent / "data"
_APP = "creativity-leaderboard"


def text(name: str) -> str | None:
    """An environment variable. One that is set but blank counts as unset."""
    return os.environ.get(name, "").strip() or None


def path(name: str) -> Path | None:
    return _expanded(value) if (value := text(name)) else None


@functools.cache
def _expanded(value: str) -> Path:
    """A run asks for the cache's place thousands of times, once for each look at an image."""
    return Path(value).expanduser()


def on_space() -> bool:
    return text("SPACE_ID") is not None


def home() -> Path:
    """Where runs live. They cost money, so this is the folder to keep."""
    return path("LEADERBOARD_HOME") or platformdirs.user_data_path(_APP)


def cache() -> Path:
    """Where downloads and prepared images live. All of it can be made again."""
    if chosen := path("LEADERBOARD_CACHE"):
        return chosen
    # A Space's home is a bucket, which is too slow for thousands of small images.
    if (own_home := text("LEADERBOARD_HOME")) and not on_space():
        return _expanded(f"{own_home}/cache")
    return platformdirs.user_cache_path(_APP)


def api_key() -> str | None:
    return text("OPENAI_API_KEY")


def base_url() -> str | None:
    return text("OPENAI_BASE_URL") or text("OPENAI_API_BASE")


def offline() -> bool:
    """Whether downloads are switched off. Calls to a model's server are not downloads."""
    return _switch("LEADERBOARD_OFFLINE") or _switch("HF_HUB_OFFLINE")


def public() -> bool:
    """Whether the runs here belong to strangers."""
    return on_space() or _switch("LEADERBOARD_PUBLIC")


def _switch(name: str) -> bool:
    return (text(name) or "").lower() in {"1", "true", "yes", "on"}
