"""The Submit tab: upload answers, see the findings and the cost, and start. Several files make a pick."""

from datetime import date
from pathlib import Path
from typing import Any

import gradio as gr

from leaderboard import llm
from leaderboard.creation.picks.plan import WITHIN, PickPlan, checked_within
from leaderboard.creation.prompts import AUTO
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.creation.runs.plan import RunPlan
from leaderboard.creation.runs.submission import AlreadyScored, SampleAnswers
from leaderboard.errors import InputError
from leaderboard.jobs import EFFORTS
from leaderboard.jobs.payer import usual_server
from leaderboard.service import starting
from leaderboard.service.refusals import Unconfirmed
from leaderboard.service.service import Service
from leaderboard.steps import listening
from leaderboard.tables import AmbiguousColumn, number
from leaderboard.web import forms
from leaderboard.web.forms import GO, PRIVATE, Values, html, problem
from leaderboard.web.guard import signed_in
from leaderboard.web.import_panel import ImportPanel
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit, address

_FORMATS = "xlsx, TSV, CSV, JSON, JSONL or Parquet"
_START = "Start scoring"


class SubmitPanel:
    def __init__(self, service: Service) -> None:
        self._service = service
        with gr.Row():
            with gr.Column(min_width=320):
                html("<h2>1. Your model’s answers</h2>")
                self.files = gr.File(label=_FORMATS, file_count="multiple", height=150, elem_id="answers-file")
                self.column = gr.Dropdown([], label="Column with the answers", visible=False, allow_custom_value=True)
                with gr.Accordion("Options", open=False):
                    file_options = _file_options(service)
                self.findings = html(_findings(None))
                self.use_sample = gr.Button("Use the sample’s questions", visible=False)
            with gr.Column(min_width=320):
                html("<h2>2. Name, judge and key</h2>")
                in_sight = _main_fields(service)
                with gr.Accordion("More about the judge", open=False):
                    judge_options = _judge_options(service)
                self.outcome = html()
                self.start = gr.Button(_START, variant="primary", interactive=False)
        self.importing = ImportPanel(service)
        # Each field goes by the name that `forms` knows it by.
        self.folded = file_options | judge_options
        self.shown = {name: gr.Textbox(visible=False) for name in ("shown_board", "calls", "confirmed")}
        self.fields = {"column": self.column, **in_sight, **self.folded, **self.shown}
        self.next, self.faulty = gr.Textbox(visible=False), gr.Textbox(visible=False)
        self._connect()

    def _connect(self) -> None:
        fields = self.fields
        # An estimate needs no key, so the key is sent only to start.
        watched = [self.files, *(box for name, box in fields.items() if name not in {"api_key", *self.shown})]
        outputs = list(self._blank())
        on_load = [fields["judge"], fields["reasoning_effort"]]
        gr.on(None, self._judges, None, on_load, show_progress="hidden", **PRIVATE)
        per_upload = [self.column, fields["name"], fields["within"]]
        self.files.change(_fields_for, self.files, per_upload, show_progress="hidden", **PRIVATE)
        self.files.upload(_without_faulty, [self.files, self.faulty], self.files, show_progress="hidden", **PRIVATE)
        self.importing.tried.then(lambda run: None if run else gr.skip(), self.importing.next, self.files, **PRIVATE)
        self.files.clear(self._usual_options, None, list(self.folded.values()), show_progress="hidden", **PRIVATE)
        self.use_sample.click(None, None, fields["sample"], js="() => true", api_visibility="private")
        # One listener for all fields, so that an older check cannot end after a newer one.
        gr.on(
            [box.change for box in watched],
            self._check,
            set(watched),
            [*outputs, self.column, self.importing.section, self.importing.files],
            show_progress="minimal",
            show_progress_on=self.findings,
            trigger_mode="always_last",
            **PRIVATE,
        )
        self.start.click(
            self._start,
            {self.files, *fields.values()},
            [*outputs, self.files, fields["name"], fields["api_key"], *self.folded.values(), self.next],
            show_progress_on=self.outcome,
            **PRIVATE,
        ).then(None, self.next, js=GO, api_visibility="private")

    def _usual_options(self) -> Values:
        """The options that are folded away belong to one upload, and must not reach the next one unseen."""
        effort = {self.fields["reasoning_effort"]: self._service.usual_effort() or ""}
        return {box: box.value for box in self.folded.values()} | effort

    def _judges(self) -> tuple[object, str]:
        """A judge can retire, or the board move to another, while the server runs."""
        judges = self._service.judges()
        return gr.update(choices=judges, value=judges[0]), self._service.usual_effort() or ""

    def _typed(self, values: Values) -> forms.Typed:
        return {name: values.get(box) for name, box in self.fields.items()}

    def _check(self, values: Values, request: gr.Request, progress: gr.Progress = gr.Progress()) -> Values:
        update = self._blank()
        if not values[self.files]:
            return update
        try:
            with listening(lambda words, share: progress(share, words)):
                plan = self._service.within_limit(self._plan(values, signed_in(request.request)))
            update[self.findings] = _findings(plan)
        except Exception as error:
            return update | {self.findings: problem(self._service, error)} | self._way_out(error, values)
        update |= {self.shown["shown_board"]: plan.board, self.shown["calls"]: str(len(plan.quote.pending))}
        if isinstance(plan, PickPlan):
            return update | {self.start: gr.update(value="Start picking", interactive=True)}
        return update | self._naming(plan, forms.text(self._typed(values), "name"))

    def _way_out(self, error: Exception, values: Values) -> Values:
        """Bring into view the control that the error's next step needs."""
        if isinstance(error, AmbiguousColumn):
            return {self.column: gr.update(choices=list(error.candidates), visible=True)}
        if isinstance(error, SampleAnswers):
            return {self.use_sample: gr.update(visible=True)}
        if isinstance(error, AlreadyScored):
            return {self.importing.section: gr.update(open=True), self.importing.files: values[self.files]}
        blamed = [file for file in values[self.files] if Path(file).name in str(error)]
        return {self.faulty: str(blamed[0])} if len(blamed) == 1 else {}

    def _plan(self, values: Values, user: str | None) -> RunPlan | PickPlan:
        typed, files = self._typed(values), list(map(Path, values[self.files]))
        table = list(map(Path, values.get(self.fields["table"]) or ()))
        options = starting.on_own_table(self._service, forms.score_options(typed), table)
        if len(files) == 1:
            return starting.check(self._service, user, files[0], options, in_page=True)
        within = checked_within(number(forms.text(typed, "within") or str(WITHIN)))
        return starting.check_pick(self._service, user, files, options, within)

    def _naming(self, plan: RunPlan, name: str) -> Values:
        """What starting under this name would change, next to the button that does it."""
        service, ready = self._service, {self.start: gr.update(value=_START, interactive=True)}
        try:
            question = name and f"{starting.replaces(service, starting.named(plan, name))} {service.at_stake(plan)}"
        except InputError as error:
            return ready | {self.outcome: problem(service, error)}
        return self._asking(Unconfirmed(question.strip())) if question.strip() else ready

    def _asking(self, asking: Unconfirmed) -> Values:
        return {
            self.outcome: problem(self._service, asking),
            self.shown["confirmed"]: asking.token,
            self.start: gr.update(value="Go ahead and start scoring", interactive=True),
        }

    def _blank(self) -> Values:
        return {
            self.findings: _findings(None),
            self.use_sample: gr.update(visible=False),
            self.outcome: "",
            self.start: gr.update(value=_START, interactive=False),
            **dict.fromkeys([self.faulty, *self.shown.values()], ""),
        }

    def _start(self, values: Values, request: gr.Request) -> Values:
        try:
            target = self._launch(values, signed_in(request.request))
        except Unconfirmed as asking:
            return self._asking(asking) | {self.next: ""}
        except Exception as error:
            return {self.outcome: problem(self._service, error), self.next: ""}
        emptied = {self.files: None, self.fields["name"]: "", self.fields["api_key"]: ""}
        return self._blank() | emptied | self._usual_options() | {self.next: target}

    def _launch(self, values: Values, user: str | None) -> str:
        """The address of the job that it starts."""
        if not values[self.files]:
            raise InputError("There is no file yet. Upload your model’s answers.")
        service, typed = self._service, self._typed(values)
        service.queue.check_room(service.owner(user).name)
        plan = self._plan(values, user)
        if isinstance(plan, PickPlan):
            return address(tab="pick", pick=service.start(user, plan, forms.shown(typed)))
        plan = starting.named(plan, forms.text(typed, "name"))
        return address(tab="run", run=starting.start_run(service, user, plan, forms.shown(typed)))


