"""Named endpoints for gradio_client. Those that change anything take a Hugging Face token, which is verified.

Scripts pass parameters by position too, so a new one goes last. Each has the name of its option in `forms`.
"""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import api

from leaderboard.boards.board import pick, query_from
from leaderboard.boards.exports import board_json
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.errors import InputError
from leaderboard.service import listings, starting
from leaderboard.service.refusals import explained
from leaderboard.service.service import Service
from leaderboard.web import forms

Json = dict[str, Any]


class Endpoints:
    """Each public method is an endpoint, and its docstring is shown under "Use via API"."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def boards(self) -> Json:
        """The boards, each with its protocol in words."""
        known = self._service.boards()
        return {"boards": [{"board": name, "protocol": one.protocol.words} for name, one in known.items()]}

    def board(self, board: str = PAPER_BOARD, category: str = "overall", sort: str = "reward") -> Json:
        """A board's rows, best first."""
        chosen = pick(self._service.boards(), str(board))
        return board_json(chosen, query_from(str(category), str(sort), chosen))

    def check(
        self,
        file: str,
        token: str = "",
        judge: str = "",
        partial: bool = False,
        allow_identical: bool = False,
        reasoning_effort: str = "",
        max_tokens: int | None = None,
        reuse: bool = False,
        fresh: bool = False,
    ) -> Json:
        """Findings, calls and estimated cost. Spends nothing."""
        options = forms.score_options(locals())
        return starting.check(self._service, self._user(token), _upload(file), options).as_json()

    def submit(
        self,
        file: str,
        name: str,
        token: str = "",
        api_key: str = "",
        judge: str = "",
        partial: bool = False,
        max_cost: float | None = None,
        allow_identical: bool = False,
        reasoning_effort: str = "",
        max_tokens: int | None = None,
        reuse: bool = False,
        fresh: bool = False,
    ) -> Json:
        """Start scoring a file of answers. Poll /status for the result."""
        options, user = forms.score_options(locals()), self._user(token)
        return self.status(starting.submit(self._service, user, _upload(file), options, name or ""), token)

    def status(self, run: str, token: str = "") -> Json:
        """A run's scores. `job` is "queued" or "running" until judging has stopped, and then null."""
        queue, user = self._service.queue, self._user(token)
        job = queue.get(str(run))
        found = self._service.run(user, str(run))
        owns = self._service.policy.owns(user, found)
        result = found.as_json(for_owner=owns)
        if owns and (failure := queue.failures.get(found.id)):
            result["warnings"] = [failure, *found.own_warnings]
        place = job and queue.place(job)
        return result | {
            "job": job and ("queued" if place else "running"),
            "place": place,
            "public": found.info.listing.public,
        }

    def resume(
        self,
        run: str,
        token: str = "",
        api_key: str = "",
        max_cost: float | None = None,
        max_tokens: int | None = None,
        reuse: bool = False,
        base_url: str = "",
    ) -> Json:
        """Make the calls that a run lacks. It keeps its server and its cost limit, unless others are given."""
        wanted, user = forms.call_options(locals()), self._user(token)
        return self.status(self._service.resume(user, self._service.run(user, str(run)), wanted, None), token)

    def cancel(self, run: str, token: str = "") -> Json:
        """Stop a run's job. Its replies are kept."""
        self._service.cancel(self._user(token), self._service.run(self._user(token), str(run)))
        return self.status(run, token)

    def publish(
        self,
        run: str,
        name: str,
        url: str,
        weights: str,
        token: str = "",
        repeats: str | None = None,
        replace: bool = False,
    ) -> Json:
        """Put a run on its board, or rename it. `weights` is "open" or "proprietary"."""
        repeats = None if repeats is None else str(repeats)
        details = listings.Details(str(name or ""), str(url or ""), str(weights or ""), repeats)
        listings.publish(self._service, self._user(token), str(run), details, None, replace=bool(replace))
        return self.status(run, token)

    def withdraw(self, run: str, token: str = "") -> Json:
        """Take a run off its board."""
        listings.withdraw(self._service, self._user(token), str(run))
        return self.status(run, token)

    def moderate(self, run: str, decision: str, token: str = "") -> Json:
        """For admins: "hide", "show", "approve" or "unapprove" a run."""
        listings.moderate(self._service, self._user(token), str(run), str(decision), None)
        return self.status(run, token)

    def _user(self, token: str) -> str | None:
        return self._service.tokens.user(str(token)) if self._service.policy.public and token else None


def add_endpoints(service: Service) -> None:
    ends, plain = Endpoints(service), _plain_errors(service.policy.public)
    # Each group shares a few threads. Waiting on a slow Hub for tokens, they leave enough to render the views.
    groups: dict[str, list[Callable[..., Json]]] = {
        "boards": [ends.boards, ends.board],
        "status": [ends.status],
        "changes": [ends.resume, ends.cancel, ends.publish, ends.withdraw, ends.moderate],
    }
    for group, endpoints in groups.items():
        for endpoint in endpoints:
            api(plain(endpoint), api_name=endpoint.__name__, concurrency_id=group, concurrency_limit=6)
    with gr.Column(visible=False):
        for uploading in (ends.check, ends.submit):
            inputs = [_component(parameter) for parameter in inspect.signature(uploading).parameters.values()]
            gr.Button().click(plain(uploading), inputs, gr.JSON(), api_name=uploading.__name__, concurrency_limit=4)


@contextlib.contextmanager
def _plain_errors(public: bool) -> Iterator[None]:
    """Gradio logs any error that it is not told to keep quiet, with the inputs that it quotes."""
    try:
        yield
    except Exception as error:
        raise gr.Error(explained(error, public), print_exception=False) from None


def _component(parameter: inspect.Parameter) -> gr.Component:
    """A File component, unlike a type hint, makes Gradio check that the path is that of an upload."""
    if parameter.name == "file":
        return gr.File()
    if parameter.annotation is str:
        # gradio_client requires the inputs that have no value here.
        return gr.Textbox(None if parameter.default is parameter.empty else parameter.default)
    return gr.Checkbox() if parameter.annotation is bool else gr.Number(None)


def _upload(file: str | None) -> Path:
    if not file:
        raise InputError("There is no file. Pass the answers with gradio_client.handle_file.")
    return Path(file)
