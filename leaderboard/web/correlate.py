"""The view that sets a board against other benchmarks, and the upload below it."""

from pathlib import Path
from urllib.parse import parse_qsl, quote

import gradio as gr
from markupsafe import Markup

from leaderboard.boards.board import Board
from leaderboard.boards.correlate import Correlations, correlate, read_other_scores
from leaderboard.boards.query import Query, scope_name
from leaderboard.charts.benchmarks import correlation_heatmap
from leaderboard.creation.cases import OVERALL, category_name
from leaderboard.errors import LeaderboardError
from leaderboard.service.service import Service
from leaderboard.tables import file_content
from leaderboard.text import formatted
from leaderboard.web.board import board_names, read_board
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Link, Visit

# The result is for the board and category on screen. correlate.js presses the hidden button when those change.
_WITH_ADDRESS = "(file) => [file, location.search]"


def _read(link: Link, service: Service) -> tuple[Board, Query]:
    board = read_board(link, service.boards())
    return board, Query(link.choice("category", board.categories, OVERALL), categories=board.categories)


def view(visit: Visit) -> Page:
    board, query = _read(visit.link, visit.service)
    found = correlate(board, query)
    html = render(
        "correlate.html",
        visit=visit,
        board=board,
        boards=board_names(visit.boards),
        query=query,
        categories={name: category_name(name) for name in board.categories},
        example=_result(found, "Example: the OC score") if found.has_result else "",
    )
    return Page(
        f"Other benchmarks: {scope_name(query.category)}",
        html,
        panel="" if visit.static else "correlate",
        description=f"{found.caption} {found.protocol}",
        highlights=[(f"{cell.figure} and {cell.benchmark}", formatted(cell.spearman.value)) for cell in found.cells],
    )


def _result(found: Correlations, title: str) -> Markup:
    figure = correlation_heatmap(found) if found.has_result else None
    download = "data:text/csv;charset=utf-8," + quote(file_content("correlations.csv", found.csv()))
    return render("correlations.html", title=title, found=found, figure=figure, download=download, error="")


def build(service: Service) -> None:
    def show(file: str | None, address: str | None) -> str:
        if not file:
            return ""
        try:
            others = read_other_scores(Path(file))
        except LeaderboardError as error:
            return str(render("correlations.html", error=error.for_page(service.policy.public)))
        board, query = _read(Link(dict(parse_qsl((address or "").lstrip("?")))), service)
        return str(_result(correlate(board, query, others), "Your benchmarks"))

    upload = gr.File(label="Other benchmarks’ scores", height=150, elem_id="correlate-file")
    address, again = gr.Textbox("", visible=False), gr.Button(elem_id="correlate-again")
    result = gr.HTML(elem_id="correlate-result", padding=False, apply_default_css=False)
    gr.on([upload.change, again.click], show, [upload, address], result, js=_WITH_ADDRESS, api_visibility="private")
