"""Results on the same pairs, ranked. The paper's figures and the raters' own agreement stand apart."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from leaderboard.crebench.alignment import MEASURES, RULES, Alignment, published
from leaderboard.crebench.labelling.questions import PROMPT_ID
from leaderboard.crebench.labelling.stored import RATERS, Labelling
from leaderboard.crebench.pairs import ALL, OBJECTS, Dimension, PairSelection, Subset, require
from leaderboard.jobs import Store
from leaderboard.stats.intervals import Estimate, as_json, ranks

_EVERY_MEASURE = MEASURES[Subset.HUMAN]


@dataclass(frozen=True)
class PairRow:
    """`source` is a result's method, "raters" or "published". `cells` go by measure and dimension."""

    name: str
    source: str
    cells: Mapping[tuple[str, str], Estimate]
    result: Labelling | None = None
    unranked: str | None = None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None

    def cell(self, measure: str, dimension: str) -> Estimate:
        return self.cells.get((measure, dimension), Estimate())

    def as_dict(self) -> dict[str, Any]:
        cells = {name.value: as_json(**{one: self.cell(one, name) for one in _EVERY_MEASURE}) for name in Dimension}
        about = {"name": self.name, "source": self.source, "result": self.result and self.result.id}
        return about | {
            "rank": self.rank,
            "rank_range": self.rank_range,
            "unranked": self.unranked,
            "dimensions": cells,
        }


def figures_row(name: str, source: str, figures: Mapping[Dimension, Alignment]) -> PairRow:
    cells = {(measure, one.value): getattr(figures[one], measure) for measure in _EVERY_MEASURE for one in figures}
    return PairRow(name, source, cells)


def paper_rows() -> list[PairRow]:
    raters: dict[str, dict[tuple[str, str], Estimate]] = {}
    for row in published():
        cells = {(measure, row["dimension"]): Estimate(row[measure]) for measure in _EVERY_MEASURE}
        raters.setdefault(row["rater"], {}).update(cells)
    return [PairRow(rater, "published", cells) for rater, cells in raters.items()]


def listed_results(store: Store, *, public: bool) -> list[Labelling]:
    return [result for result in store.all(Labelling) if result.is_listed(public)]


class PairBoard:
    """The `listed` results, newest first, on one set of pairs. `scope` is an object, or all of them."""

    def __init__(
        self, listed: Sequence[Labelling], subset: str, split: str | None, scope: str, measure: str, dimension: str
    ) -> None:
        pairs = PairSelection.named(subset, split=split)
        self.subset, self.split, self.measures = pairs.subset, pairs.split, MEASURES[pairs.subset]
        self.scope = require(scope, [ALL, *OBJECTS], "object")
        self.measure = require(measure.replace("-", "_"), self.measures, "measure")
        self.dimension = require(dimension, Dimension, "dimension")
        self.words, self.rules = f"CREBench, {PairSelection.named(subset, scope, split).words}", RULES[self.subset]

        here = [
            result
            for result in listed
            if (result.info.selection.subset, result.info.selection.split) == (self.subset, self.split)
            and result.summary.labelled
            and self.scope in result.summary.figures
        ]
        # Each object's labels as the newest result with all its pairs found them.
        whole = [result for result in reversed(here) if not result.info.selection.first]
        references = {object: labels for result in whole for object, labels in result.summary.references.items()}
        rows: dict[object, PairRow] = {}
        for result in here:
            row = figures_row(result.info.name, result.info.method.value, result.summary.figures[self.scope])
            reason = result.unranked_on(self.scope) or _incomparable(result, references)
            # A model that was run on one object and then on all has the same figures twice.
            key = (row.name, row.source, result.info.owner, reason, *row.cells.values())
            rows.setdefault(key, replace(row, result=result, unranked=reason))
        self.ranked = self._with_ranks(self._sorted(row for row in rows.values() if not row.unranked))
        self.unranked = self._sorted(row for row in rows.values() if row.unranked)
        self.reference = self._raters([result for result in here if not _incomparable(result, references)])
        if self.subset is Subset.HUMAN and self.scope == ALL:
            self.reference += self._sorted(paper_rows())

    def figure(self, row: PairRow) -> Estimate:
        """The one that ranks it."""
        return row.cell(self.measure, self.dimension)

    def as_dict(self) -> dict[str, Any]:
        return {
            "subset": self.subset.value,
            "split": self.split and self.split.value,
            "object": self.scope,
            "ranked_by": {"measure": self.measure, "dimension": self.dimension.value},
            "rows": [row.as_dict() for row in (*self.ranked, *self.unranked)],
            "reference": [row.as_dict() for row in self.reference],
            "rules": self.rules,
        }

    def _sorted(self, rows: Iterable[PairRow]) -> list[PairRow]:
        """Best first. Rows without the figure come last."""
        return sorted(rows, key=lambda row: (self.figure(row).value is None, -(self.figure(row).value or 0)))

    def _with_ranks(self, rows: list[PairRow]) -> list[PairRow]:
        figures = enumerate(map(self.figure, rows))
        known = {
            at: (one.value, one.interval or (one.value, one.value)) for at, one in figures if one.value is not None
        }
        for at, (rank, possible) in ranks(known).items():
            rows[at] = replace(rows[at], rank=rank, rank_range=possible)
        return rows

    def _raters(self, results: Sequence[Labelling]) -> list[PairRow]:
        """Their figures need the images, so each result brings them along, and the board needs no download."""
        for result in results:
            if result.summary.raters and (self.scope != ALL or result.info.selection.objects == OBJECTS):
                return [figures_row(RATERS, "raters", result.summary.raters[self.scope])]
        return []


def _incomparable(result: Labelling, references: Mapping[str, str]) -> str | None:
    if result.info.labeller and result.info.labeller.prompt != PROMPT_ID:
        return "earlier prompt"
    return None if result.summary.references.items() <= references.items() else "other labels"
