"""Labels as a tidy table."""

from collections.abc import Iterable, Iterator

from leaderboard.crebench.pairs import Pair
from leaderboard.tables import csv_text

COLUMNS = ("subset", "object", "pair", "dimension", "rater", "vote", "majority", "labelled_by", "image_a", "image_b")


def tidy_rows(pairs: Iterable[Pair]) -> Iterator[tuple[str | int, ...]]:
    """One row for each vote, of plain text and numbers."""
    for pair in pairs:
        about, images = (pair.subset.value, pair.object, pair.index), pair.images
        for dimension, label in pair.labels.items():
            majority = label.majority.value
            for rater, vote in enumerate(label.votes, 1):
                yield *about, dimension.value, rater, vote.value, majority, pair.labelled_by, *images


def tidy_csv(pairs: Iterable[Pair]) -> str:
    return csv_text(COLUMNS, tidy_rows(pairs))
