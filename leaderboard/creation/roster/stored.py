"""A stored roster. Its replies lie with its generations and runs, so it says only how far those have got."""

from dataclasses import dataclass

from leaderboard.creation.runs.records import JudgedInfo, JudgedJob
from leaderboard.jobs import JobKind, Usage
from leaderboard.jobs.codec import FORMAT


@dataclass(frozen=True)
class Order:
    """All that the page asks for, and needs to resume. `address` is the models', and empty for the Hub's router."""

    models: tuple[str, ...]
    address: str = ""
    per_task: int | None = None
    publish: bool = False


@dataclass(frozen=True)
class RosterInfo(JudgedInfo):
    """roster.json. One without an `order` came from a command, which resumes it."""

    names: tuple[str, ...]
    defaults: tuple[str, ...]
    order: Order | None = None
    format: int = FORMAT


@dataclass(frozen=True)
class Outcome:
    """What became of one model. `stopped` says why it has no complete run, and `unlisted` why that is on no board."""

    name: str
    run: str = ""
    stopped: str | None = "Not started."
    unlisted: str = ""


@dataclass(frozen=True)
class Outcomes:
    """outcome.json. `doing` names the step that was begun last."""

    models: tuple[Outcome, ...]
    usage: Usage
    doing: str = ""
    format: int = FORMAT

    @property
    def complete(self) -> bool:
        return not self.stopped

    @property
    def stopped(self) -> str | None:
        return next(filter(None, (model.stopped for model in self.models)), None)


@dataclass(frozen=True)
class Roster(JudgedJob[RosterInfo, Outcomes]):
    kind = JobKind("roster", "rosters/*", "roster.json", "outcome.json", repair="Start it again")
    info_type = RosterInfo
    summary_type = Outcomes

    def check_inputs(self) -> None:
        self.prompts()
