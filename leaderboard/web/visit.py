"""What a view is given. The address is the page's only state, and a `Link` mends what is stale or mistyped in it."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urlencode

from starlette.responses import Response

from leaderboard.boards.board import Board, control_for
from leaderboard.boards.states import board_states
from leaderboard.creation.audit.length import LengthControl
from leaderboard.creation.protocol import PAPER_BOARD
from leaderboard.creation.runs.run import Run
from leaderboard.errors import LeaderboardError
from leaderboard.jobs.job import AnyJob
from leaderboard.service.queue import QueuedJob
from leaderboard.service.service import Service

_LONGEST_VALUE = 200
_LONGEST_LIST = 200
# Added by Gradio, the Hub and sites that pass links on.
_FOREIGN = re.compile(r"_.*|utm_.*|view|logs|embed(ded)?|deep_link|fbclid|gclid|ref(_src|_url)?|trk.*")


def address(**parts: object) -> str:
    """A link to a view. Parts that are None, False or empty are left out."""
    given = {name: value for name, value in parts.items() if value is not None and value is not False and value != ""}
    return "?" + urlencode({name: "1" if value is True else value for name, value in given.items()}, safe=",")


class Link:
    """A query string being read. `kept` is what proved valid, and `notes` tell the visitor what did not."""

    def __init__(self, query: Mapping[str, str]) -> None:
        self._asked = {name.strip().lower(): value.strip() for name, value in query.items()}
        self._read: set[str] = set()
        self.kept: dict[str, str] = {}
        self.notes: list[str] = []

    def asked(self, name: str) -> str:
        """The raw value, for a view that checks it itself and then calls `keep`."""
        self._read.add(name)
        return self._asked.get(name, "")[:_LONGEST_VALUE]

    def many(self, name: str) -> list[str]:
        """The values of a list with commas, for a view that checks them itself and then calls `keep`."""
        self._read.add(name)
        values = (value.strip()[:_LONGEST_VALUE] for value in self._asked.get(name, "").split(","))
        return list(dict.fromkeys(filter(None, values)))[:_LONGEST_LIST]

    @property
    def is_bare(self) -> bool:
        return not any(value and not _FOREIGN.fullmatch(name) for name, value in self._asked.items())

    def assume(self, name: str, value: str) -> None:
        """Read the link as if it had this part, unless it has its own."""
        self._asked[name] = self._asked.get(name) or value

    def keep(self, name: str, value: object) -> None:
        self.kept[name] = str(value)

    def text(self, name: str) -> str:
        if value := self.asked(name):
            self.keep(name, value)
        return value

    def flag(self, name: str) -> bool:
        value = self.asked(name).lower() not in {"", "0", "false", "no", "off"}
        if value:
            self.keep(name, 1)
        return value

    def choice(self, name: str, options: Iterable[str], default: str = "") -> str:
        asked = self.asked(name)
        if not asked:
            return default
        options = list(options)
        known = {option.lower(): option for option in options}
        value = asked if asked in options else known.get(asked.lower())
        if value is None:
            near = difflib.get_close_matches(asked.lower(), known, n=1)
            value = known[near[0]] if near else default
            instead = f"Showing “{value}” instead." if value else "It was left out."
            self.notes.append(f"This link’s {name} “{asked}” is not known here. {instead}")
        if value:
            self.keep(name, value)
        return value

    def number(self, name: str, low: int, high: int, default: int) -> int:
        asked = self.asked(name)
        if not asked:
            return default
        try:
            wanted = int(asked)
        except ValueError:
            wanted = None
        value = default if wanted is None else min(max(wanted, low), high)
        if value != wanted:
            self.notes.append(f"This link’s {name} “{asked}” is not between {low} and {high}. Showing {value} instead.")
        self.keep(name, value)
        return value

    def to(self, **changes: object) -> str:
        """This view's link with some parts changed. None removes a part."""
        return address(**{**self.kept, **changes})

    def unread(self) -> list[str]:
        """The parts that no view asked for."""
        return [
            name[:40]
            for name, value in self._asked.items()
            if value and name not in self._read and not _FOREIGN.fullmatch(name)
        ]


class NotHere(LeaderboardError):
    """The link leads to nothing. The page says so and shows the leaderboard."""


@dataclass(frozen=True)
class Visit:
    link: Link
    service: Service
    user: str | None = None
    static: bool = False
    """Set for the export, which has no server to take actions or serve cases."""
    origin: str = ""
    """The site's address as the visitor knows it, with no slash at its end."""
    opened: list[Run] = field(default_factory=list)
    """The runs that the link named."""

    @cached_property
    def boards(self) -> dict[str, Board]:
        return self.service.boards()

    @property
    def front(self) -> str:
        """The board that the bare address opens. An export may have left the operator's choice out."""
        front = board_states(self.service.store).front
        return PAPER_BOARD if self.static and front not in self.boards else front

    def owns(self, job: AnyJob) -> bool:
        return not self.static and self.service.policy.owns(self.user, job)

    def manages(self, job: AnyJob) -> bool:
        return self.owns(job) or self.service.policy.is_admin(self.user)

    def queued(self, job: AnyJob) -> QueuedJob | None:
        return self.service.queue.get(job.id)

    def failure(self, job: AnyJob) -> str | None:
        """Why its calls stopped, which only its owner may read."""
        return (self.service.queue.failures.get(job.id) or job.summary.stopped) if self.owns(job) else None

    def explain(self, error: LeaderboardError) -> str:
        return error.for_page(self.service.policy.public)

    def control(self, run: Run) -> LengthControl:
        return control_for(self.boards, run)

    def listed_runs(self) -> list[Run]:
        return [run for board in self.boards.values() for run in board.runs]

    def known_runs(self) -> list[Run]:
        """Those that are no secret from this visitor: the listed ones, then their own."""
        return self.listed_runs() + self.service.jobs_of(self.user, Run)

    def run(self, part: str = "run") -> Run:
        """The run that a part of the link names. A cut-off id is completed only among runs that are no secret."""
        asked = self.link.asked(part).lower()
        if not self.service.store.exists(Run, asked):
            near = list({run.id for run in self.known_runs() if len(asked) >= 6 and run.answers_to(asked[:6])})
            if len(near) != 1:
                raise NotHere(f"This link’s run “{asked}” is not here.")
            self.link.notes.append(f"This link’s run “{asked}” is not here. Showing {near[0]} instead.")
            asked = near[0]
        self.link.keep(part, asked)
        self.opened.append(self.service.run(self.user, asked))
        return self.opened[-1]


# A form's fields. One that the form does not have reads as empty.
Fields = Mapping[str, str]
# Given the signed-in user, it returns the address to show next, or None to stay.
Action = Callable[[Service, str | None, Fields], str | None]
# Given the file name's ending, such as "csv".
Download = Callable[[Visit, str], Response]
