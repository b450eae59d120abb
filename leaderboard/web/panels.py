"""Pieces for the Gradio panels that start jobs. Their handlers only translate: the desk enforces every rule."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from leaderboard.calls import server_name
from leaderboard.errors import InputError
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.hosting.faults import explained
from leaderboard.hosting.policy import Unconfirmed
from leaderboard.web.page import render

# A handler's inputs, by component.
Values = dict[Any, Any]
PRIVATE: dict[str, Any] = {"api_visibility": "private", "concurrency_limit": 4}
GO = "(address) => { if (address) Site.go(address); }"


def html(text: str = "") -> gr.HTML:
    return gr.HTML(text, elem_classes="site", apply_default_css=False, js_on_load=None)


def problem(desk: Desk, error: Exception) -> str:
    kind = "warning" if isinstance(error, Unconfirmed) else "error"
    return render("notice.html", text=explained(error, desk.policy.public), kind=kind)


def going(desk: Desk, start: Callable[[], str]) -> tuple[str, str]:
    """A message, or the address that `start` returns: the other is empty."""
    try:
        return "", start()
    except Exception as error:
        return problem(desk, error), ""


def whole_number(text: str | None, what: str) -> int | None:
    text = (text or "").strip().replace(",", "")
    if text and not (text.isdecimal() and len(text) < 8 and int(text)):
        raise InputError(f"{what} must be a whole number, 1 or more. Correct it or leave it empty.")
    return int(text) if text else None


class PaymentFields:
    """The boxes for the judge's address, the key and the cost limit."""

    def __init__(self, desk: Desk) -> None:
        local = not desk.policy.public
        self.base_url = gr.Textbox(label="Judge’s address", placeholder=server_name(), max_lines=1, visible=local)
        note = f"It is sent to {server_name()} alone."
        if local:
            note = f"For {server_name()}, leave it empty to use OPENAI_API_KEY."
        self.key = gr.Textbox(label="API key", type="password", info=f"Held in memory for this job. {note}")
        self.max_cost = gr.Textbox(label="Stop before spending more than ($)", placeholder="No limit", max_lines=1)
        self.inputs = {self.key, self.base_url, self.max_cost}

    def payment(self, values: Values) -> Payment:
        """A handler that only estimates leaves the key out of its inputs."""
        return Payment.typed(*(values.get(box) or "" for box in (self.key, self.base_url, self.max_cost)))
