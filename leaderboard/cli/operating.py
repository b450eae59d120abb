"""The commands that look after a home: deleting, backing up, restoring, and what it has cost."""

import contextlib
import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from leaderboard.cli import options
from leaderboard.cli.terminal import ask, confirm_spending, note, print_json, print_table, say
from leaderboard.errors import InputError
from leaderboard.jobs import dollars
from leaderboard.jobs.bills import save_missing_totals
from leaderboard.options import Option
from leaderboard.service import backups, deleting, restoring
from leaderboard.service import spending as accounts
from leaderboard.service.deleting import NotFound, find_folders, including_copies
from leaderboard.service.home import open_store
from leaderboard.service.identity import host_secret
from leaderboard.service.policy import Policy
from leaderboard.text import counted

_WHICH = "Ids or names of runs, or of anything else that `runs --all` lists."
Zip = Annotated[Path, typer.Argument(metavar="FILE.zip")]


def delete(
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help=_WHICH)],
    keep_copies: Annotated[bool, Option("Leave its copies on other boards.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
) -> None:
    """Delete runs for good, with their answers, ratings and copies. What they cost stays in `spending`."""
    store, chosen = open_store(), []
    for job_id in (finished := deleting.finish_deletions(store)):
        print(f"Finished deleting {job_id}.")
    for wanted in runs:
        # What an interrupted command was deleting has no name any more.
        with contextlib.suppress(NotFound) if finished else contextlib.nullcontext():
            chosen += find_folders(store, wanted)
    if not chosen:
        return
    doomed = list(dict.fromkeys(chosen)) if keep_copies else including_copies(store, chosen)
    say("To delete for good:")
    for folder in doomed:
        owner, judge = folder.label.owner, folder.label.judge
        details = [folder.words, owner and f"by {owner}", judge and f"judged by {judge}"]
        say(f"  {', '.join(filter(None, details))}{'' if folder in chosen else ' (a copy)'}")
    note(*deleting.deletion_notes(store, doomed))
    confirm_spending(yes, "deleted")
    deleting.delete(store, doomed)
    for folder in doomed:
        print(f"Deleted {folder.kind.word} {folder.id}.")


def backup(
    file: Zip,
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...", help=f"{_WHICH} Default: all.")] = None,
) -> None:
    """Write all that is stored, or chosen runs, to one file. It is safe while a server or a job runs."""
    store = open_store()
    backups.check_target(store, file)
    chosen = [*dict.fromkeys(one for wanted in runs for one in find_folders(store, wanted))] if runs else None
    if not store.folders() and not any((store.home / name).exists() for name in backups.RECORDS):
        raise InputError(f"There is nothing to back up in {store.home}. Check LEADERBOARD_HOME.")
    # A home that is full or read-only needs its backup most, signed or not.
    with contextlib.suppress(OSError):
        host_secret(store)
    kinds = Counter(folder.kind.word for folder in backups.save_backup(store, file, chosen))
    saved = ", ".join(counted(count, word) for word, count in kinds.items())
    print(f"{file}: {saved or 'no runs'}, {file.stat().st_size / 2**20:.1f} MB.")
    say(backups.CHOSEN_WORDS if chosen else backups.SECRET_WORDS)


def restore(
    file: Zip,
    mine: Annotated[
        bool | None,
        typer.Option(
            "--mine/--theirs",
            help="Trust it as your own, or take its runs as self-reported. Needed unless this home signed it.",
        ),
    ] = None,
    undelete: Annotated[bool, Option("Also bring back visitors’ runs that were deleted.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add what a backup holds to your stored runs. Newer data is never overwritten."""
    try:
        result = restoring.restore(open_store(), file, mine=mine, undelete=undelete)
    except restoring.WhoseBackup as unsure:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
        if (whose := ask(f"{unsure.cause}\nWhose is it? [mine/theirs] ")) not in {"mine", "theirs"}:
            raise InputError("Nothing was restored. Answer mine or theirs.") from None
        result = restoring.restore(open_store(), file, mine=whose == "mine", undelete=undelete)
    if as_json:
        print_json(asdict(result))
    else:
        print(result.words)
    for line in (*result.notes, *result.failed):
        say(line)
    if result.stay_deleted:
        say("Pass --undelete to bring the deleted runs back, unlisted.")
    if result.failed:
        raise typer.Exit(1)


def spending(
    since: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DAY", help="A UTC day.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show what the stored calls cost, by day, user and judge."""
    save_missing_totals(open_store())
    report = accounts.spending(open_store(), Policy.from_settings().daily_cap, since.date() if since else None)
    if as_json:
        print_json(report.as_json())
        return
    print(f"Cost of all {report.total.calls:,} calls, deleted runs included: {report.total.cost_words}")
    if report.cap is not None:
        print(f"The host’s key has {dollars(report.left_today)} left of today’s limit of {dollars(report.cap)}.")
    hosted = bool(report.against_cap)
    capped = {day: report.cap_words(day) for day in report.days}
    _print_sums("Day (UTC)", report.days, "Against the daily limit" if hosted else "", capped)
    for title, sums in (("User", report.users), ("Judge or model", report.judges)):
        sponsored = {name: dollars(one.sponsored) for name, one in sums.items()}
        _print_sums(title, sums, "On the host’s key" if hosted else "", sponsored)
    note(*report.notes)


def _print_sums(title: str, sums: Mapping[str, accounts.Sum], last: str, cells: Mapping[str, str]) -> None:
    rows = [[name, f"{one.calls:,}", one.cost_words, cells.get(name, "") if last else ""] for name, one in sums.items()]
    if rows:
        print()
        print_table([[title, "Calls", "Cost", last], *rows], right={1, 2, 3})
