"""No job costs more than was agreed to."""

import json
import re
from datetime import datetime
from types import SimpleNamespace

import pytest
import time_machine

import leaderboard
from leaderboard.creation.published import PAPER_JUDGE
from tests.browser import serving_forked
from tests.hosted import HOST_KEY, answers
from tests.kinds import any_reply, every_kind
from tests.owned import NEW, OLD
from tests.pages import Rejected, Site, Unconfirmed, parts
from tests.paths import TABLE
from tests.runs import StoredRun, write_answers
from tests.standins.judge import completion, error

START = "Start scoring"


def verbose(number, body, headers):
    """Each reply costs about eight times its estimate."""
    response = completion(body, any_reply(body))
    response.body["usage"]["completion_tokens"] = 12_000
    return response


def spent(cli):
    return cli("spending", "--json").json["total"]


@every_kind
def test_a_job_stops_at_twice_its_estimate_and_then_goes_on_from_its_replies(job, kind, judge, cli):
    quoted = job(kind, yes=False).err
    estimate = float(re.findall(r"\$([\d.]+)", re.search("Estimated cost: .*", quoted)[0])[-1])
    before, judge.fault = spent(cli), verbose
    stopped = job(kind)
    assert (stopped.code, "twice the estimate" in stopped.err) == (1, True)
    assert spent(cli) - before < 2 * estimate + 0.007
    done = job(kind)
    assert (done.code, "which average 12,000 tokens" in done.err) == (0, True)


def test_a_batch_holds_no_more_than_its_first_reply_allows(job, judge, cli):
    estimate = leaderboard.check(job.files[0], judge=OLD, prompts="builtin", batch=True).estimated_cost
    judge.fault = verbose
    assert (job("score", "--batch").code, spent(cli) < 2 * estimate + 0.007) == (1, True)


def test_python_and_the_page_stop_too_unless_a_limit_is_given(job, judge):
    judge.fault = verbose
    options = {"name": "A", "judge": OLD, "prompts": "builtin"}
    assert "twice the estimate" in leaderboard.score(job.files[0], **options).warnings[0]
    site = Site(judges=NEW)
    assert (
        "twice the estimate" in site.ended(site.api("submit", file=str(job.files[0]), name="A")["run"])["warnings"][0]
    )
    assert leaderboard.score(job.files[1], max_cost=5, **options).status == "complete"


@pytest.fixture
def edited(job, tmp_path):
    """A run, and a file that differs from it in one answer."""
    run = job("score").json["run"]
    texts = {at: f"a {at}." for at in range(11)}
    return SimpleNamespace(run=run, file=write_answers(tmp_path / "edited.jsonl", texts))


def test_replies_that_go_while_the_question_waits_are_not_bought(edited, cli, judge, monkeypatch):
    def delete_and_agree():
        cli("delete", edited.run, "--yes")
        return "y\n"

    monkeypatch.setattr("sys.stdin", SimpleNamespace(readline=delete_and_agree))
    done = cli("score", edited.file, "--name", "B", "--judge", OLD, "--prompts", "builtin")
    assert (done.code, judge.calls) == (1, 48)
    assert "takes 48 calls, and 4 were agreed to" in done.err


def test_the_page_asks_again_if_there_are_more_calls_than_it_showed(edited, cli, judge):
    panel = Site(judges=OLD).panel().fill({"answers-file": [str(edited.file)], "Model name": "B"})
    assert "4 to make" in panel.check()
    cli("delete", edited.run, "--yes")
    with pytest.raises(Rejected, match="48 to make"):
        panel.press(START)
    assert judge.calls == 48


def test_a_form_asks_again_if_there_are_more_calls_than_it_showed(job, judge):
    site, run = Site(), job("score").json["run"]
    assert 'name="calls" value="48"' in site.show({"run": run, "show": "manage", "judge": NEW})
    with pytest.raises(Unconfirmed, match="48 to make"):
        site.act("rejudge", job=run, judge=NEW, calls=47)


