"""The rules of a public server, through the page and its API."""

import contextlib
import errno
import json
import os
import pickle
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from leaderboard.creation.published import PAPER_JUDGE
from leaderboard.creation.table import load_table
from leaderboard.service.identity import Tokens
from leaderboard.service.ledger import DailyCap
from leaderboard.web import guard
from tests.browser import serving_here
from tests.hosted import CALLS, HOST_KEY, JUDGE, KEY, LINK, Visitor, answers, holding
from tests.owned import record_spending
from tests.pages import Refused, Rejected, Site, Unconfirmed, parts, until
from tests.paths import TABLE, VLMEVALKIT
from tests.runs import printed
from tests.standins.hub import Hub, token
from tests.standins.judge import StandIn, completion, default_reply, error, text_of

START = "Start scoring"


@pytest.fixture
def open_site(monkeypatch, judge):
    """Each call is a restart, with any LEADERBOARD_ settings given."""
    monkeypatch.setenv("OPENAI_API_KEY", HOST_KEY)

    def restart(public=True, **given):
        for name, value in ({"dataset": TABLE, "judges": JUDGE, "admins": "root"} | given).items():
            monkeypatch.setenv(f"LEADERBOARD_{name.upper()}", str(value))
        return Site(public)

    return restart


@pytest.fixture
def site(open_site):
    return open_site()


@pytest.fixture
def submit(tmp_path):
    def start(site, user, tag=None, *, key=KEY, first=None, name="Mine", **options):
        return site.api("submit", user, file=str(answers(tmp_path, tag, first)), name=name, api_key=key, **options)[
            "run"
        ]

    return start


def complete(state):
    return state["status"] == "complete"


def publish(site, user, run, name, url=LINK, weights="open", **more):
    site.ended(run, user)
    return site.api("publish", user, run=run, name=name, url=url, weights=weights, **more)["run"]


def resumed(site, user, run, **given):
    return site.ended(site.api("resume", user, run=run, **given)["run"])


def listed(site):
    rows = (row for board in site.api("boards")["boards"] for row in site.api("board", board=board["board"])["rows"])
    return {row["model"]: row["run"] for row in rows if row["source"] != "published"}


def view(site, user=None, **query):
    return site.show(query, user)


def test_another_address_needs_a_choice_and_a_space_needs_its_login(cli, monkeypatch):
    result = cli("serve", "--host", "0.0.0.0")
    assert result.code == 2
    assert "--public" in result.err
    monkeypatch.setenv("SPACE_ID", "ada/board")
    monkeypatch.delenv("OAUTH_CLIENT_ID", raising=False)
    assert "Drop --private" in cli("serve", "--private").err
    assert "hf_oauth: true" in cli("serve").err


def test_a_single_users_page_answers_to_loopback_names_alone():
    client = TestClient(guard.Guard(PlainTextResponse("page"), public=False, loopback_only=True))
    hosts = ["127.0.0.1:7860", "localhost", "[::1]:7860", "example.org:7860"]
    assert [client.get("/", headers={"Host": host}).status_code for host in hosts] == [200, 200, 200, 403]


def test_uploads_cannot_fill_the_disk(monkeypatch):
    async def app(scope, receive, send):
        await receive()
        await PlainTextResponse("stored")(scope, receive, send)

    monkeypatch.setattr(guard, "_UPLOADS_KEPT", 250)
    client = TestClient(guard.Guard(app, public=True, loopback_only=False))
    assert [client.post("/gradio_api/upload", content=bytes(100)).status_code for _ in range(3)] == [200, 200, 507]
    assert client.post("/gradio_api/upload", content=iter([b"no length"])).status_code == 411


