"""Where a model under test is reached. Its address and key are apart from the judge's."""

import dataclasses
from dataclasses import dataclass

from leaderboard import llm, settings
from leaderboard.calls import CallOptions
from leaderboard.errors import InputError

ADDRESS = "LEADERBOARD_MODEL_BASE_URL"
KEY = "LEADERBOARD_MODEL_API_KEY"


@dataclass(frozen=True)
class ModelServer:
    """`key_words` says which key is sent, or why none is."""

    endpoint: llm.Endpoint
    key_words: str

    def reached_with(self, options: CallOptions) -> CallOptions:
        return dataclasses.replace(options, base_url=self.endpoint.base_url, api_key=self.endpoint.api_key)

    def with_key(self, key: str) -> "ModelServer":
        return ModelServer(dataclasses.replace(self.endpoint, api_key=key), "with the key that was given")

    def check(self) -> None:
        """Refuse what is bound to fail, before anything is sent."""
        if not self.endpoint.api_key and self.endpoint.at_openai:
            raise InputError(
                f"The model would be asked at OpenAI, which needs a key. Set {KEY}, or name the model’s server with "
                f"--base-url or {ADDRESS}. OPENAI_BASE_URL is the judge’s address, and OPENAI_API_KEY goes only there."
            )
        self.endpoint.check()


def model_server(model: str, base_url: str | None = None) -> ModelServer:
    """A key goes only to the address that it was set for. Without an address, the model is OpenAI's."""
    own_address, own_key = settings.text(ADDRESS), settings.text(KEY)
    judge = llm.Endpoint(model, settings.base_url(), settings.api_key())
    if base_url is not None and not base_url.strip():  # An unset shell variable must not turn into a call to OpenAI.
        raise InputError("--base-url is empty. Give the server’s address, or leave the option out.")
    address = base_url or own_address
    place = llm.Endpoint(model, address).place
    if own_key and (own_address is None or llm.Endpoint(model, own_address).place == place):
        key, words = own_key, f"with the key in {KEY}"
    elif judge.api_key and judge.place == place:
        key, words = judge.api_key, "with the key in OPENAI_API_KEY, which is set for this address"
    else:
        key, words = None, f"without a key ({KEY} is {f'for the address in {ADDRESS}' if own_key else 'not set'})"
    return ModelServer(llm.Endpoint(model, address, key), words)
