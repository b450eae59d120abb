"""Who a Hugging Face token belongs to, and the secret that makes a host's links unguessable."""

import hashlib
import secrets
import time

from leaderboard import settings
from leaderboard.errors import LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.hosting.policy import Refused
from leaderboard.store.store import Store

# The Hub limits whoami strictly, and scripts poll.
_TRUSTED_SECONDS = 300
_MOST_REMEMBERED = 1000


class Tokens:
    """Asks the Hub whose token it is. Only a digest of the token is remembered."""

    def __init__(self) -> None:
        self._seen: dict[bytes, tuple[str, float]] = {}

    def user(self, token: str) -> str:
        token = token.strip()
        mark = hashlib.sha256(token.encode(errors="replace")).digest()
        name, until = self._seen.get(mark, ("", 0.0))
        if time.monotonic() >= until:
            name = _ask_hub(token)
            if len(self._seen) >= _MOST_REMEMBERED:
                self._seen.clear()
            self._seen[mark] = name, time.monotonic() + _TRUSTED_SECONDS
        return name


def _ask_hub(token: str) -> str:
    import httpx2
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    refusal = Refused("Hugging Face does not accept that token. Make one at huggingface.co/settings/tokens.")
    # Given no token, the Hub client would use the operator's own.
    if not token or not token.isascii() or not token.isprintable():
        raise refusal
    try:
        account = HfApi(settings.text("HF_ENDPOINT")).whoami(token=token)
    except (httpx2.HTTPError, OSError, ValueError) as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in {401, 403}:
            raise refusal from None
        raise LeaderboardError("Hugging Face could not be asked about the token. Try again in a minute.") from None
    if account.get("type") != "user":
        raise Refused("That token belongs to an organisation. Use a personal one.")
    return str(account["name"]).lower()


def host_secret(store: Store) -> str:
    """Made once and kept with the runs, so that the same answers lead to the same run after a restart."""
    path = store.home / "host-secret"
    with store.lock("host-secret"):
        if not path.exists() or not path.read_bytes().strip():
            write_atomic(path, secrets.token_hex(32))
        return path.read_text(encoding="ascii", errors="replace").strip()
