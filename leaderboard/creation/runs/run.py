"""One stored run."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import pydantic_core

from leaderboard.creation.cases import OVERALL, name_ending, task_categories
from leaderboard.creation.metrics import Metric, Score, verdicts_by_length
from leaderboard.creation.origin import GeneratedHere
from leaderboard.creation.protocol import RECORDED_JUDGE
from leaderboard.creation.published import published_models
from leaderboard.creation.runs.records import Entry, JudgedJob, Results, RunInfo, Source, Summary
from leaderboard.creation.runs.scoring import RULES, derive, scored_replies
from leaderboard.jobs import INTERRUPTED, READABLE_TO_RANK, JobKind, Replies, Store, Usage, codec
from leaderboard.jobs.log import ReplyLog
from leaderboard.stats import grouped
from leaderboard.stats.intervals import Estimate, as_json
from leaderboard.stats.length import Verdicts

VERDICTS = "verdicts"
OTHER_JUDGE = "another judge answered"
# The error messages in a file of answers are a provider's words too.
_QUOTED_ERRORS = re.compile(r"(?<=an error message stands in place of the answer): .*", re.DOTALL)
_OUTSIDER = (
    "Another model answered under this judge’s name for the other runs of its board, so this run takes no rank. "
    "Score it again with its judge’s own name (--judge, with --served-as NAME for a deployment)."
)
_MISSING = "Some of this run’s replies are missing from disk. Resuming pays only for those."
SHEETS = "ratings-*.json"
RATINGS_LOCK = "ratings"


class _ByCase(NamedTuple):
    verdicts: Verdicts
    scopes: dict[str, list[int]]
    lengths: dict[int, int]


@dataclass(frozen=True)
class CallCounts:
    total: int
    pending: int
    failed: int


@dataclass(frozen=True)
class Result:
    """`unranked` says why the run takes no rank, if it takes none."""

    run: str
    name: str
    step: int | None
    status: str
    source: str
    board: str
    protocol: str
    sample: bool
    input_mode: str
    describer: str | None
    unranked: str | None
    served: tuple[str, ...]
    provider: str | None
    generated: GeneratedHere | None
    warnings: tuple[str, ...]
    calls: CallCounts
    usage: Usage
    overall: Score
    categories: Mapping[str, Score]
    tasks: Mapping[str, Score]

    def metrics(self) -> dict[str, float]:
        """Flat, for a tracker: "reward", "reward_low", "reward/LW" and so on. Unknown figures are left out."""
        found: dict[str, float | None] = {"cases": self.overall.cases, "failed_calls": self.calls.failed}
        found |= {"pending_calls": self.calls.pending, "cost": self.usage.cost}
        # The figures of a run that stopped early would be a wrong point on a tracker's curve.
        for metric in Metric if self.status == "complete" else ():
            figure = self.overall.of(metric)
            found[metric.value] = figure.value
            found |= zip((f"{metric}_low", f"{metric}_high"), figure.interval or (), strict=False)
            found |= {f"{metric}/{name}": score.of(metric).value for name, score in self.categories.items()}
        return {name: float(value) for name, value in found.items() if value is not None}


@dataclass(frozen=True)
class Run(JudgedJob[RunInfo, Summary]):
    """`derived` stands in for an outdated results.json.

    A run is an `outsider` if its judge's name stood for another model than for its board's runs. Only the board knows.
    """

    kind = JobKind(
        "run", "runs/*", "run.json", "summary.json", pool=VERDICTS, repair="Score the same answers again", listed=True
    )
    info_type = RunInfo
    summary_type = Summary

    derived: Results | None = field(default=None, repr=False)
    outsider: bool = False

    @classmethod
    def load(cls, folder: Path) -> Self:
        run = super().load(folder)
        if OVERALL not in run.summary.scores:
            raise cls.damaged(folder / "summary.json")
        return run

    @classmethod
    def reserved_names(cls) -> Sequence[str]:
        return [model.name for model in published_models()]

    def check_inputs(self) -> None:
        self.entries()
        self.prompts()

    def up_to_date(self, busy: Callable[[], bool]) -> Self:
        # In this order, a merge in between shows in one of the two.
        unmerged, size = self.log.unmerged(), self.log.merged_size()
        if self.summary.rules == RULES and (not (unmerged or size != self.summary.replies_bytes) or busy()):
            return self
        cause = INTERRUPTED if unmerged else self.summary.stopped
        summary, results = derive(self.info, self.entries(), self.log.stored(), self.log.terms(), cause)
        if cause != INTERRUPTED and summary.pending - summary.foreign > self.summary.pending:
            summary = replace(summary, stopped=_MISSING)
        return replace(self, summary=replace(summary, replies_bytes=size), derived=results)

    @property
    def unsaved(self) -> bool:
        return self.derived is not None

    def save_derived(self) -> None:
        if self.log.unmerged():
            self.log.merge(self.log.stored())
        _write(self.log, self.summary, self.results())

    @property
    def model(self) -> str:
        judge = self.info.protocol.judge
        return judge if self.info.source is Source.JUDGED and judge != RECORDED_JUDGE else ""

    def asked(self, model: str) -> bool:
        return super().asked(model) or (bool(self.model) and self.summary.served == (model,))

    def keys(self) -> set[str]:
        return {call.key for entry in self.entries() for call in entry.calls}

    @property
    def content(self) -> str:
        return self.info.answers_digest

    @property
    def board(self) -> str:
        return self.info.protocol.board

    @property
    def slot(self) -> object:
        return self.info.slot, self.info.listing.step

    def answers_to(self, start: str) -> bool:
        """Whether that is the start of its id, or of the one that a paper cites it by."""
        return bool(start) and (self.id.startswith(start) or self.info.cited_as.startswith(start))

    def is_listed(self, public: bool) -> bool:
        listing = self.info.listing
        return not (listing.hidden or self.info.is_replicate) and (listing.public or not (public or self.info.owner))

    @property
    def readable_enough(self) -> bool:
        return self.summary.calls - self.summary.unreadable >= READABLE_TO_RANK * self.summary.calls

    @property
    def unranked(self) -> str | None:
        """Why the run takes no rank, in a word or two."""
        if self.info.source is Source.IMPORTED:
            return "self-reported"
        if self.summary.foreign or self.outsider:
            return OTHER_JUDGE
        if not self.summary.complete:
            return "incomplete"
        if self.info.is_replicate:
            return "replicate"
        if self.info.cases < self.info.protocol.table.size:
            return "partial"
        if self.info.too_many_errors:
            return "too many error messages"
        if not self.readable_enough:
            return "too many failed calls"
        if self.info.flags and self.info.owner and not self.info.listing.approved:
            return "awaiting review"
        return None

    @property
    def precedence(self) -> tuple[object, ...]:
        """Of the runs that share a slot and a name, a board shows the one for which this is highest."""
        return self.unranked is None, self.summary.complete, self.info.listing.step or 0, self.info.created

    @property
    def reward(self) -> Estimate:
        return self.summary.scores[OVERALL].reward

    @property
    def scored(self) -> bool:
        return self.reward.value is not None

    @property
    def sound(self) -> bool:
        """Whether its figures stand for all of its cases."""
        return self.summary.complete and self.readable_enough and self.scored

    @cached_property
    def task_scores(self) -> Mapping[str, Score]:
        return self.results().tasks

    @property
    def verdicts(self) -> Verdicts:
        return self._by_case.verdicts

    @property
    def scopes(self) -> dict[str, list[int]]:
        """The cases of each task and category."""
        return self._by_case.scopes

    def tokens(self, scope: str) -> float | None:
        """The mean length of its answers in a task or a category."""
        lengths = self._by_case.lengths
        own = [lengths[index] for index in self.scopes.get(scope, ()) if index in lengths]
        return fmean(own) if own else None

    @cached_property
    def _by_case(self) -> _ByCase:
        """A board reads this for each of its runs, as plain JSON for speed. A damaged file only leaves it empty."""
        try:
            content = codec.encode(self.derived) if self.derived else (self.folder / "results.json").read_bytes()
            cases, usual = pydantic_core.from_json(content)["cases"], task_categories()
            tasks = grouped((one["task"], one["index"]) for one in cases)
            categories = grouped((one.get("category") or usual.get(one["task"], ""), one["index"]) for one in cases)
            lengths = {one["index"]: one.get("length", 0) for one in cases if one.get("answered", True)}
            return _ByCase(verdicts_by_length(cases), tasks | categories, lengths)
        except (OSError, ValueError, LookupError, TypeError):
            return _ByCase(verdicts_by_length([]), {}, {})

    @property
    def warnings(self) -> list[str]:
        return without_errors(self._findings)

    @property
    def own_warnings(self) -> list[str]:
        return [*filter(None, [self.summary.stopped]), *self._findings]

    @property
    def _findings(self) -> list[str]:
        return [*self.info.warnings, *self.info.flags, *self.notes]

    @property
    def notes(self) -> list[str]:
        """What its judging showed."""
        return [*self.summary.notes, *([_OUTSIDER] if self.outsider else [])]

    def replies(self, keys: Collection[str] | None = None) -> Replies:
        """Those that the scores rest on."""
        return scored_replies(self.info, self.log.stored(keys), self.log.terms())

    def results(self) -> Results:
        path = self.folder / "results.json"
        try:
            return self.derived or _results(path.read_bytes())
        except (OSError, ValueError) as error:
            raise self.damaged(path) from error

    def entries(self, index: int | None = None) -> list[Entry]:
        """All entries, or the one with this index."""
        if index is None:
            return self.read_entries("cases.jsonl", self.info.cases)
        return self.read_entries("cases.jsonl", 1, b'{"index":%d,' % index)

    def as_result(self, *notes: str, for_owner: bool) -> Result:
        info, summary = self.info, self.summary
        return Result(
            run=self.id,
            name=info.name,
            step=info.listing.step,
            status=self.status,
            source=info.source.value,
            board=self.board,
            protocol=info.protocol.words,
            sample=info.protocol.is_sample,
            input_mode=info.input_mode.value,
            describer=info.describer or None,
            unranked=self.unranked,
            served=summary.served,
            provider=self.log.terms().provider or None,
            generated=info.generated,
            warnings=(*(self.own_warnings if for_owner else self.warnings), *notes),
            calls=CallCounts(summary.calls, summary.pending, summary.unreadable),
            usage=summary.usage,
            overall=summary.scores[OVERALL],
            categories={name: score for name, score in summary.scores.items() if name != OVERALL},
            tasks=self.task_scores,
        )

    def as_json(self, *, for_owner: bool = False) -> dict[str, object]:
        """What `leaderboard score --json` prints."""
        return as_json(**vars(self.as_result(for_owner=for_owner)))


def without_errors(warnings: Iterable[str]) -> list[str]:
    return [_QUOTED_ERRORS.sub(".", warning) for warning in warnings]


def distinct_names(runs: Iterable[Run]) -> dict[str, str]:
    """By run id. Runs that share a name are told apart by their input, or else by their id."""
    names = {run.id: run.info.listing.with_step + name_ending(run.info.input_mode) for run in runs}
    counts = Counter(names.values())
    return {run: name if counts[name] == 1 else f"{name} ({run[:6]})" for run, name in names.items()}


def write_scores(log: ReplyLog, info: RunInfo, entries: Sequence[Entry], stored: Replies, stopped: str | None) -> None:
    """Derive a run's scores from all of its replies. Only the holder of its lock may."""
    _write(log, *derive(info, entries, stored, log.terms(), stopped))


def _write(log: ReplyLog, summary: Summary, results: Results) -> None:
    """The summary comes last, since it vouches for both."""
    codec.write(log.path / "results.json", results)
    codec.write(log.path / "summary.json", replace(summary, replies_bytes=log.merged_size()))


def sharing_ratings(store: Store, info: RunInfo) -> list[Run]:
    """The owner's other runs of the same answers. Ratings are of answers, and a sheet lies with just one such run."""
    same = (other for other in store.all(Run) if (other.info.owner, other.info.answers) == (info.owner, info.answers))
    return [other for other in same if other.id != info.id]


def sheets_of(runs: list[Run]) -> list[Path]:
    return [path for run in runs for path in run.folder.glob(SHEETS)]


@lru_cache(4)
def _results(content: bytes) -> Results:
    """One view asks for a run's results several times. Its summary has vouched for their format."""
    return codec.decode(Results, content)
