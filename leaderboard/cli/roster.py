"""The command that generates and scores many models."""

import csv
import functools
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.boards.board import easy_name, stored_boards
from leaderboard.boards.finding import find_run
from leaderboard.cli import options
from leaderboard.cli.paying import carry_out, total_words
from leaderboard.cli.terminal import print_json, print_table, progress_bar, say
from leaderboard.creation.roster.members import read_roster
from leaderboard.creation.roster.offers import router_offers
from leaderboard.creation.roster.plan import RosterPlan, plan_roster
from leaderboard.creation.roster.stored import Roster
from leaderboard.creation.runs.options import JudgeOptions, choose_judging
from leaderboard.creation.table import Table, load_table
from leaderboard.errors import InputError
from leaderboard.jobs import Store
from leaderboard.llm import router
from leaderboard.options import Option
from leaderboard.service.home import open_store
from leaderboard.service.listings import publish_generated
from leaderboard.tables.writing import figure_cell


def roster(
    given: JudgeOptions,
    file: Annotated[Path | None, typer.Argument(help="A table of models: model, base_url, name, repeats, …")] = None,
    missing: Annotated[bool, Option("Print a roster of the router’s vision models that the board lacks.")] = False,
    publish: Annotated[bool, Option("List each complete run on a public host.")] = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Generate and score every model in a file, under one --max-cost. The same command resumes.

    The options for the server, price and replies are the judge’s. Each model’s own are in the file.
    """
    if bool(file) == missing:
        raise InputError("Name a roster file, or pass --missing to print one. Give one of the two.")
    store, given = open_store(), given.for_judge()
    members, notes = read_roster(file, given.calls) if file else ([], ())
    with progress_bar():
        table = load_table(given.dataset, full_size=True)
    if missing:
        _print_missing(store, table, given, as_json)
        return
    plan = plan_roster(store, table, given, members)
    plan = replace(plan, notes=(*notes, *plan.notes))
    done = carry_out_roster(replace(plan, on_run=functools.partial(publish_generated, store)) if publish else plan, yes)
    _report(store, done, as_json)
    if unfinished := sum(bool(outcome.stopped) for outcome in done.summary.models):
        say(f"{unfinished} of {len(members)} models are not finished. The same command resumes.")
        raise typer.Exit(1)


def carry_out_roster(plan: RosterPlan, yes: bool) -> Roster:
    return carry_out(plan, yes, total_words([part.quote for part in plan.parts()], plan.quote.basis))


def _print_missing(store: Store, table: Table, given: JudgeOptions, as_json: bool) -> None:
    judging = choose_judging(table.id, given)
    rows = [
        {"model": offer.model, "base_url": router.SHORT_NAME, "estimated_cost": offer.cost}
        for offer in router_offers(store, table, given, judging, public=settings.public())
        if not offer.row
    ]
    if as_json:
        print_json({"board": judging.protocol.board, "models": rows})
        return
    writer = csv.DictWriter(sys.stdout, ["model", "base_url", "estimated_cost"], lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {"estimated_cost": row["estimated_cost"] and f"{row['estimated_cost']:.4f}"} for row in rows)
    say(f"Board: {judging.protocol.words}\nSave this as a file, keep the rows that you want, and give it to `roster`.")


def _report(store: Store, done: Roster, as_json: bool) -> None:
    rows, models = [["Model", "Run", "Reward", "State"]], []
    for outcome in done.summary.models:
        name, run = outcome.name, find_run(store, outcome.run) if outcome.run else None
        models.append({"name": name, "stopped": outcome.stopped, "run": run and run.as_json(for_owner=True)})
        if outcome.stopped:
            say(f"{name}: {outcome.stopped}")
        if outcome.unlisted:
            say(f"{name} is scored, but not published. {outcome.unlisted}")
        for warning in run.own_warnings if run and not as_json else ():
            if warning != outcome.stopped:
                say(f"Note on {name}: {warning}")
        if run:
            rows.append([name, run.id, figure_cell(run.reward).words, run.unranked or run.status])
        else:
            rows.append([name, "-", "-", "not judged"])
    if as_json:
        print_json({"board": done.info.protocol.board, "models": models})
    else:
        print_table(rows, right={2})
        say(f"Next: leaderboard board --board {easy_name(stored_boards(store), done.info.protocol.board)}")
