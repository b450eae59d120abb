"""Scoring answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from leaderboard.api.keywords import ScoreKeywords, score_options
from leaderboard.calls import Controls
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import Score
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import UNNAMED
from leaderboard.judging.plan import plan_file
from leaderboard.store.records import Listing
from leaderboard.store.store import Run, Store


@dataclass(frozen=True)
class Check:
    board: str
    calls_to_make: int
    estimated_cost: float | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Result:
    run: str
    status: str
    board: str
    warnings: tuple[str, ...]
    overall: Score
    categories: Mapping[str, Score]
    tasks: Mapping[str, Score]


def check(file: str | Path, **options: Unpack[ScoreKeywords]) -> Check:
    """What `score` would take with the same options. Spends nothing."""
    plan = plan_file(Store.current(), file, score_options(Listing(UNNAMED), options))
    return Check(plan.info.protocol.board, len(plan.quote.pending), plan.quote.cost, tuple(plan.findings))


def score(file: str | Path, *, name: str, **options: Unpack[ScoreKeywords]) -> Result:
    """Score a file of answers, without asking first. If the status is "incomplete", the same call resumes."""
    plan = plan_file(Store.current(), file, score_options(Listing(name), options))
    plan.work.check_cap()
    return _result(judge_run(plan, Controls(plan.work.options.cap())))


def import_scores(*files: str | Path, name: str, judge: str, dataset: str | Path | None = None) -> Result:
    """Store VLMEvalKit's `_score` and `_rev_score` files as a self-reported run."""
    paths = [Path(file) for file in files]
    return _result(import_run(Store.current(), paths, listing=Listing(name), judge=judge, dataset=dataset))


def _result(run: Run) -> Result:
    scores = dict(run.summary.scores)
    overall = scores.pop(OVERALL)
    return Result(
        run.id, run.status, run.info.protocol.board, tuple(run.warnings), overall, scores, run.results().tasks
    )
