import functools
import gc
import json
import os
from types import SimpleNamespace
from unittest import mock

import pytest
import typer
from hypothesis import settings

from leaderboard.cli import commands, main
from tests.paths import ANSWERS, TABLE
from tests.processes import clean_environment
from tests.standins.judge import QUICK, StandIn

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.browser", "tests.kinds", "tests.standins.router"]


def pytest_collection_modifyitems(items):
    """Files that use the browser take longest, so they start first and the two workers end together."""
    slow = {item.path for item in items if "page" in item.fixturenames}
    items.sort(key=lambda item: item.path not in slow)
    gc.freeze()  # All that was loaded lasts, and searching it for garbage would slow every test.


@pytest.fixture(scope="session", autouse=True)
def _parsers_built_once():
    """The tests run thousands of commands in one process, where a user's process runs one."""
    with (
        mock.patch.object(commands, "build", functools.cache(commands.build)),
        mock.patch.object(typer.main, "get_command", functools.cache(typer.main.get_command)),
    ):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path):
    """Each test gets its own folders, none of the caller's settings and no way to the network."""
    folders = {"LEADERBOARD_HOME": tmp_path / "home", "LMUData": tmp_path / "LMUData", "HF_HOME": tmp_path / "hub"}
    env = clean_environment(folders | {"LEADERBOARD_OFFLINE": 1, "HF_HUB_DISABLE_XET": 1})
    with mock.patch.dict(os.environ, env, clear=True):
        yield tmp_path / "home"


@pytest.fixture
def judge(monkeypatch):
    """A stand-in judge, which the environment points to."""
    monkeypatch.setattr("leaderboard.llm.pacing.WAITS", QUICK)
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def old_server(request, judge, monkeypatch):
    """The server that the jobs in the module's FIXTURE were started on, at its PORT, with the batch that one left."""
    held = json.loads((request.module.FIXTURE / "server.json").read_text())
    with StandIn(port=request.module.PORT) as server:
        server.batches.append(held["batch"])
        server.files[held["batch"]["output_file_id"]] = held["output"].encode()
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its `code`, `out`, `err` and `json`."""

    def run(*args):
        with pytest.raises(SystemExit) as ending:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in args and out else None
        return SimpleNamespace(code=ending.value.code, out=out, err=err, json=parsed)

    return run


@pytest.fixture
def score(cli, judge):
    """Scores a file on the 12-case table with the stand-in. Later options override these."""

    def run(file=ANSWERS, *args):
        usual = ["--name", "Model", "--dataset", TABLE, "--judge", "gpt-6-luna", "--prompts", "builtin"]
        return cli("score", file, *usual, "--yes", "--json", *args)

    return run
