"""An admin's hiding follows the answers, so that judging or uploading them again does not undo it."""

from dataclasses import replace

from leaderboard.jobs import Store
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.store import LISTINGS
from leaderboard.service.deleted import tombstones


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
