"""Giving a result out: as a report, as JSON and as label files."""

import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from leaderboard.crebench.alignment import RULES, Alignment, Figures, published
from leaderboard.crebench.labelling.stored import Labelling, OrderEffects
from leaderboard.crebench.pairs import ALL, OBJECTS, VOTES, Dimension, Subset, label_names
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.jobs import Usage
from leaderboard.stats.intervals import as_json
from leaderboard.tables import csv_text

_CODES = {choice: code for code, choice in VOTES.items()}


@dataclass(frozen=True)
class Report:
    """Shares run from 0 to 1, as in the paper. `result` is the id under which it is stored, if it is.

    `labelled` counts the pairs that have a label, of the `asked`.
    """

    result: str | None
    name: str
    status: str
    unranked: str | None
    source: str
    subset: Subset
    objects: tuple[str, ...]
    asked: int
    labelled: int
    dimensions: Mapping[Dimension, Alignment]
    by_object: Figures
    orders: Mapping[Dimension, OrderEffects]
    calls: Mapping[str, int]
    usage: Usage
    rules: str
    warnings: tuple[str, ...]

    def as_dict(self) -> dict[str, Any]:
        report = as_json(**vars(self), published=published() if self.subset is Subset.HUMAN else [])
        report["pairs"] = {"total": report.pop("asked"), "labelled": report.pop("labelled")}
        for name in report.pop("orders"):
            order = self.orders[name]
            report["dimensions"][name] |= as_json(order_disagreement=order.disagreement, first_image=order.first_image)
        return report


def report_of(result: Labelling, *, for_owner: bool = False) -> Report:
    info, summary, selection = result.info, result.summary, result.info.selection
    return Report(
        result=result.id or None,
        name=info.name,
        status=result.status,
        unranked=result.unranked,
        source=info.dataset,
        subset=selection.subset,
        objects=selection.objects,
        asked=selection.size,
        labelled=summary.labelled,
        dimensions=summary.figures[ALL],
        by_object={object: summary.figures[object] for object in selection.objects},
        orders=summary.orders,
        calls={"total": summary.calls, "pending": summary.pending, "failed": summary.unreadable},
        usage=summary.usage,
        rules=RULES[selection.subset],
        warnings=tuple(result.own_warnings if for_owner else result.warnings),
    )


def label_files(result: Labelling) -> dict[str, bytes]:
    """In the dataset's format: for each object, a pickled array of pairs by dimensions."""
    if not result.summary.complete:
        raise InputError("The labels cannot be saved while calls are missing. Resume the labelling first.")
    selection, labels = result.info.selection, result.labels()
    if lacking := sum(len(pair.choices) < len(Dimension) for pair in labels.values()):
        raise LeaderboardError(
            f"No label file was written: {lacking:,} of {len(labels):,} pairs lack a label, which CREBench’s format "
            "cannot tell from a tie. The result’s page has a CSV that leaves them blank."
        )
    stem = re.sub(r"[^a-z0-9]+", "-", result.info.name.lower()).strip("-") or "model"
    # Rows of a part of the pairs must not pass for those of the whole.
    part = "".join(f"_{word}" for word in (selection.split, selection.first and f"first{selection.first}") if word)
    files = {}
    for object in selection.objects:
        chosen = [labels[object, index].choices for index in selection.indexes]
        codes = [[_CODES[choices[dimension]] for dimension in Dimension] for choices in chosen]
        name = f"{selection.subset.folder}/Label/{stem}_preferences_{object}{part}.pkl"
        files[name] = pickle.dumps(np.array(codes, dtype=np.int64), protocol=4)
    return files


def save_label_files(result: Labelling, folder: Path) -> None:
    files = label_files(result)
    own = {label_names(subset, object)[0] for subset in Subset for object in OBJECTS}
    if own & files.keys():
        raise InputError("Under this name the labels would pass for CREBench’s own. Choose another name.")
    for name, content in files.items():
        write_atomic(folder / name, content)


def labels_csv(result: Labelling) -> str:
    """A row for each pair, as `reward-model` reads it. A pair without a label has empty cells."""
    subset = result.info.selection.subset
    rows = ([subset, pair.object, pair.index, *map(pair.choices.get, Dimension)] for pair in result.labels().values())
    return csv_text(["subset", "object", "pair", *Dimension], rows)
