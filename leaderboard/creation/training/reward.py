"""The judge's verdicts as a reward. One job holds all the calls of one training."""

import secrets
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Self

from leaderboard import llm, settings
from leaderboard.creation.answers import clean_answer
from leaderboard.creation.cases import Case
from leaderboard.creation.metrics import UNANSWERED_VERDICT
from leaderboard.creation.prompts import Question
from leaderboard.creation.runs.options import Baseline, JudgeOptions, choose_judging
from leaderboard.creation.runs.plan import entry_of, work_of
from leaderboard.creation.runs.records import Entry
from leaderboard.creation.runs.run import VERDICTS
from leaderboard.creation.runs.scoring import judgments, readable
from leaderboard.creation.runs.submission import table_to_judge
from leaderboard.creation.table import TableKind
from leaderboard.creation.training import refuse_benchmark
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import BasicInfo, BasicSummary, CallLoop, Controls, Job, JobKind, Listing, Replies, Store, Work
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.loop import call_loop
from leaderboard.jobs.quotes import Allowance
from leaderboard.options import Option
from leaderboard.stats import grouped
from leaderboard.tables import whole_number
from leaderboard.tables.values import completion_text, conversation_text
from leaderboard.text import quoted

# Nobody can estimate a training beforehand, so these stand in for the limit that the user has not set.
_USUAL_LIMIT_USD = 10.0
_MOST_UNPRICED_CALLS = 10_000
_NO_LIMIT = f"The reward stops at ${_USUAL_LIMIT_USD:g}. Pass max_cost to set another limit."
_UNPRICED = (
    f"The judge’s price is not known, so the reward stops at {_MOST_UNPRICED_CALLS:,} calls. "
    "Pass price=(IN, OUT) and max_cost to go further, or price=(0, 0) for a judge of your own."
)


@dataclass(frozen=True)
class RewardOptions(JudgeOptions):
    baseline: Baseline = None
    train_on_benchmark: Annotated[bool, Option("Allow the official cases, which spoils the benchmark.")] = False


@dataclass(frozen=True)
class Training(Job[BasicInfo, BasicSummary]):
    """Only its replies are stored, and opening it reads none of them."""

    kind = JobKind("training", "trainings/*", pool=VERDICTS, lock="training-{}", in_quota=False)

    @classmethod
    def load(cls, folder: Path) -> Self:
        made, judge = datetime.fromtimestamp(folder.stat().st_mtime, UTC), ReplyLog(folder).terms().model
        return cls(folder, BasicInfo(folder.name, Listing(judge), "", made), BasicSummary(complete=True))

    @property
    def model(self) -> str:
        return self.info.listing.name


