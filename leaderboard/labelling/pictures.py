"""The images as a model is sent them."""

import io
from pathlib import Path

from PIL import Image

from leaderboard import settings
from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.sources import FileFacts
from leaderboard.files import digest, write_atomic
from leaderboard.labelling.questions import IMAGE_EDGE

_QUALITY = 90


def picture_path(facts: FileFacts) -> Path:
    """Known before the download, so that a job can be planned and priced without one."""
    return settings.cache() / "crebench-sent" / digest(facts.checksum, IMAGE_EDGE)


def prepare_picture(dataset: Dataset, name: str, path: Path) -> None:
    """A large image becomes a JPEG. One that is small enough loses nothing."""
    image, file = dataset.rgb(name), io.BytesIO()
    if max(image.size) > IMAGE_EDGE:
        image.thumbnail((IMAGE_EDGE, IMAGE_EDGE), Image.Resampling.LANCZOS)
        image.save(file, "JPEG", quality=_QUALITY)
    else:
        image.save(file, "PNG")
    write_atomic(path, file.getvalue())
