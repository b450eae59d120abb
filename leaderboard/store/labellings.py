"""Models' results on CREBench: one folder each, under the home folder's labellings/.

These classes are the stored format. A new field needs a default, and anything more needs a new format.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TypeVar, cast

from leaderboard.calls import Replies, Usage
from leaderboard.crebench.alignment import Figures
from leaderboard.crebench.pairs import Choice, Dimension
from leaderboard.crebench.selection import PairSelection
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.llm import Price
from leaderboard.stats.intervals import Estimate
from leaderboard.store import codec
from leaderboard.store.records import FORMAT, ID, Listing
from leaderboard.store.shelves import ReplyFolder
from leaderboard.store.store import Store

_INFO, _SUMMARY, _LABELS = "labelling.json", "summary.json", "labels.json"

T = TypeVar("T")


class Method(StrEnum):
    """How the labels came about. CREBench's own are public, so a file of labels proves nothing."""

    ASKED = "asked"
    SCORER = "scorer"
    UPLOADED = "uploaded"


@dataclass(frozen=True)
class Labeller:
    """A model that is asked, and all else that its replies depend on.

    `server` has no credentials. `checkpoint` tells apart the weights that one name and address have served.
    """

    model: str
    server: str
    prompt: str
    checkpoint: str = ""
    reasoning_effort: str | None = None


@dataclass(frozen=True)
class LabellingInfo:
    """labelling.json. `dataset` names the copy of CREBench. `price` is the one that its owner gave, if any."""

    id: str
    listing: Listing
    owner: str
    method: Method
    selection: PairSelection
    dataset: str
    created: datetime
    labeller: Labeller | None = None
    price: Price | None = None
    format: int = FORMAT

    @property
    def name(self) -> str:
        return self.listing.name


@dataclass(frozen=True)
class OrderEffects:
    """The share of pairs whose two orders disagree, and of the choices for A or B that went to the first image."""

    disagreement: Estimate
    first_image: Estimate


@dataclass(frozen=True)
class LabellingSummary:
    """summary.json: all that the board needs.

    `references` has a digest of each object's own labels, and `raters` the agreement among those who gave them.
    """

    figures: Figures
    raters: Figures
    references: Mapping[str, str]
    labelled: int
    warnings: tuple[str, ...] = ()
    orders: Mapping[Dimension, OrderEffects] = field(default_factory=dict)
    calls: int = 0
    pending: int = 0
    unreadable: int = 0
    usage: Usage = field(default_factory=Usage)
    stopped: str | None = None
    format: int = FORMAT

    @property
    def complete(self) -> bool:
        return not self.pending


@dataclass(frozen=True)
class PairLabels:
    """`keys` are those of the requests that show A first and B first. A pair that has no label has no `choices`."""

    object: str
    index: int
    choices: Mapping[Dimension, Choice]
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelLabels:
    """labels.json."""

    pairs: tuple[PairLabels, ...]
    format: int = FORMAT


@dataclass(frozen=True)
class Labelling:
    """A result's two small files, with access to the large ones."""

    shelf: ReplyFolder
    info: LabellingInfo
    summary: LabellingSummary

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def folder(self) -> Path:
        return self.shelf.path

    @property
    def status(self) -> str:
        return "complete" if self.summary.complete else "incomplete"

    @property
    def warnings(self) -> tuple[str, ...]:
        return *filter(None, [self.summary.stopped]), *self.summary.warnings

    def labels(self) -> dict[tuple[str, int], PairLabels]:
        return {(pair.object, pair.index): pair for pair in _read(ModelLabels, self.folder / _LABELS).pairs}

    def replies(self, keys: tuple[str, ...] | None = None) -> Replies:
        return self.shelf.read(keys)


class Labellings:
    """Whoever writes a result's labels holds the lock of its id."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._root = store.home / "labellings"

    def exists(self, result: str) -> bool:
        return bool(ID.fullmatch(result)) and (self._root / result / _INFO).exists()

    def get(self, result: str) -> Labelling:
        if not self.exists(result):
            raise InputError(f"There is no CREBench result “{result[:40]}” here. It may have been deleted.")
        folder = self._root / result
        info, summary = _read(LabellingInfo, folder / _INFO), _read(LabellingSummary, folder / _SUMMARY)
        return Labelling(self.shelf(result, info.owner), info, summary)

    def intact(self, result: str) -> Labelling | None:
        """None for a result that is absent or damaged, and can be written afresh."""
        with contextlib.suppress(InputError, codec.DamagedRun):
            return self.get(result)
        return None

    def all(self) -> list[Labelling]:
        """Those that open, newest first."""
        found = []
        for folder in self._root.glob("*"):
            with contextlib.suppress(LeaderboardError):
                found.append(self.get(folder.name))
        return sorted(found, key=lambda one: one.info.created, reverse=True)

    def shelf(self, result: str, owner: str) -> ReplyFolder:
        def neighbours() -> list[ReplyFolder]:
            return [other.shelf for other in self.all() if other.info.labeller and other.info.owner == owner]

        return self.store.shelf(self._root / result, result, neighbours)

    def write_labels(self, result: str, summary: LabellingSummary, labels: ModelLabels) -> None:
        codec.write(self._root / result / _LABELS, labels)
        codec.write(self._root / result / _SUMMARY, summary)

    def write_info(self, info: LabellingInfo) -> None:
        """After the labels, as the mark of a result. A stored one keeps its date, and what was published of it."""
        with self.store.lock("listings"):
            if stored := self.intact(info.id):
                old, new = stored.info.listing, info.listing
                listing = old if old.public else dataclasses.replace(old, name=new.name, url=new.url or old.url)
                info = dataclasses.replace(info, listing=listing, created=stored.info.created)
            codec.write(self._root / info.id / _INFO, info)

    def relist(self, info: LabellingInfo, listing: Listing) -> None:
        """Only the holder of the lock on listings may."""
        codec.write(self._root / info.id / _INFO, dataclasses.replace(info, listing=listing))


def _read(kind: type[T], path: Path) -> T:
    """A small file is decoded again only when it has changed."""
    try:
        if kind is ModelLabels:
            return codec.read(kind, path)
        status = path.stat()
        return cast(T, _decoded(cast(type, kind), path, (status.st_ino, status.st_mtime_ns, status.st_size)))
    except (OSError, codec.DamagedRun) as error:
        raise codec.DamagedRun(
            f"CREBench result {path.parent.name} is damaged: its {path.name} cannot be read. "
            "Run the same model again to repair it, which pays only for replies that were lost."
        ) from error


@functools.lru_cache(1024)
def _decoded(kind: type, path: Path, stamp: tuple[int, ...]) -> object:
    return codec.read(kind, path)
