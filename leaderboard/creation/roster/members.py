"""The models to generate and score, and where each is served: from a roster file, or from one model's options."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from leaderboard import llm
from leaderboard.creation.generation.generate import Model
from leaderboard.creation.generation.plan import GenerateOptions
from leaderboard.creation.published import checked_repeats, published_models
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import CallOptions, Listing, Weights, parse_price
from leaderboard.llm import router
from leaderboard.names import checked_name, looks
from leaderboard.options import Option
from leaderboard.tables import Column, read_table, whole_number
from leaderboard.text import quoted

MOST_MODELS = 100
_COLUMNS = (
    Column("model", ("served as", "model id")),
    Column("name", ("display name", "label"), required=False),
    Column("base_url", ("server", "api base", "endpoint", "address"), required=False),
    Column("key_variable", ("key env", "api key env", "api key variable"), required=False),
    Column("api_key", ("key",), required=False),
    Column("price", required=False),
    Column("repeats", ("published model",), required=False),
    Column("weights", required=False),
    Column("url", ("link", "model link"), required=False),
    Column("checkpoint", required=False),
    Column("max_tokens", required=False),
    Column("reasoning_effort", required=False),
    Column("estimated_cost", required=False),  # `roster --missing` writes it, for whoever chooses among the rows.
)


@dataclass(frozen=True)
class Member:
    listing: Listing
    model: Model


@dataclass(frozen=True)
class ModelOptions:
    """A model to generate the answers. The other options for calls are the judge's."""

    model: Annotated[str | None, Option("Generate this model’s answers, in place of a file.", "MODEL")] = None
    model_url: Annotated[str | None, Option("The model’s server, or hf for the Hub’s router.", "URL")] = field(
        default=None, repr=False
    )
    model_key: Annotated[str | None, Option("That server’s key.", flag=False)] = field(default=None, repr=False)
    model_key_variable: Annotated[str | None, Option("The variable with that server’s key.", "NAME")] = None
    model_price: Annotated[str | None, Option("The model’s dollars for a million tokens.", "IN,OUT")] = None
    model_max_tokens: Annotated[int | None, Option("The model’s output limit.", "N")] = None
    model_effort: Annotated[str | None, Option("The model’s reasoning effort.", "E")] = None
    generate: GenerateOptions = field(default_factory=GenerateOptions)

    def check_source(self, file: object) -> None:
        """The answers come from a file or from a model."""
        own = replace(self.generate, dataset=None, per_task=None, calls=CallOptions())
        if file is None and not self.model:
            raise InputError("There are no answers to score. Name their file, or a --model to generate them.")
        if file is not None and replace(self, generate=own) != ModelOptions():
            raise InputError("A file holds answers already. Leave out the file, or --model and the options for it.")

    def member(self, listing: Listing) -> Member:
        if self.model_url is not None and not self.model_url.strip():
            raise InputError("--model-url is empty. Give the server’s address, or leave the option out.")
        calls = replace(
            shared_options(self.generate.calls),
            base_url=self.model_url,
            api_key=self.model_key,
            key_variable=self.model_key_variable,
            price=parse_price(self.model_price) if self.model_price else None,
            max_tokens=self.model_max_tokens,
            reasoning_effort=self.model_effort,
            fresh=self.generate.calls.fresh,
        )
        model = self.generate.model(checked_name(self.model or "", "model"), calls.for_model())
        return priced(member_of(model, listing), "Pass --model-price IN,OUT, which is 0,0 for your own server.")


def shared_options(judge: CallOptions) -> CallOptions:
    """Those of the judge's options that apply to the models too."""
    shared = ("max_cost", "concurrency", "retry_failed", "reuse", "bill_to")
    return CallOptions(**{name: getattr(judge, name) for name in shared})


