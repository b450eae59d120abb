"""A command in a process of its own, forked from one that has loaded the app already."""

import contextlib
import multiprocessing
import os
import sys
import tempfile
from pathlib import Path

from tests.pages import until

_context = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
_context.set_forkserver_preload(["tests.warm"])


def clean_environment(settings):
    """The environment with these settings, none of the caller's own and no proxy."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith(("LEADERBOARD_", "OPENAI_", "HF_", "SPACE_")) and "proxy" not in name.lower()
    }
    return kept | {name: str(value) for name, value in settings.items()}


@contextlib.contextmanager
def forked(*args, env=os.environ, first=""):
    """Run the code `first`, then `leaderboard ARGS`. Yield the process, with the file of all it prints as `log`."""
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "log.txt")).touch()
        given = [list(map(str, args)), dict(env), first, log]
        process = _context.Process(target=exec, args=["import tests.warm; tests.warm.run(*given)", {"given": given}])
        process.start()
        process.log = log
        try:
            yield process
        finally:
            process.kill()
            process.join()
            print(printed := log.read_text("utf-8"), file=sys.stderr)
        assert "ANOTHER HOST" not in printed


def hear(process, words):
    until(lambda: words.encode() in process.log.read_bytes())


def exit_code(process):
    process.join(60)
    return process.exitcode
