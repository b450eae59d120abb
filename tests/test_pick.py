"""`leaderboard pick`, against a stand-in judge."""

import json
import os
import shlex
import shutil
import threading
from collections import Counter
from statistics import fmean
from types import SimpleNamespace

import pytest

import leaderboard
from leaderboard.creation.picks.pick import case_order
from tests.picking import CASES, JUDGE, deserved, three_candidates, verdicts, write_candidate, write_table
from tests.processes import forked
from tests.standins.judge import StandIn, completion, error, text_of


@pytest.fixture
def usual(judge, tmp_path):
    judge.reply = deserved
    return ["--dataset", write_table(tmp_path), "--judge", JUDGE, "--prompts", "builtin"]


@pytest.fixture
def pick(cli, usual):
    return lambda *args: cli("pick", *usual, "--yes", "--json", *args)


@pytest.fixture
def files(tmp_path):
    return three_candidates(tmp_path)


def by_name(result):
    return {candidate["name"]: candidate for candidate in result.json["candidates"]}


def test_any_start_of_the_order_is_spread_over_the_tasks():
    cases = [SimpleNamespace(index=index, task=f"task {index // 15}") for index in range(765)]
    order = case_order(cases)
    assert order == case_order(reversed(cases))
    assert sorted(order) == list(range(765))
    for rounds in (1, 2, 7):
        assert set(Counter(index // 15 for index in order[: 51 * rounds]).values()) == {rounds}
    assert len({index % 15 for index in order[:51]}) > 10
    lopsided = [SimpleNamespace(index=index, task="small" if index < 10 else "large") for index in range(100)]
    assert sum(index < 10 for index in case_order(lopsided)[:30]) == 3


def test_it_finds_the_best_with_preference_calls_on_the_same_cases(pick, files, judge, cli):
    result = pick(*files)
    found, told = by_name(result), result.json
    assert (result.code, told["best"], told["settled"]) == (0, "late", True)
    assert found["early"]["cases"] == 16 < found["middle"]["cases"] == found["late"]["cases"] < CASES
    assert told["calls"] == judge.calls == 2 * sum(one["cases"] for one in found.values())
    assert told["full_calls"] == 3 * 4 * CASES
    assert all("Final Verdict is" in text_of(body) for body in judge.requests)

    judged = [index for index in range(CASES) if any(f"late on {index} " in text_of(body) for body in judge.requests)]
    late = found["late"]
    assert late["reward"] == pytest.approx(50 * fmean(verdicts("late", 0.4)[index] for index in judged))
    assert late["reward_ci"][0] < late["reward"] < late["reward_ci"][1]
    assert "Calls to make: at least 96, likely" in result.err
    assert "at most 720" in result.err
    assert "still in: late, middle. Dropped: early." in result.err
    assert told["sentence"].startswith("late wins: with 95% confidence, it is within 2 points of the best")
    assert (
        f"It took {judge.calls} calls, {judge.calls / 1440:.0%} of the 1,440 that full runs take: $" in told["sentence"]
    )
    assert cli("runs", "--json").json["runs"] == []


def test_names_and_order_of_the_files_change_nothing(pick, files, judge, cli, usual):
    first, calls = pick(*files).json, judge.calls
    renamed = [shutil.copy(file, file.with_name(f"{name}.jsonl")) for file, name in zip(files, "zyx", strict=True)]
    again = cli("pick", *reversed(renamed), *usual)
    assert (again.code, judge.calls) == (0, calls)
    assert again.out.startswith("x wins")
    assert first["pick"] in again.out
    assert "lucky on these cases" in again.out


def test_the_full_run_that_it_offers_pays_only_for_the_rest(pick, files, judge, cli):
    result, before = pick(*files), judge.calls
    rest = 4 * CASES - 2 * by_name(result)["late"]["cases"]
    assert f"({rest} more calls" in result.err
    run = cli(*shlex.split(result.err.splitlines()[-1])[1:], "--yes", "--json").json
    assert (run["name"], run["unranked"], judge.calls - before) == ("late", None, rest)
    assert run["overall"]["reward"] == pytest.approx(50 * fmean(verdicts("late", 0.4)))


def test_a_run_s_replies_count_towards_a_pick(pick, files, judge, cli, usual):
    cli("score", files[2], "--name", "late", *usual, "--yes")
    before, result = judge.calls, pick(*files)
    assert judge.calls - before == result.json["calls"] - 2 * by_name(result)["late"]["cases"]


def test_another_server_s_replies_do_not_count_and_a_dead_one_changes_nothing(pick, files, judge, home):
    first = pick(*files).json
    outcome = home / "picks" / first["pick"] / "outcome.json"
    stored = outcome.read_bytes()
    with StandIn(deserved, fault=lambda number, body, headers: error(401, "Wrong key.")) as other:
        assert pick(*files, "--base-url", other.url).code == 1
        assert outcome.read_bytes() == stored
        other.fault, refused = None, other.calls
        assert pick(*files, "--base-url", other.url).json["calls"] == other.calls - refused == judge.calls


def test_a_fallback_to_another_model_settles_nothing(pick, files, judge):
    def fall_back(number, body, headers):
        return completion(body | {"model": "gpt-3"}, deserved(body)) if number > 90 else None

    judge.fault = fall_back
    result = pick(*files)
    assert (result.code, result.json["settled"]) == (1, False)
    assert "gpt-3" in result.err
    judge.fault = None
    assert pick(*files).json["best"] == "late"


def test_at_the_cap_it_says_who_leads_and_then_resumes(pick, files, judge):
    cheap_replies = ["--price", "10,0"]
    capped = pick(*files, *cheap_replies, "--max-cost", 0.3)
    assert (capped.code, capped.json["settled"], capped.json["best"]) == (1, False, "late")
    assert 0 < capped.json["usage"]["cost"] <= 0.3
    assert "late leads after" in capped.json["sentence"]
    assert "not settled" in capped.json["sentence"]
    assert "cost limit" in capped.err
    resumed = pick(*files, *cheap_replies)
    assert (resumed.json["settled"], resumed.json["calls"]) == (True, judge.calls)


def test_a_cap_that_allows_no_call_names_no_leader(pick, files, judge):
    result = pick(*files, "--max-cost", 0)
    assert (result.code, result.json["best"], judge.calls) == (1, None, 0)
    assert by_name(result)["late"]["reward"] is None


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_a_killed_pick_resumes_to_the_same_winner_without_paying_twice(
    pick, files, judge, usual, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        patch.setenv("LEADERBOARD_HOME", str(tmp_path / "undisturbed"))
        undisturbed = pick(*files).json
    judge.requests.clear()
    fatal, reached, killed = judge.calls + 96 + 7, threading.Event(), threading.Event()

    def hold(number, body, headers):
        if number == fatal:
            reached.set()
            killed.wait(60)

    judge.fault = hold
    with forked("pick", *files, *usual, "--yes", "--concurrency", 1):
        in_second_wave = reached.wait(90)
    killed.set()
    assert in_second_wave
    in_flight = text_of(judge.requests[-1])

    resumed = pick(*files).json
    for key in ("best", "settled", "calls", "candidates"):
        assert resumed[key] == undisturbed[key]
    sent = Counter(map(text_of, judge.requests))
    assert [text for text, times in sent.items() if times > 1] == [in_flight]
    assert len(sent) == undisturbed["calls"]


def test_candidates_that_cannot_be_told_apart_are_named(pick, tmp_path):
    given = verdicts("same", 0)
    one, other = (write_candidate(tmp_path, name, given) for name in ("one", "other"))
    result = pick(one, other, write_candidate(tmp_path, "poor", [-2] * CASES), "--within", 5)
    assert [candidate["fate"] for candidate in result.json["candidates"]] == ["won", "not told apart", "behind"]
    assert f"stopped for {result.json['candidates'][1]['name']}: not clearly better" in result.json["sentence"]


def test_the_same_answers_twice_are_paid_for_once(pick, files, judge):
    result = pick(files[1], shutil.copy(files[1], files[1].with_name("copy.jsonl")))
    assert "copy and middle hold the same answers" in result.err
    assert judge.calls == 2 * by_name(result)["copy"]["cases"]


def test_an_unanswered_case_is_much_worse_as_in_a_full_run(pick, tmp_path):
    steady = write_candidate(tmp_path, "steady", [0] * CASES)
    patchy = write_candidate(tmp_path, "patchy", [1] * CASES, dict.fromkeys(range(0, CASES, 2), ""))
    assert pick(steady, patchy).json["best"] == "steady"


def test_files_with_missing_cases_are_judged_on_those_they_share(pick, tmp_path):
    short, whole = write_candidate(tmp_path, "short", [1] * 12), write_candidate(tmp_path, "whole", [0] * CASES)
    refused = pick(short, whole)
    assert refused.code == 2
    assert "short.jsonl" in refused.err
    result = pick(short, whole, "--partial")
    assert (result.json["best"], by_name(result)["whole"]["cases"]) == ("short", 12)
    assert "can use 12 of the table’s 120 cases" in result.err


def test_a_candidate_with_few_readable_verdicts_settles_nothing(pick, tmp_path, files):
    result = pick(*files, write_candidate(tmp_path, "odd", [2, None, None, None, None] * (CASES // 5)))
    assert (result.code, result.json["settled"], result.json["best"]) == (1, False, None)
    assert "Most cases of a candidate have no readable verdict" in result.err


def test_fresh_pays_for_every_wave_again(pick, files, judge):
    first = pick(*files).json
    again = pick(*files, "--fresh")
    assert (again.json["candidates"], judge.calls) == (first["candidates"], 2 * first["calls"])
    assert "--fresh" not in again.err.splitlines()[-1]


def test_some_unreadable_verdicts_are_left_out_and_mentioned(pick, tmp_path, files):
    result = pick(files[0], write_candidate(tmp_path, "odd", [None, 1, 1, 1] * (CASES // 4)))
    assert (result.json["best"], by_name(result)["odd"]["reward"]) == ("odd", 50)
    assert "its full run would take no rank" in result.err


def test_files_of_one_name_are_told_apart_by_their_folders(pick, files, tmp_path):
    for step, file in (("step-1", files[0]), ("step-2", files[2])):
        (tmp_path / step).mkdir()
        shutil.copy(file, tmp_path / step / "answers.jsonl")
    assert pick(*tmp_path.glob("step-*/answers.jsonl")).json["best"] == "step-2/answers.jsonl"


def test_by_batches_it_takes_few_waves(pick, files, judge):
    result = pick(*files, "--batch")
    assert result.json["best"] == "late"
    assert 1 <= len(judge.batches) <= 3
    assert "Each of up to 5 rounds is a batch" in result.err


@pytest.mark.parametrize(
    ("chosen", "more", "words"),
    [
        ([0], [], "takes 2 to 20 files"),
        ([0, 0], [], "early.jsonl is given twice"),
        ([0], ["absent.jsonl"], "There is no file absent.jsonl"),
        ([0, 1], ["--within", "-1"], "The margin must be"),
        ([0, 1], ["--within", "nan"], "The margin must be"),
        ([0, 1], ["--judge", "unpriced", "--max-cost", "1"], "needs a price"),
    ],
)
def test_bad_input_spends_and_stores_nothing(pick, files, judge, home, chosen, more, words):
    result = pick(*(files[at] for at in chosen), *more)
    assert (result.code, judge.calls, list(home.glob("picks/*"))) == (2, 0, [])
    assert words in result.err


def test_it_asks_before_it_spends(cli, files, usual, judge, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert (cli("pick", *files, *usual).code, judge.calls) == (2, 0)


def test_picking_again_repairs_a_damaged_pick(pick, files, judge, home):
    first, calls = pick(*files).json, judge.calls
    (home / "picks" / first["pick"] / "outcome.json").write_text("{")
    assert (pick(*files).json, judge.calls) == (first, calls)


def test_python_gives_what_the_command_prints(pick, files, usual):
    options = {"dataset": usual[1], "judge": JUDGE, "prompts": "builtin", "within": 3}
    result = leaderboard.pick(*files, **options)
    assert (result.best, result.settled, result.within) == ("late", True, 3)
    assert result == leaderboard.pick(files, **options)
    assert json.loads(json.dumps(result.as_json())) == pick(*files, "--within", 3).json