def _file_options(service: Service) -> dict[str, Any]:
    prompts = list(service.policy.prompts)
    return {
        "table": gr.File(
            label="Your own table of cases, with its images",
            file_count="multiple",
            height=150,
            visible=not service.policy.public,
            elem_id="table-file",
        ),
        "sample": gr.Checkbox(label="These are answers to the sample’s questions"),
        "partial": gr.Checkbox(label="Allow missing cases (unranked)"),
        "allow_identical": gr.Checkbox(label="Allow the same answer for most cases"),
        "as_typed": gr.Checkbox(label="Judge the answers as typed"),
        "split_at": gr.Textbox("", label="Marker before the answer", max_lines=1),
        "index_column": gr.Textbox("", label="Column with the indexes", max_lines=1),
        "single": gr.Checkbox(label="Judge each case once, not twice (half the cost, on its own board)"),
        "per_task": gr.Textbox(
            "", label="Cases per task, for a cheap unranked preview", placeholder="All", max_lines=1
        ),
        "prompts": gr.Radio(prompts, value=AUTO, label="Prompts", visible=len(prompts) > 1),
    }


def _main_fields(service: Service) -> dict[str, Any]:
    judges, server, local = service.judges(), usual_server().host, not service.policy.public
    key_note = f"For {server}, leave it empty to use OPENAI_API_KEY." if local else f"It is sent to {server} alone."
    if any(map(service.policy.on_router, judges)):
        key_note += " An open judge is on the Hub’s router, and takes "
        key_note += "no key: your login pays." if service.policy.logins_pay else "a Hugging Face token."
    return {
        "name": gr.Textbox(label="Model name", max_lines=1),
        "within": gr.Textbox(
            label="Close enough to the best (Reward points)", placeholder="2", max_lines=1, visible=False
        ),
        "judge": gr.Dropdown(judges, value=judges[0], label="Judge", allow_custom_value=local),
        "base_url": gr.Textbox(label="Judge’s address", placeholder=server, max_lines=1, visible=local),
        "api_key": gr.Textbox(label="API key", type="password", info=f"Held in memory for this job. {key_note}"),
        "max_cost": gr.Textbox(label="Cost limit ($)", placeholder="Twice the estimate", max_lines=1),
    }


