"""One judge against others: on the same answers, across their boards, and in a table of models by judges."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from leaderboard.creation.audit.agreement import Agreement, agreement, dual, single
from leaderboard.creation.cases import OVERALL, InputMode, cases_named
from leaderboard.creation.metrics import Metric, difference
from leaderboard.creation.protocol import PAPER_BOARD, Protocol
from leaderboard.creation.published import BASELINE, published_models
from leaderboard.creation.runs.records import Entry, Source
from leaderboard.creation.runs.run import Run, distinct_names
from leaderboard.creation.table import TableKind
from leaderboard.errors import InputError, Remedy
from leaderboard.stats import grouped
from leaderboard.stats.correlation import r_squared, spearman
from leaderboard.stats.intervals import Estimate, as_json
from leaderboard.tables.writing import Heading, TextCell, TextTable, figure_cell
from leaderboard.text import counted, listed, name_key

FEWEST_MODELS = 5
# Differences are tested among this many of the first models.
MOST_COMPARED = 10


@dataclass(frozen=True)
class Against:
    """`shift` is the audited run's Reward minus that of `run`."""

    run: Run
    dual: Agreement
    single: Agreement
    shift: Estimate

    def as_json(self) -> dict[str, object]:
        judge = self.run.info.protocol.judge
        return as_json(run=self.run.id, judge=judge, dual=self.dual, single=self.single, reward_shift=self.shift)


@dataclass(frozen=True)
class SharedModel:
    """`by_name` marks a published row: its answers were never released, so they are not the run's."""

    name: str
    reward: float
    other_reward: float
    by_name: bool

    @property
    def words(self) -> str:
        return f"{self.name} ({self.reward:.2f} here, {self.other_reward:.2f} there)"


@dataclass(frozen=True)
class Across:
    """The models that two boards share, best first."""

    other_board: str
    models: tuple[SharedModel, ...]
    rank_correlation: Estimate = Estimate()
    r_squared: Estimate = Estimate()
    withheld: str | None = None

    @property
    def words(self) -> str:
        count = counted(len(self.models), "model")
        shared = self.withheld or f"The correlations are over {count} shared with the board {self.other_board}."
        named = listed((one.words for one in self.models if one.by_name), limit=30)
        return f"{shared} These are matched by name, so their answers differ: {named}." if named else shared


def same_answers(first: Run, second: Run) -> bool:
    return first.info.answers == second.info.answers


def against_judge(run: Run, other: Run) -> Against:
    if run.id == other.id:
        raise InputError("A run cannot be audited against itself. Name a run of the same answers under another judge.")
    if not same_answers(run, other):
        _check_shared_cases(run, other)
    ours, theirs = run.results().cases, other.results().cases
    return Against(
        other,
        agreement(dual(ours), dual(theirs)),
        agreement(single(ours), single(theirs)),
        difference(ours, theirs, Metric.REWARD),
    )


def _check_shared_cases(run: Run, other: Run) -> None:
    """A cheap preview under a new judge may stand against the full run."""

    def content(entry: Entry) -> list[list[str]]:
        return [text.split() for text in (entry.case.question, entry.case.baseline, entry.answer)]

    ours, theirs = ({entry.index: content(entry) for entry in one.entries()} for one in (run, other))
    shared = ours.keys() & theirs.keys()
    differing = [index for index in shared if ours[index] != theirs[index]]
    if differing or not shared:
        cause = f"have different answers or questions in {cases_named(differing)}" if shared else "share no case"
        raise InputError(
            f"Runs {run.id} and {other.id} {cause}, so they cannot show how their judges differ.",
            Remedy(f"Judge the same answers again: leaderboard rejudge {run.id} --judge MODEL.", "Choose another run."),
        )


