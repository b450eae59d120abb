"""The command that says why a run loses."""

from typing import Annotated

import typer

from leaderboard.boards.board import stored_control
from leaderboard.boards.finding import find_run
from leaderboard.cli import options
from leaderboard.cli.paying import carry_out, usage_words
from leaderboard.cli.terminal import print_json, print_lines, print_table, say
from leaderboard.creation.explain import report
from leaderboard.creation.explain.explanation import explain_run
from leaderboard.creation.explain.reasons import stored_tagging, usual_tagger
from leaderboard.creation.explain.tagging import RECORDED_TAGGER, Tagging, TaggingPlan, recorded_tagging
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError
from leaderboard.jobs import CallOptions, Store
from leaderboard.options import Option
from leaderboard.service.home import open_store


def explain(
    run: options.RunName,
    calls: CallOptions,
    reasons: Annotated[bool, Option("Pay a text model to tag why each case was lost. Repeat to resume.")] = False,
    model: Annotated[str | None, Option("Who tags. Default: the last used, or the cheapest preset.")] = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
    markdown: Annotated[bool, Option("Print Markdown.")] = False,
) -> None:
    """Say where a run’s points went, what goes with its losses, and what the judge said. Free without --reasons."""
    if as_json and markdown:
        raise InputError("Pass --json or --markdown, not both.")
    store = open_store()
    found = find_run(store, run)
    if reasons:
        tagging: Tagging | None = _tag(store, found, model, calls.for_judge(), yes)
    else:
        tagging = stored_tagging(found, model)
    explanation = explain_run(found, stored_control(store, found), tagging)
    if as_json:
        print_json(report.report_json(explanation))
    elif markdown:
        print(report.as_markdown(explanation, found.info.protocol.words), end="")
    else:
        for passage in report.passages(explanation, found.info.protocol.words):
            _print(passage)
    if reasons and tagging and tagging.stopped:
        say(f"{tagging.stopped} The same command resumes.")
        raise typer.Exit(1)
    if explanation.reasons and explanation.reasons.unread.cases:
        say(f"Lost cases still to read: {explanation.reasons.unread.cases:,}. Pass --reasons to read them.")
    elif not tagging and explanation.lost.cases:
        say("Pass --reasons to have a cheap model tag why each case was lost. It shows the cost first.")


def _tag(store: Store, run: Run, model: str | None, how: CallOptions, yes: bool) -> Tagging:
    model = model or usual_tagger(run)
    if model == RECORDED_TAGGER:
        say("The sample comes with recorded tags, so nothing is spent. Pass --model to have a model tag it.")
        return recorded_tagging(run)
    plan = TaggingPlan.of(store, run, model, how)
    tagging = carry_out(plan, yes).summary
    say(usage_words(tagging.usage))
    if failed := plan.unreadable():
        say(f"Replies that could not be read: {failed:,}. Pass --retry-failed to pay for those again.")
    return tagging


def _print(passage: report.Passage) -> None:
    print_lines(passage.title)
    if passage.table:
        print_table([[f"  {row[0]}", *row[1:]] for row in passage.table], right=range(1, len(passage.table[0])))
    lines = [*(f"- {item}" for item in passage.items), *filter(None, [passage.note])]
    print_lines(*(f"  {line}" for line in lines), "")
