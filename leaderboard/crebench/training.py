"""Chosen and rejected images as a folder that `datasets.load_dataset` opens."""

import json
from pathlib import Path

from leaderboard.crebench.dataset import Dataset, Unreachable, in_parallel
from leaderboard.crebench.pairs import REPO, SIDES, Dimension, Pair, PairSelection, Split
from leaderboard.errors import InputError
from leaderboard.files import write_atomic

_MARK = "Exported by creativity-leaderboard."
_CARD = """---
license: cc-by-4.0
configs:
- config_name: default
  data_files:
{splits}
---
# CREBench: chosen and rejected images for {dimension}

{mark} Pairs: {pairs}. Labelled by {labelled_by}. Source: {source}.
Pairs in which neither image won are left out.

[CREBench](https://huggingface.co/datasets/{repo}) is by Jiyeon Han, Ali Mahdavi-Amiri, Hao Zhang and Haedong Jeong
(“CREward”, CVPR 2026), under CC BY 4.0.
"""


class TrainingExport:
    """`splits` hold the pairs that A or B won. An image's file is named by its checksum, so a split holds it once."""

    def __init__(self, dataset: Dataset, selection: PairSelection, dimension: Dimension, folder: Path) -> None:
        card = folder / "README.md"
        ours = card.is_file() and _MARK.encode() in card.read_bytes()
        if folder.is_file() or (folder.is_dir() and any(folder.glob("[!.]*")) and not ours):
            raise InputError(f"{folder} holds other files. Name a new or empty folder, or an earlier export.")
        self._dataset, self._selection, self._dimension, self._folder = dataset, selection, dimension, folder
        self.splits: dict[Split, list[Pair]] = {}
        # The files that are still to be written, each with an image that has its content.
        self._missing: dict[Path, str] = {}
        for pair in dataset.select(selection):
            if pair.labels[dimension].majority in SIDES:
                self.splits.setdefault(pair.split, []).append(pair)
                for name in pair.images:
                    path = folder / pair.split / self._file(name)
                    if not path.is_file() or path.stat().st_size != dataset.facts(name).size:
                        self._missing.setdefault(path, name)
        if not self.splits:
            raise InputError(f"None of these pairs has a winner in {dimension}. Choose others.")

    def download_bytes(self) -> int:
        return self._dataset.to_download(self._missing.values())

    def write(self) -> None:
        """The lists of pairs come last, so that a folder which opens is whole."""
        card = _CARD.format(
            splits="\n".join(f"  - split: {split}\n    path: {split}/*" for split in self.splits),
            dimension=self._dimension,
            mark=_MARK,
            pairs=self._selection.words,
            labelled_by=self._selection.subset.labelled_by,
            source=self._dataset.title,
            repo=REPO,
        )
        write_atomic(self._folder / "README.md", card)
        for split in Split:
            (self._folder / split / "metadata.jsonl").unlink(missing_ok=True)

        def copy(path: Path) -> None:
            write_atomic(path, self._dataset.image_file(self._missing[path]).read_bytes())

        try:
            list(in_parallel(copy, self._missing, "Copying images"))
        except Unreachable as error:
            raise Unreachable(f"{error.cause} The images so far are kept, and the same command resumes.") from error
        for split, pairs in self.splits.items():
            write_atomic(self._folder / split / "metadata.jsonl", "".join(map(self._row, pairs)))

    def _file(self, name: str) -> str:
        return f"{self._dataset.facts(name).checksum[:24]}.png"

    def _row(self, pair: Pair) -> str:
        label = pair.labels[self._dimension]
        side = SIDES.index(label.majority)
        row = {
            "chosen_file_name": self._file(pair.images[side]),
            "rejected_file_name": self._file(pair.images[1 - side]),
            "object": pair.object,
            "pair": pair.index,
            "dimension": self._dimension,
            "chosen_side": label.majority,
            "votes_for": label.support,
            "votes": len(label.votes),
        }
        return json.dumps(row) + "\n"
