"""Adds a backup's files to a home. What the home has stays, unless it is damaged."""

import contextlib
import json
import shutil
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from leaderboard.boards import states
from leaderboard.creation.runs import ratings
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.jobs import Record, Store, codec
from leaderboard.jobs.folders import JobFolder
from leaderboard.jobs.log import BATCHES, INCOMING, ReplyLog, log_holding
from leaderboard.service import days
from leaderboard.service.deleting import locked

Files = Mapping[str, bytes]


def check_inside(home: Path, names: Mapping[str, object]) -> None:
    """A backup's paths are harmless by now, but a link in the home could still lead out of it."""
    for folder in {(home / name).parent for name in names}:
        if not folder.resolve().is_relative_to(home.resolve()):
            raise InputError(f"{folder} links out of the data folder, so nothing was restored. Remove it.")


def merge_job(store: Store, folder: JobFolder, files: Files, *, was_deleted: bool) -> bool:
    """Returns whether the home gained anything."""
    paths = {store.home / name: content for name, content in files.items()}
    marker = folder.path / folder.kind.marker
    with locked(store, folder), store.lock(ratings.LOCK):
        existed = folder.path.exists()
        if folder.kind.listed and marker in paths and (existed or was_deleted):
            paths = _as_of_now(store, folder, paths)
        gained = _add_files(paths, marker) if existed else _add_folder(folder, paths)
    store.changed()
    return gained


def _add_folder(folder: JobFolder, paths: Mapping[Path, bytes]) -> bool:
    """It is put together beside its place, so that an interrupted restore leaves no half of it."""
    draft = folder.path.with_name(f".{folder.id}.restoring")
    shutil.rmtree(draft, ignore_errors=True)
    for path, content in paths.items():
        write_atomic(draft / path.relative_to(folder.path), content)
    draft.rename(folder.path)
    return True


def _add_files(paths: Mapping[Path, bytes], marker: Path) -> bool:
    gained = _add_replies(paths)
    for path in sorted(paths, key=lambda path: path == marker):
        # Its batches have been collected since, or are on record here.
        if not log_holding(path) and path.parent.name != BATCHES and _lacks(path, paths[path]):
            write_atomic(path, paths[path])
            gained = True
    return gained


def _add_replies(paths: Mapping[Path, bytes]) -> bool:
    """Only for calls that have no reply here: one that has was answered later, or is the same."""
    offered: dict[ReplyLog, list[Record]] = {}
    for path, content in paths.items():
        if log := log_holding(path):
            for line in content.splitlines():
                with contextlib.suppress(ValueError):
                    offered.setdefault(log, []).append(codec.decode(Record, line))
    gained = False
    for log, records in offered.items():
        known = log.stored()
        if new := [record for record in records if record.key not in known]:
            codec.write_lines(log.path / INCOMING / f"{time.time_ns()}-restored.jsonl", new)
            gained = True
    return gained


def _as_of_now(store: Store, folder: JobFolder, paths: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """Since the backup it may have been withdrawn and its name taken, and its ratings handed to another run."""
    marker, current = folder.path / folder.kind.marker, dict(paths)
    with contextlib.suppress(ValueError):
        info = codec.decode(folder.job_type.info_type, paths[marker])
        if info.owner and info.listing.public:
            listing = replace(info.listing, public=False, was_public=True)
            current[marker] = codec.encode(replace(info, listing=listing))
        if folder.job_type is Run:
            for sheet in ratings.sheets_of(ratings.twins(store, info)):
                current.pop(folder.path / sheet.name, None)
    return current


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
    states.forget_states(store)


def _spent_more(store: Store, day: str, content: bytes) -> bool:
    try:
        return days.decode_day(content, day).usd > days.read_day(store.home, day).usd
    except LeaderboardError:
        return False
