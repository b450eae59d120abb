"""Some runs of one board, with the answers to what a reviewer would ask. It makes no calls."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from leaderboard import llm
from leaderboard.boards.compare import Comparison, compare
from leaderboard.boards.rows import different_judges, run_row
from leaderboard.creation.audit.judges import MOST_COMPARED, Panel, panel_of, twins
from leaderboard.creation.audit.length import LengthControl, baseline_caution, length_ratio
from leaderboard.creation.audit.noise import Noise, noise_of
from leaderboard.creation.cases import OVERALL
from leaderboard.creation.protocol import RECORDED_JUDGE, Protocol
from leaderboard.creation.runs.run import Run, distinct_names
from leaderboard.creation.table import TableKind
from leaderboard.errors import InputError
from leaderboard.jobs import dollars
from leaderboard.settings import VERSION
from leaderboard.stats.intervals import as_json
from leaderboard.tables.writing import Heading, TextCell, TextTable, figure_cell
from leaderboard.text import counted, figure_words, listed, signed

MOST_RUNS = 50


@dataclass(frozen=True)
class Step:
    """A command that would answer an open question. `cost` is in dollars, if it is known."""

    command: str
    calls: int
    cost: float | None

    @property
    def words(self) -> str:
        cost = "at a price that is not known here" if self.cost is None else f"about {dollars(self.cost)}"
        return f"{counted(self.calls, 'call')} to the judge, {cost}. It shows its own estimate and asks first."


@dataclass(frozen=True)
class Finding:
    question: str
    answers: tuple[str, ...]
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Report:
    """`runs` are best first. `noise` goes by the id of each that has replicates."""

    runs: tuple[Run, ...]
    control: LengthControl
    panel: Panel
    noise: Mapping[str, Noise]

    @property
    def protocol(self) -> Protocol:
        return self.runs[0].info.protocol

    @cached_property
    def names(self) -> dict[str, str]:
        return distinct_names(self.runs)

    @property
    def sources(self) -> list[Run]:
        """With the same answers under other judges, and the replicates."""
        judged = [run for column in self.panel.runs.values() for run in column.values()]
        repeated = [run for noise in self.noise.values() for run in noise.runs]
        return list({run.id: run for run in (*judged, *repeated)}.values())

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """The first run against each of the next."""
        return [compare(self.runs[0], other, self.control) for other in self.runs[1:MOST_COMPARED]]

    @property
    def cautions(self) -> list[str]:
        """What any table or figure of these runs must say."""
        found = ["Sample data, which says nothing about real models."] if self.protocol.is_sample else []
        if judges := different_judges(self.runs):
            found.append(f"These runs were judged by {listed(judges)}, so a gap may be the judges’.")
        for run in (run for column in self.panel.runs.values() for run in column.values()):
            if cautions := [one for one in run_row(run).cautions() if not re.fullmatch(r"step \d+", one)]:
                name = self.names.get(run.id) or f"{run.info.name} under {run.info.protocol.judge}"
                found.append(f"{name}: {', '.join(cautions)}.")
        return found

    @cached_property
    def findings(self) -> list[Finding]:
        return [self._lead(), self._length(), self._judges(), self._noise()]

    def _lead(self) -> Finding:
        best = self.runs[0]
        rewards = [figure_words(one.value, one.interval) for one in (best.reward, self.control.reward(best))]
        which = "the highest Reward," if self.comparisons else "a Reward of"
        found = [f"{self.names[best.id]} has {which} {rewards[0]}. With length controlled it is {rewards[1]}."]
        found += [one.sentence for one in self.comparisons[:1]]
        if self.panel.winner_changes:
            found.append("Another judge puts another model first.")
        return Finding("Which is best?" if self.comparisons else "How good is it?", (*found, *self.cautions))

    def _length(self) -> Finding:
        leader, rivals = self.names[self.runs[0].id], [one.second for one in self.comparisons if one.length_caution]
        found = [f"The lead of {leader} over {listed(rivals)} would not survive the control."] if rivals else []
        if self.comparisons and not rivals:
            found = [f"No lead of {leader} is lost to the control for length."]
        found += filter(None, (baseline_caution(run, self.control) for run in self.runs[:MOST_COMPARED]))
        if len(self.runs) > 1:
            best = max(self.runs, key=lambda run: self.control.reward(run).value or 0)
            found.append(f"With length controlled, {self.names[best.id]} comes first.")
        elif not found:
            found = [f"Its answers are {length_ratio(self.runs[0].verdicts):.1f} times as long as the baseline’s."]
        return Finding("Is it just longer?", (*found, self.control.words))

    def _judges(self) -> Finding:
        found = self.panel.sentences or ["This is not known yet: no second judge has scored two of these models."]
        if len(self.runs) == 1:
            rewards = (f"{signed(of[self.panel.models[0]])} by {judge}" for judge, of in self.panel.rewards.items())
            found = [f"Its Reward is {listed(rewards)}." if self.panel.means else "No second judge has scored it yet."]
        others = sorted(list(self.panel.runs.values())[1:], key=len, reverse=True)
        offered = [one.model for one in llm.presets() if not one.retired() and one.model != self.protocol.judge]
        judge = next(iter(others[0].values())).info.protocol.judge if others else next(iter(offered), "JUDGE")
        lacking = [run for run in self.runs if not others or self.names[run.id] not in others[0]]
        steps = [_judging(lacking, judge, "--judge", judge)] if lacking else []
        return Finding("Would another judge agree?", tuple(found), tuple(steps))

    def _noise(self) -> Finding:
        found = [noise.words(self.names[run]) for run, noise in self.noise.items()]
        parts = {run: noise.parts for run, noise in self.noise.items()}
        once = [run for run in self.runs if run.id not in parts or parts[run.id].judge is None]
        steps = []
        if once:
            found.append(f"The judge’s own noise is not known yet for {listed(self.names[run.id] for run in once)}.")
        if judged_here := [run for run in once if run.model]:
            steps.append(_judging(judged_here, self.protocol.judge, "--replicate"))
        single = [run for run in self.runs if run.id not in parts or parts[run.id].sampling is None]
        if drawn := [run for run in single if not run.info.origin or run.info.origin.temperature]:
            names = listed(self.names[run.id] for run in drawn)
            found.append(f"The model’s sampling is not known yet for {names}.")
            steps += [_sampling(drawn[0])] if self.protocol.judge != RECORDED_JUDGE else []
        if len(drawn) < len(single):
            found.append("Answers that were generated at temperature 0 have no sampling to measure.")
        return Finding("Is it noise?", tuple(found), tuple(steps))

    def table(self) -> TextTable:
        def cells(run: Run) -> list[TextCell]:
            score = run.summary.scores[OVERALL]
            figures = [figure_cell(one, 1) for one in (score.reward, self.control.reward(run))]
            others = [TextCell(figure_cell(score.win_rate, 1).text), TextCell(figure_cell(score.vfs).text)]
            return [TextCell(self.names[run.id]), *figures, TextCell(f"{length_ratio(run.verdicts):.2f}"), *others]

        controlled = "Controlled" if self.control.verdicts else "Controlled*"
        headings = [Heading("Model", numeric=False), *(Heading(one, detailed=True) for one in ("Reward", controlled))]
        headings += map(Heading, ("Length", "Win %", "VFS"))
        return TextTable(headings, {self.names[run.id]: cells(run) for run in self.runs}, "Results.")

    def as_json(self) -> dict[str, object]:
        def row(run: Run) -> dict[str, object]:
            return as_json(
                name=self.names[run.id],
                run=run.id,
                **run.summary.scores[OVERALL].as_json(),
                controlled_reward=self.control.reward(run),
                length_ratio=length_ratio(run.verdicts),
                noise=self.noise.get(run.id),
                version=run.info.version or None,
                generated_with=run.info.origin,
            )

        return as_json(
            version=VERSION,
            board=self.protocol.board,
            protocol=self.protocol.words,
            sample=self.protocol.is_sample,
            runs=list(map(row, self.runs)),
            **self.panel.as_json(),
            length_control=self.control,
            comparisons=[{"second": one.second, **one.overall.as_json()} for one in self.comparisons],
            findings=self.findings,
        )


def make_report(chosen: Sequence[Run], control: LengthControl, known: Sequence[Run]) -> Report:
    """On the first run's board, whose `control` this is. `known` are all the runs that it may draw on."""
    runs = list({run.id: run for run in _on_one_board(chosen, known)}.values())
    if len(runs) > MOST_RUNS:
        raise InputError(f"A report takes at most {MOST_RUNS} runs, and this one has {len(runs)}. Choose fewer.")
    runs.sort(key=lambda run: (-(run.reward.value or 0), run.id))
    noise = {run.id: found for run in runs if (found := noise_of(run, known))}
    return Report(tuple(runs), control, panel_of(runs, known), noise)


