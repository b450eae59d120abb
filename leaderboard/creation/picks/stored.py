"""A stored pick."""

from dataclasses import dataclass

from leaderboard.creation.runs.records import Entry, JudgedInfo, JudgedJob, RunInfo
from leaderboard.creation.runs.run import VERDICTS
from leaderboard.jobs import JobKind, Usage
from leaderboard.jobs.codec import FORMAT
from leaderboard.stats.intervals import Estimate
from leaderboard.stats.stopping import Look


@dataclass(frozen=True)
class PickInfo(JudgedInfo):
    """pick.json. Each candidate is described as its full run would be. `waves` are the cases judged after each."""

    within: float
    waves: tuple[int, ...]
    candidates: tuple[RunInfo, ...]
    warnings: tuple[str, ...] = ()
    format: int = FORMAT

    @property
    def defaults(self) -> tuple[str, ...] | None:
        return self.candidates[0].defaults

    @property
    def cases(self) -> int:
        return self.waves[-1]


@dataclass(frozen=True)
class PickOutcome:
    """outcome.json, derived from the replies. `rewards` has each candidate's, on the cases it was judged on.

    `calls` are those that the pick has a reply to, and `full_calls` those that full runs of all candidates take.
    """

    looks: tuple[Look, ...]
    rewards: tuple[Estimate, ...]
    calls: int
    full_calls: int
    usage: Usage
    notes: tuple[str, ...] = ()
    stopped: str | None = None
    format: int = FORMAT
    length_caution: str = ""

    @property
    def complete(self) -> bool:
        return bool(self.looks) and len(self.looks[-1].still_in) == 1


@dataclass(frozen=True)
class Pick(JudgedJob[PickInfo, PickOutcome]):
    kind = JobKind(
        "pick", "picks/*", "pick.json", "outcome.json", pool=VERDICTS, repair="Pick among the same files again"
    )
    info_type = PickInfo
    summary_type = PickOutcome

    @property
    def model(self) -> str:
        return self.info.protocol.judge

    @property
    def warnings(self) -> list[str]:
        return [*self.info.warnings, *self.summary.notes]

    @property
    def winner(self) -> int | None:
        """Its place among the candidates."""
        return self.summary.looks[-1].leader if self.summary.complete else None

    def check_inputs(self) -> None:
        self.prompts()
        self.entries()

    def entries(self) -> tuple[tuple[Entry, ...], ...]:
        """Each candidate's, with the calls of a full run."""
        return tuple(map(self.entries_of, range(len(self.info.candidates))))

    def entries_of(self, candidate: int) -> tuple[Entry, ...]:
        return tuple(self.read_entries(f"cases-{candidate}.jsonl", self.info.candidates[candidate].cases))
