"""Checking a result: comparisons, explanations, audits, other judges, replicates, reports and their bundles."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from leaderboard.boards.board import as_on_board, stored_control
from leaderboard.boards.compare import Comparison
from leaderboard.boards.compare import compare as compare_runs
from leaderboard.boards.finding import RunName, find_run
from leaderboard.creation.explain.explanation import Explanation, explain_run
from leaderboard.creation.explain.reasons import stored_tagging, usual_tagger
from leaderboard.creation.explain.tagging import RECORDED_TAGGER, TaggingPlan
from leaderboard.creation.prompts import AUTO
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.rejudge import plan_rejudges
from leaderboard.creation.runs.run import Result
from leaderboard.jobs import CallOptions, Controls, run_all
from leaderboard.options import spread
from leaderboard.reporting.files import write_report
from leaderboard.service import bundles, reviewing
from leaderboard.service.home import open_store
from leaderboard.service.identity import secret_for


def _each(*given: Any) -> list[Any]:
    """They come one by one, or in a list."""
    return [
        one for some in given for one in (some if isinstance(some, Iterable) and not isinstance(some, str) else [some])
    ]


def compare(first: RunName, second: RunName) -> Comparison:
    """The first run's scores minus the second's. Each is a run's result, its name, its id or the start of its id."""
    store = open_store()
    run = find_run(store, first)
    return compare_runs(run, find_run(store, second), stored_control(store, run))


def report(*runs: RunName | Iterable[RunName], output: str | Path | None = None) -> dict[str, Any]:
    """What `report --json` prints. The files are written only if `output` names a folder. Spends nothing."""
    made = reviewing.report(open_store(), _each(*runs))
    files, notes = write_report(made, Path(output)) if output else ([], [])
    return made.as_json() | {"files": list(map(str, files)), "warnings": [*made.cautions, *notes]}


def audit(run: RunName, *, ratings: str | Path | None = None, against: RunName | None = None) -> dict[str, Any]:
    """What `audit --json` prints. Spends nothing."""
    return reviewing.audit(open_store(), run, Path(ratings) if ratings else None, against).as_json()


@spread
def rejudge(
    *runs: RunName | Iterable[RunName],
    calls: CallOptions,
    judge: str | Iterable[str] = (),
    replicate: bool = False,
    prompts: str | Path = AUTO,
    dataset: str | Path | None = None,
) -> list[Result]:
    """Have one judge or several score stored answers, or `replicate` their judging. It does not ask first.

    It ends at the first run that stays incomplete, and the same call resumes.
    """
    store, options = open_store(), JudgeOptions(dataset, calls=calls, prompts=prompts).for_judge()
    chosen, judges = [find_run(store, name) for name in _each(*runs)], _each(judge)
    plans = plan_rejudges(store, chosen, judges, options, lambda run: secret_for(store, run), replicate=replicate)
    for plan in plans:
        plan.check()
    done = run_all(plans, Controls(calls.cap()), batch=calls.batch)
    return [as_on_board(store, run).as_result(for_owner=True) for run in done]


def import_bundle(file: str | Path) -> bundles.Imported:
    """Store a report's bundle as self-reported runs, and derive its figures again. Spends nothing."""
    return bundles.import_bundle(open_store(), Path(file))


@spread
def explain(run: RunName, *, calls: CallOptions, reasons: bool = False, model: str | None = None) -> Explanation:
    """Why a run loses. `run` is its id or name, or what `score` returned.

    With `reasons`, a text model is paid to tag each lost case, without asking first. If the result's `reasons.unread`
    has cases, the same call resumes.
    """
    store = open_store()
    found = find_run(store, run)
    tagger = model or usual_tagger(found)
    control = stored_control(store, found)
    if not reasons or tagger == RECORDED_TAGGER:
        return explain_run(found, control, stored_tagging(found, model))
    return explain_run(found, control, TaggingPlan.of(store, found, tagger, calls.for_judge()).run().summary)
