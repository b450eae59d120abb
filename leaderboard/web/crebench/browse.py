"""The views of the dataset: one pair among those that match a filter, and statistics of the labels."""

import random
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache

from leaderboard import background
from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.labelling.questions import first_readable, mirrored
from leaderboard.crebench.labelling.stored import Labelling, PairLabels
from leaderboard.crebench.pairs import VOTES, Answers, Choice, Dimension, Pair, Subset, image_names
from leaderboard.crebench.votes import VoteSummary, rank_images, summarise
from leaderboard.errors import LeaderboardError
from leaderboard.service import starting
from leaderboard.web.crebench.scene import PairScene
from leaderboard.web.page import Page

_TILES = 12
# How many raters may differ from the commonest vote.
_DISSENTERS = {"unanimous": range(1), "contested": range(1, 5), "close": range(2, 5)}
_PATIENCE_SECONDS = 1.0

# Each object's images being told apart, on behalf of every visitor who asks.
_identifying: dict[tuple[Dataset, str], Future[dict[str, str]]] = {}


@dataclass(frozen=True)
class Filter:
    """Every condition is about one dimension. With overall, `against` means that any other dimension opposes it."""

    dimension: Dimension = Dimension.OVERALL
    winner: str = ""
    agreement: str = ""
    against: bool = False
    disagrees: Mapping[int, Answers] | None = None
    """A model's choices by pair. Only pairs where it differs from a unanimous panel are admitted."""

    @property
    def narrows(self) -> bool:
        return bool(self.winner or self.agreement or self.against or self.disagrees is not None)

    def admits(self, pair: Pair) -> bool:
        label = pair.labels[self.dimension]
        dissenters = len(label.votes) - label.support
        opposing = list(Dimension) if self.dimension is Dimension.OVERALL else [self.dimension]
        chosen = (self.disagrees or {}).get(pair.index, {}).get(self.dimension)
        return (
            self.winner in ("", label.majority)
            and (not self.agreement or dissenters in _DISSENTERS[self.agreement])
            and (not self.against or any(map(pair.opposes_overall, opposing)))
            and (self.disagrees is None or (not dissenters and chosen not in (None, label.majority)))
        )


def pair(scene: PairScene) -> Page:
    link, pairs = scene.visit.link, scene.pairs()
    model, labels = _chosen_model(scene)
    answers = {index: one.choices for index, one in labels.items()}
    wanted = _filter(scene, answers if model else None)
    matches = [pair for pair in pairs if wanted.admits(pair)]
    index = link.number("pair", 0, len(pairs) - 1, matches[0].index if matches else 0)
    if link.asked("page") and matches:
        index = matches[::_TILES][link.number("page", 1, len(matches[::_TILES]), 1) - 1].index
        del link.kept["page"]
    if link.asked("random") and (others := [match.index for match in matches if match.index != index]):
        index = random.choice(others)
    shown = pairs[index] if matches or link.asked("pair") else None
    if shown:
        link.keep("pair", index)
    before = [match for match in matches if match.index < index]
    start = max(min(len(before), len(matches) - 1), 0) // _TILES * _TILES
    return scene.page(
        "pair",
        f"{scene.object}, pair {index}" if shown else "no pair matches",
        description=f"Which of two {scene.object} designs is more creative? See how {pairs[0].labelled_by} voted.",
        private=("pick",),
        indexed=not model or model.is_listed(scene.visit.service.policy.public),
        pair=shown,
        wanted=wanted,
        matches=matches,
        before=before,
        after=[match for match in matches if match.index > index],
        tiles=range(len(matches))[start : start + _TILES],
        guess=link.flag("guess"),
        pick=link.choice("pick", VOTES.values()),
        model=model,
        models=_model_names(scene, model),
        answers=answers,
        replies=_replies(model, labels[index]) if model and index in labels else [],
    )


def _filter(scene: PairScene, answers: Mapping[int, Answers] | None) -> Filter:
    link = scene.visit.link
    winner, agreement = link.choice("winner", Choice), link.choice("agreement", _DISSENTERS)
    if scene.subset is Subset.LVLM:
        # A single rater is never split, and has nobody to agree with.
        winner, agreement = "" if winner == Choice.SPLIT else winner, ""
    link.kept |= {"winner": winner, "agreement": agreement}
    disagrees = answers if link.flag("disagrees") else None
    return Filter(scene.dimension(), winner, agreement, link.flag("against"), disagrees)


