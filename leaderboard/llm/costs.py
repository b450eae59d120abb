"""What calls cost at a server, and keeping that under a cap: each call's worst case is set aside before it is sent."""

import re
import threading
from datetime import UTC, datetime
from typing import Any, Protocol

from leaderboard.errors import InputError
from leaderboard.llm.calls import Request
from leaderboard.llm.prices import Price, find_preset
from leaderboard.llm.server import Server

_ROUTER = "router.huggingface.co"
# Far above GPT-4o's count, since other models bill an image by its area.
_MOST_TOKENS_AN_IMAGE = {"low": 2500, "high": 16_384}
_MOST_TOKENS_A_MESSAGE = 100
_PLAIN_WORDS = re.compile(rb"(?: [a-z]{2,12}\b)+")


def price_at(server: Server) -> Price | None:
    """The list price of the server's model there. A preset's own price stands in where the table has none."""
    preset = find_preset(server.model)
    # The table is slow to load, and lists only providers that are reached over HTTPS.
    worth_a_look = server.place.startswith("https:") and not (preset and server.at_openai)
    return (_listed(server) if worth_a_look else None) or (preset.price if preset else None)


def _listed(server: Server) -> Price | None:
    """In the table that ships with genai-prices, which needs no network."""
    from genai_prices.data_snapshot import get_snapshot

    # A deployment can be called anything, so the model's own name goes first.
    for name in (server.model, *server.names):
        address = server.bases[0]
        if server.host == _ROUTER:
            name, _, provider = name.partition(":")
            address = f"https://{_ROUTER}/{provider}"
        try:
            _, model = get_snapshot().find_provider_model(name.removeprefix("models/"), None, None, address)
        except LookupError:
            continue
        # Some providers charge less at night, and a limit must hold by day too.
        prices = (_price(model.get_prices(datetime.now(UTC).replace(hour=hour))) for hour in range(24))
        return max(filter(None, prices), key=lambda price: price.output, default=None)
    return None


def _price(listed: Any) -> Price | None:
    """Dearer tiers begin far above the length of any request here."""
    amounts = (getattr(listed, f"{name}_mtok") for name in ("input", "output", "cache_read", "cache_write"))
    read, written, *cache = (None if one is None else float(getattr(one, "base", one)) for one in amounts)
    return None if read is None or written is None else Price(read, written, *cache)


class Budget(Protocol):
    def reserve(self, usd: float) -> bool:
        """Set `usd` aside, or return False if it does not fit."""

    def settle(self, reserved: float, spent: float) -> None:
        """Give back a reservation, and count what was really spent."""


class Cap:
    """A budget of so many dollars, which threads may share."""

    def __init__(self, limit_usd: float) -> None:
        if not limit_usd >= 0:
            raise InputError(f"The cost limit is {limit_usd}. Give a number of dollars, 0 or more.")
        self.limit_usd = limit_usd
        self.spent = 0.0
        self._reserved = 0.0
        self._lock = threading.Lock()

    def reserve(self, usd: float) -> bool:
        with self._lock:
            fits = self.spent + self._reserved + usd <= self.limit_usd
            if fits:
                self._reserved += usd
            return fits

    def settle(self, reserved: float, spent: float) -> None:
        with self._lock:
            self._reserved -= reserved
            self.spent += spent


def worst_case(request: Request, price: Price | None) -> float:
    """The most that a call can cost. No token is shorter than a byte."""
    tokens = len(request.text.encode(errors="replace")) + len(request.images) * _MOST_TOKENS_AN_IMAGE[request.detail]
    return _dearest(tokens, request, price)


def worst_case_in_batch(request: Request, price: Price | None, model: str) -> float:
    """A batch sets this aside for all its calls at once, so each needless cent means more days of waiting.

    Plain words count at two letters a token, about twice what they really take. All else counts by the byte.
    """
    text = request.text.encode(errors="replace")
    in_words = sum(map(len, _PLAIN_WORDS.findall(text)))
    preset = find_preset(model)
    an_image = ((preset and preset.most_image_tokens) or _MOST_TOKENS_AN_IMAGE)[request.detail]
    return _dearest(len(text) - in_words // 2 + len(request.images) * an_image, request, price)


def _dearest(input_tokens: int, request: Request, price: Price | None) -> float:
    input_tokens += _MOST_TOKENS_A_MESSAGE
    return price.cost(input_tokens, request.max_tokens, cache_written=input_tokens) if price else 0.0


def cap_reached(next_call: float) -> str:
    return f"Stopped at the cost limit: the next call could cost up to ${next_call:.2g}. Raise the limit to go on."
