"""The commands that read CREBench, measure models on it and rank them."""

import contextlib
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.cli.options import Json, Yes
from leaderboard.cli.paying import carry_out, usage_words
from leaderboard.cli.terminal import confirm_spending, print_json, print_table, progress_bar, say
from leaderboard.crebench import predictions
from leaderboard.crebench.alignment import MEASURES
from leaderboard.crebench.copies import open_dataset
from leaderboard.crebench.dataset import size_words
from leaderboard.crebench.labelling.board import PairBoard, PairRow, figures_row, listed_results, paper_rows
from leaderboard.crebench.labelling.grading import grade
from leaderboard.crebench.labelling.plan import LabelOptions, plan_labelling
from leaderboard.crebench.labelling.results import Report, report_of, save_label_files
from leaderboard.crebench.pairs import Choice, Dimension, Label, Pair, PairSelection, Subset, require
from leaderboard.crebench.predictions import load_scorer
from leaderboard.crebench.training import TrainingExport
from leaderboard.crebench.votes import COLUMNS, vote_rows
from leaderboard.errors import InputError
from leaderboard.names import LONGEST_NAME, checked_name
from leaderboard.options import Option
from leaderboard.service.home import open_store
from leaderboard.stats.intervals import Estimate
from leaderboard.tables import csv_text

LocalCopy = Annotated[Path | None, Option("A local copy. Default: LEADERBOARD_CREBENCH, then the Hub.", "FOLDER")]
SubsetName = Annotated[str, Option("human (rated by five people) or lvlm (rated by the model Gemma).")]
ObjectNames = Annotated[
    list[str] | None, typer.Option("--object", help="chair, bowl, car, vase or handbag. Repeat it. Default: all.")
]
SplitName = Annotated[str | None, Option("The authors’ train, validation or test split of the lvlm pairs.")]


def pairs(
    subset: SubsetName = "human",
    objects: ObjectNames = None,
    split: SplitName = None,
    crebench: LocalCopy = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a tidy CSV, one row for each vote.")] = False,
    export: Annotated[Path | None, Option("Write chosen and rejected images, for training.", "FOLDER")] = None,
    dimension: Annotated[str | None, Option("What decides in the export. Default: overall.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Download without asking.")] = False,
) -> None:
    """List CREBench’s pairs with their labels, or export them for training."""
    if sum(map(bool, (as_json, as_csv, export))) > 1:
        raise InputError("--json, --csv and --export exclude each other. Pass one of them.")
    if dimension and not export:
        raise InputError("--dimension is for --export. A list of pairs always has all four.")
    selection, dataset = PairSelection.named(subset, objects, split), open_dataset(crebench)
    if export:
        deciding, folder = require(dimension or Dimension.OVERALL, Dimension, "dimension"), export.expanduser()
        planned = TrainingExport(dataset, selection, deciding, folder)
        counts = ", ".join(f"{len(pairs):,} {split}" for split, pairs in planned.splits.items())
        say(f"Pairs with a winner in {deciding}: {counts}, of {selection.size:,}.")
        say(f"To download: {size_words(download := planned.download_bytes())}")
        if download:
            confirm_spending(yes, outcome="downloaded")
        with progress_bar():
            planned.write()
        print(f"Open it with datasets.load_dataset({str(folder.absolute())!r}).")
    elif as_json:
        only = selection.objects[0] if len(selection.objects) == 1 else None
        about = {"subset": selection.subset, "object": only, "labelled_by": selection.subset.labelled_by}
        print_json({**about, "pairs": [pair.as_dict() for pair in dataset.select(selection)]})
    elif as_csv:
        sys.stdout.write(csv_text(COLUMNS, vote_rows(dataset.select(selection))))
    else:
        _print_pairs(dataset.select(selection))


def _print_pairs(found: Sequence[Pair]) -> None:
    def cell(label: Label) -> str:
        votes = "".join("=" if vote is Choice.TIE else vote for vote in label.votes)
        return f"{label.majority:5} {votes if len(votes) > 1 else ''}"

    key = " Each majority is followed by the votes; = is a tie." if found[0].subset.raters > 1 else ""
    print(f"CREBench pairs, labelled by {found[0].labelled_by}.{key}")
    rows = ([f"{pair.object} {pair.index}", *map(cell, pair.labels.values())] for pair in found)
    print_table([["pair", *Dimension], *rows])


