"""Plans a stored run's answers for another judge. The stored run stays as it is."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from leaderboard.creation.answers import Answers
from leaderboard.creation.cases import same_text
from leaderboard.creation.prompts import AUTO, Prompts
from leaderboard.creation.runs.options import JudgeOptions, choose_judging
from leaderboard.creation.runs.plan import NAME_THE_TABLE, RunPlan, plan_run
from leaderboard.creation.runs.records import Entry, RunInfo, Source
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import (
    SAMPLE,
    Table,
    TableKind,
    has_right_images,
    is_same_table,
    load_table,
    needs_download,
)
from leaderboard.errors import InputError
from leaderboard.jobs import Listing, Owner, Store, together
from leaderboard.text import listed


def plan_rejudge(
    store: Store,
    run: Run,
    options: JudgeOptions,
    secret: str,
    *,
    prompts: Prompts | None = None,
    job_type: type[Run] = Run,
    judging: int | None = None,
) -> RunPlan:
    """Only the judge changes, unless other prompts are named. `secret` is the host's, for a run with an owner."""
    info, entries = run.info, run.entries()
    judged = info.source is Source.JUDGED
    answers = answers_of(info, entries)
    listing = Listing(
        info.name, info.listing.weights, info.listing.url, repeats=info.listing.repeats, step=info.listing.step
    )
    options = replace(options, single=not info.protocol.both_orders)
    if prompts is None and judged and options.prompts == AUTO:
        prompts = run.prompts()
    table = _table_of(run, entries, options.dataset)
    return plan_run(
        store,
        answers if judged else replace(answers, warnings=()),
        table,
        options,
        listing,
        Owner(info.owner, secret) if info.owner else Owner(),
        judging=replace(choose_judging(table.id, options, prompts=prompts), number=judging or info.judging),
        job_type=job_type,
    )


def plan_rejudges(
    store: Store,
    runs: Sequence[Run],
    judges: Sequence[str],
    options: JudgeOptions,
    secret_of: Callable[[Run], str],
    *,
    replicate: bool,
) -> list[RunPlan]:
    """Each run for each judge. A `replicate` is a further judging under its own protocol."""
    if not runs:
        raise InputError("There is no run to judge again. Name runs or a --board; see `leaderboard runs`.")
    if bool(judges) == replicate or (replicate and options.prompts != AUTO):
        raise InputError("Pass either --judge, or --replicate, which keeps each run’s own judge and prompts.")
    if len(judges) > 1 and options.calls.served_as:
        raise InputError("--served-as names one judge. Leave it out, or give the judges one at a time.")
    if judges:
        asked = (replace(options, judge=judge) for judge in judges)
        return list(together(plan_rejudge(store, run, one, secret_of(run)) for one in asked for run in runs))
    if unjudged := [run.info.name for run in runs if not run.model]:
        raise InputError(f"{listed(unjudged)}: no judge here scored that, so there is nothing to repeat. Name a judge.")

    def again(run: Run, number: int) -> RunPlan:
        protocol = run.info.protocol
        calls = replace(options.calls, reasoning_effort=protocol.reasoning_effort)
        same = JudgeOptions(options.dataset, calls=calls, judge=protocol.judge)
        return plan_rejudge(store, run, same, secret_of(run), judging=number)

    # The first number that some run has not finished, so that repeating an interrupted command pays for nothing twice.
    done = {(one.slot, one.content, one.info.judging) for one in store.all(Run) if one.summary.complete}
    number = next(at for at in itertools.count(2) if any((run.slot, run.content, at) not in done for run in runs))
    return list(together(again(run, number) for run in runs))


def answers_of(info: RunInfo, entries: Sequence[Entry]) -> Answers:
    texts = {entry.index: entry.answer for entry in entries}
    errors = info.errors or tuple(index for index, text in texts.items() if not text)[: info.error_answers]
    return Answers(
        texts, info.warnings, info.input_mode, info.describer, info.cut_off, errors, info.origin, info.generated
    )


def _table_of(run: Run, entries: list[Entry], dataset: str | Path | None) -> Table:
    """A run's cases with their images, which are prepared again if the cache has lost them."""
    protocol = run.info.protocol
    cases = tuple(entry.case for entry in entries)
    judged = run.info.source is Source.JUDGED
    if judged and has_right_images(protocol.table, cases):
        return Table(protocol.table, cases)
    if judged and protocol.table.kind is TableKind.CUSTOM and needs_download(dataset):
        raise InputError(f"Run {run.id} needs the images of its {protocol.table_words}.", NAME_THE_TABLE)
    table = load_table(dataset or (SAMPLE if protocol.is_sample else None), needs_baseline=not judged)
    if judged and has_right_images(protocol.table, cases):
        return Table(protocol.table, cases)
    asked = {case.index: case.question for case in table.cases}
    same_questions = all(case.index in asked and same_text(asked[case.index], case.question) for case in cases)
    if not (is_same_table(table, protocol.table) if judged else same_questions):
        raise InputError(
            f"Run {run.id} needs the images of its {protocol.table_words}, and {table.id.name} is another table.",
            NAME_THE_TABLE,
        )
    return replace(table, warnings=()) if judged else table
