"""Naming, publishing, withdrawing and moderating runs."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from leaderboard.creation.published import published_models
from leaderboard.creation.repeats import checked_repeats
from leaderboard.errors import InputError
from leaderboard.hosting import replacing
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Refused, confirm
from leaderboard.judging.sample import score_sample
from leaderboard.store.copies import with_copies
from leaderboard.store.names import checked_name, checked_url, looks
from leaderboard.store.protocol import SAMPLE_BOARD
from leaderboard.store.records import Weights
from leaderboard.store.run import Run
from leaderboard.store.store import Store


@dataclass(frozen=True)
class Details:
    """What an owner says of a run, as typed. `repeats` is a published model's name; None leaves it as it is."""

    name: str
    url: str = ""
    weights: str = ""
    repeats: str | None = None


def publish(
    desk: Desk, user: str | None, run_id: str, details: Details, confirmed: str | None = None, *, replace: bool = False
) -> None:
    """Also renames. The owner's earlier run of that name on the same board is replaced: it becomes unlisted.

    A script, which has nothing `confirmed`, must pass `replace` to put an unranked run in a ranked one's place.
    """
    with desk.store.lock("listings"):
        run = desk.own_run(user, run_id)
        if not desk.policy.public:
            renamed = _described(run, details)
            if renamed.info.name != run.info.name:
                confirm(replacing.on_listing(desk, renamed), confirmed)
            _write(desk, renamed)
            return
        if run.info.listing.hidden:
            raise Refused("An admin has hidden this run, so it cannot be published.")
        if not run.summary.complete:
            raise InputError("This run is not complete. Resume it first.")
        if not details.url.strip() or not details.weights:
            raise InputError("Give a link to the model, and say whether its weights are open or proprietary.")
        if not run.info.listing.public:
            desk.check_open(run.info.protocol.board)
        run = _with(_described(run, details), public=True)
        replaced = _replaced(desk, run)
        question = " ".join(replacing.leaving(old, run) for old in replaced)
        if confirmed is None and not replace and run.unranked and not all(old.unranked for old in replaced):
            raise Refused(f"{question} Or pass replace=True.")
        confirm(question, confirmed)
        _write(desk, run, *(_with(old, public=False) for old in replaced))


def withdraw(desk: Desk, user: str | None, run_id: str) -> None:
    """Take a run and its copies off their boards. They keep their links. On one's own machine that is hiding them."""
    change = {"public": False} if desk.policy.public else {"hidden": True}
    with desk.store.lock("listings"):
        _write(desk, *(_with(run, **change) for run in with_copies(desk.store, desk.own_run(user, run_id))))


def moderate(desk: Desk, user: str | None, run_id: str, decision: str, confirmed: str | None = None) -> None:
    if desk.policy.public and not desk.policy.is_admin(user):
        raise Refused("Only an admin can do that.")
    decisions = {"hide": lambda run: _with(run, hidden=True), "show": _shown, "approve": _approved}
    if decision not in decisions:
        raise InputError(f"The decision must be one of {', '.join(decisions)}.")
    with desk.store.lock("listings"):
        changed = [decisions[decision](run) for run in with_copies(desk.store, desk.run(user, run_id))]
        if decision == "show":
            confirm(" ".join(filter(None, (replacing.on_listing(desk, run) for run in changed))), confirmed)
        _write(desk, *changed)


def show_sample(desk: Desk) -> None:
    """Make sure that the sample has a board. On one's own machine that undoes withdrawing its runs."""
    if SAMPLE_BOARD in desk.boards():
        return
    runs = score_sample(desk.store)
    if not desk.policy.public:
        with desk.store.lock("listings"):
            _write(desk, *map(_shown, runs))
    if SAMPLE_BOARD not in desk.boards():
        raise Refused("An admin has taken the sample’s runs off this server. You can still upload answers to it.")


def _shown(run: Run) -> Run:
    # Its name was free while it was hidden, so its owner has to publish it again.
    unlist = run.info.listing.hidden and run.info.owner
    return _with(run, hidden=False, public=run.info.listing.public and not unlist)


def _approved(run: Run) -> Run:
    return _with(run, approved=True)


def _described(run: Run, details: Details) -> Run:
    if details.weights and details.weights not in set(Weights):
        raise InputError("Say whether the model’s weights are open or proprietary.")
    return _with(
        run,
        name=checked_name(details.name),
        url=details.url.strip() and checked_url(details.url),
        weights=Weights(details.weights) if details.weights else None,
        repeats=run.info.listing.repeats if details.repeats is None else checked_repeats(details.repeats),
    )


def check_name(store: Store, run: Run) -> list[Run]:
    """Refuse a name that is somebody else's. Returns the owner's published runs whose names look like it."""
    name, look = run.info.name, looks(run.info.name)
    if taken := next((model.name for model in published_models() if looks(model.name) & look), None):
        raise Refused(f"“{taken}” is a published model’s name. Choose another, such as “{taken} (rerun)”.")
    listed = [other for other in store.scan().runs if other.info.listing.public and not other.info.listing.hidden]
    namesakes = [other for other in listed if other.id != run.id and looks(other.info.name) & look]
    if any(other.info.owner != run.info.owner for other in namesakes):
        raise Refused(f"Another user has published a run as “{name}”, or a name that looks like it. Choose another.")
    return namesakes


def _replaced(desk: Desk, run: Run) -> list[Run]:
    """The owner's runs that give up their row to this one."""
    name, namesakes = run.info.name, check_name(desk.store, run)
    # Names that merely look alike can be two models, as 1.5B and 15B are.
    return [old for old in namesakes if old.info.slot == run.info.slot and old.info.name.casefold() == name.casefold()]


def _with(run: Run, **changes: Any) -> Run:
    listing = dataclasses.replace(run.info.listing, **changes)
    return dataclasses.replace(run, info=dataclasses.replace(run.info, listing=listing))


def _write(desk: Desk, *runs: Run) -> None:
    for run in runs:
        desk.store.write(run.id, "run.json", run.info)
