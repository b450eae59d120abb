"""What a visitor can ask of CREBench's results, under the rules for runs. No visitor's code is ever run."""

import dataclasses
from pathlib import Path
from typing import Any

from leaderboard import settings
from leaderboard.calls import CallOptions, Controls, dollars, remember
from leaderboard.crebench.alignment import published
from leaderboard.crebench.dataset import Dataset, shared_dataset
from leaderboard.crebench.scoring import grade_file
from leaderboard.crebench.sources import size_words
from leaderboard.errors import InputError
from leaderboard.hosting import terms
from leaderboard.hosting.desk import Desk, Payment
from leaderboard.hosting.policy import Refused, Unconfirmed, confirm
from leaderboard.judging.plan import Owner
from leaderboard.labelling.board import RATERS, on_board
from leaderboard.labelling.label import create, label_pairs
from leaderboard.labelling.plan import LabelOptions, LabelPlan, plan_labelling
from leaderboard.labelling.results import keep
from leaderboard.store.labellings import Labelling, Labellings, Method
from leaderboard.store.names import checked_name, checked_url, looks


def listed(desk: Desk) -> list[Labelling]:
    return on_board(Labellings(desk.store).all(), public=desk.policy.public)


def is_listed(desk: Desk, result: Labelling) -> bool:
    return bool(on_board([result], public=desk.policy.public))


def results_of(desk: Desk, user: str | None) -> list[Labelling]:
    return [result for result in Labellings(desk.store).all() if desk.policy.owns(user, result)]


def visible(desk: Desk, user: str | None, result_id: str) -> Labelling:
    result = Labellings(desk.store).get(result_id)
    if not desk.policy.may_see(user, result):
        raise Refused("An admin has hidden this result.")
    return result


def owned(desk: Desk, user: str | None, result_id: str) -> Labelling:
    desk.owner(user)
    result = visible(desk, user, result_id)
    if not desk.policy.owns(user, result):
        raise Refused("Only its owner can do that to a result. Sign in as its owner.")
    return result


def start(desk: Desk, user: str | None, options: LabelOptions, payment: Payment, confirmed: str) -> str:
    """Queue the labelling once the visitor has agreed to its estimate, and return the result's id."""
    return _launch(desk, user, _plan(desk, user, options, payment), payment, confirmed)


def resume(desk: Desk, user: str | None, result_id: str, payment: Payment, wanted: CallOptions, confirmed: str) -> str:
    """Returns the id of the result that goes on, which at another server is a new one."""
    result = owned(desk, user, result_id)
    info = result.info
    if not (labeller := info.labeller):
        raise InputError("No model was asked for this result, so there is nothing to resume.")
    # The changes are asked about together with the estimate.
    changes = terms.changes(desk, result.shelf, payment)
    payment = terms.continued(desk, result.shelf, payment, Unconfirmed(changes).token)
    calls = dataclasses.replace(
        terms.kept(desk, result.shelf).filling(wanted), price=info.price, reasoning_effort=labeller.reasoning_effort
    )
    options = LabelOptions(labeller.model, info.selection, info.name, labeller.checkpoint, calls)
    plan = _plan(desk, user, options, payment, info.owner)
    if plan.info.id != info.id:
        cause = "the server" if plan.work.endpoint.place != labeller.server else "CREBench or our prompt"
        changes = f"{changes} Since {cause} has changed, this starts a new result.".strip()
    return _launch(desk, user, plan, payment, confirmed, changes)


def _dataset() -> Dataset:
    dataset = shared_dataset(str(settings.path("LEADERBOARD_CREBENCH") or ""))
    dataset.source.retry()
    return dataset


def _plan(
    desk: Desk, user: str | None, options: LabelOptions, payment: Payment, made_by: str | None = None
) -> LabelPlan:
    # An admin stands in for the operator, whose results have no owner.
    owner, model = Owner() if made_by == "" else desk.owner(user), options.model.strip()
    if desk.policy.public and model not in desk.judges():
        raise Refused(f"That model is not offered here. Pick one of {', '.join(desk.judges())}.")
    calls = desk.usual_calls(model, dataclasses.replace(options.calls, base_url=payment.base_url))
    if desk.policy.public:
        # A batch would hold one of the few places for jobs for up to a day.
        calls = dataclasses.replace(calls, batch=False)
    elif options.calls.price:
        calls = dataclasses.replace(calls, price=options.calls.price)
    return plan_labelling(Labellings(desk.store), _dataset(), dataclasses.replace(options, calls=calls), owner)


