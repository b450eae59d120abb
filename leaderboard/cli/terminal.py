"""Results go to standard output; progress, questions and messages to standard error."""

import contextlib
import json
import re
import sys
import time
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from leaderboard.errors import InputError, LeaderboardError
from leaderboard.steps import Listener, listening

_LOG_SECONDS = 10


def _plain(text: str) -> str:
    """Other people's text must not be able to steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def say(message: str) -> None:
    print(_plain(message), file=sys.stderr, flush=True)


def note(*messages: object) -> None:
    for message in messages:
        say(f"Note: {message}")


def print_lines(*lines: str) -> None:
    print(*map(_plain, lines), sep="\n")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> None:
    """Never wrapped or cut, so that each row is one line for grep. `right` are the columns to align right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            pad + cell if at in right else cell + pad for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        ]
        print(_plain("  ".join(cells).rstrip()))


def ask(question: str) -> str | None:
    """The answer in small letters, or None if there is nobody to ask."""
    print(question, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    return answer.strip().lower() if answer else None


def confirm_spending(yes: bool, outcome: str = "spent") -> None:
    answer = "yes" if yes else ask("Go ahead? [y/N] ")
    if answer is None:
        raise InputError(f"\nThere is nobody to ask, so nothing was {outcome}. Pass --yes to go ahead.")
    if answer not in {"y", "yes"}:
        raise LeaderboardError(f"Nothing was {outcome}.")


@contextlib.contextmanager
def progress_bar() -> Iterator[Listener]:
    """A bar in a terminal, and a line every few seconds in a log. No question can be asked under it."""
    logged = time.monotonic()

    def show(words: str, share: float | None) -> None:
        nonlocal logged
        if sys.stderr.isatty():
            bar.update(task, description=words, completed=share or 0, visible=True)
        elif time.monotonic() - logged > _LOG_SECONDS:
            logged = time.monotonic()
            say(words if share is None else f"{share:4.0%} {words}")

    columns = BarColumn(24), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("", total=1, visible=False)
    with bar if sys.stderr.isatty() else contextlib.nullcontext(), listening(show):
        yield show