def _chosen_model(scene: PairScene) -> tuple[Labelling | None, dict[int, PairLabels]]:
    """The result whose labels stand beside the raters', and those of the scene's object by pair."""
    visit, link = scene.visit, scene.visit.link
    if not link.asked("labels") or scene.dataset.synthetic:
        return None, {}
    try:
        result = visit.service.job(visit.user, Labelling, link.asked("labels").lower())
        own = {index: pair for (object, index), pair in result.labels().items() if object == scene.object}
    except LeaderboardError as error:
        link.notes.append(f"{visit.explain(error)} No model’s labels are shown.")
        link.kept.pop("labels", None)
        return None, {}
    if not own or result.info.selection.subset is not scene.subset:
        link.notes.append(f"{result.info.name} did not label these pairs. It has only: {result.info.selection.words}.")
        return None, {}
    return result, own


def _model_names(scene: PairScene, chosen: Labelling | None) -> dict[str, str]:
    """The results that labelled these pairs, by id. Those of one name also show the start of their id."""
    service = scene.visit.service
    known = [
        *starting.listed_labellings(service),
        *service.jobs_of(scene.visit.user, Labelling),
        *filter(None, [chosen]),
    ]
    names = {
        one.id: one.info.name
        for one in known
        if one.info.selection.subset is scene.subset and scene.object in one.info.selection.objects
    }
    shared = [name for name in names.values() if list(names.values()).count(name) > 1]
    return {result: f"{name} ({result[:6]})" if name in shared else name for result, name in names.items()}


def _replies(model: Labelling, labels: PairLabels) -> list[tuple[bool, str, Answers | None]]:
    """For each order: whether B came first, the model's words, and its answers in the pair's own letters."""
    stored, found = model.log.counted(model.log.stored(labels.keys)), []
    for b_first, key in zip((False, True), labels.keys, strict=False):
        reply, answers = first_readable(stored.get(key, []))
        if reply:
            found.append((b_first, reply.text, mirrored(answers) if answers and b_first else answers))
    return found


def statistics(scene: PairScene) -> Page:
    dataset, pairs, dimension = scene.dataset, scene.pairs(), scene.dimension()
    found, faults = dataset.objects(scene.subset)
    notes = [f"Left out: {name}. {scene.visit.explain(error)}" for name, error in faults.items()]
    identities: dict[str, str] | None = {}
    try:
        identities = _identities(dataset, scene.object) if scene.subset is Subset.HUMAN else {}
    except LeaderboardError as error:
        notes.append(f"The images cannot be ranked. {scene.visit.explain(error)}")
    return scene.page(
        "statistics",
        "statistics",
        description="How CREBench’s votes fall, how far its raters agree, and which images they prefer.",
        poll=identities is None,
        notes=notes,
        objects=list(found),
        summaries={
            scene.object.title(): _summaries(dataset, scene.subset, scene.object),
            "All objects": _summaries(dataset, scene.subset, *found),
        },
        dimension=dimension,
        standings=None if identities is None else rank_images(pairs, identities, dimension),
        unread=[name for name in image_names(pairs) if name not in (identities or {})],
    )


@cache
def _summaries(dataset: Dataset, subset: Subset, *objects: str) -> dict[Dimension, VoteSummary]:
    pairs = [pair for object in objects for pair in dataset.pairs(subset, object)]
    return {dimension: summarise(pairs, dimension) for dimension in Dimension}


def _identities(dataset: Dataset, object: str) -> dict[str, str] | None:
    """None while the images are still being read. The dataset remembers them, so the next visit is quick."""
    key = dataset, object
    job = _identifying.get(key) or background.start(dataset.identify, dataset.pairs(Subset.HUMAN, object))
    _identifying[key] = job
    if not wait([job], _PATIENCE_SECONDS).done:
        return None
    _identifying.pop(key, None)
    return job.result()
