"""All that we use of Gradio's private parts, for want of a public option. tests/test_overrides.py tries each."""

import os
import re
import sys
import threading
from functools import cache, partial
from pathlib import Path
from typing import Any, cast
from unittest import mock

import gradio as gr
import httpx
from gradio.http_server import Server

_BAD_INPUT = (
    "A value is missing, is not in the list of choices or is of the wrong type. Reload the page, or check the "
    "order of the parameters under “Use via API”."
)


class _NoSession:
    """It takes a session's place and keeps nothing. A new session would copy every component's settings."""

    def __contains__(self, key: int) -> bool:
        return False

    def __setitem__(self, key: int, value: object) -> None: ...

    _update_value_in_config = __setitem__


class ForgetfulBlocks(gr.Blocks):
    async def preprocess_data(self, block_fn: Any, inputs: list[Any], state: Any, explicit_call: bool = False) -> Any:
        """Gradio would keep a session's last inputs long after the job, and log those of a call that has too few.

        They include keys and tokens. Here none is kept or logged, and one that is left out takes its default.
        """
        defaults = [getattr(block, "value", None) for block in block_fn.inputs[len(inputs) :]]
        try:
            return await super().preprocess_data(block_fn, [*inputs, *defaults], cast(Any, _NoSession()), explicit_call)
        except Exception:
            # A key in the wrong place would be quoted as a bad value.
            raise gr.Error(_BAD_INPUT, print_exception=False) from None


def launch(blocks: gr.Blocks, **options: Any) -> None:
    """Serve until interrupted, on a busy machine too, and whatever proxy is set.

    Gradio asks its own address twice, through the proxy. The first request starts its queue, so it is sent directly.
    The second only checks for an answer within three seconds, so it is left out.
    """
    # Its queue would look for work every millisecond, and sum up all events so far after each one.
    blocks._queue.sleep_when_free, blocks._queue.ANAYLTICS_CACHE_FREQUENCY = 0.02, sys.maxsize
    with (
        mock.patch.object(httpx, "get", partial(httpx.get, trust_env=False)),
        mock.patch.object(Server, "run_in_thread", _start_patiently),
    ):
        _, address, _ = blocks.launch(**options, prevent_thread_lock=True, quiet=True, _frontend=False)
    print(f"The page is at {address} until you press Ctrl-C.", flush=True)
    blocks.block_thread()


def _start_patiently(server: Server) -> None:
    """Gradio's own method takes a server that needs five seconds to start for one whose port is taken."""
    if server.reloader:
        server.watch_thread = threading.Thread(target=server.watch, daemon=True)
        server.watch_thread.start()
    server.thread = threading.Thread(target=server.run, daemon=True)
    server.thread.start()
    while not server.started:
        server.thread.join(0.005)
        if not server.thread.is_alive():
            raise OSError("The server could not listen.")


def drop_hub_banner(blocks: gr.Blocks) -> None:
    """Told that it is on a Space, Gradio's element fetches a banner from the Hub and lays it over the page."""
    blocks.space_id = None


def insist_on_real_login() -> None:
    """Gradio knows a Space by this variable. Without it, its login is a fake that signs everyone in as the operator."""
    os.environ["SYSTEM"] = "spaces"


@cache
def gradio_scripts() -> dict[str, str]:
    """Where Gradio serves its <gradio-app> element, and its copy of iframe-resizer. Only its own document says."""
    document = (Path(gr.__file__).parent / "templates/frontend/index.html").read_text("utf-8")
    (script,) = re.findall(r'<script type="module"[^>]* src="([^"]+)"', document)
    (resizer,) = re.findall(r"static/js/iframeResizer[\w.]+", document)
    return {"script": script, "resizer": resizer}