@pytest.mark.parametrize("command", ["score", "pick"])
def test_the_same_command_keeps_its_judge_when_the_default_changes(job, cli, judge, command):
    arguments = [job.files[0], "--name", "A"] if command == "score" else job.files
    judge.fault = lambda number, *_: error(401) if number > 10 else None
    with time_machine.travel(datetime(2027, 1, 10)):
        begun = cli(command, *arguments, "--concurrency", 1, "--yes", "--json").json
    judge.fault = None
    with time_machine.travel(datetime(2027, 1, 20)):
        done = cli(command, *arguments, "--yes", "--json")
    assert (done.code, done.json["board"], "keeps that judge" in done.err) == (0, begun["board"], True)
    assert {body["model"] for body in judge.requests} == {PAPER_JUDGE}


def test_the_same_command_keeps_its_prompts_when_the_official_ones_can_be_had(job, judge, tmp_path, monkeypatch):
    begun = job("score", "--prompts", "auto").json
    text = "{instructions} {criteria} {reference_answer_by_gpt4o} {prediction} Final Verdict is"
    prompts = dict.fromkeys(["subjective", "objective_with_gt", "objective_without_gt"], text)
    (file := tmp_path / "creation.py").write_text(f"prompt_dict = {{}}\nprompt_dict['Creation_MMBench'] = {prompts}")
    monkeypatch.setattr("leaderboard.creation.prompts._pinned", lambda: file)
    assert leaderboard.check(job.files[1], judge=OLD).board != begun["board"]
    assert (job("score", "--prompts", "auto").json["run"], judge.calls) == (begun["run"], 48)


def test_a_limit_in_the_page_is_for_the_whole_job(judge, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    site, file = Site(judges=f"{OLD}=20/0"), str(answers(tmp_path))

    def upload(limit):
        panel = site.panel().fill({"answers-file": [file], "Model name": "A", "Cost limit": limit})
        return site.ended(parts(panel.press(START))["run"])

    first, second = upload("0.25"), upload("0.25")
    assert (first["status"], second["status"], 0 < spent(cli) <= 0.25) == ("incomplete", "incomplete", True)
    assert json.loads((StoredRun.of(second).folder / "terms.json").read_bytes())["cost_limit"] == 0.25
    assert upload("5")["status"] == "complete"


def test_the_page_resumes_at_the_price_that_the_command_was_given(job, cli):
    run = job("score", "--price", "20,0", "--max-cost", "0.25").json["run"]
    site = Site()
    site.settled(site.act("resume", job=run, max_cost="0.25"))
    assert (site.ended(run)["status"], spent(cli) <= 0.25) == ("incomplete", True)


def test_submit_keeps_no_folded_option_from_the_last_upload(judge, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    site = Site(judges=OLD)
    panel = site.panel().fill({"Judge each case once": True, "Cases per task": "1", "Reasoning effort": "low"})
    runs = []
    for name in ("First", "Second"):
        address = panel.fill({"answers-file": [str(answers(tmp_path))], "Model name": name}).press(START)
        runs.append(site.ended(parts(address)["run"]))
    assert ["one order" in run["protocol"] and "effort low" in run["protocol"] for run in runs] == [True, False]
    assert (runs[1]["calls"]["total"], "effort" in runs[1]["protocol"]) == (48, False)


def test_a_second_server_does_not_get_a_daily_cap_of_its_own(cli, monkeypatch):
    for name, value in {"PUBLIC": "1", "SPONSORED": "ada", "DAILY_CAP": "5"}.items():
        monkeypatch.setenv(f"LEADERBOARD_{name}", value)
    monkeypatch.setenv("OPENAI_API_KEY", HOST_KEY)
    with serving_forked():
        second = cli("serve")
    assert (second.code, "Another server is spending the daily limit" in second.err) == (2, True)
