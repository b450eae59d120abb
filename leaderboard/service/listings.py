"""Naming, publishing, withdrawing and moderating, and saying beforehand what a step would take off a board."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from leaderboard.boards.board import Board, boards
from leaderboard.creation.protocol import SAMPLE_BOARD
from leaderboard.creation.published import checked_repeats
from leaderboard.creation.runs.records import RunInfo, Summary
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.sample import score_sample
from leaderboard.creation.table import SAMPLE_MODELS
from leaderboard.errors import InputError
from leaderboard.jobs import Store, Usage, Weights
from leaderboard.jobs.copies import with_copies, with_same_content
from leaderboard.jobs.job import AnyJob
from leaderboard.jobs.store import LISTINGS, J
from leaderboard.names import looks
from leaderboard.service.deleted import follow_hiding, stop_hiding
from leaderboard.service.refusals import Refused, Shown, confirm
from leaderboard.service.service import Service

_JUDGED_WELL = Summary({}, calls=1, pending=0, unreadable=0, unanswered=0, tokens=None, usage=Usage())


def on_storing(service: Service, info: RunInfo) -> str:
    """What judging or importing a run would rename or take off a board. It is empty if nothing is lost."""
    stored = next((run for run in service.store.all(Run) if run.id == info.id), None)
    if stored is None:
        return on_listing(service, Run(service.store.folder(Run, info.id).path, info, _JUDGED_WELL))
    if stored.info.listing.public:
        kept = f"These answers are published as “{stored.info.name}”, and keep that name. Rename them under Manage."
        return kept if stored.info.name != info.name else ""
    summary = stored.summary if stored.summary.complete else _JUDGED_WELL
    rows = on_listing(service, Run(stored.folder, replace(info, created=stored.info.created), summary))
    if stored.info.name == info.name:
        return rows
    return f"These answers are stored as “{stored.info.name}”. That run will be renamed “{info.name}”. {rows}".strip()


def on_listing(service: Service, run: AnyJob) -> str:
    """For a run as it would be, on a board that has one row for each name."""
    if not isinstance(run, Run):
        return ""
    others = [other for other in service.store.all(Run) if other.id != run.id]
    mine = (run.info.slot, run.info.name)
    rival = next((other for other in _with_a_row(service, others) if (other.info.slot, other.info.name) == mine), None)
    if rival is None or not _with_a_row(service, [run]):
        return ""
    if _with_a_row(service, [rival, run]) != [rival]:
        return leaving(rival, run)
    return (
        f"The board has one row for a name, and {_run_words(rival)} keeps it. This run will be off the board, under "
        "My runs. Choose another name to show both."
    )


def leaving(old: AnyJob, new: AnyJob) -> str:
    loss = f" This run is {new.unranked}, so the name loses its rank." if new.unranked and not old.unranked else ""
    return (
        f"This will replace {_run_words(old)} on the board.{loss} That run stays under My runs. "
        "Choose another name to show both."
    )


def _with_a_row(service: Service, runs: list[Run]) -> list[Run]:
    return [run for board in boards(runs, public=service.policy.public).values() for run in board.runs]


def _run_words(run: AnyJob) -> str:
    return f"“{run.info.name}” ({run.unranked or 'ranked'}, made on {run.info.created:%Y-%m-%d at %H:%M} UTC)"


@dataclass(frozen=True)
class Details:
    """What an owner says of a job, as typed. `repeats` is a published model's name; None leaves it as it is."""

    name: str
    url: str = ""
    weights: str = ""
    repeats: str | None = None


