"""The free explanation: points, weak tasks, traits, and the links to their cases."""

import json
import math
import random
import re
import shutil

import numpy as np
import plotly.graph_objects as go
import pytest
from scipy.stats import binom

import leaderboard
from leaderboard.creation.cases import category_name
from leaderboard.stats.chance import chance_of_so_low, low_groups
from tests.explained import PROSE, cases_listed, figures, judged, table_of
from tests.pages import Site
from tests.paths import ROOT
from tests.runs import stored_runs, write_answers
from tests.table_files import jsonl

FRENCH = (
    "Le port se réveille avant la ville. Les filets sèchent sur le mur, et un garçon compte les mouettes pour sa sœur. "
    "À midi, le marché est plein de cris et le vieux bac part sans un mot pour nous."
)


def noise(cases, seed=0):
    rng = random.Random(seed)
    return [(rng.choice([-2, -1, 0, 1, 1]), rng.choice([-1, -1, 0, 1, 2])) for _ in range(cases)]


@pytest.fixture
def site():
    return Site()


def test_the_chance_is_binomial_for_two_scores():
    scores, group = np.array([0] * 30 + [1] * 70), np.zeros(100, bool)
    group[22:37] = True
    assert chance_of_so_low(scores, group) == pytest.approx(binom.cdf(7, 15, 0.7))
    assert chance_of_so_low(-scores, ~group) == pytest.approx(binom.cdf(7, 15, 0.7))
    assert chance_of_so_low([3] * 100, group) == pytest.approx(1)


@pytest.mark.parametrize("weights", [[1] * 9, [1, 0, 1, 0, 2, 0, 6, 0, 20], [20, 4, 6, 1, 1, 1, 1, 0, 0]])
def test_a_run_with_no_weak_task_is_rarely_given_one(weights):
    rng = np.random.default_rng(1)
    groups = {task: np.arange(765) // 15 == task for task in range(51)}
    runs = rng.choice(9, (100, 765), p=np.divide(weights, sum(weights)))
    assert sum(bool(low_groups(scores, groups)) for scores in runs) <= 8


def test_a_planted_weak_task_comes_first_and_score_ends_with_it(cli, judge, tmp_path):
    table, verdicts = table_of(51), noise(765)
    verdicts[300:315] = [(-2, -1)] * 12 + [(-1, 0)] * 3
    run = judged("Model", table, verdicts)
    result = cli("explain", run.id, "--json").json
    tasks = result["tasks"]
    assert [task["task"] for task in tasks if task["weak"]] == [tasks[0]["task"]] == [table[300]["task_name"]]
    assert tasks[0]["reward"] == pytest.approx(50 * -39 / 30)
    assert tasks[0]["points"] == pytest.approx(50 * -39 / 1530)
    assert [task["points"] for task in tasks] == sorted(task["points"] for task in tasks)
    assert not any(trait["clear"] for trait in result["traits"])
    assert (
        "one task is weaker than the rest by more than chance: Daily invitation email writing" in result["summary"][1]
    )

    (tmp_path / "table.jsonl").write_bytes(jsonl(table))
    answers = write_answers(tmp_path / "answers.jsonl", {index: f"Model {index}. {PROSE}" for index in range(765)})
    again = ["--dataset", tmp_path / "table.jsonl", "--judge", "judge", "--prompts", "builtin", "--reuse"]
    printed = cli("score", answers, "--name", "Model", *again).out
    assert sum(task["task"] in printed for task in tasks) == 3
    assert f"{tasks[0]['task']} (weak)" in printed
    assert f"leaderboard explain {run.id}" in printed


def test_points_add_up_with_failed_calls_blank_answers_and_tasks_of_ones_own():
    table = table_of(["story_continue", "teaching_plan", "my_own", "never_judged"], per_task=3)
    verdicts = [2, (-1, None), -2, (1, 0), None, -1, 0, (None, -2), 1, None, None, None]
    run = judged("Model", table, verdicts, texts={6: ""})
    found = leaderboard.explain("Model")
    reward = run.state["overall"]["reward"]
    assert reward == pytest.approx(50 * -6 / 14)
    for parts in (found.tasks, found.categories, (found.lost, found.won)):
        assert math.fsum(part.points for part in parts) == pytest.approx(reward, abs=1e-12)
    assert {one.category for one in found.categories} == {"LW", "PFW", "other"}
    assert next((task.reward, task.points) for task in found.tasks if task.task == "never_judged") == (None, 0)


@pytest.mark.parametrize(
    ("trait", "planted"),
    [
        ("unanswered", {"text": ""}),
        ("cut_off", {"text": PROSE[:83]}),
        ("repetitive", {"text": PROSE + " And the gulls cry over the water again." * 12}),
        ("wrong_language", {"text": FRENCH}),
        ("shorter", {"text": "The harbour wakes."}),
        ("longer", {"text": PROSE + " " + " ".join(f"Boat {n} comes home." for n in range(20))}),
        ("several_images", {"images": 3}),
        ("low_factuality", {}),
    ],
)
def test_a_planted_fault_is_found_first(trait, planted):
    """Every planted answer is false as well, and some sound ones are short."""
    chosen = range(0, 120, 8)
    table = table_of(8, images=lambda index: planted.get("images", 1) if index in chosen else 1)
    verdicts = [-2 if index in chosen else verdict for index, verdict in enumerate(noise(120))]
    texts = dict.fromkeys(range(1, 120, 16), "A short and sound answer.")
    texts |= dict.fromkeys(chosen, planted["text"]) if "text" in planted else {}
    is_fault = trait not in {"shorter", "longer", "several_images"}
    judged("Model", table, verdicts, texts=texts, vfs=dict.fromkeys(chosen, 3) if is_fault else {})
    first, *others = leaderboard.explain("Model").traits
    assert (first.trait, first.clear) == (trait, True)
    assert not any(other.clear for other in others)
    if trait != "shorter":
        assert (first.cases, first.points, first.reward) == (15, -12.5, -100)


def test_an_answer_that_its_file_marks_as_cut_off_counts(score, tmp_path):
    rows = ({"index": n, "prediction": f"Answer {n}.", "finish": "cut_off" if n < 2 else "stop"} for n in range(12))
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, rows)))
    found = leaderboard.explain(score(tmp_path / "answers.jsonl").json["run"])
    assert {one.trait: one.cases for one in found.traits}["cut_off"] == 2


