"""The commands behind a proxy, on a busy machine and on a console that is not UTF-8. Every address is on loopback."""

import os
import subprocess
import sys
from socketserver import BaseRequestHandler

import httpx2
import pytest

from tests.browser import serving
from tests.paths import ANSWERS, ROOT
from tests.standins.crebench import serving_hub
from tests.standins.downloads import refusing
from tests.standins.loopback import Loopback
from tests.standins.proxies import Socks

NO_PROXY = "[::1],fc00::/7,.example.org"
# As on a busy machine, the server takes ten seconds to start by the clock, and its first answer comes too late.
BUSY = """
import asyncio, time, httpx, uvicorn
from leaderboard.cli import main

clock, startup = time.time, uvicorn.Server.startup

async def slow_startup(*arguments, **options):
    await asyncio.sleep(0.1)
    time.time = lambda: clock() + 10
    await asyncio.sleep(0.1)
    await startup(*arguments, **options)

def late(*arguments, **options):
    raise httpx.ReadTimeout("timed out")

uvicorn.Server.startup, httpx.head = slow_startup, late
main(["serve"])
"""


class HangsUp(BaseRequestHandler):
    def handle(self):
        self.request.recv(100)


def command(*args, **env):
    program = [sys.executable, "-m", "leaderboard", *map(str, args)]
    return subprocess.run(program, env=os.environ | env, cwd=ROOT, capture_output=True, timeout=120)


def test_the_page_starts_on_a_busy_machine_whatever_proxy_is_set():
    with refusing() as closed:
        proxies = {"http_proxy": closed, "all_proxy": closed.replace("http", "socks"), "no_proxy": NO_PROXY}
        with serving(proxies, [sys.executable, "-c", BUSY]) as app, httpx2.Client(trust_env=False, timeout=60) as web:
            # Only Gradio's queue answers this, and it starts last.
            api = f"{app.url}/gradio_api/call/crebench_board"
            event = web.post(api, json={"data": []}).json()["event_id"]
            assert "event: complete" in web.get(f"{api}/{event}").text
            assert "Creativity Leaderboard" in web.get(app.url).text
            assert app.poll() is None


def test_calls_go_through_a_socks_proxy(score, judge, monkeypatch):
    with Socks(judge.url) as proxy, refusing() as closed:
        monkeypatch.setenv("all_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", NO_PROXY)
        assert (score(ANSWERS, "--base-url", f"{closed}/v1").code, judge.calls) == (0, 48)
    assert set(proxy.asked) == {int(closed.rpartition(":")[2])}


def test_downloads_go_through_a_socks_proxy(monkeypatch):
    with serving_hub(monkeypatch) as hub, Socks(hub.url) as proxy, refusing() as closed:
        settings = {"HF_ENDPOINT": closed, "all_proxy": proxy.url, "no_proxy": NO_PROXY}
        done = command("pairs", "--subset", "human", "--object", "vase", **settings)
    assert (done.returncode, len(hub.downloads)) == (0, 1)


@pytest.mark.parametrize("scheme", ["socks4", "socks5"], ids=["an unknown kind", "not the kind that it is said to be"])
def test_a_proxy_that_cannot_be_used_is_named(score, judge, monkeypatch, scheme):
    with Loopback(HangsUp) as proxy:
        monkeypatch.setenv("all_proxy", proxy.url.replace("http", scheme))
        done = score()
    assert (done.code != 0, "proxy" in done.err, judge.calls) == (True, True, 0)


@pytest.mark.parametrize("kind", ["--csv", "--markdown", "--json"])
def test_redirected_output_is_utf8_on_any_console(score, kind):
    board = score(ANSWERS, "--name", "通义千问").json["board"]
    printed = command("board", "--board", board, kind, PYTHONIOENCODING="cp1252").stdout.decode()
    assert "通义千问" in printed or r"\u901a\u4e49\u5343\u95ee" in printed
