"""Which key goes to which server. A key in the environment goes only to the address that it was set for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from leaderboard import llm, settings
from leaderboard.errors import InputError, Remedy
from leaderboard.llm import router

JUDGE_KEY = "OPENAI_API_KEY"
MODEL_ADDRESS, MODEL_KEY = "LEADERBOARD_MODEL_BASE_URL", "LEADERBOARD_MODEL_API_KEY"
_ACCOUNT_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


@dataclass(frozen=True)
class Payer:
    """The server that a job's calls go to, and whose key pays there.

    A key is `entered` in the page, or `sponsored` by the host, or the token of a visitor's `login`. With `as_stored` no
    server was named, so the one that the stored replies came from stands. `fixed_names` hide no other weights.
    """

    server: llm.Server = llm.Server("")
    key_words: str = "without a key"
    entered: bool = False
    sponsored: bool = False
    by_operator: bool = True
    as_stored: bool = False
    fixed_names: bool = False
    login: bool = False

    @property
    def words(self) -> str:
        billed = self.server.headers.get(router.BILL_TO)
        return f"{self.server.host}, {self.key_words}{f', billed to {billed}' if billed else ''}"

    @property
    def at_router(self) -> bool:
        return router.is_router(self.server)

    def billing(self, organisation: str | None) -> "Payer":
        if not (organisation and self.at_router):
            return self
        server = replace(self.server, headers={router.BILL_TO: organisation})
        return replace(self, server=server)

    def check(self) -> None:
        # A key that begins with sk- is another company's, and must not reach the Hub.
        if self.at_router and (self.server.api_key or "sk-").startswith("sk-"):
            remedy = Remedy("Run `hf auth login`, or set HF_TOKEN.", "Enter one as the key.")
            raise InputError("The Hub’s router needs a Hugging Face token.", remedy)


def usual_server() -> llm.Server:
    """Where a judge's calls go unless another address is given. It comes without its key."""
    return server_at(settings.base_url())


def server_at(address: str | None, key: str | None = None) -> llm.Server:
    return llm.Server("", router.address() if (address or "").strip() == router.SHORT_NAME else address, key)


def find_payer(
    address: str | None, key: str | None, variable: str | None, *, model_key_at: Sequence[str] = ()
) -> Payer:
    """For calls to `address`, where None is OpenAI. The models' key in the environment may go to `model_key_at`."""
    server = server_at(address, key)
    at_router = router.is_router(server)
    if server.api_key:
        words = "with the key that was given"
    elif variable := variable or _variable_for(server, model_key_at):
        server, words = replace(server, api_key=_key_in(variable)), f"with the key in {variable}"
    elif at_router:
        from huggingface_hub import get_token

        server, words = replace(server, api_key=get_token()), "with your Hugging Face token"
    else:
        unused = [name for name in (MODEL_KEY, JUDGE_KEY) if settings.text(name)]
        words = f"without a key ({unused[0]} is for another address)" if unused else "without a key"
    if server.at_openai:
        headers = {header: value for name, header in _ACCOUNT_HEADERS.items() if (value := settings.text(name))}
        server = replace(server, headers=headers)
    return Payer(server, words, fixed_names=server.at_openai or at_router)


def takes_judge_key(server: llm.Server) -> bool:
    """The address `hf` stands for the Hub's token too, so it is given no other key."""
    return llm.Server("", settings.base_url()).place == server.place


def _variable_for(server: llm.Server, model_key_at: Sequence[str]) -> str | None:
    if settings.text(MODEL_KEY) and any(llm.Server("", address).place == server.place for address in model_key_at):
        return MODEL_KEY
    return JUDGE_KEY if settings.text(JUDGE_KEY) and takes_judge_key(server) else None


def _key_in(variable: str) -> str:
    # No message may repeat the name, which could be a key that was typed in its place.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", variable):
        raise InputError("The key variable must name an environment variable, in capitals, and not be the key itself.")
    if not (key := settings.text(variable)):
        raise InputError("The key variable that you named is not set. Set it to this server’s key.")
    return key
