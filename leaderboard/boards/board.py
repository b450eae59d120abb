"""Boards: the rows of one protocol, ranked, filtered and sorted."""

import dataclasses
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from leaderboard import settings
from leaderboard.creation.cases import CATEGORY_NAMES, OVERALL
from leaderboard.creation.metrics import LIMITS, Metric, Score
from leaderboard.creation.modes import InputMode
from leaderboard.creation.published import BASELINE, published_models
from leaderboard.errors import InputError
from leaderboard.store.protocol import PAPER, PAPER_BOARD, Protocol
from leaderboard.store.records import Source
from leaderboard.store.store import Run, Store


class Sort(StrEnum):
    REWARD = "reward"
    WIN_RATE = "win_rate"
    VFS = "vfs"
    MODEL = "model"
    OC_SCORE = "oc_score"
    TOKENS = "tokens"


@dataclass(frozen=True)
class Query:
    """One view of a board. Filters hide rows; they never change a rank."""

    category: str = OVERALL
    sort: Sort = Sort.REWARD
    reverse: bool = False
    search: str = ""
    weights: str = ""
    source: str = ""
    input_mode: str = ""
    reference: bool = False

    @property
    def metric(self) -> Metric:
        """What the ranks go by: the sorted column if it is a metric, or else Reward."""
        return Metric(self.sort.value) if self.sort.value in set(Metric) else Metric.REWARD


@dataclass(frozen=True)
class Row:
    """`id` is a run's id or a published model's name. `unranked` says why a row takes no rank."""

    id: str
    model: str
    source: Source
    scores: Mapping[str, Score]
    weights: str | None = None
    oc_score: float | None = None
    tokens: float | None = None
    input_mode: InputMode = InputMode.VISION
    describer: str = ""
    flagged: bool = False
    unranked: str | None = None
    reference: bool = False
    rank: int | None = None
    rank_range: tuple[int, int] | None = None

    @property
    def published(self) -> bool:
        return self.source is Source.PUBLISHED

    @property
    def is_baseline(self) -> bool:
        return self.published and self.model == BASELINE

    def score(self, category: str) -> Score:
        return self.scores.get(category, Score())

    def value(self, sort: Sort, category: str) -> float | None:
        if sort in (Sort.OC_SCORE, Sort.TOKENS):
            return self.oc_score if sort is Sort.OC_SCORE else self.tokens
        return self.score(category).of(Metric(sort.value)).value


@dataclass(frozen=True)
class Board:
    protocol: Protocol
    runs: tuple[Run, ...] = ()

    @property
    def id(self) -> str:
        return self.protocol.board

    @property
    def takes_reference(self) -> bool:
        """Whether the published rows may be shown beside it. A sample never stands beside real results."""
        return self.id != PAPER_BOARD and not self.protocol.is_sample

    def rows(self, query: Query = Query()) -> list[Row]:
        rows = [_run_row(run) for run in self.runs]
        if self.id == PAPER_BOARD:
            rows += published_rows()
        elif query.reference and self.takes_reference:
            rows += [dataclasses.replace(row, unranked="reference", reference=True) for row in published_rows()]
        return sort_rows([row for row in _ranked(rows, query) if _matches(row, query)], query)


def boards(runs: Iterable[Run], *, public: bool) -> dict[str, Board]:
    """The paper's board, then the others. A run gives way to a better or newer one of the same owner and name."""
    chosen: dict[tuple[object, ...], Run] = {}
    for run in sorted(runs, key=lambda run: (run.unranked is None, run.summary.complete, run.info.created)):
        info = run.info
        if not info.listing.hidden and (info.listing.public or not (public or info.owner)):
            chosen[info.slot, info.name] = run
    grouped: dict[str, list[Run]] = {PAPER_BOARD: []}
    for run in sorted(chosen.values(), key=lambda run: (run.info.protocol.is_sample, run.info.protocol.board)):
        grouped.setdefault(run.info.protocol.board, []).append(run)
    return {
        name: Board(PAPER if name == PAPER_BOARD else members[0].info.protocol, tuple(members))
        for name, members in grouped.items()
    }


