"""A pick before anything is spent, and its waves of calls."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from leaderboard.creation.answers import Answers
from leaderboard.creation.picks.pick import Pick, PickInfo, Race, preference_entries
from leaderboard.creation.picks.report import still_in_words
from leaderboard.creation.prompts import Prompts
from leaderboard.creation.runs.options import ScoreOptions, board_notes, choose_judging
from leaderboard.creation.runs.plan import RunPlan, answers_digest, plan_run, restore_images, work_of
from leaderboard.creation.runs.records import Entry, RunInfo
from leaderboard.creation.runs.submission import check_before_download, read_submission, table_to_judge
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.jobs import (
    INTERRUPTED,
    CallLoop,
    CallOptions,
    Listing,
    Owner,
    Plan,
    Quote,
    Replies,
    Store,
    codec,
    dollars,
    quote,
    usage,
)
from leaderboard.jobs.cache import ReplyCache
from leaderboard.jobs.quotes import Allowance
from leaderboard.names import checked_name
from leaderboard.stats import grouped, stopping
from leaderboard.tables import Tabular
from leaderboard.text import counted, listed

NO_VERDICT = (
    "Most cases of a candidate have no readable verdict. Retry the failed calls (--retry-failed), "
    "or choose another judge."
)
WITHIN = 2.0
MOST_CANDIDATES = 20
# A batch can take a day, so a pick by batches has fewer, larger waves.
_BATCH_GROWTH = 4.0
# What the likely cost assumes, in Reward points: the gap from each candidate to the next, and the scatter of a case.
_LIKELY_SPACING = 2.0
_LIKELY_SPREAD = 30.0

T = TypeVar("T")


@dataclass(frozen=True)
class Forecast:
    """The calls that are left if the next wave settles the pick, if it goes as is usual, and if it takes every case."""

    least: Quote
    likely: Quote
    most: Quote


@dataclass(frozen=True, kw_only=True)
class PickPlan(Plan[PickInfo, Pick]):
    """`entries` are each candidate's, as its full run would have them. `work` has their preference calls."""

    job_type = Pick

    prompts: Prompts
    entries: tuple[tuple[Entry, ...], ...]

    @classmethod
    def of(
        cls,
        store: Store,
        info: PickInfo,
        prompts: Prompts,
        entries: tuple[tuple[Entry, ...], ...],
        options: CallOptions,
    ) -> Self:
        judged = (entry for candidate in preference_entries(entries) for entry in candidate)
        work = work_of(store, store.folder(Pick, info.id), info.owner, judged, prompts, info.protocol, options)
        return cls(info=info, work=work, prompts=prompts, entries=entries)

    @classmethod
    def resume(cls, store: Store, job: Pick, options: CallOptions) -> Self:
        return cls.of(store, job.info, job.prompts(), job.entries(), options)

    @property
    def board(self) -> str:
        return self.info.protocol.board

    @cached_property
    def forecast(self) -> Forecast:
        info, work = self.info, self.work
        race, replies = Race(info, self.entries), ReplyCache(work).with_borrowed(work.requests)
        past: list[str] = []
        while not race.settled:
            keys = race.keys_up_to(race.wave_end)
            pending, _ = work.outstanding(replies, keys)
            if pending or not race.advance(replies):
                break
            past += keys
        if race.settled:
            done = quote(work, past)
            return Forecast(done, done, done)
        usual = stopping.likely_cases(len(race.still_in), info.waves, info.within, _LIKELY_SPACING, _LIKELY_SPREAD)
        # A pick that has come this far unsettled is expected to go on for the usual share of what is left.
        likely = race.judged + round(usual / info.cases * (info.cases - race.judged))
        ends = race.wave_end, max(likely, race.wave_end), info.cases
        return Forecast(*(quote(work, past + race.keys_up_to(end)) for end in ends))

    @cached_property
    def quote(self) -> Quote:
        return self.forecast.most

    @property
    def allowance(self) -> Allowance:
        """Twice the likely cost, or the most that was quoted if that is more."""
        likely, most = self.forecast.likely, self.forecast.most
        return Allowance(len(most.pending), most.cost and max(most.cost, 2 * (likely.cost or 0)))

    @property
    def findings(self) -> list[str]:
        about_judge = board_notes(self.info.protocol) if self.quote.needs_server else ()
        found = [*self.info.warnings, *self.notes, *about_judge, *self.forecast.likely.notes]
        if self.work.options.batch and self.quote.pending:
            found.append(f"Each of up to {len(self.info.waves)} rounds is a batch of its own, which can take 24 hours.")
        return found

    def facts(self) -> dict[str, str]:
        info = self.info
        return {
            "Board": info.protocol.words,
            "Candidates": ", ".join(sorted(candidate.name for candidate in info.candidates)),
            "Cases": f"up to {info.cases} each, until the leader is within {counted(info.within, 'point')} of the best",
        }

    def estimate(self) -> dict[str, str]:
        if not self.quote.pending:
            return self.facts() | {"Calls": "none to make"}
        quotes = {"at least": self.forecast.least, "likely": self.forecast.likely, "at most": self.quote}
        calls = ", ".join(f"{bound} {len(one.pending):,}" for bound, one in quotes.items())
        costs = ", ".join(f"{bound} {dollars(one.cost)}" for bound, one in quotes.items())
        basis = f"{self.quote.basis}; likely if the candidates are {_LIKELY_SPACING:g} points apart"
        cost = self.quote.cost_words if self.quote.cost is None else f"{costs} ({basis})"
        return self.facts() | {"Calls to make": calls, "Estimated cost": cost}

    def write_inputs(self) -> None:
        for candidate, entries in enumerate(self.entries):
            codec.write_lines(self.work.folder.path / f"cases-{candidate}.jsonl", entries)
        codec.write(self.work.folder.path / "prompts.json", self.prompts)

    def ask(self, calls: CallLoop) -> str | None:
        """It always starts at the first wave. Waves that have their replies cost nothing, and end as before."""
        info, race = self.info, Race(self.info, self.entries)
        if self.quote.pending and not calls.controls.replay:
            restore_images(info.protocol, [entry.case for entry in self.entries[0]])
        while not race.settled:
            wave = calls.ask(race.keys_up_to(race.wave_end))
            if not race.advance(calls.replies):
                return wave.stopped or NO_VERDICT
            if wave.made:
                self._write_outcome(race, calls.replies, calls.stored, INTERRUPTED)
                calls.controls.on_notice(still_in_words(race.looks[-1], info))
        return None

    def save(self, stored: Replies, stopped: str | None) -> None:
        race, replies = Race(self.info, self.entries), self.work.log.counted(stored)
        while not race.settled and race.advance(replies):
            pass
        self._write_outcome(race, replies, stored, stopped)

    def _write_outcome(self, race: Race, replies: Replies, stored: Replies, stopped: str | None) -> None:
        codec.write(self.work.folder.path / Pick.kind.summary, race.outcome(replies, usage(stored), stopped))


