"""Real `leaderboard score` processes, stopped or doubled at a given call."""

import contextlib
import json
import os
import re
import signal
import threading
from collections import Counter

import pytest

from tests.paths import ANSWERS, TABLE
from tests.processes import exit_code, forked, hear
from tests.standins.judge import text_of

CALLS = 48
AT_ONCE = 4
PATIENCE = 60

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")


class Gate:
    """Lets `passing` calls through and holds the rest. Once it is full, the caller has saved every earlier reply."""

    def __init__(self, judge, passing):
        self._first = judge.calls + passing + 1
        self._full, self._open = threading.Event(), threading.Event()
        self.held = []
        judge.fault = self._hold

    def _hold(self, number, body, headers):
        if number >= self._first and not self._open.is_set():
            self.held.append(text_of(body))
            if len(self.held) >= AT_ONCE:
                self._full.set()
            self._open.wait(PATIENCE)

    def wait(self):
        assert self._full.wait(PATIENCE)

    def open(self):
        self._open.set()


@pytest.fixture
def start(judge):
    command = ["score", ANSWERS, "--name", "Model", "--dataset", TABLE, "--judge", "gpt-6-luna"]
    command += ["--prompts", "builtin", "--concurrency", AT_ONCE, "--yes", "--json"]
    with contextlib.ExitStack() as processes:
        yield lambda: processes.enter_context(forked(*command))


@pytest.fixture
def clean(score, judge, monkeypatch, tmp_path):
    """The result of a run that nothing disturbed, in another home."""
    with monkeypatch.context() as patch:
        patch.setenv("LEADERBOARD_HOME", str(tmp_path / "clean"))
        result = score().json
    assert (result["status"], judge.calls) == ("complete", CALLS)
    judge.requests.clear()
    return result


def finish(process, code=0):
    """The JSON that it printed, if any."""
    ended, printed = exit_code(process), process.log.read_text("utf-8")
    assert (ended, "Traceback" in printed) == (code, False)
    found = re.search(r"^\{.*^\}", printed, re.M | re.S)
    return found and json.loads(found[0])


def repeated(judge):
    times = Counter(map(text_of, judge.requests))
    return sorted((times - Counter(set(times))).elements())


@pytest.mark.parametrize("passing", [[2], [CALLS - AT_ONCE], [10, 15]], ids=["early", "last calls", "twice"])
def test_kill_repeats_only_the_calls_in_flight(clean, start, judge, score, passing):
    lost = []
    for count in passing:
        gate, process = Gate(judge, count), start()
        gate.wait()
        process.kill()
        process.join()
        gate.open()
        lost += gate.held
    assert score().json == clean
    assert repeated(judge) == sorted(lost)
    assert len(lost) == AT_ONCE * len(passing)


def test_a_reply_that_a_kill_cut_short_is_asked_for_again(clean, start, judge, score, home):
    gate, process = Gate(judge, 10), start()
    gate.wait()
    process.kill()
    process.join()
    gate.open()
    newest = max(home.glob("runs/*/incoming/*.jsonl"))
    newest.write_bytes(newest.read_bytes()[:-20])
    assert score().json == clean
    assert len(repeated(judge)) == AT_ONCE + 1


def test_ctrl_c_keeps_the_calls_in_flight(clean, start, judge, score):
    gate, process = Gate(judge, 20), start()
    gate.wait()
    os.kill(process.pid, signal.SIGINT)
    hear(process, "Stopping")
    gate.open()
    stopped = finish(process, 1)
    assert (stopped["status"], stopped["calls"]["pending"]) == ("incomplete", CALLS - 20 - AT_ONCE)
    assert score().json == clean
    assert repeated(judge) == []


def test_a_second_ctrl_c_abandons_only_the_calls_in_flight(clean, start, judge, score):
    gate, process = Gate(judge, 20), start()
    gate.wait()
    os.kill(process.pid, signal.SIGINT)
    hear(process, "Stopping")
    os.kill(process.pid, signal.SIGINT)
    finish(process, 1)
    gate.open()
    assert score().json == clean
    assert repeated(judge) == sorted(gate.held)


def test_two_processes_started_together_pay_once(clean, start, judge, home):
    gate, both = Gate(judge, 10), [start(), start()]
    gate.wait()
    gate.open()
    assert [finish(process) for process in both] == [clean, clean]
    assert len(judge.requests) == CALLS
    [replies] = home.glob("runs/*/replies.jsonl")
    assert len([json.loads(line) for line in replies.read_bytes().splitlines()]) == CALLS


@pytest.mark.parametrize("killed", [False, True], ids=["finishes", "is killed"])
def test_a_second_process_waits_until_the_first(clean, start, judge, killed):
    gate, first = Gate(judge, 10), start()
    gate.wait()
    second = start()
    hear(second, "Waiting, so as not to pay twice")
    in_flight = sorted(gate.held)
    if killed:
        first.kill()
        first.join()
    gate.open()
    assert finish(second) == clean
    assert repeated(judge) == (in_flight if killed else [])
