"""Feeds every parser damaged and hostile input: `python -m benchmarks.fuzz [--rounds N] [--seed N]`.

A parser may refuse its input with an InputError. Any other exception, a result that cannot be stored, or an input that
takes too much CPU time is a finding. Findings are saved, and the exit status is then 1.
"""

import argparse
import contextlib
import io
import os
import random
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from leaderboard.creation.answers.text import clean_answer
from leaderboard.creation.audit.ratings import read_ratings
from leaderboard.creation.cases import InputMode
from leaderboard.creation.flags import flags
from leaderboard.creation.generation.generate import read_descriptions
from leaderboard.creation.runs.importing import read_score_file
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.sample import score_sample
from leaderboard.creation.runs.submission import read_submission
from leaderboard.creation.table import SAMPLE, load_table
from leaderboard.creation.verdicts import read_factuality, read_preference
from leaderboard.crebench import predictions
from leaderboard.errors import InputError
from leaderboard.service.home import open_store
from leaderboard.web.markdown import markdown
from tests.paths import INPUTS, TABLE, VLMEVALKIT

SLOW_SECONDS = 1.0
LONGEST_TEXT = 100_000
FILE_PIECES = (
    *(b'"', b",", b"\t", b";", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"{", b"}", b"[", b"]", b":", b"\\"),
    *(b"-1", b"1e999", b"9" * 5000, b"null", b"NaN", b"true", b"[]", b"{}", b'"\\ud83d"', b"\\ud83d", b"index"),
    *(b' t="s"', b' r="XFD1048576"', b"<v>-1</v>", b"<si/>", b"<![CDATA[", b"<f/>"),
)
TEXT_PIECES = (
    *("<think>", "</think>", "<|channel>", "<channel|>", "<answer>", "</answer>", "<|begin_of_box|>", "<|im_end|>"),
    *("<s>", "</s>", "<pad>", "analysis", "assistantfinal", "{'prediction': ", "['", "'}", "\\ud83d", "Error: "),
    *("Final Verdict is: ", "verdict", "[[A>B]]", "[[B>>A]]", "[[", "]]", "Response A ", "Response B ", "Score: "),
    *("8/10", "1 + ", "= ", "(", ")", '"', "'", "`", "```", "*", "_", "~~", "\\", "|", "|-", "> ", "- ", "1. ", "#"),
    *("\n", "\n\n", " ", "\t", "a", "9", ".", ":", "é", "語", "<", "&"),
)


@dataclass(frozen=True)
class Target:
    name: str
    make: Callable[[random.Random], bytes]
    parse: Callable[[Path], object]


def damaged(content: bytes, chance: random.Random) -> bytes:
    """A workbook is mostly damaged inside its archive, since a broken archive stops at the first check."""
    if content.startswith(b"PK") and chance.random() < 0.9:
        output = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(output, "w") as new:
            victim = chance.choice([name for name in old.namelist() if "sheet" in name or "hared" in name])
            for name in old.namelist():
                new.writestr(name, damaged(old.read(name), chance) if name == victim else old.read(name))
        return output.getvalue()
    for _ in range(chance.choice((1, 1, 2, 6))):
        at, elsewhere = (chance.randrange(len(content) + 1) for _ in range(2))
        piece = chance.choice((chance.choice(FILE_PIECES), chance.randbytes(1), content[elsewhere:][:60], b""))
        content = content[:at] + piece + content[at + chance.choice((0, 0, 1, 1, 8, 200, len(content))) :]
    return content


