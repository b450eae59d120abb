"""A stored pick, and how its candidates fare from wave to wave."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leaderboard.creation import metrics
from leaderboard.creation.audit.length import FEWEST_RUNS, LengthControl, length_caution, length_ratio
from leaderboard.creation.cases import Case
from leaderboard.creation.metrics import CaseResult, Metric
from leaderboard.creation.prompts import Question
from leaderboard.creation.runs.records import Entry, JudgedInfo, JudgedJob, RunInfo
from leaderboard.creation.runs.run import VERDICTS
from leaderboard.creation.runs.scoring import case_result, judgments, server_notes
from leaderboard.files import digest
from leaderboard.jobs import READABLE_TO_RANK, JobKind, Replies, Usage
from leaderboard.jobs.codec import FORMAT
from leaderboard.stats import Floats, grouped, stopping
from leaderboard.stats.intervals import Estimate, contributions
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
    def run_ids(self) -> list[str]:
        """Those that its candidates' full runs have, or would have."""
        return [candidate.id for candidate in self.info.candidates]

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


def case_order(cases: Iterable[Case]) -> list[int]:
    """The indexes in a fixed shuffle, any start of which holds each task in proportion. Stored picks depend on it."""
    places = {}
    for indexes in grouped((case.task, case.index) for case in cases).values():
        for turn, index in enumerate(sorted(indexes, key=lambda index: digest("pick", index))):
            chance = int(digest("pick place", index, length=8), 16) / 16**8
            places[index] = (turn + chance) / len(indexes)
    return sorted(places, key=lambda index: (places[index], index))


def preference_entries(candidates: Sequence[Sequence[Entry]]) -> list[list[Entry]]:
    """Each candidate's entries as a pick judges them: the cases that all have, in its order, without factuality."""
    by_index = [{entry.index: entry for entry in entries} for entries in candidates]
    shared = [entry.case for entry in candidates[0] if all(entry.index in entries for entries in by_index)]
    order = case_order(shared)
    return [[_preference_only(entries[index]) for index in order] for entries in by_index]


def _preference_only(entry: Entry) -> Entry:
    return replace(entry, calls=tuple(call for call in entry.calls if call.question is Question.PREFERENCE))


class Race:
    """Candidates go by their place in `info.candidates`. The same replies always give the same looks."""

    def __init__(self, info: PickInfo, candidates: Sequence[Sequence[Entry]]) -> None:
        self.info = info
        self.looks: list[stopping.Look] = []
        self.entries = preference_entries(candidates)
        self._results: dict[int, list[CaseResult]] = {candidate: [] for candidate in range(len(candidates))}
        self._asked: set[str] = set()
        self._rule = stopping.StoppingRule(len(candidates), info.waves, info.within)
        self._full_calls = len({call.key for entries in candidates for entry in entries for call in entry.calls})

    @property
    def still_in(self) -> tuple[int, ...]:
        return self.looks[-1].still_in if self.looks else tuple(range(len(self.entries)))

    @property
    def settled(self) -> bool:
        return len(self.still_in) == 1

    @property
    def judged(self) -> int:
        return self.looks[-1].cases if self.looks else 0

    @property
    def wave_end(self) -> int:
        return next(end for end in self.info.waves if end > self.judged)

    def keys_up_to(self, end: int) -> list[str]:
        """The calls still to come, case by case, so that a wave that is cut short has whole cases."""
        entries = (self.entries[candidate][at] for at in range(self.judged, end) for candidate in self.still_in)
        return list(dict.fromkeys(call.key for entry in entries for call in entry.calls))

    def advance(self, replies: Replies) -> bool:
        """Take in the next wave as far as all its candidates have replies, and say whether that is all of it."""
        end = self.wave_end
        self._asked.update(self.keys_up_to(end))
        wave = {candidate: self._next_results(candidate, replies) for candidate in self.still_in}
        cases = min(map(len, wave.values()))
        results = {candidate: self._results[candidate] + wave[candidate][:cases] for candidate in wave}
        if not cases or not all(map(_mostly_readable, results.values())):
            return False
        self._results |= results
        rewards = np.array([_case_rewards(so_far) for so_far in results.values()])
        self.looks.append(stopping.look(rewards, self.still_in, self._rule))
        return self.judged == end

    def _next_results(self, candidate: int, replies: Replies) -> list[CaseResult]:
        """Those of the next wave, up to the first case that still waits for a reply."""
        results = []
        for entry in self.entries[candidate][self.judged : self.wave_end]:
            found = judgments(entry, replies)
            if any(one.pending for one in found):
                break
            results.append(case_result(self.info.candidates[candidate], entry, found))
        return results

    def outcome(self, replies: Replies, paid: Usage, stopped: str | None) -> PickOutcome:
        replies = {key: records for key, records in replies.items() if key in self._asked}
        records = [record for kept in replies.values() for record in kept]
        return PickOutcome(
            looks=tuple(self.looks),
            rewards=tuple(metrics.score(results).reward for results in self._results.values()),
            calls=len(replies),
            full_calls=self._full_calls,
            usage=paid,
            notes=(*server_notes(self.info.candidates[0], records), *self._unreadable_notes()),
            stopped=None if self.settled else stopped,
            length_caution=next(filter(None, self._length_cautions()), "") if self.looks else "",
        )

    def _length_cautions(self) -> Iterator[str]:
        """The leader against each rival, the longest-lasting first. The fit is across the candidates."""
        names, leader = [one.name for one in self.info.candidates], self.looks[-1].leader
        verdicts = {at: metrics.verdicts_by_length(map(vars, results)) for at, results in self._results.items()}
        control = LengthControl({names[at]: one for at, one in verdicts.items()} if len(names) >= FEWEST_RUNS else {})
        ours = verdicts.pop(leader)
        for rival, theirs in sorted(verdicts.items(), key=lambda item: -len(item[1].cases)):
            lead, ratio = control.difference(ours, theirs, ours.cases), length_ratio(ours, theirs)
            yield length_caution(names[leader], names[rival], ratio, lead, clear=self.settled)

    def _unreadable_notes(self) -> Iterator[str]:
        for candidate, results in zip(self.info.candidates, self._results.values(), strict=True):
            failed = sum(result.failed for result in results)
            calls = sum(len(result.verdicts) for result in results if result.answered)
            if calls - failed < READABLE_TO_RANK * calls:
                yield (
                    f"{candidate.name}: {failed} of {calls} calls got no readable reply, and are left out. "
                    "With that share of failures, its full run would take no rank."
                )


def _mostly_readable(results: Sequence[CaseResult]) -> bool:
    """A few verdicts among many failures would pass for a sure Reward."""
    return 2 * sum(bool(result.readable) for result in results) >= len(results)


def _case_rewards(results: Sequence[CaseResult]) -> Floats:
    cases = [result.observations(Metric.REWARD) for result in results]
    return contributions(np.array([sum(case) for case in cases], float), np.array([len(case) for case in cases], float))
