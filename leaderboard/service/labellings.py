"""The jobs on CREBench that a visitor can start, under the service's rules. No visitor's code is ever run."""

from dataclasses import replace
from pathlib import Path

from leaderboard.crebench.copies import shared_dataset
from leaderboard.crebench.labelling.board import listed_results
from leaderboard.crebench.labelling.grading import grade
from leaderboard.crebench.labelling.plan import LabelOptions, plan_labelling
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.crebench.pairs import PairSelection
from leaderboard.names import checked_name
from leaderboard.service.consent import Shown
from leaderboard.service.hiding import follow_hiding
from leaderboard.service.service import Service


def listed(service: Service) -> list[Labelling]:
    return listed_results(service.store, public=service.policy.public)


def start(
    service: Service, user: str | None, model: str, selection: PairSelection, options: LabelOptions, shown: Shown
) -> str:
    owner = service.owner(user)
    options = replace(options, calls=service.policy.calls(model.strip(), options.calls))
    plan = plan_labelling(service.store, shared_dataset(retry=True), model, selection, options, owner)
    return service.start(user, plan, shown, question=" ".join(plan.notes))


def upload(service: Service, user: str | None, file: Path, name: str) -> str:
    """Keep a reward model's file as a self-reported result."""
    owner, name = service.owner(user), checked_name(name)
    graded = grade(file, shared_dataset(retry=True))
    with service.admitted(owner.name, new=True):
        result = graded.keep(service.store, name, owner)
    follow_hiding(service.store, result)
    return result.id