def checked_candidates(given: Mapping[str, T]) -> dict[str, T]:
    if not 2 <= len(given) <= MOST_CANDIDATES:
        raise InputError(f"A pick takes 2 to {MOST_CANDIDATES} candidates, and this one has {len(given)}.")
    named = {checked_name(str(name), "candidate’s name"): source for name, source in given.items()}
    if len(named) < len(given):
        raise InputError("Two of the candidates’ names differ only in their spaces or accents. Rename one.")
    return named


def named_files(files: Sequence[Path], *, uploaded: bool = False) -> dict[str, Path]:
    """A name is its file's stem. Where stems repeat, it is as much of the path's end as tells the files apart."""
    if not 2 <= len(files) <= MOST_CANDIDATES:
        raise InputError(f"A pick takes 2 to {MOST_CANDIDATES} files of answers, and this one has {len(files)}.")
    if missing := [file for file in files if not file.is_file()]:
        raise InputError(f"There is no file {missing[0]}. Check the path.")
    paths = [file.absolute() for file in files]
    if repeated := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{repeated[0].name} is given twice. Name each file once.")

    def name(path: Path) -> str:
        namesakes = [other for other in paths if other != path and other.stem == path.stem]
        if not namesakes:
            return path.stem
        if uploaded:  # A browser does not say which folder a file came from.
            return f"{path.stem} (file {paths.index(path) + 1})"
        depth = 1
        while any(other.parts[-depth:] == path.parts[-depth:] for other in namesakes):
            depth += 1
        return "/".join(path.parts[-depth:])

    named = {checked_name(name(file.absolute()), f"name that {file.name} gives"): file for file in files}
    if len(named) < len(files):
        raise InputError("Two of the files’ names differ only in their spaces or accents. Rename one.")
    return named


