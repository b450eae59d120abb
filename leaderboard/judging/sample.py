"""Takes the bundled sample through the real pipeline, with recorded replies where a judge would be."""

import json
from collections.abc import Sequence

from leaderboard import llm
from leaderboard.calls.sending import OnReply, Sending
from leaderboard.creation.prompts import BUILTIN, load_prompts
from leaderboard.creation.table import SAMPLE, SAMPLE_FOLDER, load_table
from leaderboard.judging.judge import carry_out
from leaderboard.judging.plan import make_plan, read_submission
from leaderboard.store.protocol import RECORDED_JUDGE
from leaderboard.store.records import Listing
from leaderboard.store.store import Run

_MODELS = {"careful": "Careful (sample)", "hasty": "Hasty (sample)"}


def score_sample() -> list[Run]:
    return [_score(model, name) for model, name in _MODELS.items()]


def _score(model: str, name: str) -> Run:
    table = load_table(SAMPLE)
    answers = read_submission(SAMPLE_FOLDER / f"{model}.jsonl", table)
    plan = make_plan(answers, table, load_prompts(BUILTIN), listing=Listing(name, public=True), judge=RECORDED_JUDGE)
    lines = map(json.loads, (SAMPLE_FOLDER / "replies.jsonl").read_bytes().splitlines())
    recorded = {(row["index"], row["question"], row["order"]): row["text"] for row in lines if row["model"] == model}
    texts = {
        call.key: recorded[entry.index, call.question, call.order] for entry in plan.entries for call in entry.calls
    }

    def replay(requests: Sequence[llm.Request], on_reply: OnReply) -> llm.Outcome:
        for request in requests:
            on_reply(request, llm.Reply(texts[request.key], llm.Finish.STOP, 0, 0, 0.0, RECORDED_JUDGE, False, ()))
        return llm.Outcome(None, 0)

    return carry_out(plan, replay, Sending(llm.Endpoint(RECORDED_JUDGE)))
