"""The calls that one job needs, and which of them are still open."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from leaderboard import llm
from leaderboard.errors import InputError, LeaderboardError, Remedy
from leaderboard.files import digest
from leaderboard.jobs.log import ReplyLog
from leaderboard.jobs.options import CallOptions
from leaderboard.jobs.replies import Record, Replies
from leaderboard.jobs.store import JobFolder, Store
from leaderboard.llm import router

PLAIN_REPLY = 500


@dataclass(frozen=True)
class Route:
    """On the Hub's router a job keeps to one provider, since providers can run one model in different ways.

    `name` pins the provider on the wire. A `problem` matters only once there are calls to make.
    """

    name: str
    provider: str
    price: llm.Price | None = None
    problem: str = ""


def choose_route(name: str, earlier: str, *, bound: bool) -> Route:
    """The provider after a colon in `name`, or else the `earlier` one. Unless it is `bound`, another will do."""
    named = name.partition(":")[2]
    wanted = named or earlier
    try:
        model = router.find(name)
    except LeaderboardError as error:
        return Route(name, wanted, problem=str(error))
    live = {provider.name: provider for provider in model.providers}
    provider = live.get(wanted) or (None if named or bound else next(iter(live.values()), None))
    if provider:
        return Route(f"{model.id}:{provider.name}", provider.name, provider.price)
    if not live:
        problem = f"No provider is serving {model.id} now. Try again later, or choose another model."
    elif named:
        problem = f"{named[:40]} is not serving {model.id} now. Name one of {', '.join(live)}, or none."
    else:
        problem = (
            f"This began at the provider {wanted}, which is not serving {model.id} now. Resume later, or choose to "
            f"reuse its replies and go on at {next(iter(live))} (--reuse)."
        )
    return Route(name, wanted, problem=problem)


@dataclass(frozen=True)
class Work:
    """`requests` go by key: a digest of the model and all that it is sent, so that equal requests are one call.

    `usable` says whether a reply to the request with that key is any good. With `second_try`, one that is not is
    asked for once more before the call counts as failed. Where the model is `under_test`, its name may stand for other
    weights each time. A `command` of several jobs names itself, and calls `finish` on each when all are done.
    """

    store: Store
    folder: JobFolder
    owner: str
    model: str
    options: CallOptions
    requests: Mapping[str, llm.Request]
    usable: Callable[[str, llm.Reply], bool]
    second_try: bool = True
    # An assumption for the estimate, and shown as one. A preset adds its reasoning.
    reply_tokens: int = PLAIN_REPLY
    only_reasoning: Callable[[str], bool] = lambda text: False
    under_test: bool = False
    command: str = ""
    stored: Replies | None = None  # The log's replies to these requests, from a job that knows them without reading.
    spent_elsewhere: float = 0.0  # By the jobs that it consists of, which counts against its cost limit.

    @property
    def log(self) -> ReplyLog:
        return self.folder.log

    @cached_property
    def since(self) -> float | None:
        """The time from which replies count, if the work asks afresh. It is settled once, when the work is quoted.

        An interrupted command goes on, so that repeating it pays for nothing twice.
        """
        options = self.options
        if not options.fresh and (options.reuse or options.payer.fixed_names or not self.under_test):
            return None
        earlier = self.log.terms()
        if earlier.command or earlier.renewing:
            interrupted = earlier.renewing and earlier.names(self.server) and earlier.command in {"", self.command_id}
        else:  # Earlier releases did not record whether a command had finished.
            stored = self.log.stored()
            asked = self.requests.keys() if earlier.address is None else self.log.announced()
            interrupted = not options.fresh and bool(stored) and stored.keys() < asked
        return earlier.since if interrupted else time.time()

    @cached_property
    def command_id(self) -> str:
        return digest(self.command or sorted(self.requests), self.options.fresh, length=12)

    def finish(self) -> None:
        """From now on, repeating the command asks afresh again."""
        if (terms := self.log.terms()).renewing:
            self.log.write_terms(replace(terms, renewing=False))

    @cached_property
    def server(self) -> llm.Server:
        name = self.route.name if self.route else self.options.served_as
        return replace(self.options.payer.server, model=self.model, served_as=name)

    @cached_property
    def route(self) -> Route | None:
        """On the Hub's router. A new job prefers the provider of those whose replies it could reuse."""
        options = self.options
        if not options.payer.at_router:
            return None
        own = self.log.terms().provider
        others = (job.log.terms().provider for job in self.store.pool(self.folder, self.owner, self.model))
        bound = bool(own and not (options.reuse or options.fresh) and self.log.stored())
        return choose_route(options.served_as or self.model, own or next(filter(None, others), ""), bound=bound)

    @property
    def provider(self) -> str:
        return self.route.provider if self.route else ""

    @property
    def served_as(self) -> str | None:
        """The server's name for the model, if that is another."""
        return None if self.options.served_as == self.model else self.options.served_as

    @cached_property
    def price(self) -> llm.Price | None:
        return self.options.price or (self.route.price if self.route else llm.price_at(self.server))

    @cached_property
    def max_tokens(self) -> int:
        return self.options.max_tokens or usual_max_tokens(self.model)

    @property
    def likely_reply_tokens(self) -> int:
        preset = llm.find_preset(self.model)
        reasoning = preset.reply_tokens - PLAIN_REPLY if preset and self.options.reasoning_effort != "none" else 0
        return min(self.reply_tokens + reasoning, self.max_tokens)

    def check_limit(self) -> None:
        if self.options.max_cost is not None and self.price is None and not (self.route and self.route.problem):
            remedy = Remedy(
                "Pass --price IN,OUT.",
                "Leave the limit empty, or list the model with its price in LEADERBOARD_JUDGES.",
                "Leave the limit empty.",
            )
            raise InputError(f"A cost limit needs a price, and that of {self.model} is not known.", remedy)

    def check_server(self) -> None:
        if self.route and self.route.problem:
            raise InputError(self.route.problem)
        if self.route and self.options.batch:
            raise InputError("The Hub’s router takes no batches. Leave out --batch.")
        preset = llm.find_preset(self.model)
        if preset and preset.open and self.server.at_openai:
            remedy = Remedy("Pass --base-url hf for the Hub’s router, or your own server’s address.", "Enter hf.")
            raise InputError(f"OpenAI does not serve {preset.model}, so it needs an address.", remedy)
        self.options.payer.check()
        self.server.check()
        if preset and preset.retired() and self.server.at_openai:
            remedy = Remedy(
                "Name a server that still has it, such as Azure (--base-url, --served-as), or another model.",
                "Enter the address of a server that still has it, such as Azure, or choose another model.",
                "Choose another model.",
            )
            raise InputError(f"OpenAI retired {preset.model} on {preset.retires}.", remedy)

    def outstanding(self, replies: Replies, keys: Collection[str]) -> tuple[list[llm.Request], list[llm.Request]]:
        """The requests to send, and those that have failed and are left so."""
        pending: list[llm.Request] = []
        failed: list[llm.Request] = []
        for key in keys:
            records = replies.get(key, ())
            if not records or self._worth_asking_again(records):
                pending.append(self._as_sent(key))
            elif not self.answered(records):
                failed.append(self._as_sent(key))
        return pending, failed

    def answered(self, records: Sequence[Record]) -> bool:
        return any(self.usable(record.key, record.reply) for record in records)

    def _worth_asking_again(self, records: Sequence[Record]) -> bool:
        last = records[-1]
        if last.reply.finish is llm.Finish.CUT_OFF:
            # With no more room it would be cut at the same place.
            wanted = self.options.max_tokens or self.options.retry_failed
            return not last.final or (bool(wanted) and self.max_tokens > last.reply.max_tokens)
        return not self.answered(records) and (self.options.retry_failed or not last.final)

    def _as_sent(self, key: str) -> llm.Request:
        if key not in self._sent:
            limit, effort = self.max_tokens, self.options.reasoning_effort
            self._sent[key] = replace(self.requests[key], max_tokens=limit, reasoning_effort=effort)
        return self._sent[key]

    @cached_property
    def _sent(self) -> dict[str, llm.Request]:
        """Kept, so that each request's tokens are counted once."""
        return {}


def usual_max_tokens(model: str) -> int:
    preset = llm.find_preset(model)
    return preset.max_tokens if preset else llm.OUTPUT_TOKENS
