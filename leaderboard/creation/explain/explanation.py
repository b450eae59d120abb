"""All that is stored about a run, put together to say why it loses. It makes no calls."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from leaderboard.creation.audit.length import LengthControl, baseline_caution
from leaderboard.creation.explain.points import (
    CategoryPoints,
    Points,
    Portion,
    TaskPoints,
    category_points,
    is_lost,
    is_won,
    task_points,
    worst_first,
)
from leaderboard.creation.explain.reading import deciding_sentence, losses_of
from leaderboard.creation.explain.reasons import Reasons, count_reasons
from leaderboard.creation.explain.tagging import Tagging
from leaderboard.creation.explain.traits import Trait, TraitPoints, trait_points, traits_of
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.runs.run import Run
from leaderboard.stats.intervals import Interval

_WORST_CASES = 8


@dataclass(frozen=True)
class WorstCase:
    """`sentence` is the judge's deciding one, from a reply that calls the model's answer `model_side`: A or B."""

    case: int
    task: str
    verdicts: tuple[int | None, ...]
    answered: bool
    sentence: str | None
    model_side: str | None


@dataclass(frozen=True)
class Explanation:
    """Points are shares of the Reward. Those of `tasks`, of `categories`, or of `lost` and `won`, add up to it."""

    run: str
    name: str
    sample: bool
    unranked: str | None
    cases: int
    without_verdict: int
    reward: float | None
    reward_ci: Interval | None
    lost: Portion
    won: Portion
    tasks: tuple[TaskPoints, ...]
    categories: tuple[CategoryPoints, ...]
    traits: tuple[TraitPoints, ...]
    lost_with_low_factuality: Portion
    lost_with_sound_facts: Portion
    worst: tuple[WorstCase, ...]
    reasons: Reasons | None
    controlled_reward: float | None
    controlled_reward_ci: Interval | None
    length_caution: str

    def as_json(self) -> dict[str, object]:
        return asdict(self)


def explain_run(run: Run, control: LengthControl, tagging: Tagging | None = None) -> Explanation:
    results = run.results()
    cases, reward = results.cases, run.reward
    points, traits = Points(cases), traits_of(run, cases)
    lost = [case for case in cases if is_lost(case)]
    controlled = control.reward(run)
    return Explanation(
        run=run.id,
        name=run.info.name,
        sample=run.info.protocol.is_sample,
        unranked=run.unranked,
        cases=sum(bool(case.readable) for case in cases),
        without_verdict=sum(not case.readable for case in cases),
        reward=reward.value,
        reward_ci=reward.interval,
        lost=points.portion(lost),
        won=points.portion([case for case in cases if is_won(case)]),
        tasks=task_points(results),
        categories=category_points(results, run.summary.scores),
        traits=trait_points(cases, traits),
        lost_with_low_factuality=points.portion([case for case in lost if Trait.LOW_FACTUALITY in traits[case.index]]),
        lost_with_sound_facts=points.portion([case for case in lost if Trait.SOUND_FACTS in traits[case.index]]),
        worst=_worst(run, lost),
        reasons=count_reasons(tagging, cases) if tagging else None,
        controlled_reward=controlled.value,
        controlled_reward_ci=controlled.interval,
        length_caution=baseline_caution(run, control),
    )


def _worst(run: Run, lost: Sequence[CaseResult]) -> tuple[WorstCase, ...]:
    """Unanswered cases come last: the judge said nothing of them, and they are counted among the traits."""
    chosen = sorted(lost, key=lambda case: (not case.answered, worst_first(case)))[:_WORST_CASES]
    losses = losses_of(run, [entry for case in chosen for entry in run.entries(case.index)])
    rows = []
    for case in chosen:
        reasoning, side = losses.get(case.index, ("", None))
        sentence = side and deciding_sentence(reasoning, side)
        rows.append(WorstCase(case.index, case.task, case.verdicts, case.answered, sentence, side))
    return tuple(rows)
