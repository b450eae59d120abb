"""The calls that judging some answers needs."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from leaderboard import llm
from leaderboard.creation.answers.markers import only_reasoning
from leaderboard.creation.cases import Case
from leaderboard.creation.prompts import Order, Prompts, Question
from leaderboard.creation.protocol import Protocol
from leaderboard.creation.runs.records import Call, Entry
from leaderboard.creation.runs.scoring import readable
from leaderboard.creation.table import SAMPLE, has_images, images, load_table
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest
from leaderboard.jobs import CallOptions, Store, Work
from leaderboard.jobs.folders import JobFolder

NAME_THE_TABLE = Remedy(
    "Name the right one with --dataset or LEADERBOARD_DATASET.",
    "Set LEADERBOARD_DATASET to the right one, and start the page again.",
    "This host no longer has that table. Submit the answers again.",
)


def entry_of(
    case: Case, answer: str, prompts: Prompts, protocol: Protocol, paid: Mapping[str, set[str]], judging: int = 1
) -> Entry:
    """An answer with the keys of its calls. An empty one has none.

    A call keeps the key that it has under another name of the judge, if it was `paid` for by that name. Each further
    `judging` has keys of its own, so that it neither borrows a reply nor lends one.
    """
    extras = [protocol.reasoning_effort] if protocol.reasoning_effort else []
    extras += [f"judging {judging}"] if judging > 1 else []

    def call(question: Question, order: Order) -> Call:
        content = prompts.fill(case, answer, question, order), _images(case, question), protocol.image_size, *extras
        former = (key for name, keys in paid.items() if (key := digest(name, *content)) in keys)
        return Call(question, order, next(former, None) or digest(protocol.judge, *content))

    questions = [Question.PREFERENCE] if case.factuality_criteria is None else list(Question)
    calls = tuple(call(question, order) for question in questions for order in protocol.orders if answer)
    return Entry(case.index, case, answer, calls)


def work_of(
    store: Store,
    folder: JobFolder,
    owner: str,
    entries: Iterable[Entry],
    prompts: Prompts,
    protocol: Protocol,
    options: CallOptions,
) -> Work:
    requests, questions = {}, {}
    for entry in entries:
        pictures = tuple(map(images.prepared, entry.case.images)) if entry.calls else ()
        for call in entry.calls:
            # The requests' text would be most of a run's memory, so each is written out when it is sent.
            text = functools.partial(prompts.fill, entry.case, entry.answer, call.question, call.order)
            shown = pictures if _images(entry.case, call.question) else ()
            requests[call.key] = llm.Request(call.key, text, shown)
            questions[call.key] = call.question
    return Work(
        store,
        folder,
        owner,
        protocol.judge,
        replace(options, reasoning_effort=protocol.reasoning_effort),
        requests,
        lambda key, reply: readable(questions[key], reply),
        only_reasoning=only_reasoning,
    )


def restore_images(protocol: Protocol, cases: Sequence[Case]) -> None:
    """A restart can empty the cache of images. Loading the table fills it again."""
    if has_images(cases):
        return
    load_table(SAMPLE if protocol.is_sample else None, needs_baseline=False)
    if not has_images(cases):
        raise InputError(f"This needs the images of its {protocol.table_words}, which is not loaded.", NAME_THE_TABLE)


def _images(case: Case, question: Question) -> tuple[str, ...]:
    return case.images if question is Question.PREFERENCE else ()
