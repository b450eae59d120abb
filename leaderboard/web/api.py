"""Named endpoints for gradio_client. Those that change anything take a Hugging Face token, which is verified."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import api

from leaderboard.boards.board import pick, query_from
from leaderboard.boards.exports import board_json
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting import listings
from leaderboard.hosting.desk import Desk, Payment, Submission
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.writing import recovered

Json = dict[str, Any]


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except LeaderboardError as error:
        raise gr.Error(str(error), print_exception=False) from None
    except OSError as error:
        raise gr.Error(f"The server could not store that: {error.strerror}.", print_exception=False) from None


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
        return state(user(token), desk.resume(user(token), str(run), _payment(api_key, max_cost)))

    def cancel(run: str, token: str = "") -> Json:
        """Stop a run's job. Its replies are kept."""
        desk.cancel(user(token), str(run))
        return state(user(token), str(run))

    def publish(run: str, name: str, url: str, weights: str, token: str = "") -> Json:
        """Put a run on its board, or rename it. `weights` is "open" or "proprietary"."""
        listings.publish(desk, user(token), str(run), str(name), str(url), str(weights))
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
        return desk.check(user(token), _given(file, "", judge, partial)).as_json()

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
        return state(
            user(token), desk.submit(user(token), _given(file, name, judge, partial), _payment(api_key, max_cost))
        )

    for endpoint in (boards, board, status, resume, cancel, publish, withdraw, moderate):
        api(_plain_errors()(endpoint), api_name=endpoint.__name__, concurrency_limit=8)

    # A File component, unlike a type hint, makes Gradio check that the path is that of an upload.
    with gr.Column(visible=False):
        # gradio_client requires the inputs that have no value here.
        file, name, token, key, judge = gr.File(), gr.Textbox(), gr.Textbox(""), gr.Textbox(""), gr.Textbox("")
        partial, max_cost, result = gr.Checkbox(), gr.Number(None), gr.JSON()
        for uploading, inputs in (
            (check, [file, token, judge, partial]),
            (submit, [file, name, token, key, judge, partial, max_cost]),
        ):
            gr.Button().click(
                _plain_errors()(uploading), inputs, result, api_name=uploading.__name__, concurrency_limit=4
            )


def _given(file: str | None, name: str | None, judge: str | None, partial: bool) -> Submission:
    if not file:
        raise InputError("There is no file. Pass the answers with gradio_client.handle_file.")
    return Submission(Path(file), name or "", judge or "", partial=bool(partial))


def _payment(api_key: str | None, max_cost: float | None) -> Payment:
    return Payment.typed(str(api_key or ""), "", "" if max_cost is None else str(max_cost))
