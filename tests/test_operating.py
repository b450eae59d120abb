"""Deleting, spending, the list of runs, and a home on a bucket."""

import io
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from leaderboard.analysis.audit.sheets import Sheets
from leaderboard.hosting import ledger, operating
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Policy, Refused
from leaderboard.store.deleted import runs_made
from leaderboard.store.store import Store
from leaderboard.store.writing import create
from tests.owned import NEW, OLD, contents, owned_run, planned_run
from tests.paths import ANSWERS, ROOT, TABLE


def test_deleting_leaves_no_text_and_resets_neither_bill_nor_quota(cli, judge, home):
    run = owned_run("ada", "Aurora")
    Sheets(Store.current(), run).rate("rita", 0, 1, trusted=True)
    spent = cli("spending", "--json").json
    assert spent["total"] == pytest.approx(run.summary.usage.cost)
    assert cli("delete", "Aurora", "--yes").code == 0
    assert not [name for name, data in contents(home).items() if b"Aurora" in data or b"rita" in data]
    assert cli("spending", "--json").json == spent
    again = owned_run("ada", "Aurora")
    assert again.id == run.id
    assert cli("spending", "--json").json["total"] == pytest.approx(2 * spent["total"])
    assert runs_made(Store.current(), "ada", datetime.now(UTC) - timedelta(days=1)) == 2


def test_deleting_takes_neither_replies_nor_ratings_from_another_run(cli, judge):
    store, first = Store.current(), owned_run("", "First")
    borrower = owned_run("", "Preview", answers="First", cases=6)
    twin = owned_run("", "Twin", answers="First", judge=NEW)
    Sheets(store, first).rate("rita", 0, 1, trusted=True)
    waiting = planned_run("", "Queued", answers="First", cases=9)
    create(store, waiting.info, waiting.entries, waiting.prompts)
    assert twin.id in cli("delete", first.id[:8], "--yes").err
    calls = judge.calls
    assert owned_run("", "Preview", answers="First", cases=6).summary == borrower.summary
    assert owned_run("", "Queued", answers="First", cases=9).summary.complete
    assert judge.calls == calls
    assert [sheet.ratings for sheet in Sheets(store, twin).all()] == [{0: 1}]


def test_nothing_is_deleted_unasked_unknown_or_in_use(cli, judge, home, monkeypatch):
    run, other = owned_run("", "Aurora"), owned_run("", "Borealis")
    before = contents(home)
    for typed, code in (("", 2), ("n\n", 1)):
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        assert cli("delete", run.id).code == code
    for wrong in ("nobody", "", "..", "../runs", run.id[0]):
        assert cli("delete", run.id, wrong, "--yes").code == 2
    with Store.current().lock(f"{other.id}-reasons"):
        busy = cli("delete", run.id, other.id, "--yes")
    assert (busy.code, "A job is working on" in busy.err, contents(home)) == (1, True, before)
    (run.folder / "run.json").write_text("{")
    assert (cli("delete", run.id, "--yes").code, run.folder.exists()) == (0, False)


def test_only_its_owner_or_an_admin_deletes_a_run(judge):
    desk = Desk(Policy(public=True, admins=frozenset({"root"})))
    ada, seeded = owned_run("ada", "Aurora"), owned_run("", "Landmark")
    for user, run in (("bob", ada), (None, ada), ("ada", seeded), (None, seeded)):
        with pytest.raises(Refused):
            operating.delete(desk, user, run.id, run.id)
    operating.delete(desk, "ada", ada.id, ada.id)
    operating.delete(desk, "root", seeded.id, seeded.id)
    assert not desk.store.scan().runs


