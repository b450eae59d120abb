"""Who can see each run, in a word."""

from collections.abc import Iterable, Mapping

from leaderboard.boards.board import Board
from leaderboard.store.run import Run


def visibilities(runs: Iterable[Run], boards: Mapping[str, Board], *, public: bool) -> dict[str, str]:
    """By run id. A `local` run is on this machine's board, but a public host would not list it."""
    listed = {run.id for board in boards.values() for run in board.runs}

    def word(run: Run) -> str:
        listing = run.info.listing
        if listing.hidden:
            return "hidden"
        if not listing.public and (public or run.info.owner):
            return "unlisted"
        if run.id not in listed:
            return "replaced"
        return "public" if listing.public else "local"

    return {run.id: word(run) for run in runs}
