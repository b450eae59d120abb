"""How much of a Reward's uncertainty comes from the cases, the model's sampling and the judge."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from leaderboard.creation.runs.run import Run
from leaderboard.stats import Floats, grouped
from leaderboard.stats.intervals import Z
from leaderboard.text import listed, signed

# More calls are not worth advising unless they could take this share off the interval.
_WORTH_IT = 0.1


@dataclass(frozen=True)
class Variances:
    """Each source's part of the variance of one run's mean. A part that is None lies within the one before it."""

    cases: float
    sampling: float | None
    judge: float | None

    @property
    def total(self) -> float:
        return self.cases + (self.sampling or 0) + (self.judge or 0)


@dataclass(frozen=True)
class Noise:
    """`runs` are a run and its replicates, and `mean` their Reward. The `parts` are in squared Reward points."""

    runs: tuple[Run, ...]
    mean: float
    parts: Variances

    @property
    def shrink(self) -> str:
        """The source to spend more calls on: "sampling", "judge", or "cases" if only a larger table would help."""
        parts = self.parts
        if parts.cases >= (1 - _WORTH_IT) ** 2 * parts.total:
            return "cases"
        return "sampling" if (parts.sampling or 0) > (parts.judge or 0) else "judge"

    def words(self, name: str) -> str:
        parts = self.parts
        if not parts.total:
            return f"All {len(self.runs)} runs of {name} gave every case the same verdict."
        sources = {
            "the choice of cases": parts.cases,
            "the model’s sampling" + (" and the judge" if parts.judge is None else ""): parts.sampling,
            "the judge": parts.judge,
        }
        shares = listed(f"{part / parts.total:.0%} from {one}" for one, part in sources.items() if part is not None)
        left = parts.total - (parts.judge or 0) if self.shrink == "judge" else parts.cases
        now, least = (f"±{Z * math.sqrt(variance):.1f}" for variance in (parts.total, left))
        advice = {
            "cases": f"More calls would barely shrink its {now} points: that takes more cases.",
            "sampling": f"The mean of more samples would shrink its {now} points, to {least} at best.",
            "judge": f"The mean of more judgings would shrink its {now} points, to {least} at best.",
        }
        return (
            f"The {len(self.runs)} runs of {name} have a mean Reward of {signed(self.mean)}. "
            f"One run’s variance comes {shares}. {advice[self.shrink]}"
        )

    def as_json(self) -> dict[str, object]:
        errors = {name: part and math.sqrt(part) for name, part in vars(self.parts).items()}
        runs = [run.id for run in self.runs]
        return {"runs": runs, "mean_reward": self.mean, "standard_errors": errors, "shrink": self.shrink}


def noise_of(run: Run, known: Iterable[Run]) -> Noise | None:
    """None unless `known` holds a finished replicate of the run."""

    def family(one: Run) -> tuple[object, ...]:
        return one.board, one.info.owner, one.info.source, one.info.input_mode, one.info.cases

    def series(one: Run) -> str:
        return (one.info.origin and one.info.origin.series) or one.id

    related = (one for one in (*known, run) if one.content == run.content or series(one) == series(run))
    kin = (one for one in related if family(one) == family(run) and one.sound)
    draws = {(one.info.sample, one.content, one.info.judging): one for one in kin}
    if len(draws) < 2:
        return None
    cases = reduce(np.intersect1d, (one.verdicts.cases for one in draws.values()))
    if len(cases) < 2:
        return None
    runs = tuple(draws[key] for key in sorted(draws))
    samples = grouped(((one.info.sample, one.content), 200 * one.verdicts.only(cases).scores - 100) for one in runs)
    rewards = list(map(np.array, samples.values()))
    return Noise(runs, float(np.mean([sample.mean() for sample in rewards])), split_variance(rewards))


def split_variance(samples: Sequence[Floats]) -> Variances:
    """Each sample of the model has a row for each time that it was judged, and a column for each case."""
    count = samples[0].shape[1]
    repeats = [len(sample) - 1 for sample in samples]
    squares = sum(float(((sample - sample.mean(axis=0)) ** 2).sum()) for sample in samples)
    judge = squares / (count * sum(repeats)) if any(repeats) else None
    sampling = None
    if len(samples) > 1:
        between = np.var([sample[0] for sample in samples], axis=0, ddof=1).mean()
        sampling = max(0.0, float(between) - (judge or 0))
    total = float(np.concatenate(samples).var(axis=1, ddof=1).mean())
    cases = max(0.0, total - (sampling or 0) - (judge or 0))
    return Variances(cases / count, sampling and sampling / count, judge and judge / count)
