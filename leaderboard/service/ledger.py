"""The daily cap on the operator's key, which holds across jobs and restarts. It goes by spending/DAY.json."""

import contextlib
import json
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import Timeout

from leaderboard import llm, settings
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import Store, codec
from leaderboard.jobs.codec import FORMAT
from leaderboard.service.policy import Policy

DAYS = "spending"
_STEP = 0.25


@dataclass(frozen=True)
class SponsoredDay:
    """`usd` includes what is set aside for calls in flight. `cap` is the one that applied, where it is recorded."""

    usd: float = 0.0
    cap: float | None = None
    format: int = FORMAT


def recorded_days(home: Path) -> list[str]:
    return sorted(path.stem for path in (home / DAYS).glob("*.json"))


def read_day(home: Path, day: str) -> SponsoredDay:
    try:
        return decode_day(_path(home, day).read_bytes(), day)
    except FileNotFoundError:
        return SponsoredDay()


def decode_day(content: bytes, day: str) -> SponsoredDay:
    problem = "is damaged"
    try:
        fields = json.loads(content)
        if fields["format"] > FORMAT:
            problem = f"is in format {fields['format']}, and this release reads up to format {FORMAT}"
        elif 0 <= fields["usd"] < math.inf:
            return codec.decode(SponsoredDay, content)
    except (ValueError, KeyError, TypeError):
        pass
    raise LeaderboardError(f"The record of spending for {day} {problem}.")


def write_day(home: Path, day: str, record: SponsoredDay) -> None:
    codec.write(_path(home, day), record)


def _path(home: Path, day: str) -> Path:
    return home / DAYS / f"{day}.json"


class DailyCap:
    """A budget that all jobs share. Days are UTC days.

    The file always shows at least what may have been spent. It moves ahead in steps, so that few calls write it, and a
    crash costs the day's allowance no more than one step and the worst case of the calls in flight.
    """

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._changed = threading.Condition()
        self._day = ""
        self._spent = self._reserved = self._written = 0.0
        self._in_flight = self._waiting = 0

    def left(self) -> float:
        with self._changed:
            self._turn_day()
            # A restore may have brought back what was spent earlier today.
            if (restored := _read(self._day) - self._written) > 0:
                self._spent += restored
                self._written += restored
            return max(0.0, self._limit - self._spent)

    def reserve(self, usd: float, *, wait: bool = False) -> bool:
        """Calls seldom cost their worst case, so room appears as they end. Those who `wait` for it get it first."""
        with self._changed:
            self._turn_day()
            if wait:
                self._waiting += 1
                self._changed.wait_for(lambda: self._fits(usd) or not self._in_flight)
                self._waiting -= 1
            elif self._waiting:
                return False
            if not self._fits(usd):
                return False
            if (needed := self._spent + self._reserved + usd) > self._written:
                self._write(min(self._limit, needed + _STEP))
            self._reserved += usd
            self._in_flight += usd > 0
            return True

    def settle(self, reserved: float, spent: float) -> None:
        with self._changed:
            self._in_flight -= reserved > 0
            self._reserved = self._reserved - reserved if self._in_flight else 0.0
            self._spent += spent
            self._changed.notify_all()

    def give_back(self) -> None:
        """Record what was really spent, when a job ends. If that fails, the file only overstates it."""
        with self._changed, contextlib.suppress(OSError):
            if self._day:
                self._write(self._spent + self._reserved)

    def _fits(self, usd: float) -> bool:
        return self._spent + self._reserved + usd <= self._limit

    def _write(self, usd: float) -> None:
        write_day(settings.home(), self._day, SponsoredDay(usd, self._limit))
        self._written = usd

    def _turn_day(self) -> None:
        today = _today()
        if today != self._day:
            self._spent = self._written = _read(today)
            self._day = today


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


def _read(day: str) -> float:
    try:
        return read_day(settings.home(), day).usd
    except LeaderboardError as error:
        raise LeaderboardError(f"{error} So the host’s key is off. Use your own.") from None


class Share:
    """One job's use of the cap. A job stops if it is refused with no call in flight, so it then waits for room."""

    def __init__(self, cap: DailyCap) -> None:
        self._cap = cap
        self._in_flight = 0
        self.used_up = False

    def reserve(self, usd: float) -> bool:
        granted = self._cap.reserve(usd, wait=not self._in_flight)
        self._in_flight += granted and usd > 0
        self.used_up = not granted and not self._in_flight
        return granted

    def settle(self, reserved: float, spent: float) -> None:
        self._in_flight -= reserved > 0
        self._cap.settle(reserved, spent)


class AllOf:
    """A call must fit each of several budgets."""

    def __init__(self, *budgets: llm.Budget) -> None:
        self._budgets = budgets

    def reserve(self, usd: float) -> bool:
        for granted, budget in enumerate(self._budgets):
            if not budget.reserve(usd):
                for earlier in self._budgets[:granted]:
                    earlier.settle(usd, 0)
                return False
        return True

    def settle(self, reserved: float, spent: float) -> None:
        for budget in self._budgets:
            budget.settle(reserved, spent)


@contextlib.contextmanager
def only_sponsor(store: Store, policy: Policy) -> Iterator[None]:
    """Around a server's life. Each server counts the day's spending for itself, so two would spend the cap twice."""
    with contextlib.ExitStack() as stack:
        try:
            if any(map(policy.sponsors, policy.sponsored)):
                stack.enter_context(store.lock("daily-cap").acquire(timeout=1))
        except Timeout:
            raise InputError(
                f"Another server is spending the daily limit of {store.home}. Stop it first, or start this one without "
                "LEADERBOARD_SPONSORED."
            ) from None
        yield
