"""The calls that one job needs, and which of them are still open."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from leaderboard import llm
from leaderboard.calls.money import preset_price
from leaderboard.calls.options import CallOptions
from leaderboard.calls.records import Record, Replies
from leaderboard.calls.shelf import Shelf
from leaderboard.errors import InputError


@dataclass(frozen=True)
class Work:
    """`requests` go by key: a digest of the model and all that it is sent, so that equal requests are one call.

    `usable` says whether a reply to the request with that key is any good. With `second_try`, one that is not is
    asked for once more before the call counts as failed.
    """

    model: str
    options: CallOptions
    shelf: Shelf
    requests: Mapping[str, llm.Request]
    usable: Callable[[str, llm.Reply], bool]
    second_try: bool = True
    # An assumption for the estimate, and shown as one.
    reply_tokens: int = 500

    @property
    def endpoint(self) -> llm.Endpoint:
        return llm.Endpoint(self.model, self.options.base_url, self.options.api_key)

    @property
    def price(self) -> llm.Price | None:
        return self.options.price or preset_price(self.model)

    @property
    def max_tokens(self) -> int:
        return self.options.max_tokens or llm.OUTPUT_TOKENS

    def check_cap(self) -> None:
        if self.options.max_cost is not None and self.price is None:
            raise InputError(f"A cost limit needs a price, and that of {self.model} is not known. Pass --price IN,OUT.")

    def check(self) -> None:
        """Refuse calls that are bound to fail, before anything is stored or sent."""
        self.check_cap()
        self.endpoint.check()
        preset = llm.find_preset(self.model)
        if preset and preset.retired() and self.endpoint.base_url is None:
            raise InputError(f"OpenAI retired {preset.model} on {preset.retires}. Choose another model.")

    def outstanding(self, replies: Replies, keys: Collection[str]) -> tuple[list[llm.Request], list[llm.Request]]:
        """The requests to send, and the failed ones that only `retry_failed` would send."""
        pending: list[llm.Request] = []
        failed: list[llm.Request] = []
        for key in keys:
            records = replies.get(key, ())
            if not self.answered(records):
                request = dataclasses.replace(self.requests[key], max_tokens=self.max_tokens)
                (failed if records and records[-1].final else pending).append(request)
        return (pending + failed, []) if self.options.retry_failed else (pending, failed)

    def answered(self, records: Sequence[Record]) -> bool:
        return any(self.usable(record.key, record.reply) for record in records)

    def borrowable(self, own: Replies, keys: Collection[str]) -> Replies:
        """Replies that the owner's other jobs have paid for and this one lacks."""
        missing = {key for key in keys if not (own.get(key) and own[key][-1].final)}
        found: Replies = {}
        for lender in self.shelf.lenders(missing):
            for key, records in lender.read(missing).items():
                if len(records) > len(found.get(key) or own.get(key, ())):
                    found[key] = [dataclasses.replace(record, reused=True) for record in records]
        return found
