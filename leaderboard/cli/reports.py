"""A plan before the money is spent, and a run after."""

from leaderboard.boards.exports import figure_text
from leaderboard.calls.sending import dollars
from leaderboard.cli.terminal import print_table, say
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES, Metric, Score
from leaderboard.creation.modes import InputMode, input_words
from leaderboard.judging.plan import ASSUMED_REPLY_TOKENS, Plan
from leaderboard.llm import BATCH_DISCOUNT
from leaderboard.store.records import Source, Usage
from leaderboard.store.store import Run


def cost_words(cost: float | None, batch: bool = False) -> str:
    if cost is None:
        return "not known; pass --price IN,OUT to see it"
    if not cost:
        return dollars(cost)
    price = "the batch price" if batch else "list price"
    cost *= BATCH_DISCOUNT if batch else 1
    return f"{dollars(cost)} at {price}, if replies average {ASSUMED_REPLY_TOKENS} tokens"


def calls_words(to_make: int, total: int) -> str:
    paid = total - to_make
    return f"Calls: {to_make:,} to make" + (f", {paid:,} already paid for" if paid else "")


def plan_words(plan: Plan, batch: bool = False) -> str:
    info, protocol = plan.info, plan.info.protocol
    shown = (
        "" if info.input_mode is InputMode.VISION else f", answered with {input_words(info.input_mode, info.describer)}"
    )
    lines = [
        *(f"Note: {finding}" for finding in plan.findings),
        f"Board: {protocol.board} ({protocol.words})",
        f"Cases: {info.cases} of {protocol.table.size}{shown}",
        calls_words(len(plan.pending), plan.calls),
        f"Estimated cost: {cost_words(plan.cost, batch)}",
    ]
    return "\n".join(lines)


def usage_words(usage: Usage) -> str:
    about = "about " if usage.estimated else ""
    cost = "price not known" if usage.cost is None else about + dollars(usage.cost)
    reused = f" {usage.reused:,} calls were reused from earlier runs." if usage.reused else ""
    return f"Used in all: {about}{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out, {cost}.{reused}"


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
