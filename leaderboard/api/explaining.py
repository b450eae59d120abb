"""Explaining a run."""

from typing import Unpack

from leaderboard.analysis.explain.explanation import Explanation, explain_run
from leaderboard.analysis.explain.reasons import stored_tagging, usual_tagger
from leaderboard.analysis.explain.tagging import RECORDED_TAGGER, plan_tagging, tag_losses
from leaderboard.api.keywords import CallKeywords, call_options
from leaderboard.api.scoring import Result
from leaderboard.calls import Controls
from leaderboard.store.finding import find_run
from leaderboard.store.store import Store


def explain(
    run: str | Result, *, reasons: bool = False, model: str | None = None, **options: Unpack[CallKeywords]
) -> Explanation:
    """Why a run loses. `run` is its id or name, or what `score` returned.

    With `reasons`, a text model is paid to tag each lost case, without asking first. If the result's `reasons.unread`
    has cases, the same call resumes.
    """
    store = Store.current()
    found = find_run(store, run if isinstance(run, str) else run.run)
    calls = call_options(**options).with_environment()
    tagger = model or usual_tagger(found)
    if not reasons or tagger == RECORDED_TAGGER:
        return explain_run(found, stored_tagging(found, model))
    plan = plan_tagging(store, found, tagger, calls)
    plan.work.check_cap()
    return explain_run(found, tag_losses(plan, Controls(calls.cap())))
