"""How a front end steers a job and hears from it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from leaderboard import llm
from leaderboard.calls.progress import Progress


@dataclass(frozen=True)
class Controls:
    """The front end's hold on a running job. `replay` gives recorded replies in place of a server's."""

    budget: llm.Budget | None = None
    cancel: threading.Event = field(default_factory=threading.Event)
    on_notice: Callable[[str], None] = lambda notice: None
    on_progress: Callable[[Progress], None] = lambda progress: None
    replay: Callable[[llm.Request], llm.Reply] | None = None
