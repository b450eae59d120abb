"""A home that the first release wrote, with a stand-in as its judge. Never write that fixture again."""

import json
import shutil

import pytest

from tests.pages import Site
from tests.paths import ROOT, TABLE
from tests.runs import write_answers

FIXTURE = ROOT / "tests/fixtures/format-1-home"
RUNS = json.loads((FIXTURE / "runs.json").read_text())
PORT = 18471  # Replies and batches belong to the address that they came from.


@pytest.fixture(autouse=True)
def released(home, monkeypatch):
    shutil.copytree(FIXTURE / "home", home)
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))


@pytest.fixture
def score_again(score, tmp_path):
    def run(name, *options):
        texts = {index: f"{name} answers case {index}." for index in range(12)}
        return score(write_answers(tmp_path / "answers.jsonl", texts), "--name", name, *options).json

    return run


def test_every_run_opens_with_its_id_board_and_figures(cli):
    found = {run["name"]: run | run["overall"] for run in cli("runs", "--json").json["runs"]}
    assert {name: {key: found[name][key] for key in run} for name, run in RUNS.items()} == RUNS


@pytest.mark.parametrize("name", RUNS)
def test_a_runs_links_lead_to_it(name):
    site, run = Site(), RUNS[name]
    for link in ({"tab": "run", "run": run["run"]}, {"run": run["run"], "case": "0"}, {"board": run["board"]}):
        view = site.view(link)
        assert all(f"{part}={value}" in view["address"] for part, value in link.items())
        assert name in view["html"]


@pytest.mark.parametrize(("name", "options"), [("Judged", []), ("Partial", ["--per-task", 1]), ("Waiting", [])])
def test_what_was_paid_for_is_not_paid_for_again(score_again, old_server, name, options):
    result = score_again(name, *options)
    assert (result["run"], result["status"], old_server.calls) == (RUNS[name]["run"], "complete", 0)


def test_a_stopped_run_pays_for_the_rest_alone(score_again, old_server, home):
    stored = (home / "runs" / RUNS["Stopped"]["run"] / "replies.jsonl").read_text().splitlines()
    assert 0 < len(stored) < 48
    assert (score_again("Stopped")["status"], old_server.calls) == ("complete", 48 - len(stored))


def test_a_run_judged_under_an_alias_is_not_paid_for_again(score_again, old_server):
    result = score_again("Alias", "--judge", "gpt-4o-0806")
    assert (result["overall"]["reward"], old_server.calls) == (RUNS["Alias"]["reward"], 0)


def test_generated_answers_are_not_paid_for_again(cli, old_server, tmp_path):
    file = tmp_path / "generated.jsonl"
    assert cli("generate", "--model", "my-vlm", "--base-url", old_server.url, "-o", file, "--yes", "--reuse").code == 0
    then, now = ([*map(json.loads, one.read_bytes().splitlines())] for one in (FIXTURE / "generated.jsonl", file))
    assert (now, old_server.calls) == ([row | {"generated_with": now[0]["generated_with"]} for row in then], 0)


def test_ratings_still_count(cli):
    assert "Raters: scripted" in cli("audit", RUNS["Judged"]["run"]).out


def test_a_published_run_is_still_on_the_public_board(cli, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_PUBLIC", "1")
    rows = cli("board", "--board", RUNS["Public"]["board"], "--json").json["rows"]
    assert [(row["model"], row["rank"]) for row in rows] == [("Public", 1)]


def test_figures_change_only_with_the_version_of_the_rules(cli, home):
    """If this fails, stored summaries are out of date: change RULES, then these values."""
    overall = cli("runs", RUNS["Judged"]["run"], "--json").json["overall"]
    intervals = [round(end, 3) for metric in ("reward", "win_rate", "vfs") for end in overall[f"{metric}_ci"]]
    rules = json.loads((home / "runs" / RUNS["Judged"]["run"] / "summary.json").read_text())["rules"]
    assert (rules, intervals) == ("2.5", [-33.739, 39.745, 21.283, 64.428, 5.356, 7.62])
