"""How far an explanation can be trusted, and how quickly its view opens.

    python -m benchmarks.explain [weak] [faults] [sentences] [view]

The parts that need third-party data (see docs/development.md) are left out without it. Exits with 1 on a miss.
"""

import csv
import json
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from numpy.typing import NDArray

from benchmarks.synthetic import write_table
from leaderboard import llm
from leaderboard.creation.explain import traits
from leaderboard.creation.explain.reading import deciding_sentence
from leaderboard.creation.explain.tagging import TaggingPlan
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import load_table
from leaderboard.jobs import CallOptions, Controls
from leaderboard.service.policy import Policy
from leaderboard.service.service import Service
from leaderboard.stats.chance import low_groups
from leaderboard.web.site import Site
from tests.explained import judged, reasoning
from tests.paths import REAL

RUNS = 1000
VIEW_MS = 200
TASK_OF_CASE = np.arange(765) // 15
TASKS = {task: task == TASK_OF_CASE for task in range(51)}
RNG = np.random.default_rng(0)

Scores = NDArray[np.int64]


def simulated(level: float, spread: float | NDArray[np.float64] = 0.9, drop: float = 0) -> Scores:
    """The sum of each case's two verdicts. They share the case's quality, and task 0 is `drop` steps worse."""
    quality = RNG.normal(level - drop * TASKS[0], spread)
    verdicts: Scores = np.rint(quality + RNG.normal(0, 0.5, (2, 765))).clip(-2, 2).astype(int).sum(axis=0)
    return verdicts


def weak() -> bool:
    runs: dict[str, Callable[[], Scores]] = {
        "Near the baseline": lambda: simulated(0),
        "Far below it": lambda: simulated(-1.4),
        "Far above it": lambda: simulated(1.2),
        "Tasks that differ twofold in spread": lambda: simulated(0, RNG.uniform(0.6, 1.2, 51)[TASK_OF_CASE]),
    }
    if REAL.is_dir():
        models = defaultdict(list)
        with (REAL / "ko_arena_hard_verdicts.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                models[row["model"]].append(int(row["first_order"]) + int(row["second_order"]))
        real = list(models.values())
        runs["Real verdicts, drawn into tasks at random"] = lambda: RNG.choice(real[RNG.integers(len(real))], 765)
    print(f"Runs with no weak task that are given one, of {RUNS}:")
    shares = [sum(bool(low_groups(draw(), TASKS)) for _ in range(RUNS)) / RUNS for draw in runs.values()]
    for name, share in zip(runs, shares, strict=True):
        print(f"  {name}: {share:.1%}")
    print("One task worse than the rest, near the baseline:")
    for drop in (0.5, 1, 1.5):
        drawn = np.array([simulated(0, drop=drop) for _ in range(RUNS)])
        rewards = 25 * drawn.reshape(RUNS, 51, 15).mean(axis=2)
        called = sum(0 in low_groups(scores, TASKS) for scores in drawn) / RUNS
        first = (rewards[:, 0] < rewards[:, 1:].min(axis=1)).mean()
        print(f"  By {-rewards[:, 0].mean():.0f} Reward: listed first in {first:.0%}, called weak in {called:.0%}")
    return max(shares) < 0.08


def real_rows() -> list[dict[str, str]]:
    return [json.loads(line) for line in (REAL / "arena_hard_both_orders.jsonl").read_bytes().splitlines()]


def fault_rules() -> bool:
    pairs = [
        (row[one], row[other]) for row in real_rows() for one, other in (("answer", "baseline"), ("baseline", "answer"))
    ]
    print(f"Of {len(pairs)} real answers:")
    print(f"  cut off: {sum(traits.is_cut_off(text) for text, _ in pairs)}")
    print(f"  repetitive: {sum(traits.is_repetitive(text) for text, _ in pairs)}")
    print(f"  wrong language: {sum(traits.is_in_another_language(*pair) for pair in pairs)}")
    rng = random.Random(0)
    cut = [
        text[: rng.randint(len(text) // 3, len(text) - 1)] for text, _ in pairs if "```" not in text for _ in range(5)
    ]
    print(f"Those without code, cut at random: {sum(map(traits.is_cut_off, cut)) / len(cut):.0%} of {len(cut)} found")
    return True


def sentences() -> bool:
    """The rules were written on the even rows, so the sentences to read come from the odd ones."""
    orders = ("baseline_first", "answer_first")
    replies = [(row, order) for row in real_rows() for order in orders if "=" not in row[f"verdict_{order}"]]
    found = [
        (row, order, deciding_sentence(row[f"reply_{order}"], row[f"verdict_{order}"][-1])) for row, order in replies
    ]
    print(f"Replies with a winner: {len(found)}. With a deciding sentence: {sum(bool(one[2]) for one in found)}.")
    for row, order, sentence in random.Random(0).sample([one for one in found if int(one[0]["index"]) % 2], 20):
        print(f"  {row['index']} {order} {row[f'verdict_{order}']}: {sentence}")
    return True


def view() -> bool:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(LEADERBOARD_HOME=home, LEADERBOARD_OFFLINE="1")
        table = load_table(path := write_table(Path(home) / "table.tsv"))
        texts = {case.index: table.cases[case.index - 1].baseline for case in table.cases}
        verdicts = [(score // 2, score - score // 2) for score in simulated(-0.6).tolist()]
        padding = "The judge weighs **both** answers at some length.\n" * 60
        stored = judged("Model", path, verdicts, texts=texts, reasons=lambda *sides: padding + reasoning(*sides))
        site = Site(Service(Policy()))
        run = site.service.store.get(Run, stored.id)
        reply = llm.Reply('too shallow: "It lacks the detail"', llm.Finish.STOP, 0, 0, 0.0, "tagger")
        plan = TaggingPlan.of(site.service.store, run, "tagger", CallOptions())
        plan.run(Controls(replay=lambda request: reply))

        def milliseconds(first_visit: bool, **query: str) -> float:
            if first_visit:
                traits._from_text.clear()
            start = time.process_time()
            site.view(query)
            return 1000 * (time.process_time() - start)

        first, later = (
            median(milliseconds(new, tab="explain", run=run.id) for _ in range(11)) for new in (True, False)
        )
        print(f"Explain, 765 cases with tags, CPU: {first:.0f} ms on a run's first visit, then {later:.0f} ms")
        return first < VIEW_MS


if __name__ == "__main__":
    parts = {"weak": weak, "view": view} | ({"faults": fault_rules, "sentences": sentences} if REAL.is_dir() else {})
    met = [part() for name, part in parts.items() if name in (sys.argv[1:] or parts)]
    sys.exit(0 if all(met) else 1)
