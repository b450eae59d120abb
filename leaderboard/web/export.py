"""Writes the boards as a static site, from the app's own views and with its own scripts.

Python works out every figure, rank, order and line of a file ahead of time. In the browser, exported/export.js stands
in for the server, and exported/arranging.js only picks among those.
"""

import hashlib
import html
import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import pydantic_core

from leaderboard import settings
from leaderboard.boards.board import Board, easy_name, pick
from leaderboard.boards.exports import BOARD_PIECES, board_file
from leaderboard.boards.query import Query, Sort, narrowing_words
from leaderboard.boards.rows import sort_rows
from leaderboard.charts.board import AGAINST, CHARTS
from leaderboard.creation.cases import ALL, InputMode, in_order
from leaderboard.creation.metrics import Metric
from leaderboard.creation.published import published_models
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import TableKind
from leaderboard.errors import InputError
from leaderboard.files import write_atomic
from leaderboard.jobs import Weights
from leaderboard.service import starting
from leaderboard.service.home import open_store
from leaderboard.service.policy import Policy
from leaderboard.service.service import Service
from leaderboard.tables import file_content
from leaderboard.text import listed, search_key
from leaderboard.web.board import chart_section, file_name
from leaderboard.web.document import document, static_files
from leaderboard.web.page import STATIC
from leaderboard.web.routes import PLOTLY_JS
from leaderboard.web.site import HOME, Site
from leaderboard.web.visit import Link, Visit

# Its sentence marks the place in a caption where the browser says which rows it kept.
_TICKED = Query(ticked=("any",))

Address = dict[str, str]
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
        crebench_results=[result.info.name for result in starting.listed_labellings(service)],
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
        parts = chain(_tables(site, board), _charts(site, board))
        views |= {_key(address): store(part) for address, part in parts}
        downloads |= {_key(address): store(files) for address, files in _downloads(board, store)}
        # Whole tables at fixed addresses, for scripts and for a browser without them.
        for category, kind in product([*board.categories, ALL], BOARD_PIECES):
            name = f"downloads/{file_name(board, category)}.{kind}"
            query = Query(category, categories=board.categories)
            write_atomic(folder / name, file_content(name, board_file(board, query, kind)))
    first = site.open(Visit(Link({}), site.service, static=True))
    manifest = {"views": views, "downloads": downloads, "front": first.visit.front, **_rules(boards)}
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
    waiting += [
        {"tab": "crebench", "show": "result", "result": one.id} for one in starting.listed_labellings(site.service)
    ]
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


def _rules(boards: Mapping[str, Board]) -> dict[str, object]:
    """The values that each part of an address may have. The first is its default."""
    categories = in_order(name for board in boards.values() for name in board.categories)
    options = {
        "board": list(boards),
        "category": [*categories, ALL],
        "by": categories,
        "sort": list(Sort),
        "metrics": list(Metric),
        "chart": list(CHARTS),
        "against": list(AGAINST),
        "weights": ["", *Weights],
        "source": ["", *Source],
        "input": ["", *InputMode],
    }
    with_reference = [name for name, board in boards.items() if board.takes_reference]
    return {"options": options, "withReference": with_reference, "mark": narrowing_words(_TICKED)}


def _rankings(board: Board) -> Iterator[tuple[Address, Query]]:
    """Each way to rank the board, with the address that names it. The one with reference rows comes first."""
    scopes = [Query(name, categories=board.categories) for name in board.categories]
    scopes += [Query(ALL, by=name, categories=board.categories) for name in board.categories]
    references = [True, False] if board.takes_reference else [False]
    for scope, metric, reference in itertools.product(scopes, Metric, references):
        address = {"tab": "leaderboard", "board": board.id, "category": scope.category, "sort": metric.value}
        if scope.category == ALL:
            address |= {"by": scope.by, "metrics": ",".join(Metric)}
        if reference:
            address["reference"] = "1"
        yield address, replace(scope, sort=Sort(metric.value), reference=reference)


def _sortings(query: Query) -> Iterator[tuple[str, Query]]:
    """The orders that can go with a ranking. The table of all categories has no OC score or length."""
    others = [Sort.MODEL] if query.category == ALL else [Sort.MODEL, Sort.CONTROLLED, Sort.OC_SCORE, Sort.TOKENS]
    for sort, reverse in itertools.product([query.sort, *others], (False, True)):
        yield f"{sort}/{int(reverse)}", replace(query, sort=sort, reverse=reverse)


def _tables(site: Site, board: Board) -> Iterator[tuple[Address, dict[str, object]]]:
    """The view of each ranking, less its chart, with the rows' orders and what the filters look at."""
    for address, query in _rankings(board):
        view, rows = site.view(address, static=True), board.rows(query)
        view["orders"] = {name: [row.id for row in sort_rows(rows, one)] for name, one in _sortings(query)}
        view["rows"] = {
            row.id: {
                "name": search_key(row.model),
                "weights": row.weights,
                "source": row.source,
                "input": row.input_mode,
                "reference": row.reference,
            }
            for row in rows
        }
        yield address, view


def _charts(site: Site, board: Board) -> Iterator[tuple[Address, str]]:
    """Each chart's part of the view. The table of all categories has those of the category that it is ranked by."""
    kinds = [{"chart": chart} for chart in CHARTS if chart != "scatter"]
    kinds += [{"chart": "scatter", "against": against.value} for against in AGAINST]
    for (address, query), kind in itertools.product(_rankings(board), kinds):
        if query.category != ALL:
            visit = Visit(Link(address | kind), site.service, static=True)
            visit.link.kept |= address
            yield address | kind, chart_section(visit, board, query)


def _downloads(board: Board, store: Callable[[object], str]) -> Iterator[tuple[Address, dict[str, object]]]:
    """For each ranking and choice of metrics, each kind of file in each order. `store` keeps rows, and names them."""
    stored: dict[tuple[object, ...], str] = {}

    def file(kind: str, query: Query) -> dict[str, str]:
        ends = BOARD_PIECES[kind](board, replace(query, ticked=_TICKED.ticked))
        # Within a ranking, files with one head have the same rows, or some of them.
        key = query.category, query.scope, query.metric, ends.head
        if key not in stored:
            rows = BOARD_PIECES[kind](board, query).rows
            stored[key] = store({row: rows[row] for row in sorted(rows)})
        return {"head": ends.head, "joint": ends.joint, "tail": ends.tail, "rows": stored[key]}

    def files(query: Query) -> dict[str, object]:
        sortings = {name: one for name, one in _sortings(query) if one.metric is query.metric}
        return {kind: {name: file(kind, one) for name, one in sortings.items()} for kind in BOARD_PIECES}

    choices = [some for count in range(len(Metric)) for some in itertools.combinations(Metric, count + 1)]
    for address, ranking in _rankings(board):
        if ranking.category != ALL:
            yield address, files(ranking)
            continue
        for metrics in (some for some in choices if ranking.metric in some):
            yield address | {"metrics": ",".join(metrics)}, files(replace(ranking, metrics=metrics))
