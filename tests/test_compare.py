"""Comparing two runs: on the command line, in Python and in the page."""

import html
import json
import re

import plotly.graph_objects as go
import pytest

import leaderboard
from tests.pages import Site
from tests.picking import write_table
from tests.runs import store_run


@pytest.fixture
def runs():
    low, high = store_run("Low", [-1, 0] * 6), store_run("High", [1, 1] * 5 + [0, 2])
    return low, high, store_run("Near", [0, -1] * 6)


def show(**query):
    return Site().view(query)


def test_it_gives_first_minus_second_and_says_who_is_ahead(runs, cli):
    found = cli("compare", "Low", "High", "--json").json
    low, high = found["overall"]["reward_ci"]
    assert low < found["overall"]["reward"] == -75 < high < 0
    assert found["sentence"].startswith("High is ahead: Low minus High is −75.00 Reward points")
    assert f"{low:.2f} to {high:.2f}".replace("-", "−") in found["sentence"]
    assert cli("compare", "High", runs[0].id[:8], "--json").json["overall"]["reward_ci"] == pytest.approx([-high, -low])
    assert "could be chance" in cli("compare", "Low", "Near").out
    in_python = leaderboard.compare("Low", "High")
    assert (in_python.overall.reward.value, in_python.worse) == (-75, True)
    assert json.loads(json.dumps(in_python.as_json())).items() <= found.items()


def test_the_gate_fails_only_when_the_interval_lies_wholly_below_zero(runs, cli):
    store_run("Slightly lower", [0, -1] * 5 + [-1, -1])
    store_run("One case", [0])

    def code(first, second):
        return cli("compare", first, second, "--fail-if-worse").code

    assert [code("Low", "High"), code("High", "Low"), code("Slightly lower", "Low"), code("Low", "Low")] == [3, 0, 0, 0]
    assert code("One case", "High") == 2
    assert cli("compare", "Low", "High").code == 0
    assert cli("compare", "Low", "High", "--fail-if-worse", "--json").json["worse"] is True


def test_runs_of_two_boards_are_refused(runs, cli):
    store_run("Elsewhere", [0] * 12, judge="other")
    result = cli("compare", "Low", "Elsewhere")
    assert result.code == 2
    assert "different boards" in result.err


def test_it_names_the_categories_that_differ_allowing_for_there_being_several(cli, tmp_path):
    table = write_table(tmp_path)
    # Thirty cases a task: LW twice, then PFW and CMU. The last differs by just enough for a test of its own.
    poet = [1, 0] * 30 + [-1] * 30 + [1] * 10 + [-1] * 2 + [0] * 18
    store_run("Poet", poet, table=table)
    store_run("Plain", [0] * 120, table=table)
    found = cli("compare", "Poet", "Plain", "--json").json
    assert {name: gap["ahead"] for name, gap in found["categories"].items()} == {
        "LW": "Poet",
        "PFW": "Plain",
        "CMU": None,
    }
    assert found["categories"]["CMU"]["reward_ci"][0] > 0
    assert found["sentence"].endswith(
        "Overall, that could be chance. Of the 3 categories, Poet is ahead in Literary Writing, and Plain is ahead in "
        "Professional Functional Writing."
    )


def test_the_page_names_both_runs_and_agrees_with_its_table(runs):
    low, high, _ = runs
    page = show(tab="compare", a=low.id, b=high.id)["html"]
    assert "<h2>Low minus High</h2>" in page
    assert "Low minus High is −75.00" in page
    assert '<span class="value">−75.00</span>' in page
    layout = go.Figure(json.loads(html.unescape(re.search(r'data-figure="([^"]*)"', page)[1]))).layout
    assert layout.xaxis.title.text == "Difference in Reward (points)"
    assert [note.text for note in layout.annotations] == ["← High", "Low →"]


def test_the_page_prefers_complete_runs_to_a_newer_preview(runs):
    low, high, _ = runs
    preview = store_run("Preview", [2] * 4)
    assert f"a={high.id}" in show(tab="compare", board=low.board)["address"]
    assert f"b={high.id}" in show(tab="compare", a=low.id)["address"]
    assert preview.id not in show(tab="compare", a=high.id)["address"]


def test_choosing_the_other_side_s_run_swaps_the_two(runs):
    low, high, near = (run.id for run in runs)
    for chosen in (low, near):
        address = show(tab="compare", a=chosen, b=chosen, was=f"{low},{near}")["address"]
        assert f"a={near}&b={low}" in address
        assert "was" not in address
    assert f"a={low}&b={high}" in show(tab="compare", a=low, b=low)["address"]


def test_three_cases_give_no_interval_with_or_without_the_control(cli):
    cli("sample")
    found = cli("compare", "Hasty (sample)", "Careful (sample)", "--json").json
    assert {(gap["reward_ci"], gap["controlled_reward_ci"]) for gap in found["categories"].values()} == {(None, None)}
    assert found["overall"]["controlled_reward_ci"] == pytest.approx([-153.7, -10.0], abs=0.05)