def _launch(desk: Desk, user: str | None, plan: LabelPlan, payment: Payment, confirmed: str, changes: str = "") -> str:
    funding = desk.funded(user, plan.work.options, payment, needed=plan.quote.needs_server)
    plan = plan.with_calls(funding.calls)
    plan.work.check_cap()
    if plan.quote.needs_server:
        plan.work.check()
    confirm(_question(plan, changes), confirmed)

    def work(controls: Controls) -> None:
        # Its owner may have renamed it while it waited.
        stored = plan.results.get(plan.info.id).info
        renamed = dataclasses.replace(plan, info=dataclasses.replace(plan.info, listing=stored.listing))
        label_pairs(renamed, controls, lambda words, share: controls.on_notice("" if share == 1 else words))

    def prepare() -> None:
        create(plan)
        remember(plan.work)

    desk.launch(user, plan.info.id, funding, work, prepare, new=plan.former_name is None)
    return plan.info.id


def _question(plan: LabelPlan, changes: str) -> str:
    """Empty if nothing would be paid for or changed."""
    quote, selection = plan.quote, plan.info.selection
    lines = [changes, plan.renaming(page=True)]
    if quote.pending:
        cost = "not known, for want of a price" if quote.cost is None else f"{dollars(quote.cost)} {quote.basis}"
        lines += [
            f"Pairs: {selection.size:,} ({selection.words}). To download: {size_words(plan.download_bytes)}.",
            f"Calls to {plan.work.endpoint.host}: {quote.calls_words}.",
            f"Estimated cost: {cost}.",
            *quote.notes,
        ]
    return "\n".join(filter(None, lines))


def upload(desk: Desk, user: str | None, file: Path, name: str) -> str:
    """Keep a reward model's file as a self-reported result."""
    owner, name = desk.owner(user), checked_name(name)
    graded = grade_file(file, _dataset())
    with desk.admitted(owner.name, new=True):
        return keep(Labellings(desk.store), graded, name, Method.UPLOADED, owner).id


def cancel(desk: Desk, user: str | None, result_id: str) -> None:
    desk.jobs.cancel((visible if desk.policy.is_admin(user) else owned)(desk, user, result_id).id)


def publish(desk: Desk, user: str | None, result_id: str, name: str, url: str) -> None:
    """Also renames. On one's own machine every result is on the board already."""
    with desk.store.lock("listings"):
        result = owned(desk, user, result_id)
        name, url = checked_name(name), url.strip() and checked_url(url)
        if desk.policy.public:
            if result.info.listing.hidden:
                raise Refused("An admin has hidden this result, so it cannot be published.")
            if not result.summary.complete:
                raise InputError("This result is not complete. Resume it first.")
            _check_name_is_free(desk, result, name)
        _change(desk, result, name=name, url=url, public=desk.policy.public)


def withdraw(desk: Desk, user: str | None, result_id: str) -> None:
    """Take a result off the board. It keeps its link and its replies."""
    with desk.store.lock("listings"):
        result = owned(desk, user, result_id)
        # Without an owner, a result is listed whether or not it was published.
        _change(desk, result, public=False, hidden=result.info.listing.hidden or not result.info.owner)


def set_hidden(desk: Desk, user: str | None, result_id: str, hidden: bool) -> None:
    if desk.policy.public and not desk.policy.is_admin(user):
        raise Refused("Only an admin can do that.")
    with desk.store.lock("listings"):
        # Its name is free while it is hidden, so its owner has to publish it again.
        _change(desk, visible(desk, user, result_id), hidden=hidden, public=False)


def _check_name_is_free(desk: Desk, result: Labelling, name: str) -> None:
    if taken := next((rater for rater in (*published(), RATERS) if looks(rater) & looks(name)), None):
        raise Refused(f"“{taken}” is the name of a row for reference. Choose another, such as “{taken} (rerun)”.")
    if any(looks(other.info.name) & looks(name) and other.info.owner != result.info.owner for other in listed(desk)):
        raise Refused(f"Someone else has published “{name}”, or a name that looks like it. Choose another.")


def _change(desk: Desk, result: Labelling, **changes: Any) -> None:
    Labellings(desk.store).relist(result.info, dataclasses.replace(result.info.listing, **changes))