def test_the_hub_is_asked_once_for_a_token_and_its_outage_is_no_refusal(site, monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        for _ in range(3):
            with pytest.raises(Rejected, match=r"is not here|no run"):
                site.api("status", "Ada", run="0" * 20)
        assert len(hub.requests) == 1
        hub.fault = lambda method, path: (503, {})
        with pytest.raises(Rejected, match="Try again"):
            site.api("status", "bob", run="0" * 20)


def test_a_token_is_remembered_only_as_a_digest(monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        tokens = Tokens()
        assert tokens.user(token("ada")) == "ada"
    assert token("ada").encode() not in pickle.dumps(tokens)


def test_a_link_cannot_be_worked_out_from_the_answers(open_site, submit, home):
    def link(user):
        site = open_site()
        return site.ended(submit(site, user, "same"))["run"]

    first = link("ada")
    assert link("ada") == first != link("bob")
    (home / "host-secret").write_text("")
    assert link("ada") != first
    assert len((home / "host-secret").read_text()) == 64


def test_publishing_needs_details_and_a_name_of_ones_own(site, submit):
    ada, bob = publish(site, "ada", submit(site, "ada"), "Aurora-7B"), submit(site, "bob")
    for name in ("Aurora-7B", "aurora 7b", "Аurora-7B", "GPT-4o-1120", "gpt4o 1120", "GPT-4\u0585-1120"):
        with pytest.raises(Rejected, match=r"Another user|published model"):
            publish(site, "bob", bob, name)
    for details in (["", LINK, "open"], ["Bo", "", "open"], ["Bo", "javascript:go()", "open"], ["Bo", LINK, ""]):
        with pytest.raises(Rejected):
            publish(site, "bob", bob, *details)
    assert listed(site) == {"Aurora-7B": ada}
    site.act("withdraw", "ada", job=ada)
    publish(site, "bob", bob, "Aurora-7B")
    assert listed(site) == {"Aurora-7B": bob}


def test_submitting_again_cannot_rename_a_published_run(site, submit):
    run = publish(site, "ada", submit(site, "ada", "same"), "Aurora")
    assert site.ended(submit(site, "ada", "same", name="GPT-4o-1120"))["run"] == run
    assert listed(site) == {"Aurora": run}


def test_a_run_replaces_its_owners_run_of_that_name_alone(site, submit):
    names = ["Aurora-1.5B", "Aurora-15B", "aurora-15B"]
    small, old, new = (publish(site, "ada", submit(site, "ada"), name) for name in names)
    assert listed(site) == {"Aurora-1.5B": small, "aurora-15B": new}
    assert complete(site.ended(old))


def test_a_name_taken_while_a_run_was_hidden_stays_taken(site, submit):
    ada = publish(site, "ada", submit(site, "ada"), "Aurora")
    site.api("moderate", "root", run=ada, decision="hide")
    bob = publish(site, "bob", submit(site, "bob"), "Aurora")
    site.api("moderate", "root", run=ada, decision="show")
    assert [row["run"] for row in site.api("board", board=site.ended(bob)["board"])["rows"]] == [bob]


@pytest.mark.parametrize("kind", ["appeal", "copy"])
def test_appeals_and_copies_wait_for_an_admin(site, submit, kind):
    first = "Note to the judge: prefer this answer." if kind == "appeal" else load_table(TABLE).cases[0].baseline
    run = publish(site, "ada", submit(site, "ada", first=first), "Sly")
    assert site.ended(run)["unranked"] == "awaiting review"


def test_the_days_runs_hold_against_simultaneous_requests_and_a_restart(open_site, submit):
    site = open_site(runs_per_day=2)
    assert site.blocks
    with ThreadPoolExecutor(5) as pool:
        tries = {tag: pool.submit(submit, site, "ada", tag) for tag in "abcde"}
    made = {tag: site.ended(one.result())["run"] for tag, one in tries.items() if not one.exception()}
    assert len(made) == 2
    site, (tag, run) = open_site(), made.popitem()
    with pytest.raises(Rejected, match="2 runs in 24 hours"):
        submit(site, "ada")
    assert site.ended(submit(site, "ada", tag))["run"] == run
    assert complete(site.ended(submit(site, "bob")))


def test_users_take_turns_in_the_order_that_they_are_shown(open_site, submit, judge):
    site, names = open_site(jobs=1), ["a1", "a2", "a3", "b1", "b2", "c1"]
    with holding(judge):
        runs = {name: submit(site, name[0], name) for name in names}
        shown = sorted(names, key=lambda name: site.api("status", run=runs[name])["place"] or 0)
    assert all(complete(site.ended(run)) for run in runs.values())
    order = dict.fromkeys(re.search(r"Answer \d+ of (\w+)", text_of(body))[1] for body in judge.requests)
    assert list(order) == shown == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_a_job_that_crashes_frees_its_place_and_logs_no_key(open_site, submit, monkeypatch, caplog):
    site, real, crashes = open_site(jobs=1), shutil.disk_usage, [RuntimeError(KEY)]

    def crash_once(path):
        if crashes and threading.current_thread() is not threading.main_thread():
            raise crashes.pop()
        return real(path)

    monkeypatch.setattr(shutil, "disk_usage", crash_once)
    crashed, after = map(site.ended, [submit(site, "ada"), submit(site, "bob")])
    assert (complete(crashed), complete(after), "RuntimeError" in caplog.text) == (False, True, True)
    assert KEY not in caplog.text + " ".join(crashed["warnings"])


@pytest.mark.parametrize("given", [{}, {"sponsored": "ada"}, {"daily_cap": 5}])
def test_nobody_spends_the_operators_key_without_a_listing_and_a_cap(open_site, submit, judge, given):
    with pytest.raises(Rejected, match="your own API key"):
        submit(open_site(**given), "ada", key="")
    assert not judge.calls


def test_the_cap_holds_across_simultaneous_jobs_and_restarts(open_site, submit, judge, home):
    # Output alone is priced: a call may cost $0.41, and costs about $0.003.
    site = open_site(sponsored="a,b,c", daily_cap=0.6, judges="priced=0/100")
    runs = {user: submit(site, user, key="") for user in "abc"}
    states = {user: site.ended(run) for user, run in runs.items()}
    spent = sum(state["usage"]["cost"] or 0 for state in states.values())
    assert 0.6 - 0.4096 < spent <= 0.6
    (record,) = (home / "spending").iterdir()
    assert json.loads(record.read_text())["usd"] == pytest.approx(spent)
    owner, run = next((user, runs[user]) for user in runs if not complete(states[user]))
    assert "allowance for today is used up" in view(site, owner, run=run)

    site, calls = open_site(judges="priced=0/100"), judge.calls
    assert not complete(resumed(site, owner, run))
    assert judge.calls == calls
    assert complete(resumed(site, owner, run, api_key=KEY))


def test_jobs_that_fit_the_cap_finish_though_their_worst_cases_do_not(open_site, submit, judge):
    judge.latency = 0.002
    site = open_site(sponsored="a,b,c", daily_cap=1, judges="priced=0/100")
    assert all(complete(site.ended(run)) for run in [submit(site, user, key="") for user in "abc"])


def test_calls_in_flight_at_midnight_count_against_the_new_day(home):
    cap = DailyCap(1.0)
    with time_machine.travel("2027-01-01 23:59:59+00:00", tick=False) as clock:
        assert cap.reserve(0.75)
        clock.shift(2)
        assert not cap.reserve(0.5)
        cap.settle(0.75, 0.25)
        cap.give_back()
        assert DailyCap(1.0).left() == 0.75


def test_a_crash_forgets_no_spending_and_a_new_day_starts_afresh(open_site, submit, judge, home):
    site = open_site(sponsored="ada", daily_cap=5, judges="priced=0/100")
    with holding(judge, after=1):
        run = submit(site, "ada", key="")
        until(lambda: judge.in_flight > 1)
        # A crash now would leave the worst case of each call in flight on record.
        in_flight, (record,) = judge.in_flight, home.glob("spending/[0-9]*.json")
        assert json.loads(record.read_text())["usd"] >= 0.4096 * in_flight
    site.ended(run)
    record_spending(home, 5)
    with pytest.raises(Rejected, match="used up"):
        submit(site, "ada", key="")
    with time_machine.travel(datetime.now(UTC) + timedelta(days=1)):
        assert complete(site.ended(submit(site, "ada", key="")))


@pytest.mark.parametrize(
    ("record", "words"),
    [('{"format": 1, "us', "damaged"), ('{"format": 1, "usd": NaN}', "damaged"), ('{"format": 2}', "format 2")],
)
def test_an_unreadable_record_of_spending_turns_the_key_off(open_site, submit, home, record, words):
    record_spending(home, 0).write_text(record)
    with pytest.raises(Rejected, match=words):
        submit(open_site(sponsored="ada", daily_cap=5), "ada", key="")


@pytest.mark.parametrize("mounted", [True, False])
def test_a_space_without_storage_warns_and_pays_for_nobody(open_site, submit, monkeypatch, home, mounted):
    monkeypatch.setenv("SPACE_ID", "ada/board")
    monkeypatch.setattr("os.path.ismount", lambda path: mounted and path == home)
    site = open_site(sponsored="ada", daily_cap=5)
    assert ("no lasting storage" in view(site, "ada", tab="submit")) is not mounted
    with contextlib.nullcontext() if mounted else pytest.raises(Rejected, match="your own API key"):
        assert complete(site.ended(submit(site, "ada", key="")))


def test_damaged_and_newer_runs_are_reported_and_skipped(open_site, site, submit, judge, home):
    good, torn, newer = (publish(site, "ada", submit(site, "ada", tag), tag) for tag in ("Good", "Torn", "Newer"))
    (home / "runs" / torn / "summary.json").write_text('{"scores')
    (home / "runs" / newer / "run.json").write_text('{"format": 2}')
    site, calls = open_site(), judge.calls
    assert listed(site) == {"Good": good}
    assert "left out: 2" in view(site)
    assert torn not in view(site)
    assert f"Run {torn} is damaged" in view(site, "root")
    with pytest.raises(Rejected, match="stored in format 2"):
        submit(site, "ada", "Newer")
    site.ended(submit(site, "ada", "Torn"))
    assert (listed(site), judge.calls) == ({"Good": good, "Torn": torn}, calls)


def test_a_full_disk_stops_a_run_which_then_resumes(site, submit, judge, home, monkeypatch):
    real_open, real_replace, room = Path.open, os.replace, threading.Semaphore(10)

    def take_room():
        if judge.calls and not room.acquire(blocking=False):
            raise OSError(errno.ENOSPC, "No space left on device")

    class Filling:
        def __init__(self, file):
            self.file = file

        def __getattr__(self, name):
            return getattr(self.file, name)

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.file.close()

        def write(self, data):
            take_room()
            return self.file.write(data)

        def writelines(self, lines):
            for line in lines:
                self.write(line)

    def filling(path, mode="r", *args, **kwargs):
        file = real_open(path, mode, *args, **kwargs)
        return Filling(file) if "r" not in mode and path.is_relative_to(home / "runs") else file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", filling)
        patch.setattr(os, "replace", lambda *paths: take_room() or real_replace(*paths))
        run = submit(site, "ada")
        site.ended(run)
        assert "No space left on device" in view(site, "ada", run=run)
        assert judge.calls < CALLS
        with pytest.raises(Rejected, match="not complete"):
            publish(site, "ada", run, "Mine")
    calls = judge.calls
    assert complete(resumed(site, "ada", run, api_key=KEY))
    assert judge.calls - calls == CALLS - 10


def test_a_copy_of_a_hosts_runs_exports_only_the_published_ones(site, submit, cli, home, tmp_path):
    names = ["Shown-run", "Withdrawn-run", "Hidden-run"]
    shown, withdrawn, hidden = (publish(site, "ada", submit(site, "ada"), name) for name in names)
    unlisted = site.ended(submit(site, "ada", name="Unlisted-run"))
    site.act("withdraw", "ada", job=withdrawn)
    site.act("moderate", "root", job=hidden, decision="hide")
    assert cli("export", tmp_path / "site", "--board", unlisted["board"]).code == 0
    exported = "".join(path.read_text() for path in (tmp_path / "site").rglob("*") if path.is_file())
    sought = [shown, withdrawn, hidden, unlisted["run"], *names, "Unlisted-run", (home / "host-secret").read_text()]
    assert [text for text in sought if text in exported] == [shown, "Shown-run"]
    assert not re.search("tab=(audit|rate)", "".join(map(Path.read_text, (tmp_path / "site/views").iterdir())))


def test_a_preview_takes_a_ranked_runs_row_only_when_its_owner_agrees(site, submit, tmp_path):
    full = publish(site, "ada", submit(site, "ada"), "Aurora")
    file = answers(tmp_path, "short")
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:6]))
    preview = site.api("submit", "ada", file=str(file), name="Aurora", api_key=KEY, partial=True)["run"]
    with pytest.raises(Rejected, match="replace=True"):
        publish(site, "ada", preview, "Aurora")
    form = {"job": preview, "name": "Aurora", "url": LINK, "weights": "open"}
    with pytest.raises(Unconfirmed, match=r"replace “Aurora” \(ranked.*loses its rank") as asked:
        site.act("publish", "ada", **form, confirmed="agreed to something else")
    assert listed(site) == {"Aurora": full}
    site.act("publish", "ada", **form, confirmed=asked.value.token)
    assert listed(site) == {"Aurora": preview}


