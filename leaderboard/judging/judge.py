"""Carries a plan out: stores the run, makes the calls that are missing and derives the scores."""

import contextlib
import dataclasses
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from filelock import Timeout

from leaderboard import llm
from leaderboard.calls.sending import OnReply, Progress, Sending
from leaderboard.creation.prompts import Prompts
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.judging.plan import Plan, borrowable, keys_of, lenders, outstanding
from leaderboard.store import codec
from leaderboard.store.derive import derive, judgment
from leaderboard.store.records import Entry, Record, RunInfo
from leaderboard.store.replies import Replies, ReplyLog, has_unmerged, merge, read_replies
from leaderboard.store.store import Run, Store

INTERRUPTED = "This run was interrupted. Its replies so far are kept, and resuming pays only for the rest."

Sender = Callable[[Sequence[llm.Request], OnReply], llm.Outcome]


def judge_run(plan: Plan, sending: Sending) -> Run:
    """Score a plan with a judge's server. The run that comes back says whether it is complete, and if not, why."""
    if plan.pending:
        check_judge(sending.endpoint)
    journal = Store.current().folder(plan.info.id) / "batches"
    return carry_out(plan, lambda requests, on_reply: sending.send(requests, on_reply, plan.price, journal), sending)


def judge_runs(plans: Sequence[Plan], sending: Sending) -> list[Run]:
    """One after another, up to the first that stops early. Batches, which can each take a day, wait side by side."""
    if sending.batch:
        with ThreadPoolExecutor(len(plans)) as pool:
            try:
                return list(pool.map(lambda plan: judge_run(plan, sending), plans))
            except BaseException:
                sending.cancel.set()
                raise
    runs: list[Run] = []
    for plan in plans:
        runs.append(judge_run(plan, sending))
        if not runs[-1].summary.complete:
            break
    return runs


def check_judge(endpoint: llm.Endpoint) -> None:
    """Refuse what is bound to fail, before anything is stored or sent."""
    endpoint.check()
    preset = llm.find_preset(endpoint.model)
    if preset and preset.retired() and endpoint.base_url is None:
        raise InputError(f"OpenAI retired {preset.model} on {preset.retires}. Choose another judge.")


def carry_out(plan: Plan, send: Sender, sending: Sending) -> Run:
    try:
        with _turn(plan, sending) as (info, replies):
            stopped: str | None = INTERRUPTED
            try:
                stopped = _collect(plan, replies, send, sending)
            finally:
                settle(info, plan.entries, replies, stopped)
            return Store.current().get(info.id)
    except OSError as error:
        raise LeaderboardError(
            f"The run stopped because its files could not be written: {error.strerror or 'unknown cause'}. "
            "The replies saved so far are kept. Make room on the disk, then resume."
        ) from error


def create(info: RunInfo, entries: Sequence[Entry], prompts: Prompts | None) -> RunInfo:
    """Store a run, or bring the stored one's name up to date and repair it. run.json comes last, as the mark of it."""
    store = Store.current()
    folder = store.folder(info.id)
    try:
        stored = store.get(info.id)
        stored.entries()
        if prompts:
            stored.prompts()
    except (InputError, codec.DamagedRun):
        codec.write_lines(folder / "cases.jsonl", entries)
        if prompts:
            store.write(info.id, "prompts.json", prompts)
        settle(info, entries, read_replies(folder), INTERRUPTED)
    write_atomic(folder / "keys.txt", "\n".join(sorted(keys_of(entries))))
    with store.lock("listings"):
        with contextlib.suppress(codec.DamagedRun):
            info = _updated(codec.read(RunInfo, folder / "run.json"), info)
        store.write(info.id, "run.json", info)
    return info


def _updated(stored: RunInfo, new: RunInfo) -> RunInfo:
    """What a host has published stays as it is. Otherwise the latest description of a run holds."""
    if stored.listing.public:
        return stored
    listing = dataclasses.replace(
        stored.listing,
        name=new.name,
        weights=new.listing.weights or stored.listing.weights,
        url=new.listing.url or stored.listing.url,
    )
    return dataclasses.replace(new, listing=listing, created=stored.created)


def settle(info: RunInfo, entries: Sequence[Entry], replies: Replies, stopped: str | None) -> None:
    """Derive the scores from the replies and store them. Only the holder of the run's lock may."""
    store = Store.current()
    summary, results = derive(info, entries, replies, stopped)
    store.write(info.id, "results.json", results)
    store.write(info.id, "summary.json", summary)
    merge(store.folder(info.id))


def recovered(run: Run) -> Run:
    """The run with its scores brought up to date, if a crash left replies that they do not count yet."""
    store = Store.current()
    if not has_unmerged(run.folder):
        return run
    with contextlib.suppress(Timeout, OSError), store.lock(run.id).acquire(blocking=False):
        settle(run.info, run.entries(), read_replies(run.folder), INTERRUPTED)
    return store.get(run.id)


@contextlib.contextmanager
def _turn(plan: Plan, sending: Sending) -> Iterator[tuple[RunInfo, Replies]]:
    """Store the run and hold its lock, at a moment when no other run is making any of the same calls."""
    store = Store.current()
    while True:
        with sending.holding(plan.info.id):
            # Stored before looking, so that of two runs that start together at least one sees the other.
            info = create(plan.info, plan.entries, plan.prompts)
            replies = read_replies(store.folder(info.id))
            missing = keys_of(plan.entries) - replies.keys()
            other = next(filter(store.busy, lenders(plan, missing)), None)
            if other is None:
                yield info, replies
                return
        with sending.holding(other):
            pass
        # Both may have stepped back.
        time.sleep(random.uniform(0, 0.2))


def _collect(plan: Plan, replies: Replies, send: Sender, sending: Sending) -> str | None:
    """Fill `replies`, on disk first. Returns why it stopped early, if it did."""
    calls = {call.key: call for entry in plan.entries for call in entry.calls}
    with contextlib.closing(ReplyLog(Store.current().folder(plan.info.id))) as log:
        for key, records in borrowable(plan, replies).items():
            for record in records[len(replies.get(key, ())) :]:
                log.add(record)
                replies.setdefault(key, []).append(record)
        # The plan may be old by now: another process can have made its calls.
        pending, failed = outstanding(plan, replies)
        requests = pending + (failed if plan.retry_failed else ())
        if not requests:
            return None
        progress = Progress.starting(len(calls), len(requests), priced=plan.price is not None)
        sending.on_progress(progress)

        def on_reply(request: llm.Request, reply: llm.Reply) -> bool:
            nonlocal progress
            earlier = replies.get(request.key, [])
            record = Record(request.key, earlier[-1].attempt + 1 if earlier else 1, reply, server=sending.endpoint.host)
            readable = judgment(calls[request.key], [record]).readable
            again = not readable and not earlier and reply.finish is not llm.Finish.TOO_LONG
            record = dataclasses.replace(record, final=not again)
            log.add(record)
            replies[request.key] = [*earlier, record]
            progress = progress.after(reply, done=not again)
            sending.on_progress(progress)
            return again

        return send(requests, on_reply).stopped
