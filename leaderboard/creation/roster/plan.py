"""Generates and scores a roster's models, one after another, so that a limit leaves whole runs behind."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Self

from leaderboard import settings
from leaderboard.creation.cases import InputMode
from leaderboard.creation.generation.generate import answering
from leaderboard.creation.generation.generated import Generated
from leaderboard.creation.generation.plan import GenerationPlan
from leaderboard.creation.roster.members import Member, ModelOptions
from leaderboard.creation.roster.offers import guessed_run, judged_cases, rows_of_model
from leaderboard.creation.roster.stored import Order, Outcome, Outcomes, Roster, RosterInfo
from leaderboard.creation.runs.options import Judged, JudgeOptions, Judging, ScoreOptions, board_notes, choose_judging
from leaderboard.creation.runs.plan import RunPlan, plan_run
from leaderboard.creation.runs.run import Run
from leaderboard.creation.runs.submission import read_submission, table_to_judge
from leaderboard.creation.table import Table
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import digest
from leaderboard.jobs import CallOptions, Controls, Listing, Owner, Plan, Quote, Replies, Store, Usage, codec, dollars
from leaderboard.jobs.loop import holding
from leaderboard.jobs.payer import Payer
from leaderboard.jobs.plan import INTERRUPTED, AnyPlan, run_all
from leaderboard.jobs.quotes import joint_quote
from leaderboard.jobs.replies import every_record
from leaderboard.text import formatted


@dataclass(frozen=True)
class Steps:
    """What one model still needs. `judging` has a plan for each sample, once the answers are there."""

    member: Member
    generating: GenerationPlan
    judging: tuple[RunPlan, ...] = ()

    @property
    def name(self) -> str:
        return self.member.listing.name

    @property
    def unserved(self) -> str:
        """Why the Hub's router cannot give the answers that are missing."""
        work = self.generating.work
        if not (work.route and self.generating.quote.needs_server):
            return ""
        if work.route.problem or work.price or work.options.max_cost is None:
            return work.route.problem
        return f"The router lists no price for {work.model}, so a limit cannot hold. Give its price, or no limit."


