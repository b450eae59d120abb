"""Carries a pick out: stores it, has each wave's calls made, and stores where the candidates stand."""

from collections.abc import Callable

from leaderboard.calls import Controls, Usage, sitting, usage
from leaderboard.judging.picks.plan import PickPlan
from leaderboard.judging.picks.race import Race
from leaderboard.store.picks import StoredPick, create_pick, read_pick, write_outcome

_INTERRUPTED = "This pick was interrupted. Its replies so far are kept, and resuming pays only for the rest."
NO_VERDICT = (
    "Most cases of a candidate have no readable verdict. Retry the failed calls (--retry-failed), "
    "or choose another judge."
)


def store_pick(plan: PickPlan) -> None:
    outcome = Race(plan.info, plan.entries).outcome({}, Usage(), _INTERRUPTED)
    create_pick(plan.store.home, plan.info, plan.entries, plan.prompts, outcome)


def judge_pick(plan: PickPlan, controls: Controls, on_wave: Callable[[Race], None] = lambda race: None) -> StoredPick:
    """It always starts at the first wave. Waves that have their replies cost nothing, and end as they did before."""
    home, race = plan.store.home, Race(plan.info, plan.entries)
    if plan.forecast.most.needs_server and not controls.replay:
        plan.work.check()
    with sitting(plan.work, controls, lambda: store_pick(plan)) as calls:

        def save(stopped: str | None) -> None:
            write_outcome(home, plan.info.id, race.outcome(calls.replies, usage(calls.stored), stopped))

        stopped = None
        while not (race.settled or stopped):
            keys = race.keys_up_to(race.wave_end)
            collected = calls.ask(keys)
            if not race.advance(collected.replies):
                stopped = collected.stopped or (_INTERRUPTED if collected.pending else NO_VERDICT)
            elif collected.reused < len(keys):
                save(_INTERRUPTED)
                on_wave(race)
        save(stopped)
        return read_pick(home, plan.info.id)
