"""How a board's figures go with other benchmarks' scores, as in the paper's figure 10."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from leaderboard.boards.board import Board
from leaderboard.boards.exports import provenance
from leaderboard.boards.query import SORT_NAMES, Query, Sort, narrowing_words, scope_words, short_name
from leaderboard.boards.rows import Row
from leaderboard.creation.cases import ALL, InputMode
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.errors import InputError
from leaderboard.stats import grouped
from leaderboard.stats.correlation import r_squared, spearman
from leaderboard.stats.intervals import Estimate, as_json
from leaderboard.tables import Column, PickedTable, csv_text, number, read_table
from leaderboard.tables.writing import Heading, TextCell, TextTable, figure_cell, json_text
from leaderboard.text import listed, name_key, quoted

MOST_BENCHMARKS = 60
MOST_MODELS = 5000
_MODEL = Column("model", ("model name", "name", "method", "model id", "vlm", "mllm"))
_NOT_SCORES = {name_key(name) for name in (_MODEL.name, *_MODEL.synonyms, "rank", "index", "unnamed: 0", "#")}
_GROUPED_DIGITS = re.compile(r"[\d\s,.'’]+")
_NO_SCORE = {"", "na", "nan", "none", "null"}
CORRELATION_FIGURES = ["spearman", "spearman_low", "spearman_high", "r_squared"]
CORRELATION_COLUMNS = ["benchmark", "category", "metric", "models", *CORRELATION_FIGURES, "protocol"]
_OC_SCORE = SORT_NAMES[Sort.OC_SCORE]


@dataclass(frozen=True)
class OtherScores:
    """`benchmarks` holds each one's scores by model, under the names in `models`."""

    models: tuple[str, ...]
    benchmarks: Mapping[str, Mapping[str, float]]
    notes: tuple[str, ...] = ()


def read_other_scores(path: Path) -> OtherScores:
    headers = [header for header in read_table(path, [_MODEL]).headers if name_key(header) not in _NOT_SCORES]
    if len(headers) > MOST_BENCHMARKS:
        raise InputError(f"{path.name} has {len(headers)} columns of scores. Keep at most {MOST_BENCHMARKS}.")
    chosen = {f"benchmark {at}": header for at, header in enumerate(headers)}
    table = read_table(path, [_MODEL, *map(Column, chosen)], choose=chosen)
    if len(table.rows) > MOST_MODELS:
        raise InputError(f"{path.name} has {len(table.rows):,} rows. Keep at most {MOST_MODELS:,}.")
    models = tuple(dict.fromkeys(filter(None, map(_name, table.rows))))
    columns = {" ".join(header.split()): _scores(table, column, header) for column, header in chosen.items()}
    benchmarks = {header: scores for header, scores in columns.items() if scores}
    if not benchmarks:
        raise InputError(f"{path.name} has no column of numbers. Give each benchmark a column beside “model”.")
    notes = list(table.notes)
    if skipped := [quoted(header) for header in columns if header not in benchmarks]:
        notes.append(f"{path.name}: columns that hold no scores were left out: {listed(skipped)}.")
    return OtherScores(models, benchmarks, tuple(notes))


def _name(row: Mapping[str, str]) -> str:
    return " ".join(row[_MODEL.name].split())


def _scores(table: PickedTable, column: str, header: str) -> dict[str, float]:
    """Empty for a column of text. One that is mostly numbers must be all numbers, so that no score is lost unseen."""
    cells = [
        (_name(row), row[column], number(row[column].strip().removesuffix("%")), line)
        for row, line in zip(table.rows, table.lines, strict=True)
        if _name(row) and name_key(row[column]) not in _NO_SCORE
    ]
    if 2 * sum(value is None and not _GROUPED_DIGITS.fullmatch(text) for _, text, value, _ in cells) > len(cells):
        return {}
    scores: dict[str, float] = {}
    for model, text, value, line in cells:
        place = f"{table.name}: {quoted(header)} at {line}"
        if value is None:
            raise InputError(f"{place} is {quoted(text)}. Write a plain number, such as 1234.5, or leave it empty.")
        if scores.setdefault(model, value) != value:
            raise InputError(f"{place} is a second score for {quoted(model)}. Keep one row for each model.")
    return scores


@dataclass(frozen=True)
class Correlation:
    """One benchmark against one of the board's figures, which `figure` names, over the `models` that have both."""

    benchmark: str
    figure: str
    category: str
    metric: Metric
    models: int
    spearman: Estimate
    r_squared: float | None

    def as_json(self) -> dict[str, object]:
        return as_json(**{name: value for name, value in vars(self).items() if name != "figure"})

    def cells(self) -> list[TextCell]:
        figures = figure_cell(self.spearman, 2, 2), figure_cell(Estimate(self.r_squared))
        return [TextCell(self.benchmark), TextCell(self.figure), *figures, TextCell(str(self.models))]


