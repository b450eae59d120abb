"""The Python API. It calls what the command line calls, and its results have the fields of `--json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leaderboard.boards.board import pick, query_from, stored_boards
from leaderboard.calls.sending import Sending, cost_cap, own_endpoint
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import Score
from leaderboard.creation.prompts import AUTO, load_prompts
from leaderboard.creation.table import load_table
from leaderboard.crebench import load_pairs, score_reward_model
from leaderboard.judging.importing import import_run
from leaderboard.judging.judge import judge_run
from leaderboard.judging.plan import UNNAMED, Plan, make_plan, read_submission
from leaderboard.llm import Price
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.records import Listing
from leaderboard.store.store import Run

__all__ = ["board", "check", "import_scores", "load_pairs", "score", "score_reward_model"]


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


@dataclass(frozen=True)
class Standing:
    model: str
    source: str
    rank: int | None
    rank_range: tuple[int, int] | None
    score: Score
    input_mode: str


def check(
    file: str | Path,
    *,
    dataset: str | Path | None = None,
    judge: str | None = None,
    prompts: str | Path = AUTO,
    single: bool = False,
    per_task: int | None = None,
    partial: bool = False,
    column: str | None = None,
    price: tuple[float, float] | None = None,
) -> Check:
    """What scoring a file of answers would take. Spends nothing."""
    plan = _plan(file, UNNAMED, dataset, judge, prompts, single, per_task, partial, column, price)
    return Check(plan.info.protocol.board, len(plan.pending), plan.cost, tuple(plan.findings))


def score(
    file: str | Path,
    *,
    name: str,
    dataset: str | Path | None = None,
    judge: str | None = None,
    prompts: str | Path = AUTO,
    single: bool = False,
    per_task: int | None = None,
    partial: bool = False,
    column: str | None = None,
    price: tuple[float, float] | None = None,
    base_url: str | None = None,
    api_key: str | None = None,
    concurrency: int | None = None,
    max_cost: float | None = None,
) -> Result:
    """Score a file of answers, without asking first. If the status is "incomplete", the same call resumes."""
    plan = _plan(file, name, dataset, judge, prompts, single, per_task, partial, column, price)
    model = plan.info.protocol.judge
    sending = Sending(own_endpoint(model, base_url, api_key), concurrency, cost_cap(max_cost, plan.price, model))
    return _result(judge_run(plan, sending))


def import_scores(*files: str | Path, name: str, judge: str, dataset: str | Path | None = None) -> Result:
    """Store VLMEvalKit's `_score` and `_rev_score` files as a self-reported run."""
    return _result(import_run([Path(file) for file in files], listing=Listing(name), judge=judge, dataset=dataset))


def board(board: str = PAPER_BOARD, *, category: str = OVERALL, sort: str = "reward") -> list[Standing]:
    """A board's rows, best first."""
    query = query_from(category, sort)
    rows = pick(stored_boards(), board).rows(query)
    return [
        Standing(row.model, row.source.value, row.rank, row.rank_range, row.score(query.category), row.input_mode.value)
        for row in rows
    ]


def _plan(
    file: str | Path,
    name: str,
    dataset: str | Path | None,
    judge: str | None,
    prompts: str | Path,
    single: bool,
    per_task: int | None,
    partial: bool,
    column: str | None,
    price: tuple[float, float] | None,
) -> Plan:
    table = load_table(dataset)
    answers = read_submission(Path(file), table, partial=partial, per_task=per_task, column=column)
    cost = Price(*price) if price else None
    return make_plan(
        answers, table, load_prompts(prompts), listing=Listing(name), judge=judge, single=single, price=cost
    )


def _result(run: Run) -> Result:
    scores = dict(run.summary.scores)
    overall = scores.pop(OVERALL)
    return Result(
        run.id, run.status, run.info.protocol.board, tuple(run.warnings), overall, scores, run.results().tasks
    )
