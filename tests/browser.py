"""Fixtures that start the real app in its own process and open it in Chromium."""

import asyncio
import contextlib
import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import leaderboard
from leaderboard.cli import main
from tests.pages import until
from tests.paths import ROOT, TABLE
from tests.processes import clean_environment, forked
from tests.runs import store_run, stored_runs, write_answers
from tests.standins.crebench import true_boldness, write_copy
from tests.standins.judge import StandIn, error

expect.set_options(timeout=20_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(env=None, command=None, cwd=ROOT):
    """Start the app as a user does. Yield its process, with its address as `url`."""
    port = free_port()
    command = command or [sys.executable, "-m", "leaderboard", "serve"]
    env = {**os.environ, "GRADIO_SERVER_PORT": str(port), **{k: str(v) for k, v in (env or {}).items()}}
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=env, cwd=cwd, stdout=log, stderr=log)
        try:
            process.url = _address(port, alive=lambda: process.poll() is None)
            yield process
        finally:
            process.kill()
            process.wait()
            log.seek(0)
            print(log.read(), file=sys.stderr)


@contextlib.contextmanager
def serving_forked(*options, **how):
    """As `serving`, but without the seconds that it takes to load Gradio."""
    port = free_port()
    with forked("serve", "--port", port, *options, **how) as process:
        process.url = _address(port, process.is_alive)
        yield process


@contextlib.contextmanager
def serving_here(*options):
    """The app in this process, with the test's environment and patches."""
    port, launched = free_port(), []
    with (
        mock.patch("gradio.Blocks.block_thread", lambda blocks: launched.append(blocks)),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        main(["serve", "--port", str(port), *options])
    (blocks,) = launched
    try:
        yield SimpleNamespace(url=f"http://127.0.0.1:{port}")
    finally:
        blocks.server.force_exit = True  # An open page keeps a stream to it.
        blocks.close(verbose=False)


def _address(port, alive):
    def listening():
        assert alive(), "the app stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    until(listening, seconds=120)
    return f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def chromium(*flags):
    """The system's Chromium if there is one, otherwise Playwright's. A missing browser fails; it never skips."""
    # The headless shell takes half the time, because it has no window around the page to draw.
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    found = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-quic", *flags])
        yield browser
        browser.close()


def npm_script(name):
    path = Path(sys.prefix) / "node_modules" / name
    assert path.exists(), f"{name} is not installed: run .ci/run"
    return path.read_text("utf-8")


@pytest.fixture(scope="session")
def showroom(tmp_path_factory):
    """For the tests that only look. It has `samples`, two other `runs`, a pick, a roster and a CREBench result."""
    home = tmp_path_factory.mktemp("showroom")
    settings = {"LEADERBOARD_HOME": home, "LEADERBOARD_DATASET": TABLE, "LEADERBOARD_OFFLINE": 1}
    with mock.patch.dict(os.environ, clean_environment(settings), clear=True):
        with contextlib.suppress(SystemExit):
            main(["sample"])
        samples = sorted(stored_runs(), key=lambda run: run.info["listing"]["name"])
        runs = [store_run("Aurora", [2, 1, 0, -1] * 3), store_run("Borealis", [-2, 1, 0, -1] * 3)]
        with StandIn() as judge:
            files = [write_answers(home / f"{name}.jsonl", {0: name}) for name in ("early", "late")]
            leaderboard.pick(files, judge="gpt-6-luna", prompts="builtin", base_url=judge.url, api_key="sk-test")
            judge.fault = lambda number, body, headers: error(404, "No such model.")
            with pytest.raises(leaderboard.LeaderboardError):
                leaderboard.score(model="gone", model_url=judge.url, judge="gpt-6-luna", base_url=judge.url)
        copy = write_copy(home / "copy", ["vase"])
        leaderboard.score_reward_model(true_boldness, objects="vase", name="Boldness", path=copy)
    with serving_forked(env=clean_environment(settings)) as app:
        app.home, app.samples, app.runs = home, samples, runs
        yield app


@pytest.fixture(scope="session")
def exported(showroom, tmp_path_factory):
    """The address of the showroom's static export, on disk."""
    from leaderboard.web.export import export_site

    folder = tmp_path_factory.mktemp("exported")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEADERBOARD_HOME", str(showroom.home))
        patch.setenv("LEADERBOARD_OFFLINE", "1")
        export_site(folder, [showroom.runs[0].board])
    return (folder / "index.html").as_uri()


def arrived(page):
    """Wait until the view is the one that was last asked for."""
    expect(page.locator("#site")).not_to_have_attribute("aria-busy", "true")


@pytest.fixture(scope="session")
def shared_context():
    """Every page shares one cache and one process, so that Plotly and Gradio are not compiled again for each."""
    loopback_only = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    one_process = ["--renderer-process-limit=1", "--disable-site-isolation-trials", "--disable-gpu"]
    short_lived = "--js-flags=--no-opt --no-maglev --single-threaded-gc"  # No page lasts long enough to gain by them.
    with chromium(*loopback_only, *one_process, short_lived) as browser:
        permissions = ["clipboard-read", "clipboard-write"]
        context = browser.new_context(viewport={"width": 1400, "height": 900}, permissions=permissions)
        context.new_page()  # It keeps the process alive between tests.
        loop = asyncio.get_running_loop()
        # Playwright leaves its loop marked as running in this thread, where other tests start loops of their own.
        asyncio._set_running_loop(None)
        yield context, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def page(shared_context):
    """A page that fails the test if a script throws or anything is asked of another host."""
    context, loop = shared_context
    errors, asked = [], []
    listeners = {"weberror": lambda one: errors.append(str(one.error)), "request": lambda one: asked.append(one.url)}
    asyncio._set_running_loop(loop)
    for event, listener in listeners.items():
        context.on(event, listener)
    yield context.new_page()
    for opened in context.pages[1:]:
        opened.close()
    context.clear_cookies()
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
    asyncio._set_running_loop(None)
    assert not errors
    assert not [url for url in asked if url.startswith("http") and urlsplit(url).hostname != "127.0.0.1"]


@pytest.fixture
def without_charts(page):
    """Plotly never arrives. Where a test looks at neither charts nor layout, drawing would be most of its work."""
    page.add_init_script("""HTMLHeadElement.prototype.append = function (...nodes) {
        if (!nodes[0].src?.endsWith("plotly.min.js")) Element.prototype.append.apply(this, nodes);
    }""")
