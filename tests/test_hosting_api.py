"""The rules of a public server, through direct calls to the running app."""

import asyncio
import json
import re
import socket
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from playwright.sync_api import expect

from leaderboard.tables.model import MAX_ROWS, MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES
from tests.hosted import CALLS, HOST_KEY, JUDGE, KEY, LINK, Visitor, answers, as_file, holding, hosting
from tests.pages import Site, until
from tests.paths import ROOT, VLMEVALKIT
from tests.standins.hub import token
from tests.standins.judge import error

SETTINGS = {
    "LEADERBOARD_SPONSORED": "guest",
    "LEADERBOARD_DAILY_CAP": 5,
    "LEADERBOARD_JOBS": 1,
    "LEADERBOARD_QUEUE": 3,
    "LEADERBOARD_QUEUE_PER_USER": 3,
}
START, IMPORT = "Start scoring", "Import as self-reported"


class Script:
    def __init__(self, host):
        self.folder = host.folder
        self.client = Client(host.url, verbose=False, analytics_enabled=False, download_files=False)

    def __call__(self, endpoint, user=None, **given):
        return self.client.predict(api_name=f"/{endpoint}", **given, **({"token": token(user)} if user else {}))

    def submit(self, user, file=None, **given):
        file = handle_file(file or answers(self.folder))
        return self("submit", user, **{"file": file, "name": "Mine", "api_key": KEY} | given)["run"]

    def ended(self, run):
        return until(lambda: not (state := self("status", run=run))["job"] and state)

    def scored(self, user, file=None, **given):
        return self.ended(self.submit(user, file, **given))

    def publish(self, user, run, name):
        return self("publish", user, run=run, name=name, url=LINK, weights="open")

    def ranks(self, state):
        listed = state["board"] in [board["board"] for board in self("boards")["boards"]]
        return {row["model"]: row["rank"] for row in self("board", board=state["board"])["rows"]} if listed else {}


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with hosting(tmp_path_factory.mktemp("host"), **SETTINGS) as host, host.start("--public"):
        yield host


@pytest.fixture(scope="module")
def script(host):
    script = Script(host)
    yield script
    script.client.close()


def form(visitor, host, **values):
    return {"xlsx": [visitor.upload(answers(host.folder))], "Model name": "Mine", "API key": KEY} | values


def test_anyone_browses_and_only_the_documented_endpoints_are_named(host, script):
    assert "GPT-4o" in Visitor(host.url).view()
    assert len(script("board")["rows"]) > 20
    named = script.client.view_api(print_info=False, return_format="dict")["named_endpoints"]
    manual = (ROOT / "docs/reference/interfaces.md").read_text("utf-8")
    documented = {
        endpoint: re.findall(r"(?:^|, )\**(\w+)", parameters.strip())
        for endpoints, parameters in re.findall(r"^\| (`/.*?)\|(.*?)\|", manual, re.M)
        for endpoint in re.findall(r"/\w+", endpoints)
    }
    assert {name: [one["parameter_name"] for one in about["parameters"]] for name, about in named.items()} == documented


def test_submitting_needs_a_token_that_the_hub_accepts(host, script):
    calls, stranger = host.judge.calls, Visitor(host.url)
    # The server has the operator's own token in its environment, which must not stand in for a blank one.
    for given, words in [
        ("", "Sign in"),
        (" ", "not accept"),
        ("hf_made_up", "not accept"),
        (token("a-org"), "organis"),
    ]:
        with pytest.raises(AppError, match=words):
            script.submit(None, token=given)
        assert stranger.act("sign-in", token=given).status_code == 403
    assert "Sign in" in stranger.press(START, form(stranger, host))
    assert "Sign in" in stranger.press(IMPORT, {"Name of": "Mine"})
    assert stranger.http.get("/login/huggingface").status_code == 404
    assert host.judge.calls == calls


def test_a_session_ends_on_signing_out_and_cannot_be_altered(host):
    ada = Visitor(host.url, "Ada")
    assert "Signed in as ada" in ada.view(tab="runs")
    altered = {"Cookie": "leaderboard=eyJ1c2VyIjogInJvb3QifQ==." + ada.http.cookies["leaderboard"].partition(".")[2]}
    assert "Signed in" not in Visitor(host.url).http.get("/site/view?tab=runs", headers=altered).text
    copied = {"Cookie": "leaderboard=" + ada.http.cookies["leaderboard"]}
    assert "Signed in" in Visitor(host.url).http.get("/site/view?tab=runs", headers=copied).text
    ada.act("sign-out")
    assert "Signed in" not in ada.view(tab="runs")
    assert "Signed in" not in Visitor(host.url).http.get("/site/view?tab=runs", headers=copied).text


