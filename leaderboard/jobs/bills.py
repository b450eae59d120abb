"""What the stored replies cost. The bills of what was deleted are kept, without any text."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

from leaderboard.errors import LeaderboardError
from leaderboard.files import digest
from leaderboard.jobs import codec
from leaderboard.jobs.copies import lineage
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.replies import Record, Replies, every_record
from leaderboard.jobs.store import JobFolder, Store
from leaderboard.stats import grouped

DELETED = "spending/deleted"
TOTALS = "bill.json"


@dataclass(frozen=True)
class Account:
    """`user` is empty for the operator. A reply that is not `dated` goes by the day on which its job was made."""

    day: date
    user: str
    model: str
    sponsored: bool
    dated: bool


@dataclass(frozen=True)
class Total:
    """`cost` leaves out the `unpriced` calls."""

    account: Account
    calls: int
    cost: float
    unpriced: int


@dataclass(frozen=True)
class Totals:
    """bill.json. It spares reading the replies, while replies.jsonl has `replies_bytes`."""

    totals: tuple[Total, ...]
    replies_bytes: int
    format: int = codec.FORMAT


@dataclass(frozen=True)
class Bill:
    """Each payment's cost by a mark of its own, so that one that is deleted and then restored still counts once."""

    account: Account
    costs: dict[str, float | None]


@dataclass(frozen=True)
class DeletedBills:
    """spending/deleted/TIME-ID.json."""

    bills: tuple[Bill, ...]
    format: int = codec.FORMAT


def all_totals(store: Store, problems: list[str]) -> Iterator[Total]:
    """Of every job, stored or deleted."""
    deleted = grouped((path.stem.rpartition("-")[2], path) for path in sorted((store.home / DELETED).glob("*.json")))
    restored: dict[str, list[JobFolder]] = defaultdict(list)
    for folder in store.folders():
        if folder.id in deleted:
            restored[folder.id].append(folder)
        else:
            for log in folder.logs():
                totals = _stored_totals(log)
                yield from _totals(_by_account(folder, log, log.stored())) if totals is None else totals
    for job_id, paths in deleted.items():
        bills = [bill for folder in restored[job_id] for bill in bills_of(folder).bills]
        for path in paths:
            try:
                bills += codec.read(DeletedBills, path).bills
            except LeaderboardError:
                problems.append(f"{DELETED}/{path.name} cannot be read, so what that deleted run cost is left out.")
        yield from _counted_once(bills)


def save_totals(folder: JobFolder, log: ReplyLog, stored: Replies) -> None:
    """`stored` are all of the log's replies, which are merged."""
    if stored:
        codec.write(log.path / TOTALS, Totals(_totals(_by_account(folder, log, stored)), log.merged_size()))


def save_missing_totals(store: Store) -> None:
    """For the jobs that an earlier release stored. It takes no lock: a total that is behind is never read."""
    for folder in store.folders():
        for log in folder.logs():
            if _stored_totals(log) is None and not log.unmerged():
                size, totals = log.merged_size(), _totals(_by_account(folder, log, log.stored()))
                with contextlib.suppress(OSError):
                    if folder.whole:
                        codec.write(log.path / TOTALS, Totals(totals, size))


def bills_of(folder: JobFolder) -> DeletedBills:
    """What is to be kept of a job that is deleted."""
    bills = []
    for log in folder.logs():
        place = log.path.relative_to(folder.home).as_posix()
        for account, records in _by_account(folder, log, log.stored()).items():
            costs = {digest(place, one.key, one.attempt, one.at, length=16): one.reply.cost for one in records}
            bills.append(Bill(account, costs))
    return DeletedBills(tuple(bills))


def _stored_totals(log: ReplyLog) -> tuple[Total, ...] | None:
    with contextlib.suppress(LeaderboardError):
        stored = codec.read(Totals, log.path / TOTALS)
        if stored.replies_bytes == log.merged_size() and not log.unmerged():
            return stored.totals
    return None


def _by_account(folder: JobFolder, log: ReplyLog, stored: Replies) -> dict[Account, list[Record]]:
    label, copied = folder.label, lineage(log.path)
    judge = label.judge if log.path == folder.path else ""
    found = defaultdict(list)
    for record in every_record(stored):
        reply = record.reply
        # Imported and recorded replies have neither tokens nor a cost.
        if record.reused or not (reply.cost or reply.input_tokens or reply.output_tokens):
            continue
        at = datetime.fromtimestamp(record.at, UTC) if record.at else label.created or datetime.now(UTC)
        # A reply that does not say who paid is the operator's from the time when its run was moved.
        operators = bool(copied and at >= copied.at) if record.by_operator is None else record.by_operator
        user, model = "" if operators else label.owner, judge or reply.model or "unknown"
        found[Account(at.astimezone(UTC).date(), user, model, record.sponsored, bool(record.at))].append(record)
    return found


def _totals(records: dict[Account, list[Record]]) -> tuple[Total, ...]:
    return tuple(_total(account, [one.reply.cost for one in paid]) for account, paid in records.items())


def _counted_once(bills: Iterable[Bill]) -> Iterator[Total]:
    seen: set[str] = set()
    for bill in bills:
        if costs := [cost for mark, cost in bill.costs.items() if mark not in seen]:
            seen.update(bill.costs)
            yield _total(bill.account, costs)


def _total(account: Account, costs: list[float | None]) -> Total:
    return Total(account, len(costs), math.fsum(cost or 0 for cost in costs), costs.count(None))
