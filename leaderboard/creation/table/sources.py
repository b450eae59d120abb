"""Where the official table comes from."""

import contextlib
import json
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from leaderboard import downloads, settings
from leaderboard.downloads import CertificateError, DownloadError
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest, write_atomic
from leaderboard.text import listed

FILE_NAME = "Creation_MMBench.tsv"
OFFICIAL_URL = f"https://opencompass.openxlab.space/utils/VLMEval/{FILE_NAME}"
OFFICIAL_MD5 = "870c0332a9c6a169d0ac9b8574c245fe"
HUB_DATASET = "opencompass/Creation-MMBench"
_RETRY_SECONDS = 3600
_TABLE_SUFFIXES = (".xlsx", ".csv", ".tsv", ".json", ".jsonl", ".parquet")


# When and how OpenCompass last failed in this process, for each cache folder.
_origin_failures: dict[Path, tuple[float, str]] = {}


@dataclass(frozen=True)
class TableFiles:
    files: tuple[Path, ...]
    from_authors: bool = False
    folder: str = ""

    @property
    def name(self) -> str:
        return HUB_DATASET if self.from_authors else self.folder or self.files[0].name


def given(path: Path) -> TableFiles:
    """A table's file, or a folder that holds it, its Parquet shards, or images with the Hub's metadata file."""
    if path.is_file():
        return TableFiles((path,))
    if (path / FILE_NAME).is_file():
        return TableFiles((path / FILE_NAME,))
    named = (*path.glob("metadata.*"), *path.glob("*/metadata.*"))
    lists = [file for file in named if file.name in ("metadata.csv", "metadata.jsonl", "metadata.parquet")]
    if len(lists) > 1:
        raise InputError(f"{path} holds several tables: {listed(file.relative_to(path) for file in lists)}. Name one.")
    if lists:
        return TableFiles((lists[0],), folder=path.resolve().name)
    if shards := sorted(path.rglob("*.parquet")):
        numbered = re.search(r"-of-([0-9]+)", shards[0].name)
        if numbered and len(shards) < int(numbered[1]):
            raise InputError(f"{path} holds {len(shards)} of the table’s {int(numbered[1])} shards. Get the others.")
        return TableFiles(tuple(shards))
    check = "Check the path, or leave it out to download the table."
    raise InputError(f"There is no benchmark table at {path}.", Remedy(check, check, "Tell whoever runs this page."))


def uploaded(files: Sequence[Path]) -> Path:
    """Lays out a table and its images, which were uploaded one by one, and returns the table's path."""
    tables = [file for file in files if file.suffix.lower() in _TABLE_SUFFIXES]
    if len(tables) != 1 or len({file.name for file in files}) < len(files):
        raise InputError(f"Upload one table ({listed(_TABLE_SUFFIXES, last='or')}), and images whose names differ.")
    if not all(file.is_file() for file in files):
        raise InputError("An upload is gone: files are kept for a few hours. Upload it again.")
    folder = _uploads() / digest(sorted((str(file), file.stat().st_mtime_ns) for file in files))
    for file in files:
        if not (copy := folder / ("" if file in tables else "images") / file.name).exists():
            write_atomic(copy, file.read_bytes())
    return folder / tables[0].name


def image_files(cell: str, table: Path) -> list[tuple[str, Path | None]]:
    """Each name in a cell, with its file: beside the table, in "images", or where VLMEvalKit unpacks them."""
    folders = [table.parent, table.parent / "images" / table.stem, table.parent / "images"]

    def find(name: str) -> Path | None:
        for path in filter(os.path.isfile, (folder / name.replace("\\", "/") for folder in folders)):
            # An uploaded table must not show the server's other files.
            if not table.is_relative_to(_uploads()) or path.resolve().is_relative_to(table.parent.resolve()):
                return path
        return None

    names = [cell] if find(cell) else [name.strip() for name in re.split(r"[;,|\n]", cell) if name.strip()]
    return [(name, find(name)) for name in names]


def _uploads() -> Path:
    return settings.cache() / "uploaded-tables"


