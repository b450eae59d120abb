"""From what was typed, into a form, a Gradio panel or an API call, to the options that the service takes.

Handlers only translate: the service enforces every rule.
"""

from collections.abc import Callable, Mapping
from typing import Any

import gradio as gr

from leaderboard.creation.prompts import AUTO
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.table import SAMPLE
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, parse_price
from leaderboard.service.refusals import Shown, Unconfirmed, explained
from leaderboard.service.service import Service
from leaderboard.tables import number
from leaderboard.web.page import render

# Values by their options' names. Those that are not there keep their defaults.
Typed = Mapping[str, object]
# A handler's inputs, by component.
Values = dict[Any, Any]
PRIVATE: dict[str, Any] = {"api_visibility": "private", "concurrency_limit": 4}
GO = "(address) => { if (address) Site.go(address); }"


def call_options(typed: Typed) -> CallOptions:
    limit, price = text(typed, "max_cost").removeprefix("$"), text(typed, "price")
    if limit and number(limit) is None:
        raise InputError("The cost limit must be a number of dollars. Correct it or leave it empty.")
    return CallOptions(
        base_url=text(typed, "base_url") or None,
        api_key=text(typed, "api_key") or None,
        served_as=text(typed, "served_as"),
        bill_to=text(typed, "bill_to"),
        price=parse_price(price) if price else None,
        max_cost=number(limit),
        batch=bool(typed.get("batch")),
        retry_failed=bool(typed.get("retry")),
        max_tokens=whole_number(text(typed, "max_tokens"), "The output limit"),
        reasoning_effort=text(typed, "reasoning_effort"),
        reuse=bool(typed.get("reuse")),
        fresh=bool(typed.get("fresh")),
    )


def score_options(typed: Typed) -> ScoreOptions:
    """The table is the server's, or the sample: a visitor names no path."""
    return ScoreOptions(
        dataset=SAMPLE if typed.get("sample") else None,
        per_task=whole_number(text(typed, "per_task"), "Cases per task"),
        calls=call_options(typed),
        judge=text(typed, "judge"),
        prompts=text(typed, "prompts") or AUTO,
        single=bool(typed.get("single")),
        partial=bool(typed.get("partial")),
        column=text(typed, "column") or None,
        index_column=text(typed, "index_column") or None,
        split_at=text(typed, "split_at") or None,
        as_typed=bool(typed.get("as_typed")),
        allow_identical=bool(typed.get("allow_identical")),
    )


def shown(typed: Typed) -> Shown:
    """What the form's hidden fields say that the visitor had before them."""
    calls = text(typed, "calls")
    return Shown(int(calls) if calls.isdecimal() else None, text(typed, "shown_board"), text(typed, "confirmed"))


def text(typed: Typed, name: str) -> str:
    value = typed.get(name)
    return "" if value is None else str(value).strip()


def whole_number(typed: str, what: str) -> int | None:
    typed = typed.strip().replace(",", "").removesuffix(".0")
    if typed and not (typed.isdecimal() and len(typed) < 8 and int(typed)):
        raise InputError(f"{what} must be a whole number, 1 or more. Correct it or leave it empty.")
    return int(typed) if typed else None


def html(text: str = "") -> gr.HTML:
    return gr.HTML(text, elem_classes="site", apply_default_css=False, js_on_load=None)


def problem(service: Service, error: Exception) -> str:
    kind = "warning" if isinstance(error, Unconfirmed) else "error"
    return render("notice.html", text=explained(error, service.policy.public), kind=kind)


def going(service: Service, start: Callable[[], str]) -> tuple[str, str]:
    """A message, or the address that `start` returns: the other is empty."""
    try:
        return "", start()
    except Exception as error:
        return problem(service, error), ""
