"""Images, labels and templates over HTTP. A request picks from fixed lists, so it can never name a path."""

from collections.abc import Iterable

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from leaderboard.crebench.dataset import Dataset, Size
from leaderboard.crebench.pairs import OBJECTS, Option, Subset, find, image_name
from leaderboard.crebench.predictions import PredictionKind, template
from leaderboard.crebench.sources import Unreachable
from leaderboard.crebench.tidy import tidy_csv
from leaderboard.errors import LeaderboardError
from leaderboard.web.page import render


class Downloads:
    def __init__(self, dataset: Dataset, sample: Dataset, *, public: bool) -> None:
        self._dataset = dataset
        self._sample = sample
        self._public = public

    def routes(self) -> list[Route]:
        return [
            Route("/site/crebench/image/{subset}/{object}/{index:int}/{side:int}/{size}", self._image),
            Route("/site/crebench/labels.csv", self._labels),
            Route("/site/crebench/template/{kind}.csv", _template),
        ]

    def _chosen(self, request: Request) -> Dataset:
        return self._sample if request.query_params.get("sample") == "1" else self._dataset

    def _image(self, request: Request) -> Response:
        asked = request.path_params
        subset, object = _one_of(asked["subset"], Subset), _one_of(asked["object"], OBJECTS)
        size = _one_of(asked["size"], Size)
        if asked["index"] >= subset.pairs or asked["side"] > 1:
            raise HTTPException(404)
        try:
            content = self._chosen(request).image(image_name(subset, object, asked["index"], asked["side"]), size)
        except LeaderboardError as error:
            # Browsers draw an image whatever its status, so the gap explains itself.
            picture = render("crebench/no_image.svg", unreachable=isinstance(error, Unreachable))
            return Response(picture, _status(error), {"Cache-Control": "no-store"}, "image/svg+xml")
        headers = {"Cache-Control": "public, max-age=86400", "X-Content-Type-Options": "nosniff"}
        return Response(content, headers=headers, media_type="image/png" if size is Size.ORIGINAL else "image/webp")

    def _labels(self, request: Request) -> Response:
        dataset, subset = self._chosen(request), _one_of(request.query_params.get("subset", "human"), Subset)
        asked = {_one_of(name, OBJECTS) for name in request.query_params.get("object", "").split(",") if name}
        objects = [object for object in OBJECTS if object in asked or not asked]
        try:
            text = tidy_csv(pair for object in objects for pair in dataset.pairs(subset, object))
        except LeaderboardError as error:
            return PlainTextResponse(error.for_page(self._public), _status(error))
        source = "synthetic_sample" if dataset.source.synthetic else "crebench"
        return _csv(text, "_".join([source, subset, *(objects if len(objects) < len(OBJECTS) else [])]))


def _template(request: Request) -> Response:
    kind = _one_of(request.path_params["kind"], PredictionKind)
    return _csv(template(kind), f"crebench_{kind}_template")


def _one_of(text: str, options: Iterable[Option]) -> Option:
    if (option := find(text, options)) is None:
        raise HTTPException(404)
    return option


def _status(error: LeaderboardError) -> int:
    return 503 if isinstance(error, Unreachable) else 404


def _csv(text: str, name: str) -> Response:
    return Response(text, headers={"Content-Disposition": f'attachment; filename="{name}.csv"'}, media_type="text/csv")
