"""From a model's replies to its labels and figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from leaderboard import llm
from leaderboard.crebench.dataset import Dataset
from leaderboard.crebench.labelling.grading import identified, summarise
from leaderboard.crebench.labelling.questions import combined, first_readable, mirrored
from leaderboard.crebench.labelling.stored import LabellingSummary, OrderEffects, PairLabels
from leaderboard.crebench.pairs import SIDES, Answers, Choice, Dimension, Pair, PairSelection, Subset
from leaderboard.jobs import Record, Replies, Work, usage
from leaderboard.jobs.records import every_record
from leaderboard.jobs.served import same_model, served_names
from leaderboard.stats.linked import linked_share
from leaderboard.text import listed

_QUOTED = 160

# A pair with its answers as given: with A first, and with B first.
_Read = tuple[Pair, Answers, Answers]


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
