"""Calls through the Batch API: cheaper, slower, and safe to leave at any moment."""

import json
import tempfile
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Unpack

from leaderboard.errors import LeaderboardError
from leaderboard.llm import pacing, wire
from leaderboard.llm.batch_api import Batch, BatchAPI, completed
from leaderboard.llm.calls import Reply, Request
from leaderboard.llm.costs import cap_reached, worst_case_in_batch
from leaderboard.llm.delivery import CANCELLED, STRIKES, Delivery, OnReply, Options, Outcome
from leaderboard.llm.faults import FINISHES, Fault, FaultError, FaultKind, diagnose
from leaderboard.llm.journal import Journal, SubmittedBatch
from leaderboard.llm.server import Server
from leaderboard.llm.wire import Response
from leaderboard.text import counted

BATCH_DISCOUNT = 0.5
MAX_REQUESTS = 50_000
MAX_BYTES = 195_000_000  # Safely under 200 MB, however that is counted.
_TRIES = 3
_ENDED = ("completed", "failed", "expired", "cancelled")
_TOO_LARGE = Fault(FaultKind.TOO_LONG, "A request is larger than a batch may be.", "Send it directly.")


def send_batch(
    server: Server,
    requests: Sequence[Request],
    on_reply: OnReply,
    *,
    journal: Path,
    others: Collection[str] = (),
    **options: Unpack[Options],
) -> Outcome:
    """Like `send`, but through batches. `price` is the full price: the discount is applied here.

    Cancelling only stops the waiting. Call again with the same `journal` folder and the requests that still lack a
    reply, and it collects what was submitted. Only one caller at a time may use a journal. `others` are the keys
    in it that another job will collect.
    """
    if price := options.get("price"):
        options["price"] = price.times(BATCH_DISCOUNT)
    delivery = Delivery(server, requests, on_reply, options)
    submitted = Journal(journal)
    for entry in submitted.entries():
        if not any(key in delivery.unanswered or key in others for key in entry.keys):
            submitted.remove(entry)
    if requests:
        with delivery.connected():
            _Batches(delivery, submitted, others).run()
    return delivery.outcome()


