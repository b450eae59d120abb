"""Boards: the runs of one protocol, and the rows that a view of them shows."""

import difflib
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from leaderboard import settings
from leaderboard.boards.query import Query, Sort
from leaderboard.boards.rows import (
    REFERENCE,
    Row,
    different_judges,
    filter_rows,
    published_rows,
    ranked,
    run_row,
    sort_rows,
)
from leaderboard.boards.states import BoardStates, Closure, board_states
from leaderboard.creation.audit.length import LengthControl
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OVERALL, in_order
from leaderboard.creation.metrics import Metric
from leaderboard.creation.protocol import PAPER, PAPER_BOARD, Protocol
from leaderboard.creation.runs.run import OTHER_JUDGE, Run
from leaderboard.creation.table import TableKind
from leaderboard.errors import InputError
from leaderboard.jobs import Store
from leaderboard.llm import find_preset, judge_name
from leaderboard.stats import grouped
from leaderboard.text import listed, name_key, quoted

_UNFILTERED = Query()
_NO_TASKS = ". Only scored runs have task scores, and this board has none"


@dataclass(frozen=True)
class Board:
    """`runs` have a row each. `steps` are all the runs that have a step, of which a training's last has the row."""

    protocol: Protocol
    runs: tuple[Run, ...] = ()
    closed: Closure | None = None
    steps: tuple[Run, ...] = ()
    _rankings: dict[tuple[str, Metric, bool], list[Row]] = field(default_factory=dict, init=False, compare=False)

    @property
    def id(self) -> str:
        return self.protocol.board

    @property
    def takes_reference(self) -> bool:
        """Whether the published rows may be shown beside it. A sample never stands beside real results."""
        return self.id != PAPER_BOARD and not self.protocol.is_sample

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """With "overall" first."""
        if self.protocol.table.kind is not TableKind.CUSTOM:
            return tuple(CATEGORY_NAMES)
        return tuple(in_order([OVERALL, *(name for run in self.runs for name in run.summary.scores)]))

    @cached_property
    def tasks(self) -> list[str]:
        """Those that any run has cases of."""
        return list(dict.fromkeys(task for run in self.runs for task in run.task_scores))

    @cached_property
    def control(self) -> LengthControl:
        """Fitted on the rows' runs, so that no unlisted or hidden run moves a figure, and a training counts once."""
        return LengthControl.of(run for run in self.runs if run.id not in self.judged_by_another)

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know about the ranks as a whole."""
        judges = different_judges(run for run in self.runs if not run.unranked)
        sentence = f"This judge’s name was served by {listed(judges)}. Only the runs of one of them are ranked."
        found = [f"{sentence} Score the others with each model’s own name as the judge."] if judges else []
        if (preset := find_preset(self.protocol.judge)) and preset.open:
            found.append(f"Nobody has compared the verdicts of {preset.model} with people’s on this benchmark.")
        return found

    @cached_property
    def judged_by_another(self) -> set[str]:
        """The ids of the runs for which the judge's name stood for another model than for the rest.

        The model of that name has the board, or else the one that answered first, so a newcomer displaces nobody.
        """
        kept: dict[tuple[str, ...], Run] = {}
        runs = [run for run in self.runs if not run.unranked]
        for run in sorted(runs, key=lambda run: (bool(run.summary.served), run.info.created)):
            if run.summary.served not in kept and not different_judges([*kept.values(), run]):
                kept[run.summary.served] = run
        return {run.id for run in runs if run.summary.served not in kept}

    def training(self, run: Run) -> list[Run]:
        """The finished steps that share the run's name and cases, or else the run alone."""
        name = run.info.slot, run.info.name, run.info.cases
        steps = (one for one in self.steps if (one.info.slot, one.info.name, one.info.cases) == name and one.sound)
        return list({one.info.listing.step: one for one in (*steps, run)}.values())

    def shows_published(self, query: Query) -> bool:
        """The paper has no task scores, so a task's board holds runs alone."""
        return not query.is_task and (self.id == PAPER_BOARD or (query.reference and self.takes_reference))

    def shows_controlled(self, query: Query) -> bool:
        """The table of all categories has room for that column only when it is sorted by it."""
        return query.sort is Sort.CONTROLLED or (bool(self.runs) and query.category != ALL)

    def rows(self, query: Query = _UNFILTERED) -> list[Row]:
        return sort_rows(filter_rows(self.all_rows(query), query), query)

    def all_rows(self, query: Query = _UNFILTERED) -> list[Row]:
        """Ranked, but neither filtered nor sorted. Each ranking is kept, apart from the tasks', which are too many."""
        key = query.scope, query.metric, self.shows_published(query)
        if key in self._rankings:
            return self._rankings[key]
        rows = [self._row(run, query) for run in self.runs]
        if query.is_task:
            return ranked([row for row in rows if query.scope in row.scores], query.scope, query.metric)
        for row in published_rows() if self.shows_published(query) else ():
            # The paper gives a length only for all cases together.
            tokens = row.tokens if query.scope == OVERALL else None
            rows.append(replace(row, tokens=tokens, unranked=None if self.id == PAPER_BOARD else REFERENCE))
        return self._rankings.setdefault(key, ranked(rows, query.scope, query.metric))

    def _row(self, run: Run, query: Query) -> Row:
        row = run_row(run, self.control.reward(run, query.scope), tasks=query.is_task)
        tokens = row.tokens if query.scope == OVERALL else run.tokens(query.scope)
        return replace(row, tokens=tokens, unranked=OTHER_JUDGE if run.id in self.judged_by_another else row.unranked)

    def columns(self, query: Query) -> dict[str, list[Metric]]:
        """The metrics to show in each category. The table of all categories has no column that no row could fill."""
        if query.category != ALL:
            return {query.category: list(Metric)}
        rows = self.all_rows(query)

        def wanted(category: str, metric: Metric) -> bool:
            is_ranked = (category, metric) == (query.scope, query.metric)
            return is_ranked or any(row.score(category).of(metric).value is not None for row in rows)

        columns = {name: [metric for metric in query.metrics if wanted(name, metric)] for name in self.categories}
        return {name: metrics for name, metrics in columns.items() if metrics}


