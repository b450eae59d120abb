"""Naming, publishing, withdrawing and moderating runs."""

import dataclasses
from typing import Any

from leaderboard.creation.published import published_models
from leaderboard.errors import InputError
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Refused
from leaderboard.store.names import checked_name, checked_url, look
from leaderboard.store.records import Weights
from leaderboard.store.store import Run


def publish(desk: Desk, user: str | None, run_id: str, name: str, url: str, weights: str) -> None:
    """Also renames. The owner's earlier run of that name on the same board is replaced: it becomes unlisted."""
    with desk.store.lock("listings"):
        run = desk.own_run(user, run_id)
        name = checked_name(name)
        if not desk.policy.public:
            _change(
                desk,
                run,
                name=name,
                url=url.strip() and checked_url(url),
                weights=_weights(weights) if weights else None,
            )
            return
        if run.info.listing.hidden:
            raise Refused("An admin has hidden this run, so it cannot be published.")
        if not run.summary.complete:
            raise InputError("This run is not complete. Resume it first.")
        changes = {"name": name, "url": checked_url(url), "weights": _weights(weights), "public": True}
        namesakes = _namesakes(desk, run, name)
        _change(desk, run, **changes)
        for other in namesakes:
            # Names that merely look alike can be two models, as 1.5B and 15B are.
            if other.info.slot == run.info.slot and other.info.name.casefold() == name.casefold():
                _change(desk, other, public=False)


def withdraw(desk: Desk, user: str | None, run_id: str) -> None:
    """Take a run off the board. It keeps its link and its replies. On one's own machine that means hiding it."""
    with desk.store.lock("listings"):
        run = desk.own_run(user, run_id)
        if desk.policy.public:
            _change(desk, run, public=False)
        else:
            _change(desk, run, hidden=True)


def moderate(desk: Desk, user: str | None, run_id: str, decision: str) -> None:
    if desk.policy.public and not desk.policy.is_admin(user):
        raise Refused("Only an admin can do that.")
    decisions = {"hide": {"hidden": True}, "show": {"hidden": False}, "approve": {"approved": True}}
    if decision not in decisions:
        raise InputError(f"The decision must be one of {', '.join(decisions)}.")
    with desk.store.lock("listings"):
        run = desk.run(user, run_id)
        # Its name was free while it was hidden, so its owner has to publish it again.
        unlist = {"public": False} if decision == "show" and run.info.listing.hidden and run.info.owner else {}
        _change(desk, run, **decisions[decision], **unlist)


def _namesakes(desk: Desk, run: Run, name: str) -> list[Run]:
    if taken := next((model.name for model in published_models() if look(model.name) == look(name)), None):
        raise Refused(f"“{taken}” is a published model’s name. Choose another, such as “{taken} (rerun)”.")
    listed = [other for other in desk.store.scan().runs if other.info.listing.public and not other.info.listing.hidden]
    namesakes = [other for other in listed if other.id != run.id and look(other.info.name) == look(name)]
    if any(other.info.owner != run.info.owner for other in namesakes):
        raise Refused(f"Another user has published a run as “{name}”, or a name that looks like it. Choose another.")
    return namesakes


def _weights(value: str) -> Weights:
    if value not in set(Weights):
        raise InputError("Say whether the model’s weights are open or proprietary.")
    return Weights(value)


def _change(desk: Desk, run: Run, **changes: Any) -> None:
    desk.store.write(
        run.id, "run.json", dataclasses.replace(run.info, listing=dataclasses.replace(run.info.listing, **changes))
    )
