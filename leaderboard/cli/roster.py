"""The command that generates and scores many models."""

from pathlib import Path
from typing import Annotated

import typer

from leaderboard.boards.board_text import figure_text
from leaderboard.calls import dollars
from leaderboard.cli import options
from leaderboard.cli.spending import agree, controlled, cost_words
from leaderboard.cli.terminal import Meter, print_json, print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.prompts import AUTO
from leaderboard.creation.table import load_table
from leaderboard.hosting.policy import Refused
from leaderboard.hosting.roster import read_roster
from leaderboard.hosting.seeding import Seeding, Sown, list_publicly
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.rejudge import joint_notes
from leaderboard.store.store import Store


def roster(
    file: Annotated[Path, typer.Argument(help="A table with a row for each model: model, base_url, name, repeats, …")],
    calls: options.CallFlags,
    dataset: options.Dataset = None,
    judge: options.Judge = None,
    base_url: options.BaseUrl = None,
    prompts: options.Prompts = AUTO,
    single: options.Single = False,
    per_task: options.PerTask = None,
    publish: Annotated[bool, typer.Option("--publish", help="List each complete run on a public host.")] = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Generate and score every model in a file, under one --max-cost. The same command resumes.

    The options for the server, price and replies are the judge’s. Each model’s own are in the file.
    """
    store, how = Store.current(), calls.options(base_url).with_environment()
    members, notes = read_roster(file, how)
    with Meter() as meter:
        table = load_table(dataset, full_size=True, on_progress=meter.step)
    scoring = ScoreOptions(dataset=dataset, judge=judge, prompts=prompts, single=single, per_task=per_task, calls=how)
    seeding = Seeding(store, table, scoring, members)
    _agree(seeding, [*notes, *table.warnings], yes)
    done = {member.listing.name: Sown(member, stopped="Not started.") for member in members}
    with controlled(how) as controls:
        for sown in seeding.carry_out(controls):
            done[sown.member.listing.name] = sown
            if sown.stopped:
                say(f"{sown.member.listing.name}: {sown.stopped}")
            elif publish and sown.run:
                try:
                    list_publicly(store, sown.run)
                except Refused as refusal:
                    say(f"{sown.member.listing.name} is scored, but not published. {refusal}")
    _report(seeding, done, as_json)
    if unfinished := sum(bool(sown.stopped) for sown in done.values()):
        say(f"{unfinished} of {len(done)} models are not finished. The same command resumes.")
        raise typer.Exit(1)


def _agree(seeding: Seeding, notes: list[str], yes: bool) -> None:
    quotes = [quote for seed in seeding.seeds for quote in (seed.generating, seed.judging.quote)]
    for note in (*notes, *joint_notes(quotes)):
        say(f"Note: {note}")
    say(f"Board: {seeding.protocol.board} ({seeding.protocol.words})")
    for seed in seeding.seeds:
        server, judging = seed.member.server, seed.judging.quote
        if seed.generating.pending:
            server.check()
        say(
            f"{seed.member.listing.name}: {seed.member.model.name} at {server.endpoint.host}, {server.key_words}\n"
            f"  Answers: {seed.generating.calls_words}, {dollars(seed.generating.cost)}\n"
            f"  Judging: {judging.calls_words}, {dollars(judging.cost)}"
        )
    known = sum(quote.cost or 0 for quote in quotes)
    total = cost_words(known, f"{quotes[1].basis} and new answers are as long as the baseline’s")
    unknown = sum(len(quote.pending) for quote in quotes if quote.cost is None)
    more = f", and {unknown:,} calls whose price is not known" if unknown else ""
    say(f"In all: {sum(len(quote.pending) for quote in quotes):,} calls. Estimated cost: {total}{more}")
    agree(quotes, yes)


def _report(seeding: Seeding, done: dict[str, Sown], as_json: bool) -> None:
    if as_json:
        models = [
            {"name": name, "stopped": sown.stopped, "run": sown.run and sown.run.as_json()}
            for name, sown in done.items()
        ]
        print_json({"board": seeding.protocol.board, "models": models})
        return
    rows = [["Model", "Run", "Reward", "State"]]
    for name, sown in done.items():
        if run := sown.run:
            rows.append([name, run.id, figure_text(run.summary.scores[OVERALL].reward), run.unranked or run.status])
            for warning in run.warnings:
                say(f"Note on {name}: {warning}")
        else:
            rows.append([name, "-", "-", "not judged"])
    print_table(rows, right={2})
    say(f"Next: leaderboard board --board {seeding.protocol.board}")
