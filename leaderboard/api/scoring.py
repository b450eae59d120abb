"""Scoring answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leaderboard.api.keywords import among, choice, score_options
from leaderboard.calls import Controls, Usage
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import Score
from leaderboard.creation.prompts import AUTO
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import UNNAMED
from leaderboard.judging.plan import plan_file
from leaderboard.store.records import Listing, Weights
from leaderboard.store.run import Run
from leaderboard.store.store import Store
from leaderboard.tables import Tabular


@dataclass(frozen=True)
class Check:
    board: str
    calls_to_make: int
    estimated_cost: float | None
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class CallCounts:
    total: int = 0
    pending: int = 0
    failed: int = 0


@dataclass(frozen=True)
class Result:
    """A run, with the fields of `score --json`. `unranked` says why it takes no rank, if it takes none."""

    run: str
    status: str
    board: str
    warnings: tuple[str, ...]
    overall: Score
    categories: Mapping[str, Score]
    tasks: Mapping[str, Score]
    name: str = ""
    source: str = ""
    protocol: str = ""
    sample: bool = False
    input_mode: str = ""
    describer: str | None = None
    unranked: str | None = None
    served: tuple[str, ...] = ()
    calls: CallCounts = field(default_factory=CallCounts)
    usage: Usage = field(default_factory=Usage)


def check(
    file: Tabular,
    *,
    dataset: str | Path | None = None,
    judge: str | None = None,
    prompts: str | Path = AUTO,
    single: bool = False,
    per_task: int | None = None,
    partial: bool = False,
    column: str | None = None,
    allow_identical: bool = False,
    price: tuple[float, float] | None = None,
    base_url: str | None = None,
    max_cost: float | None = None,
    batch: bool = False,
    retry_failed: bool = False,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    reuse: bool = False,
    fresh: bool = False,
) -> Check:
    """What `score` would take with the same options. Spends nothing."""
    plan = plan_file(Store.current(), file, score_options(Listing(UNNAMED), among(locals())))
    return Check(plan.info.protocol.board, len(plan.quote.pending), plan.quote.cost, tuple(plan.findings))


def score(
    file: Tabular,
    *,
    name: str,
    dataset: str | Path | None = None,
    judge: str | None = None,
    prompts: str | Path = AUTO,
    single: bool = False,
    per_task: int | None = None,
    partial: bool = False,
    column: str | None = None,
    allow_identical: bool = False,
    price: tuple[float, float] | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
    batch: bool = False,
    retry_failed: bool = False,
    max_tokens: int | None = None,
    reasoning_effort: str | None = None,
    reuse: bool = False,
    fresh: bool = False,
    weights: str | None = None,
    url: str = "",
    repeats: str = "",
) -> Result:
    """Score answers, without asking first. If the status is "incomplete", the same call resumes."""
    options = score_options(_listing(name, weights, url, repeats), among(locals()))
    plan = plan_file(Store.current(), file, options)
    plan.work.check_cap()
    return _result(judge_run(plan, Controls(plan.work.options.cap())))


def import_scores(
    *files: str | Path,
    name: str,
    judge: str,
    dataset: str | Path | None = None,
    weights: str | None = None,
    url: str = "",
    repeats: str = "",
) -> Result:
    """Store VLMEvalKit's `_score` and `_rev_score` files as a self-reported run."""
    paths, listing = [Path(file) for file in files], _listing(name, weights, url, repeats)
    return _result(import_run(Store.current(), paths, listing=listing, judge=judge, dataset=dataset))


def _listing(name: str, weights: str | None, url: str, repeats: str) -> Listing:
    return Listing(name, choice(Weights, weights, "weights"), url, repeats=repeats)


def _result(run: Run) -> Result:
    info, summary = run.info, run.summary
    return Result(
        run=run.id,
        status=run.status,
        board=info.protocol.board,
        warnings=tuple(run.warnings),
        overall=summary.scores[OVERALL],
        categories={name: score for name, score in summary.scores.items() if name != OVERALL},
        tasks=run.task_scores,
        name=info.name,
        source=info.source.value,
        protocol=info.protocol.words,
        sample=info.protocol.is_sample,
        input_mode=info.input_mode.value,
        describer=info.describer or None,
        unranked=run.unranked,
        served=summary.served,
        calls=CallCounts(summary.calls, summary.pending, summary.unreadable),
        usage=summary.usage,
    )
