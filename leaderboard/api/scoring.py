"""Scoring answers, and picking the best of several. Wherever these take answers, they take a function too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from leaderboard.boards.board import as_on_board
from leaderboard.creation.functions import Answerer, ask_functions
from leaderboard.creation.picks.plan import WITHIN, checked_candidates, checked_within, named_files, plan_pick
from leaderboard.creation.picks.report import PickResult, pick_result
from leaderboard.creation.roster.members import ModelOptions
from leaderboard.creation.roster.plan import plan_model
from leaderboard.creation.runs.importing import import_run
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.plan import plan_file
from leaderboard.creation.runs.run import Result
from leaderboard.creation.runs.submission import table_to_judge
from leaderboard.creation.table import first_of_each_task
from leaderboard.jobs import Listing
from leaderboard.options import spread
from leaderboard.service.home import open_store
from leaderboard.tables import Tabular, path_of

AnswerSource = Tabular | Answerer


@dataclass(frozen=True)
class Check:
    board: str
    calls_to_make: int
    estimated_cost: float | None
    warnings: tuple[str, ...]
    columns: Mapping[str, str | None]  # What each column of one's own table was read as.


@spread
def check(file: AnswerSource, options: ScoreOptions, *, batch_size: int | None = None) -> Check:
    """What `score` would take with the same options. Spends nothing."""
    tables, options, notes = _as_tables({"check": file}, options, batch_size)
    plan = plan_file(open_store(), tables["check"], options)
    return Check(plan.board, len(plan.quote.pending), plan.quote.cost, (*plan.findings, *notes), plan.columns)


@spread
def score(
    file: AnswerSource | None = None,
    *,
    listing: Listing,
    options: ScoreOptions,
    asked: ModelOptions,
    batch_size: int | None = None,
) -> Result:
    """Score answers, or a `model`'s, without asking first. If the status is "incomplete", the same call resumes.

    A function gets a case and returns its answer. With `batch_size` it gets a list of cases and returns a list.
    """
    asked.check_source(file)
    if file is None:
        roster = plan_model(open_store(), asked, options.for_judge(), listing)
        return as_on_board(open_store(), roster.only_run(roster.run())).as_result(*roster.notes, for_owner=True)
    name = listing.checked().with_step
    tables, options, notes = _as_tables({name: file}, options, batch_size)
    plan = plan_file(open_store(), tables[name], options, listing)
    return as_on_board(open_store(), plan.run()).as_result(*plan.notes, *notes, for_owner=True)


@spread
def import_scores(*files: str | Path, listing: Listing, judge: str, dataset: str | Path | None = None) -> Result:
    """Store VLMEvalKit's `_score` and `_rev_score` files as a self-reported run."""
    run = import_run(open_store(), list(map(Path, files)), listing=listing, judge=judge, dataset=dataset)
    return run.as_result(for_owner=True)


@spread
def pick(*files: Any, options: ScoreOptions, within: float = WITHIN, batch_size: int | None = None) -> PickResult:
    """Find the best of several candidates, without asking first. Unless `settled`, the same call resumes.

    Each is what `score` takes. They come one by one, in a list, or in a mapping from their names.
    """
    named = checked_candidates(files[0]) if len(files) == 1 and isinstance(files[0], Mapping) else _named(files)
    checked_within(within)
    tables, options, notes = _as_tables(named, options, batch_size)
    result = pick_result(plan_pick(open_store(), tables, options, within).run())
    return replace(result, warnings=(*result.warnings, *notes))


def _named(given: Sequence[Any]) -> dict[str, AnswerSource]:
    def is_group(one: Any) -> bool:
        many = isinstance(one, list | tuple | set | Iterator)
        return many and (len(given) == 1 or isinstance(one, Iterator) or all(map(path_of, one)))

    sources = [source for one in given for source in (one if is_group(one) else [one])]
    paths = [path for source in sources if (path := path_of(source))]
    if len(paths) == len(sources):
        return dict(named_files(paths))
    return checked_candidates({f"candidate {number}": source for number, source in enumerate(sources, 1)})


def _as_tables(
    given: Mapping[str, AnswerSource], options: ScoreOptions, batch_size: int | None
) -> tuple[dict[str, Tabular], ScoreOptions, list[str]]:
    """The answers by name, with each function's in its place. Then the options to judge them with, and warnings."""
    options = options.for_judge()
    functions = {name: source for name, source in given.items() if callable(source)}
    tables = {name: source for name, source in given.items() if not callable(source)}
    if not functions:
        return tables, options, []
    # What would refuse the answers is found before the model works for them.
    replace(options.calls.payer.server, model="judge").check()
    cases = table_to_judge(open_store(), options.dataset, options.baseline, full_size=True).cases
    rows, notes = ask_functions(functions, first_of_each_task(cases, options.per_task or len(cases)), batch_size)
    # A model in training may well say one thing to all, and no column can have been mistaken.
    return {**tables, **rows}, replace(options, allow_identical=True), notes