def publish(
    service: Service, user: str | None, job_id: str, details: Details, shown: Shown | None, *, replace: bool = False
) -> None:
    """Also renames. The owner's earlier job of that name on the same board is replaced: it becomes unlisted.

    A script must pass `replace` to put an unranked run in a ranked one's place.
    """
    store = service.store
    with store.lock(LISTINGS):
        follow_hiding(store, service.own(user, _listable(service, user, job_id)))
        stored = _listable(service, user, job_id)
        job = _described(stored, details)
        if not service.policy.public:
            if job.info.listing.name != stored.info.listing.name:
                confirm(on_listing(service, job), shown)
            _write(store, job)
            return
        _check_publishable(service, job)
        replaced = _replaced(store, job)
        question = " ".join(leaving(old, job) for old in replaced)
        if shown is None and not replace and job.unranked and not all(old.unranked for old in replaced):
            raise Refused(f"{question} Or pass replace=True.")
        confirm(question, shown)
        _write(store, _with(job, public=True, was_public=False), *(_with(old, public=False) for old in replaced))
        _bring_back_copies(store, job)


def _check_publishable(service: Service, job: AnyJob) -> None:
    listing, word = job.info.listing, job.kind.word
    if listing.hidden:
        raise Refused(f"An admin has hidden this {word}, or another of the same answers, so it cannot be published.")
    if job.unranked == "replicate":
        raise Refused("A replicate only measures noise, so it cannot be published. Publish the first run.")
    if not job.summary.complete:
        raise InputError(f"This {word} is not complete. Resume it first.")
    if isinstance(job, Run) and not (listing.url and listing.weights):
        raise InputError("Give a link to the model, and say whether its weights are open or proprietary.")
    if not (listing.public or listing.was_public):
        service.check_open(job.board)


def _bring_back_copies(store: Store, job: AnyJob) -> None:
    """Those that left their boards with it return with it, unless their row has been taken meanwhile."""
    for copy in with_copies(store, job)[1:]:
        with contextlib.suppress(Refused):
            if copy.info.listing.was_public and not copy.info.listing.hidden and not _replaced(store, copy):
                _write(store, _with(copy, public=True, was_public=False))


def publish_generated(store: Store, run: Run) -> str:
    """List a roster's run. Returns why it is not listed, if it is not."""
    with store.lock(LISTINGS):
        follow_hiding(store, run)
        run = store.get(Run, run.id)
        try:
            _replaced(store, run)
        except Refused as refusal:
            return str(refusal)
        if run.info.listing.hidden and run.info.owner:
            return "An admin has hidden these answers."
        _write(store, _with(run, public=True))
    return ""


def withdraw(service: Service, user: str | None, job_id: str) -> None:
    """Take a job and its copies off their boards. They keep their links and their replies."""
    with service.store.lock(LISTINGS):
        for job in with_copies(service.store, service.own(user, _listable(service, user, job_id))):
            # What needs no publishing to be listed can only be hidden.
            unlisted = _unpublished(job)
            _write(service.store, _with(job, hidden=True) if unlisted.is_listed(service.policy.public) else unlisted)


def moderate(service: Service, user: str | None, job_id: str, decision: str, shown: Shown | None) -> None:
    """A decision is about the answers, so on a public host it covers all of the owner's jobs that hold them."""
    service.policy.check_operator(user)
    decisions: dict[str, Callable[[AnyJob], AnyJob]] = {
        "hide": partial(_with, hidden=True),
        "show": _shown,
        "approve": partial(_with, approved=True),
        "unapprove": partial(_with, approved=False),
    }
    if decision not in decisions:
        raise InputError(f"The decision must be one of {', '.join(decisions)}.")
    store = service.store
    with store.lock(LISTINGS):
        job = _listable(service, user, job_id)
        covered = [job, *with_same_content(store, job)] if job.info.owner else with_copies(store, job)
        changed = [decisions[decision](one) for one in covered]
        if decision == "show":
            confirm(" ".join(filter(None, (on_listing(service, one) for one in changed))), shown)
            stop_hiding(store, job)
        _write(store, *changed)


