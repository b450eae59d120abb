"""A public server with its stand-ins, and ways to visit it."""

import contextlib
import json
import secrets
import threading
from types import SimpleNamespace

import httpx2

from tests.browser import serving_forked
from tests.paths import TABLE
from tests.processes import clean_environment
from tests.standins.hub import Hub, token
from tests.standins.judge import StandIn, default_reply

JUDGE = "gpt-6-luna"
KEY, HOST_KEY = "sk-visitor-0123456789abcdef", "sk-operator-0123456789abcdef"
LINK = "https://example.org/model"
CALLS = 48


def answers(folder, tag=None, first=None):
    """A file of answers to the 12-case table. Each tag gives other answers, and `first` replaces that to case 0."""
    tag = tag or secrets.token_hex(4)
    texts = [first or f"Answer 0 of {tag}.", *(f"Answer {index} of {tag}." for index in range(1, 12))]
    path = folder / f"{tag}.jsonl"
    path.write_text("".join(json.dumps({"index": at, "prediction": text}) + "\n" for at, text in enumerate(texts)))
    return path


@contextlib.contextmanager
def holding(judge, after=0):
    """The judge answers so many more calls, and the others when the block ends."""
    gate, free = threading.Event(), threading.Semaphore(after)

    def reply(body):
        if not free.acquire(blocking=False):
            gate.wait(120)
        return default_reply(body)

    judge.reply = reply
    try:
        yield
    finally:
        judge.reply = None
        gate.set()


@contextlib.contextmanager
def hosting(folder, *, space=False, **variables):
    """Yield the stand-ins and `start`, which runs the app. `keys` are those that the judge was sent."""
    with Hub() as hub, StandIn() as judge:
        host = SimpleNamespace(hub=hub, judge=judge, folder=folder, keys=[])
        judge.fault = host.note_key = lambda number, body, headers: host.keys.append(headers["Authorization"][7:])
        env = {
            "LEADERBOARD_OFFLINE": 1,
            "LEADERBOARD_DATASET": TABLE,
            "LEADERBOARD_CACHE": folder / "cache",
            "LEADERBOARD_JUDGES": JUDGE,
            "LEADERBOARD_ADMINS": "Root",
            "OPENAI_BASE_URL": judge.url,
            "OPENAI_API_KEY": HOST_KEY,
            "HF_ENDPOINT": hub.url,
            "HF_TOKEN": token("root"),
            "HF_HOME": folder / "hub",
            "GRADIO_TEMP_DIR": folder / "uploads",
            "XDG_DATA_HOME": folder / "data",
            **(hub.space_environment() if space else {"LEADERBOARD_HOME": folder / "home"}),
            **variables,
        }

        @contextlib.contextmanager
        def start(*options, first=""):
            with serving_forked(*options, env=clean_environment(env), first=first) as process:
                host.url, host.log = process.url, process.log
                yield process

        host.start = start
        yield host


class Visitor:
    """Makes the page's own requests, without the page."""

    def __init__(self, url, user=None):
        self.http = httpx2.Client(base_url=url, timeout=60, trust_env=False)
        if user:
            self.act("sign-in", token=token(user)).raise_for_status()

    def act(self, action, **fields):
        return self.http.post(f"/site/action/{action}", json=fields)

    def view(self, **query):
        return self.http.get("/site/view", params=query).raise_for_status().json()["html"]

    def upload(self, path):
        (stored,) = self.http.post("/gradio_api/upload", files={"files": (path.name, path.read_bytes())}).json()
        return as_file(stored)

    def join(self, button, values):
        """Run a button's private handler. `values` go by the start of a label; other inputs keep their defaults."""
        config = self.http.get("/config").json()
        props = {component["id"]: component["props"] for component in config["components"]}
        clicks = [[component, "click"] for component, shown in props.items() if shown.get("value") == button]
        (handler,) = (one for one in config["dependencies"] if one["targets"] == clicks)

        def value(shown):
            return next((v for k, v in values.items() if (shown.get("label") or "").startswith(k)), shown.get("value"))

        self.session = secrets.token_hex(6)
        data = [value(props[component]) for component in handler["inputs"]]
        order = {"fn_index": handler["id"], "data": data, "session_hash": self.session}
        return self.http.post("/gradio_api/queue/join", json=order)

    def press(self, button, values):
        """What the handler gives back, as JSON text."""
        self.join(button, values).raise_for_status()
        with self.http.stream("GET", "/gradio_api/queue/data", params={"session_hash": self.session}) as events:
            done = next(line for line in events.iter_lines() if "process_completed" in line)
        return json.dumps(json.loads(done.removeprefix("data: "))["output"], ensure_ascii=False)


def as_file(path):
    return {"path": str(path), "meta": {"_type": "gradio.FileData"}}
