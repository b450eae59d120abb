"""The Submit tab: upload answers, see the findings and the cost, and start. Several files make a pick."""

from datetime import date
from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard import llm
from leaderboard.calls import EFFORTS, CallOptions
from leaderboard.creation.prompts import AUTO, BUILTIN, OFFICIAL
from leaderboard.creation.sources import OnProgress
from leaderboard.creation.table import SAMPLE
from leaderboard.errors import InputError
from leaderboard.hosting import picks, scoring
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Unconfirmed
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.picks.plan import PickPlan
from leaderboard.judging.plan import Plan
from leaderboard.judging.submission import AlreadyScored, SampleAnswers
from leaderboard.store.protocol import PAPER_BOARD
from leaderboard.store.records import Listing
from leaderboard.tables import AmbiguousColumn
from leaderboard.web.feature import Feature
from leaderboard.web.guard import signed_in
from leaderboard.web.import_panel import ImportPanel
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.panels import GO, PRIVATE, PaymentFields, Values, html, problem, whole_number
from leaderboard.web.visit import Visit

_FORMATS = "xlsx, TSV, CSV, JSON, JSONL or Parquet"
_START = "Start scoring"


class SubmitPanel:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        local = not desk.policy.public
        with gr.Row():
            with gr.Column(min_width=320):
                html("<h2>1. Your model’s answers</h2>")
                self.files = gr.File(label=_FORMATS, file_count="multiple", height=150, elem_id="answers-file")
                self.column = gr.Dropdown([], label="Column with the answers", visible=False, allow_custom_value=True)
                with gr.Accordion("Options", open=False):
                    self.sample = gr.Checkbox(label="These are answers to the sample’s questions")
                    self.partial = gr.Checkbox(label="Allow missing cases (unranked)")
                    self.identical = gr.Checkbox(label="Allow the same answer for most cases")
                    self.single = gr.Checkbox(label="Judge one order only (half the cost, on its own board)")
                    self.per_task = gr.Textbox(
                        label="Cases per task, for a cheap unranked preview", placeholder="All", max_lines=1
                    )
                    self.prompts = gr.Radio([AUTO, OFFICIAL, BUILTIN], value=AUTO, label="Prompts", visible=local)
                self.findings = html(_findings(None))
                self.use_sample = gr.Button("Use the sample’s questions", visible=False)
            with gr.Column(min_width=320):
                html("<h2>2. Name, judge and key</h2>")
                self.name = gr.Textbox(label="Model name", max_lines=1)
                self.within = gr.Textbox(
                    label="Close enough to the best (Reward points)", placeholder="2", max_lines=1, visible=False
                )
                judges = desk.judges()
                self.judge = gr.Dropdown(judges, value=judges[0], label="Judge", allow_custom_value=local)
                self.paying = PaymentFields(desk)
                with gr.Accordion("More about the judge", open=False):
                    self.effort = gr.Dropdown(
                        [("The judge’s own", ""), *EFFORTS], value="", label="Reasoning effort (each has its own board)"
                    )
                    self.max_tokens = gr.Textbox(label="Output limit (tokens)", placeholder="The usual", max_lines=1)
                    self.reuse = gr.Checkbox(label="Reuse another server’s replies")
                    self.fresh = gr.Checkbox(label="Ask everything again, and pay again", visible=local)
                self.outcome = html()
                self.start = gr.Button(_START, variant="primary", interactive=False)
        self.importing = ImportPanel(desk)
        # What the visitor has been shown: the board, and what starting would replace.
        self.board, self.confirmed = gr.Textbox(visible=False), gr.Textbox(visible=False)
        self.next = gr.Textbox(visible=False)
        self._connect()

    def _connect(self) -> None:
        fields: list[Any] = [
            *(self.files, self.column, self.sample, self.partial, self.identical, self.single, self.per_task),
            *(self.prompts, self.name, self.within, self.judge, self.paying.base_url, self.paying.max_cost),
            *(self.effort, self.max_tokens, self.reuse, self.fresh),
        ]
        shown = list(self._blank())
        gr.on(None, self._judges, None, [self.judge, self.effort], show_progress="hidden", **PRIVATE)
        self.files.change(
            _fields_for, self.files, [self.column, self.name, self.within], show_progress="hidden", **PRIVATE
        )
        self.use_sample.click(None, None, self.sample, js="() => true", api_visibility="private")
        # One listener for all fields, so that an older check cannot end after a newer one.
        gr.on(
            [field.change for field in fields],
            self._check,
            set(fields),
            [*shown, self.column, self.importing.section, self.importing.files],
            show_progress="minimal",
            show_progress_on=self.findings,
            trigger_mode="always_last",
            **PRIVATE,
        )
        self.start.click(
            self._start,
            {*fields, self.paying.key, self.board, self.confirmed},
            [*shown, self.files, self.name, self.paying.key, self.fresh, self.next],
            show_progress_on=self.outcome,
            **PRIVATE,
        ).then(None, self.next, js=GO, api_visibility="private")

    def _judges(self) -> tuple[object, str]:
        """A judge can retire, or the board move to another, while the server runs."""
        judges = self._desk.judges()
        return gr.update(choices=judges, value=judges[0]), self._desk.usual_effort() or ""

    def _options(self, values: Values) -> ScoreOptions:
        payment = self.paying.payment(values)
        return ScoreOptions(
            Listing(values[self.name] or ""),
            dataset=SAMPLE if values[self.sample] else None,
            judge=values[self.judge],
            prompts=values[self.prompts],
            single=bool(values[self.single]),
            per_task=whole_number(values[self.per_task], "Cases per task"),
            partial=bool(values[self.partial]),
            column=values[self.column] or None,
            allow_identical=bool(values[self.identical]),
            calls=CallOptions(
                payment.base_url,
                max_cost=payment.max_cost,
                max_tokens=whole_number(values[self.max_tokens], "The output limit"),
                reasoning_effort=values[self.effort],
                reuse=bool(values[self.reuse]),
                fresh=bool(values[self.fresh]),
            ),
        )

    def _check(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Values:
        shown = self._blank()
        if not values[self.files]:
            return shown
        try:
            plan = self._plan(values, signed_in(request.request), lambda step, share: progress(share, step))
            shown |= {self.findings: _findings(plan), self.board: plan.info.protocol.board}
        except Exception as error:
            return shown | {self.findings: problem(self._desk, error)} | self._way_out(error, values)
        if isinstance(plan, PickPlan):
            return shown | {self.start: gr.update(value="Start picking", interactive=True)}
        return shown | self._naming(plan, values[self.name] or "")

    def _way_out(self, error: Exception, values: Values) -> Values:
        """Bring into view the control that the error's next step needs."""
        if isinstance(error, AmbiguousColumn):
            return {self.column: gr.update(choices=list(error.candidates), visible=True)}
        if isinstance(error, SampleAnswers):
            return {self.use_sample: gr.update(visible=True)}
        if isinstance(error, AlreadyScored):
            return {self.importing.section: gr.update(open=True), self.importing.files: values[self.files]}
        return {}

    def _plan(self, values: Values, user: str | None, on_progress: OnProgress) -> Plan | PickPlan:
        files, options = list(map(Path, values[self.files])), self._options(values)
        if len(files) > 1:
            return picks.check_pick(self._desk, user, files, options, values[self.within] or "", on_progress)
        return scoring.check(self._desk, user, files[0], options, on_progress, in_page=True)

    def _naming(self, plan: Plan, name: str) -> Values:
        """What starting under this name would change, next to the button that does it."""
        ready: Values = {self.start: gr.update(value=_START, interactive=True)}
        try:
            question = scoring.at_stake(self._desk, scoring.named(plan, name)) if name.strip() else ""
        except InputError as error:
            return ready | {self.outcome: problem(self._desk, error)}
        return self._asking(Unconfirmed(question)) if question else ready

    def _asking(self, asking: Unconfirmed) -> Values:
        return {
            self.outcome: problem(self._desk, asking),
            self.confirmed: asking.token,
            self.start: gr.update(value="Go ahead and start scoring", interactive=True),
        }

    def _blank(self) -> Values:
        return {
            self.findings: _findings(None),
            self.use_sample: gr.update(visible=False),
            self.outcome: "",
            self.start: gr.update(value=_START, interactive=False),
            self.board: "",
            self.confirmed: "",
        }

    def _start(self, values: Values, request: gr.Request) -> Values:
        try:
            target = self._launch(values, signed_in(request.request))
        except Unconfirmed as asking:
            return self._asking(asking) | {self.next: ""}
        except Exception as error:
            return {self.outcome: problem(self._desk, error), self.next: ""}
        emptied = {self.files: None, self.name: "", self.paying.key: "", self.fresh: False}
        return self._blank() | emptied | {self.next: target}

    def _launch(self, values: Values, user: str | None) -> str:
        """The address of the job that it starts."""
        if not values[self.files]:
            raise InputError("There is no file yet. Upload your model’s answers.")
        files = list(map(Path, values[self.files]))
        options, payment = self._options(values), self.paying.payment(values)
        within, board, confirmed = (values[box] or "" for box in (self.within, self.board, self.confirmed))
        if len(files) > 1:
            return address(tab="pick", pick=picks.start_pick(self._desk, user, files, options, within, payment, board))
        run = scoring.submit(self._desk, user, files[0], options, payment, board=board, confirmed=confirmed)
        return address(tab="run", run=run)


def _fields_for(files: list[str] | None) -> tuple[object, ...]:
    """Other files have other columns. Several make a pick, which has no name."""
    several = len(files or ()) > 1
    return gr.update(value=None, visible=False), gr.update(visible=not several), gr.update(visible=several)


def _findings(plan: Plan | PickPlan | None) -> str:
    return render("findings.html", plan=plan, picking=isinstance(plan, PickPlan))


def _paper_closes(desk: Desk) -> date | None:
    """When the paper's judge retires, while a run made here can still join its board."""
    paper = llm.presets()[0]
    on_offer = not desk.policy.public or (paper.model in desk.judges() and not desk.boards()[PAPER_BOARD].closed)
    return paper.retires if on_offer and not paper.retired() else None


def _view(visit: Visit) -> Page:
    may_submit = not visit.desk.policy.public or visit.user is not None
    return Page(
        "Submit",
        render("submit.html", visit=visit, last_day=_paper_closes(visit.desk)),
        panel="submit" if may_submit else "",
        description="Upload a model’s answers to Creation-MMBench, see what judging them would cost, and score them.",
    )


def _panel(desk: Desk) -> None:
    SubmitPanel(desk)


FEATURE = Feature(views={"submit": _view}, panels={"submit": _panel})
