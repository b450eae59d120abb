"""Options that several commands share."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from leaderboard.calls import EFFORTS, CallOptions, parse_price
from leaderboard.creation.prompts import AUTO
from leaderboard.judging.options import ScoreOptions
from leaderboard.store.records import Listing

Name = Annotated[str, Option(help="The model’s name on the board.")]
Dataset = Annotated[
    str | None,
    Option(metavar="PATH", help="A benchmark table, or “sample”. Default: LEADERBOARD_DATASET, then the official one."),
]
Judge = Annotated[str | None, Option(metavar="MODEL", help="Default: the paper’s judge until it retires.")]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="A compatible server. Default: OPENAI_BASE_URL, then OpenAI.")
]
Prompts = Annotated[str, Option(help="auto, official, builtin or a path. auto takes the official ones if it can.")]
Concurrency = Annotated[int | None, Option(min=1, max=1024, help="Calls at once. Default: adapts to the server.")]
Single = Annotated[bool, Option("--single", help="Judge one order only: half the cost, on its own board.")]
PerTask = Annotated[int | None, Option(min=1, metavar="N", help="Only each task’s first N cases: an unranked preview.")]
Partial = Annotated[bool, Option("--partial", help="Accept a file with missing cases, for an unranked run.")]
Column = Annotated[
    str | None,
    Option(metavar="NAME", help="The column with the answers, or a path into nested JSON: choices.turns.content."),
]
AllowIdentical = Annotated[bool, Option("--allow-identical", help="Score a file with one text for most cases.")]
Price = Annotated[str | None, Option(metavar="IN,OUT", help="Dollars for a million input and output tokens.")]
MaxCost = Annotated[float | None, Option(min=0, metavar="USD", help="Stop before this command spends more.")]
Batch = Annotated[bool, Option("--batch", help="Use OpenAI’s Batch API: half the price, within 24 hours.")]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Pay to ask again where the reply was unusable.")]
MaxTokens = Annotated[
    int | None,
    Option(metavar="N", help="The output limit, reasoning included. Default: the preset’s, or the paper’s 4,096."),
]
Effort = Annotated[str | None, Option(metavar="E", help=f"{', '.join(EFFORTS)}. Default: the model’s own.")]
Reuse = Annotated[bool, Option("--reuse", help="Also use stored replies that another server gave.")]
Fresh = Annotated[bool, Option("--fresh", help="Ask everything again. The old replies are kept, but do not count.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Spend without asking.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


@dataclass(frozen=True)
class CallFlags:
    """How a command's calls are made. As a parameter's type it stands for all of these options."""

    concurrency: Concurrency = None
    price: Price = None
    max_cost: MaxCost = None
    batch: Batch = False
    retry_failed: RetryFailed = False
    max_tokens: MaxTokens = None
    reasoning_effort: Effort = None
    reuse: Reuse = False
    fresh: Fresh = False

    def options(self, base_url: str | None = None) -> CallOptions:
        given = dataclasses.asdict(self)
        given["price"] = parse_price(self.price) if self.price else None
        return CallOptions(base_url, **given)


@dataclass(frozen=True)
class JudgeFlags:
    """The table, the judge and how a file is read."""

    dataset: Dataset = None
    judge: Judge = None
    base_url: BaseUrl = None
    prompts: Prompts = AUTO
    single: Single = False
    per_task: PerTask = None
    partial: Partial = False
    column: Column = None
    allow_identical: AllowIdentical = False

    def options(self, listing: Listing, calls: CallFlags) -> ScoreOptions:
        given = dataclasses.asdict(self)
        return ScoreOptions(listing, calls=calls.options(given.pop("base_url")).with_environment(), **given)