def stored_boards(store: Store) -> dict[str, Board]:
    """The boards of the home folder, under the rules that the settings give."""
    return boards(store.scan().runs, public=settings.public())


def pick(known: Mapping[str, Board], wanted: str) -> Board:
    if wanted not in known:
        choices = "".join(f"\n  {name}  {board.protocol.words}" for name, board in known.items())
        raise InputError(f"There is no board “{wanted[:60]}”. Pass one of these:{choices}")
    return known[wanted]


def query_from(category: str, sort: str) -> Query:
    categories = {name.lower(): name for name in CATEGORY_NAMES}
    if category.lower() not in categories:
        raise InputError(f"There is no category “{category[:40]}”. Pass one of {', '.join(CATEGORY_NAMES)}.")
    if sort.lower() not in set(Sort):
        raise InputError(f"A board cannot be sorted by “{sort[:40]}”. Pass one of {', '.join(Sort)}.")
    return Query(categories[category.lower()], Sort(sort.lower()))


def published_rows() -> list[Row]:
    return [
        Row(model.name, model.name, Source.PUBLISHED, model.scores, model.weights, model.oc_score, model.tokens)
        for model in published_models()
    ]


def sort_rows(rows: Sequence[Row], query: Query) -> list[Row]:
    """Best first, or A to Z. Unknown values come last in both directions, and reference rows after those."""
    by_name = sorted(rows, key=lambda row: (row.model.casefold(), row.id))
    if query.sort is Sort.MODEL:
        return sorted(by_name[::-1] if query.reverse else by_name, key=lambda row: row.reference)

    def key(row: Row) -> tuple[bool, bool, float]:
        value = row.value(query.sort, query.category)
        return row.reference, value is None, (value or 0) * (1 if query.reverse else -1)

    return sorted(by_name, key=key)


def _run_row(run: Run) -> Row:
    info = run.info
    return Row(
        id=run.id,
        model=info.name,
        source=info.source,
        scores=run.summary.scores,
        weights=info.listing.weights and info.listing.weights.value,
        tokens=run.summary.tokens,
        input_mode=info.input_mode,
        describer=info.describer,
        flagged=bool(info.flags) and not info.listing.approved,
        unranked=run.unranked,
    )


def _ranked(rows: Sequence[Row], query: Query) -> list[Row]:
    """Equal figures share a rank. The range counts only the rows whose intervals lie clear of this one's."""
    figures = {row.id: row.score(query.category).of(query.metric) for row in rows if not row.unranked}
    values = {name: figure.value for name, figure in figures.items() if figure.value is not None}
    # A figure that is too uncertain for an interval could lie anywhere. The baseline's Reward is 0 by definition.
    spans = {name: figures[name].interval or LIMITS[query.metric] for name in values}
    if query.metric is Metric.REWARD and BASELINE in spans:
        spans[BASELINE] = (0, 0)
    ordered = sorted(values.values())
    lows, highs = (sorted(span[end] for span in spans.values()) for end in (0, 1))
    count = len(values)

    def place(row: Row) -> Row:
        if row.id not in values:
            return row
        low, high = spans[row.id]
        allowed = (1 + count - bisect_right(lows, high), count - bisect_left(highs, low))
        rank = 1 + count - bisect_right(ordered, values[row.id])
        return dataclasses.replace(row, rank=rank, rank_range=allowed)

    return [place(row) for row in rows]


def _matches(row: Row, query: Query) -> bool:
    return (
        all(word in row.model.casefold() for word in query.search.casefold().split())
        and query.weights in ("", row.weights)
        and query.source in ("", row.source)
        and query.input_mode in ("", row.input_mode)
    )
