"""A plan before the money is spent, and a run after."""

from collections.abc import Mapping

from leaderboard.analysis.explain.points import task_points, weakest
from leaderboard.boards.board_text import figure_text
from leaderboard.cli.spending import quote_words, usage_words
from leaderboard.cli.terminal import print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric, Score
from leaderboard.creation.modes import InputMode, input_words
from leaderboard.judging.plan import Plan
from leaderboard.store.records import Source
from leaderboard.store.run import Run

_WEAKEST_TASKS = 3


def plan_words(plan: Plan) -> str:
    info, protocol = plan.info, plan.info.protocol
    shown = (
        "" if info.input_mode is InputMode.VISION else f", answered with {input_words(info.input_mode, info.describer)}"
    )
    lines = [
        *(f"Note: {finding}" for finding in plan.findings),
        f"Board: {protocol.board} ({protocol.words})",
        f"Cases: {info.cases} of {protocol.table.size}{shown}",
        quote_words(plan.quote),
    ]
    return "\n".join(lines)


def print_run(run: Run, *, tasks: bool = True) -> None:
    """The overall result and the categories, and with `tasks` the weakest few."""
    print(f"{run.info.name}: run {run.id}, {run.status}" + (f", unranked ({run.unranked})" if run.unranked else ""))
    print(f"Board {run.info.protocol.board}: {run.info.protocol.words}\n")
    _print_scores("95% intervals in brackets", run.summary.scores)
    if counts := run.summary.scores[OVERALL].counts:
        tally = ", ".join(f"{count} {VERDICT_NAMES[verdict]}" for verdict, count in counts.by_verdict().items())
        print(f"\nVerdicts: {tally}, {counts.failed} failed.\n")
    if tasks:
        _print_weakest(run)


def _print_weakest(run: Run) -> None:
    results = run.results()
    shown = weakest(task_points(results), _WEAKEST_TASKS)
    if len(shown) < 2:
        return
    names = {task.task: f"{task.task} (weak)" if task.weak else task.task for task in shown}
    _print_scores(f"Lowest {len(shown)} of {len(results.tasks)} tasks", {names[t]: results.tasks[t] for t in names})
    subject = "Only those marked weak are" if any(task.weak for task in shown) else "None is"
    print(f"\n{subject} below the rest by more than chance. See why it loses: leaderboard explain {run.id}\n")


def _print_scores(title: str, scores: Mapping[str, Score]) -> None:
    rows = [[name, *(figure_text(score.of(metric)) or "-" for metric in Metric)] for name, score in scores.items()]
    print_table([[title, *METRIC_NAMES.values()], *rows], right={1, 2, 3})


def say_outcome(run: Run) -> None:
    for note in run.summary.notes:
        say(f"Note: {note}")
    if run.info.source is Source.JUDGED:
        say(usage_words(run.summary.usage))
    if not run.summary.complete:
        say(run.summary.stopped or "The run stopped early.")
        say(f"{run.summary.pending:,} calls remain. The same command resumes the run.")