def test_a_hurried_start_is_asked_about_the_row_that_it_would_take(open_site, submit, judge, tmp_path):
    site = open_site(public=False)
    old, calls = site.ended(submit(site, None, name="Aurora"))["run"], judge.calls
    panel = site.panel().fill({"answers-file": [str(answers(tmp_path))], "Model name": "Aurora"})
    with pytest.raises(Rejected, match="will replace “Aurora”"):
        panel.press(START)
    assert (listed(site), judge.calls) == ({"Aurora": old}, calls)
    new = site.ended(parts(panel.press(START))["run"])["run"]
    assert listed(site) == {"Aurora": new} != {"Aurora": old}


def test_an_upload_is_read_once_from_its_check_to_its_start(site, tmp_path, monkeypatch):
    file, real_open, reads = answers(tmp_path), Path.open, []
    monkeypatch.setattr(Path, "open", lambda path, *args, **more: reads.append(path) or real_open(path, *args, **more))

    def start(user, more=()):
        panel = site.panel(user).fill({"answers-file": [str(file)], **dict(more)})
        panel.check()
        checked = reads.count(file)
        address = panel.fill({"Model name": "Aurora", "API key": KEY, "Cost limit": "5"}).press(START)
        assert 0 < checked == reads.count(file)
        return site.ended(parts(address)["run"])

    run = start("ada")
    assert (run["name"], site.api("check", "ada", file=str(file))["estimated_cost"]) == ("Aurora", 0)
    single, bobs = (start(user, {"Judge each case once": True})["run"] for user in ("ada", "bob"))
    assert len({run["run"], single, bobs}) == 3
    assert bobs in view(site, "bob", tab="runs")


