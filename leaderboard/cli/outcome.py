"""A run, once its calls are made."""

from collections.abc import Mapping

from leaderboard.cli.paying import usage_words
from leaderboard.cli.terminal import note, print_table, say
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.explain.points import task_points, weakest
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric, Score
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.run import Run
from leaderboard.tables.writing import figure_cell

_WEAKEST_TASKS = 3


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
    # A table that names only categories has them as its tasks too.
    if len(shown) < 2 or results.tasks.keys() <= run.summary.scores.keys():
        return
    names = {task.task: f"{task.task} (weak)" if task.weak else task.task for task in shown}
    _print_scores(f"Lowest {len(shown)} of {len(results.tasks)} tasks", {names[t]: results.tasks[t] for t in names})
    subject = "Only those marked weak are" if any(task.weak for task in shown) else "None is"
    print(f"\n{subject} below the rest by more than chance. See why it loses: leaderboard explain {run.id}\n")


def _print_scores(title: str, scores: Mapping[str, Score]) -> None:
    rows = [[name, *(figure_cell(score.of(metric)).words for metric in Metric)] for name, score in scores.items()]
    print_table([[title, *METRIC_NAMES.values()], *rows], right={1, 2, 3})


def say_outcome(run: Run) -> None:
    note(*run.notes)
    if run.info.source is Source.JUDGED:
        say(usage_words(run.summary.usage))
    if not run.summary.complete:
        say(run.summary.stopped or "The run stopped early.")
        say(f"{run.summary.pending:,} calls remain. The same command resumes the run.")
