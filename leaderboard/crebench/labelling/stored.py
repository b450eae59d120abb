"""Models' results on CREBench: one folder each, under the home folder's labellings/.

These classes are the stored format. A new field needs a default, and anything more needs a new format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from leaderboard.crebench.alignment import Figures, published
from leaderboard.crebench.pairs import ALL, OBJECTS, Answers, Dimension, PairSelection
from leaderboard.files import digest
from leaderboard.jobs import READABLE_TO_RANK, Job, JobKind, Listing, Usage, codec
from leaderboard.jobs.codec import FORMAT
from leaderboard.llm import Price
from leaderboard.stats.intervals import Estimate

RATERS = "One rater against the rest"
_LABELS = "labels.json"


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
    choices: Answers
    keys: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelLabels:
    """labels.json."""

    pairs: tuple[PairLabels, ...]
    format: int = FORMAT


@dataclass(frozen=True)
class Labelling(Job[LabellingInfo, LabellingSummary]):
    kind = JobKind(
        "CREBench result",
        "labellings/*",
        "labelling.json",
        "summary.json",
        pool="labels",
        repair="Run the same model again",
        listed=True,
    )
    info_type = LabellingInfo
    summary_type = LabellingSummary

    @classmethod
    def reserved_names(cls) -> Sequence[str]:
        return [*{row["rater"] for row in published()}, RATERS]

    @property
    def model(self) -> str:
        return self.info.labeller.model if self.info.labeller else ""

    def keys(self) -> set[str]:
        return {key for pair in self.labels().values() for key in pair.keys}

    @property
    def content(self) -> str:
        return digest([pair.choices for pair in self.labels().values()]) if self.summary.labelled else self.id

    def is_listed(self, public: bool) -> bool:
        """A public host also shows what its operator made on the command line."""
        listing = self.info.listing
        return not listing.hidden and (listing.public or not (public and self.info.owner))

    @property
    def unranked(self) -> str | None:
        return self.unranked_on(ALL)

    def unranked_on(self, scope: str) -> str | None:
        """Why it takes no rank, among all objects or on one."""
        selection, summary = self.info.selection, self.summary
        if self.info.method is Method.UPLOADED:
            return "self-reported"
        if not summary.complete:
            return "incomplete"
        if summary.calls - summary.unreadable < READABLE_TO_RANK * summary.calls:
            return "too many failed calls"
        if selection.first or (scope == ALL and selection.objects != OBJECTS):
            return "partial"
        return None

    @property
    def warnings(self) -> list[str]:
        return list(self.summary.warnings)

    def labels(self) -> dict[tuple[str, int], PairLabels]:
        return {(pair.object, pair.index): pair for pair in self.read(ModelLabels, self.folder / _LABELS).pairs}


def write_labels(folder: Path, summary: LabellingSummary, labels: Sequence[PairLabels]) -> None:
    """Only the holder of the result's lock may."""
    codec.write(folder / _LABELS, ModelLabels(tuple(labels)))
    codec.write(folder / Labelling.kind.summary, summary)