@dataclass(frozen=True, kw_only=True)
class RosterPlan(Plan[RosterInfo, Roster]):
    """Its own `work` has the judge and the limit, and no calls. `guess` stands in for a run that has no answers yet.

    `on_run` is given each complete run, and says why it could not be listed, if it could not.
    """

    job_type = Roster

    table: Table
    options: JudgeOptions
    judging: Judging
    owner: Owner
    guess: RunPlan
    steps: tuple[Steps, ...]
    on_run: Callable[[Run], str] = lambda run: ""

    # Before anything is spent.

    @property
    def board(self) -> str:
        return self.info.protocol.board

    @property
    def payers(self) -> list[Payer]:
        return [plan.work.options.payer for plan in self.parts() if plan.quote.pending]

    @cached_property
    def quote(self) -> Quote:
        quote = joint_quote([plan.quote for plan in self.parts()], self.work.options.max_cost)
        if all(steps.judging for steps in self.steps):
            return quote
        return replace(quote, basis=f"{quote.basis} and new answers are as long as the baseline’s")

    def _runs(self, steps: Steps) -> Sequence[RunPlan]:
        return steps.judging or [self.guess] * steps.member.model.samples

    def parts(self) -> Iterator[AnyPlan]:
        for steps in self.steps:
            if not (steps.unserved and len(self.steps) > 1):
                yield steps.generating
                yield from self._runs(steps)

    def facts(self) -> dict[str, str]:
        facts = {"Board": self.info.protocol.words, "Cases": self.guess.facts()["Cases"]}
        for number, steps in enumerate(self.steps, 1):
            work, answers = steps.generating.work, steps.generating.quote
            verdicts = joint_quote([plan.quote for plan in self._runs(steps)], None)
            facts[f"Model {number}" if len(self.steps) > 1 else "Model"] = (
                f"{steps.name} at {work.provider or work.server.host}. "
                f"Answers: {answers.calls_words}, {dollars(answers.cost)}. "
                f"Judging: {verdicts.calls_words}, {dollars(verdicts.cost)}"
            )
        return facts

    @property
    def findings(self) -> list[str]:
        found = super().findings
        for steps in self.steps:
            if steps.unserved:
                found.append(steps.unserved)
            elif steps.generating.quote.pending:
                found += steps.generating.notes
                found += self._row_notes(steps)
        if self.quote.pending and not self.info.order:
            found += board_notes(self.info.protocol)
        return list(dict.fromkeys(found))

    def _row_notes(self, steps: Steps) -> Iterator[str]:
        """The page shows such a row itself, with a link."""
        model = steps.member.model.served_as
        for run in () if self.info.order else rows_of_model(self.store, self.board, model, public=settings.public()):
            reward = formatted(run.reward.value, signed=True)
            yield f"The board has “{run.info.name}” already, with a Reward of {reward}: run {run.id}."

    def check(self) -> None:
        """Among several models, one that the router cannot serve is passed over."""
        if all(steps.unserved for steps in self.steps):
            raise InputError(self.steps[0].unserved)
        for plan in self.parts():
            plan.check()

    def with_options(self, options: CallOptions) -> Self:
        """The options are the judge's."""
        steps = (replace(one, judging=tuple(plan.with_options(options) for plan in one.judging)) for one in self.steps)
        return replace(
            super().with_options(options),
            options=self.options.with_calls(options),
            guess=self.guess.with_options(options),
            steps=tuple(steps),
        )

    def with_model_options(self, options_for: Callable[[GenerationPlan], CallOptions]) -> Self:
        plans = (one.generating.with_options(options_for(one.generating)) for one in self.steps)
        steps = (replace(one, generating=plan) for one, plan in zip(self.steps, plans, strict=True))
        return replace(self, steps=tuple(steps))

    def plan_runs(self, member: Member, generated: Generated) -> tuple[RunPlan, ...]:
        """The answers are read as a file is, so that they get the same checks and the same run as with `score`."""
        if generated.stopped:
            raise LeaderboardError(generated.stopped)
        given = self.options
        reading = given if isinstance(given, ScoreOptions) else ScoreOptions(per_task=given.per_task)
        plans = []
        for sample in range(1, member.model.samples + 1):
            answers = read_submission(generated.records(sample), self.table, reading)
            warnings = (*answers.warnings, *generated.findings)
            answers = replace(answers, warnings=warnings, generated=generated.here)
            plans.append(
                plan_run(self.store, answers, self.table, given, member.listing, self.owner, judging=self.judging)
            )
        return tuple(plans)

    # Carrying it out.

    def write_inputs(self) -> None:
        codec.write(self.work.folder.path / "prompts.json", self.judging.prompts)

    def save(self, stored: Replies, stopped: str | None) -> None:
        self._record({steps.name: Outcome(steps.name) for steps in self.steps})

    def _record(self, done: dict[str, Outcome], doing: str = "") -> None:
        spent = Usage(cost=self.spent([one.run for one in done.values() if one.run]))
        codec.write(self.work.folder.path / Roster.kind.summary, Outcomes(tuple(done.values()), spent, doing))
        self.store.changed()

    def spent(self, runs: Sequence[str]) -> float:
        """What its generations and these runs have cost since it was first started."""
        began = self.info.created.timestamp()
        logs = [steps.generating.work.log for steps in self.steps] + [self.store.folder(Run, run).log for run in runs]
        records = (record for log in logs for record in every_record(log.stored()))
        return math.fsum(record.reply.cost or 0 for record in records if record.at >= began and not record.reused)

    def run(self, controls: Controls | None = None) -> Roster:
        """Until every model has a complete run, starting it again goes on with the answers that it has."""
        controls = controls or Controls(self.work.options.cap())
        self.check()
        with holding(self.store.lock(self.work.folder.lock_name), controls):
            self.create()
            done = {steps.name: Outcome(steps.name) for steps in self.steps}
            try:
                self._run_steps(done, controls)
            finally:
                self._record(done)
            if not any(outcome.stopped for outcome in done.values()):
                for steps in self.steps:
                    steps.generating.work.finish()
        return self.store.get(Roster, self.info.id)

    def only_run(self, done: Roster) -> Run:
        """That of a roster of one model, which may be incomplete."""
        (outcome,) = done.summary.models
        if not outcome.run:
            raise LeaderboardError(f"{outcome.stopped} Nothing was judged yet. The same command resumes.")
        return self.store.get(Run, outcome.run)

    def _run_steps(self, done: dict[str, Outcome], controls: Controls) -> None:
        """A model whose server fails is passed over. A judge that stops ends it all, since every model needs it."""

        def begin(doing: str) -> None:
            self._record(done, doing)
            controls.on_notice(f"{doing}…")

        # A host may pay for the judge, but never for the answers.
        own = replace(controls, budget=controls.limit) if self.work.options.payer.sponsored else controls
        waiting: list[RunPlan] = []
        for number, steps in enumerate(self.steps, 1):
            who = steps.name if len(self.steps) == 1 else f"{steps.name} ({number} of {len(self.steps)})"
            done[steps.name] = Outcome(steps.name, stopped=INTERRUPTED)
            begin(f"Step 1 of 2: {who} is answering")
            try:
                plans = self.plan_runs(steps.member, steps.generating.run(own))
            except LeaderboardError as error:
                done[steps.name] = Outcome(steps.name, stopped=str(error))
                if controls.cancel.is_set():
                    return
                continue
            done[steps.name] = Outcome(steps.name, plans[0].info.id, INTERRUPTED)
            quoted = zip(plans, self._runs(steps), strict=True)
            waiting += [replace(plan, agreed=shown.allowance) for plan, shown in quoted]
            # Batches can each take a day, so they wait side by side.
            if not self.options.calls.batch:
                begin(f"Step 2 of 2: judging {who}")
                if not self._judge(waiting, done, controls):
                    return
                waiting = []
        self._judge(waiting, done, controls)

    def _judge(self, plans: Sequence[RunPlan], done: dict[str, Outcome], controls: Controls) -> bool:
        """Returns whether all of the runs are complete."""
        runs = run_all(plans, controls, batch=self.options.calls.batch)
        for name in dict.fromkeys(plan.info.name for plan in plans):
            own = [run for plan, run in zip(plans, runs, strict=False) if plan.info.name == name]
            if short := next((run for run in own if not run.summary.complete), None):
                done[name] = Outcome(name, own[0].id, short.summary.stopped or "The calls stopped early.")
            else:
                done[name] = Outcome(name, own[0].id, None, self.on_run(own[0]))
        return all(run.summary.complete for run in runs)


