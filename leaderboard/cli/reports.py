"""A plan before the money is spent, and a run after."""

from leaderboard.boards.exports import figure_text
from leaderboard.cli.spending import quote_words, usage_words
from leaderboard.cli.terminal import print_table, say
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric, Score
from leaderboard.creation.modes import InputMode, input_words
from leaderboard.judging.plan import Plan
from leaderboard.store.records import Source
from leaderboard.store.store import Run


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
    def line(name: str, score: Score) -> list[str]:
        return [name, *(figure_text(score.of(metric)) or "-" for metric in Metric)]

    print(f"{run.info.name}: run {run.id}, {run.status}" + (f", unranked ({run.unranked})" if run.unranked else ""))
    print(f"Board {run.info.protocol.board}: {run.info.protocol.words}\n")
    scores = [*run.summary.scores.items(), *(run.results().tasks.items() if tasks else ())]
    print_table(
        [["95% intervals in brackets", *METRIC_NAMES.values()], *(line(*item) for item in scores)], right={1, 2, 3}
    )
    if counts := scores[0][1].counts:
        tally = ", ".join(f"{count} {VERDICT_NAMES[verdict]}" for verdict, count in counts.by_verdict().items())
        print(f"\nVerdicts: {tally}, {counts.failed} failed.\n")


def say_outcome(run: Run) -> None:
    for note in run.summary.notes:
        say(f"Note: {note}")
    if run.info.source is Source.JUDGED:
        say(usage_words(run.summary.usage))
    if not run.summary.complete:
        say(run.summary.stopped or "The run stopped early.")
        say(f"{run.summary.pending:,} calls remain. The same command resumes the run.")
