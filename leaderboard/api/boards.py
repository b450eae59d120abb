"""Reading the boards, as rows or as pandas DataFrames, in which unknown figures are NaN."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from leaderboard.boards.board import pick, query_from, stored_boards
from leaderboard.boards.correlate import CORRELATION_COLUMNS, CORRELATION_FIGURES, correlate, read_other_scores
from leaderboard.boards.exports import flat_columns, flat_row
from leaderboard.boards.finding import RunName, find_run
from leaderboard.boards.paper import pick_paper_table
from leaderboard.boards.run_files import outcomes
from leaderboard.creation.cases import ALL, OVERALL
from leaderboard.creation.metrics import Metric, Score
from leaderboard.creation.protocol import PAPER, PAPER_BOARD
from leaderboard.errors import InputError
from leaderboard.service.home import open_store
from leaderboard.stats.intervals import Estimate

if TYPE_CHECKING:
    import pandas as pd


# Named, so that a column keeps its type when none of its values is known.
_FIGURES = [name for metric in Metric for name in (metric.value, f"{metric}_low", f"{metric}_high", f"paper_{metric}")]
_FIGURES += ["controlled_reward", "controlled_reward_low", "controlled_reward_high"]
_BOARD_TYPES = dict.fromkeys([*_FIGURES, "oc_score", "tokens"], "float64")
_BOARD_TYPES |= dict.fromkeys(["rank", "rank_low", "rank_high", "cases"], "Int64")


@dataclass(frozen=True)
class Standing:
    """A row of a board. `cautions` are what a reader of its figures must know, such as why it takes no rank."""

    model: str
    source: str
    rank: int | None
    rank_range: tuple[int, int] | None
    score: Score
    input_mode: str
    protocol: str
    cautions: tuple[str, ...]
    controlled_reward: Estimate


def board(
    board: str = PAPER_BOARD,
    *,
    category: str = OVERALL,
    sort: str = "reward",
    reference: bool = False,
    models: Sequence[str] = (),
) -> list[Standing]:
    """A board's rows, best first. `board` is its id, its judge or a run on it. `category` may also be a task."""
    chosen = pick(stored_boards(open_store()), board)
    query = query_from(category, sort, chosen, reference=reference, models=models)
    if query.category == ALL:
        raise InputError("This function gives one category at a time. Call board_frame for all of them.")
    return [
        Standing(
            model=row.model,
            source=row.source.value,
            rank=row.rank,
            rank_range=row.rank_range,
            score=row.score(query.scope),
            input_mode=row.input_mode.value,
            protocol=(PAPER if row.reference else chosen.protocol).words,
            cautions=(*row.cautions(query.scope), *chosen.cautions),
            controlled_reward=row.controlled,
        )
        for row in chosen.rows(query)
    ]


def board_frame(
    board: str = PAPER_BOARD,
    *,
    category: str = ALL,
    sort: str = "reward",
    reference: bool = False,
    models: Sequence[str] = (),
) -> "pd.DataFrame":
    """A row for each model and category, "overall" first, ranked within each. `category` may be one, or a task."""
    chosen = pick(stored_boards(open_store()), board)
    asked = query_from(category, sort, chosen, reference=reference, models=models)
    queries = [replace(asked, category=name) for name in chosen.columns(asked)]
    lines = [flat_row(chosen, query, row) for query in queries for row in chosen.rows(query)]
    return _frame(lines, flat_columns(chosen, queries[0])).astype(_BOARD_TYPES)


def judgments_frame(run: RunName) -> "pd.DataFrame":
    """A row for each case and order of a run: its id, its name or what `score` returned.

    `50 * frame.verdict.mean()` is its Reward, and `frame.vfs.mean()` its VFS.
    """
    found = find_run(open_store(), run)
    lines = [
        facts | {"order": order.value} | vars(outcome)
        for facts, orders in outcomes(found)
        for order, outcome in orders.items()
    ]
    return _frame(lines).astype(dict.fromkeys(["verdict", "vfs", "baseline_vfs"], "float64"))


def paper_frame(table: str) -> "pd.DataFrame":
    """One of the paper's other tables: "text_only", "descriptions" or "judge_alignment"."""
    return _frame(pick_paper_table(table).records())


def correlation_frame(
    file: str | Path | None = None, *, board: str = PAPER_BOARD, category: str = OVERALL
) -> "pd.DataFrame":
    """A row for each of the file's benchmarks and each metric. `attrs["unmatched"]` lists the names left out."""
    chosen = pick(stored_boards(open_store()), board)
    found = correlate(chosen, query_from(category, "reward", chosen), read_other_scores(Path(file)) if file else None)
    frame = _frame(found.lines(), CORRELATION_COLUMNS).astype(dict.fromkeys(CORRELATION_FIGURES, "float64"))
    frame.attrs = {"unmatched": list(found.unmatched), "missing": list(found.missing), "notes": list(found.notes)}
    return frame


def _frame(lines: Iterable[object], columns: list[str] | None = None) -> "pd.DataFrame":
    # Importing pandas takes longer than most commands do.
    import pandas as pd

    return pd.DataFrame(list(lines), columns=columns)