def label(
    model: Annotated[str, Option("The model’s name on its server.")],
    given: LabelOptions,
    subset: SubsetName = "human",
    objects: ObjectNames = None,
    split: SplitName = None,
    first: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only each object’s first N pairs: an unranked preview.")
    ] = None,
    save_labels: Annotated[Path | None, Option("Also write the labels in CREBench’s own format.", "FOLDER")] = None,
    crebench: LocalCopy = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Have a vision model label CREBench’s pairs, in both orders. An interrupted command resumes."""
    if save_labels and save_labels.is_file():
        raise InputError(f"{save_labels} is a file, and --save-labels writes one for each object. Name a folder.")
    selection = PairSelection.named(subset, objects, split, first)
    plan = plan_labelling(open_store(), open_dataset(crebench), model, selection, given.on_own_machine())
    result = carry_out(plan, yes)
    summary, report = result.summary, report_of(result, for_owner=True)
    show_report(report, as_json)
    state = f" It is ranked only under {', '.join(report.objects)}." if report.unranked else ""
    if reason := result.unranked_on(report.objects[0]):
        state = f" It takes no rank: {reason}."
    say(f"{report.labelled:,} of {report.asked:,} pairs have a label.{state}\n{usage_words(report.usage)}")
    if not summary.complete:
        say("The same command resumes, and pays only for the rest.")
    elif summary.unreadable and not given.calls.retry_failed:
        say("Pass --reuse --retry-failed to pay for the failed calls again.")
    if not summary.complete or not summary.labelled:
        raise typer.Exit(1)
    if save_labels:
        save_label_files(result, save_labels.expanduser())
        say(f"The labels are in {save_labels}.")


def reward_model(
    file: Annotated[Path | None, typer.Argument(help="A score for each image, or a choice for each pair.")] = None,
    scorer: Annotated[str | None, Option("A function that scores a PIL image.", "MODULE:FUNCTION")] = None,
    objects: ObjectNames = None,
    name: Annotated[str | None, Option("Keep the result under this name. A scorer’s is always kept.")] = None,
    crebench: LocalCopy = None,
    template: Annotated[str | None, Option("Print a file to fill in: scores or choices.")] = None,
    as_json: Json = False,
) -> None:
    """Score a reward model against CREBench’s human labels."""
    if sum(map(bool, (file, scorer, template))) != 1:
        raise InputError("Pass either a file to score, a --scorer, or --template scores (or choices) to fill in.")
    if template:
        sys.stdout.write(predictions.template(require(template, predictions.KINDS, "template")))
        return
    name = checked_name(name) if name is not None else scorer and checked_name(scorer[-LONGEST_NAME:])
    # What a scorer prints must not end up in the JSON.
    with progress_bar(), contextlib.redirect_stdout(sys.stderr):
        graded = grade(file or load_scorer(scorer or ""), open_dataset(crebench), objects)
    show_report(report_of(graded.keep(open_store(), name) if name else graded.result), as_json)
    if not name:
        say("Pass --name to keep this result on the board.")


def crebench_board(
    subset: SubsetName = "human",
    split: SplitName = None,
    object: Annotated[str, Option("chair, bowl, car, vase, handbag or all.")] = "all",
    measure: Annotated[str, Option("accuracy or rank_correlation.")] = "accuracy",
    dimension: Annotated[str, Option("The one that ranks the rows.")] = "overall",
    as_json: Json = False,
) -> None:
    """Rank the models that were measured on CREBench, beside the paper’s figures."""
    board = PairBoard(listed_results(open_store(), public=settings.public()), subset, split, object, measure, dimension)
    if as_json:
        print_json(board.as_dict())
        return
    table = [["#", board.measures[board.measure], *Dimension, "", "result"]]
    for row in (*board.ranked, *board.unranked, *board.reference):
        first, *intervals = _row_lines(row, board.measure, list(Dimension))
        table.append([str(row.rank or ""), *first, row.unranked or row.source, row.result.id if row.result else ""])
        table += [["", *line, "", ""] for line in intervals]
    print(f"{board.words}. Intervals are 95%.\n")
    print_table(table)
    print("\n" + textwrap.fill(board.rules, 88))


def show_report(report: Report, as_json: bool) -> None:
    if as_json:
        print_json(report.as_dict())
    else:
        print(f"Scored on {', '.join(report.objects)}, from {report.source}. Intervals are 95%.\n")
        dimensions, own = list(report.dimensions), figures_row(report.name, "", report.dimensions)
        for measure, title in MEASURES[report.subset].items():
            rows = [own, *paper_rows()] if report.subset is Subset.HUMAN else [own]
            print_table(
                [[title, *dimensions], *(line for row in rows for line in _row_lines(row, measure, dimensions))]
            )
            print()
        counts = [f"{one.pairs} ({one.ties})" for one in report.dimensions.values()]
        table = [["", *dimensions], ["Pairs that count (model’s ties)", *counts]]
        if orders := report.orders.values():
            table += _lines("The two orders disagree (a tie)", [one.disagreement for one in orders])
            table += _lines("The first image is chosen", [one.first_image for one in orders])
        print_table(table)
        print("\n" + textwrap.fill(report.rules, 88))
    for warning in report.warnings:
        say(f"Warning: {warning}")
    if report.result:
        say(f"Stored as {report.result}. In the page: ?tab=crebench&show=result&result={report.result}")


def _row_lines(row: PairRow, measure: str, dimensions: Sequence[Dimension]) -> list[list[str]]:
    figures = [row.cell(measure, name) for name in dimensions]
    if row.source != "published":
        return _lines(row.name, figures)
    return [[f"{row.name} (paper)", *("not published" if one.value is None else f"{one.value:.2f}" for one in figures)]]


def _lines(name: str, figures: Sequence[Estimate]) -> list[list[str]]:
    """A line of values, and one of intervals if there are any."""
    values = ["unknown" if one.value is None else f"{one.value:.3f}" for one in figures]
    intervals = ["{:.2f} to {:.2f}".format(*one.interval) if one.interval else "" for one in figures]
    return [[name, *values], ["  interval", *intervals]] if any(intervals) else [[name, *values]]
