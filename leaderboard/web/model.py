"""A published model's page, and the page on the paper's other results."""

from dataclasses import replace

from leaderboard.boards.paper import PAPER_TABLES
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import METRIC_NAMES, Metric
from leaderboard.creation.protocol import PAPER, PAPER_BOARD
from leaderboard.creation.published import BASELINE, published_models
from leaderboard.text import formatted
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit


def view(visit: Visit) -> Page:
    models = {model.name: model for model in published_models()}
    model = models.get(visit.link.choice("model", models))
    if model is None:
        raise NotHere(f"This link’s model “{visit.link.asked('model')}” is not among the published ones.")
    text_only = PAPER_TABLES["text_only"]
    table = text_only.table()
    own = {key: cells for key, cells in table.rows.items() if cells[0].text.lower() == model.name.lower()}
    html = render(
        "model.html",
        model=model,
        protocol=PAPER,
        is_baseline=model.name == BASELINE,
        text_only=replace(table, rows=own),
        text_only_method=text_only.method,
    )
    rank = next(row.rank for row in visit.boards[PAPER_BOARD].all_rows() if row.id == model.name)
    score = model.scores[OVERALL]
    figures = {
        name: formatted(score.of(metric).value, signed=metric is Metric.REWARD)
        for metric, name in METRIC_NAMES.items()
        if score.of(metric).value is not None
    }
    description = f"Reward {figures['Reward']} and rank {rank} on Creation-MMBench, as published. {PAPER.words}."
    return Page(model.name, html, description=description, highlights=[*figures.items(), ("Rank", str(rank))])


def about(visit: Visit) -> Page:
    description = "What Creation-MMBench measures, how its metrics are defined, and the paper’s other results."
    return Page("About", render("about.html", tables=PAPER_TABLES, static=visit.static), description=description)
