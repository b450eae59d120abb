"""Carries a plan out: stores the run, has the missing calls made and derives the scores."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from leaderboard.calls import Controls, sitting
from leaderboard.calls.watch import diagnosis, typical
from leaderboard.judging.plan import Plan
from leaderboard.llm import Finish
from leaderboard.store.run import Run
from leaderboard.store.store import INTERRUPTED
from leaderboard.store.writing import create, settle


def judge_run(plan: Plan, controls: Controls) -> Run:
    """The run that comes back says whether it is complete, and if not, why."""
    store = plan.store
    if plan.quote.needs_server and not controls.replay:
        plan.work.check()
    with sitting(plan.work, controls, lambda: create(store, plan.info, plan.entries, plan.prompts)) as calls:
        stopped: str | None = INTERRUPTED
        try:
            stopped = calls.ask().stopped
        finally:
            settle(store, plan.info, plan.entries, calls.stored, stopped)
        return store.get(plan.info.id)


def judge_runs(plans: Sequence[Plan], controls: Controls) -> list[Run]:
    """One after another, up to the first that stops early. Batches, which can each take a day, wait side by side."""
    if any(plan.work.options.batch for plan in plans):
        with ThreadPoolExecutor(len(plans)) as pool:
            try:
                return list(pool.map(lambda plan: judge_run(plan, controls), plans))
            except BaseException:
                controls.cancel.set()
                raise
    runs: list[Run] = []
    for plan in plans:
        runs.append(judge_run(plan, controls))
        if not runs[-1].summary.complete:
            break
    return runs


def failure_advice(plan: Plan, run: Run) -> str:
    """One of the run's failed replies, of the commonest sort, and what would mend them."""
    failed = [records[-1].reply for records in run.replies().values() if not plan.work.answered(records)]
    example = typical(failed)
    again = "" if example.finish is Finish.CUT_OFF else " --retry-failed pays for the failed calls again."
    return f"Of the failed replies: {diagnosis(plan.work, example)}{again}"
