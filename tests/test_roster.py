"""A roster of models, generated and scored by one command."""

from types import SimpleNamespace

import pytest

from leaderboard.creation.published import checked_repeats
from leaderboard.errors import InputError
from tests.owned import NEW, contents, owned_run
from tests.paths import TABLE
from tests.runs import StoredRun
from tests.standins.judge import StandIn, error

KEY = "sk-model-0123456789abcdef"


@pytest.fixture
def server():
    with StandIn() as models:
        yield models


@pytest.fixture
def roster(cli, judge, server, tmp_path):
    def run(text, *more):
        (tmp_path / "roster.csv").write_text(text.replace("URL", server.url))
        usual = ["--dataset", TABLE, "--judge", NEW, "--prompts", "builtin", "--yes", "--json"]
        return cli("roster", tmp_path / "roster.csv", *usual, *more)

    return run


TWO = "model,base_url,price,repeats,key_variable\nqwen,URL,0.1/0.2,qwen2.5 vl 7b instruct,QWEN_KEY\nmine,URL,0/0,,\n"


def test_a_roster_stops_at_its_cap_and_resumes_without_paying_twice(roster, cli, judge, server, home, monkeypatch):
    monkeypatch.setenv("QWEN_KEY", KEY)
    keys = {}
    server.fault = lambda number, body, headers: keys.update({body["model"]: headers.get("Authorization", "")})
    stopped = roster(TWO, "--max-cost", "0.04", "--max-tokens", "4096", "--concurrency", "1")
    assert (stopped.code, "In all: 120 calls" in stopped.err) == (1, True)
    assert (server.calls, 0 < judge.calls < 48) == (12, True)
    assert stopped.err.count("is below the estimate") == 1
    assert 0 < cli("spending", "--json").json["total"] <= 0.04
    done = roster(TWO, "--publish")
    assert (done.code, server.calls, judge.calls) == (0, 24, 96)
    assert (KEY in keys["qwen"], KEY in keys["mine"]) == (True, False)
    assert not any(KEY.encode() in data for data in [*contents(home).values(), done.err.encode()])
    landmark, mine = (SimpleNamespace(**StoredRun.of(model["run"]).info["listing"]) for model in done.json["models"])
    assert (landmark.name, landmark.repeats) == ("Qwen2.5-VL-7B-Instruct (rerun)", "Qwen2.5-VL-7B-Instruct")
    assert (landmark.weights, landmark.public, mine.name, mine.repeats) == ("open", True, "mine", "")
    assert ("In all: 0 calls" in roster(TWO, "--reuse").err, server.calls, judge.calls) == (True, 24, 96)


def test_a_roster_gives_the_run_that_generate_and_score_give(roster, cli, score, server, judge, tmp_path):
    (model,) = roster("model,server\nmine,URL\n", "--batch").json["models"]
    cli(
        "generate",
        "--reuse",
        "--model",
        "mine",
        "--base-url",
        server.url,
        "--dataset",
        TABLE,
        "-o",
        tmp_path / "a.jsonl",
        "-y",
    )
    assert score(tmp_path / "a.jsonl", "--judge", NEW).json["run"] == model["run"]["run"]
    assert (server.calls, judge.calls) == (12, 48)


def test_a_model_whose_server_fails_does_not_hold_up_the_others(roster, server):
    server.fault = lambda number, body, headers: error(404, "No such model.") if body["model"] == "gone" else None
    result = roster("model,base_url\ngone,URL\nmine,URL\n", "--per-task", "1")
    gone, mine = result.json["models"]
    assert (result.code, gone["run"], mine["run"]["status"]) == (1, None, "complete")
    assert gone["stopped"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"model,base_url,price,api key\nm,URL,0/0,{KEY}", "must hold no key"),
        (f"model,base_url,price,key_variable\nm,URL,0/0,{KEY}", "not be the key itself"),
        ("model,base_url,price,key_variable\nm,URL,0/0,NOT_SET", "is not set"),
        ("model,base_url,price\nm,URL,0/0\nm,URL,0/0", "twice"),
        ("model,base_url,price,name\nm,URL,0/0,A\nm,URL,0/0,B", "same model and server"),
        ("model,base_url,price\nm,URL,0/0\nn,URL,", "needs each model’s price"),
        ("model,base_url,price,repeats\nm,URL,0/0,Qwen2.5-VL-7", "Give Qwen2.5-VL-7B-Instruct"),
        ("model,base_url,price,max_tokens\nm,URL,0/0,many", "whole number"),
        ("model,base_url,price\nm,not an address,0/0", "not a valid URL"),
    ],
)
def test_a_bad_roster_is_refused_before_any_call(roster, server, judge, text, words):
    result = roster(text, "--max-cost", "1")
    assert (result.code, server.calls + judge.calls) == (2, 0)
    assert (words in result.err, KEY in result.err) == (True, False)


def test_only_a_published_model_can_be_repeated():
    assert (checked_repeats(" gpt 4o MINI "), checked_repeats(" ")) == ("GPT-4o-mini", "")
    with pytest.raises(InputError, match="one of"):
        checked_repeats("zzz")


def test_a_roster_does_not_publish_under_a_visitors_name(roster):
    owned_run("bob", "Borealis", judge=NEW, public=True)
    done = roster("model,base_url\nBorealis,URL\n", "--publish")
    assert "is scored, but not published" in done.err
    assert not StoredRun.of(done.json["models"][0]["run"]).info["listing"]["public"]
