"""The views of models: their board, one model's result, and the forms that add one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import api

from leaderboard.charts.benchmarks import dimension_dots
from leaderboard.crebench.alignment import MEASURES
from leaderboard.crebench.copies import shared_dataset
from leaderboard.crebench.labelling.board import PairBoard, figures_row, paper_rows
from leaderboard.crebench.labelling.grading import grade
from leaderboard.crebench.labelling.plan import LabelOptions
from leaderboard.crebench.labelling.results import report_of
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.crebench.pairs import ALL, OBJECTS, Dimension, PairSelection, Split, Subset, require
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import EFFORTS
from leaderboard.service import starting
from leaderboard.service.refusals import Shown
from leaderboard.service.service import Service
from leaderboard.text import formatted
from leaderboard.web import forms
from leaderboard.web.crebench.scene import Scene
from leaderboard.web.forms import GO, PRIVATE, going, html, problem
from leaderboard.web.guard import signed_in
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Fields, address

# The sets of pairs that results are ranked on, by the word for them in a link: a subset, and perhaps a split.
_BOARDS = {"human": "Rated by people", "lvlm": "Rated by Gemma"} | {
    f"lvlm-{one}": f"Gemma’s {one} split" for one in Split
}


def _subset_and_split(board: str) -> tuple[Subset, str]:
    subset, _, split = board.partition("-")
    return Subset(subset), split


def _board_of(result: Labelling) -> str:
    return "-".join(filter(None, [result.info.selection.subset, result.info.selection.split]))


def _filled(listed: Sequence[Labelling]) -> dict[str, list[str]]:
    """The boards that have rows, each with the scopes that do."""
    found: dict[str, set[str]] = {"human": {ALL}}
    for result in listed:
        found.setdefault(_board_of(result), set()).update(result.summary.figures)
    return {name: [scope for scope in (ALL, *OBJECTS) if scope in found[name]] for name in _BOARDS if name in found}


def board(scene: Scene) -> Page:
    link, listed = scene.visit.link, starting.listed_labellings(scene.visit.service)
    on, scope = link.choice("on", _BOARDS, "human"), link.choice("scope", [ALL, *OBJECTS], ALL)
    subset, split = _subset_and_split(on)
    measure, sort = link.choice("measure", MEASURES[subset], "accuracy"), link.choice("sort", Dimension, "overall")
    link.keep("show", "board")
    found, filled = PairBoard(listed, subset, split, scope, measure, sort), _filled(listed)
    return scene.page(
        "board",
        "models",
        description=f"Models ranked by {found.measures[measure].lower()}, {sort}. {found.words}.",
        highlights=[(row.name, formatted(found.figure(row).value)) for row in found.ranked[:3] if row.rank],
        board=found,
        on=on,
        boards={name: _BOARDS[name] for name in [*filled, on]},
        scopes={name: name.title() for name in [*filled.get(on, []), scope]},
        figure=dimension_dots(found),
    )


def result(scene: Scene) -> Page:
    visit, service = scene.visit, scene.visit.service
    found = service.job(visit.user, Labelling, visit.link.text("result").lower())
    if not visit.static and service.is_under_way(found):
        return scene.page("progress", found.info.name, poll=True, indexed=False, result=found)
    # The job may have ended since the result was read.
    found = service.store.get(Labelling, found.id)
    report, listed = report_of(found), found.is_listed(service.policy.public)
    unfinished = found.summary.pending or found.summary.unreadable
    return scene.page(
        "result",
        report.name,
        description=f"{report.name} on CREBench ({found.info.selection.words}): accuracy in each dimension.",
        highlights=[(dimension.title(), formatted(one.accuracy.value)) for dimension, one in report.dimensions.items()],
        indexed=listed,
        result=found,
        report=report,
        started=service.started(found) if visit.owns(found) and unfinished else None,
        listed=listed,
        on=_board_of(found),
        measures=MEASURES[report.subset],
    )


def add(scene: Scene) -> Page:
    return scene.page(
        "add",
        "add a model",
        description="See how well a vision model or a reward model agrees with CREBench’s raters.",
        panel="crebench",
        models={model: model for model in scene.visit.service.judges()},
        efforts={"": "The model’s default", **{effort: effort for effort in EFFORTS}},
    )


def start_labelling(service: Service, user: str | None, fields: Fields) -> str:
    subset, split = _subset_and_split(require(fields["on"] or "human", _BOARDS, "set of pairs"))
    first = forms.whole_number(fields["first"], "The number of pairs")
    selection = PairSelection.named(subset, fields["objects"], split, first)
    options = LabelOptions(fields["name"].strip(), fields["checkpoint"], forms.call_options(fields))
    # The form shows no estimate, so the service asks with one.
    shown = Shown(calls=0, confirmed=fields["confirmed"])
    return result_address(starting.start_labelling(service, user, fields["model"], selection, options, shown))


def result_address(result: str) -> str:
    return address(tab="crebench", show="result", result=result)


def upload_panel(service: Service) -> None:
    def score(file: str | None) -> tuple[str, object]:
        """The figures, and whether there is a result to keep."""
        if not file:
            return "", gr.update(visible=False)
        try:
            report = report_of(grade(Path(file), shared_dataset(retry=True)).result)
        except LeaderboardError as error:
            return problem(service, error), gr.update(visible=False)
        rows = [figures_row(report.name, "uploaded", report.dimensions), *paper_rows()]
        shown = render("crebench/upload.html", report=report, rows=rows, measures=MEASURES[report.subset])
        return shown, gr.update(visible=True)

    def keep(file: str | None, name: str | None, request: gr.Request) -> tuple[str, str]:
        def start() -> str:
            if not file:
                raise InputError("There is no file yet. Upload your model’s scores or choices.")
            return result_address(
                starting.upload_labelling(service, signed_in(request.request), Path(file), name or "")
            )

        return going(service, start)

    def crebench_board(
        subset: str = "human",
        object: str = "all",
        measure: str = "accuracy",
        dimension: str = "overall",
        split: str = "",
    ) -> dict[str, Any]:
        """Models on CREBench, best first. `measure` is "accuracy" or "rank_correlation"."""
        try:
            asked = map(str, (subset, split or "", object, measure, dimension))
            return PairBoard(starting.listed_labellings(service), *asked).as_dict()
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from None

    upload = gr.File(label="Your model’s scores or choices", height=150, elem_id="crebench-file")
    with gr.Row(visible=False, equal_height=True) as keeping:
        name = gr.Textbox(label="Name of the reward model", max_lines=1, scale=3)
        button = gr.Button("Keep as a self-reported result", variant="primary")
    outcome, figures, target = html(), html(), gr.Textbox(visible=False)
    upload.change(score, upload, [figures, keeping], **PRIVATE)
    kept = gr.on([button.click, name.submit], keep, [upload, name], [outcome, target], **PRIVATE)
    kept.then(None, target, js=GO, api_visibility="private")
    api(crebench_board, api_name="crebench_board", concurrency_limit=8)
