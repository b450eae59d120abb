"""Chooses how requests reach the server: directly or in batches."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from leaderboard import llm
from leaderboard.jobs.allowance import Spending
from leaderboard.jobs.log import BATCHES
from leaderboard.jobs.progress import Controls
from leaderboard.jobs.watch import Watch
from leaderboard.jobs.work import Work
from leaderboard.llm.delivery import OnReply

_MOST_REJECTED = 3


class Sender:
    """Keeps what it has learnt of the server from one wave to the next."""

    def __init__(self, work: Work, controls: Controls, on_reply: OnReply, watch: Watch, spending: Spending) -> None:
        self._work, self._controls, self._on_reply, self._watch = work, controls, on_reply, watch
        self._spending = spending
        self._dialect = llm.Dialect()
        self._pacer = llm.Pacer(work.options.concurrency)
        self._proven = False

    def send(self, new: Sequence[llm.Request], waiting: Sequence[llm.Request], others: Collection[str]) -> llm.Outcome:
        """`waiting` are in submitted batches. Those will be billed, so they are collected whatever was asked for.

        `others` are the keys in the job's batches that are not this work's.
        """
        if replay := self._controls.replay:
            for request in (*new, *waiting):
                while self._on_reply(request, replay(request)):
                    pass
            return llm.Outcome(None, 0)
        if not self._work.options.batch:
            direct = self._directly(new)
            if direct.stopped:
                return replace(direct, unanswered=direct.unanswered + len(waiting))
            return self._in_batches(waiting, others)
        # A rejected parameter or a useless model shows in seconds this way, and not after a day.
        untried = sorted(new, key=lambda request: not request.images)
        rejected: list[llm.Request] = []
        while untried and not (self._proven or waiting):
            # Neighbours tend to be rejected together.
            request = untried.pop(len(untried) // 3 if rejected else 0)
            if (trial := self._try(request, others)).stopped:
                rejected.append(request)
                if trial.halted or len(rejected) == _MOST_REJECTED:
                    return replace(trial, unanswered=len(untried) + len(rejected))
        return self._in_affordable_batches([*untried, *rejected], waiting, others)

    def _try(self, request: llm.Request, others: Collection[str]) -> llm.Outcome:
        """Azure's batch deployments take no direct call, so there a batch of one has to tell."""
        direct = self._directly([request])
        return self._in_batches([request], others) if direct.batch_only else direct

    def _in_affordable_batches(
        self, new: list[llm.Request], waiting: Sequence[llm.Request], others: Collection[str]
    ) -> llm.Outcome:
        """A batch cannot be stopped, so it holds no more calls than the replies so far say that the job may pay for."""
        while True:
            size = int(min(len(new), self._spending.affordable(llm.BATCH_DISCOUNT)))
            outcome = self._in_batches([*waiting, *new[:size]], others)
            new, waiting = new[size:], ()
            if not new:
                return outcome
            if stopped := outcome.stopped or self._watch.objection():
                return llm.Outcome(stopped, outcome.unanswered + len(new))

    def _heard(self, request: llm.Request, reply: llm.Reply) -> bool:
        self._proven = self._proven or self._work.usable(request.key, reply)
        return self._on_reply(request, reply)

    def _directly(self, requests: Sequence[llm.Request]) -> llm.Outcome:
        return self._through(llm.send, requests, pacer=self._pacer)

    def _in_batches(self, requests: Sequence[llm.Request], others: Collection[str]) -> llm.Outcome:
        return self._through(llm.send_batch, requests, journal=self._work.log.path / BATCHES, others=others)

    def _through(
        self, send: Callable[..., llm.Outcome], requests: Sequence[llm.Request], **more: object
    ) -> llm.Outcome:
        work, controls = self._work, self._controls
        outcome = send(
            work.server,
            requests,
            self._heard,
            price=work.price,
            budget=controls.budget,
            cancel=controls.cancel,
            on_notice=controls.on_notice,
            oversight=self._watch,
            dialect=self._dialect,
            **more,
        )
        self._dialect = outcome.dialect
        return outcome