@dataclass(frozen=True)
class Correlations:
    """`unmatched` are the file's names that mean no one ranked row, and `missing` the ranked rows that it lacks.

    `protocol` ends with the `cautions` on the rows that were used.
    `has_result` is whether any correlation could be worked out, not counting the built-in one if there is a file.
    """

    cells: tuple[Correlation, ...]
    caption: str
    protocol: str
    cautions: tuple[str, ...]
    has_result: bool
    unmatched: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def remarks(self) -> list[str]:
        remarks = list(self.notes)
        if self.unmatched:
            remarks.append(f"Names that match no ranked model: {listed(map(quoted, self.unmatched), limit=40)}.")
        if self.missing:
            remarks.append(f"Ranked models that the file lacks: {listed(map(quoted, self.missing), limit=40)}.")
        if any(cell.spearman.value is None for cell in self.cells):
            remarks.append("A correlation needs three shared models, whose scores are not all equal.")
        return remarks

    def table(self) -> TextTable:
        headings = [Heading("Benchmark", numeric=False), Heading("Against", numeric=False)]
        headings += [Heading("Spearman", detailed=True), Heading("R²"), Heading("Models")]
        rows = {str(at): cell.cells() for at, cell in enumerate(self.cells)}
        return TextTable(headings, rows, f"{self.caption} {self.protocol} Brackets hold 95% intervals.")

    def json(self) -> str:
        cells = [cell.as_json() for cell in self.cells]
        names = {"unmatched": self.unmatched, "missing": self.missing}
        return json_text({"protocol": self.protocol, "correlations": cells, **names, "notes": self.notes})

    def lines(self) -> Iterator[list[object]]:
        """In the order of `CORRELATION_COLUMNS`."""
        for cell in self.cells:
            rho = [cell.spearman.value, *(cell.spearman.interval or (None, None))]
            yield [cell.benchmark, cell.category, cell.metric.value, cell.models, *rho, cell.r_squared, self.protocol]

    def csv(self) -> str:
        return csv_text(CORRELATION_COLUMNS, self.lines())


def correlate(board: Board, query: Query, others: OtherScores | None = None) -> Correlations:
    """Over the ranked rows that the query keeps. The published OC scores come last, where rows have them."""
    others = others or OtherScores((), {})
    rows = [row for row in board.rows(query) if not row.unranked]
    matched, notes = _match(rows, others.models)
    benchmarks = {
        name: {matched[model]: value for model, value in scores.items() if model in matched}
        for name, scores in others.benchmarks.items()
    }
    if oc_scores := {row.id: row.oc_score for row in rows if row.oc_score is not None}:
        benchmarks[f"{_OC_SCORE} (paper)" if _OC_SCORE in benchmarks else _OC_SCORE] = oc_scores

    cells = []
    columns = [(category, metric) for category, metrics in board.columns(query).items() for metric in metrics]
    for (name, scores), (category, metric) in itertools.product(benchmarks.items(), columns):
        if ours := {row.id: value for row in rows if (value := row.score(category).of(metric).value) is not None}:
            figure = f"{short_name(category)} " * (query.category == ALL) + METRIC_NAMES[metric]
            x, y = [ours[key] for key in scores if key in ours], [scores[key] for key in scores if key in ours]
            cells.append(Correlation(name, figure, category, metric, len(x), spearman(x, y), r_squared(x, y).value))

    scope = "in each category" if query.category == ALL else scope_words(query.category)
    caption = f"Spearman’s rank correlation and R² between other benchmarks and this board’s figures {scope}."
    found, asked = set(matched.values()), others.benchmarks or benchmarks
    used = [row for row in rows if any(row.id in scores for scores in benchmarks.values())]
    cautions = [f"{row.model}: {', '.join(row.cautions())}." for row in used if row.cautions()]
    return Correlations(
        tuple(cells),
        caption + narrowing_words(query),
        " ".join([provenance(board, query), *cautions]),
        (*board.cautions, *cautions),
        has_result=any(cell.spearman.value is not None for cell in cells if cell.benchmark in asked),
        unmatched=tuple(model for model in others.models if model not in matched),
        missing=tuple(row.model for row in rows if others.models and row.id not in found),
        notes=(*others.notes, *notes),
    )


def _match(rows: Sequence[Row], names: Sequence[str]) -> tuple[Mapping[str, str], list[str]]:
    """Row ids by the file's names, and notes. Case, punctuation and an organisation before a slash do not count.

    A near miss may be another model, so it never matches. Nor does a name that could mean two things.
    """

    def key(name: str) -> str:
        return name_key(name.rpartition("/")[2])

    # Other benchmarks show a model the images.
    ours = grouped((key(row.model), row) for row in rows if row.input_mode is InputMode.VISION)
    matched, notes = {}, []
    for shared, alike in grouped((key(name), name) for name in names if key(name) in ours).items():
        for name in alike:
            meant = [row.id for row in ours[shared] if row.model == name or len(ours[shared]) == len(alike) == 1]
            if len(meant) == 1:
                matched[name] = meant[0]
            else:
                notes.append(f"{quoted(name)} was left out, since several rows here or in the file have such a name.")
    return matched, notes