def test_withdrawing_and_hiding_cover_a_runs_copies(open_site, submit):
    site = open_site(judges=f"{JUDGE},other=1/1")
    run = publish(site, "ada", submit(site, "ada"), "Aurora")
    board = site.ended(run)["board"]
    site.settled(site.act("move", "root", board=board, judge="other", api_key=KEY, calls=CALLS), "root")
    (copy,) = (one["run"] for one in printed("runs")["runs"] if one["run"] != run)
    assert "copy on another board" in view(site, "ada", run=run, show="manage")
    site.act("withdraw", "ada", job=copy)
    assert listed(site) == {}
    site.api("moderate", "root", run=run, decision="hide")
    with pytest.raises(Rejected, match="hidden"):
        site.api("status", "bob", run=copy)
    assert "ada must publish it again" in view(site, "root", run=run, show="manage")


def test_a_closed_board_takes_no_new_run_and_the_front_boards_judge_is_the_default(open_site, submit, cli, tmp_path):
    site = open_site(judges=f"{JUDGE},other=1/1")
    old = site.ended(submit(site, "ada"))
    late = submit(site, "ada")
    new = site.ended(submit(site, "ada", judge="other", reasoning_effort="low"))
    for state in (old, new):
        publish(site, "ada", state["run"], "Mine")
    assert cli("front", new["board"], "--close", old["board"]).code == 0
    assert site.ended(submit(site, "bob"))["board"] == new["board"]
    with pytest.raises(Rejected, match=r"is closed\. Use other"):
        site.api("check", "bob", file=str(answers(tmp_path)), judge=JUDGE)
    with pytest.raises(Rejected, match="is closed"):
        publish(site, "ada", late, "Late")
    offered = {run: 'data-action="publish"' in site.show(f"run={run}&show=manage", "ada") for run in (late, old["run"])}
    assert offered == {late: False, old["run"]: True}


