"""Why a run's cases were lost, as a model tagged them: one folder a model, under the run's reasons/.

A folder holds that model's replies, as a run's holds its judge's, and tags.json, which is derived from them.
"""

import contextlib
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Self

from leaderboard.creation.runs.records import RunInfo
from leaderboard.creation.runs.run import Run
from leaderboard.files import digest
from leaderboard.jobs import BasicInfo, Job, JobKind, Listing, Usage, codec
from leaderboard.jobs.codec import FORMAT


class Reason(StrEnum):
    MISREAD_THE_IMAGE = "misread_the_image"
    INVENTED_DETAILS = "invented_details"
    MISSED_A_REQUIREMENT = "missed_a_requirement"
    WRONG_ROLE_OR_TONE = "wrong_role_or_tone"
    TOO_SHALLOW = "too_shallow"
    UNORIGINAL = "unoriginal"
    BADLY_ORGANISED = "badly_organised"
    OTHER = "other"

    @property
    def words(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class Tag:
    """`quotation` is in the judge's own words."""

    reason: Reason
    quotation: str


@dataclass(frozen=True)
class TaggedCase:
    """A lost case that the model has read. Its tags hold only while the case keeps these `verdicts`.

    The quotations call the run's answer `model_side`: A or B.
    """

    index: int
    verdicts: tuple[int | None, ...]
    model_side: str
    tags: tuple[Tag, ...]


@dataclass(frozen=True)
class Tagging:
    """tags.json. It holds while the run has this `judging`. `stopped` says why its calls stopped early."""

    model: str
    cases: tuple[TaggedCase, ...]
    updated: datetime
    usage: Usage
    judging: str
    stopped: str | None = None
    format: int = FORMAT

    @property
    def complete(self) -> bool:
        return self.stopped is None


@dataclass(frozen=True)
class TaggingJob(Job[BasicInfo, Tagging]):
    """One model's reading of one run. Its owner and its name are the run's."""

    kind = JobKind(
        "tagging",
        "runs/*/reasons/*",
        summary="tags.json",
        pool="tags",
        repair="Ask for its reasons again",
        in_quota=False,
    )

    @classmethod
    def load(cls, folder: Path) -> Self:
        run = Run.read(RunInfo, folder.parents[1] / Run.kind.marker)
        tagging = cls.read(Tagging, folder / cls.kind.summary)
        return cls(folder, tagging_info(run, tagging.model), tagging)

    @property
    def run_id(self) -> str:
        return self.folder.parents[1].name

    @property
    def model(self) -> str:
        return self.summary.model


def tagging_info(run: RunInfo, model: str) -> BasicInfo:
    return BasicInfo(f"{run.id}-{digest(model, length=12)}", Listing(run.name), run.owner, run.created)


def judging_of(run: Run) -> str:
    """It changes when other replies take the place of the judge's, as when the run is judged afresh."""
    terms = run.log.terms()
    return digest(terms.since, terms.address, length=12)


def stored_taggings(run: Run) -> list[Tagging]:
    """Newest first. One that is damaged is left out: asking for reasons again derives it anew, for nothing."""
    found = []
    for path in run.folder.glob("reasons/*/tags.json"):
        with contextlib.suppress(codec.Damaged):
            found.append(codec.read(Tagging, path))
    found.sort(key=lambda tagging: tagging.updated, reverse=True)
    # One with no case is a failed start, such as a mistyped model, and matters only while it is the latest.
    kept = [tagging for tagging in found if tagging.cases or tagging is found[0]]
    return [one if one.judging == judging_of(run) else replace(one, cases=()) for one in kept]
