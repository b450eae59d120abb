"""CREBench on the Hugging Face Hub: one revision, one file at a time, and never a long wait."""

import json
import re
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from leaderboard import background, settings
from leaderboard.crebench.cache import Cache, Key
from leaderboard.crebench.pairs import REPO
from leaderboard.crebench.sources import FileFacts, MissingFile, PairSource, Unreachable
from leaderboard.errors import InputError

ANSWER_SECONDS = 4.0
LABEL_SECONDS = 6.0
LISTING_SECONDS = 10.0
IMAGE_SECONDS = 30.0
PAUSE_SECONDS = 30.0
DOWNLOADS = 8

Result = TypeVar("Result")


class Hub(PairSource):
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        # The client reads this setting only when it is imported.
        self._endpoint = (settings.text("HF_ENDPOINT") or "").rstrip("/") or None
        self._revision: str | None = None
        self._pinning = threading.Lock()
        # Labels never queue behind a gallery's images, where they would run out of time.
        self._image_slots = threading.BoundedSemaphore(DOWNLOADS)
        self._other_slots = threading.BoundedSemaphore(DOWNLOADS)
        self._paused_until = 0.0

    @property
    def title(self) -> str:
        return f"{REPO} at revision {self._revision[:8]}" if self._revision else REPO

    def version(self, name: str) -> str:
        """The revision: the newest when first asked, or the last one used if the Hub is out of reach."""
        with self._pinning:
            if self._revision is None:
                key = ("revision", self._endpoint or "")
                try:
                    self._revision = self._ask(self._newest_revision, name, LABEL_SECONDS)
                    self._cache.put(key, self._revision.encode())
                except Unreachable:
                    if not (last := self._cache.get(key)):
                        raise
                    self._revision = last.decode()
            return self._revision

    def read(self, name: str) -> bytes:
        seconds = LABEL_SECONDS if name.endswith(".pkl") else IMAGE_SECONDS
        content = self._cache.fetch(self._key(name), lambda: self._ask_or_nothing(self._download, name, seconds))
        if not content:
            raise MissingFile(f"{name} is not in {self.title}.")
        return content

    def facts(self, names: list[str]) -> dict[str, FileFacts]:
        listed: dict[str, Any] = {}
        for folder, name in {name.rpartition("/")[0]: name for name in names}.items():
            ask = partial(self._ask_or_nothing, self._list, folder, LISTING_SECONDS)
            listed |= json.loads(self._cache.fetch((self.version(name), folder, "files"), ask) or "{}")
        return {name: FileFacts(*listed[name]) for name in names if name in listed}

    def held(self, name: str) -> bool:
        return self._cache.has(self._key(name))

    def damaged(self, name: str, cause: str) -> InputError:
        self._cache.drop(self._key(name))
        return InputError(f"{cause} The download may have been damaged, and was thrown away. Try again.")

    def retry(self) -> None:
        super().retry()
        self._paused_until = 0.0

    def _key(self, name: str) -> Key:
        return self.version(name), name, "original"

    def _newest_revision(self, name: str) -> str:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        url = hf_hub_url(REPO, name, repo_type="dataset", endpoint=self._endpoint)
        revision = get_hf_file_metadata(url, timeout=ANSWER_SECONDS, endpoint=self._endpoint).commit_hash
        if not revision or not re.fullmatch("[0-9a-f]{40}", revision):
            raise ValueError("the answer names no revision")
        return revision

    def _download(self, name: str) -> bytes:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils.tqdm import tqdm

        # The client's own cache only grows, so the file passes through a scratch folder into ours.
        with tempfile.TemporaryDirectory() as folder:
            path = hf_hub_download(
                REPO,
                name,
                repo_type="dataset",
                revision=self._revision,
                endpoint=self._endpoint,
                local_dir=folder,
                etag_timeout=ANSWER_SECONDS,
                force_download=True,  # Otherwise the client retries a dead server for minutes.
                tqdm_class=cast(Any, partial(tqdm, disable=True)),
            )
            # In the cache, no bytes would stand for a file that the revision lacks.
            if not (content := Path(path).read_bytes()):
                raise ValueError("the download is empty")
            return content

    def _list(self, folder: str) -> bytes:
        from huggingface_hub import HfApi, RepoFile

        entries = HfApi(self._endpoint).list_repo_tree(REPO, folder, revision=self._revision, repo_type="dataset")
        files = (entry for entry in entries if isinstance(entry, RepoFile))
        return json.dumps({f.path: (f.lfs.sha256 if f.lfs else f.blob_id, f.size) for f in files}).encode()

    def _ask_or_nothing(self, call: Callable[[str], bytes], name: str, seconds: float) -> bytes:
        """A revision never gains a file, so that one is absent is worth caching too."""
        try:
            return self._ask(call, name, seconds)
        except MissingFile:
            return b""

    def _ask(self, call: Callable[[str], Result], name: str, seconds: float) -> Result:
        if settings.offline():
            cause = " here" if settings.public() else " by LEADERBOARD_OFFLINE or HF_HUB_OFFLINE"
            raise self._unreachable(f"downloads are switched off{cause}")
        if self.trouble and time.monotonic() < self._paused_until:
            raise Unreachable(self.trouble)
        # Imported before the clock starts, which on a busy machine would count it against the Hub.
        import huggingface_hub.errors
        import huggingface_hub.hf_api

        slots = self._image_slots if name.endswith(".png") else self._other_slots
        if not slots.acquire(timeout=seconds):
            raise self._unreachable("other downloads are still waiting for it")
        answer = background.start(call, name)
        answer.add_done_callback(lambda _: slots.release())
        try:
            result = answer.result(seconds)
        except huggingface_hub.errors.RemoteEntryNotFoundError as error:
            raise MissingFile(f"{name} is not in {self.title}.") from error
        except Exception as error:  # The client lets its transports' many error types through.
            status = _status(error)
            if status in (None, 429):
                # Every other request would wait as long to learn the same.
                self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise self._unreachable(f"it answered HTTP {status}" if status else "no usable answer came") from error
        self.trouble = None
        return result

    def _unreachable(self, reason: str) -> Unreachable:
        self.trouble = f"The Hugging Face Hub is out of reach: {reason}."
        return Unreachable(self.trouble)


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error, which the client may have wrapped."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _status(error.__cause__)
