"""The Submit tab's Gradio components. The handlers only translate: the desk enforces every rule."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard.calls import server_name
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL
from leaderboard.creation.published import PAPER_JUDGE
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting.desk import Desk, Payment, Submission
from leaderboard.tables import AmbiguousColumn
from leaderboard.web.feature import Feature
from leaderboard.web.guard import signed_in
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit

Values = dict[Any, Any]
_GO = "(address) => { if (address) Site.go(address); }"
# Messages are written for the command line. These name the page's way of doing the same.
_CONTROLS = {
    "pass --partial": "tick “Allow missing cases” under Options",
    "Pass --price IN,OUT.": "Leave the limit empty, or list the judge with its price in LEADERBOARD_JUDGES.",
    "--dataset or LEADERBOARD_DATASET": "LEADERBOARD_DATASET",
}
_PRIVATE: dict[str, Any] = {"api_visibility": "private", "concurrency_limit": 4}


def _html(text: str = "") -> gr.HTML:
    return gr.HTML(text, elem_classes="site", apply_default_css=False, js_on_load=None)


def _problem(error: Exception) -> str:
    cause = f"The server could not store that: {error.strerror}." if isinstance(error, OSError) else str(error)
    for option, control in _CONTROLS.items():
        cause = cause.replace(option, control)
    return render("findings.html", plan=None, problem=cause)


def _going(start: Callable[[], str]) -> tuple[str, str]:
    """A message and an address: one of the two is empty."""
    try:
        return "", address(tab="run", run=start())
    except (LeaderboardError, OSError) as error:
        return _problem(error), ""


class SubmitPanel:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        local = not desk.policy.public
        judges = list(desk.policy.offered_judges())
        with gr.Row():
            with gr.Column(min_width=320):
                _html("<h2>1. Your model’s answers</h2>")
                self.file = gr.File(label="xlsx, TSV, CSV, JSON or JSONL", height=150, elem_id="answers-file")
                self.column = gr.Dropdown([], label="Column with the answers", visible=False, allow_custom_value=True)
                with gr.Accordion("Options", open=False):
                    self.sample = gr.Checkbox(label="These are answers to the sample’s questions")
                    self.partial = gr.Checkbox(label="Allow missing cases (unranked)")
                    self.single = gr.Checkbox(label="Judge one order only (half the cost, on its own board)")
                    self.per_task = gr.Textbox(label="Cases per task, for a cheap unranked preview", placeholder="All")
                    self.prompts = gr.Radio([AUTO, OFFICIAL, BUILTIN], value=AUTO, label="Prompts", visible=local)
                self.findings = _html(render("findings.html", plan=None, problem=""))
            with gr.Column(min_width=320):
                _html("<h2>2. Name, judge and key</h2>")
                self.name = gr.Textbox(label="Model name", max_lines=1)
                self.judge = gr.Dropdown(judges, value=judges[0], label="Judge", allow_custom_value=local)
                self.base_url = gr.Textbox(label="Judge’s address", placeholder=server_name(), visible=local)
                note = "Leave it empty to use OPENAI_API_KEY." if local else f"It is sent to {server_name()} alone."
                self.key = gr.Textbox(label="API key", type="password", info=f"Held in memory for this job. {note}")
                self.max_cost = gr.Textbox(label="Stop before spending more than ($)", placeholder="No limit")
                self.start = gr.Button("Start scoring", variant="primary", interactive=False)
                self.outcome = _html()
        self.board = gr.Textbox(visible=False)
        self.next = gr.Textbox(visible=False)
        self._connect()

    def _connect(self) -> None:
        options: list[Any] = [
            self.column,
            self.sample,
            self.partial,
            self.single,
            self.per_task,
            self.prompts,
            self.judge,
        ]
        inputs = {self.file, self.name, *options}
        shown = [self.findings, self.column, self.start, self.board]
        self.file.change(lambda: gr.update(value=None, visible=False), None, self.column, **_PRIVATE).then(
            self._check, inputs, shown, show_progress_on=self.findings, **_PRIVATE
        )
        changes = [option.input if option is self.column else option.change for option in options]
        gr.on(
            changes, self._check, inputs, shown, show_progress_on=self.findings, trigger_mode="always_last", **_PRIVATE
        )
        paying = {self.key, self.base_url, self.max_cost, self.board}
        self.start.click(self._submit, inputs | paying, [self.outcome, self.next, self.key], **_PRIVATE).then(
            None, self.next, js=_GO, api_visibility="private"
        )

    def _given(self, values: Values) -> Submission:
        if not values[self.file]:
            raise InputError("There is no file yet. Upload your model’s answers.")
        per_task = (values[self.per_task] or "").strip()
        if per_task and not (per_task.isdecimal() and len(per_task) < 7):
            raise InputError("Cases per task must be a whole number. Correct it or leave it empty.")
        return Submission(
            file=Path(values[self.file]),
            name=values[self.name] or "",
            judge=values[self.judge] or "",
            prompts=values[self.prompts],
            sample=bool(values[self.sample]),
            single=bool(values[self.single]),
            partial=bool(values[self.partial]),
            per_task=int(per_task) if per_task else None,
            column=values[self.column] or None,
        )

    def _check(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> tuple[object, ...]:
        off = gr.update(interactive=False)
        if not values[self.file]:
            return render("findings.html", plan=None, problem=""), gr.skip(), off, ""
        try:
            plan = self._desk.check(
                signed_in(request.request), self._given(values), lambda step, share: progress(share, step)
            )
        except AmbiguousColumn as error:
            ask = InputError("More than one column could hold the answers. Choose it above.")
            return _problem(ask), gr.update(choices=list(error.candidates), visible=True), off, ""
        except (LeaderboardError, OSError) as error:
            return _problem(error), gr.skip(), off, ""
        findings = render("findings.html", plan=plan, problem="")
        return findings, gr.skip(), gr.update(interactive=True), plan.info.protocol.board

    def _submit(self, values: Values, request: gr.Request) -> tuple[object, ...]:
        def start() -> str:
            payment = Payment.typed(*(values[field] or "" for field in (self.key, self.base_url, self.max_cost)))
            return self._desk.submit(signed_in(request.request), self._given(values), payment, values[self.board] or "")

        message, target = _going(start)
        return message, target, "" if target else gr.skip()


def import_panel(desk: Desk) -> None:
    with gr.Accordion("Already scored with VLMEvalKit? Import its files, at no cost", open=False):
        with gr.Row():
            files = gr.File(label="The _score and _rev_score files", file_count="multiple", elem_id="score-files")
            with gr.Column():
                name = gr.Textbox(label="Name of the imported model", max_lines=1)
                judge = gr.Textbox(PAPER_JUDGE, label="The judge that scored them", max_lines=1)
                button = gr.Button("Import as self-reported")
        outcome = _html()
    target = gr.Textbox(visible=False)

    def run(paths: list[str] | None, name: str, judge: str, request: gr.Request) -> tuple[str, str]:
        given = [Path(path) for path in paths or ()]
        return _going(lambda: desk.import_scores(signed_in(request.request), given, name or "", judge or ""))

    button.click(run, [files, name, judge], [outcome, target], **_PRIVATE).then(
        None, target, js=_GO, api_visibility="private"
    )


def _submit(visit: Visit) -> Page:
    may_submit = not visit.desk.policy.public or visit.user is not None
    return Page("Submit", render("submit.html", visit=visit), panel="submit" if may_submit else "")


def _panel(desk: Desk) -> None:
    SubmitPanel(desk)
    import_panel(desk)


FEATURE = Feature(views={"submit": _submit}, panels={"submit": _panel})
