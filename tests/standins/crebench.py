"""A synthetic CREBench with all 5,500 pairs, and a loopback server that offers it as the Hub would."""

import contextlib
import functools
import hashlib
import io
import json
import pickle
import re
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

import numpy as np
from PIL import Image

from leaderboard import background
from leaderboard.crebench.sample import draw
from tests.standins.judge import images_of, text_of
from tests.standins.loopback import Loopback

# The layout is spelled out here, not imported, so that a slip in the product's copy shows.
OBJECTS = ("chair", "bowl", "car", "vase", "handbag")
DIMENSIONS = ("geometry", "material", "texture", "overall")
HUMAN, LVLM = "CREBench_Human", "CREBench_LVLM"
DESIGNS = 25


def _random(folder, object, stream):
    return np.random.default_rng([len(folder), OBJECTS.index(object), stream])


@functools.cache
def boldness(folder, object):
    """How creative each design truly is, in each dimension."""
    parts = _random(folder, object, 0).random((DESIGNS, 3))
    return np.column_stack([parts, parts @ [0.55, 0.3, 0.15]])


@functools.cache
def designs(folder, object):
    """The two designs of each pair. In the human subset, each appears eight times."""
    ring = [(design, (design + step) % DESIGNS) for step in (1, 3, 7, 11) for design in range(DESIGNS)]
    return _random(folder, object, 1).permutation(ring * (1 if folder == HUMAN else 10))


def codes(folder, object):
    a, b = boldness(folder, object)[designs(folder, object).T]
    lead = a - b + _random(folder, object, 2).normal(0, 0.22, (5, 100, 4) if folder == HUMAN else (1000, 4))
    return np.where(abs(lead) < 0.06, -1, np.where(lead > 0, 0, 1)).astype(np.int64)


def label_name(folder, object):
    return f"{folder}/Label/{'human' if folder == HUMAN else 'gemma27b'}_preferences_{object}.pkl"


def image_names(folder, object):
    pairs = range(len(designs(folder, object)))
    return [f"{folder}/{object}/pair_{index:04d}_{side}.png" for index in pairs for side in (0, 1)]


@functools.lru_cache(256)
def _png(folder, object, design, edge):
    random = _random(folder, object, 10 + design)
    if edge < 256:
        pixels = random.integers(256, size=(edge, edge, 3))
    else:
        # Grain brings a drawing near the weight of a photograph.
        drawing = draw(object, *boldness(folder, object)[design, :3]).resize((edge, edge))
        pixels = np.asarray(drawing) - random.integers(3, size=(edge, edge, 1))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "PNG", compress_level=1)
    return file.getvalue()


def content(name, edge=16):
    """A file of the set, or None if it has none of that name."""
    for folder in (HUMAN, LVLM):
        for object in OBJECTS:
            if name == label_name(folder, object):
                return pickle.dumps(codes(folder, object))
            match = re.fullmatch(rf"{folder}/{object}/pair_(\d{{4}})_([01])\.png", name)
            if match and int(match[1]) < len(designs(folder, object)):
                return _png(folder, object, int(designs(folder, object)[int(match[1]), int(match[2])]), edge)
    return None


def write_copy(root, objects=OBJECTS, folder=HUMAN, images=True, edge=16):
    for object in objects:
        for name in [label_name(folder, object), *(image_names(folder, object) if images else [])]:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content(name, edge))
    return root


def true_scores(objects=OBJECTS):
    """A reward model's file, as rows, that gives each image its true boldness."""
    return [
        {"image": name, **dict(zip(DIMENSIONS, boldness(HUMAN, object)[design].round(4).tolist(), strict=True))}
        for object in objects
        for name, design in zip(image_names(HUMAN, object), designs(HUMAN, object).ravel(), strict=True)
    ]


def _glimpse(image):
    return np.asarray(image.convert("RGB").resize((16, 16)), dtype=float)


@functools.cache
def _glimpses(object, edge):
    files = [_png(folder, object, design, edge) for folder in (HUMAN, LVLM) for design in range(DESIGNS)]
    return np.array([_glimpse(Image.open(io.BytesIO(file))) for file in files])


def true_boldness(image, objects=OBJECTS, edge=16):
    """The four true scores of the design that an image shows."""
    distances = [abs(_glimpses(object, edge) - _glimpse(image)).sum(axis=(1, 2, 3)) for object in objects]
    object, at = np.unravel_index(np.argmin(distances), (len(objects), 2 * DESIGNS))
    return boldness((HUMAN, LVLM)[at // DESIGNS], objects[object])[at % DESIGNS]


def labeller(lean=0.0, edge=16):
    """A vision model for the stand-in judge. It sees the truth, but gives the first image a head start of `lean`."""

    def reply(body):
        object = next(object for object in OBJECTS if f"for a {object}" in text_of(body))
        a, b = (true_boldness(Image.open(io.BytesIO(file)), [object], edge) for file in images_of(body))
        lines = [f"{name.title()}: {'A' if won else 'B'}" for name, won in zip(DIMENSIONS, a + lean > b, strict=True)]
        return "\n".join([f"The first {object} is {a[3]:.0%} bold and the second {b[3]:.0%}.", "", *lines])

    return reply


class Hub(Loopback):
    """`changed` overrides files: bytes replace one, None removes it and a number is the status that it fails with."""

    def __init__(self, edge):
        super().__init__(_Handler)
        self.edge = edge
        self.revision = "a1" * 20
        self.changed = {}
        self.status = None
        self.delay = 0
        self.requests = []
        self.downloads = []

    def file(self, name):
        return self.changed[name] if name in self.changed else content(name, self.edge)

    def handle_error(self, request, client_address):
        """Clients that stop waiting are expected."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append((self.command, path))
        time.sleep(hub.delay)
        if hub.status:
            return self._send(hub.status)
        if match := re.fullmatch(r"/api/datasets/hanjy/CREBench/tree/\w+/(\w+)/(\w+)", path):
            files = {name: hub.file(name) for name in image_names(*match.groups())}
            entries = [
                {
                    "type": "file",
                    "path": name,
                    "size": len(body),
                    "oid": hashlib.sha1(body).hexdigest(),
                    "lfs": {"oid": hashlib.sha256(body).hexdigest(), "size": len(body), "pointerSize": 132},
                }
                for name, body in files.items()
                if isinstance(body, bytes)
            ]
            return self._send(200, json.dumps(entries).encode())
        match = re.fullmatch(r"/datasets/hanjy/CREBench/resolve/(\w+)/(.+)", path)
        body = match and hub.file(match[2])
        if not isinstance(body, bytes):
            return self._send(body or 404, headers={} if body else {"X-Error-Code": "EntryNotFound"})
        if self.command == "GET":
            hub.downloads.append(match[2])
        revision = hub.revision if match[1] == "main" else match[1]
        return self._send(200, body, {"ETag": f'"{hashlib.sha256(body).hexdigest()}"', "X-Repo-Commit": revision})

    do_HEAD = do_GET

    def _send(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving_hub(monkeypatch=None, edge=16):
    """Yield a running `Hub`. Given `monkeypatch`, also point the product at it."""
    with Hub(edge) as hub:
        if monkeypatch:
            monkeypatch.setenv("HF_ENDPOINT", hub.url)
            monkeypatch.delenv("LEADERBOARD_OFFLINE")
        try:
            yield hub
        finally:
            # Prefetches would otherwise go on asking a port that is no longer ours.
            while running := [t for t in threading.enumerate() if t.name == background.THREAD and t.is_alive()]:
                running[0].join()
