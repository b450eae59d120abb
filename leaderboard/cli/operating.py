"""The commands that look after a home: deleting, backing up, restoring, and what it has cost."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leaderboard.calls import dollars
from leaderboard.cli import options
from leaderboard.cli.terminal import confirm_spending, print_json, print_table, say
from leaderboard.errors import InputError
from leaderboard.hosting import restoring
from leaderboard.hosting import spending as accounts
from leaderboard.hosting.identity import host_secret
from leaderboard.hosting.policy import Policy
from leaderboard.store import backups, deleting
from leaderboard.store.holdings import find_holdings, holdings, including_copies
from leaderboard.store.store import Store

_WHICH = "Ids or names of runs, or of anything else that `runs --all` lists."
Zip = Annotated[Path, Argument(metavar="FILE.zip")]


def delete(
    runs: Annotated[list[str], Argument(metavar="RUN...", help=_WHICH)],
    keep_copies: Annotated[bool, Option("--keep-copies", help="Leave its copies on other boards.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking.")] = False,
) -> None:
    """Delete runs for good, with their answers, ratings and copies. What they cost stays in `spending`."""
    store = Store.current()
    chosen = find_holdings(store, runs)
    doomed = chosen if keep_copies else including_copies(store, chosen)
    say("To delete for good:")
    for holding in doomed:
        owner, judge = holding.label.owner, holding.label.judge
        details = [holding.words, owner and f"by {owner}", judge and f"judged by {judge}"]
        say(f"  {', '.join(filter(None, details))}{'' if holding in chosen else ' (a copy)'}")
    for note in deleting.deletion_notes(store, doomed):
        say(f"Note: {note}")
    confirm_spending(yes, "deleted")
    deleting.delete(store, doomed)
    for holding in doomed:
        print(f"Deleted {holding.kind.word} {holding.id}.")


def backup(
    file: Zip,
    runs: Annotated[list[str] | None, Argument(metavar="[RUN]...", help=f"{_WHICH} Default: the whole home.")] = None,
) -> None:
    """Write the home, or chosen runs, to one file. It is safe while a server or a job runs."""
    store = Store.current()
    backups.check_target(store, file)
    chosen = find_holdings(store, runs) if runs else None
    if not holdings(store) and not any((store.home / name).exists() for name in backups.RECORDS):
        raise InputError(f"There is nothing to back up in {store.home}. Check LEADERBOARD_HOME.")
    # A home that is full or read-only needs its backup most, signed or not.
    with contextlib.suppress(OSError):
        host_secret(store)
    kinds = Counter(holding.kind.word for holding in backups.save_backup(store, file, chosen))
    counted = ", ".join(f"{count} {word}{'' if count == 1 else 's'}" for word, count in kinds.items())
    print(f"{file}: {counted or 'no runs'}, {file.stat().st_size / 2**20:.1f} MB.")
    say(backups.CHOSEN_WORDS if chosen else backups.SECRET_WORDS)


def restore(
    file: Zip,
    mine: Annotated[
        bool | None,
        Option(
            "--mine/--theirs",
            help="Trust it as your own, or take its runs as self-reported. Default: yours if this home made it, or "
            "if it is a whole backup and this home is empty.",
        ),
    ] = None,
    undelete: Annotated[bool, Option("--undelete", help="Also bring back visitors’ runs that were deleted.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add what a backup holds to this home. Newer data is never overwritten."""
    result = restoring.restore(Store.current(), file, mine=mine, undelete=undelete)
    if as_json:
        print_json(dataclasses.asdict(result))
    else:
        print(result.words)
    for note in (*result.notes, *result.failed):
        say(note)
    if not result.own and mine is None:
        say("If the backup is your own, pass --mine, then delete the self-reported runs.")
    if result.stay_deleted:
        say("Pass --undelete to bring the deleted runs back, unlisted.")
    if result.failed:
        raise typer.Exit(1)


def spending(
    since: Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="DAY", help="From this UTC day on.")] = None,
    as_json: options.Json = False,
) -> None:
    """What the stored calls cost, by day, user and judge, and the host’s share against the daily cap."""
    report = accounts.spending(Store.current(), Policy.from_settings().daily_cap, since.date() if since else None)
    if as_json:
        print_json(report.as_json())
        return
    print(f"Cost of all {report.total.calls:,} calls, deleted runs included: {report.total.cost_words}")
    if report.cap is not None:
        print(f"The host’s key has {dollars(report.left_today)} left of today’s cap of {dollars(report.cap)}.")
    hosted = bool(report.against_cap)
    capped = {day: report.cap_words(day) for day in report.days}
    _print_sums("Day (UTC)", report.days, "Against the cap" if hosted else "", capped)
    for title, sums in (("User", report.users), ("Judge or model", report.judges)):
        sponsored = {name: dollars(one.sponsored) for name, one in sums.items()}
        _print_sums(title, sums, "On the host’s key" if hosted else "", sponsored)
    for note in report.notes:
        say(f"Note: {note}")


def _print_sums(title: str, sums: Mapping[str, accounts.Sum], last: str, cells: Mapping[str, str]) -> None:
    rows = [[name, f"{one.calls:,}", one.cost_words, cells.get(name, "") if last else ""] for name, one in sums.items()]
    if rows:
        print()
        print_table([[title, "Calls", "Cost", last], *rows], right={1, 2, 3})
