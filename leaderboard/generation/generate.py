"""Asks a model for answers or descriptions. Replies are stored as they arrive, so none is paid for twice."""

import contextlib
import functools
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from leaderboard import llm, settings
from leaderboard.calls.sending import Progress, Sending
from leaderboard.creation import images
from leaderboard.creation.answers import clean_answer
from leaderboard.creation.cases import Case
from leaderboard.creation.modes import InputMode
from leaderboard.creation.wording import cases_named
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest
from leaderboard.generation.descriptions import Descriptions
from leaderboard.store.records import Record
from leaderboard.store.replies import Replies, ReplyLog, merge, read_replies

_FORMAT = "v1"


class Product(StrEnum):
    ANSWER = "answer"
    DESCRIPTION = "description"


@dataclass(frozen=True)
class Model:
    """`checkpoint` is the user's label, which tells apart the weights that one name and address have served."""

    endpoint: llm.Endpoint
    checkpoint: str = ""
    max_tokens: int = llm.OUTPUT_TOKENS
    price: llm.Price | None = None

    @property
    def name(self) -> str:
        return f"{self.endpoint.model} ({self.checkpoint})" if self.checkpoint else self.endpoint.model

    def request(self, text: str, shown: Sequence[str] = ()) -> llm.Request:
        key = digest(text, shown, self.max_tokens)
        return llm.Request(key, text, tuple(map(images.full_size, shown)), "high", self.max_tokens)


@dataclass(frozen=True)
class Generation:
    """An answer takes one request a case, and a description one for each of the case's images."""

    model: Model
    product: Product
    mode: InputMode
    describer: str
    requests: Mapping[Case, tuple[llm.Request, ...]]
    notes: tuple[str, ...] = ()

    @property
    def calls(self) -> dict[str, llm.Request]:
        """Equal requests are one call."""
        return {request.key: request for requests in self.requests.values() for request in requests}

    @property
    def folder(self) -> Path:
        endpoint = self.model.endpoint
        name = digest(endpoint.model, endpoint.place, self.model.checkpoint, self.product, self.mode, length=20)
        return settings.home() / "generations" / _FORMAT / name

    def stored(self) -> Replies:
        return read_replies(self.folder, self.calls)

    def to_make(self, replies: Replies, *, retry_failed: bool = False) -> list[llm.Request]:
        return [
            request
            for key, request in self.calls.items()
            if key not in replies or (retry_failed and failed(replies[key][-1].reply))
        ]


@dataclass(frozen=True)
class Collected:
    """`reused` counts the calls that were answered before this sitting. `stopped` says why it ended early."""

    replies: Replies
    reused: int
    pending: int = 0
    stopped: str | None = None


def failed(reply: llm.Reply) -> bool:
    """A reply that was cut off is no failure: asking again would cut it at the same place."""
    return reply.finish is llm.Finish.REFUSED or not clean_answer(reply.text)


def answering(model: Model, cases: Sequence[Case], shown: InputMode | Descriptions) -> Generation:
    """`shown` is the descriptions, or else the vision or the blind mode."""
    notes = []
    if shown is not InputMode.BLIND and (bare := [case.index for case in cases if not case.images]):
        notes.append(f"The table has no image for {cases_named(bare)}, where the model gets the question alone.")
    if isinstance(shown, InputMode):
        seeing = shown is InputMode.VISION
        requests = {case: (model.request(case.question, case.images if seeing else ()),) for case in cases}
        return Generation(model, Product.ANSWER, shown, "", requests, tuple(notes))

    def text(case: Case) -> str:
        if not case.images:
            return case.question
        return _prompts()["answer"].format(description=shown.texts[case.index], question=case.question)

    requests = {case: (model.request(text(case)),) for case in cases}
    return Generation(model, Product.ANSWER, shown.kind, shown.describer, requests, (*shown.notes, *notes))


def describing(model: Model, cases: Sequence[Case], kind: InputMode) -> Generation:
    def request(case: Case, number: int, image: str) -> llm.Request:
        text = _prompts()[kind].format(question=case.question, number=number, count=len(case.images))
        return model.request(text, (image,))

    requests = {
        case: tuple(request(case, number, image) for number, image in enumerate(case.images, 1))
        for case in cases
        if case.images
    }
    if not requests:
        raise InputError("The table has no images to describe. Pass a --dataset that holds them.")
    return Generation(model, Product.DESCRIPTION, kind, model.name, requests)


def collect(job: Generation, sending: Sending, *, retry_failed: bool = False) -> Collected:
    """Make the calls that are missing."""
    try:
        with sending.holding(f"generation-{job.folder.name}"):
            with contextlib.closing(ReplyLog(job.folder)) as log:
                collected = _ask(job, sending, log, retry_failed)
            merge(job.folder)
            return collected
    except OSError as error:
        raise LeaderboardError(
            f"The replies could not be stored in {job.folder}: {error.strerror or 'unknown cause'}. "
            "Those saved so far are kept. Check the folder and the disk’s space, then resume."
        ) from error


def _ask(job: Generation, sending: Sending, log: ReplyLog, retry_failed: bool) -> Collected:
    # Read under the lock: another process can have made the calls since they were counted.
    replies, total = job.stored(), len(job.calls)
    requests = job.to_make(replies, retry_failed=retry_failed)
    progress = Progress.starting(total, len(requests), priced=job.model.price is not None)

    def on_reply(request: llm.Request, reply: llm.Reply) -> bool:
        nonlocal progress
        earlier = replies.get(request.key, [])
        record = Record(request.key, earlier[-1].attempt + 1 if earlier else 1, reply, server=sending.endpoint.host)
        log.add(record)
        replies[request.key] = [*earlier, record]
        progress = progress.after(reply, done=True)
        sending.on_progress(progress)
        return False

    sending.on_progress(progress)
    outcome = sending.send(requests, on_reply, job.model.price, job.folder / "batches")
    return Collected(replies, total - len(requests), outcome.unanswered, outcome.stopped)


@functools.cache
def _prompts() -> dict[str, str]:
    return tomllib.loads((settings.DATA / "descriptions.toml").read_text(encoding="utf-8"))
