"""How far slow work has come, such as a download. The work reports it, and a front end listens if it wants."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

# Given what is being done, and the share of it that is done if that is known.
Listener = Callable[[str, float | None], object]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda words, share: None)


def report_step(words: str, share: float | None) -> None:
    _listener.get()(words, share)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """To the work of this thread."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
