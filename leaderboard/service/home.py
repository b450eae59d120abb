"""The kinds of job, and the store that holds them."""

from pathlib import Path

from leaderboard import settings
from leaderboard.creation.audit.probes import JudgeTestPlan
from leaderboard.creation.explain.tagging import TaggingPlan
from leaderboard.creation.generation.plan import GenerationPlan
from leaderboard.creation.picks.plan import PickPlan
from leaderboard.creation.roster.plan import RosterPlan
from leaderboard.creation.runs.plan import RunPlan
from leaderboard.creation.training.reward import Training
from leaderboard.crebench.labelling.plan import LabelPlan
from leaderboard.files import make_private
from leaderboard.jobs import Store
from leaderboard.jobs.plan import AnyPlan
from leaderboard.service.deleting import finish_deletions
from leaderboard.service.identity import SECRET
from leaderboard.service.landing import finish_moves
from leaderboard.service.staged import StagedCopy

# A kind that is listed here is resumed, cancelled, billed, deleted and backed up like the others.
PLANS: tuple[type[AnyPlan], ...] = (
    RunPlan,
    PickPlan,
    LabelPlan,
    GenerationPlan,
    TaggingPlan,
    RosterPlan,
    JudgeTestPlan,
)

_stores: dict[Path, Store] = {}


def open_store() -> Store:
    """That of the settings' home folder. A front end opens it, and passes it on."""
    home = settings.home()
    if home not in _stores:
        _stores[home] = Store(home, [*(plan.job_type for plan in PLANS), Training, StagedCopy])
        finish_moves(_stores[home])
    return _stores[home]


def tidy(store: Store) -> None:
    """Finish what was interrupted, and store what had to be derived again. No view writes, so it is done here."""
    finish_moves(store)
    finish_deletions(store)
    store.save_derived()
    make_private(store.home / SECRET)  # Earlier releases left it readable by all.