def checked_within(within: float | None) -> float:
    if within is None or not 0 <= within <= 200:
        raise InputError("The margin must be a number of Reward points from 0 to 200. Correct it or leave it out.")
    return abs(float(within))


def plan_pick(
    store: Store,
    files: Sequence[Path] | Mapping[str, Tabular],
    options: ScoreOptions,
    within: float = WITHIN,
    owner: Owner = Owner(),
    *,
    refuse_scored: bool = False,
) -> PickPlan:
    """The same owner, answers, protocol and margin give the same pick, whatever the candidates' names and order."""
    named, within = files if isinstance(files, Mapping) else named_files(files), checked_within(within)
    for file in named.values():
        check_before_download(file, options, refuse_scored=refuse_scored)
    table = table_to_judge(store, options.dataset, options.baseline)
    answers = {name: read_submission(file, table, options, refuse_scored=refuse_scored) for name, file in named.items()}
    judging = choose_judging(table.id, options, _picks_among(store, answers, owner))
    runs = [
        plan_run(store, given, table, options, Listing(name), owner, judging=judging) for name, given in answers.items()
    ]
    runs.sort(key=lambda run: (run.info.id, run.info.name))
    candidates, entries = tuple(run.info for run in runs), tuple(run.entries for run in runs)
    shared = len(preference_entries(entries)[0])
    if not shared:
        raise InputError("No case is answered in all of these files, so they cannot be compared. Check the files.")
    waves = stopping.wave_ends(shared, _BATCH_GROWTH if options.calls.batch else stopping.GROWTH)
    info = PickInfo(
        id=digest("pick", [candidate.id for candidate in candidates], within, waves, length=20),
        name=f"Pick among {listed(sorted(answers), limit=2)}",
        owner=owner.name,
        protocol=candidates[0].protocol,
        created=datetime.now(UTC),
        within=within,
        waves=waves,
        candidates=candidates,
        warnings=tuple(_warnings(sorted(candidates, key=lambda candidate: candidate.name), shared)),
    )
    return replace(PickPlan.of(store, info, judging.prompts, entries, options.calls), notes=judging.notes)


def _picks_among(store: Store, answers: Mapping[str, Answers], owner: Owner) -> list[Pick]:
    wanted = set(map(answers_digest, answers.values()))
    owned = (pick for pick in store.all(Pick) if pick.info.owner == owner.name)
    return [pick for pick in owned if {candidate.answers_digest for candidate in pick.info.candidates} == wanted]


def plan_winner(store: Store, pick: Pick, options: CallOptions) -> RunPlan:
    """The winner's full run. It is the run that scoring its file makes, and reuses the pick's replies."""
    if pick.winner is None:
        raise InputError("This pick has no winner yet. Resume it first.")
    info = replace(pick.info.candidates[pick.winner], created=datetime.now(UTC))
    return RunPlan.of(store, info, pick.prompts(), pick.entries_of(pick.winner), options)


def _warnings(candidates: Sequence[RunInfo], shared: int) -> Iterator[str]:
    size = candidates[0].protocol.table.size
    if shared < size:
        yield f"The pick can use {shared} of the table’s {size} cases, and what it finds holds for those alone."
    for candidate in candidates:
        if candidate.too_many_errors:
            raise InputError(
                f"{candidate.name}: {candidate.error_answers:,} of {candidate.cases:,} answers are error messages, so "
                "it would lose for a fault that is not the model’s. Generate those answers again, or leave it out."
            )
    findings = grouped((finding, one.name) for one in candidates for finding in (*one.warnings, *one.flags))
    for finding, names in findings.items():
        about_all = len(names) == len(candidates)
        yield finding if about_all or finding.startswith(names[0]) else f"{listed(names)}: {finding}"
    for names in grouped((one.answers_digest, one.name) for one in candidates).values():
        if len(names) > 1:
            yield f"{listed(names)} hold the same answers. Check that these are the files you meant."
