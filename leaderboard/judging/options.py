"""One description of a scoring job. The page, the command line and the Python API all fill this in."""

from dataclasses import dataclass, field
from pathlib import Path

from leaderboard.calls import CallOptions
from leaderboard.creation.prompts import AUTO
from leaderboard.store.records import Listing

UNNAMED = "unnamed"


@dataclass(frozen=True)
class ScoreOptions:
    """`judge` None is the default judge, and `per_task` keeps the first so many cases of each task."""

    listing: Listing = field(default=Listing(UNNAMED))
    dataset: str | Path | None = None
    judge: str | None = None
    prompts: str | Path = AUTO
    single: bool = False
    per_task: int | None = None
    partial: bool = False
    column: str | None = None
    allow_identical: bool = False
    calls: CallOptions = field(default_factory=CallOptions)