def at_hand() -> TableFiles | None:
    """The official table if it needs no download."""
    for folder in (settings.path("LMUData"), Path("~/LMUData").expanduser()):
        if folder and (folder / FILE_NAME).is_file():
            return TableFiles((folder / FILE_NAME,))
    # Once used, the Hub's copy comes first. Its images are encoded otherwise, so a change would pay for calls again.
    with contextlib.suppress(OSError, ValueError):
        files = tuple(downloads.folder() / name for name in json.loads((downloads.folder() / "hub.json").read_bytes()))
        if files and all(file.is_file() for file in files):
            return TableFiles(files, from_authors=True)
    return _downloaded_origin()


def official() -> TableFiles:
    if source := at_hand():
        return source
    failures: dict[str, DownloadError] = {}
    for name, fetch in (("OpenCompass", _from_opencompass), ("the Hugging Face Hub", _from_hub)):
        try:
            return fetch()
        except DownloadError as error:
            failures[name] = error
    first = "Try again, which continues the download"
    if any(isinstance(error, CertificateError) for error in failures.values()):
        first = "Behind a proxy that signs certificates, set SSL_CERT_FILE to its authority’s file"
    otherwise = f"{first}, or download {OFFICIAL_URL} yourself, which is known by its checksum, and name it with"
    raise InputError(
        "The Creation-MMBench table could not be downloaded "
        f"({'; '.join(f'{name}: {error}' for name, error in failures.items())}).",
        Remedy(
            f"{otherwise} --dataset or LEADERBOARD_DATASET.",
            f"{otherwise} LEADERBOARD_DATASET when you start the page.",
            "Try again later, or tell whoever runs this page.",
        ),
    )


def origin(*, may_download: bool) -> TableFiles:
    """OpenCompass's table. A process tries it at most once an hour, so that a dead host does not slow every check."""
    if source := _downloaded_origin():
        return source
    failed_at, failure = _origin_failures.get(downloads.folder(), (None, "it was not asked"))
    if not may_download or (failed_at is not None and time.monotonic() - failed_at < _RETRY_SECONDS):
        raise DownloadError(failure)
    return _from_opencompass()


def _downloaded_origin() -> TableFiles | None:
    path = downloads.folder() / FILE_NAME
    return TableFiles((path,)) if path.is_file() else None


def _from_opencompass() -> TableFiles:
    try:
        path = downloads.download(OFFICIAL_URL, FILE_NAME, ("md5", OFFICIAL_MD5))
    except DownloadError as error:
        _origin_failures[downloads.folder()] = time.monotonic(), str(error)
        raise
    return TableFiles((path,))


def _from_hub() -> TableFiles:
    import httpx2
    from huggingface_hub import RepoFile, hf_hub_url

    downloads.require_network()
    hub = downloads.hub()
    try:
        # The Hub's client lists without a time limit, and retries for half a minute. So knock first.
        listing = f"{hub.endpoint}/api/datasets/{HUB_DATASET}/tree/main"
        httpx2.get(listing, timeout=downloads.TIMEOUT, follow_redirects=True).raise_for_status()
        tree = hub.list_repo_tree(HUB_DATASET, repo_type="dataset", recursive=True, token=False)
        files = {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}
    except Exception as error:
        raise downloads.explained(error) from error
    paths = tuple(
        downloads.download(
            hf_hub_url(HUB_DATASET, file.path, repo_type="dataset", endpoint=hub.endpoint),
            f"hub-{digest(file.path, file.blob_id, length=12)}{Path(file.path).suffix}",
            ("sha256", file.lfs.sha256) if file.lfs else None,
        )
        for file in (files[name] for name in _table_among(sorted(files)))
    )
    write_atomic(downloads.folder() / "hub.json", json.dumps([path.name for path in paths]))
    return TableFiles(paths, from_authors=True)


def _table_among(names: list[str]) -> list[str]:
    """The one TSV file, or else the Parquet shards."""
    tables = [name for name in names if name.endswith(".tsv")]
    tables = [name for name in tables if name.endswith(FILE_NAME)] or tables
    if len(tables) == 1:
        return tables
    if shards := [name for name in names if name.endswith(".parquet")]:
        return [name for name in shards if "test" in name] or shards
    raise DownloadError(f"it has no single TSV or Parquet table among {names[:8]}")