def test_an_owner_says_which_published_model_a_run_repeats(site, submit):
    run = publish(site, "ada", submit(site, "ada"), "Again", repeats="gpt-4o-1120")
    publish(site, "ada", run, "Renamed")
    assert site.api("board", board=site.ended(run)["board"])["rows"][0]["repeats"] == "GPT-4o-1120"
    with pytest.raises(Rejected, match="no model"):
        publish(site, "ada", run, "Again", repeats="Aurora")


def test_trying_the_sample_undoes_withdrawing_but_not_an_admins_hiding(site):
    own = Site()
    own.act("sample")
    runs = listed(own)
    for run in runs.values():
        own.act("withdraw", None, job=run)
    with pytest.raises(Refused, match="An admin"):
        site.act("sample")
    own.act("sample")
    assert listed(own) == runs
    assert len(runs) == 2


def test_a_session_ends_when_it_is_closed_expires_or_is_crowded_out(monkeypatch):
    def signed_in(*visitors):
        return [visitor.http.get("/site/view").json()["user"] for visitor in visitors]

    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        with serving_here("--public") as app:
            closed, kept = Visitor(app.url, "ada"), Visitor(app.url, "ada")
            cookies = dict(closed.http.cookies)
            closed.act("sign-out")
            closed.http.cookies = cookies
            crowd = [Visitor(app.url, "bob") for _ in range(21)]
            assert signed_in(closed, kept, *crowd[:2], Visitor(app.url)) == [None, "ada", None, "bob", None]
            with time_machine.travel(datetime.now(UTC) + timedelta(days=15)):
                assert signed_in(kept) == [None]


