"""People's ratings of a run's answers, from the model's side: in a file, or on the sheets of the blind study."""

import contextlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from leaderboard.creation.audit.agreement import Ratings
from leaderboard.creation.cases import cases_named
from leaderboard.creation.metrics import VERDICT_NAMES, CaseResult, by_task
from leaderboard.creation.runs.run import RATINGS_LOCK, SHEETS, Run, sharing_ratings, sheets_of
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest
from leaderboard.jobs import Store, codec
from leaderboard.jobs.codec import FORMAT
from leaderboard.tables import Column, PickedTable, csv_text, number, read_table, whole_number
from leaderboard.text import listed, quoted

MOST_RATERS = 50
_COLUMNS = (
    Column("index", ("case", "case index", "case id", "id")),
    Column("rating", ("verdict", "score", "label", "preference")),
    Column("rater", ("rater id", "rater name", "annotator", "annotator id", "reviewer", "user"), required=False),
)
_WORDS = {name: verdict for verdict, name in VERDICT_NAMES.items()}
_SCALE = f"Use -2 to 2 from the model’s side, where 2 is much better than the baseline, or {listed(_WORDS, last='or')}."
CASES_A_TASK = 2
MOST_SHEETS = 20


def ratings_text(ratings: Ratings) -> str:
    rows = sorted((index, rater, rating) for rater, given in ratings.items() for index, rating in given.items())
    return csv_text(["index", "rater", "rating"], rows)


def read_ratings(path: Path, run: Run) -> tuple[Ratings, list[str]]:
    """The ratings of the run's cases, and notes on what was left out."""
    table = read_table(path, _COLUMNS)
    try:
        ratings, notes = _ratings(table)
        ratings = _of_run(ratings, run, notes)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
    return ratings, [*table.notes, *(f"{table.name}: {note}" for note in notes)]


def _ratings(table: PickedTable) -> tuple[Ratings, list[str]]:
    ratings: dict[str, dict[int, int]] = {}
    spellings: dict[str, str] = {}
    blank, repeated = [], []
    for row, line in zip(table.rows, table.lines, strict=True):
        if not row["rating"].strip():
            blank.append(line)
            continue
        index, name = whole_number(row["index"]), _tidy(row.get("rater", "rater"))
        if index is None:
            raise InputError(f"the index {quoted(row['index'])} at {line} is no whole number. Give the case’s index.")
        if not name:
            raise InputError(f"there is no rater at {line}. Name one in every row.")
        rating, rater = _rating(row["rating"], line), spellings.setdefault(name.casefold(), name)
        if len(spellings) > MOST_RATERS:
            raise InputError(f"there are more than {MOST_RATERS} raters. Check that the rater column holds names.")
        given = ratings.setdefault(rater, {})
        if index in given:
            repeated.append(line)
        if given.setdefault(index, rating) != rating:
            fix = "Keep one." if "rater" in table.found else "Keep one, or add a rater column."
            raise InputError(f"{line} gives case {index} a second, different rating from the same rater. {fix}")
    if not ratings:
        raise InputError(f"every rating is empty. {_SCALE}")
    notes = []
    if blank:
        notes.append(f"there is no rating at {listed(blank)}.")
    if repeated:
        notes.append(f"the repeated rating at {listed(repeated)} counts once.")
    # A scale of 0 to 2 or 1 to 5 need not leave the range, and a strong model need not lose, so this is only a doubt.
    numbers = [value for row in table.rows if (value := number(row["rating"])) is not None]
    if numbers and all(rating >= 0 for given in ratings.values() for rating in given.values()):
        notes.append("no rating is below 0. They were read as -2 to 2, where 0 is a tie: check that this is the scale.")
    return ratings, notes


