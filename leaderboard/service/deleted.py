"""What a visitor cannot undo by deleting a job or making it again: their quota for the day, and an admin's hiding."""

import contextlib
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from leaderboard.creation.roster.stored import Roster
from leaderboard.errors import LeaderboardError
from leaderboard.jobs import Store, codec
from leaderboard.jobs.copies import made_by_move
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.store import LISTINGS

FOLDER = "deleted"


@dataclass(frozen=True)
class Tombstone:
    """deleted/TIME-ID.json. It holds no name, answer or score. `counts` says whether it took a place in the quota.

    `hidden` is the digest of its content, if an admin had hidden that.
    """

    id: str
    owner: str
    created: datetime | None
    counts: bool
    format: int = codec.FORMAT
    hidden: str = ""


def tombstones(store: Store, since: datetime | None = None) -> dict[Path, Tombstone]:
    """A file's name starts with the time of the deletion, so older ones need not be read."""
    start, found = str(int(since.timestamp() * 1e9)) if since else "", {}
    for path in (store.home / FOLDER).glob("*.json"):
        if path.name >= start:
            with contextlib.suppress(LeaderboardError):
                found[path] = codec.read(Tombstone, path)
    return found


def stop_hiding(store: Store, job: AnyJob) -> None:
    for path, gone in tombstones(store).items():
        if gone.hidden and (gone.owner, gone.hidden) == (job.info.owner, job.content):
            codec.write(path, replace(gone, hidden=""))


def takes_a_place(folder: Path, job: AnyJob | None) -> bool:
    """In its owner's quota. The operator made a move's copies, and a chosen model's run takes its roster's place."""
    return not (made_by_move(folder) or (isinstance(job, Roster) and any(one.run for one in job.summary.models)))


def jobs_made(store: Store, owner: str, since: datetime) -> int:
    """Deleted jobs count too."""
    jobs = (job for job_type in store.job_types if job_type.kind.in_quota for job in store.all(job_type))
    recent = (job for job in jobs if job.info.owner == owner and job.info.created > since)
    made = {(job.id, job.info.created) for job in recent if takes_a_place(job.folder, job)}
    for gone in tombstones(store, since).values():
        if gone.counts and gone.owner == owner and gone.created and gone.created > since:
            made.add((gone.id, gone.created))
    return len(made)


def follow_hiding(store: Store, job: AnyJob) -> None:
    """Hide a visitor's job if an admin has hidden another of the same content, even one that is deleted since."""
    owner = job.info.owner
    if not (owner and job.kind.listed):
        return
    with store.lock(LISTINGS):
        hidden = {one.content for one in store.all(type(job)) if one.info.owner == owner and one.info.listing.hidden}
        hidden |= {gone.hidden for gone in tombstones(store).values() if gone.owner == owner and gone.hidden}
        if hidden and job.content in hidden:
            job = store.get(type(job), job.id)
            store.relist(job, replace(job.info.listing, hidden=True))
