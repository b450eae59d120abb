"""Scoring stored answers with another judge, and choosing the board that visitors see first."""

from collections.abc import Sequence
from typing import Annotated

import typer
from typer import Option

from leaderboard.boards.board import pick, stored_boards
from leaderboard.calls import dollars
from leaderboard.cli import options
from leaderboard.cli.reports import plan_words, print_run, say_outcome
from leaderboard.cli.spending import agree, controlled, cost_words
from leaderboard.cli.terminal import print_json, print_table, say
from leaderboard.errors import InputError
from leaderboard.hosting.identity import host_secret
from leaderboard.hosting.moving import Move, carry_out, left_behind, plan_move, runs_to_move
from leaderboard.judging.judge import judge_runs
from leaderboard.judging.plan import Plan
from leaderboard.judging.rejudge import rejudge_plan, together_by_owner, total_cost
from leaderboard.store.finding import find_run
from leaderboard.store.fronts import BoardStanding, board_states, set_standing
from leaderboard.store.run import Run
from leaderboard.store.store import Store


def rejudge(
    judge: Annotated[str, Option(metavar="MODEL", help="The new judge.")],
    calls: options.CallFlags,
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN...", help="Ids or names of stored runs.")] = None,
    board: Annotated[str | None, Option(metavar="ID", help="Move this board: copy its runs, and close it.")] = None,
    unlisted: Annotated[bool, Option("--unlisted", help="With --board, also pay for its unlisted runs.")] = False,
    move: Annotated[
        bool, Option("--move/--no-move", help="--no-move only judges the --board’s runs again, and changes no board.")
    ] = True,
    base_url: options.BaseUrl = None,
    prompts: Annotated[str | None, Option(help="As for score. Default: each run’s own.")] = None,
    dataset: options.Dataset = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Score stored answers with another judge, or move a board to it. The old runs stay. The same command resumes."""
    store, how = Store.current(), calls.options(base_url).with_environment()
    chosen = [find_run(store, run) for run in runs or ()]
    if board:
        whole = pick(stored_boards(store), board)
        if move and not chosen:
            planned = plan_move(store, whole, judge, how, unlisted=unlisted, prompts=prompts, dataset=dataset)
            _move(planned, yes=yes, as_json=as_json)
            return
        chosen += runs_to_move(store, whole, unlisted=unlisted) if whole.runs or not chosen else []
    if not chosen:
        raise InputError("There is no run to judge again. Name runs or a --board; see `leaderboard runs`.")
    secret = host_secret(store) if any(run.info.owner for run in chosen) else ""
    plans = together_by_owner(
        rejudge_plan(store, run, judge, how, prompts=prompts, dataset=dataset, secret=secret) for run in chosen
    )
    for plan in plans:
        say(f"{plan.info.name}\n{plan_words(plan)}\n")
    _agree(plans, yes)
    with controlled(how) as controls:
        done = judge_runs(plans, controls)
    _report(done, {}, as_json)
    if len(done) < len(plans) or not all(run.summary.complete for run in done):
        raise typer.Exit(1)


def _move(move: Move, *, yes: bool, as_json: bool) -> None:
    store, old, new = move.store, move.old.board, move.new.board
    say(f"From {old} ({move.old.words})\nTo {new} ({move.new.words})")
    for plan in move.plans:
        owner = f" by {plan.info.owner}" if plan.info.owner else ""
        say(f"  {plan.info.name}{owner}: {plan.quote.calls_words}, {dollars(plan.quote.cost)}")
    for note in move.notes:
        say(f"Note: {note}")
    if move.switches:
        say(f"Once every run is judged, {new} becomes the front board and {old} closes.")
    _agree(move.plans, yes)
    with controlled(move.plans[0].work.options) as controls:
        moved = carry_out(move, controls)
    _report(moved.runs, {"board": new, "front": board_states(store).front, "left_out": move.left_out}, as_json)
    if moved.unfinished:
        say(f"The move is not finished, so no board was closed. {moved.unfinished}")
        if all(run.summary.complete for run in moved.runs):
            say(f"Pass --retry-failed, or accept them with `leaderboard front {new} --close {old}`.")
        raise typer.Exit(1)
    if move.switches:
        say(f"{new} is now the front board, and {old} is closed. `leaderboard front {old}` goes back.")
    if (board := stored_boards(store).get(old)) and (behind := left_behind(store, board, new)):
        names = ", ".join(run.info.name for run in behind)
        say(f"Not on the new board: {names}. The same command moves a run that was published meanwhile.")


def _agree(plans: Sequence[Plan], yes: bool) -> None:
    quotes = [plan.quote for plan in plans]
    total = cost_words(total_cost(plans), quotes[0].basis)
    say(f"In all: {sum(len(quote.pending) for quote in quotes):,} calls. Estimated cost: {total}")
    agree(quotes, yes)


def _report(done: Sequence[Run], more: dict[str, object], as_json: bool) -> None:
    if as_json:
        print_json({"runs": [run.as_json() for run in done], **more})
    for run in done:
        if not as_json:
            print_run(run, tasks=False)
        say_outcome(run)


def front(
    board: Annotated[str | None, typer.Argument(help="The board that visitors are to see first.")] = None,
    close: Annotated[list[str] | None, Option(metavar="ID", help="Close this board to new runs.")] = None,
    reopen: Annotated[list[str] | None, Option(metavar="ID", help="Open this board again.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show or change which board the bare address opens, and which boards are closed."""
    store = Store.current()
    known = stored_boards(store)
    successor = board or board_states(store).front
    if successor in (close or ()):
        raise InputError(f"{successor} would be the front board, which is always open. Name another as the front one.")
    changes = [(pick(known, board), BoardStanding.FRONT, "")] if board else []
    changes += [(pick(known, name), BoardStanding.CLOSED, successor) for name in close or ()]
    changes += [(pick(known, name), BoardStanding.OPEN, "") for name in reopen or ()]
    for changed, standing, leads_to in changes:
        set_standing(store, changed.protocol, standing, leads_to)
    states = board_states(store)
    for problem in states.problems:
        say(f"Note: {problem}")
    if as_json:
        print_json({"front": states.front, "closed": sorted(states.closed)})
        return
    rows = [[name, states.standing(name), str(len(one.runs)), one.protocol.words] for name, one in known.items()]
    print_table([["Board", "State", "Runs", "Protocol"], *rows], right={2})
