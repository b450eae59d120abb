"""Takes the bundled sample through the real pipeline, with recorded replies where a judge would be."""

from leaderboard import llm
from leaderboard.creation.prompts import BUILTIN
from leaderboard.creation.protocol import RECORDED_JUDGE
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.plan import plan_file
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import SAMPLE, SAMPLE_FOLDER, SAMPLE_MODELS, sample_rows
from leaderboard.jobs import Controls, Listing, Store


def score_sample(store: Store) -> list[Run]:
    return [_score(store, model, name) for model, name in SAMPLE_MODELS.items()]


def _score(store: Store, model: str, name: str) -> Run:
    options = ScoreOptions(dataset=SAMPLE, judge=RECORDED_JUDGE, prompts=BUILTIN)
    plan = plan_file(store, SAMPLE_FOLDER / f"{model}.jsonl", options, Listing(name, public=True))
    lines = sample_rows("replies")
    recorded = {(row["index"], row["question"], row["order"]): row["text"] for row in lines if row["model"] == model}
    texts = {
        call.key: recorded[entry.index, call.question, call.order] for entry in plan.entries for call in entry.calls
    }

    def replay(request: llm.Request) -> llm.Reply:
        return llm.Reply(texts[request.key], llm.Finish.STOP, 0, 0, 0.0, RECORDED_JUDGE)

    return plan.run(Controls(replay=replay))
