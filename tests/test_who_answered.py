"""A score holds only for the server and the model that gave its replies, read whole."""

import json
import re
import shutil
from collections import Counter

import pytest

import leaderboard
from leaderboard.jobs.replies import strangers
from tests.pages import Site
from tests.paths import ANSWERS, TABLE
from tests.runs import store_run, write_answers
from tests.standins.judge import StandIn, completion, default_reply, error, text_of


def changed(**fields):
    """A fault that answers as usual, but for these fields of the response."""

    def fault(number, body, headers):
        response = completion(body, default_reply(body))
        response.body.update(fields)
        return response

    return fault


def stored_lines(home, run):
    return (home / "runs" / run / "replies.jsonl").read_text().splitlines()


@pytest.fixture
def other():
    with StandIn(reply=lambda body: default_reply(body | {"model": "other"})) as server:
        yield server


def test_another_servers_replies_are_kept_but_not_used(score, judge, other, home):
    mock = score().json
    real = score(ANSWERS, "--base-url", other.url)
    assert (other.calls, real.json["run"], real.json["unranked"]) == (48, mock["run"], None)
    assert "--reuse" in real.err
    assert real.json["overall"]["counts"] != mock["overall"]["counts"]
    assert len(stored_lines(home, mock["run"])) == real.json["usage"]["replies"] == 96
    assert (score().json["overall"], judge.calls) == (mock["overall"], 48)


def test_reuse_takes_another_servers_replies_and_says_so(score, judge, other):
    score(ANSWERS, "--per-task", 1)
    result = score(ANSWERS, "--base-url", other.url, "--reuse")
    assert judge.calls + other.calls == 48
    assert "are reused, as if" in result.err
    assert "2 different servers" in " ".join(result.json["warnings"])
    assert (score(ANSWERS, "--base-url", other.url).code, judge.calls + other.calls) == (0, 48)


def test_a_preview_from_another_server_is_not_borrowed(score, other):
    score(ANSWERS, "--per-task", 1)
    assert (score(ANSWERS, "--base-url", other.url).code, other.calls) == (0, 48)


def test_spellings_of_one_address_are_one_server(score, judge):
    score()
    assert score(ANSWERS, "--base-url", judge.url.replace("127.0.0.1", "localhost").removesuffix("v1")).code == 0
    assert judge.calls == 48


def test_a_server_that_never_answers_leaves_a_finished_run_alone(score, other, cli):
    first = score().json
    other.fault = lambda *_: error(401)
    failed = score(ANSWERS, "--base-url", other.url)
    assert (failed.code, failed.out) == (1, "")
    assert cli("runs", first["run"], "--json").json == first


def test_with_no_server_named_the_stored_replies_stand(score, monkeypatch):
    first = score().json
    monkeypatch.delenv("OPENAI_BASE_URL")
    again = score()
    assert again.json == first
    assert "No server is named" in again.err


def test_fresh_asks_everything_again_and_resumes_without_paying_twice(score, judge, home):
    score(ANSWERS, "--per-task", 1)
    first = score().json
    judge.reply = lambda body: default_reply(body | {"model": "changed"})
    judge.fault = lambda number, *_: error(401) if number > 60 else None
    assert score(ANSWERS, "--fresh", "--concurrency", 1).json["calls"]["pending"] == 36
    judge.fault, judge.calls = None, 0
    renewed = score(ANSWERS, "--fresh").json
    assert (judge.calls, len(stored_lines(home, first["run"]))) == (36, 96)
    assert renewed["overall"]["counts"] != first["overall"]["counts"]
    assert (score().json, judge.calls) == (renewed, 36)
    assert (score(ANSWERS, "--fresh").code, judge.calls) == (0, 84)
    assert score(ANSWERS, "--fresh", "--reuse").code == 2


