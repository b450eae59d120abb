"""Reads and writes the stored records, checking their shape and format version."""

import json
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter

from leaderboard.errors import LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.store.records import FORMAT

T = TypeVar("T")


class DamagedRun(LeaderboardError):
    """A run's file is missing or malformed."""


class NewerFormat(LeaderboardError):
    """A run was written by a later release."""


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def encode(value: object) -> bytes:
    return _adapter(type(value)).dump_json(value) + b"\n"


def decode(kind: type[T], content: bytes) -> T:
    value: T = _adapter(kind).validate_json(content)
    return value


def write(path: Path, value: object) -> None:
    write_atomic(path, encode(value))


def write_lines(path: Path, values: Iterable[object]) -> None:
    write_atomic(path, map(encode, values))


def read(kind: type[T], path: Path) -> T:
    try:
        content = path.read_bytes()
        version = json.loads(content).get("format", FORMAT)
        if version > FORMAT:
            raise NewerFormat(
                f"Run {path.parent.name} is stored in format {version}, and this release reads up to format {FORMAT}. "
                "Upgrade creativity-leaderboard to open it."
            )
        return decode(kind, content)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise damaged(path) from error


def damaged(path: Path) -> DamagedRun:
    return DamagedRun(
        f"Run {path.parent.name} is damaged: its {path.name} cannot be read. "
        "Score the same answers again to repair it, which pays only for replies that were lost."
    )
