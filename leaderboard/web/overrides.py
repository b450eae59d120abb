"""All that we use of Gradio's private parts, for want of a public option. tests/test_overrides.py tries each."""

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard.web import failures


class ForgetfulBlocks(gr.Blocks):
    async def preprocess_data(self, block_fn: Any, inputs: list[Any], state: Any, explicit_call: bool = False) -> Any:
        """Gradio would keep a session's last inputs long after the job, and log those of a call that has too few.

        They include keys and tokens. Here none is kept or logged, and one that is left out takes its default.
        """
        defaults = [getattr(block, "value", None) for block in block_fn.inputs[len(inputs) :]]
        with failures.quiet_inputs():
            return await super().preprocess_data(block_fn, [*inputs, *defaults], None, explicit_call)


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
