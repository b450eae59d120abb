"""A table of 120 cases, files of answers that carry their own verdicts, and a judge that reads those."""

import json
import random
import re

from tests.runs import CODES
from tests.standins.judge import default_reply, text_of
from tests.table_files import jsonl, row

CASES = 120
TASKS = ["story_continue", "landscape_to_poem", "museum_guide_word_creation", "document_understanding"]
JUDGE = "gpt-6-luna"


def write_table(folder, cases=CASES):
    path = folder / "table.jsonl"
    path.write_bytes(jsonl([row(index, task_name=TASKS[index * len(TASKS) // cases]) for index in range(cases)]))
    return path


def verdicts(name, quality, cases=CASES):
    """They average about `quality`, in verdict steps."""
    dice = random.Random(name)
    return [max(-2, min(2, round(dice.gauss(quality, 0.6)))) for _ in range(cases)]


def write_candidate(folder, name, given, changes=()):
    """`given` has a verdict for each case, or None where the judge is to be unreadable."""
    texts = {index: f"{name} on {index} deserves ({verdict})." for index, verdict in enumerate(given)} | dict(changes)
    path = folder / f"{name}.jsonl"
    path.write_text("".join(json.dumps({"index": index, "prediction": text}) + "\n" for index, text in texts.items()))
    return path


def three_candidates(folder, cases=CASES):
    """One is far behind, and the other two take a few waves to tell apart."""
    late = verdicts("late", 0.4, cases)
    # It is a step worse on every second case, and a step better on every fourth.
    middle = [max(-2, min(2, verdict + (-1, 0, -1, 1)[at % 4])) for at, verdict in enumerate(late)]
    given = {"early": verdicts("early", -1.5, cases), "middle": middle, "late": late}
    return [write_candidate(folder, name, given[name]) for name in given]


def deserved(body):
    """A stand-in judge's reply."""
    text = text_of(body)
    if "Final Verdict is" not in text:
        return default_reply(body)
    found = re.search(r"deserves \((\S+)\)", text)
    if found[1] == "None":
        return "I cannot decide."
    model_first = found.start() < re.search(r"Baseline \d+", text).start()
    return f"Final Verdict is: [[{CODES[-int(found[1]) if model_first else int(found[1])]}]]"