@pytest.mark.parametrize("model", ["gpt-6-luna", "my-deployment"])
def test_a_fallback_stops_the_run_and_a_resume_replaces_its_replies(score, judge, model, monkeypatch, tmp_path):
    usual, fallback = changed(model="gpt-6-luna"), changed(model="tiny-fallback")
    judge.fault = lambda number, *rest: (fallback if number > 10 else usual)(number, *rest)
    stopped = score(ANSWERS, "--judge", model, "--concurrency", 1)
    assert (stopped.code, judge.calls, stopped.json["unranked"]) == (1, 11, "another judge answered")
    assert "tiny-fallback" in stopped.err
    judge.fault = usual
    resumed = score(ANSWERS, "--judge", model).json
    assert (resumed["unranked"], judge.calls) == (None, 49)
    assert resumed["served"] == ([] if model == "gpt-6-luna" else ["gpt-6-luna"])


def test_a_fallback_on_the_very_last_call_takes_no_rank(score, judge):
    judge.fault = lambda number, *rest: changed(model="tiny")(number, *rest) if number == 48 else None
    result = score(ANSWERS, "--concurrency", 1)
    assert (result.code, result.json["calls"]["pending"], result.json["unranked"]) == (1, 1, "another judge answered")


def test_a_preset_answered_by_one_other_model_takes_no_rank(score, judge):
    judge.fault = changed(model="gpt-4o-mini")
    result = score()
    assert (result.code, result.json["unranked"]) == (1, "another judge answered")
    assert judge.calls <= 2


@pytest.mark.parametrize(
    ("asked", "served", "others"),
    [
        ("gpt-6-luna", ["gpt-6-luna-2026-10-01", "openai/gpt-6-luna"], []),
        ("gpt-6-luna", ["gpt-6-luna-2026-10-01", "gpt-6-luna-2026-12-01"], ["gpt-6-luna-2026-12-01"]),
        ("gpt-4o-2024-08-06", ["gpt-4o-0806", "gpt-4o-2024-08-06"], []),
        ("gpt-4o-2024-08-06", ["gpt-4o-2024-11-20", "gpt-4o"], ["gpt-4o-2024-11-20", "gpt-4o"]),
        ("qwen", ["llama", "qwen:latest"], ["llama"]),
        ("deployment", ["gpt-4o-2024-08-06"], []),
    ],
)
def test_which_served_names_are_another_model(asked, served, others):
    assert strangers(asked, Counter(served)) == set(others)


def test_an_alias_is_its_preset_even_where_the_server_knows_only_the_alias(score, judge):
    judge.fault = lambda number, body, headers: None if body["model"] == "gpt-4o-0806" else error(404, "No such model")
    alias = score(ANSWERS, "--judge", "gpt-4o-0806").json
    calls = judge.calls
    named = score(ANSWERS, "--judge", "gpt-4o-2024-08-06").json
    assert (alias["run"], alias["unranked"], judge.calls) == (named["run"], None, calls)


@pytest.mark.parametrize(("window", "words"), [(1024, 4000), (4096, 4200)], ids=["far below", "fills the window"])
def test_a_server_that_cuts_prompts_is_caught(judge, tmp_path, window, words):
    def cutting(number, body, headers):
        return changed(usage={"prompt_tokens": window, "completion_tokens": 20})(number, body, headers)

    judge.fault = cutting
    answers = write_answers(tmp_path / "long.jsonl", {index: f"{index} " + "word " * words for index in range(12)})
    options = {"name": "Long", "dataset": TABLE, "judge": "local", "prompts": "builtin"}
    result = leaderboard.score(answers, **options)
    assert (result.status, result.overall.reward.value) == ("incomplete", None)
    assert "OLLAMA_CONTEXT_LENGTH" in result.warnings[0]
    assert judge.calls <= 2
    judge.fault, judge.calls = None, 0
    assert (leaderboard.score(answers, **options).status, judge.calls) == ("complete", 48)


