"""The words of a report that go into a paper: short names, the notes under a table, and the methods."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leaderboard.boards.latex import NEEDS, escape, with_notes
from leaderboard.boards.report import Report
from leaderboard.creation.cases import InputMode, input_words
from leaderboard.creation.table import TableKind
from leaderboard.settings import VERSION
from leaderboard.tables.writing import TextCell, TextTable
from leaderboard.text import counted, listed

_SHORT = 24
_FANG, _DUBOIS = "(Fang et al., 2025)", "(Dubois et al., 2024)"


def table_tex(report: Report) -> str:
    short = short_names(report)

    def written(table: TextTable, caption: str, label: str, notes: Iterable[str]) -> str:
        rows = {name: [TextCell(short[name]), *cells[1:]] for name, cells in table.rows.items()}
        return with_notes(TextTable(table.headings, rows, caption), label, notes)

    text = NEEDS + written(report.table(), f"Results on {benchmark(report)}.", "results", notes(report))
    if len(report.panel.runs) > 1:
        below = ["Brackets hold 95% intervals.", *report.panel.sentences[:1], *report.cautions]
        text += "\n" + written(report.panel.table(), "Reward under each judge.", "judges", below)
    return text


def methods_tex(report: Report) -> str:
    text = "".join(f"{escape(sentence)}\n" for sentence in methods(report))
    text = text.replace(f" {_FANG}", r"~\cite{fang2025creation}").replace(f" {_DUBOIS}", r"~\cite{dubois2024length}")
    return f"% The citations are in references.bib.\n{text}"


def figure_tex(stem: str, caption: str) -> str:
    return rf"""% Needs \usepackage{{graphicx}}.
\begin{{figure}}
\centering
\includegraphics[width=\ifdim\linewidth>9cm 9cm\else\linewidth\fi]{{{stem}.pdf}}
\caption{{{escape(caption)}}}\label{{fig:{stem}}}
\end{{figure}}
"""


def short_names(report: Report) -> dict[str, str]:
    """By the full name. Long ones lose their folder, and then the start that they share, if they stay distinct."""
    short = {name: name for name in report.names.values()}
    bare = {name: name.rpartition("/")[2] for name in short if len(name) > _SHORT}
    long = {name: end for name, end in bare.items() if len(end) > _SHORT}
    shared = _shared_start(list(long.values())) if len(long) > 1 else ""
    for shorter in (bare, {name: end.removeprefix(shared) for name, end in long.items()}):
        if all(shorter.values()) and len(set((short | shorter).values())) == len(short):
            short |= shorter
    return short


def _shared_start(names: Sequence[str]) -> str:
    """Up to a word, so that "tuned-step-200" keeps "step-200"."""
    starts = (names[0][: word.start()] for word in re.finditer(r"(?<=[-_ ])[^\W\d]", names[0]))
    return max((start for start in starts if all(name.startswith(start) for name in names)), key=len, default="")


def benchmark(report: Report) -> str:
    official = report.protocol.table.kind is TableKind.OFFICIAL
    return "Creation-MMBench" if official else "sample data" if report.protocol.is_sample else "a custom set of cases"


def notes(report: Report) -> Iterator[str]:
    yield f"Judged by {report.protocol.judge}. Reward runs from −100 to 100, with the baseline at 0."
    yield "Brackets hold 95% intervals. Length is relative to the baseline’s. VFS is visual factuality, 0 to 10."
    if report.control.verdicts:
        yield f"Controlled is the Reward at equal length, from one fit across {len(report.control.verdicts)} runs."
    else:
        yield "*The Reward at equal length, from each run’s own slope."
    starts = {short: name.removesuffix(short) for name, short in short_names(report).items() if short != name}
    for start in dict.fromkeys(starts.values()):
        yield f"“{start}” is left out before {listed(short for short in starts if starts[short] == start)}."
    yield from report.cautions


def methods(report: Report) -> Iterator[str]:
    protocol, control, infos = report.protocol, report.control, [run.info for run in report.runs]
    cases = listed(sorted({info.cases for info in infos}), last="or")
    share = "all" if cases == str(protocol.table.size) else f"{cases} of its"
    effort = f" at reasoning effort {protocol.reasoning_effort}" if protocol.reasoning_effort else ""
    way = "" if protocol.table.kind is TableKind.OFFICIAL else ", following Creation-MMBench"
    yield f"We evaluate on {benchmark(report)}{way} {_FANG}, using {share} {protocol.table.size} cases."
    yield (
        f"The judge, {protocol.judge}{effort}, compared each answer with the baseline’s in "
        f"{'both orders' if protocol.both_orders else 'one order'}, with the {protocol.prompt_words}."
    )
    yield "Reward is 50 times the mean verdict, on a scale from −2 to 2. Intervals are 95% intervals over cases."
    for name, info in zip(report.names.values(), infos, strict=True):
        if info.origin:
            yield f"The answers of {name} come from {info.origin.words}."
        if info.input_mode is not InputMode.VISION:
            yield f"{name} answered with {input_words(info.input_mode, info.describer)}."
    fitted = f"across {len(control.verdicts)} runs" if control.verdicts else "to each run alone"
    yield (
        f"After length-controlled AlpacaEval {_DUBOIS}, we fit a logistic model of the verdict {fitted}, "
        "with a slope on the log ratio of the two answers’ lengths, and also report the Reward at a ratio of one"
        f"{'' if control.verdicts else ', where that is lower'}."
    )
    if others := list(report.panel.runs)[1:]:
        yield f"The same answers were also judged by {listed(others)}."
    if replicates := sum(len(noise.runs) - 1 for noise in report.noise.values()):
        yield f"We measured noise with {counted(replicates, 'replicate')}, kept apart from the reported figures."
    made = sorted({info.version for info in infos} - {"", VERSION})
    ids = listed((f"{run.id} ({report.names[run.id]})" for run in report.runs), limit=len(infos))
    yield f"The figures come from Creativity Leaderboard {VERSION}{f' (scored with {listed(made)})' if made else ''}."
    yield f"Run ids: {ids}."