def show_sample(service: Service) -> None:
    """Make sure that the sample has a board. On one's own machine that undoes withdrawing or deleting a run."""
    board = service.boards().get(SAMPLE_BOARD)
    if board and (service.policy.public or len(board.runs) >= len(SAMPLE_MODELS)):
        return
    runs = score_sample(service.store)
    if not service.policy.public:
        with service.store.lock(LISTINGS):
            _write(service.store, *map(_shown, runs))
    if SAMPLE_BOARD not in service.boards():
        raise Refused("An admin has taken the sample’s runs off this server. You can still upload answers to it.")


def visibilities(jobs: Iterable[AnyJob], boards: Mapping[str, Board], *, public: bool) -> dict[str, str]:
    """Who can see each job, in a word, by its id. A `local` one is on a board without having been published."""
    with_a_row = {run.id for board in boards.values() for run in board.runs}

    def word(job: AnyJob) -> str:
        if job.info.listing.hidden:
            return "hidden"
        if not job.is_listed(public):
            return "unlisted"
        if isinstance(job, Run) and job.id not in with_a_row:
            return "replaced"
        return "public" if job.info.listing.public else "local"

    return {job.id: word(job) for job in jobs}


def _listable(service: Service, user: str | None, job_id: str) -> AnyJob:
    job = service.any_job(user, job_id)
    if not job.kind.listed:
        raise InputError(f"A {job.kind.word} is on no board. Whoever has its link sees it.")
    return job


def _unpublished(job: J) -> J:
    return _with(job, public=False, was_public=job.info.listing.public or job.info.listing.was_public)


def _shown(job: J) -> J:
    # Its name was free while it was hidden, so its owner has to publish it again.
    return _with(_unpublished(job) if job.info.listing.hidden and job.info.owner else job, hidden=False)


def _described(job: J, details: Details) -> J:
    if _hub_model(job):
        listing = job.info.listing
        if details.name.strip() != listing.name or details.url.strip() not in {"", listing.url} or details.repeats:
            raise Refused(f"{_hub_model(job)} generated these answers here, so the run keeps its name and link.")
        return job
    repeats = job.info.listing.repeats if details.repeats is None else checked_repeats(details.repeats)
    typed = _with(job, name=details.name, url=details.url, weights=cast(Weights, details.weights), repeats=repeats)
    return _with(job, **vars(typed.info.listing.checked()))


def _replaced(store: Store, job: J) -> list[J]:
    """The owner's jobs that give up their row to this one. A name that is somebody else's is refused."""
    name, look = job.info.listing.name, looks(job.info.listing.name)
    if taken := next((reserved for reserved in job.reserved_names() if looks(reserved) & look), None):
        raise Refused(f"“{taken}” is a published model’s name. Choose another, such as “{taken} (rerun)”.")
    listed = [other for other in store.all(type(job)) if other.id != job.id and other.is_listed(True)]
    namesakes = [other for other in listed if looks(other.info.listing.name) & look]
    if _hub_model(job):
        # Nobody can reserve a Hub id by uploading under it, and each board takes the model once.
        namesakes = [one for one in namesakes if one.info.owner == job.info.owner or _same_row(one, job)]
    if any(other.info.owner != job.info.owner for other in namesakes):
        if _hub_model(job):
            raise Refused(f"The board has “{name}” already, from another user. This run stays under My runs.")
        raise Refused(f"Another user has published “{name}”, or a name that looks like it. Choose another.")
    # Names that merely look alike can be two models, as 1.5B and 15B are.
    return [old for old in namesakes if old.slot == job.slot and old.info.listing.name.casefold() == name.casefold()]


def _hub_model(job: AnyJob) -> str:
    return job.info.hub_model if isinstance(job, Run) else ""


def _same_row(listed: AnyJob, job: AnyJob) -> bool:
    return (_hub_model(listed), listed.board) == (_hub_model(job), job.board) and not listed.unranked


def _with(job: J, **changes: Any) -> J:
    listing = dataclasses.replace(job.info.listing, **changes)
    return dataclasses.replace(job, info=dataclasses.replace(job.info, listing=listing))


def _write(store: Store, *jobs: AnyJob) -> None:
    for job in jobs:
        store.relist(job, job.info.listing)
