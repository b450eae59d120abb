"""Work that nobody has to wait for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

THREAD = "background"

Result = TypeVar("Result")


def start(work: Callable[..., Result], *arguments: object) -> Future[Result]:
    """Run `work` on a daemon thread. A pool's threads would keep the program alive while a download hangs."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=THREAD, daemon=True).start()
    return future
