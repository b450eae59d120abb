"""A report on a board's ticked rows, and its files."""

from collections.abc import Iterator

from markupsafe import Markup
from starlette.responses import Response

from leaderboard.boards.report import Report, make_report
from leaderboard.reporting import files
from leaderboard.web.downloads import LargeAttachment
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Download, NotHere, Visit


def _report(visit: Visit) -> Report:
    """It draws only on the runs that the link names, the listed ones and the visitor's own."""
    runs = [visit.service.run(visit.user, run_id.lower()) for run_id in visit.link.many("runs")]
    if not runs:
        raise NotHere("A report needs runs. Tick their rows on the board.")
    visit.link.keep("runs", ",".join(run.id for run in runs))
    visit.opened.extend(runs)
    return make_report(runs, visit.control(runs[0]), visit.known_runs())


def view(visit: Visit) -> Page:
    report = _report(visit)

    def charts() -> Iterator[tuple[Markup, str]]:
        for figure, caption in files.figures(report).values():
            yield render("report_chart.html", figure=figure, caption=caption, protocol=report.protocol), caption

    body = Markup(files.render("body.html", report, charts=charts()))
    html = render("report.html", body=body, files=files.FILES, runs=visit.link.kept["runs"])
    return Page("Report", html, description=" ".join(report.findings[0].answers))


def _file(stem: str) -> Download:
    def download(visit: Visit, kind: str) -> Response:
        if (name := f"{stem}.{kind}") not in files.FILES:
            raise NotHere(f"A report downloads as {', '.join(files.FILES)}.")
        report = _report(visit)
        return LargeAttachment(lambda: [files.FILES[name](report)], name)

    return download


DOWNLOADS = {stem: _file(stem) for stem in (name.partition(".")[0] for name in files.FILES)}
