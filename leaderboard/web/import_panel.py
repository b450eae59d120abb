"""The part of the Submit tab that takes VLMEvalKit's score files."""

from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard.creation.published import PAPER_JUDGE
from leaderboard.service import starting
from leaderboard.service.refusals import Shown, Unconfirmed
from leaderboard.service.service import Service
from leaderboard.web.forms import GO, PRIVATE, Values, html, problem
from leaderboard.web.guard import signed_in
from leaderboard.web.visit import address

_IMPORT = "Import as self-reported"


class ImportPanel:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.section = gr.Accordion("Already scored with VLMEvalKit? Import its files, at no cost", open=False)
        with self.section, gr.Row():
            self.files = gr.File(
                label="The _score and _rev_score files, or a report’s bundle.zip",
                file_count="multiple",
                elem_id="score-files",
            )
            with gr.Column():
                self.name = gr.Textbox(label="Name of the imported model", max_lines=1)
                self.judge = gr.Textbox(PAPER_JUDGE, label="The judge that scored them", max_lines=1)
                self.outcome = html()
                self.button = gr.Button(_IMPORT)
        self.confirmed, self.next = gr.Textbox(visible=False), gr.Textbox(visible=False)
        inputs: set[Any] = {self.files, self.name, self.judge, self.confirmed}
        outputs = [self.files, self.name, self.outcome, self.button, self.confirmed, self.next]
        self.tried = self.button.click(self._import, inputs, outputs, **PRIVATE)
        self.tried.then(None, self.next, js=GO, api_visibility="private")

    def _import(self, values: Values, request: gr.Request) -> Values:
        files = [Path(path) for path in values[self.files] or ()]
        name, judge, confirmed = (values[box] or "" for box in (self.name, self.judge, self.confirmed))
        shown: Values = {self.outcome: "", self.button: _IMPORT, self.confirmed: "", self.next: ""}
        try:
            run = starting.import_scores(
                self._service, signed_in(request.request), files, name, judge, Shown(confirmed=confirmed)
            )
        except Unconfirmed as asking:
            question = problem(self._service, asking)
            return shown | {self.outcome: question, self.button: "Go ahead and import", self.confirmed: asking.token}
        except Exception as error:
            return shown | {self.outcome: problem(self._service, error)}
        return shown | {self.files: None, self.name: "", self.next: address(tab="run", run=run)}
