"""Cases as files to take away: a run's answers and judgments, written a case at a time, and the questions."""

import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from leaderboard import settings
from leaderboard.boards.rows import run_row
from leaderboard.creation.metrics import UNANSWERED_VERDICT
from leaderboard.creation.prompts import Order, Question
from leaderboard.creation.runs.records import Entry
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.scoring import Judgment, judgments
from leaderboard.creation.table import Table, images
from leaderboard.files import drafting
from leaderboard.tables import csv_line
from leaderboard.tables.writing import json_text


@dataclass(frozen=True)
class OrderOutcome:
    """What one order of one case adds to the scores, and the replies that it was read from."""

    verdict: int | None = None
    preference_judgment: str | None = None
    vfs: float | None = None
    baseline_vfs: float | None = None
    factuality_judgment: str | None = None


def outcomes(run: Run) -> Iterator[tuple[dict[str, object], dict[Order, OrderOutcome]]]:
    """Each case's facts, with its outcomes."""
    entries, replies, orders = run.entries(), run.replies(), run.info.protocol.orders
    cautions = ", ".join(run_row(run).cautions()) or None

    def outcome(entry: Entry) -> tuple[dict[str, object], dict[Order, OrderOutcome]]:
        case, found = entry.case, {(one.call.question, one.call.order): one for one in judgments(entry, replies)}
        facts: dict[str, object] = {
            "index": case.index,
            "task_name": case.task,
            "category": case.category,
            "question": case.question,
            "prediction": entry.answer,
            "baseline": case.baseline,
            "input_mode": run.info.input_mode.value,
            "describer": run.info.describer,
            "protocol": run.info.protocol.words,
            "answered": bool(entry.answer),
            "cautions": cautions,
        }
        if not entry.answer:
            vfs = None if case.factuality_criteria is None else 0.0
            return facts, dict.fromkeys(orders, OrderOutcome(UNANSWERED_VERDICT, vfs=vfs))
        return facts, {order: _judged(found, order) for order in orders}

    return map(outcome, entries)


def _judged(found: Mapping[tuple[Question, Order], Judgment], order: Order) -> OrderOutcome:
    preference, factuality = found.get((Question.PREFERENCE, order)), found.get((Question.FACTUALITY, order))
    texts = [one.record.reply.text if one and one.record else None for one in (preference, factuality)]
    vfs, baseline_vfs = (factuality and factuality.scores) or (None, None)
    return OrderOutcome(preference.verdict if preference else None, texts[0], vfs, baseline_vfs, texts[1])


def run_rows(run: Run) -> Iterator[dict[str, object]]:
    """One row a case, all with the same keys: the answer as it was judged, and each order's outcome."""
    return (
        facts | {f"{name}_{order}": value for order, one in orders.items() for name, value in vars(one).items()}
        for facts, orders in outcomes(run)
    )


def _csv(rows: Iterator[dict[str, object]]) -> Iterator[str]:
    for at, row in enumerate(rows):
        if not at:
            yield csv_line(row)
        yield csv_line(row.values())


RUN_FILES: dict[str, Callable[[Run], Iterator[str]]] = {
    "jsonl": lambda run: (json.dumps(row) + "\n" for row in run_rows(run)),
    "csv": lambda run: _csv(run_rows(run)),
    "json": lambda run: iter([json_text(run.as_json())]),
}


def questions_zip(table: Table) -> Path:
    """The questions with their full-size images, packed once. The table must have been loaded with those."""
    path = settings.cache() / "downloads" / f"questions-{table.id.digest}.zip"
    if path.exists():
        return path
    names = {case.index: [f"images/{image}.jpg" for image in case.images] for case in table.cases}
    rows = (
        {"index": c.index, "task_name": c.task, "question": c.question, "images": names[c.index]} for c in table.cases
    )
    with drafting(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("questions.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        for image in sorted({image for case in table.cases for image in case.images}):
            archive.write(images.full_size(image), f"images/{image}.jpg")
    return path
