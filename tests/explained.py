"""Runs whose answers and judge's reasoning are made to order, for explanations."""

import html
import json
import re
from urllib.parse import parse_qsl

from leaderboard import llm
from leaderboard.calls import Controls
from leaderboard.creation.answers import Answers
from leaderboard.creation.cases import Case, task_categories
from leaderboard.creation.table import Table, TableId, TableKind, content_digest
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.plan import Owner, make_plan
from leaderboard.store.records import Listing
from leaderboard.store.store import Store
from tests.runs import CODES

PROSE = (
    "The harbour wakes before the town does. Nets dry on the wall, and a boy counts the gulls for his sister. "
    "By noon the market is loud with prices, and the old ferry leaves without a word to any of us."
)


def table_of(tasks, per_task=15, images=lambda index: 1):
    """A table whose images are only named, which is enough for recorded replies."""
    names = list(task_categories())[:tasks] if isinstance(tasks, int) else tasks
    cases = tuple(
        Case(
            index,
            names[index // per_task],
            f"Question {index}.",
            PROSE,
            "Style.",
            "Facts.",
            None,
            ("0" * 32,) * images(index),
        )
        for index in range(len(names) * per_task)
    )
    return Table(TableId(TableKind.CUSTOM, content_digest(cases), "made.tsv", len(cases)), cases)


def reasoning(index, model, baseline):
    """Each side has a fault, so that a reader who mixes them up is caught."""
    parts = {
        model: f"It is polite. It lacks the detail that case {index} asks for.",
        baseline: "It invents a second moon over the bay.",
    }
    return "".join(f"Assistant {side} Evaluation: {parts[side]}\n\n" for side in "AB")


def judged(name, table, verdicts, *, texts=(), vfs=(), reasons=reasoning, owner="", **listing):
    """`verdicts` has one item a case, from the model's side: a verdict, one for each order, or None for unreadable.

    An empty string leaves the verdict to `reasons`.
    """
    written = {case.index: f"{name} {case.index}. {PROSE}" for case in table.cases} | dict(texts)
    options = ScoreOptions(Listing(name, **listing), judge="judge", prompts="builtin")
    plan = make_plan(Store.current(), Answers(written, ()), table, options, Owner(owner))
    replies = {}
    for entry, verdict in zip(plan.entries, verdicts, strict=True):
        for call in entry.calls:
            swapped = call.order == "model_first"
            model, baseline = "AB" if swapped else "BA"
            own = verdict[swapped] if isinstance(verdict, tuple) else verdict
            if call.question == "factuality":
                scores = {model: dict(vfs).get(entry.index, 8), baseline: 8}
                text = "\n".join(f"Response {side} Visual Factuality Score: {scores[side]}/10" for side in "AB")
            elif own is None:
                text = "No idea."
            elif own == "":
                text = reasons(entry.index, model, baseline)
            else:
                text = f"{reasons(entry.index, model, baseline)}Final Verdict is: [[{CODES[-own if swapped else own]}]]"
            replies[call.key] = llm.Reply(text, llm.Finish.STOP, 100, 10, 0.001, "judge")
    return judge_run(plan, Controls(replay=lambda request: replies[request.key]))


def show(site, address, user=None):
    return site.view(dict(parse_qsl(html.unescape(address).lstrip("?"))), user)["html"]


def figures(page):
    return [json.loads(html.unescape(text)) for text in re.findall(r'data-figure="([^"]*)"', page)]


def cases_listed(page):
    """How many cases the viewer says that its filters leave."""
    return int(re.search(r'class="check soft">(?:\d+ of )?(\d+)<', page)[1])
