"""Scoring stored answers with another judge, and choosing the board that visitors see first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import typer

from leaderboard.boards.board import as_on_board, easy_name, pick, stored_boards
from leaderboard.boards.finding import find_run
from leaderboard.boards.states import BoardStanding, board_states, set_standing
from leaderboard.cli import options
from leaderboard.cli.outcome import print_run, say_outcome
from leaderboard.cli.paying import agree, controlled, plan_words, total_words
from leaderboard.cli.terminal import confirm_spending, note, print_json, print_table, say
from leaderboard.creation.prompts import AUTO
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.rejudge import plan_rejudges
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Store, dollars, run_all
from leaderboard.jobs.quotes import joint_quote
from leaderboard.llm import judge_name
from leaderboard.options import Option
from leaderboard.service import moving
from leaderboard.service.home import open_store
from leaderboard.service.identity import secret_for


def rejudge(
    calls: CallOptions,
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN...", help="Ids or names of stored runs.")] = None,
    judge: Annotated[list[str] | None, Option("The new judge. Repeat it for several.", "MODEL")] = None,
    replicate: Annotated[bool, Option("Have each run’s own judge score it again, to see the noise.")] = False,
    board: Annotated[str | None, Option("Move this board: copy its runs, and close it.", "NAME")] = None,
    unlisted: Annotated[bool, Option("With --board, also pay for its unlisted runs.")] = False,
    move: Annotated[
        bool,
        typer.Option("--move/--no-move", help="--no-move only judges the --board’s runs again, and changes no board."),
    ] = True,
    discard: Annotated[bool, Option("Delete the replies of this unfinished move.")] = False,
    prompts: Annotated[str, Option("As for score. With auto, each run keeps its own.")] = AUTO,
    dataset: options.Dataset = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Score stored answers with another judge, or move a board to it. The old runs stay. The same command resumes."""
    store, given, judges = open_store(), JudgeOptions(dataset, calls=calls, prompts=prompts).for_judge(), judge or []
    moves = bool(board) and move and not (runs or replicate)
    if (moves or discard) and len(judges) != 1:
        raise InputError("A board moves to one --judge. To have several judge its runs, add --no-move.")
    if discard:
        return _discard(store, board or "", judges[0], yes)
    chosen = [find_run(store, run) for run in runs or ()]
    if board:
        whole = pick(stored_boards(store), board)
        if moves:
            given = replace(given, judge=judges[0])
            return _move(store, moving.plan_move(store, whole, given, unlisted=unlisted), yes=yes, as_json=as_json)
        chosen += moving.runs_to_move(store, whole, unlisted=unlisted) if whole.runs or not chosen else []
    plans = plan_rejudges(store, chosen, judges, given, lambda run: secret_for(store, run), replicate=replicate)
    for plan in plans:
        say(f"{plan.info.name}\n{plan_words(plan)}\n")
        plan.check()
    quotes = [plan.quote for plan in plans]
    say(total_words(quotes, quotes[0].basis))
    agree(joint_quote(quotes, None), [given.calls.payer], yes)
    with controlled(given.calls) as controls:
        done = run_all(plans, controls, batch=calls.batch)
    _report(done, {}, as_json)
    if len(done) < len(plans) or not all(run.summary.complete for run in done):
        raise typer.Exit(1)
    say(f"To see what this changes: leaderboard report {' '.join(run.id for run in chosen)}")
    return None


def _move(store: Store, move: moving.Move, *, yes: bool, as_json: bool) -> None:
    old, new = move.old.board, move.new.board
    say(f"From {old} ({move.old.words})\nTo {new} ({move.new.words})")
    for one in move.runs:
        owner = f" by {one.original.info.owner}" if one.original.info.owner else ""
        say(f"  {one.original.info.name}{owner}: {one.quote.calls_words}, {dollars(one.quote.cost)}")
    note(*move.findings)
    if move.switches:
        say(f"Once every run is judged, {new} becomes the default board and {old} closes.")
    say(total_words([one.quote for one in move.runs], move.first.quote.basis))
    move.check()
    agree(move.quote, [move.options.calls.payer], yes)
    with controlled(move.options.calls) as controls:
        moved = move.run(controls)
    _report(moved.runs, {"board": new, "front": board_states(store).front, "left_out": move.left_out}, as_json)
    if moved.unfinished:
        say(f"The move is not finished, so no board has changed. {moved.unfinished}")
        say("The same command resumes it, --retry-failed asks the failed calls again, and --discard gives it up.")
        raise typer.Exit(1)
    known = stored_boards(store)
    if move.switches:
        back = easy_name(known, old)
        say(f"The move is done: {new} is the default, and {old} is closed. `leaderboard front {back}` goes back.")
    if (board := known.get(old)) and (behind := moving.left_behind(store, board, new)):
        names = ", ".join(run.info.name for run in behind)
        say(f"Not on the new board: {names}. The same command moves a run that was published meanwhile.")


def _discard(store: Store, board: str, judge: str, yes: bool) -> None:
    staged = moving.staged_copies(store, board) or moving.staged_copies(store, pick(stored_boards(store), board).id)
    copies = [copy for copy in staged if copy.model == judge_name(judge)]
    if not copies:
        raise InputError("There is no such unfinished move. Give the --board and the --judge that it was started with.")
    say(f"To delete for good: the move’s {sum(copy.summary.usage.replies for copy in copies):,} paid replies.")
    confirm_spending(yes, "deleted")
    moving.discard(store, copies)
    print("The move is discarded.")


def _report(done: Sequence[Run], more: dict[str, object], as_json: bool) -> None:
    done = [as_on_board(open_store(), run) for run in done]
    if as_json:
        print_json({"runs": [run.as_json(for_owner=True) for run in done], **more})
    for run in done:
        if not as_json:
            print_run(run, tasks=False)
        say_outcome(run)


def front(
    board: Annotated[str | None, typer.Argument(help="The board that visitors are to see first.")] = None,
    close: Annotated[list[str] | None, Option("Close this board to new runs.", "NAME")] = None,
    reopen: Annotated[list[str] | None, Option("Open this board again.", "NAME")] = None,
    as_json: options.Json = False,
) -> None:
    """Show or change which board visitors see first, and which boards are closed."""
    store = open_store()
    known = stored_boards(store)
    successor = pick(known, board).id if board else board_states(store).front
    if any(pick(known, name).id == successor for name in close or ()):
        raise InputError(f"{successor} would be the default board, which is always open. Name another as the default.")
    changes = [(pick(known, board), BoardStanding.FRONT, "")] if board else []
    changes += [(pick(known, name), BoardStanding.CLOSED, successor) for name in close or ()]
    changes += [(pick(known, name), BoardStanding.OPEN, "") for name in reopen or ()]
    for changed, standing, leads_to in changes:
        set_standing(store, changed.protocol, standing, leads_to)
    states = board_states(store)
    note(*states.problems)
    if as_json:
        print_json({"front": states.front, "closed": sorted(states.closed)})
        return
    rows = [[name, states.standing(name), str(len(one.runs)), one.protocol.words] for name, one in known.items()]
    print_table([["Board", "State", "Runs", "Protocol"], *rows], right={2})
