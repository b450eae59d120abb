"""Writes the boards as a static site, from the app's own views and with its own scripts.

Each view that needs figures of its own is rendered ahead of time, and exported/export.js stands in for the server.
"""

import html
import json
import re
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from leaderboard.boards.board import Board
from leaderboard.boards.exports import BOARD_PIECES, board_file
from leaderboard.boards.query import ALL, Query
from leaderboard.creation.cases import CATEGORY_NAMES
from leaderboard.creation.published import published_models
from leaderboard.errors import InputError
from leaderboard.files import digest, write_atomic
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Policy
from leaderboard.store.fronts import board_states
from leaderboard.tables import file_content
from leaderboard.web import exported_boards
from leaderboard.web.crebench.board import exported_addresses
from leaderboard.web.document import document, static_files
from leaderboard.web.exported_boards import Address
from leaderboard.web.links import Link
from leaderboard.web.page import STATIC
from leaderboard.web.routes import PLOTLY_JS
from leaderboard.web.site import HOME, Site
from leaderboard.web.visit import Visit

_EXPORTED = Path(__file__).parent / "exported"
_MARK = "static/export.js"
_SHARED_SCRIPTS = ("page.js", "charts.js", "hub.js")
_OWN_SCRIPTS = ("arranging.js", "export.js")
# The views that follow from a link in another. They hold no answers, and need no server.
_LINKED_TABS = {"about", "model", "run", "correlate", "crebench"}


def export_site(folder: Path) -> None:
    """Only what the boards show goes in: no unlisted or hidden run, and no answers."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / _MARK).exists()):
        raise InputError(f"{folder} holds other files. Name a new or empty folder, or an earlier export.")
    site = Site(Desk(Policy.from_settings()))
    boards = site.desk.boards()
    # A run that was withdrawn since the last export must not linger.
    for part in ("views", "downloads"):
        shutil.rmtree(folder / part, ignore_errors=True)
    shared = [name for name in static_files() if name.endswith(".css") or name in _SHARED_SCRIPTS]
    for asset in [*(STATIC / name for name in [*shared, "icon.svg"]), *_EXPORTED.glob("*.js"), PLOTLY_JS]:
        write_atomic(folder / "static" / asset.name, asset.read_bytes())

    store = partial(_store, folder)
    views = {key: store(view) for keys, view in _linked_views(site, boards) for key in keys}
    downloads: dict[str, str] = {}
    for board in boards.values():
        parts = chain(exported_boards.tables(site, board), exported_boards.charts(site, board))
        views |= {_key(address): store(part) for address, part in parts}
        downloads |= {_key(address): store(files) for address, files in exported_boards.downloads(board, store)}
        _write_plain_downloads(folder, board)
    front = board_states(site.desk.store).front
    manifest = {"views": views, "downloads": downloads, "front": front, **exported_boards.rules(boards)}
    write_atomic(folder / "views/index.js", f"Export.start({json.dumps(manifest)});\n")
    first = site.open(Visit(Link({}), site.desk, static=True))
    write_atomic(
        folder / "index.html", document(first, [*shared, *_OWN_SCRIPTS, "../views/index.js"], assets="static/")
    )


def _key(address: Address) -> str:
    """export.js makes the same of an address."""
    return "&".join(sorted(f"{name}={value}".lower() for name, value in address.items()))


def _store(folder: Path, content: object) -> str:
    """As a script, which unlike fetch also works when the site is opened from disk."""
    text = json.dumps(content)
    name = digest(text, length=16)
    if not (path := folder / f"views/{name}.js").exists():
        write_atomic(path, f'Export.receive("{name}", {text});\n')
    return name


def _parts(address: str) -> Address:
    return dict(parse_qsl(address.removeprefix("?")))


def _linked_views(site: Site, boards: dict[str, Board]) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """All but the leaderboard's views, each with the keys that find it."""
    waiting = [{"tab": "correlate", "board": "paper"}]
    waiting += [{"tab": "model", "model": model.name} for model in published_models()]
    waiting += [{"tab": "run", "run": run.id} for board in boards.values() for run in board.runs]
    waiting += exported_addresses(site.desk)
    waiting += _links(site.view({"tab": HOME}, static=True)["html"])
    done: set[str] = set()
    while waiting:
        address = waiting.pop()
        if address.get("tab") not in _LINKED_TABS or _key(address) in done:
            continue
        view = site.open(Visit(Link(address), site.desk, static=True))
        shown = view.as_json()
        keys = [_key(address), _key(_parts(shown["address"]))]
        done.update(keys)
        if view.indexed:
            waiting += _links(shown["html"])
            yield keys, shown


def _links(markup: str) -> list[Address]:
    return [_parts(html.unescape(href)) for href in re.findall(r'href="(\?[^"]*)"', markup)]


def _write_plain_downloads(folder: Path, board: Board) -> None:
    """Whole tables at fixed addresses, for scripts and for a browser without them."""
    for category in [*CATEGORY_NAMES, ALL]:
        for kind in BOARD_PIECES:
            name = f"downloads/{board.id}-{category}.{kind}"
            write_atomic(folder / name, file_content(name, board_file(board, Query(category), kind)))
