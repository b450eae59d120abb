"""Why a run's cases were lost, as a model tagged them: one folder a model, under the run's reasons/.

A folder holds that model's replies, as a run's holds its judge's, and tags.json, which is derived from them.
"""

import contextlib
import dataclasses
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path

from leaderboard.calls import Usage
from leaderboard.files import digest
from leaderboard.store import codec
from leaderboard.store.records import FORMAT
from leaderboard.store.run import Run
from leaderboard.store.shelves import ReplyFolder
from leaderboard.store.store import Store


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


def job_name(run_id: str) -> str:
    """The name of the job that tags a run's cases, and of its lock."""
    return f"{run_id}-reasons"


def judging_of(run: Run) -> str:
    """It changes when other replies take the place of the judge's, as when the run is judged afresh."""
    terms = run.terms()
    return digest(terms.since, terms.address, length=12)


def reason_shelf(store: Store, run: Run, model: str) -> ReplyFolder:
    """It reuses the model's replies about the owner's other runs."""

    def neighbours() -> list[ReplyFolder]:
        owned = (other for other in store.scan().runs if other.info.owner == run.info.owner)
        return [store.shelf(_folder(other, model), job_name(other.id)) for other in owned]

    return store.shelf(_folder(run, model), job_name(run.id), neighbours)


def write_tagging(run: Run, tagging: Tagging) -> None:
    """Only the holder of the shelf's lock may write."""
    codec.write(_folder(run, tagging.model) / "tags.json", tagging)


def stored_taggings(run: Run) -> list[Tagging]:
    """Newest first. One that is damaged is left out: asking for reasons again derives it anew, for nothing."""
    found = []
    for path in run.folder.glob("reasons/*/tags.json"):
        with contextlib.suppress(codec.DamagedRun):
            found.append(codec.read(Tagging, path))
    found.sort(key=lambda tagging: tagging.updated, reverse=True)
    # One with no case is a failed start, such as a mistyped model, and matters only while it is the latest.
    kept = [tagging for tagging in found if tagging.cases or tagging is found[0]]
    return [one if one.judging == judging_of(run) else dataclasses.replace(one, cases=()) for one in kept]


def _folder(run: Run, model: str) -> Path:
    return run.folder / "reasons" / digest(model, length=12)
