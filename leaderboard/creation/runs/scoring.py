"""From replies to verdicts to scores. Nothing here touches the disk or the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from leaderboard.creation import metrics
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.prompts import Order, Question
from leaderboard.creation.protocol import RECORDED_JUDGE
from leaderboard.creation.runs.records import Call, Entry, Results, RunInfo, Summary
from leaderboard.creation.verdicts import READING_RULES, read_factuality, read_preference
from leaderboard.jobs import Record, Replies, Terms, usage
from leaderboard.jobs.replies import served_names, without_strangers
from leaderboard.jobs.work import usual_max_tokens
from leaderboard.llm import Finish, Reply, count_tokens, judge_name
from leaderboard.text import listed

# Change this whenever the same replies could give other figures. Stored summaries are then derived again.
RULES = f"2.{READING_RULES}"


@dataclass(frozen=True)
class Judgment:
    """Where one call stands. `verdict` and `scores` (the model's, the baseline's) are from the model's side."""

    call: Call
    record: Record | None
    verdict: int | None = None
    scores: tuple[float, float] | None = None

    @property
    def readable(self) -> bool:
        return self.verdict is not None or self.scores is not None

    @property
    def failed(self) -> bool:
        return not self.readable and self.record is not None and self.record.final

    @property
    def pending(self) -> bool:
        return not self.readable and not self.failed


# Planning, judging and scoring each read all of a run's replies.
_preference = lru_cache(2048)(read_preference)
_factuality = lru_cache(2048)(read_factuality)


def readable(question: Question, reply: Reply) -> bool:
    read = _preference if question is Question.PREFERENCE else _factuality
    return reply.finish is Finish.STOP and read(reply.text) is not None


def judgment(call: Call, records: Sequence[Record]) -> Judgment:
    """The first readable reply counts, or else the last one."""
    swapped = call.order is Order.MODEL_FIRST
    # A verdict in a reply that was cut off need not be the judge's last word.
    for record in (record for record in records if record.reply.finish is Finish.STOP):
        if call.question is Question.PREFERENCE:
            if (verdict := _preference(record.reply.text)) is not None:
                return Judgment(call, record, verdict=-verdict if swapped else verdict)
        elif scores := _factuality(record.reply.text):
            return Judgment(call, record, scores=scores if swapped else (scores[1], scores[0]))
    return Judgment(call, records[-1] if records else None)


def judgments(entry: Entry, replies: Replies) -> list[Judgment]:
    return [judgment(call, replies.get(call.key, ())) for call in entry.calls]


def scored_replies(info: RunInfo, stored: Replies, terms: Terms) -> Replies:
    """Those that count. Another model's reply stands in until a resume replaces it, and the run takes no rank."""
    admitted = terms.admitted(stored)
    return admitted | without_strangers(info.protocol.judge, admitted, terms.served_as)


def derive(
    info: RunInfo, entries: Sequence[Entry], stored: Replies, terms: Terms, stopped: str | None
) -> tuple[Summary, Results]:
    replies = scored_replies(info, stored, terms)
    judged = [judgments(entry, replies) for entry in entries]
    results = [case_result(info, entry, found) for entry, found in zip(entries, judged, strict=True)]
    calls = {found.call.key: found for case in judged for found in case}
    records = [record for key in calls for record in replies.get(key, ())]
    genuine = without_strangers(info.protocol.judge, replies, terms.served_as)
    foreign = (calls.keys() & replies.keys()) - genuine.keys()
    pending = sum(found.pending or key in foreign for key, found in calls.items())
    unreadable = sum(found.failed and key not in foreign for key, found in calls.items())
    notes = server_notes(info, records)
    if foreign:
        notes.append(
            f"{len(foreign):,} of {len(calls):,} calls were answered by another model than the judge, so the run takes "
            "no rank. Resuming replaces those replies."
        )
    if unreadable:
        cases = [entry.index for entry, case in zip(entries, judged, strict=True) if any(j.failed for j in case)]
        notes.append(
            f"{unreadable} of {len(calls)} calls got no readable reply. They count as failed and are left out of the "
            f"scores. Cases: {listed(cases)}."
        )
    lengths = [result.length for result in results if result.answered]
    summary = Summary(
        scores={name: metrics.score(group) for name, group in metrics.by_category(results).items()},
        calls=len(calls),
        pending=pending,
        unreadable=unreadable,
        unanswered=len(results) - len(lengths),
        tokens=fmean(lengths) if lengths else None,
        usage=usage(stored),
        notes=tuple(notes),
        stopped=stopped if pending else None,
        rules=RULES,
        served=_served(info, records),
        foreign=len(foreign),
    )
    tasks = {name: metrics.score(group) for name, group in metrics.by_task(results).items()}
    return summary, Results(tasks, tuple(results))


def case_result(info: RunInfo, entry: Entry, found: Sequence[Judgment]) -> CaseResult:
    case = entry.case
    if not entry.answer:
        orders = len(info.protocol.orders)
        zeros = (0.0,) * orders if case.factuality_criteria is not None else ()
        verdicts = (metrics.UNANSWERED_VERDICT,) * orders
        return CaseResult(case.index, case.task, verdicts, vfs=zeros, answered=False, category=case.category)
    preferences = [one for one in found if one.call.question is Question.PREFERENCE]
    return CaseResult(
        index=case.index,
        task=case.task,
        verdicts=tuple(one.verdict for one in preferences),
        vfs=tuple(one.scores[0] for one in found if one.scores),
        baseline_vfs=tuple(one.scores[1] for one in found if one.scores),
        failed=sum(one.failed for one in preferences),
        vfs_failed=sum(one.failed for one in found if one.call.question is Question.FACTUALITY),
        length=count_tokens(entry.answer),
        baseline_length=count_tokens(case.baseline),
        category=case.category,
    )


def server_notes(info: RunInfo, records: Sequence[Record]) -> list[str]:
    notes = []
    if served := _served(info, records):
        notes.append(f"The judge asked for was {info.protocol.judge}. The server answered as {listed(served)}.")
    if (servers := len({record.server for record in records})) > 1:
        notes.append(f"The replies came from {servers} different servers. Check that all serve the same judge.")
    if adapted := sorted({change for record in records for change in record.reply.adapted}):
        notes.append(f"The judge rejected the usual parameters, so they were adapted: {'; '.join(adapted)}.")
    limits = {record.reply.max_tokens for record in records if record.at} - {usual_max_tokens(info.protocol.judge)}
    if limits and info.protocol.judge != RECORDED_JUDGE:
        notes.append(f"The judge’s output limit was set to {listed(f'{limit:,}' for limit in sorted(limits))} tokens.")
    return notes


def _served(info: RunInfo, records: Sequence[Record]) -> tuple[str, ...]:
    names = tuple(sorted({judge_name(name) for name in served_names(records)}))
    return () if names == (judge_name(info.protocol.judge),) else names
