"""The life cycle of everything that pays for calls. It knows no benchmark.

A kind of job subclasses `Job`, which is how it is stored, and `Plan`, which says what to ask and what the replies give.
"""

from leaderboard.jobs.job import READABLE_TO_RANK, BasicInfo, BasicSummary, Job, JobKind
from leaderboard.jobs.listing import UNNAMED, Listing, Owner, Weights
from leaderboard.jobs.loop import CallLoop
from leaderboard.jobs.options import EFFORTS, CallOptions, dollars, parse_price
from leaderboard.jobs.plan import INTERRUPTED, Plan, run_all, together
from leaderboard.jobs.progress import Controls, Progress
from leaderboard.jobs.quotes import Quote, quote
from leaderboard.jobs.replies import Record, Replies, Terms, Usage, usage
from leaderboard.jobs.store import Store
from leaderboard.jobs.work import Work

__all__ = [
    "EFFORTS",
    "INTERRUPTED",
    "READABLE_TO_RANK",
    "UNNAMED",
    "BasicInfo",
    "BasicSummary",
    "CallLoop",
    "CallOptions",
    "Controls",
    "Job",
    "JobKind",
    "Listing",
    "Owner",
    "Plan",
    "Progress",
    "Quote",
    "Record",
    "Replies",
    "Store",
    "Terms",
    "Usage",
    "Weights",
    "Work",
    "dollars",
    "parse_price",
    "quote",
    "run_all",
    "together",
    "usage",
]
