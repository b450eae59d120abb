"""The rule that drops candidates and stops a pick."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import pick as benchmark
from leaderboard.stats.stopping import StoppingRule, cases_judged, critical_value, look, replay, wave_ends
from tests.paths import REAL, needs_real


@given(st.integers(1, 20_000))
def test_waves_grow_and_end_with_the_table(cases):
    ends = wave_ends(cases)
    assert ends[-1] == cases
    assert list(ends) == sorted(set(ends))
    assert len(ends) < 55


def test_a_single_look_needs_the_usual_critical_value():
    assert critical_value((16, 24), 0.025) == pytest.approx(1.96, abs=0.001)


@pytest.mark.parametrize("risk", [0.05, 0.01])
def test_the_critical_value_is_passed_as_often_as_it_says_when_sampling_a_table(risk):
    generator, waves = np.random.default_rng(0), wave_ends(200)
    tables = generator.normal(size=(30_000, 200))
    errors = (tables - tables.mean(axis=1, keepdims=True)).cumsum(axis=1)
    seen = np.array(waves[:-1])
    z = errors[:, seen - 1] / np.sqrt(seen * (1 - seen / 200))
    assert (z.max(axis=1) > critical_value(waves, risk)).mean() == pytest.approx(risk, rel=0.15)


def test_the_test_is_paired():
    hard_and_easy = np.tile([-75.0, 75.0], 100)
    looks = replay(np.array([hard_and_easy, hard_and_easy + 25]), wave_ends(200), within=2)
    assert (looks[-1].leader, cases_judged(looks)) == (1, {0: 16, 1: 16})


def test_a_few_ties_settle_nothing():
    assert replay(np.zeros((2, 765)), wave_ends(765), within=2)[-1].cases > 100


def test_the_whole_table_settles_it_exactly():
    rewards = np.random.default_rng(0).choice([-50.0, 0, 50], (1, 60)).repeat(3, axis=0)
    rewards[1, -1] += 25
    last = replay(rewards, wave_ends(60), within=0)[-1]
    assert (last.cases, last.still_in, last.gaps[0].margin) == (60, (1,), 0)


def test_nobody_is_dropped_in_the_middle_of_a_wave():
    rewards, both = np.array([[100.0] * 16, [-100.0] * 16]), (0, 1)
    assert look(rewards[:, :15], both, StoppingRule(2, wave_ends(100), 2)).still_in == both
    assert look(rewards, both, StoppingRule(2, wave_ends(100), 2)).still_in == (0,)


def test_it_keeps_its_promise_where_that_is_hardest():
    right, _ = benchmark.measure(functools.partial(benchmark.behind, [2.01] * 3), draws=400)
    assert 0.95 <= right < 1
    assert benchmark.measure(benchmark.collapsing, draws=200)[0] >= 0.95


@needs_real
@pytest.mark.parametrize(("draw", "most_calls"), [(benchmark.at_random, 0.08), (benchmark.neighbours, 0.22)])
def test_on_real_verdicts_it_is_right_and_cheap(draw, most_calls):
    rewards = benchmark.real_rewards(REAL / "ko_arena_hard_verdicts.csv")
    right, calls = benchmark.measure(functools.partial(draw, rewards), draws=300)
    assert right >= 0.97
    assert calls <= most_calls
