"""What the stored replies cost. The bills of what was deleted are kept, without any text."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import lru_cache

from leaderboard.calls.records import every_record
from leaderboard.errors import LeaderboardError
from leaderboard.files import digest
from leaderboard.store import codec
from leaderboard.store.copies import lineage
from leaderboard.store.holdings import Holding, holdings, run_of
from leaderboard.store.records import FORMAT
from leaderboard.store.replies import read_replies
from leaderboard.store.store import Store

FOLDER = "spending/deleted"


@dataclass(frozen=True)
class Account:
    """`user` is empty for the operator. A reply that is not `dated` goes by the day on which its run was made."""

    day: date
    user: str
    model: str
    sponsored: bool
    dated: bool


@dataclass(frozen=True)
class Bill:
    """Each payment's cost by a mark of its own, so that one that is deleted and then restored still counts once."""

    account: Account
    costs: dict[str, float | None]


@dataclass(frozen=True)
class KeptBills:
    """spending/deleted/TIME-ID.json."""

    bills: tuple[Bill, ...]
    format: int = FORMAT


def keep_bills(store: Store, holding: Holding) -> None:
    if bills := bills_of(store, holding):
        codec.write(store.home / FOLDER / f"{time.time_ns()}-{holding.id}.json", KeptBills(bills))


def all_bills(store: Store, problems: list[str]) -> Iterator[Bill]:
    """The kept ones are read last: whatever is deleted meanwhile is among them by then."""
    for holding in holdings(store):
        yield from bills_of(store, holding)
    for path in sorted((store.home / FOLDER).glob("*.json")):
        try:
            yield from codec.read(KeptBills, path).bills
        except LeaderboardError:
            problems.append(f"{FOLDER}/{path.name} cannot be read, so what that deleted run cost is left out.")


def bills_of(store: Store, holding: Holding) -> tuple[Bill, ...]:
    run = run_of(store, holding)
    copied = lineage(run) if run else None
    moved = copied.at if copied else None
    try:
        stamp = tuple((path, (status := path.stat()).st_mtime_ns, status.st_size) for path in holding.files())
    except FileNotFoundError:  # Replies are being merged.
        return _bills.__wrapped__(holding, moved, ())
    return _bills(holding, moved, stamp)


@lru_cache(512)
def _bills(holding: Holding, moved: datetime | None, stamp: object) -> tuple[Bill, ...]:
    """From the time when a run was `moved`, its calls to the judge are the operator's."""
    label = holding.label
    found: dict[Account, dict[str, float | None]] = {}
    undated = label.created or datetime.now(UTC)
    for shelf in holding.shelves():
        of_judge = shelf == holding.folder and label.judge
        place = shelf.relative_to(holding.home).as_posix()
        for record in every_record(read_replies(shelf)):
            reply = record.reply
            # Imported and recorded replies have neither tokens nor a cost.
            if record.reused or not (reply.cost or reply.input_tokens or reply.output_tokens):
                continue
            at = datetime.fromtimestamp(record.at, UTC) if record.at else undated
            user = "" if of_judge and moved and at >= moved else label.owner
            model = of_judge or reply.model or "unknown"
            account = Account(at.astimezone(UTC).date(), user, model, record.sponsored, bool(record.at))
            mark = digest(place, record.key, record.attempt, record.at, length=16)
            found.setdefault(account, {})[mark] = reply.cost
    return tuple(Bill(account, costs) for account, costs in found.items())
