"""The whole method on the sample with a real vision model, through the command line.

    python -m benchmarks.real_model http://127.0.0.1:8000 --model ./smolvlm

The model answers with images, from its own descriptions and blind, and a stand-in judge scores the three files.
Exits with 1 if a command fails or a run does not record its input.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from tests.standins.judge import StandIn


def leaderboard(home: Path, *args: object) -> tuple[dict[str, Any], float]:
    """A command's JSON and its seconds. None of the caller's keys or settings reach it."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("OPENAI_", "LEADERBOARD_"))}
    env |= {"LEADERBOARD_HOME": str(home), "LEADERBOARD_OFFLINE": "1"}
    # One call at a time, since a small server on a CPU only queues the others.
    usual = ["--dataset", "sample", "--concurrency", "1", "--yes", "--json"]
    command = [sys.executable, "-m", "leaderboard", *map(str, args), *usual]
    start = time.monotonic()
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"`leaderboard {args[0]}` ended with status {done.returncode}.")
    return json.loads(done.stdout), time.monotonic() - start


def account(result: dict[str, Any], seconds: float) -> str:
    short = ", ".join(f"{len(result[kind])} {kind.replace('_', ' ')}" for kind in ("cut_off", "refused", "empty"))
    calls = result["calls"]
    return f"{calls['total']} calls ({calls['reused']} reused) in {seconds:.0f} s; of {result['cases']} cases {short}"


def answer(home: Path, url: str, model: str, max_tokens: int) -> None:
    asking = ["--model", model, "--base-url", url, "--max-tokens", max_tokens]
    descriptions = home / "descriptions.jsonl"
    print("describe:", account(*leaderboard(home, "describe", *asking, "--kind", "generic", "-o", descriptions)))
    for mode, extra in {"vision": [], "generic": ["--descriptions", descriptions], "blind": []}.items():
        file = home / f"{mode}.jsonl"
        print(f"{mode}:", account(*leaderboard(home, "generate", *asking, "--input", mode, *extra, "-o", file)))
        with StandIn() as stand_in:
            judging = ["--judge", "stand-in", "--base-url", stand_in.url, "--prompts", "builtin"]
            run, _ = leaderboard(home, "score", file, "--name", model, *judging)
        print(f"  scored by the stand-in: {run['status']}, input {run['input_mode']}, describer {run['describer']}")
        if (run["input_mode"], run["describer"]) != (mode, model if extra else None):
            sys.exit("The run does not record what the model was shown.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="the model's server")
    parser.add_argument("--model", default="./smolvlm")
    parser.add_argument("--max-tokens", type=int, default=48, help="for every reply")
    parser.add_argument("--home", type=Path, help="keep the files and replies here, to read them or to resume")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        answer(options.home or Path(folder), options.url, options.model, options.max_tokens)


if __name__ == "__main__":
    main()
