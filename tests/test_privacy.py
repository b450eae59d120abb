"""What is private stays with its owner."""

import signal

from tests.hosted import KEY, answers
from tests.kinds import any_reply
from tests.owned import OLD, owned_run
from tests.pages import Site
from tests.paths import TABLE
from tests.processes import exit_code, forked
from tests.standins.judge import error

ACCOUNT = "org-of-ada"


def test_a_providers_words_reach_only_the_owner(judge, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    too_long = error(400, f"The maximum context length of {ACCOUNT} is 100 tokens.")
    spent = error(429, f"{ACCOUNT} exceeded its quota.", code="insufficient_quota")
    judge.fault = lambda number, *_: None if number < 6 else too_long if number == 6 else spent
    site = Site(public=True, judges=OLD, admins="root")
    run = site.api("submit", "ada", file=str(answers(tmp_path)), name="A", api_key=KEY)["run"]
    site.ended(run)

    def seen_by(user):
        cases = "".join(site.show({"run": run, "case": str(index)}, user) for index in range(12))
        return [
            ACCOUNT in str(text) for text in (site.api("status", user, run=run), site.show({"run": run}, user), cases)
        ]

    assert (seen_by("ada"), seen_by(None), seen_by("bob")) == ([True] * 3, [False] * 3, [False] * 3)
    assert not any(ACCOUNT in site.download(f"run.{kind}", run=run).text for kind in ("json", "jsonl", "csv"))
    assert ACCOUNT in cli("runs", run, "--json").out


def test_an_error_in_place_of_an_answer_is_quoted_only_to_the_owner(judge, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    site, file = Site(public=True, judges=OLD), answers(tmp_path, first=f"Error code: 429 - {{'of': '{ACCOUNT}'}}")
    run = site.ended(site.api("submit", "ada", file=str(file), name="A", api_key=KEY)["run"])["run"]
    assert [ACCOUNT in site.show({"run": run}, user) for user in ("ada", None)] == [True, False]
    assert "an error message stands in place" in site.show({"run": run})


def test_the_secret_is_for_its_owners_eyes_alone(judge, cli, home, tmp_path, monkeypatch):
    owned_run("ada", "Aurora")
    assert (home / "host-secret").stat().st_mode & 0o077 == 0
    (home / "host-secret").chmod(0o644)
    cli("backup", tmp_path / "home.zip")
    monkeypatch.setenv("LEADERBOARD_HOME", str(tmp_path / "other"))
    cli("restore", tmp_path / "home.zip", "--mine")
    assert [(folder / "host-secret").stat().st_mode & 0o077 for folder in (home, tmp_path / "other")] == [0, 0]


def test_a_killed_backup_leaves_no_file(judge, tmp_path):
    owned_run("ada", "Aurora")
    (folder := tmp_path / "backups").mkdir()
    dying = f"import os, zipfile; zipfile.ZipFile.close = lambda self: os.kill(os.getpid(), {signal.SIGKILL})"
    with forked("backup", folder / "home.zip", first=dying) as process:
        assert exit_code(process) == -signal.SIGKILL
    assert list(folder.iterdir()) == []


def test_my_runs_says_where_each_job_really_stands(job, judge):
    judge.reply = lambda body: "A vase."
    job("label", "--first", 2)
    judge.reply = any_reply
    owned_run("ada", "Never published")
    page = Site().show({"tab": "runs"})
    assert ("no readable reply" in page, "complete, unlisted" in page) == (True, True)
    assert ("on the board" in page, "replaced" in page) == (False, False)
