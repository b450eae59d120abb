"""Calls to an OpenAI-compatible server: pacing, retries, batches and prices."""

from leaderboard.llm.batch import BATCH_DISCOUNT, send_batch
from leaderboard.llm.calls import OUTPUT_TOKENS, Finish, Reply, Request, count_tokens
from leaderboard.llm.costs import Budget, Cap, price_at, worst_case_in_batch
from leaderboard.llm.delivery import Outcome
from leaderboard.llm.dispatch import send
from leaderboard.llm.faults import too_long_fix
from leaderboard.llm.journal import Journal, SubmittedBatch
from leaderboard.llm.pacing import Pacer
from leaderboard.llm.prices import Preset, Price, default_judge, find_preset, judge_name, presets
from leaderboard.llm.server import Server, same_host
from leaderboard.llm.wire import Dialect, finish_of

__all__ = [
    "BATCH_DISCOUNT",
    "OUTPUT_TOKENS",
    "Budget",
    "Cap",
    "Dialect",
    "Finish",
    "Journal",
    "Outcome",
    "Pacer",
    "Preset",
    "Price",
    "Reply",
    "Request",
    "Server",
    "SubmittedBatch",
    "count_tokens",
    "default_judge",
    "find_preset",
    "finish_of",
    "judge_name",
    "presets",
    "price_at",
    "same_host",
    "send",
    "send_batch",
    "too_long_fix",
    "worst_case_in_batch",
]
