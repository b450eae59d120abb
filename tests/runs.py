"""Makes stored runs quickly, through the real pipeline but with no server."""

import json

from leaderboard import llm
from leaderboard.calls.sending import Sending
from leaderboard.creation.answers import Answers
from leaderboard.creation.prompts import load_prompts
from leaderboard.creation.table import load_table
from leaderboard.judging.judge import carry_out
from leaderboard.judging.plan import make_plan
from leaderboard.store.records import Listing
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
    plan = make_plan(answers, table, load_prompts("builtin"), listing=Listing(name, **listing), judge=judge)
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

    def send(requests, on_reply):
        for request in requests:
            while on_reply(request, replies[request.key]):
                pass
        return llm.Outcome(None, 0)

    return carry_out(plan, send, Sending(llm.Endpoint(judge)))


def write_answers(path, changes=(), leave_out=()):
    """Answers to the 12-case table, as JSONL."""
    texts = {index: f"Answer {index}." for index in range(12) if index not in leave_out} | dict(changes)
    path.write_text("".join(json.dumps({"index": index, "prediction": text}) + "\n" for index, text in texts.items()))
    return path
