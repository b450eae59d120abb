"""The openai SDK, cut off from the environment's keys. It is slow to load: import this only to make a call."""

import contextlib
import socket
import ssl
import urllib.request
from collections.abc import Mapping
from typing import Any

import httpx2
import openai

from leaderboard.errors import LeaderboardError
from leaderboard.llm import wire
from leaderboard.llm.calls import Reply, Request
from leaderboard.llm.endpoint import Endpoint
from leaderboard.llm.faults import Fault, FaultKind, diagnose, timed_out
from leaderboard.llm.prices import Price
from leaderboard.llm.wire import Dialect

_NO_KEY = "none"
_CONNECT_SECONDS = 10


class _SDK(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        # The SDK's own would add an organisation, a project and any other headers that the environment names.
        return {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": self.user_agent}


class Client:
    """One connection, for one thread. A pool shared by many threads costs CPU time by the square of its size."""

    def __init__(self, endpoint: Endpoint, tls: ssl.SSLContext) -> None:
        self.endpoint = endpoint
        self._by_base: dict[int, openai.OpenAI] = {}
        self._socket: socket.socket | None = None
        try:
            self._http = httpx2.Client(verify=tls, event_hooks={"request": [self._authorise, self._follow]})
        except (ImportError, ValueError, httpx2.InvalidURL):
            raise LeaderboardError(
                "The proxy settings cannot be used. Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY. "
                "A SOCKS proxy needs the socksio package."
            ) from None

    def close(self) -> None:
        self._http.close()

    def hang_up(self) -> None:
        """From another thread, make the call under way fail at once. A time-out bounds only each read of it."""
        if connection := self._socket:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def sdk(self, dialect: Dialect) -> openai.OpenAI:
        if dialect.base not in self._by_base:
            self._by_base[dialect.base] = _SDK(
                api_key=self.endpoint.api_key or _NO_KEY,
                admin_api_key="",
                base_url=self.endpoint.bases[dialect.base],
                default_query=self.endpoint.query,
                max_retries=0,
                timeout=httpx2.Timeout(600, connect=_CONNECT_SECONDS),
                http_client=self._http,
            )
        return self._by_base[dialect.base]

    def ask(self, request: Request, dialect: Dialect, price: Price | None, timeout: float) -> Reply | Fault:
        try:
            # The typed `create` spends most of its time walking over the request and the reply.
            response = self.sdk(dialect).post(
                "/chat/completions",
                cast_to=httpx2.Response,
                content=wire.encode(request, self.endpoint, dialect),
                options={"timeout": httpx2.Timeout(timeout, connect=_CONNECT_SECONDS)},
            )
        except openai.APIError as error:
            return self.explain(error, dialect)
        body = wire.parse(response.content)
        reply = wire.decode(body, request, self.endpoint, dialect, price)
        return reply or diagnose(response.status_code, body, response.headers, self.endpoint, dialect)

    def explain(self, error: Exception, dialect: Dialect) -> Fault:
        """The meaning of an error that the SDK raised."""
        host = self.endpoint.host
        if isinstance(error, openai.APIStatusError):
            return diagnose(error.status_code, error.body, error.response.headers, self.endpoint, dialect)
        cause = error.__cause__ if isinstance(error, openai.APIError) else error
        if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
            fix = "Check the address, and that the server is running."
            if urllib.request.getproxies().keys() & {"http", "https", "all"}:
                fix += " A proxy is set: check it, or list the server in NO_PROXY."
            if "CERTIFICATE" in str(cause).upper():
                fix = "If you trust the server, name its certificate authority's file in SSL_CERT_FILE."
            return Fault(FaultKind.UNREACHABLE, f"{host} cannot be reached ({self.endpoint.redact(str(cause))}).", fix)
        if isinstance(cause, httpx2.TimeoutException):
            return timed_out(self.endpoint)
        return Fault(FaultKind.BROKEN, f"{host} dropped the connection or garbled its response.", maybe_billed=True)

    def _follow(self, request: httpx2.Request) -> None:
        def note_socket(event: str, details: Mapping[str, Any]) -> None:
            if event.endswith(("connect_tcp.complete", "start_tls.complete")):
                self._socket = details["return_value"].get_extra_info("socket")

        request.extensions["trace"] = note_socket

    def _authorise(self, request: httpx2.Request) -> None:
        key = self.endpoint.api_key
        if key and self.endpoint.azure:
            request.headers["api-key"] = key
        elif not key and request.headers.get("Authorization") == f"Bearer {_NO_KEY}":  # The SDK insists on a key.
            del request.headers["Authorization"]


def tls_context() -> ssl.SSLContext:
    """The trusted certificates, which are slow to load: connections share them."""
    try:
        return httpx2.create_ssl_context()
    except OSError:
        raise LeaderboardError("The certificates cannot be read. Check SSL_CERT_FILE and SSL_CERT_DIR.") from None
