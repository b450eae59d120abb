"""Where the official table comes from, and downloads that survive interruption."""

import contextlib
import hashlib
import json
import re
import ssl
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from leaderboard import settings
from leaderboard.errors import InputError, LeaderboardError, Remedy
from leaderboard.files import digest, write_atomic

if TYPE_CHECKING:
    import httpx2

FILE_NAME = "Creation_MMBench.tsv"
OFFICIAL_URL = f"https://opencompass.openxlab.space/utils/VLMEval/{FILE_NAME}"
OFFICIAL_MD5 = "870c0332a9c6a169d0ac9b8574c245fe"
HUB_DATASET = "opencompass/Creation-MMBench"
_IDLE_ATTEMPTS = 2
_CONNECT_SECONDS = 4
_SILENT_SECONDS = 15
_RETRY_SECONDS = 3600

OnProgress = Callable[[str, float | None], None]


class DownloadError(LeaderboardError):
    """One source failed. The message is a clause, for a sentence that lists all that were tried."""


class CertificateError(DownloadError):
    """Verification stays on: a table from an unknown sender would decide every score."""


# When and how OpenCompass last failed in this process, for each cache folder.
_origin_failures: dict[Path, tuple[float, str]] = {}


@dataclass(frozen=True)
class TableFiles:
    files: tuple[Path, ...]
    from_authors: bool = False

    @property
    def name(self) -> str:
        return HUB_DATASET if self.from_authors else self.files[0].name


def given(path: Path) -> TableFiles:
    """A table's file, or a folder that holds it or its Parquet shards."""
    if path.is_file():
        return TableFiles((path,))
    if (path / FILE_NAME).is_file():
        return TableFiles((path / FILE_NAME,))
    if shards := sorted(path.rglob("*.parquet")):
        numbered = re.search(r"-of-([0-9]+)", shards[0].name)
        if numbered and len(shards) < int(numbered[1]):
            raise InputError(f"{path} holds {len(shards)} of the table’s {int(numbered[1])} shards. Get the others.")
        return TableFiles(tuple(shards))
    check = "Check the path, or leave it out to download the table."
    raise InputError(f"There is no benchmark table at {path}.", Remedy(check, check, "Tell whoever runs this page."))


def at_hand() -> TableFiles | None:
    """The official table if it needs no download."""
    for folder in (settings.path("LMUData"), Path("~/LMUData").expanduser()):
        if folder and (folder / FILE_NAME).is_file():
            return TableFiles((folder / FILE_NAME,))
    # Once used, the Hub's copy comes first. Its images are encoded otherwise, so a change would pay for calls again.
    with contextlib.suppress(OSError, ValueError):
        files = tuple(_downloads() / name for name in json.loads((_downloads() / "hub.json").read_bytes()))
        if files and all(file.is_file() for file in files):
            return TableFiles(files, from_authors=True)
    return _downloaded_origin()


def official(on_progress: OnProgress) -> TableFiles:
    if source := at_hand():
        return source
    failures: dict[str, DownloadError] = {}
    for name, fetch in (("OpenCompass", _from_opencompass), ("the Hugging Face Hub", _from_hub)):
        try:
            return fetch(on_progress)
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


def origin(on_progress: OnProgress, *, may_download: bool) -> TableFiles:
    """OpenCompass's table. A process tries it at most once an hour, so that a dead host does not slow every check."""
    if source := _downloaded_origin():
        return source
    failed_at, failure = _origin_failures.get(_downloads(), (None, "it was not asked"))
    if not may_download or (failed_at is not None and time.monotonic() - failed_at < _RETRY_SECONDS):
        raise DownloadError(failure)
    return _from_opencompass(on_progress)


def _downloads() -> Path:
    return settings.cache() / "downloads"


def _downloaded_origin() -> TableFiles | None:
    path = _downloads() / FILE_NAME
    return TableFiles((path,)) if path.is_file() else None


def _from_opencompass(on_progress: OnProgress) -> TableFiles:
    try:
        return TableFiles((download(OFFICIAL_URL, FILE_NAME, ("md5", OFFICIAL_MD5), on_progress),))
    except DownloadError as error:
        _origin_failures[_downloads()] = time.monotonic(), str(error)
        raise


