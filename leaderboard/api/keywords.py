"""Keyword arguments that several functions take. Each means what the command line's option of that name means."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, TypedDict, TypeVar, cast

from leaderboard.calls import CallOptions
from leaderboard.errors import InputError
from leaderboard.judging.options import ScoreOptions
from leaderboard.llm import Price
from leaderboard.store.records import Listing

_Choice = TypeVar("_Choice", bound=StrEnum)


class CallKeywords(TypedDict, total=False):
    base_url: str | None
    api_key: str | None
    price: tuple[float, float] | None
    max_cost: float | None
    concurrency: int | None
    batch: bool
    retry_failed: bool
    max_tokens: int | None
    reasoning_effort: str | None
    reuse: bool
    fresh: bool


class ScoreKeywords(CallKeywords, total=False):
    dataset: str | Path | None
    judge: str | None
    prompts: str | Path
    single: bool
    per_task: int | None
    partial: bool
    column: str | None
    allow_identical: bool


def call_options(*, price: tuple[float, float] | None = None, **others: Any) -> CallOptions:
    """As given: the environment's address and key are the judge's, so the caller adds them where they belong."""
    return CallOptions(price=Price(*price) if price else None, **others)


def among(arguments: Mapping[str, Any]) -> ScoreKeywords:
    """The options among a function's arguments."""
    return cast(ScoreKeywords, {name: arguments[name] for name in ScoreKeywords.__annotations__ if name in arguments})


def score_options(listing: Listing, keywords: ScoreKeywords) -> ScoreOptions:
    given: dict[str, Any] = dict(keywords)
    calls = {name: given.pop(name) for name in CallKeywords.__annotations__ if name in given}
    return ScoreOptions(listing, calls=call_options(**calls).with_environment(), **given)


def choice(kind: type[_Choice], value: str | None, name: str) -> _Choice | None:
    if value is not None and value not in list(kind):
        raise InputError(f"{name} cannot be {value!r}. Give one of {', '.join(kind)}.")
    return None if value is None else kind(value)
