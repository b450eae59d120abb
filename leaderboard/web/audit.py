"""The audit of a run's judge."""

from leaderboard.charts import runs as charts
from leaderboard.creation.audit.agreement import paper_rows
from leaderboard.creation.audit.judges import same_answers
from leaderboard.creation.audit.ratings import Sheets, stored_ratings
from leaderboard.creation.audit.report import audit_run
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit


def view(visit: Visit) -> Page:
    run, service, link = visit.run(), visit.service, visit.link
    other = visit.run("against") if link.asked("against") else None
    sheets, listed = Sheets(service.store, run).all(), visit.listed_runs()
    own, control = service.jobs_of(visit.user, Run), visit.control(run)
    ratings, notes = stored_ratings(sheets)
    try:
        audit = audit_run(run, ratings, other, listed, own, control, notes)
    except InputError as error:
        link.notes.append(str(error))
        link.kept.pop("against", None)
        audit = audit_run(run, ratings, None, listed, own, control, notes)
    # An unlisted run's id is its owner's secret.
    twins = [one for one in listed + own if one.id != run.id and same_answers(one, run)]
    twins += [audit.against.run] if audit.against else []
    html = render(
        "audit.html",
        visit=visit,
        run=run,
        section="audit",
        audit=audit,
        sheets=sheets,
        paper=paper_rows(),
        twins={one.id: f"{one.info.protocol.judge}: {one.info.name} ({one.id[:6]})" for one in twins},
        by_length=charts.reward_by_length(run.results().cases),
    )
    return Page(f"Checking the judge of {run.info.name}", html)
