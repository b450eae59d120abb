"""The plans of the latest uploads, so that checking one, naming it and starting it read the file once."""

import threading
from collections.abc import Callable
from typing import TypeVar, cast

Planned = TypeVar("Planned")

# A plan holds all of a run's text.
_MOST_KEPT = 4


class Uploads:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[str, tuple[object, object]] = {}

    def plan(self, owner: str, inputs: object, make: Callable[[], Planned]) -> Planned:
        """The owner's last plan if it was made from the same `inputs`, and otherwise a new one."""
        known = self._latest.get(owner)
        if known and known[0] == inputs:
            return cast("Planned", known[1])
        plan = make()
        with self._lock:
            self._latest.pop(owner, None)
            self._latest[owner] = inputs, plan
            for oldest in list(self._latest)[:-_MOST_KEPT]:
                del self._latest[oldest]
        return plan

    def forget(self, owner: str) -> None:
        with self._lock:
            self._latest.pop(owner, None)
