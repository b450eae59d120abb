"""Why a run loses."""

from leaderboard.analysis.explain import wording
from leaderboard.analysis.explain.explanation import explain_run
from leaderboard.analysis.explain.points import weakest
from leaderboard.analysis.explain.reasons import taggings
from leaderboard.analysis.explain.summary import findings
from leaderboard.analysis.explain.tagging import REASON_MEANINGS
from leaderboard.analysis.explain.traits import TRAIT_NAMES, TRAIT_RULES
from leaderboard.charts import explain as charts
from leaderboard.store.reasons import job_name
from leaderboard.web.feature import Feature
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit

_TASKS_LISTED = 10
_POLL_SECONDS = 1.0


def view(visit: Visit) -> Page:
    desk, link = visit.desk, visit.link
    run = visit.run()
    owns = desk.policy.owns(visit.user, run)
    shared = {"visit": visit, "run": run, "owns": owns, "section": "explain"}
    if owns and (job := desk.jobs.get(job_name(run.id))):
        link.text("tagger")
        html = render("reasons_progress.html", **shared, job=job)
        return Page(f"Tagging {run.info.name}", html, poll=_POLL_SECONDS)
    known = {tagging.model: tagging for tagging in taggings(run)}
    explanation = explain_run(run, known.get(link.choice("tagger", known, next(iter(known), ""))))
    summary = findings(explanation)

    def cases(**filters: object) -> str:
        return address(tab="run", run=run.id, show="cases", order="worst", **filters)

    html = render(
        "explain.html",
        **shared,
        explanation=explanation,
        summary=summary,
        listed=weakest(explanation.tasks, _TASKS_LISTED),
        cases=cases,
        by_task=charts.points_by_task(explanation.tasks, lambda task: cases(task=task)),
        by_category=charts.points_by_category(explanation.categories, lambda category: cases(category=category)),
        taggers={model: model for model in known},
        failure=desk.jobs.failures.get(job_name(run.id)) if owns else None,
        wording=wording,
        trait_names=TRAIT_NAMES,
        trait_rules=TRAIT_RULES,
        meanings=REASON_MEANINGS,
    )
    sample = "Sample data. " if run.info.protocol.is_sample else ""
    description = sample + " ".join(finding.text for finding in summary[:2])
    return Page(f"{run.info.name}, explained", html, description=description)


FEATURE = Feature(views={"explain": view})
