"""A case's images on disk, named by the digest of the original's bytes."""

import contextlib
import hashlib
import io
from functools import cache
from pathlib import Path

from leaderboard import settings
from leaderboard.files import write_atomic

# With `detail: low` GPT-4o sees 512 px, so anything larger only costs upload time.
IMAGE_SIZE = 512
_QUALITY = 80  # VLMEvalKit sends 75.


def prepared(digest: str) -> Path:
    """The reduced JPEG that a judge is sent. One of the sample's is made again if the cache has lost it."""
    path = settings.cache() / f"images/{digest}.jpg"
    if (original := _bundled().get(digest)) and not path.exists():
        with contextlib.suppress(OSError):
            write_atomic(path, _jpeg(original.read_bytes(), IMAGE_SIZE))
    return path


def full_size(digest: str) -> Path:
    """The full-size JPEG that a model under test is sent."""
    return settings.cache() / "images-full" / f"{digest}.jpg"


def prepare(original: bytes, *, keep_full_size: bool) -> str:
    """Store an image unless it is there already, and return its digest. Raises ValueError if it is no image."""
    digest = _digest(original)
    if not prepared(digest).exists():
        write_atomic(prepared(digest), _jpeg(original, IMAGE_SIZE))
    if keep_full_size and not full_size(digest).exists():
        write_atomic(full_size(digest), _jpeg(original, None))
    return digest


def _digest(original: bytes) -> str:
    return hashlib.sha256(original).hexdigest()[:32]


@cache
def _bundled() -> dict[str, Path]:
    return {_digest(path.read_bytes()): path for path in (settings.DATA / "sample" / "images").iterdir()}


def _jpeg(original: bytes, longest: int | None) -> bytes:
    """Transparency and EXIF rotation are dropped, as they were for the paper's judge and models."""
    from PIL import Image

    try:
        image: Image.Image = Image.open(io.BytesIO(original))
        if longest:
            scale = min(1, longest / max(image.size))
            # JPEG decodes several times faster at a half, quarter or eighth of its size.
            image.draft("RGB", (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
        elif image.format == "JPEG" and image.mode == "RGB" and not image.getexif():
            return original
        image = image.convert("RGB")
        if longest:
            image.thumbnail((longest, longest), Image.Resampling.HAMMING)  # As sharp as bicubic here, and quicker.
        result = io.BytesIO()
        image.save(result, "JPEG", quality=_QUALITY if longest else 95)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("not an image") from error
    return result.getvalue()
