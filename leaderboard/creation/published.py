"""The paper's figures (Fang et al., ICCV 2025, arXiv 2503.14478), exactly as published."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache

from leaderboard.creation.cases import OVERALL, Category
from leaderboard.creation.metrics import Counts, Score, score_from_counts
from leaderboard.settings import DATA
from leaderboard.stats.intervals import Estimate

PAPER_JUDGE = "gpt-4o-2024-08-06"
BASELINE = "GPT-4o-1120"


@dataclass(frozen=True)
class PublishedModel:
    name: str
    weights: str
    scores: Mapping[str, Score]
    oc_score: float | None
    tokens: float | None
    source: str


@cache
def paper_table(name: str) -> tuple[dict[str, str], ...]:
    """The rows of results, text_only, descriptions or judge_alignment. What was not published is empty."""
    with (DATA / "published" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return tuple(csv.DictReader(file))


@cache
def published_models() -> tuple[PublishedModel, ...]:
    return tuple(_model(row) for row in paper_table("results"))


def _model(row: dict[str, str]) -> PublishedModel:
    def figure(column: str) -> float | None:
        return float(row[column]) if row[column] else None

    derived = Score()
    if row["tie"]:
        derived = score_from_counts(Counts(*(int(row[field.name]) for field in fields(Counts))))
    overall = Score(
        reward=Estimate(figure("reward"), derived.reward.interval),
        win_rate=Estimate(figure("win_rate"), derived.win_rate.interval),
        vfs=Estimate(figure("vfs")),
        counts=derived.counts,
    )
    scores = {OVERALL: overall} | {
        name.value: Score(
            reward=Estimate(figure(f"{name.lower()}_reward")), vfs=Estimate(figure(f"{name.lower()}_vfs"))
        )
        for name in Category
    }
    return PublishedModel(row["model"], row["weights"], scores, figure("oc_score"), figure("avg_tokens"), row["source"])
