"""The command that audits a run's judge."""

from pathlib import Path
from typing import Annotated

from leaderboard.cli import options
from leaderboard.cli.terminal import note, print_json, print_lines, print_table
from leaderboard.creation.audit.agreement import Agreement, People, paper_rows
from leaderboard.creation.audit.judges import Against
from leaderboard.creation.audit.report import Audit
from leaderboard.options import Option
from leaderboard.service import reviewing
from leaderboard.service.home import open_store
from leaderboard.stats.intervals import Estimate
from leaderboard.tables.writing import figure_cell

_HEADER = ["", "MAE, both orders", "Consistency (%)", "MAE, one order", "Consistency (%)", "Cases"]


def audit(
    run: options.RunName,
    ratings: Annotated[Path | None, Option("Columns index, rater and rating. Default: the page’s.", "FILE")] = None,
    against: Annotated[str | None, Option("The same answers under another judge.", "RUN")] = None,
    as_json: options.Json = False,
) -> None:
    """Measure a run’s judge against people, against another judge and by itself. Spends nothing."""
    report = reviewing.audit(open_store(), run, ratings, against)
    if as_json:
        print_json(report.as_json())
    else:
        _print(report)
    note(*report.notes)


def _print(report: Audit) -> None:
    info = report.run.info
    print_lines(f"{info.name}: run {info.id}", info.protocol.words, "95% intervals in brackets", *report.findings)
    if len(report.panel.runs) > 1:
        print()
        print_table(report.panel.table().lines(), right=range(1, len(report.panel.runs) + 2))
    _print_people(report.people)
    if report.against:
        _print_against(report.against)
    if report.across:
        print_lines("", report.across.words)
        figures = {"Rank correlation": report.across.rank_correlation, "R squared": report.across.r_squared}
        print_table([[name, _text(figure)] for name, figure in figures.items()], right={1})
    habits = report.habits
    print("\nBy itself")
    figures = {
        "First answer wins (%; 50 is even)": habits.first_wins,
        "Reward gained by coming first": habits.first_worth,
        "Orders disagree (% of cases)": habits.order_disagreement,
        "Unreadable replies (%)": habits.unreadable,
        "Longer answer wins (%)": habits.longer_wins,
        "Reward for twice the length": habits.per_doubling,
        "Reward": report.run.reward,
        "Length-controlled Reward": report.controlled,
    }
    print_table([[name, _text(figure, 1)] for name, figure in figures.items()], right={1})
    print_lines(report.control.words)


def _print_people(people: People) -> None:
    print("\nAgainst people")
    if not people.raters:
        print("There are no ratings. Pass --ratings FILE, or rate the answers in the page.")
        return
    rows = [_row("This judge", people.dual, people.single)]
    several = people.raters if len(people.raters) > 1 else ()
    rows += [_row(f"{rater.name}, against the others", Agreement(), rater.with_others) for rater in several]
    rows += [_row(f"Paper: {row.name}", row.dual, row.single) for row in paper_rows()]
    print_table([_HEADER, *rows], right=range(1, 6))
    print_lines(f"Raters: {', '.join(rater.name for rater in people.raters)}")
    print("The paper’s figures come from other answers and four other raters.")


def _print_against(against: Against) -> None:
    print_lines("", f"Against {against.run.info.protocol.judge} (run {against.run.id})")
    print_table([_HEADER, _row("This judge", against.dual, against.single)], right=range(1, 6))
    print(f"Shift in Reward, this judge minus that one: {_text(against.shift, 1)}")


def _row(name: str, dual: Agreement, single: Agreement) -> list[str]:
    cases = " / ".join(dict.fromkeys(str(one.cases) for one in (dual, single) if one.cases))
    return [name, *(_text(figure) for one in (dual, single) for figure in (one.mae, one.consistency)), cases]


def _text(figure: Estimate, digits: int = 2) -> str:
    return figure_cell(figure, digits, digits).words