def member_of(model: Model, listing: Listing = Listing()) -> Member:
    """What the listing leaves open comes from the Hub, for a model on its router, or from the row that it repeats."""
    repeats, url, weights = checked_repeats(listing.repeats), listing.url, listing.weights
    if model.options.payer.at_router:
        hub_id, pinned, _ = model.served_as.partition(":")
        with contextlib.suppress(LeaderboardError):  # That is said if there are calls to make.
            hub_id = router.find(hub_id).id
        options = replace(model.options, served_as=model.served_as if pinned else None)
        model = replace(model, served_as=hub_id, options=options)
        url, weights = url or f"https://huggingface.co/{hub_id}", weights or Weights.OPEN
    published = {one.name: one for one in published_models()}
    name = checked_name(listing.name or repeats or model.name)
    if any(looks(name) & looks(taken) for taken in published):
        name = f"{name} (rerun)"
    weights = weights or (Weights(published[repeats].weights) if repeats else None)
    return Member(replace(listing, name=name, weights=weights, url=url, repeats=repeats).checked(), model)


def priced(member: Member, advice: str) -> Member:
    """The router has its own list of prices."""
    calls = member.model.options
    server = replace(calls.payer.server, model=member.model.served_as)
    if calls.max_cost is not None and not (calls.payer.at_router or calls.price or llm.price_at(server)):
        raise InputError(f"A cost limit needs each model’s price. {advice}")
    return member


def read_roster(path: Path, calls: CallOptions) -> tuple[list[Member], tuple[str, ...]]:
    """The models, and notes on the file. `calls` are the judge's."""
    table = read_table(path, _COLUMNS)
    if not 0 < len(table.rows) <= MOST_MODELS:
        raise InputError(f"{table.name} has {len(table.rows):,} models. A roster takes 1 to {MOST_MODELS}.")
    shared = shared_options(calls)
    members: list[Member] = []
    for row, line in zip(table.rows, table.lines, strict=True):
        try:
            member = _member({column.name: row.get(column.name, "").strip() for column in _COLUMNS}, shared)
            _check_distinct(member, members)
        except InputError as error:
            raise InputError(f"{table.name}, {line}: {error}") from None
        members.append(member)
    unused = len(table.headers) - len(table.found)
    known = ", ".join(column.name for column in _COLUMNS if column.name not in {"api_key", "estimated_cost"})
    notes = (
        [f"{table.name}: {unused} of its columns went unread. A roster’s columns are {known}."] if unused > 0 else []
    )
    return members, (*table.notes, *notes)


def _member(row: Mapping[str, str], shared: CallOptions) -> Member:
    if row["api_key"]:
        raise InputError("A roster must hold no key. Put it in a variable, and name that in a key_variable column.")
    name = checked_name(row["model"], "model")
    limit = whole_number(row["max_tokens"])
    if row["max_tokens"] and limit is None:
        raise InputError(
            f"max_tokens is {quoted(row['max_tokens'])}. Write a whole number in digits alone, or nothing."
        )
    options = replace(
        shared,
        base_url=row["base_url"] or None,
        key_variable=row["key_variable"] or None,
        served_as=None,
        price=parse_price(row["price"]) if row["price"] else None,
        max_tokens=limit,
        reasoning_effort=row["reasoning_effort"],
    )
    checkpoint = row["checkpoint"] and checked_name(row["checkpoint"], "checkpoint’s label")
    model = Model(name, options.for_model(only_server=False), checkpoint)
    weights = row["weights"].lower()
    if weights and weights not in set(Weights):
        raise InputError(f"The weights must be open or proprietary, not {quoted(row['weights'])}.")
    listing = Listing(row["name"], Weights(weights) if weights else None, row["url"], repeats=row["repeats"])
    return priced(member_of(model, listing), "Add it as IN/OUT, or 0/0 for your own server.")


def _check_distinct(member: Member, earlier: list[Member]) -> None:
    def asked(one: Member) -> tuple[object, ...]:
        return (
            one.model.name,
            one.model.options.payer.server.place,
            one.model.max_tokens,
            one.model.options.reasoning_effort,
        )

    for other in earlier:
        if other.listing.name.casefold() == member.listing.name.casefold():
            raise InputError(f"“{member.listing.name}” is there twice. Give each model a name of its own.")
        if asked(other) == asked(member):
            raise InputError(f"This is the same model and server as “{other.listing.name}”. Keep one of the two.")