class RewardFunction:
    """For TRL's `reward_funcs`. Its time for a batch does not grow with its log, which is only appended to."""

    __name__ = "judge_reward"  # TRL logs a reward under this name.

    def __init__(self, store: Store, options: RewardOptions) -> None:
        if options.calls.batch or options.per_task:
            raise InputError("A reward is needed at once, and for any case. Leave out batch and per_task.")
        if not options.train_on_benchmark:
            refuse_benchmark(not (options.dataset or settings.text("LEADERBOARD_DATASET")), ())
        table = table_to_judge(store, options.dataset, options.baseline)
        if not options.train_on_benchmark:
            refuse_benchmark(table.id.kind is TableKind.OFFICIAL, table.asked)
        self._store, self._options, self._judging = store, options.calls, choose_judging(table.id, options)
        self._folder = store.folder(Training, secrets.token_hex(10))
        self._cases = {case.index: replace(case, factuality_criteria=None) for case in table.asked}
        self._by_question = grouped((case.question.strip(), case.index) for case in table.asked)
        self._verdicts: dict[str, int | None] = {}  # Of the calls that are settled, by key.
        self._unsettled: Replies = {}
        self._loop: CallLoop | None = None
        work = self._work([])
        work.check_limit()
        work.check_server()
        # Each process of a distributed training has its own function, and takes its share of the limit.
        self._processes, limit = whole_number(settings.text("WORLD_SIZE") or "") or 1, options.calls.max_cost
        self._budget = llm.Cap((_USUAL_LIMIT_USD if limit is None else limit) / self._processes)
        self.warnings = [*table.warnings, *self._judging.notes]
        if limit is None and work.price != llm.Price(0, 0):
            self.warnings.append(_NO_LIMIT if work.price else _UNPRICED)

    def __call__(
        self, prompts: Sequence[Any] = (), completions: Sequence[Any] = (), index: Any = None, **others: object
    ) -> list[float | None]:
        """From -1 to 1 for each completion. It is None without a baseline, or a readable reply in each order."""
        indexes = [None] * len(prompts) if index is None else list(index)
        if len(indexes) != len(completions) or len(prompts) not in (0, len(completions)):
            raise InputError("Pass lists of one length: a prompt and an index for each completion.")
        entries = list(map(self._entry, indexes, prompts or [""] * len(indexes), completions))
        if new := [entry for entry in entries if any(call.key not in self._verdicts for call in entry.calls)]:
            self._judge(new)
        return list(map(self._reward, entries))

    def _entry(self, index: object, prompt: Any, completion: Any) -> Entry:
        case = self._case(index, conversation_text(prompt[-1:] if isinstance(prompt, list) else prompt).strip())
        text = completion_text(completion[-1:] if isinstance(completion, list) else completion)
        if text is None:
            raise InputError(f"A completion for case {case.index} is no text or message. Decode it first.")
        answer = clean_answer(text.encode(errors="replace").decode()) if case.baseline.strip() else ""
        return entry_of(case, answer, self._judging.prompts, self._judging.protocol, {})

    def _case(self, index: object, prompt: str) -> Case:
        asking = self._by_question.get(prompt, [])
        if index is None and len(asking) != 1:
            raise InputError(
                f"The prompt {quoted(prompt)} is not the question of exactly one case. Give the training set a column "
                "named index, with each case’s index."
            )
        number = asking[0] if index is None else whole_number(str(getattr(index, "item", lambda: index)()))
        if number not in self._cases or (asking and number not in asking):
            raise InputError(f"There is no case {index} with the prompt {quoted(prompt)}. Take both from load_cases().")
        return self._cases[number]

    def _work(self, entries: Sequence[Entry]) -> Work:
        """Only the calls that are not settled."""
        prompts, protocol = self._judging.prompts, self._judging.protocol
        work = work_of(self._store, self._folder, "", entries, prompts, protocol, self._options)
        requests = {key: request for key, request in work.requests.items() if key not in self._verdicts}
        return replace(
            work,
            requests=requests,
            usable=lambda key, reply: readable(Question.PREFERENCE, reply),
            command=self._folder.id,
            stored=self._unsettled,
        )

    def _judge(self, entries: Sequence[Entry]) -> None:
        work = self._work(entries)
        if not work.price and len(self._verdicts) + len(work.requests) > _MOST_UNPRICED_CALLS / self._processes:
            raise LeaderboardError(_UNPRICED)

        def announce() -> None:
            work.log.announce_more(work.requests)
            self._store.changed()

        with call_loop(work, Allowance(sys.maxsize, None), Controls(self._budget), announce, self._loop) as calls:
            self._loop = calls
            try:
                stopped = calls.ask().stopped
            finally:
                work.log.append()
        for found in (one for entry in entries for one in judgments(entry, calls.replies) if not one.pending):
            self._verdicts[found.call.key] = found.verdict
            self._unsettled.pop(found.call.key, None)
        if stopped:
            raise LeaderboardError(stopped)

    def _reward(self, entry: Entry) -> float | None:
        verdicts = [self._verdicts.get(call.key) for call in entry.calls] or [UNANSWERED_VERDICT]
        if None in verdicts or not entry.case.baseline.strip():
            return None
        return sum(filter(None, verdicts)) / len(verdicts) / 2
