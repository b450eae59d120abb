"""Who a Hugging Face token belongs to, who is signed in, and the secret that makes a host's links unguessable."""

import hashlib
import secrets
import time

from leaderboard import downloads
from leaderboard.errors import LeaderboardError
from leaderboard.files import drafting
from leaderboard.jobs import Store
from leaderboard.jobs.job import AnyJob
from leaderboard.service.refusals import Refused

SECRET = "host-secret"
# The Hub limits whoami strictly, and scripts poll.
_TRUSTED_SECONDS = 300
_MOST_REMEMBERED = 1000
_HUB_SECONDS = 20
_SESSION_SECONDS = 14 * 24 * 3600
_SESSIONS_PER_USER = 20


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


class Sessions:
    """A cookie holds only a ticket, which is worth nothing once it is closed here. A restart closes them all."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[str, float]] = {}
        self._tokens: dict[str, str] = {}

    def open(self, user: str, until: float | None = None, token: str = "") -> str:
        """The `token` of a Space's login stays in memory, and goes with the session."""
        now, ticket = time.time(), secrets.token_urlsafe(32)
        self._open[ticket] = user, until or now + _SESSION_SECONDS
        self._tokens[ticket] = token
        theirs = [one for one, (name, _) in self._open.items() if name == user]
        expired = [one for one, (_, end) in self._open.items() if end <= now]
        for old in theirs[:-_SESSIONS_PER_USER] + expired:
            self.close(old)
        return ticket

    def user(self, ticket: str) -> str | None:
        user, until = self._open.get(ticket, (None, 0.0))
        return user if time.time() < until else None

    def token(self, user: str | None) -> str:
        """That of the user's latest login, unless it has expired."""
        tokens = (token for ticket, token in reversed(list(self._tokens.items())) if user and self.user(ticket) == user)
        return next(tokens, "")

    def close(self, ticket: str) -> None:
        self._tokens.pop(ticket, None)
        self._open.pop(ticket, None)


def _ask_hub(token: str) -> str:
    import httpx2
    from huggingface_hub import get_session

    refusal = Refused("Hugging Face does not accept that token. Make one at huggingface.co/settings/tokens.")
    if not token or not token.isascii() or not token.isprintable():
        raise refusal
    url = f"{downloads.hub().endpoint}/api/whoami-v2"
    try:
        # HfApi.whoami would wait for ever on a Hub that does not answer.
        response = get_session().get(url, headers={"Authorization": f"Bearer {token}"}, timeout=_HUB_SECONDS)
        if response.status_code in {401, 403}:
            raise refusal
        account = response.raise_for_status().json()
    except (httpx2.HTTPError, OSError, ValueError):
        raise LeaderboardError("Hugging Face could not be asked about the token. Try again in a minute.") from None
    if account.get("type") != "user":
        raise Refused("That token belongs to an organisation. Use a personal one.")
    return str(account["name"]).lower()


def host_secret(store: Store) -> str:
    """Made once and kept with the runs, so that the same answers lead to the same run after a restart."""
    with store.lock(SECRET):
        if not stored_secret(store):
            write_secret(store, secrets.token_hex(32))
        return stored_secret(store)


def stored_secret(store: Store) -> str:
    try:
        return (store.home / SECRET).read_text(encoding="ascii", errors="replace").strip()
    except FileNotFoundError:
        return ""


def write_secret(store: Store, secret: str) -> None:
    with drafting(store.home / SECRET, private=True) as file:
        file.write(secret.encode())


def secret_for(store: Store, job: AnyJob) -> str:
    """The one in the ids of this job's owner."""
    return host_secret(store) if job.info.owner else ""
