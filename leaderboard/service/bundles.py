"""A report's bundle: its answers and replies in a backup's format, from which its figures can be derived again."""

import hashlib
import io
import json
import math
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from leaderboard.boards.report import Report, make_report
from leaderboard.creation.audit.length import LengthControl
from leaderboard.creation.prompts import Question
from leaderboard.creation.runs.importing import SelfReport, store_once, store_self_reported, unpaid
from leaderboard.creation.runs.records import Entry, RunInfo
from leaderboard.creation.runs.run import Run, without_errors
from leaderboard.errors import InputError
from leaderboard.jobs import Owner, Record, Store, codec
from leaderboard.jobs.replies import every_record
from leaderboard.service.backups import MANIFEST, REPORT, Backup, Manifest, opened
from leaderboard.stats import grouped
from leaderboard.stats.length import Verdicts

# The fit takes memory for each run and case.
_MOST_FITTED = 2_000_000


@dataclass(frozen=True)
class Contents:
    """report.json. `fitted` has, for each run of the length control, a row of `Verdicts` for each case."""

    runs: tuple[str, ...]
    figures: dict[str, Any]
    fitted: Mapping[str, Sequence[tuple[int, float, float, float | None]]]


@dataclass(frozen=True)
class Bundle:
    """`runs` go by the ids that the report cites, and `main` are those of its table.

    `figures` were derived here from the replies. `differences` name those that the report gave otherwise.
    """

    runs: Mapping[str, SelfReport]
    main: tuple[str, ...]
    figures: dict[str, object]
    differences: tuple[str, ...]


@dataclass(frozen=True)
class Imported:
    """Each of the `runs` has the id that is `cited`, its `run` here, its `name` and its `judge`."""

    matches: bool
    differences: tuple[str, ...]
    runs: list[dict[str, str]]
    report: dict[str, object]


def is_bundle(files: Sequence[Path]) -> bool:
    return len(files) == 1 and files[0].suffix.lower() == ".zip"


def bundle_of(report: Report) -> bytes:
    fitted = {
        name: list(zip(*(column.tolist() for column in vars(run).values()), strict=True))
        for name, run in report.control.verdicts.items()
    }
    # The wording and the version may be another release's, and the findings name the board's other runs.
    figures = {key: value for key, value in report.as_json().items() if key not in {"findings", "version", "protocol"}}
    contents = Contents(tuple(run.id for run in report.runs), figures, fitted)
    checksums, packed = {}, io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:

        def add(name: str, records: Sequence[object]) -> None:
            archive.writestr(name, content := b"".join(map(codec.encode, records)))
            checksums[name] = hashlib.sha256(content).hexdigest()

        add(REPORT, [contents])
        for run in report.sources:
            # Without its owner, its servers and their words, which can name an account.
            info = replace(run.info, owner="", warnings=tuple(without_errors(run.info.warnings)))
            add(f"runs/{run.id}/run.json", [info])
            add(f"runs/{run.id}/cases.jsonl", run.entries())
            add(f"runs/{run.id}/replies.jsonl", list(every_record(unpaid(run.replies(run.keys())))))
        archive.writestr(MANIFEST, codec.encode(Manifest(datetime.now(UTC), False, checksums)))
    return packed.getvalue()


def read_bundle(store: Store, path: Path) -> Bundle:
    """Derives the report again in a folder of its own, so that nothing in this home has a part in it."""
    with opened(store, path) as backup, tempfile.TemporaryDirectory() as scratch:
        if REPORT not in backup.manifest.files:
            raise InputError(f"{path.name} is a backup, and no report’s bundle. Give it to `leaderboard restore`.")
        try:
            contents = codec.decode(Contents, backup.archive.read(REPORT))
            carried = {folder.id: _carried(backup, folder.id) for folder in backup.folders(store)}
            apart = Store(Path(scratch), [Run])
            runs = {name: store_self_reported(apart, one) for name, one in carried.items()}
            report = make_report([runs[name] for name in contents.runs], _control(contents, runs), list(runs.values()))
        except (ValueError, LookupError, OverflowError, codec.Damaged):
            raise InputError(f"{path.name} is damaged, so nothing was imported. Ask for a new bundle.") from None
        figures = json.loads(json.dumps(report.as_json()))
    return Bundle(carried, contents.runs, figures, tuple(_differences(contents.figures, figures, "")))


def as_self_reported(bundle: Bundle, owner: Owner = Owner()) -> dict[str, SelfReport]:
    match = "do not all match" if bundle.differences else "match"
    note = f"This run comes from a report’s bundle. The report’s figures {match} those that its replies give."
    return {name: one.taken_in(f"{note} Its id there is {name}.", owner) for name, one in bundle.runs.items()}


def import_bundle(store: Store, path: Path) -> Imported:
    """A run that was made here and has not changed stays itself."""
    bundle, rows = read_bundle(store, path), []
    for name, taken in as_self_reported(bundle).items():
        own = store.intact(store.folder(Run, name))
        same = isinstance(own, Run) and unpaid(own.replies(own.keys())) == taken.replies
        here, info = name if same else store_once(store, taken).id, taken.info
        rows.append({"cited": name, "run": here, "name": info.listing.with_step, "judge": info.protocol.judge})
    return Imported(not bundle.differences, bundle.differences, rows, bundle.figures)


def _carried(backup: Backup, run: str) -> SelfReport:
    def lines(name: str) -> list[bytes]:
        return backup.files(f"runs/{run}")[f"runs/{run}/{name}"].splitlines()

    info = codec.decode(RunInfo, lines("run.json")[0])
    entries = [codec.decode(Entry, line) for line in lines("cases.jsonl")]
    records = (codec.decode(Record, line) for line in lines("replies.jsonl"))
    replies = grouped((record.key, record) for record in records)
    orders = {
        tuple(call.order for call in one.calls if call.question is Question.PREFERENCE) for one in entries if one.answer
    }
    whole = info.cases == len(entries) == len({one.case.index for one in entries}) and orders <= {info.protocol.orders}
    if info.id != run or not whole:
        raise ValueError(run)
    return SelfReport(info, entries, unpaid(replies))


def _control(contents: Contents, runs: Mapping[str, Run]) -> LengthControl:
    """A run that is in the bundle gives its own verdicts. The board's others come as figures alone."""
    if len(contents.fitted) * len({row[0] for rows in contents.fitted.values() for row in rows}) > _MOST_FITTED:
        raise ValueError(REPORT)
    verdicts = {}
    for name, rows in contents.fitted.items():
        cases, scores, counts, gaps = np.array(rows, dtype=float).T
        verdicts[name] = runs[name].verdicts if name in runs else Verdicts(cases.astype(np.int64), scores, counts, gaps)
    return LengthControl(verdicts, {name: runs[name].info.name if name in runs else name for name in verdicts})


def _differences(given: object, derived: object, place: str) -> Iterator[str]:
    """Every figure that the report gives is checked."""
    if isinstance(given, dict) and isinstance(derived, dict):
        for key in given:
            yield from _differences(given[key], derived.get(key), f"{place}/{key}")
    elif isinstance(given, list) and isinstance(derived, list) and len(given) == len(derived):
        for at, (one, other) in enumerate(zip(given, derived, strict=True)):
            yield from _differences(one, other, f"{place}/{at}")
    elif isinstance(given, float) and isinstance(derived, float) and math.isclose(given, derived, abs_tol=1e-6):
        return
    elif given != derived:
        yield f"{place[1:]} is {derived} here, and {given} in the report"
