"""CREBench (Han, Mahdavi-Amiri, Zhang and Jeong, CC BY 4.0): pairs of images, and which is more creative."""

import os

from leaderboard.crebench.pairs import Pair
from leaderboard.crebench.selection import Objects, PairSelection

__all__ = ["load_pairs"]


def load_pairs(
    subset: str, object: Objects = None, *, split: str | None = None, path: str | os.PathLike[str] | None = None
) -> tuple[Pair, ...]:
    """Pairs with their labels, from the local copy at `path` or `LEADERBOARD_CREBENCH`, or the Hub.

    `subset` is "human" or "lvlm". `object` is one, several, or None for all. No image is downloaded.
    """
    # Imported late, so that importing the package does not load Pillow.
    from leaderboard.crebench.dataset import open_dataset

    return PairSelection.named(subset, object, split).pairs(open_dataset(path))
