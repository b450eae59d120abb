"""Makes a plan's calls, fetching images just before they are needed, and stores the result."""

import dataclasses
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from leaderboard import llm
from leaderboard.calls import Controls, Progress, Sitting, known, sitting
from leaderboard.crebench.scoring import OnStep
from leaderboard.errors import LeaderboardError
from leaderboard.labelling.derive import derive
from leaderboard.labelling.pictures import prepare_picture
from leaderboard.labelling.plan import LabelPlan
from leaderboard.store.labellings import Labelling

# A wrong key or a low cap is found before more than a wave's images are downloaded.
_WAVE = 200
_DOWNLOADS = 4
_INTERRUPTED = "The labelling was interrupted. Its replies so far are kept, and resuming pays only for the rest."


def create(plan: LabelPlan) -> None:
    """Store the result, if it is new with no labels yet. Only the holder of its lock may."""
    if not plan.results.intact(plan.info.id):
        plan.results.write_labels(plan.info.id, *derive(plan, _INTERRUPTED))
    plan.results.write_info(plan.info)


def label_pairs(plan: LabelPlan, controls: Controls, on_step: OnStep = lambda words, share: None) -> Labelling:
    total = _Total(len(plan.work.requests), controls.on_progress)
    with sitting(plan.work, dataclasses.replace(controls, on_progress=total.report), lambda: create(plan)) as calls:
        stopped: str | None = _INTERRUPTED
        try:
            stopped = _ask(plan, calls, total, on_step)
        finally:
            plan.results.write_labels(plan.info.id, *derive(plan, stopped, on_step))
    return plan.results.get(plan.info.id)


def _ask(plan: LabelPlan, calls: Sitting, total: "_Total", on_step: OnStep) -> str | None:
    """Returns why the calls stopped, if they did."""
    work = plan.work
    unanswered, _ = work.outstanding(known(work), work.requests)
    total.begin(len(unanswered))
    # This takes over the replies that other results have paid for, which needs no image.
    if answered := work.requests.keys() - {request.key for request in unanswered}:
        calls.ask(answered)
    size = len(work.requests) if work.options.batch or plan.quote.waiting else _WAVE
    for start in range(0, len(unanswered), size):
        wave = unanswered[start : start + size]
        if stopped := _fetch(plan, wave, calls.controls, on_step) or calls.ask([one.key for one in wave]).stopped:
            return stopped
        total.next_wave()
    return None


def _fetch(plan: LabelPlan, wave: Sequence[llm.Request], controls: Controls, on_step: OnStep) -> str | None:
    lacking = plan.unprepared(wave)
    with ThreadPoolExecutor(_DOWNLOADS) as pool:
        try:
            made = pool.map(lambda path: prepare_picture(plan.dataset, lacking[path], path), lacking)
            for done, _ in enumerate(made, 1):
                on_step(f"Preparing images: {done} of {len(lacking)}", done / len(lacking))
                if controls.cancel.is_set():
                    return "Cancelled. The replies so far are kept."
        except LeaderboardError as error:
            # Stored, and so read by anyone: the words for a public page name no variable.
            return f"{error.for_page(bool(plan.info.owner))} The replies so far are kept."
        finally:
            pool.shutdown(cancel_futures=True)
    return None


class _Total:
    """Adds up the waves' progress, so that one bar runs through them all."""

    def __init__(self, calls: int, tell: Callable[[Progress], None]) -> None:
        self._calls, self._tell = calls, tell
        self.begin(calls)

    def begin(self, to_make: int) -> None:
        earlier = self._calls - to_make
        self._before = self._now = Progress(self._calls, earlier, earlier, None, time.monotonic())

    def next_wave(self) -> None:
        self._before = self._now

    def report(self, wave: Progress) -> None:
        done, failed = self._before.done + wave.done, self._before.failed + wave.failed
        self._now = dataclasses.replace(self._before, done=done, failed=failed, cost=wave.cost)
        self._tell(self._now)
