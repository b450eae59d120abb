"""Writes a report's files. The page shows the same HTML, and offers the same files."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import jinja2
from markupsafe import Markup

from leaderboard.boards.board import Board
from leaderboard.boards.query import Query
from leaderboard.boards.report import Report
from leaderboard.charts.board import by_step
from leaderboard.charts.files import for_print, save_figure
from leaderboard.charts.runs import by_model
from leaderboard.charts.style import Spec
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.reporting import paper
from leaderboard.service.bundles import bundle_of

_TEMPLATES = Path(__file__).parent / "templates"
_BIBTEX = (_TEMPLATES / "references.bib").read_text(encoding="ascii")
_STEP = re.compile(r"(.*?)[\W_]*(?:step|checkpoint|ckpt)[\W_]?(\d{1,15})", re.IGNORECASE)
_PAGES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
)


def figures(report: Report) -> dict[str, tuple[Spec, str]]:
    """By their files' stems, each with its caption."""
    rewards, controlled = [run.reward for run in report.runs], list(map(report.control.reward, report.runs))
    sample = "Sample data. " * report.protocol.is_sample
    caption = f"{sample}Reward, with and without the control for length. Whiskers are 95% intervals."
    found = {"figure": (by_model(list(paper.short_names(report).values()), rewards, controlled), caption)}
    steps = tuple(run for run in map(_with_step, report.runs) if run.info.listing.step is not None)
    if len({run.info.listing.step for run in steps}) > 1:
        curve = by_step(Board(report.protocol, steps, steps=steps), Query())
        found["curve"] = curve, f"{sample}Reward by training step. Whiskers are 95% intervals."
    return found


def _with_step(run: Run) -> Run:
    """A name such as "base-step-200" gives a step too."""
    if run.info.listing.step is not None or not (named := _STEP.fullmatch(run.info.name)):
        return run
    listing = replace(run.info.listing, name=named[1] or "Training", step=int(named[2]))
    return replace(run, info=replace(run.info, listing=listing))


def render(template: str, report: Report, **context: object) -> str:
    return _PAGES.get_template(template).render(context, report=report, paper=paper, bibtex=_BIBTEX)


def _offline_page(report: Report) -> str:
    import plotly.io

    def chart(figure: Spec, first: bool) -> Markup:
        spec, config = for_print(figure), {"displaylogo": False, "toImageButtonOptions": {"format": "svg"}}
        del spec["layout"]["width"]
        return Markup(plotly.io.to_html(spec, config, include_plotlyjs=first, full_html=False, validate=False))

    charts = [(chart(figure, not at), caption) for at, (figure, caption) in enumerate(figures(report).values())]
    return render("report.html", report, charts=charts)


FILES: dict[str, Callable[[Report], str | bytes]] = {
    "report.html": _offline_page,
    "table.tex": paper.table_tex,
    "methods.tex": paper.methods_tex,
    "references.bib": lambda report: _BIBTEX,
    "bundle.zip": bundle_of,
}


def write_report(report: Report, folder: Path) -> tuple[list[Path], list[str]]:
    """Returns the files, and what there is to say about them. Only an earlier report's files are replaced."""
    ours = [*FILES, *(f"{stem}.{kind}" for stem in ("figure", "curve") for kind in ("pdf", "tex", "html"))]
    earlier = [folder / name for name in ours if (folder / name).exists()]
    if folder.is_file() or (earlier and not {"report.html", "bundle.zip"} <= {path.name for path in earlier}):
        raise InputError(f"{[*earlier, folder][0]} exists, and is no part of a report. Name another folder with -o.")
    contents, notes = {name: make(report) for name, make in FILES.items()}, []
    for name in ours[len(FILES) :]:  # An earlier report's figure must not stand beside this one's table.
        (folder / name).unlink(missing_ok=True)
    for name in sorted(contents, key=lambda name: name.endswith((".tex", ".bib"))):
        write_atomic(folder / name, contents[name])
    for stem, (figure, caption) in figures(report).items():
        try:
            save_figure(figure, "", folder / f"{stem}.pdf")
            write_atomic(folder / f"{stem}.tex", paper.figure_tex(stem, caption))
        except LeaderboardError:
            save_figure(figure, "", folder / f"{stem}.html")
            notes.append(f"{stem}.pdf needs `pip install kaleido`, and Chrome or Chromium. {stem}.html saves an SVG.")
    return [folder / name for name in ours if (folder / name).exists()], notes
