"""Reading the boards."""

from dataclasses import dataclass

from leaderboard.boards.board import pick, query_from, stored_boards
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import Score
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.store import Store


@dataclass(frozen=True)
class Standing:
    model: str
    source: str
    rank: int | None
    rank_range: tuple[int, int] | None
    score: Score
    input_mode: str


def board(board: str = PAPER_BOARD, *, category: str = OVERALL, sort: str = "reward") -> list[Standing]:
    """A board's rows, best first."""
    query = query_from(category, sort)
    rows = pick(stored_boards(Store.current()), board).rows(query)
    return [
        Standing(row.model, row.source.value, row.rank, row.rank_range, row.score(query.category), row.input_mode.value)
        for row in rows
    ]
