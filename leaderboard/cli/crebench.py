"""The commands for CREBench."""

import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leaderboard.cli.options import Json
from leaderboard.cli.terminal import print_json, print_table, say
from leaderboard.errors import InputError

if TYPE_CHECKING:
    from leaderboard.crebench.alignment import Report
    from leaderboard.stats.intervals import Estimate

LocalCopy = Annotated[
    Path | None,
    typer.Option("--crebench", help="A whole or partial local copy. Default: LEADERBOARD_CREBENCH, then the Hub."),
]


def pairs(
    subset: Annotated[str, typer.Option(help="human (five annotators) or lvlm (Gemma-3-27B-IT).")],
    object: Annotated[str, typer.Option(help="chair, bowl, car, vase or handbag.")],
    crebench: LocalCopy = None,
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a tidy CSV, one row for each vote.")] = False,
) -> None:
    """List one object's CREBench pairs with their labels."""
    from leaderboard.crebench import load_pairs
    from leaderboard.crebench.pairs import Choice, Label
    from leaderboard.crebench.tidy import tidy_csv

    def cell(label: Label) -> str:
        votes = "".join("=" if vote is Choice.TIE else vote for vote in label.votes)
        return f"{label.majority:5} {votes if len(votes) > 1 else ''}"

    if as_json and as_csv:
        raise InputError("--json and --csv exclude each other. Pass one of them.")
    found = load_pairs(subset, object, path=crebench)
    first = found[0]
    if as_json:
        about = {"subset": first.subset, "object": first.object, "labelled_by": first.labelled_by}
        print_json({**about, "pairs": [pair.as_dict() for pair in found]})
    elif as_csv:
        sys.stdout.write(tidy_csv(found))
    else:
        key = " Each majority is followed by the votes; = is a tie." if first.subset.raters > 1 else ""
        print(f"CREBench {first.object} pairs, labelled by {first.labelled_by}.{key}")
        print_table([["pair", *first.labels], *([str(pair.index), *map(cell, pair.labels.values())] for pair in found)])


def reward_model(
    file: Annotated[Path | None, typer.Argument(help="A score for each image, or a choice for each pair.")] = None,
    crebench: LocalCopy = None,
    template: Annotated[str | None, typer.Option(help="Print a file to fill in: scores or choices.")] = None,
    as_json: Json = False,
) -> None:
    """Score a reward model against CREBench's human labels."""
    from leaderboard.crebench import predictions
    from leaderboard.crebench.dataset import open_dataset
    from leaderboard.crebench.pairs import require
    from leaderboard.crebench.scoring import score_file

    if template and not file:
        sys.stdout.write(predictions.template(require(template, predictions.PredictionKind, "template")))
        return
    if template or not file:
        raise InputError("Pass either a file to score, or --template scores (or choices) for one to fill in.")
    report = score_file(file, open_dataset(crebench), say)
    for warning in report.warnings:
        say(f"Warning: {warning}")
    if as_json:
        print_json(report.as_dict())
    else:
        _print_report(report)


def _print_report(report: "Report") -> None:
    from leaderboard.crebench.alignment import RULES, published

    results = report.dimensions
    print(f"Scored on {', '.join(report.objects)}, from {report.source}. Intervals are 95%.")
    for measure in ("accuracy", "rank_correlation"):
        estimates = [getattr(result, measure) for result in results.values()]
        rows = [
            [measure.replace("_", " ").capitalize(), *results],
            ["Your model", *("unknown" if e.value is None else f"{e.value:.3f}" for e in estimates)],
            ["  interval", *map(_interval, estimates)],
        ]
        if measure == "accuracy":
            rows.append(["  pairs (model's ties)", *(f"{result.pairs} ({result.ties})" for result in results.values())])
        for rater, figures in published().items():
            values = [getattr(figures[dimension], measure) for dimension in results]
            rows.append([f"{rater} (paper)", *("not published" if v is None else f"{v:.2f}" for v in values)])
        print()
        print_table(rows)
    print("\n" + textwrap.fill(RULES, 88))


def _interval(estimate: "Estimate") -> str:
    return "{:.2f} to {:.2f}".format(*estimate.interval) if estimate.interval else ""