def across_boards(ours: Protocol, theirs: Protocol, runs: Sequence[Run]) -> Across:
    """`runs` are those that may be shown, of any board. Each set of answers and each published model counts once."""
    mine, others = _whole(runs, ours), _whole(runs, theirs)
    pairs = [(run, other) for run in mine for other in others if same_answers(run, other)]
    models = [SharedModel(run.info.name, run.reward.value or 0, other.reward.value or 0, False) for run, other in pairs]
    paired = {run.id for pair in pairs for run in pair}
    taken = {_model_key(run.info.name) for pair in pairs for run in pair}
    if PAPER_BOARD in (ours.board, theirs.board):
        unpaired = [run for run in (mine if theirs.board == PAPER_BOARD else others) if run.id not in paired]
        for name, judged, published in _namesakes(unpaired, taken):
            rewards = (judged, published) if theirs.board == PAPER_BOARD else (published, judged)
            models.append(SharedModel(name, *rewards, by_name=True))
    models.sort(key=lambda model: (-model.reward, model.name))
    x, y = [model.reward for model in models], [model.other_reward for model in models]
    if len(models) < FEWEST_MODELS:
        few = f"A correlation needs {FEWEST_MODELS} models that are on both boards, and these share {len(models)}."
        return Across(theirs.board, tuple(models), withheld=few)
    flat = "One board gives all these models the same Reward." if 1 in (len(set(x)), len(set(y))) else None
    return Across(theirs.board, tuple(models), spearman(x, y), r_squared(x, y), flat)


def _whole(runs: Iterable[Run], protocol: Protocol) -> list[Run]:
    """The board's runs whose Reward stands for the whole table: the newest for each set of answers."""
    whole = {
        run.info.answers_digest: run
        for run in sorted(runs, key=lambda run: run.info.created)
        if run.info.protocol.board == protocol.board
        and run.info.cases == run.info.protocol.table.size
        and run.sound
        and not run.info.is_replicate
    }
    return list(whole.values())


def _namesakes(runs: Iterable[Run], taken: set[str]) -> Iterable[tuple[str, float, float]]:
    """A published model's name, the Reward of the run named after it, and its published Reward."""
    named = {
        _model_key(run.info.name): run
        for run in runs
        if run.info.protocol.table.kind is TableKind.OFFICIAL and run.info.input_mode is InputMode.VISION
    }
    for model in published_models():
        name, reward = _model_key(model.name), model.scores[OVERALL].reward.value
        # The baseline's published Reward is 0 by definition, not by any judge's verdict.
        if name in named and name not in taken and reward is not None and model.name != BASELINE:
            yield model.name, named[name].reward.value or 0, reward


def _model_key(name: str) -> str:
    # A public host keeps the published names for the paper's rows, and suggests this ending.
    return name_key(name.casefold().removesuffix("(rerun)"))


