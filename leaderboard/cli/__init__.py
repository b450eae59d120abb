"""The `leaderboard` command. Exit status: 0 done; 2 bad input, nothing spent; 3 a gate not met; 1 the rest."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from leaderboard.errors import GateNotMet, InputError, LeaderboardError


def main(args: Sequence[str] | None = None) -> None:
    # The libraries make many objects that last. Searching them for garbage, at exit too, takes a tenth of a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Our arrays are too small for threads, and starting those takes a tenth of a second.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        _run(sys.argv[1:] if args is None else args)
    except KeyboardInterrupt:
        sys.exit(1)


def _run(args: Sequence[str]) -> None:
    # Loading takes long enough for a Ctrl-C to fall in it.
    from leaderboard.cli.commands import build
    from leaderboard.cli.terminal import say
    from leaderboard.service.home import open_store, tidy

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A console shows what it can. A file or a pipe gets UTF-8, whatever the console's code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    try:
        build(args[0] if args else "")(args, prog_name="leaderboard")
    except GateNotMet as error:
        say(str(error))
        sys.exit(3)
    except LeaderboardError as error:
        say(str(error))
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        place = f" ({os.fsdecode(error.filename)})" if isinstance(error.filename, str | os.PathLike) else ""
        say(f"A file could not be used{place}: {error.strerror}. Check the path, its permissions and the disk’s space.")
        sys.exit(1)
    except SystemExit as ending:
        # Typer turns Ctrl-C into 130.
        sys.exit(1 if ending.code == 130 else ending.code)
    finally:
        tidy(open_store())
