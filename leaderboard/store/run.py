"""One stored run, as it is read."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leaderboard.calls import Replies, Terms
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import Score
from leaderboard.creation.prompts import Prompts
from leaderboard.store import codec
from leaderboard.store.derive import scored_replies
from leaderboard.store.records import Entry, Results, RunInfo, Source, Summary
from leaderboard.store.replies import read_replies, read_terms

READABLE_TO_RANK = 0.98


@dataclass(frozen=True)
class Run:
    """A run's two small files, with access to the large ones. `derived` stands in for an outdated results.json."""

    folder: Path
    info: RunInfo
    summary: Summary
    derived: Results | None = dataclasses.field(default=None, repr=False)

    @property
    def id(self) -> str:
        return self.info.id

    @property
    def status(self) -> str:
        return "complete" if self.summary.complete else "incomplete"

    @property
    def readable_enough(self) -> bool:
        return self.summary.calls - self.summary.unreadable >= READABLE_TO_RANK * self.summary.calls

    @property
    def unranked(self) -> str | None:
        """Why the run takes no rank, in a word or two."""
        if self.info.source is Source.IMPORTED:
            return "self-reported"
        if self.summary.foreign:
            return "another judge answered"
        if not self.summary.complete:
            return "incomplete"
        if self.info.cases < self.info.protocol.table.size:
            return "partial"
        if not self.readable_enough:
            return "too many failed calls"
        if self.info.flags and self.info.owner and not self.info.listing.approved:
            return "awaiting review"
        return None

    @property
    def precedence(self) -> tuple[object, ...]:
        """Of the runs that share a slot and a name, a board shows the one for which this is highest."""
        return self.unranked is None, self.summary.complete, self.info.created

    @property
    def scored(self) -> bool:
        return self.summary.scores[OVERALL].reward.value is not None

    @cached_property
    def task_scores(self) -> Mapping[str, Score]:
        return self.results().tasks

    @property
    def warnings(self) -> list[str]:
        stopped = [self.summary.stopped] if self.summary.stopped else []
        return [*stopped, *self.info.warnings, *self.info.flags, *self.summary.notes]

    def prompts(self) -> Prompts:
        return codec.read(Prompts, self.folder / "prompts.json")

    def replies(self, keys: Collection[str] | None = None) -> Replies:
        """Those that the scores rest on."""
        return scored_replies(self.info, read_replies(self.folder, keys), self.terms())

    def terms(self) -> Terms:
        return read_terms(self.folder)

    def results(self) -> Results:
        return self.derived or codec.read(Results, self.folder / "results.json")

    def entries(self, index: int | None = None) -> list[Entry]:
        """All entries, or the one with this index, which spares decoding the others."""
        path = self.folder / "cases.jsonl"
        start = b"{" if index is None else b'{"index":%d,' % index
        try:
            with path.open("rb", buffering=1 << 18) as file:
                entries = [codec.decode(Entry, line) for line in file if line.startswith(start)]
        except (OSError, ValueError) as error:
            raise codec.damaged(path) from error
        if len(entries) != (self.info.cases if index is None else 1):
            raise codec.damaged(path)
        return entries

    def as_json(self) -> dict[str, object]:
        """What `leaderboard score --json` prints."""
        scores = {name: score.as_json() for name, score in self.summary.scores.items()}
        return {
            "run": self.id,
            "name": self.info.name,
            "status": self.status,
            "source": self.info.source.value,
            "board": self.info.protocol.board,
            "protocol": self.info.protocol.words,
            "sample": self.info.protocol.is_sample,
            "input_mode": self.info.input_mode.value,
            "describer": self.info.describer or None,
            "unranked": self.unranked,
            "served": list(self.summary.served),
            "warnings": self.warnings,
            "calls": {"total": self.summary.calls, "pending": self.summary.pending, "failed": self.summary.unreadable},
            "usage": dataclasses.asdict(self.summary.usage),
            "overall": scores.pop(OVERALL),
            "categories": scores,
            "tasks": {name: score.as_json() for name, score in self.task_scores.items()},
        }
