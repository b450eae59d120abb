"""A backup is a zip of the home's own files, with a list of their checksums that the home's secret has signed."""

import contextlib
import hashlib
import hmac
import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from leaderboard.boards import states
from leaderboard.creation.runs.run import sheets_of
from leaderboard.errors import InputError
from leaderboard.files import drafting
from leaderboard.jobs import Store, codec
from leaderboard.jobs.codec import FORMAT
from leaderboard.jobs.job import ID
from leaderboard.jobs.log import INCOMING, log_holding
from leaderboard.jobs.store import JobFolder, plain_files
from leaderboard.service import deleted, deleting
from leaderboard.service.identity import SECRET, stored_secret
from leaderboard.service.ledger import DAYS
from leaderboard.text import quoted

SECRET_WORDS = (
    "It holds host-secret, which makes the links of unlisted runs unguessable, hides the sides in blind rating and "
    "signs backups. It also holds every unlisted and hidden run. Keep it private. It holds no API key or token."
)
CHOSEN_WORDS = "It holds no secret, API key or token. It does hold the answers, the owners’ names and the runs’ ids."
# The folders of a whole backup that belong to no run.
RECORDS = (states.FOLDER, deleted.FOLDER, DAYS)
MANIFEST = "backup.json"
REPORT = "report.json"  # Only in a report's bundle.
_PATH = re.compile(r"\w[\w.-]{0,99}(/\w[\w.-]{0,99}){0,7}", re.ASCII)
_LARGEST_FILE = 256 << 20
# Replies shrink about five times. Far more than that is no backup, and would fill the disk.
_MOST_GROWTH = 200
_TRIES = 5
# RuntimeError is a password, or a compression that Python lacks.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, OSError, EOFError, RuntimeError)


@dataclass(frozen=True)
class Manifest:
    """backup.json. `files` has the SHA-256 of each file, by its path in the home."""

    created: datetime
    whole: bool
    files: Mapping[str, str]
    signature: str = ""
    format: int = FORMAT

    def signed(self, secret: str) -> "Manifest":
        content = json.dumps([self.whole, sorted(self.files.items())]).encode()
        return replace(self, signature=hmac.new(secret.encode(), content, "sha256").hexdigest())


def save_backup(store: Store, path: Path, chosen: Sequence[JobFolder] | None = None) -> list[JobFolder]:
    """An earlier backup at `path` is replaced once the new one is whole. Until then the new one has no name on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=path.parent) as unnamed:
        saved = write_backup(store, unnamed, chosen)
        unnamed.seek(0)
        with drafting(path, private=True) as file:
            shutil.copyfileobj(unnamed, file)
    return saved


def check_target(store: Store, path: Path) -> None:
    stored = [store.home / name for name in (*RECORDS, *(one.kind.root for one in store.job_types))]
    if any(path.resolve().is_relative_to(folder.resolve()) for folder in stored):
        raise InputError(f"{path} is among the files to back up. Name a file in another folder.")
    if path.exists() and (not path.is_file() or path.stat().st_size):
        with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
            if MANIFEST in archive.namelist() and REPORT not in archive.namelist():
                return
        raise InputError(f"{path} exists and is no backup, so it was left alone. Name another file, such as home.zip.")


def write_backup(store: Store, target: IO[bytes], chosen: Sequence[JobFolder] | None = None) -> list[JobFolder]:
    """Of the whole home, or of what is `chosen`. It takes no lock, so jobs go on. Returns what went in."""
    checksums: dict[str, str] = {}
    saved = []
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:

        def add(files: Mapping[str, bytes]) -> None:
            for name, content in files.items():
                if _PATH.fullmatch(name):
                    archive.writestr(name, content)
                    checksums[name] = hashlib.sha256(content).hexdigest()

        for folder in store.folders() if chosen is None else chosen:
            if files := _snapshot(folder):
                add(files if chosen is None else _shared_ratings(store, folder, chosen) | files)
                saved.append(folder)
        secret = stored_secret(store)
        if chosen is None:
            # Read last, so that a run that was deleted meanwhile has its bill here.
            add(_read(store.home, [path for name in RECORDS for path in plain_files(store.home / name)]))
            add({SECRET: secret.encode()} if secret else {})
        manifest = Manifest(datetime.now(UTC), chosen is None, checksums)
        archive.writestr(MANIFEST, codec.encode(manifest.signed(secret) if secret else manifest))
    return saved


def _snapshot(folder: JobFolder) -> dict[str, bytes]:
    """Its files as they were at one moment. Replies may arrive meanwhile, but any other change means reading again."""
    files: dict[str, bytes] = {}
    for _ in range(_TRIES):
        before = _stamps(folder)
        # The merged replies come last: whatever vanishes from incoming/ meanwhile is in them by then.
        paths = sorted(folder.files(), key=lambda path: (bool(log_holding(path)), path.parent.name != INCOMING))
        files = _read(folder.home, paths)
        if _stamps(folder) == before:
            break
    return files if folder.whole else {}


def _stamps(folder: JobFolder) -> dict[Path, tuple[int, int]]:
    stamps = {}
    for path in folder.files():
        with contextlib.suppress(FileNotFoundError):
            if path.parent.name != INCOMING:
                status = path.stat()
                stamps[path] = status.st_mtime_ns, status.st_size
    return stamps


def _read(home: Path, paths: Sequence[Path]) -> dict[str, bytes]:
    files = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            files[path.relative_to(home).as_posix()] = path.read_bytes()
    return files


def _shared_ratings(store: Store, folder: JobFolder, chosen: Sequence[JobFolder]) -> dict[str, bytes]:
    """A run's ratings may lie with another run of the same answers."""
    sheets = sheets_of(deleting.twins_outside(store, folder, chosen))
    return {f"{folder.relative}/{sheet.name}": sheet.read_bytes() for sheet in sheets}


