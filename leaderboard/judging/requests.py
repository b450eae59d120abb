"""The calls that judging some answers needs."""

import functools
from collections.abc import Iterable

from leaderboard import llm
from leaderboard.calls import CallOptions, Work
from leaderboard.calls.shelf import Shelf
from leaderboard.creation import images
from leaderboard.creation.cases import Case
from leaderboard.creation.prompts import Order, Prompts, Question
from leaderboard.files import digest
from leaderboard.store.derive import readable
from leaderboard.store.protocol import Protocol
from leaderboard.store.records import Call, Entry


def entry_of(case: Case, answer: str, prompts: Prompts, protocol: Protocol) -> Entry:
    """An answer with the keys of its calls. An empty one has none."""

    def call(question: Question, order: Order) -> Call:
        text = prompts.fill(case, answer, question, order)
        return Call(question, order, digest(protocol.judge, text, _images(case, question), protocol.image_size))

    questions = [Question.PREFERENCE] if case.factuality_criteria is None else list(Question)
    calls = tuple(call(question, order) for question in questions for order in protocol.orders if answer)
    return Entry(case.index, case, answer, calls)


def work_of(entries: Iterable[Entry], prompts: Prompts, protocol: Protocol, options: CallOptions, shelf: Shelf) -> Work:
    requests, questions = {}, {}
    for entry in entries:
        for call in entry.calls:
            # The requests' text would be most of a run's memory, so each is written out when it is sent.
            text = functools.partial(prompts.fill, entry.case, entry.answer, call.question, call.order)
            shown = tuple(map(images.prepared, _images(entry.case, call.question)))
            requests[call.key] = llm.Request(call.key, text, shown)
            questions[call.key] = call.question
    return Work(protocol.judge, options, shelf, requests, lambda key, reply: readable(questions[key], reply))


def _images(case: Case, question: Question) -> tuple[str, ...]:
    return case.images if question is Question.PREFERENCE else ()
