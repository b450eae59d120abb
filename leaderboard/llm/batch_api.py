"""The Files and Batches routes, with retries. This module loads the SDK."""

import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeVar

import httpx2
import openai
from openai.types import Batch

from leaderboard.llm import pacing, wire
from leaderboard.llm.client import CONNECT_SECONDS, NO_KEY, Client, tls_context
from leaderboard.llm.delivery import TICK, Delivery
from leaderboard.llm.faults import PASSING, Fault, FaultError, FaultKind, diagnose
from leaderboard.llm.journal import SubmittedBatch
from leaderboard.llm.pacing import backoff, duration

_T = TypeVar("_T")
_TRIES = 8
_TRIES_AT_FIRST = 3  # Until the server has answered once, a wrong address is likelier than an outage.
_CLOCK_SLACK = 3600
_FILE_NOT_READY = {"pending", "running"}
_LOOKS_AT_A_FILE = 30
_TRANSFER = 6  # A file of 200 MB gets this many times the time of a call.
# The SDK lets a body that is not what it expected through, or fails on it with one of the last two.
_ERRORS = (openai.APIError, httpx2.HTTPError, ValueError, AttributeError)


class _SDK(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The SDK's own would add an organisation, a project and any other headers that the environment names.
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class BatchAPI:
    """Each method raises FaultError once it has given up."""

    def __init__(self, delivery: Delivery) -> None:
        self._delivery = delivery
        self._client = Client(delivery.endpoint, tls_context())
        self._reached = False

    def close(self) -> None:
        self._client.close()

    def upload(self, file: IO[bytes]) -> tuple[str, int]:
        """The new file's id and time."""

        def call(sdk: openai.OpenAI) -> tuple[str, int, str]:
            file.seek(0)
            made = sdk.files.create(file=("requests.jsonl", file), purpose="batch")
            return _given(made.id), made.created_at or 0, made.status

        file_id, uploaded, status = self._retrying(call, may_move=not self._reached)
        # Azure refuses a batch until it has read the file.
        for looks in range(1, _LOOKS_AT_A_FILE):
            if status not in _FILE_NOT_READY or not self._delivery.sleep(backoff(looks)):
                break
            status = self._retrying(lambda sdk: sdk.files.retrieve(file_id).status)
        return file_id, uploaded

    def create(self, entry: SubmittedBatch) -> str:
        """Start a batch. A try that seemed to fail may have started it, so each later try looks first."""
        tries = itertools.count()

        def call(sdk: openai.OpenAI) -> str:
            if next(tries) and (found := _find(sdk, entry)):
                return found
            made = sdk.batches.create(input_file_id=entry.file_id, endpoint=wire.ROUTE, completion_window="24h")
            return _given(made.id)

        return self._retrying(call)

    def find(self, entry: SubmittedBatch) -> str | None:
        """The id of the batch that was made from the entry's file, if any was."""
        return self._retrying(lambda sdk: _find(sdk, entry))

    def retrieve(self, batch_id: str) -> Batch:
        def call(sdk: openai.OpenAI) -> Batch:
            batch = sdk.batches.retrieve(batch_id)
            _given(batch.status)
            return batch

        return self._retrying(call)

    def results(self, batch: Batch) -> Iterator[object]:
        """The lines of the output file, then those of the error file."""
        with tempfile.TemporaryFile() as file:
            self._retrying(lambda sdk: _download(sdk, batch, file))
            yield from _lines(file)

    def discard(self, file_id: str) -> None:
        """Uploads count against the account's storage, but one that stays behind does no other harm."""
        with suppress(*_ERRORS), self._bounded():
            self._sdk().files.delete(file_id, timeout=10)

    def _sdk(self) -> openai.OpenAI:
        endpoint = self._delivery.endpoint
        return _SDK(
            api_key=endpoint.api_key or NO_KEY,
            admin_api_key="",
            base_url=endpoint.bases[self._delivery.dialect.base],
            default_query=endpoint.query,
            max_retries=0,
            timeout=httpx2.Timeout(600, connect=CONNECT_SECONDS),
            http_client=self._client.http,
        )

    def _explain(self, error: Exception) -> Fault:
        delivery = self._delivery
        if isinstance(error, openai.APIStatusError):
            return diagnose(error.status_code, error.body, error.response.headers, delivery.endpoint, delivery.dialect)
        return self._client.explain(error.__cause__ if isinstance(error, openai.APIError) else error)

    @contextmanager
    def _bounded(self) -> Iterator[None]:
        """Hang up on a server that holds a request past its time, or long past a cancel."""
        over = threading.Event()

        def watch() -> None:
            deadline = time.monotonic() + _TRANSFER * pacing.WAITS.timeout
            while not over.wait(TICK):
                if self._delivery.cancelled():
                    deadline = min(deadline, time.monotonic() + pacing.WAITS.cancel)
                if time.monotonic() > deadline:
                    self._client.hang_up()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def _retrying(self, call: Callable[[openai.OpenAI], _T], *, may_move: bool = False) -> _T:
        delivery, failures = self._delivery, 0
        while True:
            try:
                with self._bounded():
                    result = call(self._sdk())
            except _ERRORS as error:
                fault = self._explain(error)
            else:
                self._reached = True
                return result
            if may_move and "base" in fault.change:
                delivery.adapt(fault)
                continue
            failures += 1
            tries = _TRIES if self._reached or fault.status else _TRIES_AT_FIRST
            if fault.kind not in {*PASSING, FaultKind.RATE_LIMIT} or failures >= tries:
                raise FaultError(fault)
            wait = backoff(failures) if fault.wait is None else fault.wait
            if wait >= 2:
                delivery.notice(f"{fault.cause} Trying again in {duration(wait)}.")
            if not delivery.sleep(wait):
                raise FaultError(fault)


def _given(value: str | None) -> str:
    if not value:
        raise ValueError("a required field is missing")
    return value


def _find(sdk: openai.OpenAI, entry: SubmittedBatch) -> str | None:
    page = sdk.batches.list(limit=100)
    if page.data is None:
        raise ValueError("not a list of batches")
    for batch in page:  # Newest first, over all pages.
        if batch.input_file_id == entry.file_id:
            return batch.id
        if batch.created_at and batch.created_at < entry.uploaded - _CLOCK_SLACK:
            break
    return None


def _download(sdk: openai.OpenAI, batch: Batch, file: IO[bytes]) -> None:
    file.seek(0)
    file.truncate()
    for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
        with sdk.files.with_streaming_response.content(file_id) as response:
            file.writelines(response.iter_bytes())
        file.write(b"\n")
    # A reply that is missing here would be asked for, and paid for, again.
    whole = [isinstance(line, dict) and "custom_id" in line for line in _lines(file)]
    if not all(whole) or len(whole) < ((batch.request_counts and batch.request_counts.completed) or 0):
        raise ValueError("the results are not whole")


def _lines(file: IO[bytes]) -> Iterator[object]:
    file.seek(0)
    return (wire.parse(line) for line in file if line.strip())
