"""Picks on disk: one folder each, under the home folder's picks/. docs/storage.md describes the files."""

import contextlib
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from leaderboard.errors import LeaderboardError
from leaderboard.store import codec
from leaderboard.store.protocol import Protocol
from leaderboard.store.records import FORMAT, RunInfo

_ID = re.compile(r"[0-9a-f]{20}")


@dataclass(frozen=True)
class PickInfo:
    """pick.json. Each candidate is described as its full run would be."""

    id: str
    owner: str
    protocol: Protocol
    created: datetime
    within: float
    candidates: tuple[RunInfo, ...]
    format: int = FORMAT


def pick_folder(home: Path, pick_id: str) -> Path:
    return home / "picks" / pick_id


def pick_exists(home: Path, pick_id: str) -> bool:
    """pick.json is written last, so a folder without it is a pick still being made."""
    return bool(_ID.fullmatch(pick_id)) and (pick_folder(home, pick_id) / "pick.json").exists()


def stored_picks(home: Path) -> list[PickInfo]:
    """Those that open, newest first."""
    found = []
    for path in home.glob("picks/*/pick.json"):
        with contextlib.suppress(LeaderboardError):
            found.append(codec.read(PickInfo, path))
    return sorted(found, key=lambda info: info.created, reverse=True)