def test_spending_goes_by_day_user_and_judge_against_the_cap(cli, judge, monkeypatch):
    ada, bob = owned_run("ada", "Aurora", public=True), owned_run("bob", "Borealis", judge=NEW)
    owned_run("ada", "Reuses all", answers="Aurora", cases=6)
    owned_run("cy", "Unpriced", judge="another", cases=1)
    cli("sample")
    (copy,) = cli("rejudge", "--board", ada.info.protocol.board, "--judge", NEW, "--yes", "--json").json["runs"]
    cap = ledger.DailyCap(5)
    cap.reserve(2), cap.settle(2, 1.5), cap.give_back()
    monkeypatch.setenv("LEADERBOARD_DAILY_CAP", "5")
    report = cli("spending", "--json").json
    costs = {"ada": ada.summary.usage.cost, "bob": bob.summary.usage.cost, None: copy["usage"]["cost"], "cy": 0}
    assert {row["user"]: row["cost"] for row in report["users"]} == pytest.approx(costs)
    assert {row["judge"]: row["calls"] for row in report["judges"]} == {OLD: 48, NEW: 96, "another": 4}
    assert (report["total"], report["unpriced"]) == (pytest.approx(sum(costs.values())), 4)
    assert (report["days"][0]["against_cap"], report["days"][0]["cap"], report["left_today"]) == (1.5, 5, 3.5)
    text = cli("spending").out
    assert ("at least $" in text, "$1.50 of $5.00" in text) == (True, True)
    assert cli("spending", "--since", "2999-01-01", "--json").json["total"] == 0


def test_a_home_of_the_first_release_is_listed_billed_and_deleted_whole(cli, home):
    shutil.copytree(ROOT / "tests/fixtures/format-1-home/home", home)
    listed = cli("runs", "--all", "--json").json
    (generation,) = listed["others"]
    lines = [line for path in home.rglob("replies.jsonl") for line in path.read_text().splitlines()]
    paid = sum(record["reply"]["cost"] or 0 for record in map(json.loads, lines) if not record.get("reused"))
    report = cli("spending", "--json").json
    assert report["total"] == pytest.approx(paid)
    assert "recorded neither their time" in report["warnings"][-1]
    assert cli("delete", generation["id"], *(run["run"] for run in listed["runs"]), "--yes").code == 0
    assert {name.split("/")[0] for name in contents(home)} == {"host-secret", "spending", "deleted"}
    assert cli("spending", "--json").json == report


def test_runs_shows_owner_date_and_visibility(cli, judge):
    owned_run("ada", "Old", answers="Older", public=True)
    for owner, name, listing in (("ada", "Old", {"public": True}), ("ada", "B", {}), ("bob", "C", {"hidden": True})):
        owned_run(owner, name, **listing)
    local = owned_run("", "D")
    runs = cli("runs", "--json").json["runs"]
    assert [(run["owner"], run["visibility"]) for run in runs] == [
        (None, "local"),
        ("bob", "hidden"),
        ("ada", "unlisted"),
        ("ada", "public"),
        ("ada", "replaced"),
    ]
    assert cli("runs", "--owner", "Bob").out.split()[-3:] == ["bob", str(local.info.created.date()), "hidden"]


@pytest.mark.parametrize("on_space", [True, False], ids=["on a Space", "mounted by hand"])
def test_a_home_on_a_bucket_can_be_used_again_and_again(score, judge, home, tmp_path, on_space):
    run = score().json["run"]
    shutil.rmtree(home / "locks")
    env = os.environ | {"LEADERBOARD_CACHE": str(home / "cache"), "TMPDIR": str(tmp_path)}
    env |= {"SPACE_ID": "ada/board"} if on_space else {}
    commands = [
        ["score", ANSWERS, "--name", "M", "--dataset", TABLE, "--judge", OLD, "--prompts", "builtin", "--yes"],
        ["rejudge", run, "--judge", NEW, "--yes"],
        ["backup", tmp_path / "home.zip"],
        ["delete", run, "--yes"],
        ["restore", tmp_path / "home.zip"],
    ]
    given = json.dumps([[str(word) for word in command] for command in commands])
    subprocess.run([sys.executable, "-m", "tests.bucket", home, given], env=env, cwd=ROOT, check=True, timeout=240)
    assert (judge.calls, len(Store.current().scan().runs)) == (96, 2)
    assert not list(home.glob("locks/[!.]*"))
    assert list(tmp_path.glob("leaderboard-locks-*"))