def boards(runs: Iterable[Run], *, public: bool, states: BoardStates | None = None) -> dict[str, Board]:
    """The paper's board, then the others. A run gives way to a better or newer one of the same owner and name."""
    states = states or BoardStates()
    shown = sorted((run for run in runs if run.is_listed(public)), key=lambda run: run.precedence)
    members = grouped((run.board, run) for run in {(run.info.slot, run.info.name): run for run in shown}.values())
    steps = grouped((run.board, run) for run in shown if run.info.listing.step is not None)
    protocols = {name: found[0].info.protocol for name, found in members.items()} | dict(states.protocols)
    protocols[PAPER_BOARD] = PAPER
    names = sorted(protocols, key=lambda name: (name != PAPER_BOARD, protocols[name].is_sample, name))
    return {
        name: Board(protocols[name], tuple(members.get(name, ())), states.closed.get(name), tuple(steps.get(name, ())))
        for name in names
    }


# Ranking takes longer than the rest of a view, so the latest boards are kept, with what they were made of.
_latest: dict[bool, tuple[list[Run], BoardStates | None, dict[str, Board]]] = {}


def stored_boards(store: Store, *, public: bool | None = None) -> dict[str, Board]:
    """The boards of the home folder. Unless `public` says otherwise, under the rules that the settings give."""
    public = settings.public() if public is None else public
    runs, states = [run for run in store.all(Run) if run.is_listed(public)], board_states(store)
    # The store gives the very same run until its files change.
    earlier_runs, earlier_states, known = _latest.get(public, ([], None, {}))
    if list(map(id, runs)) != list(map(id, earlier_runs)) or states != earlier_states:
        known = boards(runs, public=public, states=states)
        _latest[public] = runs, states, known
    return known


def control_for(known: Mapping[str, Board], run: Run) -> LengthControl:
    """That of the run's board, whether or not the run is on it."""
    return known[run.board].control if run.board in known else LengthControl()


def pick(known: Mapping[str, Board], wanted: str) -> Board:
    """A board by its id, by its judge, or by the name or id of a run on it. A name on several boards is refused."""
    found = _boards_named(known, wanted)
    if len(found) == 1:
        return found[0]
    choices = "".join(f"\n  {easy_name(known, one.id)}  ({one.protocol.words})" for one in found or known.values())
    cause = f"“{wanted[:60]}” could be several boards" if found else f"There is no board “{wanted[:60]}”"
    raise InputError(f"{cause}. Pass one of these:{choices}")


def easy_name(known: Mapping[str, Board], board: str) -> str:
    """What to type in a shell to mean the board of that id alone. A hash is the last resort."""
    names = []
    if board in known and not board.isalpha():
        names = [known[board].protocol.judge, *(run.info.name for run in known[board].runs[:1])]
    alone = (name for name in names if [one.id for one in _boards_named(known, name)] == [board])
    return shlex.quote(next(alone, board))


