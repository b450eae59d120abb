"""The process that `tests.processes.forked` copies. It has loaded the app, and can look up no other host."""

import gc
import importlib
import os
import signal
import sys

other_hosts = []


def _watch(event, args):
    if event == "socket.getaddrinfo" and args[0] not in ("127.0.0.1", b"127.0.0.1", "localhost", None):
        other_hosts.append(args[0])
        print("ANOTHER HOST", args[0], flush=True)
        raise OSError("no network")


sys.addaudithook(_watch)
for module in ("leaderboard.cli.commands", "leaderboard.web.app", "leaderboard.llm.client", "scipy.special"):
    importlib.import_module(module)
templates = sys.modules["leaderboard.web.page"]._environment()
for name in templates.list_templates(["html"]):
    templates.get_template(name)
gc.freeze()  # Or each copy's garbage collector would write to, and so copy, all of this memory.


def run(args, env, first, log):
    import gradio.oauth
    import huggingface_hub

    from leaderboard.cli import main

    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream.fileno())
        stream.reconfigure(line_buffering=True)
    assert not other_hosts, "loading the app looked up another host"
    # A process started in the background ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.clear()
    os.environ.update(env)
    # These two read the environment as they load.
    importlib.reload(huggingface_hub.constants)
    vars(gradio.oauth).update({name: value for name, value in env.items() if hasattr(gradio.oauth, name)})
    exec(first, {})
    main(args)