@dataclass(frozen=True)
class Backup:
    """An open backup whose every path and checksum has been checked."""

    archive: zipfile.ZipFile
    manifest: Manifest

    def signed_by(self, secret: str) -> bool:
        return bool(secret) and self.manifest.signed(secret).signature == self.manifest.signature

    @property
    def secret(self) -> bytes:
        return self.archive.read(SECRET) if SECRET in self.manifest.files else b""

    def folders(self, store: Store) -> list[JobFolder]:
        """As they would lie in this home."""
        return list(dict.fromkeys(filter(None, (_folder_of(store, name) for name in self.manifest.files))))

    def files(self, folder: str) -> dict[str, bytes]:
        return {name: self.archive.read(name) for name in self.manifest.files if name.startswith(f"{folder}/")}


@contextlib.contextmanager
def opened(store: Store, path: Path) -> Iterator[Backup]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    with contextlib.ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            manifest = _checked(store, archive, path)
        except _UNREADABLE:
            raise InputError(
                f"{path.name} is damaged or is no backup or bundle, so nothing was restored. Use a file just as "
                "`leaderboard backup` or `report` wrote it."
            ) from None
        yield Backup(archive, manifest)


def _checked(store: Store, archive: zipfile.ZipFile, path: Path) -> Manifest:
    sizes = [member.file_size for member in archive.infolist()]
    if max(sizes, default=0) > _LARGEST_FILE or sum(sizes) > _LARGEST_FILE + _MOST_GROWTH * path.stat().st_size:
        raise InputError(f"{path.name} unpacks to far more than a backup does, so nothing was restored.")
    content = archive.read(MANIFEST)
    if (version := json.loads(content)["format"]) > FORMAT:
        raise InputError(
            f"{path.name} is in format {version}, and this release reads up to format {FORMAT}. "
            "Upgrade creativity-leaderboard to restore it."
        )
    manifest = codec.decode(Manifest, content)
    members = [member.filename for member in archive.infolist() if not member.is_dir()]
    for name in (*members, *manifest.files):
        belongs = name in {SECRET, MANIFEST, REPORT} or name.split("/")[0] in RECORDS or _folder_of(store, name)
        if not (_PATH.fullmatch(name) and belongs):
            raise InputError(f"{path.name} holds {quoted(name)}, which no backup holds, so nothing was restored.")
    for name, checksum in manifest.files.items():
        if hashlib.sha256(archive.read(name)).hexdigest() != checksum:
            raise ValueError(name)
    return manifest


def _folder_of(store: Store, name: str) -> JobFolder | None:
    for job_type in store.job_types:
        root = f"{job_type.kind.root}/"
        job_id, _, inside = name.removeprefix(root).partition("/")
        if name.startswith(root) and not job_type.kind.nested and ID.fullmatch(job_id) and inside:
            return store.folder(job_type, job_id)
    return None
