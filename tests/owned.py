"""Runs of a public host's users, made through the real pipeline and the stand-in judge."""

import dataclasses

from leaderboard.calls import CallOptions, Controls
from leaderboard.creation.answers import Answers
from leaderboard.creation.table import load_table
from leaderboard.hosting.identity import host_secret
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.plan import Owner, make_plan
from leaderboard.store.records import Listing, Weights
from leaderboard.store.store import Store
from tests.paths import TABLE

OLD, NEW = "gpt-6-luna", "gpt-6.1-terra"


def owned_run(owner, name, **options):
    return judge_run(planned_run(owner, name, **options), Controls())


def planned_run(owner, name, *, answers=None, judge=OLD, cases=12, **listing):
    """`answers` tells one set of answers from another, and is the name by default."""
    store = Store.current()
    texts = Answers({index: f"{answers or name} answers {index}." for index in range(cases)}, ())
    listing = Listing(name, Weights.OPEN, "https://example.org/model", **listing)
    options = ScoreOptions(listing, judge=judge, prompts="builtin", calls=CallOptions().with_environment())
    who = Owner(owner, host_secret(store)) if owner else Owner()
    return make_plan(store, texts, load_table(TABLE), options, who)


def relist(run_id, **changes):
    store = Store.current()
    info = store.get(run_id).info
    store.write(run_id, "run.json", dataclasses.replace(info, listing=dataclasses.replace(info.listing, **changes)))


def contents(home):
    """Every stored file, by its path in the home."""
    files = (path for path in home.rglob("*") if path.is_file())
    stored = (path for path in files if path.relative_to(home).parts[0] not in {"cache", "locks"})
    return {path.relative_to(home).as_posix(): path.read_bytes() for path in stored}