class _Batches:
    def __init__(self, delivery: Delivery, journal: Journal, others: Collection[str]) -> None:
        self.delivery, self.api, self.journal, self.others = delivery, BatchAPI(delivery), journal, others
        self.running: dict[str, SubmittedBatch] = {}  # By batch id.
        self.capacity: int | None = None  # How many calls the account may have waiting, once it has refused some.
        self.over_cap = False  # Batches from before hold more than the cap can vouch for.
        self.any_reply = False

    @property
    def calls_waiting(self) -> int:
        return sum(len(entry.keys) for entry in self.running.values())

    def run(self) -> None:
        delivery, wait = self.delivery, pacing.WAITS.poll
        try:
            self._resume()
            while not delivery.cancelled() and (self.running or (delivery.queue and not delivery.stopped)):
                self._submit_all()
                if self.running and delivery.sleep(wait):
                    wait = pacing.WAITS.poll if self._poll() else min(2 * wait, pacing.WAITS.longest_retry)
        except FaultError as error:
            if not delivery.cancelled():
                delivery.stop(str(error))
        if delivery.cancelled():
            left = "Stopped waiting. The batches go on: resume to collect them."
            delivery.stop(left if self.journal.entries() else CANCELLED)

    def _resume(self) -> None:
        delivery = self.delivery
        for entry in self.journal.entries():
            if delivery.unanswered.keys().isdisjoint(entry.keys):
                continue
            if not entry.belongs_to(delivery.server):
                raise self._out_of_reach(entry, f"A batch for {entry.model} is waiting at {entry.host}.")
            delivery.dialect = entry.dialect
            # The pause lets a creation that was on its way when the last process died take effect.
            if batch_id := entry.batch_id or (delivery.sleep(pacing.WAITS.poll) and self.api.find(entry)):
                self._track(entry, batch_id)
            elif delivery.cancelled():
                return
            else:
                self._forget(entry)
        submitted = {key for entry in self.running.values() for key in entry.keys}
        delivery.queue = deque(request for request in delivery.queue if request.key not in submitted)
        for key, request in delivery.unanswered.items():
            if key in submitted and not delivery.reserve(key, self._worst_case(request)):
                self.over_cap = True

    def _worst_case(self, request: Request) -> float:
        return worst_case_in_batch(request, self.delivery.price, self.delivery.server.model)

    def _submit_all(self) -> None:
        delivery = self.delivery
        try:
            while delivery.queue and delivery.may_go_on():
                if delivery.cancelled() or (self.over_cap and self.running) or not self._submit():
                    return
        except LeaderboardError as error:  # The batches that are already running are still collected.
            if isinstance(error, FaultError) and error.fault.status in {404, 405}:
                host = delivery.server.host
                delivery.stop(f"{host} has no Batch API at this address. Check it, or send the calls directly.")
            elif not delivery.cancelled():
                delivery.stop(str(error))

    def _submit(self) -> bool:
        """Start one batch, and return whether there was room for any call."""
        delivery, server = self.delivery, self.delivery.server
        keys: list[str] = []
        entry = None
        try:
            with tempfile.TemporaryFile() as file:
                self._fill(file, keys)
                if not keys:
                    return False
                file_id, uploaded = self.api.upload(file)
            entry = SubmittedBatch(server.host, server.model, delivery.dialect, file_id, uploaded, tuple(keys))
            self._create(replace(entry, max_tokens=delivery.unanswered[keys[0]].max_tokens))
        except FaultError as error:
            if not self._make_room(error.fault, self.calls_waiting + len(keys)):
                raise
            delivery.queue.extendleft(delivery.unanswered[key] for key in reversed(keys))
        finally:
            if not (entry and self.journal.path(entry).exists()):  # No batch can exist, so nothing will be billed.
                for key in keys:
                    delivery.settle(key)
        return True

    def _fill(self, file: IO[bytes], keys: list[str]) -> None:
        """Move as many requests from the queue to the file as the limits and the cap allow."""
        delivery, queue = self.delivery, self.delivery.queue
        most = MAX_REQUESTS if self.capacity is None else min(MAX_REQUESTS, self.capacity - self.calls_waiting)
        while queue and len(keys) < most:
            request = queue[0]
            body = wire.encode(request, delivery.server, delivery.dialect)
            line = json.dumps({"custom_id": request.key, "method": "POST", "url": wire.ROUTE, "body": body}) + "\n"
            if len(line) > MAX_BYTES:
                queue.popleft()
                delivery.given_up = _TOO_LARGE
            elif file.tell() + len(line) > MAX_BYTES:
                return
            elif delivery.reserve(request.key, worst := self._worst_case(request)):
                keys.append(queue.popleft().key)
                file.write(line.encode())
            else:
                if not (keys or self.running):
                    delivery.stop(cap_reached(worst))
                return

    def _create(self, entry: SubmittedBatch) -> None:
        self.journal.write(entry)
        try:
            self._track(entry, self.api.create(entry))
        except FaultError as error:
            status = error.fault.status
            if status in {404, 405} or (400 <= status < 500 and not self.api.find(entry)):
                self._forget(entry)
            raise
        self.delivery.notice(f"Submitted a batch of {counted(len(entry.keys), 'call')}. It may take up to 24 hours.")

    def _track(self, entry: SubmittedBatch, batch_id: str) -> None:
        self.running[batch_id] = replace(entry, batch_id=batch_id)
        self.journal.write(self.running[batch_id])

    def _forget(self, entry: SubmittedBatch) -> None:
        self.journal.remove(entry)
        self.api.discard(entry.file_id)

    def _poll(self) -> bool:
        """Collect the batches that have ended, and return whether any had."""
        before, done = len(self.running), 0
        for batch_id, entry in list(self.running.items()):
            try:
                batch = self.api.retrieve(batch_id)
                if batch["status"] in _ENDED:
                    self._collect(batch, entry)
                    del self.running[batch_id]
                else:
                    done += completed(batch)
            except FaultError as error:
                if error.fault.status == 404:
                    raise self._out_of_reach(entry, f"{entry.host} does not show {batch_id} or its results.") from None
                raise
        if self.running:
            progress = f"Waiting for batches: {done:,} of {counted(self.calls_waiting, 'call')} done."
            self.delivery.notice(progress, once=progress)
        return len(self.running) < before

    def _collect(self, batch: Batch, entry: SubmittedBatch) -> None:
        delivery = self.delivery
        open_keys = (key for key in entry.keys if key in delivery.unanswered)
        left = {key: replace(delivery.unanswered[key], max_tokens=entry.max_tokens) for key in open_keys}
        faults: dict[str, Fault] = {}
        for line in self.api.results(batch):
            match line:
                case {"custom_id": str(key), "response": {"status_code": int(status), "body": body}} if key in left:
                    result = delivery.read(Response(status, body or line), left[key], entry.dialect)
                    if isinstance(result, Fault):
                        faults[key] = result
                    else:
                        self.any_reply = True
                        self._deliver(entry, left.pop(key), result)
                case {"custom_id": str(key), "error": dict()} if key in left:
                    faults[key] = diagnose(Response(0, line), delivery.server, entry.dialect)
        turned_away = [fault for fault in faults.values() if fault.kind in FINISHES]
        if not self.any_reply and len(turned_away) >= STRIKES:
            delivery.stop(f"Every call is failing. {turned_away[0]}")
        batch_fault = self._fault_of(batch, entry)
        for key, request in reversed(left.items()):  # Each goes to the front of the queue.
            self._handle(entry, request, faults.get(key, batch_fault))
        self._secure()  # While its entry stays, the batch can be read again for nothing.
        if awaited := tuple(key for key in entry.keys if key in self.others):
            self.journal.write(replace(entry, keys=awaited))
        else:
            self._forget(entry)

    def _fault_of(self, batch: Batch, entry: SubmittedBatch) -> Fault:
        """Why the batch has no word on some of its requests."""
        delivery, name = self.delivery, entry.batch_id
        match batch:
            case {"status": "cancelled"}:
                delivery.stop(f"{name} was cancelled at {entry.host}. Resume to submit its remaining calls again.")
            case {"status": "failed", "errors": {"data": [dict(error), *_]}}:
                fault = diagnose(Response(0, {"error": error}), delivery.server, entry.dialect)
                if self._make_room(fault, self.calls_waiting):
                    return replace(fault, kind=FaultKind.ADAPT, change={})
                return fault if fault.kind is FaultKind.ADAPT else replace(fault, kind=FaultKind.FATAL)
        return Fault(FaultKind.BROKEN, f"{name} ended as {batch['status']} without them.")

    def _make_room(self, fault: Fault, calls: int) -> bool:
        """Whether to go on with fewer calls at a time. OpenAI fails a batch for a full queue, and Azure refuses it."""
        if full := fault.kind is FaultKind.QUEUE_FULL and calls > 1:
            self.capacity = min(self.capacity or calls, calls // 2)
            self.delivery.notice("The account's batch queue is full: sending fewer calls at a time.", once="queue")
        return full

    def _handle(self, entry: SubmittedBatch, request: Request, fault: Fault) -> None:
        delivery, key = self.delivery, request.key
        delivery.settle(key, maybe_billed=fault.maybe_billed)
        if fault.kind is FaultKind.FATAL:
            delivery.stop(str(fault))
        elif "base" not in fault.change and delivery.requeue_changed(request, entry.dialect, fault):
            return
        elif fault.kind in FINISHES:
            if not delivery.stopped:
                self._deliver(entry, request, delivery.turned_away(request, entry.dialect, fault))
        elif fault.kind is FaultKind.REJECTED or delivery.failures[key] + 1 >= _TRIES:
            delivery.given_up = fault
        else:
            delivery.failures[key] += 1
            delivery.queue.appendleft(delivery.unanswered[key])

    def _deliver(self, entry: SubmittedBatch, request: Request, reply: Reply) -> None:
        if self.delivery.deliver(request, reply):
            # After a crash the caller will pass this key again, and must not get the same reply twice.
            self._secure()
            self.journal.mark_taken(entry, request.key)

    def _secure(self) -> None:
        if self.delivery.oversight:
            self.delivery.oversight.secure()

    def _out_of_reach(self, entry: SubmittedBatch, cause: str) -> FaultError:
        fix = f"Use the address and key that submitted it, or delete {self.journal.path(entry)} to pay for it again."
        return FaultError(Fault(FaultKind.FATAL, cause, fix))
