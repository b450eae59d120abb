"""A home that commit 1006ba0 wrote, with every kind of job in it, and two backups of it. Never write them again.

A stand-in was the judge and the model. `printed.json` is what that release's commands said of the home.
"""

import json
import shutil

import pytest

from tests.owned import contents
from tests.pages import Refused, Site
from tests.paths import ROOT, TABLE
from tests.runs import write_answers
from tests.standins.crebench import write_copy

FIXTURE = ROOT / "tests/fixtures/every-job"
PRINTED = json.loads((FIXTURE / "printed.json").read_text())
(CLOSED,), FRONT = PRINTED["front"]["closed"], PRINTED["front"]["front"]
RUNS = {run["name"] if run["board"] != FRONT else "Copy": run for run in PRINTED["runs"]}
ID = {name: run["run"] for name, run in RUNS.items()}
PORT = 18472  # Replies and batches belong to the address that they came from.
JUDGING = ["--judge", "gpt-6-luna", "--prompts", "builtin", "--yes", "--json"]


@pytest.fixture(scope="module")
def crebench(tmp_path_factory):
    return write_copy(tmp_path_factory.mktemp("crebench"), ["vase"])


@pytest.fixture(autouse=True)
def released(home, crebench, monkeypatch):
    shutil.copytree(FIXTURE / "home", home)
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    monkeypatch.setenv("LEADERBOARD_CREBENCH", str(crebench))


@pytest.fixture
def answers(tmp_path):
    return lambda name: write_answers(tmp_path / f"{name}.jsonl", {n: f"{name} answers case {n}." for n in range(12)})


def assert_holds(found, printed, place="the output"):
    """A later release may add keys, but every key that was printed keeps its value."""
    if isinstance(printed, dict):
        for key, value in printed.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(printed, list):
        for at, (one, value) in enumerate(zip(found, printed, strict=True)):
            assert_holds(one, value, f"{place}[{at}]")
    else:
        assert found == (pytest.approx(printed) if isinstance(printed, float) else printed), place


def assert_whole(cli):
    listed = cli("runs", "--all", "--json").json
    # A copy has its original's date, so the order is not settled.
    assert_holds(*(sorted(runs, key=lambda run: run["run"]) for runs in (listed["runs"], PRINTED["runs"])))
    assert_holds(sorted(listed["others"], key=lambda one: one["id"]), PRINTED["others"])
    assert_holds(cli("spending", "--json").json, PRINTED["spending"])
    assert_holds(cli("front", "--json").json, PRINTED["front"])
    assert_holds(cli("crebench-board", "--object", "vase", "--json").json["rows"], PRINTED["crebench"])
    assert_holds(cli("audit", ID["Local"], "--json").json, PRINTED["audit"])
    assert_holds(cli("explain", ID["Local"], "--json").json["reasons"], PRINTED["reasons"])


def test_the_commands_say_what_the_release_said(cli):
    assert_whole(cli)


def test_every_link_leads_to_its_job():
    site, pick = Site(), PRINTED["pick"]["pick"]
    links = [({"tab": "run", "run": run["run"]}, run["name"]) for run in RUNS.values()]
    links += [({"run": run["run"], "case": "0"}, run["name"]) for run in RUNS.values()]
    links += [({"tab": "crebench", "show": "result", "result": r["result"]}, r["name"]) for r in PRINTED["crebench"]]
    links += [
        ({"tab": "pick", "pick": pick}, "early wins"),
        ({"tab": "explain", "run": ID["Local"]}, "Model-labelled (gpt-6-luna)"),
        ({"tab": "audit", "run": ID["Local"]}, "scripted"),
        ({"board": FRONT}, ID["Copy"]),
        ({"board": CLOSED}, "This board closed on"),
        ({"run": ID["Published"]}, ID["Copy"]),
    ]
    for link, words in links:
        view = site.view(link)
        assert all(f"{part}={value}" in view["address"] for part, value in link.items()), link
        assert words in view["html"], link
    assert f"board={FRONT}" in site.view("")["address"]


def test_a_public_host_keeps_what_was_published_hidden_and_deleted():
    site = Site(public=True, admins="root")
    for board, run in ((FRONT, "Copy"), (CLOSED, "Published")):
        assert [name for name in ID if ID[name] in site.show({"board": board})] == [run]
    hidden = {"tab": "run", "run": ID["Hidden"]}
    seen = [ID["Hidden"] in site.view(hidden, user)["address"] for user in (None, "ada", "bob", "root")]
    assert seen == [False, False, True, True]
    assert "is not here" in site.show({"run": PRINTED["deleted"]})
    assert [name for name in ID if ID[name] in site.show("tab=runs", "ada")] == ["Published", "Copy"]
    with pytest.raises(Refused):
        site.act("withdraw", "bob", job=ID["Copy"])
    site.act("withdraw", "ada", job=ID["Copy"])
    assert ID["Copy"] not in site.show({"board": FRONT})


