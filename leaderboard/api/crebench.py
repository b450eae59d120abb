"""CREBench's pairs, and models measured on them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leaderboard.crebench.copies import Folder, open_dataset
from leaderboard.crebench.labelling.grading import grade
from leaderboard.crebench.labelling.plan import LabelOptions, plan_labelling
from leaderboard.crebench.labelling.results import Report, report_of, save_label_files
from leaderboard.crebench.pairs import Objects, Pair, PairSelection
from leaderboard.crebench.predictions import Scorer
from leaderboard.crebench.votes import COLUMNS, vote_rows
from leaderboard.names import checked_name
from leaderboard.options import spread
from leaderboard.service.home import open_store
from leaderboard.tables import Tabular

if TYPE_CHECKING:
    import pandas


def load_pairs(
    subset: str = "human",
    objects: Objects = None,
    *,
    split: str | None = None,
    first: int | None = None,
    path: Folder = None,
    object: Objects = None,
) -> tuple[Pair, ...]:
    """Pairs with their labels, from the local copy at `path` or `LEADERBOARD_CREBENCH`, or the Hub.

    `subset` is "human" or "lvlm". `objects`, or `object`, is one, several, or None for all. No image is downloaded.
    """
    return open_dataset(path).select(PairSelection.named(subset, object or objects, split, first))


def pairs_frame(
    subset: str = "human",
    objects: Objects = None,
    *,
    split: str | None = None,
    first: int | None = None,
    path: Folder = None,
) -> "pandas.DataFrame":
    """A row for each vote, with the columns of `leaderboard pairs --csv`. The arguments are as in `load_pairs`."""
    import pandas

    pairs = load_pairs(subset, objects, split=split, first=first, path=path)
    return pandas.DataFrame(vote_rows(pairs), columns=COLUMNS)


def score_reward_model(
    file: Tabular | Scorer, *, objects: Objects = None, name: str | None = None, path: Folder = None
) -> Report:
    """Compare a reward model with the human labels. `path` is as in `load_pairs`.

    `file` is a table of per-image scores or per-pair choices, or a function from a PIL image to one score or four.
    With a `name`, the result is stored and joins the board.
    """
    name = None if name is None else checked_name(name)
    graded = grade(file, open_dataset(path), objects)
    return report_of(graded.keep(open_store(), name) if name else graded.result)


@spread
def label(
    model: str,
    *,
    options: LabelOptions,
    subset: str = "human",
    objects: Objects = None,
    split: str | None = None,
    first: int | None = None,
    save_labels: Folder = None,
    path: Folder = None,
) -> Report:
    """Have a vision model label pairs, without asking first. If the status is "incomplete", the same call resumes."""
    selection = PairSelection.named(subset, objects, split, first)
    plan = plan_labelling(open_store(), open_dataset(path), model, selection, options.on_own_machine())
    result = plan.run()
    if save_labels and result.summary.complete:
        save_label_files(result, Path(save_labels).expanduser())
    report = report_of(result, for_owner=True)
    return replace(report, warnings=(*report.warnings, *plan.findings))