def hostile_text(chance: random.Random) -> bytes:
    """A few marks in any order, or a short run repeated to the longest answer, which shows quadratic time."""

    def pieces(most: int) -> str:
        return "".join(chance.choices(TEXT_PIECES, k=chance.randint(1, most)))

    if chance.random() < 0.7:
        return pieces(30).encode()
    run = pieces(4)
    return (pieces(2) + run * (chance.choice((9_000, LONGEST_TEXT)) // len(run)) + pieces(2)).encode()


def in_formats(frame: pd.DataFrame) -> list[bytes]:
    workbook = io.BytesIO()
    frame.to_excel(workbook, index=False)
    texts = [frame.to_csv(index=False), *(frame.to_json(orient=way) for way in ("records", "split", "columns"))]
    return [*(text.encode() for text in texts), workbook.getvalue(), frame.to_parquet()]


def targets() -> Iterator[Target]:
    def file(name: str, seeds: list[bytes], parse: Callable[[Path], object]) -> Target:
        return Target(name, lambda chance: damaged(chance.choice(seeds), chance), parse)

    def text(name: str, parse: Callable[[str], object]) -> Target:
        return Target(name, hostile_text, lambda path: parse(path.read_bytes().decode()))

    def contents(folder: Path, pattern: str) -> list[bytes]:
        return [path.read_bytes() for path in sorted(folder.glob(pattern))]

    sample, options = load_table(SAMPLE), ScoreOptions(partial=True)
    rows = pd.DataFrame({"index": range(12), "text": [f"A kite, number {index}." for index in range(12)]})
    scores = pd.read_csv(io.StringIO(predictions.template(predictions.SCORES))).head(200).fillna(1.5)
    ratings = rows.assign(rater="one", rating=1).drop(columns="text")
    run = score_sample(open_store())[0]
    answers = [*contents(INPUTS, "**/*.*"), *in_formats(rows)]
    yield file("answers", answers, lambda path: read_submission(path, sample, options))
    yield file("score files", contents(VLMEVALKIT, "*_score.*"), read_score_file)
    yield file(
        "descriptions", in_formats(rows), lambda path: read_descriptions(path, sample, sample.cases, InputMode.GENERIC)
    )
    yield file("reward scores", in_formats(scores), predictions.read_predictions)
    yield file("ratings", in_formats(ratings), lambda path: read_ratings(path, run))
    yield file("benchmark table", in_formats(pd.read_csv(TABLE, sep="\t").head(3)), load_table)
    yield text("answer text", lambda answer: (clean_answer(answer).encode(), flags({0: answer}, sample.cases)))
    yield text("verdicts", read_preference)
    yield text("scores", read_factuality)
    yield text("Markdown", markdown)


def finding(target: Target, path: Path) -> tuple[str | None, float]:
    """What went wrong, if anything, and the CPU time."""
    start, problem = time.process_time(), None
    try:
        try:
            target.parse(path)
        except InputError as refusal:
            str(refusal).encode()
    except Exception:
        problem = traceback.format_exc(limit=-2)
    seconds = time.process_time() - start
    return problem or (f"{seconds:.1f} s of CPU time" if seconds > SLOW_SECONDS else None), seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500, help="inputs for each parser")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="a part of a parser's name")
    args = parser.parse_args()
    kept, findings = Path(tempfile.mkdtemp(prefix="fuzz-")), 0
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(LEADERBOARD_HOME=home, LEADERBOARD_CACHE=home, LEADERBOARD_OFFLINE="1")
        for target in (target for target in targets() if args.only in target.name):
            chance, slowest = random.Random(f"{args.seed} {target.name}"), 0.0
            for number in range(args.rounds):
                path = kept / f"{target.name.replace(' ', '-')}-{number}"
                path.write_bytes(target.make(chance))
                problem, seconds = finding(target, path)
                slowest = max(slowest, seconds)
                if problem:
                    findings += 1
                    print(f"{path}: {problem}", flush=True)
                else:
                    path.unlink()
            print(f"{target.name}: {args.rounds} inputs, the slowest took {slowest:.2f} s", flush=True)
    with contextlib.suppress(OSError):
        kept.rmdir()
    sys.exit(f"{findings} findings" if findings else 0)


if __name__ == "__main__":
    main()