@pytest.mark.parametrize(("name", "missing"), [("Local", 0), ("Waiting", 0), ("Stopped", 38)])
def test_a_run_pays_only_for_what_it_lacks(cli, old_server, answers, name, missing):
    result = cli("score", answers(name), "--name", name, *JUDGING).json
    assert (result["run"], result["status"]) == (ID[name], "complete")
    assert old_server.calls == missing


def test_no_other_job_pays_again(cli, old_server, answers, tmp_path):
    model = ["--model", "gpt-6.1-terra", "--base-url", old_server.url, "--checkpoint", "step-1", "--yes"]
    assert_holds(cli("pick", answers("early"), answers("late"), *JUDGING).json, PRINTED["pick"])
    assert_holds(cli("explain", ID["Local"], "--reasons", "--yes", "--json").json["reasons"], PRINTED["reasons"])
    for command, name in ((["generate"], "generated.jsonl"), (["describe", "--kind", "generic"], "described.jsonl")):
        assert cli(*command, *model, "-o", tmp_path / name).code == 0
        written, released = ((folder / name).read_text().splitlines() for folder in (tmp_path, FIXTURE))
        assert_holds(list(map(json.loads, written)), list(map(json.loads, released)))
    labelled = cli("label", *model, "--object", "vase", "--first", 3, "--name", "Asked", "--json").json
    assert labelled["result"] == PRINTED["crebench"][1]["result"]
    assert old_server.calls == 0
    assert_holds(cli("spending", "--json").json, PRINTED["spending"])


def test_an_owners_answers_and_a_repeated_move_lead_to_the_same_runs(cli, old_server, answers, monkeypatch):
    site = Site(public=True)
    checked = site.api("check", "ada", file=str(answers("Published")), judge="gpt-6.1-terra")
    assert (checked["board"], checked["calls_to_make"]) == (FRONT, 0)
    assert site.api("submit", "ada", file=str(answers("Published")), name="Published")["run"] == ID["Copy"]
    site.ended(ID["Copy"])
    monkeypatch.setenv("LEADERBOARD_PUBLIC", "1")
    moved = cli("rejudge", "--board", CLOSED, "--judge", "gpt-6.1-terra", "--yes", "--json").json
    assert ([run["run"] for run in moved["runs"]], old_server.calls) == ([ID["Copy"]], 0)


def test_deleting_covers_a_copy_and_keeps_the_bill(cli, home):
    others = [one["id"] for one in PRINTED["others"]]
    assert cli("delete", *(run for name, run in ID.items() if name != "Copy"), *others, "--yes").code == 0
    assert {name.split("/")[0] for name in contents(home)} == {"host-secret", "spending", "deleted", "boards"}
    assert cli("spending", "--json").json["total"] == pytest.approx(PRINTED["spending"]["total"])


def test_the_whole_backup_restores_into_an_empty_home(cli, old_server, answers, home):
    shutil.rmtree(home)
    assert cli("restore", FIXTURE / "whole.zip", "--mine").code == 0
    assert_whole(cli)
    assert (home / "host-secret").read_bytes() == (FIXTURE / "home/host-secret").read_bytes()
    assert (cli("score", answers("Waiting"), "--name", "Waiting", *JUDGING).code, old_server.calls) == (0, 0)


@pytest.mark.parametrize("name", ["whole.zip", "partial.zip"])
def test_the_home_knows_its_own_backups(cli, name):
    assert cli("delete", ID["Local"], "--yes").code == 0
    result = cli("restore", FIXTURE / name, "--json").json
    assert (result["own"], result["added"]) == (True, [ID["Local"]])
    assert_whole(cli)


@pytest.mark.parametrize(("whose", "unranked"), [("--mine", None), ("--theirs", "self-reported")])
def test_the_partial_backup_restores_elsewhere(cli, home, whose, unranked):
    shutil.rmtree(home)
    assert cli("restore", FIXTURE / "partial.zip", whose).code == 0
    runs = {run["name"]: run for run in cli("runs", "--json").json["runs"]}
    assert runs.keys() == {"Local", "Published"}
    for name, run in runs.items():
        assert_holds(run, {"overall": RUNS[name]["overall"], "unranked": unranked})
        assert (run["run"] == ID[name]) == (whose == "--mine")