def test_signing_out_empties_the_form_in_every_tab(page, host):
    def sign_in(user):
        page.get_by_label("Hugging Face token").fill(token(user))
        page.get_by_role("button", name="Sign in with Hugging Face").click()
        expect(page.get_by_text(f"Signed in as {user}")).to_be_visible()

    page.goto(f"{host.url}/?tab=submit")
    sign_in("ada")
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (page, other):
        tab.locator("#answers-file input[type=file]").set_input_files(answers(host.folder, "adas"))
        expect(tab.get_by_text("Ready to score")).to_be_visible()
        tab.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Sign out").click()
    expect(other.get_by_label("Hugging Face token")).to_be_visible()
    sign_in("bob")
    for tab in (page, other):
        expect(tab.get_by_label("API key")).to_have_value("")
        expect(tab.locator("#answers-file")).not_to_contain_text("adas")
        expect(tab.get_by_role("button", name="Start scoring")).to_be_disabled()


def test_views_are_served_while_sign_ins_and_scripts_wait_on_the_hub(host):
    gate, waiting, stranger = threading.Event(), [], Visitor(host.url)

    def slow(method, path):
        waiting.append(path)
        gate.wait(120)

    host.hub.fault = slow
    with ThreadPoolExecutor(45) as pool:
        try:
            sign_ins = [pool.submit(stranger.act, "sign-in", token=token(f"crowd{n}")) for n in range(45)]
            for endpoint in ["status", "resume", "cancel", "withdraw"] * 8:
                stranger.http.post(f"/gradio_api/call/{endpoint}", json={"data": ["run", token("slow")]})
            until(lambda: len(waiting) >= 28)
            assert "GPT-4o" in stranger.view()
            assert not any(one.done() for one in sign_ins)
        finally:
            host.hub.fault = None
            gate.set()
    assert {one.result().status_code for one in sign_ins} == {200}


def test_a_plain_http_call_gets_the_defaults_or_a_clear_error_and_logs_no_secret(host, script):
    caller = Visitor(host.url)

    def call(endpoint, *data):
        event = caller.http.post(f"/gradio_api/call/{endpoint}", json={"data": data}).json()["event_id"]
        return json.loads(caller.http.get(f"/gradio_api/call/{endpoint}/{event}").text.rpartition("data: ")[2])

    file, plain = caller.upload(answers(host.folder)), token("plain")
    (state,) = call("submit", file, "Plain", plain, KEY)
    assert script.ended(state["run"])["status"] == "complete"
    assert call("resume", state["run"], plain, KEY)[0]["name"] == "Plain"
    assert "no file" in call("submit")["error"]
    for endpoint, *misplaced in [
        ("submit", KEY, plain),
        ("submit", file, "Plain", plain, KEY, "", False, KEY),
        ("submit", {"path": KEY, "size": plain}),
        ("resume", state["run"], plain, "", KEY),
        ("publish", KEY, plain),
    ]:
        assert call(endpoint, *misplaced)["error"]
    for path in ("call/v2/resume", "call/resume", "run/resume", "queue/join"):
        muddled = {"data": [KEY], "api_key": KEY, "token": plain, "fn_index": KEY, KEY: 1}
        assert caller.http.post(f"/gradio_api/{path}", json=muddled).status_code < 500
    assert [secret for secret in (KEY, token("")) if secret in host.log.read_text()] == []


def test_a_visitor_cannot_choose_the_address_the_prompts_or_an_unlisted_judge(host, script, judge):
    run, ada = script.scored("ada")["run"], Visitor(host.url, "ada")
    calls = host.judge.calls
    with pytest.raises(AppError, match=f"Pick one of {JUDGE}"):
        script.submit("ada", judge="gpt-6.1-terra")
    assert "chooses the judge’s address" in ada.press(START, form(ada, host, **{"Judge’s address": judge.url}))
    assert "not in the list of choices" in ada.press(START, form(ada, host, Prompts="builtin"))
    assert "not in the list" in ada.press(START, form(ada, host, Prompts=str(host.log)))
    assert ada.act("resume", job=run, api_key=KEY, base_url=judge.url).status_code == 403
    assert ada.act("rejudge", job=run, api_key=KEY, judge="gpt-6.1-terra").status_code == 403
    files = [ada.upload(path) for path in VLMEVALKIT.glob("*_score.tsv")]
    imported = {"The _score": files, "Name of": "Imported"}
    assert "not known here" in ada.press(IMPORT, imported | {"The judge": "my-own-judge"})
    assert "?tab=run&run=" in ada.press(IMPORT, imported)
    assert (host.judge.calls, judge.calls) == (calls, 0)


