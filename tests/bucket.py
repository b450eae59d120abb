"""Makes a folder behave as a mounted bucket does, in a process of its own.

    python -m tests.bucket FOLDER '[["runs"], ["backup", "home.zip"]]'

Opening an existing file for writing without emptying it fails with EPERM, and links cannot be made.
"""

import errno
import json
import os
import sys
from pathlib import Path


def mount(folder):
    def inside(path):
        return not isinstance(path, int) and Path(os.fsdecode(path)).is_relative_to(folder)

    def refuse(event, args):
        if event == "open" and inside(args[0]):
            flags = args[2]
            keeps = flags & (os.O_WRONLY | os.O_RDWR) and not flags & (os.O_TRUNC | os.O_EXCL)
            if keeps and Path(args[0]).is_file():
                raise PermissionError(errno.EPERM, "Operation not permitted", args[0])
        if event in {"os.link", "os.symlink"} and inside(args[1]):
            raise PermissionError(errno.EPERM, "Operation not permitted", args[1])

    sys.addaudithook(refuse)


if __name__ == "__main__":
    from leaderboard.cli import main

    mount(Path(sys.argv[1]).absolute())
    for command in json.loads(sys.argv[2]):
        try:
            main(command)
        except SystemExit as ending:
            if ending.code:
                raise