def _on_one_board(chosen: Sequence[Run], known: Sequence[Run]) -> Iterator[Run]:
    first = chosen[0]
    for run in chosen:
        if not (run.summary.complete and run.scored):
            raise InputError(f"{run.info.name} is unfinished or has no verdict. Finish it, or leave it out.")
        if not (here := run if run.board == first.board else twins(run, known).get(first.board)):
            raise InputError(
                f"{run.info.name} is not on the board of {first.info.name} ({first.board}), so their scores do not "
                f"compare. Leave it out, or have {first.info.protocol.judge} judge it too."
            )
        yield here


def _judging(runs: Sequence[Run], judge: str, *options: str) -> Step:
    """Priced by the tokens that these runs took."""
    calls, preset = sum(run.summary.calls for run in runs), llm.find_preset(judge)
    costs = []
    for run in runs:
        used = run.summary.usage
        paid = used.cost if judge == run.info.protocol.judge else None
        if paid is None and preset:
            paid = preset.price.cost(used.input_tokens, used.output_tokens)
        if paid is not None and used.input_tokens:
            costs.append(paid / used.replies)
    command = shlex.join(["leaderboard", "rejudge", *(run.id for run in runs), *options])
    return Step(command, calls, calls * sum(costs) / len(costs) if costs else None)


def _sampling(run: Run) -> Step:
    """Two samples and their judging. What the model's own calls cost is not known here."""
    info, origin = run.info, run.info.origin
    model, temperature = (origin.model, f"{origin.temperature:g}") if origin else ("MODEL", "T")
    options = ["--model", model, "--name", f"{info.name} sampled", "--temperature", temperature, "--samples", "2"]
    options += [] if info.protocol.table.kind is TableKind.OFFICIAL else ["--dataset", info.protocol.table.name]
    judging = _judging([run, run], info.protocol.judge)
    command = shlex.join(["leaderboard", "score", *options, "--judge", info.protocol.judge])
    return Step(command, judging.calls, judging.cost)
