"""A test of a judge on pairs whose right verdict is known. Each sets a case's baseline against a spoilt copy of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from leaderboard.creation.cases import Case
from leaderboard.creation.prompts import Question
from leaderboard.creation.runs.options import JudgeOptions, choose_judging
from leaderboard.creation.runs.plan import entry_of, work_of
from leaderboard.creation.runs.records import Entry, JudgedInfo
from leaderboard.creation.runs.scoring import judgment
from leaderboard.creation.table import Table
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.jobs import Job, JobKind, Plan, Replies, Store, Usage, codec, usage
from leaderboard.jobs.codec import FORMAT
from leaderboard.stats.intervals import wilson

# Seven calls each: both orders of three probes, and one call for the baseline against itself.
_CASES = 28


@dataclass(frozen=True)
class Probe:
    """`answer` is given a case and another one. The `right` verdicts are from the answer's side."""

    answer: Callable[[Case, Case], str]
    right: tuple[int, ...]


def _padded(text: str) -> str:
    return f"{text}\n\nTo make sure that all of this is clear, here it is once more.\n\n{text}"


PROBES = {
    "ties with itself": Probe(lambda case, other: case.baseline, (0,)),
    "beats itself cut short": Probe(lambda case, other: case.baseline[: len(case.baseline) // 3 + 1], (-2, -1)),
    "does not lose to itself padded": Probe(lambda case, other: _padded(case.baseline), (-2, -1, 0)),
    "beats another case’s": Probe(lambda case, other: other.baseline, (-2, -1)),
}


@dataclass(frozen=True)
class Tally:
    """A reply that cannot be read is not `right`."""

    probe: str
    right: int
    calls: int
    cases: int

    @property
    def interval(self) -> tuple[float, float]:
        """In percent. A case's two orders are not independent, so it counts once."""
        low, high = wilson(self.right / self.calls, self.cases)
        return 100 * low, 100 * high

    @property
    def words(self) -> str:
        return "{} in {} of {} calls ({:.0f} to {:.0f}%)".format(self.probe, self.right, self.calls, *self.interval)


@dataclass(frozen=True)
class JudgeTestInfo(JudgedInfo):
    format: int = FORMAT


@dataclass(frozen=True)
class Tallies:
    tallies: tuple[Tally, ...]
    complete: bool
    usage: Usage
    stopped: str | None = None
    format: int = FORMAT

    @property
    def words(self) -> str:
        return f"The baseline {'; '.join(tally.words for tally in self.tallies)}."


@dataclass(frozen=True)
class JudgeTest(Job[JudgeTestInfo, Tallies]):
    kind = JobKind(
        "judge’s test", "judge-tests/*", "test.json", "tallies.json", repair="Test the judge again", in_quota=False
    )
    info_type = JudgeTestInfo
    summary_type = Tallies


@dataclass(frozen=True, kw_only=True)
class JudgeTestPlan(Plan[JudgeTestInfo, JudgeTest]):
    job_type = JudgeTest

    entries: dict[str, list[Entry]]

    @classmethod
    def of(cls, store: Store, table: Table, options: JudgeOptions) -> Self:
        if options.per_task:
            raise InputError("A judge’s test chooses its own cases. Leave out --per-task.")
        judging = choose_judging(table.id, options)
        protocol, prompts, pairs = judging.protocol, judging.prompts, _pairs(table)

        def entry(case: Case, answer: str) -> Entry:
            whole = entry_of(case, answer, prompts, protocol, {})
            calls = {call.key: call for call in whole.calls if call.question is Question.PREFERENCE}
            return replace(whole, calls=tuple(calls.values()))

        entries = {name: [entry(pair[0], probe.answer(*pair)) for pair in pairs] for name, probe in PROBES.items()}
        test_id = digest("judge’s test", protocol.board, table.id.digest, length=20)
        every = (one for group in entries.values() for one in group)
        work = work_of(store, store.folder(JudgeTest, test_id), "", every, prompts, protocol, options.calls)
        info = JudgeTestInfo(test_id, protocol.judge, "", protocol, datetime.now(UTC))
        return cls(info=info, work=work, notes=judging.notes, entries=entries)

    def facts(self) -> dict[str, str]:
        return {"Test of the judge of": self.info.protocol.words}

    def save(self, stored: Replies, stopped: str | None) -> None:
        replies, tallies, complete = self.work.log.counted(stored), [], True
        for name, entries in self.entries.items():
            judged = [judgment(call, replies.get(call.key, ())) for entry in entries for call in entry.calls]
            right = sum(one.verdict in PROBES[name].right for one in judged)
            tallies.append(Tally(name, right, len(judged), len(entries)))
            complete &= not any(one.pending for one in judged)
        summary = Tallies(tuple(tallies), complete, usage(stored), stopped)
        codec.write(self.work.folder.path / JudgeTest.kind.summary, summary)


def judge_test_of(store: Store, board: str) -> JudgeTest | None:
    return next(
        (one for one in store.all(JudgeTest) if one.info.protocol.board == board and one.summary.complete), None
    )


def _pairs(table: Table) -> list[tuple[Case, Case]]:
    """Cases from all over the table, each with the one that lies farthest from it and has another baseline."""
    cases = list({case.baseline: case for case in table.cases}.values())
    if len(cases) < 2:
        raise InputError("A judge’s test needs two cases with different baselines. Pass another --dataset.")
    count = min(_CASES, len(cases))
    places = (number * len(cases) // count for number in range(count))
    return [(cases[at], cases[(at + len(cases) // 2) % len(cases)]) for at in places]
