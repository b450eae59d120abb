"""Downloads that are checked and survive interruption, and the words for one that fails."""

import hashlib
import ssl
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from leaderboard import settings
from leaderboard.errors import LeaderboardError
from leaderboard.steps import report_step

if TYPE_CHECKING:
    from huggingface_hub import HfApi

TIMEOUT = (4.0, 15.0, 15.0, 15.0)
"""Seconds to connect, to read, to write and to get a connection, as httpx takes them."""


class DownloadError(LeaderboardError):
    """The message is a clause, for a sentence that names the source. `status` is the HTTP status, if one came."""

    def __init__(self, clause: str, status: int | None = None) -> None:
        super().__init__(clause)
        self.status = status


class CertificateError(DownloadError):
    """Verification stays on: a table from an unknown sender would decide every score."""


def folder() -> Path:
    return settings.cache() / "downloads"


def mirror() -> str | None:
    """The Hub's address, if it is not the usual one. The Hub's client reads this setting only when it is imported."""
    return (settings.text("HF_ENDPOINT") or "").rstrip("/") or None


def hub() -> "HfApi":
    from huggingface_hub import HfApi

    return HfApi(mirror())


def require_network() -> None:
    if settings.offline():
        cause = "here" if settings.public() else "by LEADERBOARD_OFFLINE or HF_HUB_OFFLINE"
        raise DownloadError(f"downloads are switched off {cause}")


def checksum(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def download(url: str, name: str, expected: tuple[str, str] | None) -> Path:
    """Fetch `url` into the cache once. `expected` is an algorithm and the file's checksum by it."""
    from filelock import FileLock

    def sound(path: Path) -> bool:
        return path.exists() and (not expected or checksum(path, expected[0]) == expected[1])

    target, part = folder() / name, folder() / f"{name}.part"
    if sound(target):
        return target
    require_network()
    with FileLock(folder() / f"{name}.lock"):
        if sound(target):
            return target
        part.touch()
        _complete(url, part)
        if not sound(part):
            part.unlink()
            raise DownloadError("its file does not have the known checksum")
        return part.replace(target)


def _complete(url: str, part: Path) -> None:
    """Add the rest to `part`. Each attempt that gets further earns another."""
    import httpx2

    while True:
        start = part.stat().st_size
        headers = {"Accept-Encoding": "identity", "Range": f"bytes={start}-"}
        try:
            with httpx2.stream("GET", url, headers=headers, timeout=TIMEOUT, follow_redirects=True) as response:
                if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    return
                length = int(response.raise_for_status().headers.get("Content-Length", 0))
                with part.open("ab" if response.status_code == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
                    total = file.tell() + length
                    for chunk in response.iter_bytes():
                        file.write(chunk)
                        report_step("Downloading", file.tell() / total if length else None)
                return
        except Exception as error:
            if part.stat().st_size <= start:
                raise explained(error) from error


def explained(error: BaseException) -> DownloadError:
    """Why a request failed. Clients and proxies let many types of error through, and wrap one in another."""
    import httpx2

    causes = [error]
    while cause := causes[-1].__cause__ or causes[-1].__context__:
        causes.append(cause)
    for cause in causes:
        if isinstance(cause, DownloadError):
            return cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return CertificateError(f"its certificate could not be verified: {cause.verify_message}")
        if isinstance(response := getattr(cause, "response", None), httpx2.Response):
            return DownloadError(f"it answered HTTP {response.status_code}", response.status_code)
        if isinstance(cause, httpx2.TimeoutException | TimeoutError):
            return DownloadError("it did not answer in time")
    if any("proxy" in str(cause).lower() for cause in causes):
        return DownloadError("the proxy cannot be used")
    if any(isinstance(cause, httpx2.ConnectError) for cause in causes):
        return DownloadError("no connection could be made")
    return DownloadError(getattr(error, "strerror", None) or "no usable answer came")
