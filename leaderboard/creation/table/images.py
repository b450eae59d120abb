"""A case's images on disk. An image's id is in request keys and board ids, so it stands for one picture for ever.

The paper converted images with `convert("RGB")`, and the id of that picture is the digest of the original's bytes.
Where that is not what a person sees, the corrected picture has an id of its own.
"""

import contextlib
import hashlib
import io
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from leaderboard import settings
from leaderboard.files import digest, write_atomic

if TYPE_CHECKING:
    from PIL.Image import Image

# With `detail: low` GPT-4o sees 512 px, so anything larger only costs upload time.
IMAGE_SIZE = 512
_QUALITY = 80  # VLMEvalKit sends 75.
_FULL_SIZE_QUALITY = 95
_PALE = 200


def prepared(image_id: str) -> Path:
    """The reduced JPEG that a judge is sent. One of the sample's is made again if the cache has lost it."""
    path = settings.cache() / f"images/{image_id}.jpg"
    if (original := _bundled().get(image_id)) and not path.exists():
        with contextlib.suppress(OSError):
            write_atomic(path, _reduced_jpeg(_open(original.read_bytes())))
    return path


def full_size(image_id: str) -> Path:
    """The full-size JPEG that a model under test is sent."""
    return settings.cache() / f"images-full/{image_id}.jpg"


def is_right(image_id: str) -> bool:
    """Whether the picture is known to be what a person sees. Only its original can tell, so `prepare` notes it."""
    return _right_mark(image_id).exists()


def right_id(paper_id: str) -> str:
    """For an image that has been prepared."""
    return paper_id if is_right(paper_id) else _corrected_id(paper_id)


def paper_id_of(right_id: str) -> str:
    return _right_mark(right_id).read_text() if is_right(right_id) else right_id


def prepare(original: bytes, *, keep_full_size: bool) -> str:
    """Stores the paper's picture, and the corrected one if it differs. Returns the id of the paper's.

    Raises ValueError if it is no image.
    """
    from PIL.Image import DecompressionBombError

    def store(path: Path, content: Callable[[], bytes]) -> None:
        if not path.exists():
            write_atomic(path, content())

    paper_id = _digest(original)
    try:
        store(prepared(paper_id), lambda: _reduced_jpeg(_open(original)))
        if keep_full_size:
            store(full_size(paper_id), lambda: original if _is_bare_jpeg(original) else _full_jpeg(_open(original)))
        if not is_right(paper_id) and (corrected := _corrected(_open(original))):
            store(prepared(_corrected_id(paper_id)), lambda: _reduced_jpeg(corrected))
            if keep_full_size:
                store(full_size(_corrected_id(paper_id)), lambda: _full_jpeg(corrected))
            store(_right_mark(_corrected_id(paper_id)), paper_id.encode)
        else:
            store(_right_mark(paper_id), paper_id.encode)
    except (OSError, SyntaxError, DecompressionBombError) as error:
        # An error of the disk has a number, and is not the image's fault.
        if getattr(error, "errno", None):
            raise
        raise ValueError("not an image") from error
    return paper_id


def _digest(original: bytes) -> str:
    return hashlib.sha256(original).hexdigest()[:32]


def _corrected_id(paper_id: str) -> str:
    return digest(paper_id, "corrected", length=32)


def _right_mark(image_id: str) -> Path:
    return settings.cache() / f"images-right/{image_id}"


@cache
def _bundled() -> dict[str, Path]:
    return {_digest(path.read_bytes()): path for path in (settings.DATA / "sample" / "images").iterdir()}


def _open(original: bytes) -> "Image":
    from PIL import Image

    return Image.open(io.BytesIO(original))


def _corrected(image: "Image") -> "Image | None":
    """None if the paper's conversion gives the same pixels."""
    from leaderboard import pictures

    if not (image.has_transparency_data or pictures.is_turned_or_deep(image)):
        return None
    seen = pictures.opaque(image)
    # Pale ink would vanish on white.
    if not any(seen.convert("L").histogram()[:_PALE]):
        seen = pictures.opaque(image, "black")
    papers = image.convert("RGB")
    return None if (seen.size, seen.tobytes()) == (papers.size, papers.tobytes()) else seen


def _is_bare_jpeg(original: bytes) -> bool:
    image = _open(original)
    return image.format == "JPEG" and image.mode == "RGB" and not image.getexif()


def _reduced_jpeg(image: "Image") -> bytes:
    from PIL.Image import Resampling

    scale = min(1, IMAGE_SIZE / max(image.size))
    # JPEG decodes several times faster at a half, quarter or eighth of its size.
    image.draft("RGB", (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
    reduced = image.convert("RGB")
    reduced.thumbnail((IMAGE_SIZE, IMAGE_SIZE), Resampling.HAMMING)  # As sharp as bicubic here, and quicker.
    return _jpeg(reduced, _QUALITY)


def _full_jpeg(image: "Image") -> bytes:
    return _jpeg(image.convert("RGB"), _FULL_SIZE_QUALITY)


def _jpeg(image: "Image", quality: int) -> bytes:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return file.getvalue()
