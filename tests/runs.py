"""Makes stored runs quickly, through the real pipeline but with no server."""

import json

from leaderboard import llm
from leaderboard.calls import Controls
from leaderboard.creation.answers import Answers
from leaderboard.creation.table import load_table
from leaderboard.judging.judge import judge_run
from leaderboard.judging.options import ScoreOptions
from leaderboard.judging.plan import make_plan
from leaderboard.store.records import Listing
from leaderboard.store.store import Store
from tests.paths import TABLE

CODES = {2: "B>>A", 1: "B>A", 0: "A=B", -1: "A>B", -2: "A>>B"}


def store_run(name, verdicts, *, vfs=7, table=None, texts=None, judge="judge", reasoning="", shown=(), **listing):
    """`verdicts` has one item a case, from the model's side: a verdict, one for each order, or None for unreadable.

    `shown` is the input mode and the describer.
    """
    table = table or load_table(TABLE)
    wanted = dict(zip((case.index for case in table.cases), verdicts, strict=False))
    answers = Answers(
        {index: f"{name} answers {index} with {verdict}." for index, verdict in wanted.items()} | (texts or {}),
        (),
        *shown,
    )
    options = ScoreOptions(Listing(name, **listing), judge=judge, prompts="builtin")
    plan = make_plan(Store.current(), answers, table, options)
    replies = {}
    for entry in plan.entries:
        for call in entry.calls:
            swapped = call.order == "model_first"
            verdict = wanted[entry.index]
            verdict = verdict[swapped] if isinstance(verdict, tuple) else verdict
            if call.question == "factuality":
                a, b = (vfs, 8) if swapped else (8, vfs)
                text = f"Response A Visual Factuality Score: {a}/10\nResponse B Visual Factuality Score: {b}/10"
            else:
                text = (
                    "No idea."
                    if verdict is None
                    else f"Final Verdict is: [[{CODES[-verdict if swapped else verdict]}]]"
                )
            replies[call.key] = llm.Reply(f"{reasoning}\n{text}", llm.Finish.STOP, 100, 10, 0.001, judge)
    return judge_run(plan, Controls(replay=lambda request: replies[request.key]))


def write_answers(path, changes=(), leave_out=()):
    """Answers to the 12-case table, as JSONL."""
    texts = {index: f"Answer {index}." for index in range(12) if index not in leave_out} | dict(changes)
    path.write_text("".join(json.dumps({"index": index, "prediction": text}) + "\n" for index, text in texts.items()))
    return path
