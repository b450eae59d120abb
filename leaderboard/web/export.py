"""Writes the boards as a static site, from the app's own views and with its own scripts.

Each view that needs figures of its own is rendered ahead of time, and exported/export.js stands in for the server.
"""

import hashlib
import html
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import pydantic_core

from leaderboard import settings
from leaderboard.boards.board import Board, easy_name, pick
from leaderboard.boards.exports import BOARD_PIECES, board_file
from leaderboard.boards.query import Query
from leaderboard.creation.cases import ALL
from leaderboard.creation.published import published_models
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import TableKind
from leaderboard.errors import InputError
from leaderboard.files import write_atomic
from leaderboard.service import labellings
from leaderboard.service.home import open_store
from leaderboard.service.policy import Policy
from leaderboard.service.service import Service
from leaderboard.tables import file_content
from leaderboard.text import listed
from leaderboard.web import exported_boards
from leaderboard.web.board import file_name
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


@dataclass(frozen=True)
class ExportContents:
    """What an export holds, and the boards that it leaves out. A `public` host's holds only what was published."""

    boards: dict[str, Board]
    crebench_results: list[str]
    left_out: dict[str, Board]  # By the name to type for it.
    public: bool

    def lines(self) -> list[str]:
        """For the person who exports. They name what is left out, so they do not belong in the site."""
        lines = [f"Board {_described(board)}." for board in self.boards.values()]
        lines.append(f"CREBench results: {listed(self.crebench_results) or 'none'}.")
        if self.public:
            lines.append("Left out, as this is a public host’s home: all runs and results that were not published.")
        return lines + [
            f"Left out, as it is on your own table: {_described(board)}. Pass --board {name} to include it."
            for name, board in self.left_out.items()
        ]


def _described(board: Board) -> str:
    return f"{board.id} ({board.protocol.words}), with {listed(run.info.name for run in board.runs) or 'no runs'}"


class _ExportService(Service):
    """Knows only the exported boards, so that no view can name another. It reads them once."""

    def __init__(self, contents: ExportContents) -> None:
        super().__init__(Policy.from_settings(contents.public))
        self._boards = contents.boards

    def boards(self) -> dict[str, Board]:
        return self._boards


def export_contents(boards: Sequence[str] = ()) -> ExportContents:
    """What `export_site` would publish. A board on the user's own table goes in only if `boards` names it."""
    # Only a public host's runs have owners. A copy of its home keeps its rules, unless the operator says otherwise.
    hosted = not settings.text("LEADERBOARD_PUBLIC") and any(run.info.owner for run in open_store().all(Run))
    service = Service(Policy.from_settings(hosted or settings.public()))
    known = service.boards()
    named = {pick(known, name).id for name in boards}
    own = {name for name, board in known.items() if board.protocol.table.kind is TableKind.CUSTOM} - named
    return ExportContents(
        boards={name: board for name, board in known.items() if name not in own},
        crebench_results=[result.info.name for result in labellings.listed(service)],
        left_out={easy_name(known, name): known[name] for name in sorted(own)},
        public=service.policy.public,
    )


def export_site(folder: Path, boards: Sequence[str] = ()) -> ExportContents:
    """Only what the boards show goes in: no unlisted or hidden run, and no answers."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / _MARK).exists()):
        raise InputError(f"{folder} holds other files. Name a new or empty folder, or an earlier export.")
    contents = export_contents(boards)
    # What was withdrawn since the last export must not linger, even if this one is interrupted.
    (folder / "index.html").unlink(missing_ok=True)
    for part in ("views", "downloads"):
        shutil.rmtree(folder / part, ignore_errors=True)
    _write_site(folder, Site(_ExportService(contents)))
    return contents


def _write_site(folder: Path, site: Site) -> None:
    boards = site.service.boards()
    shared = [name for name in static_files() if name.endswith(".css") or name in _SHARED_SCRIPTS]
    for asset in [*_EXPORTED.glob("*.js"), *(STATIC / name for name in [*shared, "icon.svg"]), PLOTLY_JS]:
        write_atomic(folder / "static" / asset.name, asset.read_bytes())

    store = partial(_store, folder)
    views = {key: store(view) for keys, view in _linked_views(site, boards) for key in keys}
    downloads: dict[str, str] = {}
    for board in boards.values():
        parts = chain(exported_boards.tables(site, board), exported_boards.charts(site, board))
        views |= {_key(address): store(part) for address, part in parts}
        downloads |= {_key(address): store(files) for address, files in exported_boards.downloads(board, store)}
        # Whole tables at fixed addresses, for scripts and for a browser without them.
        for category, kind in product([*board.categories, ALL], BOARD_PIECES):
            name = f"downloads/{file_name(board, category)}.{kind}"
            query = Query(category, categories=board.categories)
            write_atomic(folder / name, file_content(name, board_file(board, query, kind)))
    first = site.open(Visit(Link({}), site.service, static=True))
    manifest = {"views": views, "downloads": downloads, "front": first.visit.front, **exported_boards.rules(boards)}
    write_atomic(folder / "views/index.js", f"Export.start({json.dumps(manifest)});\n")
    scripts = [*shared, *_OWN_SCRIPTS, "../views/index.js"]
    write_atomic(folder / "index.html", document(first, scripts, assets="static/"))


def _key(address: Address) -> str:
    """export.js makes the same of an address."""
    return "&".join(sorted(f"{name}={value}".lower() for name, value in address.items()))


def _store(folder: Path, content: object) -> str:
    """As a script, which unlike fetch also works when the site is opened from disk."""
    text = pydantic_core.to_json(content, ensure_ascii=True).decode()
    name = hashlib.sha256(text.encode()).hexdigest()[:16]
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
    waiting += [{"tab": "crebench", "show": "result", "result": one.id} for one in labellings.listed(site.service)]
    waiting += [{"tab": "crebench", "show": "board", "on": "human"}]
    waiting += _links(site.view({"tab": HOME}, static=True)["html"])
    done: set[str] = set()
    while waiting:
        address = waiting.pop()
        if address.get("tab") not in _LINKED_TABS or _key(address) in done:
            continue
        view = site.open(Visit(Link(address), site.service, static=True))
        shown = view.as_json()
        keys = [_key(address), _key(_parts(shown["address"]))]
        done.update(keys)
        if view.indexed:
            waiting += _links(shown["html"])
            yield keys, shown


def _links(markup: str) -> list[Address]:
    return [_parts(html.unescape(href)) for href in re.findall(r'href="(\?[^"]*)"', markup)]
