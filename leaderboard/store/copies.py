"""The copies that moving a board makes of a run. Withdrawing, hiding or deleting one of them covers them all.

A run of the same answers that its owner had judged separately is no copy: it was paid for as a run of its own.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from leaderboard.creation.table import TableKind
from leaderboard.errors import LeaderboardError
from leaderboard.store import codec
from leaderboard.store.records import FORMAT
from leaderboard.store.run import Run
from leaderboard.store.store import Store

_FILE = "copy.json"


@dataclass(frozen=True)
class Lineage:
    """copy.json: the runs that this one descends from. It is `made_by_move` unless its owner had made it before."""

    of: tuple[str, ...]
    at: datetime
    made_by_move: bool
    format: int = FORMAT


def lineage(run: Run) -> Lineage | None:
    try:
        return codec.read(Lineage, run.folder / _FILE)
    except LeaderboardError:
        return None


def made_by_move(run: Run) -> bool:
    found = lineage(run)
    return found is not None and found.made_by_move


def mark_copy(store: Store, copy_id: str, original: Run, earlier: Lineage | None, *, new: bool) -> None:
    """`earlier` is the lineage that the copy has already."""
    ancestors = _kin(original).union(earlier.of if earlier else ()) - {copy_id}
    at, moved = (earlier.at, earlier.made_by_move) if earlier else (datetime.now(UTC), new)
    store.write(copy_id, _FILE, Lineage(tuple(sorted(ancestors)), at, moved))


def twins(store: Store, run: Run) -> list[Run]:
    """The owner's other runs of the same answers to the same table."""
    mark = _answers(run)
    return [other for other in store.scan().runs if other.id != run.id and _answers(other) == mark]


def _answers(run: Run) -> tuple[str, ...]:
    table = run.info.protocol.table
    return run.info.owner, run.info.answers_digest, "" if table.kind is TableKind.OFFICIAL else table.digest


def with_copies(store: Store, run: Run) -> list[Run]:
    """The run, then its copies, its original and the original's other copies."""
    # An imported run's table is the one in its files, so its copy need not be a twin.
    alike = (other for other in store.scan().runs if other.info.answers_digest == run.info.answers_digest)
    others = [(other, _kin(other)) for other in alike if other.id != run.id and other.info.owner == run.info.owner]
    family, ids = [run], _kin(run) if others else set()
    while joining := [(other, kin) for other, kin in others if kin & ids and other not in family]:
        for other, kin in joining:
            family.append(other)
            ids |= kin
    return family


def _kin(run: Run) -> set[str]:
    found = lineage(run)
    return {run.id, *(found.of if found else ())}