def plan_roster(
    store: Store,
    table: Table,
    options: JudgeOptions,
    members: Sequence[Member],
    owner: Owner = Owner(),
    *,
    order: Order | None = None,
    judging: Judging | None = None,
) -> RosterPlan:
    names = tuple(member.listing.name for member in members)
    earlier: list[Judged] = [
        one for one in store.all(Roster) if (one.info.owner, one.info.names) == (owner.name, names)
    ]
    earlier += [run for run in store.all(Run) if run.model and run.info.owner == owner.name and run.info.name in names]
    judging = judging or choose_judging(table.id, options, earlier)
    cases = judged_cases(table, options.per_task)
    command = digest("roster", [case.index for case in cases], table.id.digest)
    questions = (answering(member.model, cases, InputMode.VISION) for member in members)
    generating = [GenerationPlan.of(store, asked, table, command=command, owner=owner) for asked in questions]
    content = [(plan.info.id, sorted(plan.work.requests)) for plan in generating]
    roster_id = digest(owner.name, owner.secret, judging.protocol.board, names, content, length=20)
    title = names[0] if len(names) == 1 else f"{len(names)} models"
    folder = store.folder(Roster, roster_id)
    created = folder.label.created or datetime.now(UTC)
    info = RosterInfo(roster_id, title, owner.name, judging.protocol, created, names, judging.defaults, order)
    guess = guessed_run(store, table, options, judging, owner)
    plan = RosterPlan(
        info=info,
        work=replace(guess.work, folder=folder, requests={}),
        notes=judging.notes,
        table=table,
        options=options,
        judging=judging,
        owner=owner,
        guess=guess,
        steps=tuple(map(Steps, members, generating)),
    )
    plan = replace(plan, steps=tuple(_with_runs(plan, steps) for steps in plan.steps))
    spent = plan.spent([run.info.id for steps in plan.steps for run in steps.judging])
    return replace(plan, work=replace(plan.work, spent_elsewhere=spent))


def plan_model(
    store: Store,
    asked: ModelOptions,
    options: ScoreOptions,
    listing: Listing,
) -> RosterPlan:
    member = asked.member(listing)  # Before the table is downloaded.
    table = table_to_judge(store, options.dataset, options.baseline, full_size=True)
    return plan_roster(store, table, options, [member])


def _with_runs(plan: RosterPlan, steps: Steps) -> Steps:
    if not steps.generating.quote.needs_server:
        with contextlib.suppress(LeaderboardError):  # It is reported when its turn comes.
            return replace(steps, judging=plan.plan_runs(steps.member, steps.generating.stored()))
    return steps
