"""Writes the boards as a static site, from the app's own views.

Each view that needs figures of its own is rendered ahead of time. Sorting and filtering only rearrange those, which
exported/export.js does in the browser, in the orders that Python worked out.
"""

import dataclasses
import itertools
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from leaderboard.boards.board import Board, Query, Sort, sort_rows
from leaderboard.boards.exports import BOARD_FORMATS
from leaderboard.creation.cases import CATEGORY_NAMES
from leaderboard.creation.metrics import Metric
from leaderboard.creation.modes import InputMode
from leaderboard.creation.published import published_models
from leaderboard.errors import InputError
from leaderboard.files import digest, write_atomic
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Policy
from leaderboard.store.records import Source, Weights
from leaderboard.tables import file_content
from leaderboard.web.board import AGAINST, CHARTS
from leaderboard.web.document import document
from leaderboard.web.links import Link
from leaderboard.web.page import STATIC
from leaderboard.web.routes import PLOTLY_JS
from leaderboard.web.site import Site
from leaderboard.web.visit import Visit

_EXPORTED = Path(__file__).parent / "exported"
_MARK = "static/export.js"
_ASSETS = (
    _EXPORTED / "export.js",
    PLOTLY_JS,
    *(STATIC / name for name in ("page.js", "charts.js", "hub.js", "page.css", "board.css", "icon.svg")),
)

Address = dict[str, str]


def export_site(folder: Path) -> None:
    """Only what the boards show goes in: no unlisted or hidden run, and no answers."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not (folder / _MARK).exists()):
        raise InputError(f"{folder} holds other files. Name a new or empty folder, or an earlier export.")
    site = Site(Desk(Policy.from_settings()))
    boards = site.desk.boards()
    # A run that was withdrawn since the last export must not linger.
    for part in ("views", "downloads"):
        shutil.rmtree(folder / part, ignore_errors=True)
    for asset in _ASSETS:
        write_atomic(folder / "static" / asset.name, asset.read_bytes())
    views = {}
    for address, extra in _views(boards):
        view = json.dumps(site.view(address, static=True) | extra)
        # Scripts, unlike fetch, also work when the site is opened from disk.
        views["/".join(address.values())] = name = f"views/{digest(address, view, length=16)}.js"
        write_atomic(folder / name, f"Export.receive({json.dumps(name)}, {view});\n")
    for board, category, (kind, write) in itertools.product(boards.values(), CATEGORY_NAMES, BOARD_FORMATS.items()):
        name = f"downloads/{board.id}-{category}.{kind}"
        write_atomic(folder / name, file_content(name, write(board, Query(category))))
    options = {
        "tab": ["leaderboard", "about", "run", "model"],
        "board": list(boards),
        "category": list(CATEGORY_NAMES),
        "sort": list(Sort),
        "chart": list(CHARTS),
        "against": list(AGAINST),
        "weights": ["", *Weights],
        "source": ["", *Source],
        "input": ["", *InputMode],
    }
    manifest = {"files": views, "options": options, "metrics": list(Metric)}
    write_atomic(folder / "views/index.js", f"Export.start({json.dumps(manifest)});\n")
    first = site.open(Visit(Link({}), site.desk, static=True))
    files = ["page.css", "board.css", "page.js", "charts.js", "hub.js", "export.js", "../views/index.js"]
    write_atomic(folder / "index.html", document(first, files, assets="static/"))


def _views(boards: dict[str, Board]) -> Iterator[tuple[Address, dict[str, object]]]:
    yield {"tab": "about"}, {}
    for model in published_models():
        yield {"tab": "model", "model": model.name}, {}
    charts = [{"chart": chart} for chart in CHARTS if chart != "scatter"]
    charts += [{"chart": "scatter", "against": against.value} for against in AGAINST]
    for board in boards.values():
        for run in board.runs:
            yield {"tab": "run", "run": run.id}, {}
        for category, metric, reference in itertools.product(CATEGORY_NAMES, Metric, {False, board.takes_reference}):
            arranging = _arranging(board, Query(category, Sort(metric.value), reference=reference))
            address = {"tab": "leaderboard", "board": board.id, "category": category, "sort": metric.value}
            for chart in charts:
                yield address | chart | ({"reference": "1"} if reference else {}), arranging


def _arranging(board: Board, query: Query) -> dict[str, object]:
    """The rows' order under each sort that leaves their ranks as they are, and what the filters look at."""
    rows = board.rows(query)
    sorts = [dataclasses.replace(query, sort=sort) for sort in Sort]
    return {
        "orders": {
            one.sort.value: [
                [row.id for row in sort_rows(rows, dataclasses.replace(one, reverse=reverse))]
                for reverse in (False, True)
            ]
            for one in sorts
            if one.metric is query.metric
        },
        "rows": {
            row.id: {
                "model": row.model,
                "weights": row.weights,
                "source": row.source,
                "input": row.input_mode,
                "reference": row.reference,
            }
            for row in rows
        },
    }