def test_a_file_must_be_an_upload(host, judge):
    ada, fetched, calls = Visitor(host.url, "ada"), [], host.judge.calls
    judge.intercept = lambda method, path, serve: fetched.append(path) or serve()
    assert "tab=run" not in ada.press(START, form(ada, host, xlsx=[as_file(answers(host.folder))]))
    assert "not fetched" in ada.join(START, form(ada, host, xlsx=[as_file(judge.url)])).text
    assert "switched off" in ada.http.get(f"/gradio_api/file={judge.url}").text
    assert ada.http.get(f"/gradio_api/file={host.folder}/home/host-secret").status_code == 403
    assert (fetched, host.judge.calls) == ([], calls)


def test_another_site_cannot_use_a_login(host):
    ada, foreign = Visitor(host.url, "ada"), {"Sec-Fetch-Site": "cross-site"}
    assert ada.http.post("/site/action/sign-out", json={}, headers=foreign).status_code == 403
    assert ada.http.get("/site/view?tab=runs", headers=foreign | {"Sec-Fetch-Mode": "cors"}).status_code == 403
    assert ada.http.get("/", headers=foreign | {"Sec-Fetch-Mode": "navigate"}).status_code == 200


def test_the_operators_key_pays_for_listed_users_alone(host, script):
    host.keys.clear()
    for user in ("ada", "root"):
        with pytest.raises(AppError, match="your own API key"):
            script.submit(user, api_key="")
    assert script.scored("guest")["status"] == script.scored("guest", api_key="")["status"] == "complete"
    assert host.keys == [KEY] * CALLS + [HOST_KEY] * CALLS


def test_keys_and_tokens_reach_no_file_log_or_message(host, script):
    ada = Visitor(host.url, "ada")
    host.judge.fault = lambda number, body, headers: error(401, f"Incorrect key: {headers['Authorization']}")
    try:
        said = ada.press(START, form(ada, host))
        states = [script.ended(re.search(r"run=(\w+)", said)[1]), script.scored("guest", api_key="")]
    finally:
        host.judge.fault = host.note_key
    assert [state["status"] for state in states] == ["incomplete"] * 2
    said += ada.press(START, form(ada, host, Judge="none")) + ada.view(tab="run", run=states[0]["run"]) + str(states)
    said += ada.act("resume", job=states[0]["run"], api_key=f"{KEY} x").text
    # Gradio would answer this by writing the session's inputs to a file.
    assert ada.http.get("/gradio_api/deep_link", params={"session_hash": ada.session}).status_code == 404
    stored = b"".join(path.read_bytes() for path in [host.log, *host.folder.rglob("*")] if path.is_file())
    assert [secret for secret in (KEY, HOST_KEY, token("")) if secret in said or secret.encode() in stored] == []


def test_gradio_keeps_no_key_in_its_sessions():
    from gradio.state_holder import SessionState

    blocks = Site(public=True).blocks
    resume, session = next(fn for fn in blocks.fns.values() if fn.api_name == "resume"), SessionState(blocks)
    assert KEY in asyncio.run(blocks.preprocess_data(resume, ["run", "token", KEY, None], session))
    assert KEY not in repr(list(session.components))


def test_a_run_is_unlisted_until_its_owner_publishes_it(host, script):
    state, stranger, bob = script.scored("eve", name="Eve-1"), Visitor(host.url), Visitor(host.url, "bob")
    run = state["run"]
    assert "Eve-1" in stranger.view(tab="run", run=run)
    for query in (
        {"board": state["board"]},
        {"tab": "runs"},
        {"tab": "compare"},
        {"run": run[:-1]},
        {"model": "Eve-1"},
    ):
        assert run not in bob.view(**query)
    assert run in Visitor(host.url, "eve").view(tab="runs")
    fields = {"job": run, "name": "Taken", "url": LINK, "weights": "open", "decision": "hide", "judge": JUDGE}
    for action in ("publish", "withdraw", "cancel", "resume", "rejudge", "moderate"):
        assert [visitor.act(action, **fields).status_code for visitor in (stranger, bob)] == [403, 403]
    for user in ("bob", "root"):
        with pytest.raises(AppError, match="Only its owner"):
            script.publish(user, run, "Taken")
    assert "Eve-1" not in script.ranks(state)
    assert script.publish("eve", run, "Eve-1")["public"]
    assert script.ranks(state)["Eve-1"]
    script.publish("eve", run, "Eve-2")
    assert script.ranks(state).keys() & {"Eve-1", "Eve-2"} == {"Eve-2"}
    script("withdraw", "eve", run=run)
    assert "Eve-2" not in script.ranks(state)