def _from_hub(on_progress: OnProgress) -> TableFiles:
    import httpx2
    import huggingface_hub as hub

    _require_network()
    api = hub.HfApi((settings.text("HF_ENDPOINT") or "").rstrip("/") or None, token=False)
    try:
        # The Hub's client lists without a time limit, and retries for half a minute. So knock first.
        with _response(f"{api.endpoint}/api/datasets/{HUB_DATASET}/tree/main", 0):
            pass
        tree = api.list_repo_tree(HUB_DATASET, repo_type="dataset", recursive=True)
        files = sorted((entry for entry in tree if isinstance(entry, hub.RepoFile)), key=lambda file: file.path)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
        _raise_if_certificate(error)
        raise DownloadError("it is out of reach") from error
    except (ValueError, LookupError, TypeError) as error:
        raise DownloadError("its answer is not a list of files") from error
    tables = [file for file in files if file.path.endswith(".tsv")]
    tables = [file for file in tables if file.path.endswith(FILE_NAME)] or tables
    if len(tables) != 1:
        shards = [file for file in files if file.path.endswith(".parquet")]
        tables = [file for file in shards if "test" in file.path] or shards
    if not tables:
        raise DownloadError(f"it has no single TSV or Parquet table among {[file.path for file in files[:8]]}")
    paths = tuple(
        download(
            hub.hf_hub_url(HUB_DATASET, file.path, repo_type="dataset", endpoint=api.endpoint),
            f"hub-{digest(file.path, file.blob_id, length=12)}{Path(file.path).suffix}",
            ("sha256", file.lfs.sha256) if file.lfs else None,
            on_progress,
        )
        for file in tables
    )
    write_atomic(_downloads() / "hub.json", json.dumps([path.name for path in paths]))
    return TableFiles(paths, from_authors=True)


def checksum(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def _require_network() -> None:
    if settings.offline():
        raise DownloadError("downloads are switched off")


def download(url: str, name: str, expected: tuple[str, str] | None, on_progress: OnProgress) -> Path:
    """Fetch `url` into the cache once, going on from where an earlier attempt stopped."""
    target = _downloads() / name

    def sound(path: Path) -> bool:
        return path.exists() and (not expected or checksum(path, expected[0]) == expected[1])

    if sound(target):
        return target
    _require_network()
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f"{name}.part")
    with FileLock(target.with_name(f"{name}.lock")):
        if sound(target):
            return target
        part.touch()
        _complete(url, part, on_progress)
        if not sound(part):
            part.unlink()
            raise DownloadError("its file does not have the known checksum")
        return part.replace(target)


def _complete(url: str, part: Path, on_progress: OnProgress) -> None:
    import httpx2

    furthest, idle = part.stat().st_size, 0
    while True:
        try:
            with _response(url, part.stat().st_size) as response:
                if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return
                length = int(response.headers.get("Content-Length", 0))
                with part.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                    total = file.tell() + length
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                        on_progress("Downloading the table", file.tell() / total if length else None)
                return
        except httpx2.HTTPError as error:
            _raise_if_certificate(error)
            idle = 0 if part.stat().st_size > furthest else idle + 1
            furthest = max(furthest, part.stat().st_size)
            if idle and isinstance(error, httpx2.TimeoutException):
                raise DownloadError("it did not answer in time") from error
            if idle >= _IDLE_ATTEMPTS:
                raise DownloadError("the connection keeps breaking" if furthest else "it is out of reach") from error


def _raise_if_certificate(error: BaseException) -> None:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise CertificateError(f"its certificate could not be verified: {cause.verify_message}") from error
        cause = cause.__cause__ or cause.__context__


@contextlib.contextmanager
def _response(url: str, start: int) -> Iterator["httpx2.Response"]:
    """The content from byte `start` on, or all of it, or word that there is no more."""
    import httpx2

    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
    try:
        client = httpx2.Client(follow_redirects=True, timeout=httpx2.Timeout(_SILENT_SECONDS, connect=_CONNECT_SECONDS))
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        raise DownloadError("the proxy or certificate settings cannot be used") from error
    with client, client.stream("GET", url, headers=headers) as response:
        if not response.is_success and not (
            start and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
        ):
            raise DownloadError(f"it answered HTTP {response.status_code}")
        yield response
