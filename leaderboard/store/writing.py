"""Storing a run and its scores. Only the holder of the run's lock may do either."""

import contextlib
import dataclasses
from collections.abc import Sequence

from leaderboard import settings
from leaderboard.calls import Replies
from leaderboard.creation.prompts import Prompts
from leaderboard.errors import InputError
from leaderboard.store import codec
from leaderboard.store.derive import derive
from leaderboard.store.records import Entry, RunInfo
from leaderboard.store.replies import merge, merged_size, read_replies, read_terms
from leaderboard.store.store import INTERRUPTED, Store


def create(store: Store, info: RunInfo, entries: Sequence[Entry], prompts: Prompts | None) -> RunInfo:
    """Store a run, or bring the stored one's name up to date and repair it. run.json comes last, as the mark of it."""
    folder = store.folder(info.id)
    try:
        stored = store.get(info.id)
        stored.entries()
        if prompts:
            stored.prompts()
    except (InputError, codec.DamagedRun):
        codec.write_lines(folder / "cases.jsonl", entries)
        if prompts:
            store.write(info.id, "prompts.json", prompts)
        settle(store, info, entries, None, INTERRUPTED)
    with store.lock("listings"):
        with contextlib.suppress(codec.DamagedRun):
            info = _updated(codec.read(RunInfo, folder / "run.json"), info)
        store.write(info.id, "run.json", info)
    return info


def _updated(stored: RunInfo, new: RunInfo) -> RunInfo:
    """What a host has published stays as it is. Otherwise the latest description of a run holds."""
    if stored.listing.public:
        return stored
    # On one's own machine, scoring a withdrawn run again brings it back. On a host, only an admin hides a run.
    hosted = bool(stored.owner) or settings.public()
    listing = dataclasses.replace(
        stored.listing,
        name=new.name,
        weights=new.listing.weights or stored.listing.weights,
        url=new.listing.url or stored.listing.url,
        repeats=new.listing.repeats or stored.listing.repeats,
        hidden=stored.listing.hidden and (hosted or new.listing.hidden),
    )
    return dataclasses.replace(new, listing=listing, created=stored.created)


def settle(store: Store, info: RunInfo, entries: Sequence[Entry], stored: Replies | None, stopped: str | None) -> None:
    """Derive the scores and store them. `stored` are all of the run's replies, if the caller has them at hand."""
    folder = store.folder(info.id)
    stored = read_replies(folder) if stored is None else stored
    summary, results = derive(info, entries, stored, read_terms(folder), stopped)
    merge(folder, stored)
    store.keep_scores(info.id, dataclasses.replace(summary, replies_bytes=merged_size(folder)), results)
