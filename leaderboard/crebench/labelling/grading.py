"""From a model's choices to its figures, and a reward model's file or function to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from leaderboard.crebench.alignment import align
from leaderboard.crebench.dataset import Dataset, Unreachable
from leaderboard.crebench.labelling.stored import (
    Labelling,
    LabellingInfo,
    LabellingSummary,
    Method,
    PairLabels,
    write_labels,
)
from leaderboard.crebench.pairs import ALL, Answers, Objects, Pair, PairSelection, Subset, image_names
from leaderboard.crebench.predictions import read_predictions
from leaderboard.crebench.scorers import Scorer, scorers_answers
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.jobs import Listing, Owner, Store
from leaderboard.names import checked_name
from leaderboard.stats import grouped
from leaderboard.tables import Tabular
from leaderboard.text import listed

_NARROW = "Their pairs count as independent, so intervals may be too narrow."


@dataclass(frozen=True)
class Graded:
    """A reward model's result before it is stored. Until then it has no id and no folder."""

    result: Labelling
    labels: Sequence[PairLabels]

    def keep(self, store: Store, name: str, owner: Owner = Owner()) -> Labelling:
        """The same name and choices give the same result."""
        info, summary, name = self.result.info, self.result.summary, checked_name(name)
        choices = [pair.choices for pair in self.labels]
        result = digest(owner.name, owner.secret, info.method, name, summary.references, choices, length=20)
        folder = store.folder(Labelling, result)
        with store.lock(folder.lock_name):
            write_labels(folder.path, summary, self.labels)
            store.register(folder, replace(info, id=result, listing=Listing(name), owner=owner.name))
        return store.get(Labelling, result)


def grade(model: Tabular | Scorer, dataset: Dataset, objects: Objects = None) -> Graded:
    """A file is checked before anything is downloaded. Its accuracy needs only labels, and its rankings the images."""
    notes: list[str] = []
    if callable(model):
        method, selection = Method.SCORER, PairSelection.named(objects=objects)
        pairs = dataset.select(selection)
        identities = dataset.identify(pairs)
        answers = scorers_answers(model, dataset, pairs, identities)
    else:
        given, notes = read_predictions(model)
        method, selection = Method.UPLOADED, PairSelection.named(objects=objects or given)
        if absent := [object for object in selection.objects if object not in given]:
            raise InputError(f"There are no scores or choices for {listed(absent)}. Choose from {listed(given)}.")
        pairs = dataset.select(selection)
        identities, more = identified(dataset, pairs)
        answers, notes = [given[pair.object][pair.index] for pair in pairs], notes + more
    info = LabellingInfo("", Listing("Your model"), "", method, selection, dataset.title, datetime.now(UTC))
    labels = [PairLabels(pair.object, pair.index, choices) for pair, choices in zip(pairs, answers, strict=True)]
    return Graded(Labelling(Path(), info, summarise(selection, pairs, identities, answers, notes)), labels)


def identified(dataset: Dataset, pairs: Sequence[Pair]) -> tuple[dict[str, str], list[str]]:
    """The identities of as many of the pairs' images as can be had, and what the lack of the others means."""
    try:
        identities = dataset.identify(pairs)
    except Unreachable as error:
        return {}, [f"{error.cause} Rank correlation needs the images, so it is not given. {_NARROW} Try again later."]
    if unread := [name for name in image_names(pairs) if name not in identities]:
        effect = "leaves them out" if identities else "needs them, so it is not given"
        names = listed(unread, limit=2)
        return identities, [f"Missing or unreadable images: {names}. Rank correlation {effect}. {_NARROW}"]
    return identities, []


def summarise(
    selection: PairSelection,
    pairs: Sequence[Pair],
    identities: Mapping[str, str],
    answers: Sequence[Answers],
    notes: Sequence[str],
) -> LabellingSummary:
    figures = align(pairs, identities, answers)
    whole = selection.subset is Subset.HUMAN and not selection.first and identities.keys() >= set(image_names(pairs))
    flat = [name for name, figure in figures[ALL].items() if figure.rank_correlation.value is None]
    if flat and whole and all(answers):
        notes = [*notes, f"Rank correlation is undefined for {listed(flat)}: all the images of an object rank alike."]
    votes = grouped((pair.object, [label.votes for label in pair.labels.values()]) for pair in pairs)
    return LabellingSummary(
        figures=figures,
        raters=align(pairs, identities, None) if whole else {},
        references={object: digest(given, length=12) for object, given in votes.items()},
        labelled=sum(map(bool, answers)),
        warnings=tuple(notes),
    )
