"""From a model's replies, a reward model's file or its function to labels and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from leaderboard import llm
from leaderboard.crebench.alignment import align
from leaderboard.crebench.dataset import Dataset, Unreachable
from leaderboard.crebench.labelling.questions import combined, first_readable, mirrored
from leaderboard.crebench.labelling.stored import (
    Labelling,
    LabellingInfo,
    LabellingSummary,
    Method,
    OrderEffects,
    PairLabels,
    write_labels,
)
from leaderboard.crebench.pairs import (
    ALL,
    SIDES,
    Answers,
    Choice,
    Dimension,
    Objects,
    Pair,
    PairSelection,
    Subset,
    image_names,
)
from leaderboard.crebench.predictions import Scorer, read_predictions, scorers_answers
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.jobs import Listing, Owner, Record, Replies, Store, Work, usage
from leaderboard.jobs.replies import every_record, same_model, served_names
from leaderboard.names import checked_name
from leaderboard.stats import grouped
from leaderboard.stats.linked import linked_share
from leaderboard.tables import Tabular
from leaderboard.text import listed

_NARROW = "Their pairs count as independent, so intervals may be too narrow."
_QUOTED = 160

# A pair with its answers as given: with A first, and with B first.
_Read = tuple[Pair, Answers, Answers]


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


@dataclass(frozen=True)
class AskedPairs:
    """`keys` has two for each of the `pairs`: with A first, and with B first. `checksums` go by image."""

    dataset: Dataset
    selection: PairSelection
    pairs: tuple[Pair, ...]
    keys: tuple[tuple[str, str], ...]
    checksums: Mapping[str, str]


def derive(
    asked: AskedPairs, work: Work, stored: Replies, stopped: str | None
) -> tuple[LabellingSummary, list[PairLabels]]:
    """A pair has a label once both of its orders can be read."""
    replies = work.log.counted(stored)
    answers = {key: first_readable(replies.get(key, []))[1] for key in work.requests}
    read: list[_Read] = []
    labels = []
    for pair, keys in zip(asked.pairs, asked.keys, strict=True):
        a_first, b_first = (answers[key] for key in keys)
        choices: Answers = {}
        if a_first and b_first:
            read.append((pair, a_first, b_first))
            choices = combined(a_first, b_first)
        labels.append(PairLabels(pair.object, pair.index, choices, keys))
    open_keys = [key for key, given in answers.items() if not given]
    failed = [replies[key][-1].reply for key in open_keys if key in replies and replies[key][-1].final]
    pending = len(open_keys) - len(failed)

    if asked.selection.subset is Subset.HUMAN:
        identities, notes = identified(asked.dataset, [pair for pair, *_ in read])
    else:
        # There are too many to compare by their pixels.
        identities, notes = dict(asked.checksums), []
    if failed:
        notes.append(_unreadable(failed, len(answers)))
    notes += _server_notes(work.model, list(every_record(replies)))
    summary = replace(
        summarise(asked.selection, asked.pairs, identities, [pair.choices for pair in labels], notes),
        orders={dimension: _order_effects(read, identities, dimension) for dimension in Dimension},
        calls=len(answers),
        pending=pending,
        unreadable=len(failed),
        usage=usage(stored),
        stopped=stopped if pending else None,
    )
    return summary, labels


def _order_effects(read: Sequence[_Read], identities: Mapping[str, str], dimension: Dimension) -> OrderEffects:
    images = [[identities.get(name, name) for name in pair.images] for pair, *_ in read]
    given = [(a_first[dimension], b_first[dimension]) for _, a_first, b_first in read]
    differ = np.array([a_first[dimension] is not mirrored(b_first)[dimension] for _, a_first, b_first in read], float)
    for_first = np.array([both.count(Choice.A) for both in given], float)
    for_either = np.array([sum(choice in SIDES for choice in both) for both in given], float)
    return OrderEffects(linked_share(differ, np.ones(len(read)), images), linked_share(for_first, for_either, images))


def _unreadable(failed: Sequence[llm.Reply], calls: int) -> str:
    note = f"{len(failed):,} of {calls:,} calls gave no reply with all four answers, so their pairs are left out."
    if cut := sum(reply.finish is llm.Finish.CUT_OFF for reply in failed):
        note += f" {cut:,} reached the limit on output tokens."
    text = " ".join(failed[0].text.split())
    return f"{note} One reads: “{text[:_QUOTED]}{'…' if len(text) > _QUOTED else ''}”" if text else note


def _server_notes(model: str, records: Sequence[Record]) -> list[str]:
    notes = []
    if others := [name for name in served_names(records) if not same_model(name, model)]:
        notes.append(f"The model asked for was {model}. The server answered as {listed(others)}.")
    if changes := sorted({change for record in records for change in record.reply.adapted}):
        notes.append(f"The model rejected the usual parameters, so they were adapted: {'; '.join(changes)}.")
    return notes
