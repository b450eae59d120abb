"""A reply as it is stored, what replies cost, and which of them count. A new field of a record needs a default.

No reply is ever thrown away. Those from another server, another time or another model are only set aside.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from leaderboard import llm
from leaderboard.llm import Reply

_DATE = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")


@dataclass(frozen=True)
class Record:
    """A line of replies.jsonl. `final` is false while an unreadable reply still has its second try to come.

    `server` is the host that answered and `path` the place on it, which the first release did not record. `at` is in
    seconds since 1970. With `prompt_cut`, the server read only a part of the request.
    """

    key: str
    attempt: int
    reply: Reply
    final: bool = True
    reused: bool = False
    server: str = ""
    path: str | None = None
    at: float = 0.0
    sponsored: bool = False
    prompt_cut: bool = False
    by_operator: bool | None = None  # Who is billed: the operator, or else the job's owner.
    provider: str = ""  # On the Hub's router.

    @property
    def identity(self) -> tuple[object, ...]:
        """The same for a reply and its borrowed copies."""
        return self.reply, self.server, self.at, self.final


# Each request's records, oldest first, by its key.
Replies = dict[str, list[Record]]


@dataclass(frozen=True)
class Usage:
    """What was paid for in this job. `reused` counts the calls whose replies another job had paid for."""

    replies: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    estimated: bool = False
    reused: int = 0


def usage(replies: Replies) -> Usage:
    records = list(every_record(replies))
    paid = [record.reply for record in records if not record.reused]
    costs = [reply.cost for reply in paid if reply.cost is not None]
    unpriced = any(reply.cost is None and reply.input_tokens for reply in paid)
    return Usage(
        replies=len(paid),
        input_tokens=sum(reply.input_tokens for reply in paid),
        output_tokens=sum(reply.output_tokens for reply in paid),
        cost=None if unpriced or (paid and not costs) else math.fsum(costs),
        estimated=any(reply.estimated for reply in paid),
        reused=len({record.key for record in records if record.reused}),
    )


def every_record(replies: Replies) -> Iterable[Record]:
    return (record for records in replies.values() for record in records)


def served_names(records: Iterable[Record]) -> Counter[str]:
    """The models' names as the server gave them, with their numbers of replies, earliest first."""
    answered = (record for record in records if record.reply.input_tokens and record.reply.model)
    return Counter(record.reply.model for record in sorted(answered, key=lambda record: record.at))


def same_model(one: str, other: str) -> bool:
    """A name without a date goes with any one snapshot of it. Two dates are two models."""
    one, other = _plain(one), _plain(other)
    return one == other or _DATE.sub("", one) == other or _DATE.sub("", other) == one


def strangers(model: str, served: Counter[str], served_as: str | None = None) -> set[str]:
    """The served names whose replies do not count for `model`.

    A preset must answer itself, and so must a model that is `served_as` another name. Any other name may be a
    deployment's, so one steady model may stand behind it.
    """
    commonest_first = [name for name, _ in served.most_common()]
    if preset := llm.find_preset(model):
        candidates = [name for name in commonest_first if llm.find_preset(_DATE.sub("", _plain(name))) is preset]
        candidates += [name for name in commonest_first if llm.find_preset(_plain(name)) is preset]
    else:
        candidates = [name for name in commonest_first if same_model(name, model)]
        if not (candidates or served_as):
            candidates = commonest_first
    kept: list[str] = []
    for name in candidates:
        if all(same_model(name, other) for other in kept):
            kept.append(name)
    return served.keys() - set(kept)


def without_strangers(model: str, replies: Replies, served_as: str | None) -> Replies:
    """Without the replies of another model. A proxy can fall back to one, and say so only in the reply."""
    others = strangers(model, served_names(every_record(replies)), served_as) if model else set()
    if not others:
        return replies
    kept = {key: [one for one in records if one.reply.model not in others] for key, records in replies.items()}
    return {key: records for key, records in kept.items() if records}


@lru_cache(256)
def _plain(name: str) -> str:
    """Without the provider before it, a default revision after it, or an alias in its place."""
    name = re.sub(r"(@main|:latest)$", "", name.strip().lower())
    name = re.sub(r"^((openai|azure|anthropic|gemini|models|ollama|ollama_chat|hosted_vllm|openrouter)/)+", "", name)
    return llm.judge_name(name).lower()


@dataclass(frozen=True)
class Terms:
    """terms.json: how the calls were last started. A job without it has no `address`, and all its replies count.

    Replies count if they came from `address` (empty for OpenAI), or with `any_server` from anywhere, and not before
    `since`. `renewing` is set until the `command` that asks afresh has finished. `cost_limit` is for the whole job.
    """

    model: str = ""
    address: str | None = None
    any_server: bool = False
    since: float = 0.0
    renewing: bool = False
    max_tokens: int | None = None
    cost_limit: float | None = None
    own_key: bool = False
    format: int = 1
    command: str = ""
    price: llm.Price | None = None
    served_as: str | None = None
    provider: str = ""  # On the Hub's router, where another provider counts as another server.
    owner: str = ""  # Of a job that has no marker to say so.

    def admitted(self, stored: Replies) -> Replies:
        """The replies from the right server and time, to prompts that were read whole."""
        host, path = place_of(llm.Server(self.model, self.address))

        def from_here(record: Record) -> bool:
            same_place = llm.same_host(record.server, host) and record.path in {None, path}
            return self.address is None or (same_place and record.provider in {"", self.provider})

        admitted = {}
        for key, records in stored.items():
            usable = [record for record in records if record.at >= self.since and not record.prompt_cut]
            own = [record for record in usable if from_here(record)]
            if chosen := own or (usable if self.any_server else []):
                admitted[key] = chosen
        return admitted

    def names(self, server: llm.Server) -> bool:
        """Whether this is the server that the terms name."""
        ours, theirs = ("".join(place_of(one)) for one in (llm.Server(self.model, self.address), server))
        return self.address is not None and llm.same_host(ours, theirs)


def place_of(server: llm.Server) -> tuple[str, str]:
    """A server's host, and the path that tells apart a gateway's servers."""
    public = llm.Server(server.model, server.address)
    return public.host, public.place.partition(public.host)[2]