def _judge_options(service: Service) -> dict[str, Any]:
    efforts: list[Any] = [("The judge’s own", ""), *EFFORTS]
    return {
        "served_as": gr.Textbox(
            "", label="The server’s name for the judge", max_lines=1, visible=not service.policy.public
        ),
        "reasoning_effort": gr.Dropdown(efforts, value="", label="Reasoning effort (each has its own board)"),
        "max_tokens": gr.Textbox("", label="Output limit (tokens)", placeholder="The usual", max_lines=1),
        "bill_to": gr.Textbox("", label="Organisation to bill on the Hub’s router", max_lines=1),
        "reuse": gr.Checkbox(label="Reuse another server’s replies"),
        "fresh": gr.Checkbox(label="Ask everything again, and pay again", visible=not service.policy.public),
    }


def _fields_for(files: list[str] | None) -> tuple[object, ...]:
    """Other files have other columns. Several make a pick, which has no name."""
    several = len(files or ()) > 1
    return gr.update(value=None, visible=False), gr.update(visible=not several), gr.update(visible=several)


def _without_faulty(files: list[str], faulty: str) -> object:
    """A new upload takes the place of the file that was refused, where Gradio would add it beside."""
    return [file for file in files[:-1] if file != faulty] + files[-1:] if faulty in files[:-1] else gr.skip()


def _findings(plan: RunPlan | PickPlan | None) -> str:
    return render("findings.html", plan=plan, picking=isinstance(plan, PickPlan))


def _paper_closes(service: Service) -> date | None:
    """When the paper's judge retires, while a run made here can still join its board."""
    paper = llm.presets()[0]
    on_offer = not service.policy.public or (
        paper.model in service.judges() and not service.boards()[PAPER_BOARD].closed
    )
    return paper.retires if on_offer and not paper.retired() else None


def view(visit: Visit) -> Page:
    may_submit = not visit.service.policy.public or visit.user is not None
    return Page(
        "Submit",
        render("submit.html", visit=visit, last_day=_paper_closes(visit.service)),
        panel="submit" if may_submit else "",
        description="Upload a model’s answers to Creation-MMBench, see what judging them would cost, and score them.",
    )
