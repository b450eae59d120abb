"""Adds a backup's files to a home. What the home has stays, unless it is damaged."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path

from leaderboard.calls import Record
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.store import codec, days, fronts
from leaderboard.store.copies import twins
from leaderboard.store.deleting import RATINGS
from leaderboard.store.holdings import Holding, locked, run_of, shelf_of
from leaderboard.store.labellings import LabellingInfo
from leaderboard.store.records import RunInfo
from leaderboard.store.replies import ReplyLog, has_unmerged, read_replies
from leaderboard.store.store import INTERRUPTED, Store
from leaderboard.store.writing import settle

Files = Mapping[str, bytes]
_LISTED: dict[str, type[RunInfo | LabellingInfo]] = {"run.json": RunInfo, "labelling.json": LabellingInfo}


def check_inside(home: Path, names: Mapping[str, object]) -> None:
    """A backup's paths are harmless by now, but a link in the home could still lead out of it."""
    for folder in {(home / name).parent for name in names}:
        if not folder.resolve().is_relative_to(home.resolve()):
            raise InputError(f"{folder} is a link that leads out of the home, so nothing was restored. Remove it.")


def merge_holding(store: Store, holding: Holding, files: Files, *, was_deleted: bool) -> bool:
    """Returns whether the home gained anything."""
    marker = holding.folder / holding.kind.marker
    with locked(store, holding), store.lock("ratings"):
        existed, gained = holding.folder.exists(), False
        paths = {store.home / name: content for name, content in files.items()}
        if existed:
            gained = _add_replies(paths)
            # Its batches have been collected since, or are on record here.
            paths = {path: data for path, data in paths.items() if not shelf_of(path) and path.parent.name != "batches"}
        if holding.kind.marker in _LISTED and marker in paths and (existed or was_deleted):
            # Since the backup it may have been withdrawn, and its name taken.
            paths[marker] = _unlisted(_LISTED[holding.kind.marker], paths[marker])
        for path in sorted(paths, key=lambda path: path == marker):
            if _lacks(path, paths[path]):
                write_atomic(path, paths[path])
                gained = True
        store.changed()
        if gained and (run := run_of(store, holding)):
            if existed or was_deleted:
                _drop_older_ratings(store, holding, paths)
            if existed or has_unmerged(run.folder):
                settle(store, run.info, run.entries(), None, run.summary.stopped or INTERRUPTED)
    return gained


def _add_replies(paths: Mapping[Path, bytes]) -> bool:
    """Only for calls that have no reply here: one that has was answered later, or is the same."""
    offered: dict[Path, list[Record]] = {}
    for path, content in paths.items():
        if shelf := shelf_of(path):
            for line in content.splitlines():
                with contextlib.suppress(ValueError):
                    offered.setdefault(shelf, []).append(codec.decode(Record, line))
    gained = False
    for shelf, records in offered.items():
        known = read_replies(shelf)
        with contextlib.closing(ReplyLog(shelf)) as log:
            for record in records:
                if record.key not in known:
                    log.add(record)
                    gained = True
    return gained


def _unlisted(kind: type[RunInfo | LabellingInfo], content: bytes) -> bytes:
    with contextlib.suppress(ValueError):
        info = codec.decode(kind, content)
        if info.owner and info.listing.public:
            return codec.encode(dataclasses.replace(info, listing=dataclasses.replace(info.listing, public=False)))
    return content


def _drop_older_ratings(store: Store, holding: Holding, restored: Mapping[Path, bytes]) -> None:
    """Deleting a run hands its ratings to another run of the same answers, where they may have grown since."""
    run = store.get(holding.id)
    for sheet in run.folder.glob(RATINGS):
        elsewhere = any((twin.folder / sheet.name).exists() for twin in twins(store, run))
        if elsewhere and restored.get(sheet) == sheet.read_bytes():
            sheet.unlink()


def _lacks(path: Path, content: bytes) -> bool:
    """Whether the file is missing, cut short or unreadable."""
    try:
        here = path.read_bytes()
    except FileNotFoundError:
        return True
    if here == content or path.suffix not in {".json", ".jsonl"}:
        return False
    try:
        for document in here.splitlines() if path.suffix == ".jsonl" else [here]:
            json.loads(document)
    except ValueError:
        return True
    return content.startswith(here)


def merge_records(store: Store, files: Files) -> None:
    """The changes of boards, the deletions and the bills. Of two figures for a day's spending, the higher holds."""
    for name, content in files.items():
        path = store.home / name
        if _lacks(path, content) or (path.parent.name == days.FOLDER and _spent_more(store, path.stem, content)):
            write_atomic(path, content)
    fronts.forget_states(store)


def _spent_more(store: Store, day: str, content: bytes) -> bool:
    try:
        return days.decode_day(content, day).usd > days.read_day(store.home, day).usd
    except LeaderboardError:
        return False
