"""Choosing among models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

from leaderboard.api.keywords import ScoreKeywords, score_options
from leaderboard.boards.compare import Comparison
from leaderboard.boards.compare import compare as compare_runs
from leaderboard.calls import Controls
from leaderboard.judging.options import UNNAMED
from leaderboard.judging.picks.judge import judge_pick
from leaderboard.judging.picks.plan import WITHIN, plan_pick_files
from leaderboard.judging.picks.report import PickResult, pick_result
from leaderboard.store.finding import find_run
from leaderboard.store.records import Listing
from leaderboard.store.store import Store


def pick(
    *files: str | Path | Iterable[str | Path], within: float = WITHIN, **options: Unpack[ScoreKeywords]
) -> PickResult:
    """Find the best of several files of answers, without asking first. Unless `settled`, the same call resumes.

    The files come one by one, or in a list.
    """
    paths = [path for given in files for path in ([given] if isinstance(given, str | Path) else given)]
    plan = plan_pick_files(Store.current(), paths, score_options(Listing(UNNAMED), options), within)
    plan.work.check_cap()
    return pick_result(judge_pick(plan, Controls(plan.work.options.cap())))


def compare(first: str, second: str) -> Comparison:
    """The first run's scores minus the second's. Each is a run's name, its id or the start of its id."""
    store = Store.current()
    return compare_runs(find_run(store, first), find_run(store, second))
