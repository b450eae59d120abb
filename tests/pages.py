"""The page in this process, without a browser or a port. Only `_assemble` knows how the app is put together."""

import asyncio
import contextlib
import functools
import html
import os
import threading
import time
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.testclient import TestClient

from tests.standins.hub import Hub, token

ORIGIN = "https://board.example"
_building = threading.Lock()  # Gradio builds one app at a time, and tests call endpoints from many threads.


def _assemble(public):
    """The page's routes, functions that build all of its Gradio app and its named endpoints alone, and its logins."""
    from leaderboard.service.policy import Policy
    from leaderboard.service.service import Service
    from leaderboard.web.api import add_endpoints
    from leaderboard.web.app import _blocks
    from leaderboard.web.routes import routes
    from leaderboard.web.site import Site

    site = Site(Service(Policy.from_settings(public)))
    return routes(site), lambda: _blocks(site), lambda: add_endpoints(site.service), site.service.sessions


def start_up():
    """What a server does in the background as it starts."""
    from leaderboard.service.home import open_store
    from leaderboard.web.app import _catch_up

    _catch_up(open_store())


class Rejected(Exception):
    """The page or its API gave an error message."""


class BadInput(Rejected):
    pass


class Refused(Rejected):
    pass


class Unconfirmed(Rejected):
    """The page asks a question. Sending `token` back as `confirmed` agrees."""

    token = ""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return result


def parts(address):
    return dict(parse_qsl(html.unescape(address).lstrip("?")))


@functools.cache
def _hub():
    return Hub().__enter__()


@contextlib.contextmanager
def _unserved():
    """Gradio would make its web app and the browser's config three times over, and nothing here is sent to them."""
    with _building, mock.patch("gradio.routes.App.create_app"), mock.patch("gradio.Blocks.get_config_file"):
        yield


class Site:
    """A server on the current home. Making another is a restart. `settings` are LEADERBOARD_ variables for its policy.

    A `user` is whoever has signed in, or None.
    """

    def __init__(self, public=False, **settings):
        with mock.patch.dict(os.environ, {f"LEADERBOARD_{name.upper()}": str(v) for name, v in settings.items()}):
            routes, self._build_blocks, self._add_endpoints, self.sessions = _assemble(public)
        app = Starlette(routes=routes)

        async def signed_in(scope, receive, send):
            user = dict(scope["headers"]).get(b"x-user", b"").decode()
            await app(scope | {"user": user or None}, receive, send)

        self._http = TestClient(signed_in, base_url=ORIGIN)

    @functools.cached_property
    def blocks(self):
        with _unserved():
            return self._build_blocks()

    @functools.cached_property
    def _endpoints(self):
        import gradio as gr

        with _unserved(), gr.Blocks(analytics_enabled=False) as blocks:
            self._add_endpoints()
        return {one.api_name: one.fn for one in blocks.fns.values()}

    def get(self, path, user=None, headers=None, **query):
        return self._http.get(path, params=query or None, headers={"X-User": user or "", **(headers or {})})

    def view(self, address, user=None):
        """What page.js is sent for an address, or for its parts."""
        query = parts(address) if isinstance(address, str) else address
        return self._http.get("/site/view", params=query, headers={"X-User": user or ""}).raise_for_status().json()

    def show(self, address, user=None):
        return self.view(address, user)["html"]

    def settled(self, address, user=None):
        """The view's HTML once it has no job to wait for."""
        return until(lambda: not (view := self.view(address, user))["poll"] and view)["html"]

    def download(self, name, user=None, **query):
        response = self.get(f"/site/download/{name}", user, **query)
        if response.is_error:
            raise Rejected(response.text)
        return response

    def act(self, action, user=None, **fields):
        """Post a form. Returns the address that it leads to."""
        response = self._http.post(f"/site/action/{action}", json=fields, headers={"X-User": user or ""})
        answer = response.json()
        if response.is_error:
            error = {400: BadInput, 403: Refused, 409: Unconfirmed}.get(response.status_code, AssertionError)(
                answer["error"]
            )
            error.token = answer.get("confirm")
            raise error
        return answer["address"]

    def api(self, endpoint, user=None, **given):
        """Call a named endpoint, with the user's token."""
        import gradio as gr

        if user:
            os.environ.setdefault("HF_ENDPOINT", _hub().url)
            given["token"] = token(user)
        try:
            return self._endpoints[endpoint](**given)
        except gr.Error as error:
            raise Rejected(error.message) from None

    def ended(self, run, user=None):
        """A run's status once its job has stopped."""
        return until(lambda: not (state := self.api("status", user, run=run))["job"] and state)

    def panel(self, user=None):
        return Panel(self.blocks, user)


class Panel:
    """Gradio's components as one visitor has them. Each is found by the start of its label, or by its id."""

    def __init__(self, blocks, user):
        self._blocks, self._user, self._values = blocks, user, {}

    def fill(self, fields):
        for name, value in fields.items():
            for component in self._find(name):
                self._values[component] = value
        return self

    def check(self):
        """Run the check that follows an upload of answers. Returns all that it shows."""
        (files,) = self._find("answers-file")
        handlers = [one for one in self._blocks.fns.values() if (files._id, "change") in one.targets]
        return "\n".join(text for handler in handlers for text in self._run(handler))

    def press(self, button):
        """Returns the address that the page goes to. If it stays, what it says is raised."""
        (click,) = ((one._id, "click") for one in self._blocks.blocks.values() if getattr(one, "value", 0) == button)
        (handler,) = (one for one in self._blocks.fns.values() if click in one.targets)
        texts = self._run(handler)
        if address := next((text for text in texts if text.startswith("?")), None):
            return address
        raise Rejected(html.unescape("\n".join(texts)))

    def _find(self, name):
        found = [
            one
            for one in self._blocks.blocks.values()
            if one.elem_id == name or str(getattr(one, "label", "")).startswith(name)
        ]
        assert found, name
        return found

    def _run(self, handler):
        import gradio as gr

        inputs = [self._values.get(one, one.value) for one in handler.inputs]
        request = gr.Request(SimpleNamespace(scope={"user": self._user}))
        result = asyncio.run(self._blocks.call_function(handler, inputs, requests=request))["prediction"]
        if not (isinstance(result, dict) and all(one in handler.outputs for one in result)):
            result = dict(zip(handler.outputs, result if len(handler.outputs) > 1 else [result], strict=True))
        self._values |= {one: value for one, value in result.items() if not isinstance(value, dict)}
        return [str(value) for value in result.values() if isinstance(value, str)]