@dataclass(frozen=True)
class Panel:
    """`runs` go by judge and then by model. The first judge has every model, best first."""

    runs: Mapping[str, Mapping[str, Run]]

    @property
    def models(self) -> list[str]:
        return list(next(iter(self.runs.values())))

    @property
    def rewards(self) -> dict[str, dict[str, float]]:
        return {judge: {name: run.reward.value or 0.0 for name, run in of.items()} for judge, of in self.runs.items()}

    @property
    def means(self) -> dict[str, float]:
        """Over the judges that scored every model, so that no model gains from a lenient judge of its own."""
        whole = [column for column in self.rewards.values() if len(column) == len(self.models)]
        return {name: fmean(column[name] for column in whole) for name in self.models} if len(whole) > 1 else {}

    @property
    def winners(self) -> dict[str, list[str]]:
        """For each judge that scored two models or more."""
        return {judge: _best(column) for judge, column in self.rewards.items() if len(column) > 1}

    @property
    def winner_changes(self) -> bool | None:
        """Whether a judge's winner is not the first judge's among the same models. None if no other has one."""
        first, *_ = self.rewards.values()
        others = list(self.winners.items())[1:]
        same = [set(best) == set(_best({name: first[name] for name in self.runs[judge]})) for judge, best in others]
        return not all(same) if same else None

    @cached_property
    def leads(self) -> dict[tuple[str, str], bool]:
        """The pairs in which the first judge finds a lead beyond chance, and whether all that scored both do."""
        models = self.models[:MOST_COMPARED] if len(self.runs) > 1 else []
        cases = {of[name].id: of[name].results().cases for of in self.runs.values() for name in models if name in of}

        def ahead(ours: Run, theirs: Run) -> bool:
            interval = difference(cases[ours.id], cases[theirs.id], Metric.REWARD).interval
            return interval is not None and interval[0] > 0

        leads = {}
        for one, other in itertools.combinations(models, 2):
            both = [(column[one], column[other]) for column in self.runs.values() if {one, other} <= column.keys()]
            if len(both) > 1 and ahead(*both[0]):
                leads[one, other] = all(ahead(*pair) for pair in both[1:])
        return leads

    @property
    def sentences(self) -> list[str]:
        if self.winner_changes is None:
            return []
        firsts = "; ".join(f"{judge} puts {listed(best)} first" for judge, best in self.winners.items())
        found = [f"The winner {'changes' if self.winner_changes else 'does not change'} with the judge: {firsts}."]
        if any(len(column) < len(self.models) for column in self.runs.values()):
            found.append("Not every judge scored every model. Each is compared on those that it scored.")
        held, lost = (self._pairs_words(holds) for holds in (True, False))
        found.append(f"Beyond chance under every judge: {held}." if held else "No lead holds under every judge.")
        return found + ([f"Not under every judge: {lost}."] if lost else [])

    def _pairs_words(self, holds: bool) -> str:
        behind = grouped(pair for pair, held in self.leads.items() if held == holds)
        return "; ".join(f"{name} is ahead of {listed(others)}" for name, others in behind.items())

    def table(self) -> TextTable:
        def cells(name: str) -> list[TextCell]:
            found = [figure_cell(of[name].reward, 1) if name in of else TextCell("-") for of in self.runs.values()]
            return [TextCell(name), *found, *([TextCell(f"{means[name]:z.1f}")] if means else [])]

        means = self.means
        headings = [Heading("Model", numeric=False), *(Heading(judge, detailed=True) for judge in self.runs)]
        rows = {name: cells(name) for name in self.models}
        return TextTable(headings + [Heading("Mean")] * bool(means), rows, "Reward under each judge.")

    def as_json(self) -> dict[str, object]:
        return {
            "judges": self.rewards,
            "mean_over_judges": self.means or None,
            "winner_changes": self.winner_changes,
            "leads": [{"ahead": one, "behind": other, "holds": holds} for (one, other), holds in self.leads.items()],
        }


def _best(rewards: Mapping[str, float]) -> list[str]:
    return [name for name, reward in rewards.items() if reward == max(rewards.values())]


def twins(run: Run, known: Iterable[Run]) -> dict[str, Run]:
    """By board, the finished runs of the same answers. One that was judged here goes before a self-reported one."""
    same = (one for one in known if same_answers(one, run) and one.sound and one.info.judging == 1)
    fittest_last = sorted(same, key=lambda one: (one.info.source is Source.JUDGED, one.precedence))
    # Anyone can write a self-reported verdict, so it stands only beside its owner's own runs.
    return {one.board: one for one in fittest_last if one.model or one.info.owner == run.info.owner}


def panel_of(runs: Sequence[Run], known: Sequence[Run]) -> Panel:
    """`runs` are of one board. A judge that has several boards is named with each."""
    names, own = distinct_names(runs), runs[0].board
    columns: dict[str, dict[str, Run]] = {own: {}}
    for run in sorted(runs, key=lambda run: -(run.reward.value or 0)):
        for board, twin in (twins(run, known) | {own: run}).items():
            columns.setdefault(board, {})[names[run.id]] = twin
    judges = {board: next(iter(column.values())).info.protocol.judge for board, column in columns.items()}
    times, order = Counter(judges.values()), sorted(columns, key=lambda board: (board != own, board))
    return Panel({judges[one] if times[judges[one]] == 1 else f"{judges[one]} ({one})": columns[one] for one in order})
