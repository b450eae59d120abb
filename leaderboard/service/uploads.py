"""The plans of the latest uploads, so that checking one, naming it and starting it read the file once."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Owner
from leaderboard.jobs.plan import P

# A plan holds all of a run's text.
_MOST_KEPT = 4


class Uploads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[object, object]] = {}

    def once(
        self,
        owner: Owner,
        files: Sequence[Path],
        options: ScoreOptions,
        make: Callable[[], P],
        more: object = None,
    ) -> P:
        """The owner's last plan if it is for the same files, options and anything `more`, and otherwise a new one."""
        if not all(file.is_file() for file in files):
            raise InputError("An upload is gone: files are kept for a few hours. Upload it again.")
        # How the calls are made changes the quote. Only the effort, which is part of the protocol, changes the plan.
        anywhere = replace(options, calls=CallOptions(reasoning_effort=options.calls.reasoning_effort))
        inputs = owner, [(file, file.stat().st_mtime_ns) for file in files], anywhere, more
        known = self._latest.get(owner.name)
        if known and known[0] == inputs:
            return cast("P", known[1]).with_options(options.calls)
        plan = make()
        with self._lock:
            self._latest.pop(owner.name, None)
            self._latest[owner.name] = inputs, plan.with_options(anywhere.calls)  # Without the key.
            for oldest in list(self._latest)[:-_MOST_KEPT]:
                del self._latest[oldest]
        return plan
