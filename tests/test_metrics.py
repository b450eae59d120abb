import numpy as np
import pytest
from scipy.stats import spearmanr

from leaderboard.creation.metrics import (
    CaseResult,
    Counts,
    Metric,
    difference,
    order_disagreement,
    score,
    score_from_counts,
)
from leaderboard.creation.published import published_models
from leaderboard.stats.correlation import spearman

COUNTED = [model for model in published_models() if model.scores["overall"].counts]
GEMINI = np.array([59, 163, 898, 400, 9]) / 1529


def cases(verdicts):
    return [CaseResult(index, "task", tuple(pair)) for index, pair in enumerate(verdicts)]


def drawn(generator, count):
    """Verdicts spread as the paper's best model's, the second order copying the first six times in ten."""
    first, other = generator.choice(np.arange(-2, 3), (2, count), p=GEMINI)
    return cases(zip(first.tolist(), np.where(generator.random(count) < 0.6, first, other).tolist(), strict=True))


def test_the_paper_has_21_models_and_counts_for_19():
    assert (len(published_models()), len(COUNTED)) == (21, 19)


@pytest.mark.parametrize("model", COUNTED, ids=lambda model: model.name)
def test_table_5_counts_give_the_published_figures(model):
    published = model.scores["overall"]
    verdicts = [(verdict,) for verdict, count in published.counts.by_verdict().items() for _ in range(count)]
    for derived in (score(cases(verdicts)), score_from_counts(published.counts)):
        assert derived.reward.value == pytest.approx(published.reward.value, abs=0.01)
        assert derived.win_rate.value == pytest.approx(published.win_rate.value, abs=0.01)


def test_what_the_paper_lacks_stays_unknown():
    for model in published_models():
        for category in ("LW", "CFW", "PFW", "CMU"):
            assert model.scores[category].win_rate.value is None
            assert model.scores[category].reward.interval is None
        assert model.scores["overall"].vfs.interval is None


def test_a_published_interval_counts_765_cases():
    # Half better and half worse: a standard deviation of 50 points.
    low, high = score_from_counts(Counts(0, 765, 0, 765, 0, 0)).reward.interval
    assert (low, high) == pytest.approx((-1.96 * 50 / 765**0.5, 1.96 * 50 / 765**0.5), abs=0.01)


def test_unreadable_verdicts_leave_the_denominator_and_ties_are_not_wins():
    result = score([CaseResult(0, "t", (2, None), vfs=(9.0,), failed=1), CaseResult(1, "t", (0, -1), vfs=(6.0, 3.0))])
    assert (result.reward.value, result.win_rate.value, result.vfs.value) == pytest.approx((50 / 3, 100 / 3, 6))
    assert result.counts == Counts(1, 0, 1, 1, 0, 1)


def test_nothing_readable_gives_no_figure():
    result = score([CaseResult(0, "t", (None, None), failed=2)])
    assert (result.reward.value, result.win_rate.value, result.vfs.value) == (None, None, None)


def test_an_interval_does_not_depend_on_row_order():
    results = drawn(np.random.default_rng(0), 100)
    assert score(results) == score(results[::-1])


def test_a_cases_two_orders_are_resampled_together():
    verdicts = [1, -1] * 200
    twice, once = score(cases((v, v) for v in verdicts)), score(cases((v,) for v in verdicts))
    assert twice.reward.interval == pytest.approx(once.reward.interval)


def test_cases_that_all_agree_do_not_give_certainty():
    low, high = score(cases([(0, 0)] * 15)).win_rate.interval
    assert (low, high) == pytest.approx((0, 21.8), abs=0.1)


@pytest.mark.parametrize(("count", "most"), [(3, 1), (15, 0.98), (90, 0.98)])
def test_intervals_cover_the_truth(count, most):
    generator, truth = np.random.default_rng(1), 50 * GEMINI @ np.arange(-2, 3)
    intervals = [score(drawn(generator, count)).reward.interval for _ in range(250)]
    assert 0.91 <= np.mean([low <= truth <= high for low, high in intervals]) <= most


def test_a_paired_difference_is_sharper_than_either_score():
    verdicts = [(v, v) for v in [-2, -1, 0, 1] * 50]
    ours, theirs = cases([(v + 1, v + 1) if at < 20 else (v, v) for at, (v, _) in enumerate(verdicts)]), cases(verdicts)
    gap = difference(ours, theirs[::-1], Metric.REWARD)
    assert gap.value == pytest.approx(5)
    assert 2 < gap.interval[0] < 5 < gap.interval[1] < 8
    assert score(ours).reward.interval[0] < score(theirs).reward.value


def test_a_difference_uses_only_shared_cases():
    assert difference(cases([(1, 1), (1, 1), (-2, -2)]), cases([(0, 0), (0, 0)]), Metric.REWARD).value == 50


def test_order_disagreement_needs_both_verdicts():
    assert order_disagreement(cases([(1, 1), (1, 0), (2, None), (0, 0), (-1, 1)])).value == 50


def test_spearman_matches_scipy_with_ties():
    x, y = np.random.default_rng(2).integers(0, 6, (2, 30)).tolist()
    assert spearman(x, y).value == pytest.approx(spearmanr(x, y).statistic)
    assert spearman([1, 1, 1], [1, 2, 3]).value is None