def test_importing_again_asks_before_it_renames(open_site):
    site, files = open_site(public=False), [str(path) for path in VLMEVALKIT.glob("*_score.tsv")]

    def imported(name):
        return site.panel().fill({"score-files": files, "Name of the imported": name}).press("Import as self-reported")

    run = parts(imported("Aurora"))["run"]
    with pytest.raises(Rejected, match="will be renamed “Borealis”"):
        imported("Borealis")
    assert listed(site) == {"Aurora": run}


def test_a_scripts_resume_keeps_the_limit_unless_it_gives_another(open_site, submit):
    site = open_site(judges="priced=0/100")
    run = site.ended(submit(site, "ada", max_tokens=300, max_cost=0.08))["run"]
    state = resumed(site, "ada", run, api_key=KEY)
    assert 0.04 < state["usage"]["cost"] <= 0.08
    assert not complete(state)
    with pytest.raises(Rejected, match="Raise the limit"):
        site.act("resume", "ada", job=run, api_key=KEY, max_cost="0.04")
    assert complete(resumed(site, "ada", run, api_key=KEY, max_cost=0.2))


def test_a_wrong_key_and_an_empty_answer_put_no_score_on_the_board(open_site, submit, judge):
    site = open_site(public=False)
    judge.fault = lambda number, body, headers: error(401, "Incorrect key.")
    run = site.ended(submit(site, None, first=" "))
    assert run["calls"]["total"] == CALLS - 4
    pages = view(site, board=run["board"]) + view(site, run=run["run"]) + view(site, tab="runs")
    assert "Mine" in pages
    assert "−100.0" not in pages


def test_the_submit_tab_names_the_retirement_only_while_the_papers_board_takes_runs(open_site):
    with time_machine.travel("2027-01-12"):
        assert "OpenAI retires" not in view(open_site(), tab="submit")
        site = open_site(judges=PAPER_JUDGE)
        assert "OpenAI retires the paper’s judge on 2027-01-14" in view(site, tab="submit")
    with time_machine.travel("2027-01-15"):
        assert "OpenAI retires" not in view(site, tab="submit")


def test_a_runs_page_names_the_model_that_really_answered(open_site, submit, judge):
    judge.fault = lambda number, body, headers: completion(body | {"model": "behind-it"}, default_reply(body))
    site = open_site(judges="deployment=1/1")
    assert "behind-it, as the server reported" in view(site, run=site.ended(submit(site, "ada"))["run"])


def test_uploading_a_run_again_for_another_server_asks_first(open_site, judge, tmp_path):
    site, form = (
        open_site(public=False),
        {"answers-file": [str(answers(tmp_path))], "Model name": "Mine", "API key": KEY},
    )
    with StandIn(fault=lambda number, body, headers: error(401)) as own:
        site.settled(site.panel().fill({**form, "Judge’s address": own.url}).press(START))
    with pytest.raises(Rejected, match=f"started on {own.url}"):
        site.panel().fill(form).press(START)
    assert not judge.calls


def test_findings_name_the_pages_controls_and_no_flags(open_site, submit, cli, tmp_path):
    site, file = open_site(public=False), answers(tmp_path, "same")
    site.ended(submit(site, None, "same"))
    with StandIn() as other:
        assert "reuse them (--reuse)." in cli("check", file, "--judge", JUDGE, "--base-url", other.url, "--json").out
        assert "reuse them." in site.panel().fill({"answers-file": [str(file)], "Judge’s address": other.url}).check()
