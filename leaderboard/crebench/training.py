"""Chosen and rejected images as a folder that `datasets.load_dataset` opens."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from leaderboard.crebench.dataset import Dataset, OnCount, Size
from leaderboard.crebench.pairs import REPO, SIDES, Dimension, Pair, Split
from leaderboard.crebench.selection import PairSelection
from leaderboard.crebench.sources import FileFacts, Unreachable
from leaderboard.errors import InputError
from leaderboard.files import write_atomic

_DOWNLOADS = 4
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


@dataclass(frozen=True)
class TrainingExport:
    """`pairs` are those that A or B won. An image's file is named by its checksum, so a split holds it once."""

    dataset: Dataset
    selection: PairSelection
    dimension: Dimension
    folder: Path
    pairs: Sequence[Pair]
    facts: dict[str, FileFacts]

    @classmethod
    def plan(cls, dataset: Dataset, selection: PairSelection, dimension: Dimension, folder: Path) -> "TrainingExport":
        card = folder / "README.md"
        ours = card.is_file() and _MARK.encode() in card.read_bytes()
        if folder.is_file() or (folder.is_dir() and any(folder.glob("[!.]*")) and not ours):
            raise InputError(f"{folder} holds other files. Name a new or empty folder, or an earlier export.")
        pairs = [pair for pair in selection.pairs(dataset) if pair.labels[dimension].majority in SIDES]
        if not pairs:
            raise InputError(f"None of these pairs has a winner in {dimension}. Choose others.")
        facts = dataset.facts([name for pair in pairs for name in pair.images])
        return cls(dataset, selection, dimension, folder, pairs, facts)

    @property
    def splits(self) -> dict[Split, list[Pair]]:
        groups = {split: [pair for pair in self.pairs if pair.split is split] for split in Split}
        return {split: pairs for split, pairs in groups.items() if pairs}

    def missing(self) -> dict[str, list[Path]]:
        """The files that are still to be written, under the name of an image that has their content."""
        paths = dict.fromkeys(
            (self.facts[name], self.folder / pair.split / self._file(name))
            for pair in self.pairs
            for name in pair.images
        )
        names = {facts: name for name, facts in reversed(self.facts.items())}
        missing: dict[str, list[Path]] = {}
        for facts, path in paths:
            if not path.is_file() or path.stat().st_size != facts.size:
                missing.setdefault(names[facts], []).append(path)
        return missing

    def download_bytes(self) -> int:
        return sum(self.facts[name].size for name in self.missing() if not self.dataset.source.held(name))

    def write(self, progress: OnCount) -> None:
        """The lists of pairs come last, so that a folder which opens is whole."""
        write_atomic(self.folder / "README.md", self._card())
        for split in Split:
            (self.folder / split / "metadata.jsonl").unlink(missing_ok=True)
        missing = self.missing()

        def fetch(name: str) -> None:
            content = self.dataset.image(name, Size.ORIGINAL)
            for path in missing[name]:
                write_atomic(path, content)

        with ThreadPoolExecutor(_DOWNLOADS) as pool:
            try:
                for done, _ in enumerate(pool.map(fetch, missing), 1):
                    progress(done, len(missing))
            except Unreachable as error:
                raise Unreachable(f"{error} The images so far are kept, and the same command resumes.") from error
            finally:
                pool.shutdown(cancel_futures=True)
        for split, pairs in self.splits.items():
            write_atomic(self.folder / split / "metadata.jsonl", "".join(map(self._row, pairs)))

    def _file(self, name: str) -> str:
        return f"{self.facts[name].checksum[:24]}.png"

    def _row(self, pair: Pair) -> str:
        label = pair.labels[self.dimension]
        side = SIDES.index(label.majority)
        row = {
            "chosen_file_name": self._file(pair.images[side]),
            "rejected_file_name": self._file(pair.images[1 - side]),
            "object": pair.object,
            "pair": pair.index,
            "dimension": self.dimension,
            "chosen_side": label.majority,
            "votes_for": label.support,
            "votes": len(label.votes),
        }
        return json.dumps(row) + "\n"

    def _card(self) -> str:
        return _CARD.format(
            splits="\n".join(f"  - split: {split}\n    path: {split}/*" for split in self.splits),
            dimension=self.dimension,
            mark=_MARK,
            pairs=self.selection.words,
            labelled_by=self.pairs[0].labelled_by,
            source=self.dataset.source.title,
            repo=REPO,
        )
