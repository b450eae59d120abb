"""Why a run loses, and paying a text model to tag its lost cases."""

from leaderboard.charts import runs as charts
from leaderboard.creation.explain import report
from leaderboard.creation.explain.explanation import explain_run
from leaderboard.creation.explain.points import weakest
from leaderboard.creation.explain.reasons import taggings, used_taggers
from leaderboard.creation.explain.report import findings
from leaderboard.creation.explain.tagging import REASON_MEANINGS, TaggingJob, cheapest
from leaderboard.creation.explain.traits import TRAIT_NAMES, TRAIT_RULES
from leaderboard.jobs import CallOptions
from leaderboard.service import starting
from leaderboard.service.service import Service
from leaderboard.web import forms
from leaderboard.web.actions import job_address, offer
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Fields, Visit, address

_TASKS_LISTED = 10


def view(visit: Visit) -> Page:
    service, link = visit.service, visit.link
    run = visit.run()
    shared = {"visit": visit, "run": run, "section": "explain"}
    jobs = [job for job in service.store.all(TaggingJob) if job.run_id == run.id]
    if visit.manages(run) and (job := next(filter(visit.queued, jobs), None)):
        link.text("tagger")
        html = render("reasons_progress.html", **shared, job=job)
        return Page(f"Tagging {run.info.name}", html, poll=True)
    latest = max(jobs, key=lambda job: job.summary.updated, default=None)
    known = {tagging.model: tagging for tagging in taggings(run)}
    explanation = explain_run(run, visit.control(run), known.get(link.choice("tagger", known, next(iter(known), ""))))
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
        failure=service.queue.failures.get(latest.id) if latest and visit.owns(run) else None,
        wording=report,
        trait_names=TRAIT_NAMES,
        trait_rules=TRAIT_RULES,
        meanings=REASON_MEANINGS,
    )
    sample = "Sample data. " if run.info.protocol.is_sample else ""
    description = sample + " ".join(finding.text for finding in summary[:2])
    return Page(f"{run.info.name}, explained", html, description=description)


def reasons_view(visit: Visit) -> Page:
    """The estimate, and the form that pays."""
    service, link, run = visit.service, visit.link, visit.run()
    offered = service.policy.offered_judges()
    model = link.text("tagger") or next(filter(service.policy.offers, used_taggers(run)), None) or cheapest(offered)
    html = render(
        "reasons.html",
        visit=visit,
        run=run,
        section="explain",
        model=model,
        offered={name: name for name in offered},
        offer=offer(
            visit,
            lambda: starting.tagging_plan(service, visit.user, run, model, CallOptions()),
            lambda: starting.tagging_started(service, run, model),
        ),
    )
    return Page(f"Reasons for {run.info.name}", html)


def start_tagging(service: Service, user: str | None, fields: Fields) -> str:
    run = service.run(user, fields["job"])
    plan = starting.tagging_plan(service, user, run, fields["tagger"], forms.call_options(fields))
    service.start(user, plan, forms.shown(fields), after=service.store.intact(plan.work.folder))
    return job_address(service.any_job(user, plan.info.id))
