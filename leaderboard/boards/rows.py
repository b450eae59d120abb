"""A board's rows: where they come from, and how they are ranked, filtered and sorted."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

from leaderboard.boards.query import Query, Sort
from leaderboard.creation.cases import OVERALL, InputMode
from leaderboard.creation.metrics import LIMITS, Metric, Score
from leaderboard.creation.origin import GeneratedHere
from leaderboard.creation.published import BASELINE, PublishedModel, published_model, published_models
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.run import Run
from leaderboard.jobs.replies import same_model
from leaderboard.names import same_family
from leaderboard.stats.intervals import Estimate, ranks
from leaderboard.text import counted, search_key

NOT_COMPARABLE = "not comparable"
REFERENCE = "reference"
_NO_SCORE = Score()


@dataclass(frozen=True)
class Row:
    """`id` is a run's id or a published model's name. `unranked` says why a row takes no rank.

    `partial` is set where the figures rest on only some of the table's cases. `served` names the models that answered
    in the judge's place, and `repeats` is the published model that the run says it ran again.
    """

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
    partial: bool = False
    unanswered: int = 0
    served: tuple[str, ...] = ()
    repeats: PublishedModel | None = None
    step: int | None = None
    controlled: Estimate = Estimate()  # The Reward with length controlled, on the cases that the ranks go by.
    judges_family: bool = False
    generated: GeneratedHere | None = None
    made: date | None = None
    rank: int | None = None
    rank_range: tuple[int, int] | None = None

    @property
    def published(self) -> bool:
        return self.source is Source.PUBLISHED

    @property
    def reference(self) -> bool:
        """Whether it is a published row beside another board's runs."""
        return self.unranked == REFERENCE

    @property
    def is_baseline(self) -> bool:
        return self.published and self.model == BASELINE

    @property
    def origin_words(self) -> str:
        """Where a judged row's answers came from, and when."""
        if not self.generated:
            return f"uploaded {self.made}"
        other_name = (
            f" by {self.generated.model}" if self.generated.on_hub and self.generated.model != self.model else ""
        )
        return f"generated here{other_name} {self.generated.on}"

    def score(self, category: str) -> Score:
        return self.scores.get(category, _NO_SCORE)

    def paper_score(self, category: str) -> Score:
        """What the paper gave the model that this run repeats."""
        return self.repeats.scores.get(category, _NO_SCORE) if self.repeats else _NO_SCORE

    def value(self, sort: Sort, category: str) -> float | None:
        if sort in (Sort.OC_SCORE, Sort.TOKENS):
            return self.oc_score if sort is Sort.OC_SCORE else self.tokens
        figure: Estimate = self.controlled if sort is Sort.CONTROLLED else getattr(self.score(category), sort)
        return figure.value

    def cases_words(self, category: str) -> str:
        return counted(self.score(category).cases or 0, "case")

    def cautions(self, category: str = OVERALL) -> list[str]:
        """All that a reader must know about the row's figures. Whatever shows the figures shows these."""
        found = [
            f"{REFERENCE}, {NOT_COMPARABLE}" if self.reference else self.unranked,
            self.step is not None and f"step {self.step}",
            self.partial and self.cases_words(category),
            self.unanswered and f"{self.unanswered:,} unanswered in the run",
            self.flagged and "flagged",
            self.judges_family and "judge’s own family",
            self.served and f"judge served by {' and '.join(self.served)}",
        ]
        return [caution for caution in found if isinstance(caution, str)]

    def with_cautions(self, text: str, category: str = OVERALL) -> str:
        """The row's name or figure, for a place that has no room for more than one line."""
        cautions = ", ".join(self.cautions(category))
        return f"{text} ({cautions})" if cautions else text


def published_rows() -> list[Row]:
    return [
        Row(model.name, model.name, Source.PUBLISHED, model.scores, model.weights, model.oc_score, model.tokens)
        for model in published_models()
    ]


def run_row(run: Run, controlled: Estimate = Estimate(), *, tasks: bool = False) -> Row:
    """With `tasks`, the row also holds the tasks' scores, which are slower to read."""
    info = run.info
    scores = {**run.task_scores, **run.summary.scores} if tasks else run.summary.scores
    return Row(
        id=run.id,
        model=info.name,
        source=info.source,
        scores=scores if run.scored else dict.fromkeys(scores, _NO_SCORE),
        weights=info.listing.weights and info.listing.weights.value,
        tokens=run.summary.tokens,
        input_mode=info.input_mode,
        describer=info.describer,
        flagged=bool(info.flags) and not info.listing.approved,
        unranked=run.unranked,
        partial=info.cases < info.protocol.table.size or not run.summary.complete or not run.readable_enough,
        unanswered=run.summary.unanswered,
        served=run.summary.served,
        judges_family=same_family(info.protocol.judge, f"{info.name} {info.listing.repeats} {info.generator}"),
        generated=info.generated,
        made=info.created.date(),
        repeats=None if info.protocol.is_sample else published_model(info.listing.repeats),
        step=info.listing.step,
        controlled=controlled,
    )


def different_judges(runs: Iterable[Run]) -> list[str]:
    """The models that answered for these runs' judge, if one name, such as a deployment's, stood for several."""
    names = list(dict.fromkeys(name for run in runs for name in run.summary.served or [run.info.protocol.judge]))
    return [] if all(same_model(*pair) for pair in itertools.combinations(names, 2)) else names


def ranked(rows: Sequence[Row], scope: str, metric: Metric) -> list[Row]:
    """Equal figures share a rank. The range counts only the rows whose intervals lie clear of this one's."""
    figures = {row.id: row.score(scope).of(metric) for row in rows if not row.unranked}
    values = {name: figure.value for name, figure in figures.items() if figure.value is not None}
    # A figure that is too uncertain for an interval could lie anywhere. The baseline's Reward is 0 by definition.
    spans = {name: figures[name].interval or LIMITS[metric] for name in values}
    if metric is Metric.REWARD and BASELINE in spans:
        spans[BASELINE] = (0, 0)
    places = ranks({name: (value, spans[name]) for name, value in values.items()})
    return [replace(row, rank=place[0], rank_range=place[1]) if (place := places.get(row.id)) else row for row in rows]


def filter_rows(rows: Sequence[Row], query: Query) -> list[Row]:
    words = query.search_words
    return [
        row
        for row in rows
        if (not query.ticked or row.id in query.ticked)
        and all(word in search_key(row.model) for word in words)
        and query.weights in ("", row.weights)
        and query.source in ("", row.source)
        and query.input_mode in ("", row.input_mode)
    ]


def sort_rows(rows: Sequence[Row], query: Query) -> list[Row]:
    """Best first, or A to Z. Unknown values come last in both directions, and reference rows after those."""
    by_name = sorted(rows, key=lambda row: (row.model.casefold(), row.id))
    if query.sort is Sort.MODEL:
        return sorted(by_name[::-1] if query.reverse else by_name, key=lambda row: row.reference)

    def key(row: Row) -> tuple[bool, bool, float]:
        value = row.value(query.sort, query.scope)
        return row.reference, value is None, (value or 0) * (1 if query.reverse else -1)

    return sorted(by_name, key=key)
