"""Images, labels, templates and results as files. A request picks from fixed lists, so it can never name a path."""

import functools
import io
import zipfile

from PIL import Image
from starlette.responses import Response

from leaderboard import pictures
from leaderboard.crebench.copies import shared_dataset
from leaderboard.crebench.dataset import Dataset, Unreachable
from leaderboard.crebench.labelling.results import label_files, labels_csv, report_of
from leaderboard.crebench.labelling.stored import Labelling
from leaderboard.crebench.pairs import OBJECTS, PairSelection, Subset, image_name, require
from leaderboard.crebench.predictions import KINDS, template
from leaderboard.crebench.votes import COLUMNS, vote_rows
from leaderboard.errors import LeaderboardError
from leaderboard.tables import csv_text
from leaderboard.tables.writing import json_text
from leaderboard.web.crebench.scene import SAMPLE
from leaderboard.web.downloads import LargeAttachment, attachment
from leaderboard.web.page import render
from leaderboard.web.visit import Visit

_EDGES = {"thumbnail": 256, "view": 768}


def _dataset(visit: Visit) -> Dataset:
    return SAMPLE if visit.link.flag("sample") else shared_dataset()


def _image(visit: Visit, size: str) -> Response:
    link, dataset, size = visit.link, _dataset(visit), require(size, [*_EDGES, "original"], "size")
    subset, object = require(link.asked("subset"), Subset, "subset"), require(link.asked("object"), OBJECTS, "object")
    name = image_name(subset, object, link.number("pair", 0, subset.pairs - 1, 0), link.number("side", 0, 1, 0))
    headers = {"Cache-Control": "public, max-age=3600", "X-Content-Type-Options": "nosniff"}
    try:
        if size == "original":
            return Response(dataset.image_file(name).read_bytes(), headers=headers, media_type="image/png")
        content = _reduced(dataset, name, _EDGES[size], dataset.file(name).stat().st_mtime_ns)
        return Response(content, headers=headers, media_type="image/webp")
    except (LeaderboardError, OSError) as error:
        # Browsers draw an image whatever its status, so the gap explains itself. Its link leads to the whole reason.
        if size == "original":
            raise
        picture = render("crebench/no_image.svg", unreachable=isinstance(error, Unreachable))
        return Response(picture, 404, {"Cache-Control": "no-store"}, "image/svg+xml")


@functools.lru_cache(512)
def _reduced(dataset: Dataset, name: str, edge: int, modified: int) -> bytes:
    image, file = pictures.as_seen(dataset.image(name)), io.BytesIO()
    image.thumbnail((edge, edge), Image.Resampling.LANCZOS)
    image.save(file, "WEBP", quality=85, method=2)
    return file.getvalue()


def _votes(visit: Visit, kind: str) -> Response:
    dataset, selection = _dataset(visit), PairSelection.named(visit.link.asked("subset"), visit.link.asked("objects"))
    name = f"{'synthetic_sample' if dataset.synthetic else 'crebench'}_{selection.subset}.csv"
    return attachment(csv_text(COLUMNS, vote_rows(dataset.select(selection))), name)


def _template(visit: Visit, kind: str) -> Response:
    wanted = require(visit.link.asked("of"), KINDS, "template")
    return attachment(template(wanted), f"crebench_{wanted}_template.csv")


def _result(visit: Visit, kind: str) -> Response:
    result = visit.service.job(visit.user, Labelling, visit.link.asked("result"))
    kind = require(kind, ["csv", "json", "zip"], "kind of file")
    name = f"crebench_labels_{result.id}.{kind}"
    if kind == "csv":
        return attachment(labels_csv(result), name)
    if kind == "json":
        return attachment(json_text(report_of(result, for_owner=visit.owns(result)).as_dict()), name)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in label_files(result).items():
            archive.writestr(path, content)
    return LargeAttachment(lambda: [file.getvalue()], name)


BY_NAME = {
    "crebench-image": _image,
    "crebench-votes": _votes,
    "crebench-template": _template,
    "crebench-result": _result,
}
