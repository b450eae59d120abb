"""A whole audit, as the command line and the page both show it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leaderboard.creation.audit.agreement import People, Ratings, against_people, paper_rows
from leaderboard.creation.audit.habits import Habits, habits
from leaderboard.creation.audit.judges import Across, Against, Panel, across_boards, against_judge, panel_of, twins
from leaderboard.creation.audit.length import LengthControl, baseline_caution
from leaderboard.creation.audit.noise import Noise, noise_of
from leaderboard.creation.cases import cases_named
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.protocol import PAPER, RECORDED_JUDGE
from leaderboard.creation.runs.run import Run
from leaderboard.stats.intervals import Estimate, as_json


@dataclass(frozen=True)
class Audit:
    run: Run
    people: People
    against: Against | None
    across: Across | None
    habits: Habits
    control: LengthControl
    panel: Panel
    noise: Noise | None
    notes: tuple[str, ...]

    @property
    def controlled(self) -> Estimate:
        return self.control.reward(self.run)

    @property
    def findings(self) -> list[str]:
        """What to read first."""
        noise = self.noise.words(self.run.info.name) if self.noise else ""
        return list(filter(None, [*self.panel.sentences, baseline_caution(self.run, self.control), noise]))

    def as_json(self) -> dict[str, object]:
        """What `leaderboard audit --json` prints."""
        protocol, people = self.run.info.protocol, self.people
        withheld = "The run is unfinished or has no verdict." if self.controlled.value is None else None
        return as_json(
            run=self.run.id,
            judge=protocol.judge,
            sample=protocol.is_sample,
            warnings=self.notes,
            dual=people.dual,
            single=people.single,
            raters=[as_json(rater=one.name, rated=one.rated, **vars(one.with_others)) for one in people.raters],
            paper=paper_rows(),
            against=self.against,
            boards=self.across,
            itself=self.habits,
            reward=self.run.reward,
            length_controlled=as_json(reward=self.controlled, **self.control.as_json(), withheld=withheld),
            **self.panel.as_json(),
            noise=self.noise,
            findings=self.findings,
        )


def audit_run(
    run: Run,
    ratings: Ratings,
    other: Run | None,
    listed: Sequence[Run],
    own: Sequence[Run],
    control: LengthControl,
    notes: Sequence[str],
) -> Audit:
    """`listed` are the runs on the boards, and `own` the user's. `notes` say where the ratings came from."""
    results = run.results().cases
    known = [*listed, *own, *filter(None, [other])]
    rivals = [one for one in listed if one.board == run.board and one.sound and one.content != run.content]
    judged_again = [one for one in rivals if one.info.cases == run.info.cases and len(twins(one, known)) > 1]
    return Audit(
        run=run,
        people=against_people(results, ratings),
        against=against_judge(run, other) if other else None,
        across=_across(run, other, listed),
        habits=habits(run, results),
        control=control,
        panel=panel_of([run, *judged_again] if run.sound else [run], known if run.sound else []),
        noise=noise_of(run, known),
        notes=(*_run_notes(run, other), *notes, *_rating_notes(run, results, ratings)),
    )


def _across(run: Run, other: Run | None, listed: Sequence[Run]) -> Across | None:
    ours, theirs = run.info.protocol, other.info.protocol if other else PAPER
    if ours.board == theirs.board:
        return None
    across = across_boards(ours, theirs, [*listed, run, other] if other else [*listed, run])
    # Once the paper's judge has retired, its published rows are all that is left to compare with.
    return across if other or across.models else None


def _run_notes(run: Run, other: Run | None) -> Iterator[str]:
    runs = [run, other] if other else [run]
    if any(one.info.protocol.judge == RECORDED_JUDGE for one in runs):
        yield (
            "This shows how an audit looks and measures no judge: the sample’s replies are recorded and "
            "model-labelled, and its two orders were not judged independently."
        )
    elif run.info.protocol.is_sample:
        yield "These are the sample’s few made-up cases, which say little about a judge on Creation-MMBench."
    for one in runs:
        if not one.summary.complete:
            yield f"Run {one.id} is incomplete, so these figures may move."
    if other:
        ours, theirs = run.info.protocol, other.info.protocol
        if ours.judge == theirs.judge:
            yield f"Both runs were judged by {ours.judge}, so this compares the judge with itself."
        if ours.prompts_digest != theirs.prompts_digest:
            yield "The two runs’ prompts differ, which is part of any difference between them."
        if ours.both_orders != theirs.both_orders:
            yield "One run has one order and the other both, so the shift includes any preference for a position."
        if run.info.cases != other.info.cases:
            yield "The two runs cover different cases. They are compared on those that they share."


def _rating_notes(run: Run, results: Sequence[CaseResult], ratings: Ratings) -> Iterator[str]:
    indexes = {index for given in ratings.values() for index in given}
    rated = [result for result in results if result.index in indexes]
    if unanswered := [result.index for result in rated if not result.answered]:
        yield f"The judge never saw the unanswered {cases_named(unanswered)}, so it is not compared with people there."
    if unread := [result.index for result in rated if None in result.verdicts]:
        yield f"A verdict is missing in {cases_named(unread)}. Dual figures need both orders, single ones the first."
    if rated and not run.info.protocol.both_orders:
        yield "This run was judged in one order, so it has no dual figures."
