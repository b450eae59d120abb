"""The one loop that pays for calls: requests in, stored replies out. It knows no benchmark.

A job describes its `Work`, shows the `quote` for it, and then has it done by `collect`, or in waves by a `sitting`.
"""

from leaderboard.calls.controls import Controls
from leaderboard.calls.loop import Collected, Sitting, collect, sitting
from leaderboard.calls.money import dollars, parse_price, preset_price
from leaderboard.calls.options import EFFORTS, CallOptions, server_name
from leaderboard.calls.progress import Progress
from leaderboard.calls.quotes import Quote, estimated_cost, quote
from leaderboard.calls.records import Record, Replies, Usage, usage
from leaderboard.calls.stock import known, remember
from leaderboard.calls.terms import Terms
from leaderboard.calls.work import Work

__all__ = [
    "EFFORTS",
    "CallOptions",
    "Collected",
    "Controls",
    "Progress",
    "Quote",
    "Record",
    "Replies",
    "Sitting",
    "Terms",
    "Usage",
    "Work",
    "collect",
    "dollars",
    "estimated_cost",
    "known",
    "parse_price",
    "preset_price",
    "quote",
    "remember",
    "server_name",
    "sitting",
    "usage",
]