def test_lost_cases_are_split_into_facts_and_writing_and_quoted_from_the_models_side():
    judged("Model", table_of(1, 5), [(-1, -2), (-2, -1), -1, 2, -1], vfs={0: 6, 1: 7, 3: 2}, texts={4: ""})
    found = leaderboard.explain("Model")
    assert (found.lost_with_low_factuality.cases, found.lost_with_low_factuality.points) == (1, -15)
    assert (found.lost_with_sound_facts.cases, found.lost_with_sound_facts.points) == (2, -25)
    assert [(case.case, case.model_side, case.sentence) for case in found.worst] == [
        (0, "A", "It lacks the detail that case 0 asks for."),
        (1, "B", "It lacks the detail that case 1 asks for."),
        (2, "B", "It lacks the detail that case 2 asks for."),
        (4, None, None),
    ]


@pytest.mark.parametrize(("verdict", "words"), [(None, "nothing to explain"), (1, "lost none of its 4 cases")])
def test_a_run_with_no_losses_or_no_verdicts(cli, site, verdict, words):
    run = judged("Model", table_of(2, 2), [verdict] * 4)
    for options in ([], ["--json"], ["--markdown"], ["--reasons"]):
        result = cli("explain", run.id, *options)
        assert (result.code, words in result.out) == (0, True)
    assert words in site.show(f"?tab=explain&run={run.id}")


def test_bad_input_is_refused(cli):
    run = judged("Model", table_of(1, 2), [-1, 1])
    for options, words in [
        (["nothing"], "There is no run"),
        ([run.id, "--json", "--markdown"], "not both"),
        ([run.id, "--model", "other"], "has not tagged this run"),
    ]:
        result = cli("explain", *options)
        assert (result.code, words in result.err) == (2, True)


def test_other_peoples_text_stays_text(cli, site):
    hostile = "<img src=x> | [a](b) \x1b[2J"
    table = table_of([hostile, "plain"], 2)
    run = judged("<b>M</b>", table, [-2] * 4, reasons=lambda index, model, _: f"Piece {model} lacks all {hostile}.\n")
    assert "\x1b" not in cli("explain", run.id).out
    markdown = cli("explain", run.id, "--markdown").out
    assert r"\<img src=x\> \| \[a\](b)" in markdown
    assert not re.search(r"(?<!\\)[<\x1b]", markdown)
    page = site.show(f"?tab=explain&run={run.id}")
    assert "lacks all &lt;img" in page
    assert "<img src=x" not in page
    assert "<img" not in str(figures(page)[1]["layout"])


def test_every_figure_opens_exactly_its_cases(cli, site):
    cli("sample")
    run = leaderboard.explain("Hasty (sample)")
    page = site.show(f"?tab=explain&run={run.run}")
    counts = re.findall(r'<a href="([^"]+)">(\d+)</a>', page)
    assert len(counts) > 30
    for address, count in counts:
        opened = site.show(address)
        assert (cases_listed(opened), "This link" in opened, "no use for" in opened) == (int(count), False, False)
    for figure, rows in zip(figures(page), (run.categories, run.tasks), strict=True):
        bars, *key = go.Figure(figure).data
        named = {category_name(row.category) for row in rows} if rows is run.tasks else set()
        assert sorted((one.name, one.x) for one in key) == [(name, (None,)) for name in sorted(named)]
        assert list(bars.x) == [row.points for row in rows]
        assert [cases_listed(site.show(address)) for address in bars.customdata] == [row.cases for row in rows]
    summary = page.partition('<ul class="summary">')[2].partition("</ul>")[0]
    opened = {name: cases_listed(site.show(href)) for href, name in re.findall(r'href="([^"]+)">([^<]+)', summary)}
    assert (opened["Lost cases"], opened["Won cases"]) == (run.lost.cases, run.won.cases)
    assert opened[category_name(run.categories[0].category)] == run.categories[0].cases


def test_the_raw_view_keeps_every_character(site):
    text = "\n2025. A year\n\n| a |\n|---|\n| b | extra |\n\nC:\\*\\_x <i> **bold**"
    run = judged("Model", table_of(1, 2), [1, 1], texts={0: text})
    assert "**bold**" not in site.show(f"?run={run.id}&case=0")
    page = site.show(f"?run={run.id}&case=0&raw=1")
    assert text.replace("<i>", "&lt;i&gt;") + "</pre>" in page
    assert re.search(r'id="step-ArrowRight"[^>]*raw=1', page)


def test_every_run_of_the_first_release_is_explained(home):
    shutil.copytree(ROOT / "tests/fixtures/format-1-home/home", home)
    site = Site()
    runs = stored_runs()
    assert len(runs) > 5
    for run in runs:
        found = leaderboard.explain(run.id)
        assert math.fsum(task.points for task in found.tasks) == pytest.approx(found.reward or 0)
        assert 'class="summary"' in site.show(f"?tab=explain&run={run.id}")