def _tidy(text: str) -> str:
    """One spelling, so that a full-width letter or a stray space does not make a second rater."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def _rating(text: str, line: str) -> int:
    value = number(text)
    if value is None:
        value = _WORDS.get(re.sub(r"(?<=\w)[_-](?=\w)", " ", _tidy(text)).casefold())
    if value in VERDICT_NAMES:
        return int(value)
    if value is not None:
        cause = "is on another scale, such as 1 to 5" if abs(value) > 2 else "is not one of the five steps"
    elif re.fullmatch(r"(?i)[\s\[]*(?:[ab]|[ab]\s*[<>=]{1,2}\s*[ab]|left|right)[\s\]]*", text):
        cause = "does not say which side the model was on"
    else:
        cause = "cannot be read"
    raise InputError(f"the rating {quoted(text)} at {line} {cause}. {_SCALE}")


def _of_run(ratings: Ratings, run: Run, notes: list[str]) -> Ratings:
    known = {result.index for result in run.results().cases}
    rated = {index for given in ratings.values() for index in given}
    if strange := rated - known:
        # Only a partial run can lack a case that the table has.
        if run.info.cases == run.info.protocol.table.size or strange == rated:
            raise InputError(
                f"run {run.id} has no {cases_named(strange)}. Check that the ratings are of this run, and that the "
                "indexes are the table’s own and not row numbers."
            )
        notes.append(f"this partial run has no {cases_named(strange)}, so those ratings were left out.")
    kept = {rater: {index: given[index] for index in given.keys() & known} for rater, given in ratings.items()}
    return {rater: given for rater, given in kept.items() if given}


@dataclass(frozen=True)
class Sheet:
    """ratings-DIGEST.json: one rater's ratings by case, from the model's side. An audit uses it if `counted`."""

    rater: str
    counted: bool
    ratings: Mapping[int, Annotated[int, Field(ge=-2, le=2)]] = field(default_factory=dict)
    format: int = FORMAT


def study_cases(results: Iterable[CaseResult]) -> list[int]:
    """The same for every rater and judge, whatever the verdicts. An empty answer would give the model away."""

    def lot(index: int) -> str:
        return digest("study", index)

    tasks = by_task([result for result in results if result.answered]).values()
    drawn = (sorted((result.index for result in task), key=lot)[:CASES_A_TASK] for task in tasks)
    return sorted((index for task in drawn for index in task), key=lot)


def model_is_first(secret: str, run: Run, rater: str, index: int) -> bool:
    """Without the secret, nobody can work the sides out from what the page shows."""
    return digest(secret, run.info.answers_digest, rater.casefold(), index, length=1) < "8"


def stored_ratings(sheets: Sequence[Sheet]) -> tuple[Ratings, list[str]]:
    """The ratings that count. Leaving a rater out changes an audit too, so a note says so."""
    ratings = {sheet.rater: sheet.ratings for sheet in sheets if sheet.counted}
    if left_out := len(sheets) - len(ratings):
        return ratings, [f"Raters whom the run’s owner does not count: {left_out} of {len(sheets)}."]
    return ratings, []


def begun_sheets(store: Store, rater: str | None = None) -> list[tuple[Run, Sheet]]:
    """Those with cases left to rate, of one rater or of all. Each comes with the run in whose folder it lies."""
    runs = {run.id: run for run in store.all(Run)}
    begun = []
    for path in sorted(store.home.glob(f"runs/*/{_file_name(rater) if rater else SHEETS}")):
        if run := runs.get(path.parent.name):
            with contextlib.suppress(LeaderboardError):
                sheet = _read(path)
                if not sheet.ratings.keys() >= set(study_cases(run.results().cases)):
                    begun.append((run, sheet))
    return begun


class Sheets:
    """A run's sheets. Ratings are of answers, so the owner's runs of the same answers under other judges share them."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store, self._run, self._twins = store, run, sharing_ratings(store, run.info)

    def all(self) -> list[Sheet]:
        return sorted(map(_read, self._paths().values()), key=lambda sheet: sheet.rater.casefold())

    def of(self, rater: str) -> Sheet | None:
        path = self._paths().get(_file_name(rater))
        return _read(path) if path else None

    def check_room(self) -> None:
        if len(self._paths()) >= MOST_SHEETS:
            raise InputError(f"This run has {MOST_SHEETS} raters, the limit. Ask its owner to make room.")

    def rate(self, rater: str, index: int, rating: int, *, trusted: bool) -> Sheet:
        """A trusted rater counts from the start, and cannot be crowded out by others."""
        with self._store.lock(RATINGS_LOCK):
            sheet = self.of(rater)
            if not (sheet or trusted):
                self.check_room()
            sheet = sheet or Sheet(rater, counted=trusted)
            sheet = replace(sheet, ratings={**sheet.ratings, index: rating})
            self._write(sheet)
        return sheet

    def count(self, rater: str, counted: bool) -> None:
        with self._store.lock(RATINGS_LOCK):
            self._write(replace(self._existing(rater), counted=counted))

    def delete(self, rater: str, ask: Callable[[Sheet], None]) -> None:
        """`ask` raises an error unless the sheet's loss has been agreed to."""
        with self._store.lock(RATINGS_LOCK):
            sheet = self._existing(rater)
            if sheet.counted:
                raise InputError("These ratings count in the audit. Leave them out first.")
            ask(sheet)
            self._paths()[_file_name(rater)].unlink()

    def _existing(self, rater: str) -> Sheet:
        if sheet := self.of(rater):
            return sheet
        raise InputError("This run has no such rater. Reload the page.")

    def _paths(self) -> dict[str, Path]:
        return {path.name: path for path in sheets_of([*self._twins, self._run])}

    def _write(self, sheet: Sheet) -> None:
        name = _file_name(sheet.rater)
        codec.write(self._paths().get(name, self._run.folder / name), sheet)


def _file_name(rater: str) -> str:
    return f"ratings-{digest(rater.casefold(), length=20)}.json"


def _read(path: Path) -> Sheet:
    try:
        return codec.read(Sheet, path)
    except codec.Damaged as error:
        raise LeaderboardError(
            f"The ratings in {path.name} of run {path.parent.name} cannot be read. Restore that file, or remove it."
        ) from error