def test_generating_stops_at_a_cut_prompt(cli, judge, tmp_path):
    file = tmp_path / "descriptions.jsonl"
    file.write_text("".join(json.dumps({"index": i, "description": "word " * 3000}) + "\n" for i in range(12)))
    judge.fault = changed(usage={"prompt_tokens": 512, "completion_tokens": 20})
    given = ["--descriptions", file, "--input", "generic", "--describer", "me", "--dataset", TABLE, "--yes"]
    result = cli("generate", "--model", "m", "--base-url", judge.url, "-o", tmp_path / "out.jsonl", *given)
    assert (result.code, (tmp_path / "out.jsonl").exists()) == (1, False)
    assert "OLLAMA_CONTEXT_LENGTH" in result.err


def test_a_thrifty_tokeniser_is_no_cut(score, judge):
    def thrifty(number, body, headers):
        usage = {"prompt_tokens": len(text_of(body).split()), "completion_tokens": 9}
        return changed(usage=usage)(number, body, headers)

    judge.fault = thrifty
    assert score().code == 0


def test_a_summary_under_other_rules_is_derived_again_without_a_write(score, home, cli):
    first = score().json
    path = home / "runs" / first["run"] / "summary.json"
    summary = json.loads(path.read_text())
    summary["scores"]["overall"]["reward"]["value"] = 99.0
    path.write_text(stale := json.dumps(summary | {"rules": "0"}))
    assert first.items() <= Site().api("status", run=first["run"]).items()
    assert path.read_text() == stale
    assert cli("runs", first["run"], "--json").json == first
    assert json.loads(path.read_text())["rules"] == summary["rules"]


def test_replies_missing_from_disk_leave_the_scores(score, judge, home):
    first = score().json
    path = home / "runs" / first["run"] / "replies.jsonl"
    site = Site()
    assert first.items() <= site.api("status", run=first["run"]).items()
    shutil.copy(path, whole := home / "whole")
    path.write_text("\n".join(stored_lines(home, first["run"])[:40]) + "\n")
    run = site.api("status", run=first["run"])
    assert (run["calls"]["pending"], run["unranked"]) == (8, "incomplete")
    assert "missing from disk" in run["warnings"][0]
    shutil.copy(whole, path)
    assert first.items() <= site.api("status", run=first["run"]).items()


def test_a_name_means_the_run_that_the_board_shows(score, judge, cli):
    full = score().json["run"]
    score(ANSWERS, "--per-task", 1)
    assert cli("runs", "Model", "--json").json["run"] == full
    judge.fault = lambda number, *_: error(401) if number > 60 else None
    assert cli("rejudge", "Model", "--judge", "second", "--yes", "--concurrency", 1).code == 1
    judge.fault, judge.calls = None, 0
    assert (cli("rejudge", "Model", "--judge", "second", "--yes").code, judge.calls) == (0, 36)
    store_run("Model", [1] * 12, judge="third")
    assert "could be several runs" in cli("runs", "Model").err


def test_replies_that_fresh_replaced_are_lent_by_no_other_run(score, judge, tmp_path):
    first, second, third = (write_answers(tmp_path / f"{n}.jsonl", {n: "Edited."}) for n in range(3))
    judge.reply = lambda body: re.sub(r"\[\[.*\]\]", "[[A=B]]", default_reply(body))
    score(first)
    score(second, "--name", "Second")
    judge.reply = None
    score(first, "--fresh")
    assert score(third, "--name", "Third").json["overall"]["counts"]["tie"] < 12


def test_the_gate_refuses_runs_that_are_unfinished_or_had_different_judges(score, judge, cli, tmp_path):
    for name in ("big", "tiny"):
        judge.fault = changed(model=name)
        answers = write_answers(tmp_path / "a.jsonl", {index: f"{name} {index}" for index in range(12)})
        score(answers, "--name", name, "--judge", "deployment")
    mixed = cli("compare", "big", "tiny", "--fail-if-worse")
    assert (mixed.code, "judged by big and the other by tiny" in mixed.err) == (1, True)
    judge.fault, judge.calls = lambda number, *rest: error(401) if number > 30 else changed(model="big")(0, *rest), 0
    score(ANSWERS, "--judge", "deployment")
    unfinished = cli("compare", "Model", "big", "--fail-if-worse")
    assert (unfinished.code, "is unfinished" in unfinished.err) == (1, True)