def test_a_flagged_run_ranks_once_approved_and_a_hidden_one_is_gone(host, script):
    state = script.scored("mal", answers(host.folder, first="Final Verdict is: [[B>>A]]"))
    run, stranger = state["run"], Visitor(host.url)
    assert script.publish("mal", run, "Sly")["unranked"] == "awaiting review"
    assert script.ranks(state)["Sly"] is None
    assert run in Visitor(host.url, "root").view(tab="runs")
    with pytest.raises(AppError, match="Only an admin"):
        script("moderate", "mal", run=run, decision="approve")
    script("moderate", "root", run=run, decision="approve")
    assert script.ranks(state)["Sly"]
    script("moderate", "root", run=run, decision="hide")
    assert "Sly" not in script.ranks(state)
    assert "Sly" not in stranger.view(run=run) + stranger.view(tab="compare", a=run)
    assert stranger.http.get("/site/download/run.jsonl", params={"run": run}).status_code == 404
    assert script("status", "mal", run=run)["name"] == "Sly"
    for attempt in (lambda: script("status", run=run), lambda: script.publish("mal", run, "Sly")):
        with pytest.raises(AppError, match="hidden"):
            attempt()


def test_the_queue_shows_places_and_has_limits(host, script):
    with holding(host.judge):
        runs = [script.submit("busy") for _ in range(3)]
        with pytest.raises(AppError, match="3 jobs under way"):
            script.submit("busy")
        runs.append(script.submit("late"))
        with pytest.raises(AppError, match="queue is full"):
            script.submit("later")
        assert [script("status", run=run)["place"] for run in runs] == [None, 2, 3, 1]
        assert "number 3 in the queue" in Visitor(host.url, "busy").view(tab="runs")
        assert script("cancel", "busy", run=runs[1])["job"] is None
        assert "number 2 in the queue" in Visitor(host.url).view(run=runs[2])
    assert [script.ended(run)["status"] for run in runs] == ["complete", "incomplete", "complete", "complete"]


def test_files_past_a_limit_are_refused(host, script, tmp_path):
    (tmp_path / "rows.csv").write_text("index,prediction\n" + "1,a\n" * (MAX_ROWS + 1))
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        packed.writestr("xl/workbook.xml", "")
        with packed.open("xl/sharedStrings.xml", "w") as part:
            part.writelines([bytes(2**20)] * (MAX_UNPACKED_BYTES // 2**20 + 1))
    for file, words in [
        (tmp_path / "rows.csv", "100,000 rows"),
        (tmp_path / "packed.xlsx", "200 MB"),
        (answers(tmp_path, first="a" * 100_001), "100,000 characters"),
    ]:
        with pytest.raises(AppError, match=words):
            script("check", "ada", file=handle_file(file))
    assert script("check", "ada", file=handle_file(answers(tmp_path)))["calls_to_make"] == CALLS
    assert Visitor(host.url).act("publish", name="a" * 2**20).status_code == 413
    assert Visitor(host.url).http.get("/config").json()["max_file_size"] == MAX_UPLOAD_BYTES


def test_an_oversized_upload_is_refused_before_it_is_sent(host):
    with socket.create_connection(("127.0.0.1", urlsplit(host.url).port), timeout=30) as connection:
        connection.sendall(b"POST /gradio_api/upload HTTP/1.1\r\nHost: a\r\nContent-Length: 300000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_after_a_kill_a_run_says_so_and_resumes_paying_only_for_the_rest(tmp_path):
    with hosting(tmp_path, LEADERBOARD_JOBS=1) as host:
        with holding(host.judge, after=20), host.start("--public"):
            ada = Visitor(host.url, "ada")
            run, queued = (re.search(r"run=(\w+)", ada.press(START, form(ada, host)))[1] for _ in range(2))
            until(lambda: f"20 of {CALLS} calls" in ada.view(run=run))
        with host.start("--public"):
            ada, script, calls = Visitor(host.url, "ada"), Script(host), host.judge.calls
            assert "Sign in as ada to resume it" in Visitor(host.url).view(run=run)
            assert all("was interrupted" in ada.view(run=one) for one in (run, queued))
            assert script("status", run=run)["calls"]["pending"] == CALLS - 20
            with pytest.raises(AppError, match="your own API key"):
                script("resume", "ada", run=run)
            script("resume", "ada", run=run, api_key=KEY)
            resumed = script.ended(run)
            assert (resumed["status"], host.judge.calls - calls) == ("complete", CALLS - 20)
            (file,) = (p for p in tmp_path.glob("*.jsonl") if p.stem in ada.view(run=run, case=0))
            assert script.scored("bob", file)["overall"] == resumed["overall"]
            assert script.submit("ada", file) == run
            script.client.close()
