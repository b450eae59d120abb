"""A published model's page, and the page on the paper's other results."""

from leaderboard.creation.published import BASELINE, paper_table, published_models
from leaderboard.store.protocol import PAPER
from leaderboard.web.feature import Feature
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit


def view(visit: Visit) -> Page:
    models = {model.name: model for model in published_models()}
    model = models.get(visit.link.choice("model", models))
    if model is None:
        raise NotHere(f"This link’s model “{visit.link.asked('model')}” is not among the published ones.")
    html = render(
        "model.html",
        model=model,
        protocol=PAPER,
        is_baseline=model.name == BASELINE,
        text_only=[row for row in paper_table("text_only") if row["vlm"].lower() == model.name.lower()],
    )
    return Page(model.name, html)


def about(visit: Visit) -> Page:
    tables = {name: paper_table(name) for name in ("text_only", "descriptions", "judge_alignment")}
    return Page("About", render("about.html", **tables))


FEATURE = Feature(views={"model": view, "about": about})
