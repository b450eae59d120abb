"""The paper's figures (Fang et al., ICCV 2025, arXiv 2503.14478), exactly as published. The intervals are ours."""

import csv
import difflib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache

from leaderboard.creation.cases import OVERALL, Category, official_cases
from leaderboard.creation.metrics import Counts, Metric, Score, from_mean_alone, reward_from_spread, score_from_counts
from leaderboard.errors import InputError
from leaderboard.settings import DATA
from leaderboard.stats.intervals import Estimate
from leaderboard.text import name_key, quoted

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


def published_model(name: str) -> PublishedModel | None:
    return next((model for model in published_models() if model.name == name), None)


def _model(row: dict[str, str]) -> PublishedModel:
    def figure(column: str) -> float | None:
        return float(row[column]) if row[column] else None

    scores = {OVERALL: _cautious(row, "", official_cases(OVERALL))}
    scores |= {name.value: _cautious(row, f"{name.lower()}_", official_cases(name)) for name in Category}
    if counts := _counts(row):
        derived = score_from_counts(counts)
        scores[OVERALL] = Score(
            reward=Estimate(figure("reward"), derived.reward.interval),
            win_rate=Estimate(figure("win_rate"), derived.win_rate.interval),
            vfs=scores[OVERALL].vfs,
            counts=counts,
            cases=scores[OVERALL].cases,
        )
    return PublishedModel(row["model"], row["weights"], scores, figure("oc_score"), figure("avg_tokens"), row["source"])


def _cautious(row: dict[str, str], prefix: str, cases: int) -> Score:
    """Reward and VFS where only their means were published. The baseline's Reward is 0 by definition."""
    reward, vfs = float(row[f"{prefix}reward"]), float(row[f"{prefix}vfs"])
    return Score(
        reward=Estimate(reward) if row["model"] == BASELINE else reward_from_spread(reward, widest_spread(), cases),
        vfs=from_mean_alone(vfs, Metric.VFS, cases),
        cases=cases,
    )


@cache
def widest_spread() -> float:
    """The largest standard deviation of any published model's verdicts, in Reward points."""
    return max(float(counts.rewards().std()) for row in paper_table("results") if (counts := _counts(row)))


def _counts(row: dict[str, str]) -> Counts | None:
    return Counts(*(int(row[field.name]) for field in fields(Counts))) if row["tie"] else None


def checked_repeats(text: str) -> str:
    """The published model that a run says it repeats, as the paper spells it, or "" for none."""
    if not text.strip():
        return ""
    names = {name_key(model.name): model.name for model in published_models()}
    if name := names.get(name_key(text)):
        return name
    near = [names[one] for one in difflib.get_close_matches(name_key(text[:200]), names)]
    choices = " or ".join(near) if near else f"one of {', '.join(names.values())}"
    raise InputError(f"The paper has no model {quoted(text)} to repeat. Give {choices}, or leave it out.")