def _boards_named(known: Mapping[str, Board], wanted: str) -> list[Board]:
    if wanted in known:
        return [known[wanted]]
    return [
        board
        for board in known.values()
        if _meant(judge_name(wanted), [board.protocol.judge])
        or _meant(wanted, [name for run in board.runs for name in (run.info.name, run.id)])
    ]


def query_from(
    category: str,
    sort: str,
    board: Board,
    *,
    reference: bool = False,
    models: Sequence[str] = (),
    metrics: Sequence[str] = (),
) -> Query:
    """The view that a command's or a function's arguments ask for. Tasks and models are those of the `board`."""
    models = [models] if isinstance(models, str) else models
    if reference and board.protocol.is_sample:
        raise InputError("A sample is never shown beside real results. Ask for it without the reference rows.")
    if unknown := [name for name in metrics if name.lower() not in set(Metric)]:
        raise InputError(f"There is no metric “{unknown[0][:40]}”. Pass one of {', '.join(Metric)}.")
    shown = tuple(dict.fromkeys(Metric(name.lower()) for name in metrics)) or tuple(Metric)
    sort = sort.lower() or (Metric.REWARD if Metric.REWARD in shown else shown[0]).value
    if sort not in set(Sort):
        raise InputError(f"A board cannot be sorted by “{sort[:40]}”. Pass one of {', '.join(Sort)}.")
    query = Query(
        _category(board, category), Sort(sort), reference=reference, metrics=shown, categories=board.categories
    )
    if metrics and query.category != ALL:
        raise InputError("Metrics are chosen for the table of all categories. Pass “all” as the category.")
    if query.metric not in shown:
        raise InputError(f"The table cannot be sorted by {sort} without showing it. Add it to the metrics.")
    return replace(query, ticked=tuple(found for name in models for found in _ids(board, query, name)))


def _category(board: Board, wanted: str) -> str:
    categories = [*board.categories, ALL]
    # Listing the tasks reads every run's results, so it comes last.
    if found := _meant(wanted, categories) or _meant(wanted, board.tasks):
        return found[0]
    tasks = f", or a task such as {_nearest(wanted, board.tasks)}" if board.tasks else _NO_TASKS
    raise InputError(f"There is no category or task “{wanted[:60]}” here. Pass one of {', '.join(categories)}{tasks}.")


def _ids(board: Board, query: Query, wanted: str) -> list[str]:
    """The rows that a name or a run's id means. One model's runs with different inputs share their name."""
    rows = board.all_rows(query)
    names = [row.model for row in rows]
    meant = _meant(wanted, names)
    if found := [row.id for row in rows if row.id == wanted or row.model in meant]:
        return found
    missing = f"No row of the board “{board.id}” is named {quoted(wanted)}."
    if board.takes_reference and not query.is_task and _meant(wanted, [row.model for row in published_rows()]):
        raise InputError(f"{missing} That is a published model: ask for the reference rows too.")
    advice = f", or a name such as {_nearest(wanted, names)}" if names else ""
    raise InputError(f"{missing} Pass another board{advice}.")


def _meant(wanted: str, names: Sequence[str]) -> list[str]:
    """The name itself, or else those that differ from it only in case and punctuation."""
    key = name_key(wanted)
    return [wanted] if wanted in names else [name for name in names if key and name_key(name) == key]


def _nearest(wanted: str, names: Iterable[str]) -> str:
    known = {name_key(name): name for name in names}
    return listed((known[key] for key in difflib.get_close_matches(name_key(wanted[:200]), known, cutoff=0)), last="or")


def stored_control(store: Store, run: Run) -> LengthControl:
    return control_for(stored_boards(store), run)


def as_on_board(store: Store, run: Run, *, public: bool | None = None) -> Run:
    return _as_on(stored_boards(store, public=public), run) if run.summary.served else run


def stored_runs(store: Store, *, public: bool | None = None) -> list[Run]:
    """Newest first, each as it is on its board."""
    known = stored_boards(store, public=public)
    return [_as_on(known, run) for run in store.all(Run)]


def _as_on(known: Mapping[str, Board], run: Run) -> Run:
    """With what only its board can tell: whether the others had another judge under the same name."""
    board = known.get(run.board)
    return replace(run, outsider=True) if board and run.id in board.judged_by_another else run
