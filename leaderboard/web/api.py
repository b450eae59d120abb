"""Named endpoints for gradio_client. Those that change anything take a Hugging Face token, which is verified."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import api

from leaderboard.boards.board import pick, query_from
from leaderboard.boards.exports import board_json
from leaderboard.errors import InputError
from leaderboard.hosting import listings, scoring
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.judging.options import ScoreOptions
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.records import Listing
from leaderboard.store.writing import recovered
from leaderboard.web.failures import plain_errors

Json = dict[str, Any]


def add_endpoints(desk: Desk) -> None:
    def user(token: str) -> str | None:
        return desk.tokens.user(str(token)) if desk.policy.public and token else None

    def state(who: str | None, run_id: str) -> Json:
        job = desk.jobs.get(run_id)
        found = desk.run(who, run_id)
        result = (found if job else recovered(desk.store, found)).as_json()
        if failure := desk.jobs.failures.get(run_id):
            result["warnings"] = [failure, *found.warnings]
        place = job and desk.jobs.place(job)
        return result | {
            "job": job and ("queued" if place else "running"),
            "place": place,
            "public": found.info.listing.public,
        }

    def boards() -> Json:
        """The boards, each with its protocol in words."""
        return {"boards": [{"board": name, "protocol": one.protocol.words} for name, one in desk.boards().items()]}

    def board(board: str = PAPER_BOARD, category: str = "overall", sort: str = "reward") -> Json:
        """A board's rows, best first."""
        return board_json(pick(desk.boards(), str(board)), query_from(str(category), str(sort)))

    def status(run: str, token: str = "") -> Json:
        """A run's scores. `job` is "queued" or "running" until judging has stopped, and then null."""
        return state(user(token), str(run))

    def resume(run: str, token: str = "", api_key: str = "", max_cost: float | None = None) -> Json:
        """Make the calls that a run lacks."""
        return state(user(token), scoring.resume(desk, user(token), str(run), _payment(api_key, max_cost)))

    def cancel(run: str, token: str = "") -> Json:
        """Stop a run's job. Its replies are kept."""
        desk.cancel(user(token), str(run))
        return state(user(token), str(run))

    def publish(
        run: str, name: str, url: str, weights: str, token: str = "", repeats: str | None = None, replace: bool = False
    ) -> Json:
        """Put a run on its board, or rename it. `weights` is "open" or "proprietary"."""
        details = listings.Details(str(name), str(url), str(weights), None if repeats is None else str(repeats))
        listings.publish(desk, user(token), str(run), details, replace=bool(replace))
        return state(user(token), str(run))

    def withdraw(run: str, token: str = "") -> Json:
        """Take a run off its board."""
        listings.withdraw(desk, user(token), str(run))
        return state(user(token), str(run))

    def moderate(run: str, decision: str, token: str = "") -> Json:
        """For admins: "hide", "show" or "approve" a run."""
        listings.moderate(desk, user(token), str(run), str(decision))
        return state(user(token), str(run))

    def check(file: str, token: str = "", judge: str = "", partial: bool = False) -> Json:
        """Findings, calls and estimated cost. Spends nothing."""
        return scoring.check(desk, user(token), _upload(file), _options("", judge, partial)).as_json()

    def submit(
        file: str,
        name: str,
        token: str = "",
        api_key: str = "",
        judge: str = "",
        partial: bool = False,
        max_cost: float | None = None,
    ) -> Json:
        """Start scoring a file of answers. Poll /status for the result."""
        options, payment = _options(name, judge, partial), _payment(api_key, max_cost)
        return state(user(token), scoring.submit(desk, user(token), _upload(file), options, payment))

    def plain(endpoint: Callable[..., Json]) -> Callable[..., Json]:
        return plain_errors(desk.policy.public)(endpoint)

    # Each group shares a few threads. Waiting on a slow Hub for tokens, they leave enough to render the views.
    groups: dict[str, list[Callable[..., Json]]] = {
        "boards": [boards, board],
        "status": [status],
        "changes": [resume, cancel, publish, withdraw, moderate],
    }
    for group, endpoints in groups.items():
        for endpoint in endpoints:
            api(plain(endpoint), api_name=endpoint.__name__, concurrency_id=group, concurrency_limit=6)

    # A File component, unlike a type hint, makes Gradio check that the path is that of an upload.
    with gr.Column(visible=False):
        # gradio_client requires the inputs that have no value here.
        file, name, token, key, judge = gr.File(), gr.Textbox(), gr.Textbox(""), gr.Textbox(""), gr.Textbox("")
        partial, max_cost, result = gr.Checkbox(), gr.Number(None), gr.JSON()
        for uploading, inputs in (
            (check, [file, token, judge, partial]),
            (submit, [file, name, token, key, judge, partial, max_cost]),
        ):
            gr.Button().click(plain(uploading), inputs, result, api_name=uploading.__name__, concurrency_limit=4)


def _upload(file: str | None) -> Path:
    if not file:
        raise InputError("There is no file. Pass the answers with gradio_client.handle_file.")
    return Path(file)


def _options(name: str | None, judge: str | None, partial: bool) -> ScoreOptions:
    return ScoreOptions(Listing(name or ""), judge=judge, partial=bool(partial))


def _payment(api_key: str | None, max_cost: float | None) -> Payment:
    return Payment.typed(str(api_key or ""), "", "" if max_cost is None else str(max_cost))
