"""How often the 95% intervals hold the truth, by simulation: python -m benchmarks.coverage"""

import sys

import numpy as np

from leaderboard.creation.metrics import (
    CaseResult,
    Metric,
    difference,
    from_mean_alone,
    reward_from_spread,
    score,
    score_from_counts,
)
from leaderboard.creation.published import published_models, widest_spread

MODELS = ("Gemini-2.0-pro-exp", "GPT-4.5-0227", "Qwen2-VL-7B-instruct")
SIZES = {"A task (15)": 15, "CMU (90)": 90, "Overall (765)": 765}
TRIALS = 1000
COPIED = 0.6
LEAST = 93
# The paper has no factuality marks, so these shares are assumed: mostly high, with a tail of bad ones.
MARKS = {10: 0.35, 9: 0.30, 8: 0.15, 7: 0.08, 5: 0.06, 3: 0.04, 0: 0.02}
COLUMNS = (
    "Reward",
    "Win rate",
    "VFS",
    "Difference in Reward",
    "Reward from counts (≈)",
    "Reward from its mean (≈)",
    "VFS from its mean (≈)",
)


def both_orders(generator, weights: dict[int, float], cases: int) -> list[tuple[int, int]]:
    shares = np.array(list(weights.values())) / sum(weights.values())
    first, other = generator.choice(list(weights), (2, cases), p=shares)
    second = np.where(generator.random(cases) < COPIED, first, other)
    return list(zip(first.tolist(), second.tolist(), strict=True))


def coverage(cases: int) -> list[float]:
    generator, hits = np.random.default_rng(cases), []
    true_vfs = sum(mark * share for mark, share in MARKS.items())
    for model in (model for model in published_models() if model.name in MODELS):
        counts = model.scores["overall"].counts
        truth, previous = score_from_counts(counts), None
        for _ in range(TRIALS + 1):
            verdicts, marks = both_orders(generator, counts.by_verdict(), cases), both_orders(generator, MARKS, cases)
            results = [CaseResult(at, "", verdicts[at], marks[at]) for at in range(cases)]
            if previous:
                scored = score(results)
                checks = [
                    (scored.reward, truth.reward.value),
                    (scored.win_rate, truth.win_rate.value),
                    (scored.vfs, true_vfs),
                    (difference(results, previous, Metric.REWARD), 0),
                    (score_from_counts(scored.counts).reward, truth.reward.value),
                    (reward_from_spread(scored.reward.value, widest_spread(), cases), truth.reward.value),
                    (from_mean_alone(scored.vfs.value, Metric.VFS, cases), true_vfs),
                ]
                hits.append([figure.interval[0] <= value <= figure.interval[1] for figure, value in checks])
            previous = results
    return list(100 * np.mean(hits, axis=0))


if __name__ == "__main__":
    print(f"| Cases | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    table = {name: coverage(cases) for name, cases in SIZES.items()}
    for name, shares in table.items():
        print(f"| {name} | {' | '.join(f'{share:.1f}%' for share in shares)} |")
    sys.exit(0 if min(map(min, table.values())) >= LEAST else 1)
