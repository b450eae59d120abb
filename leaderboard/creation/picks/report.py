"""What a pick found, as the command line, the Python API and the page all tell it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from leaderboard.creation.picks.pick import Pick, PickInfo, PickOutcome
from leaderboard.jobs import Usage, dollars
from leaderboard.stats.intervals import Estimate, as_json
from leaderboard.stats.stopping import Look
from leaderboard.text import counted, listed

CAUTION = "A pick takes no rank. A winner tends to have been lucky on these cases, so report its full run’s Reward."


class Fate(StrEnum):
    WON = "won"
    LEADS = "leads"
    STILL_IN = "still in"
    CLOSE = "not told apart"
    BEHIND = "behind"


@dataclass(frozen=True)
class Candidate:
    """`reward` is over its own `cases`. `gap` is its Reward minus that of whoever led when it was last judged."""

    name: str
    fate: Fate
    cases: int
    reward: Estimate
    gap: Estimate


@dataclass(frozen=True)
class PickResult:
    """`best` has won if the pick is `settled`, and otherwise leads. It is None until a case is judged for all."""

    pick: str
    board: str
    protocol: str
    within: float
    best: str | None
    settled: bool
    sentence: str
    candidates: tuple[Candidate, ...]
    calls: int
    full_calls: int
    usage: Usage
    warnings: tuple[str, ...]

    def as_json(self) -> dict[str, object]:
        return as_json(**vars(self))


def pick_result(pick: Pick) -> PickResult:
    info, outcome = pick.info, pick.summary
    candidates = [_candidate(pick, number) for number in range(len(info.candidates))]
    candidates.sort(key=_place)
    return PickResult(
        pick=info.id,
        board=info.protocol.board,
        protocol=info.protocol.words,
        within=info.within,
        best=candidates[0].name if outcome.looks else None,
        settled=outcome.complete,
        sentence=" ".join(filter(None, [_standing(candidates, info.within), outcome.length_caution, _cost(outcome)])),
        candidates=tuple(candidates),
        calls=outcome.calls,
        full_calls=outcome.full_calls,
        usage=outcome.usage,
        warnings=tuple(pick.own_warnings),
    )


def still_in_words(look: Look, info: PickInfo) -> str:
    """A line of progress. The leader comes first."""
    names = [candidate.name for candidate in info.candidates]
    going_on = sorted(look.still_in, key=lambda number: -look.gaps[number].value)
    words = f"After {look.cases} of {info.cases} cases, still in: {', '.join(names[number] for number in going_on)}."
    if dropped := [names[number] for number in look.gaps if number not in look.still_in]:
        words += f" Dropped: {', '.join(dropped)}."
    return words


def _candidate(pick: Pick, number: int) -> Candidate:
    name, outcome = pick.info.candidates[number].name, pick.summary
    if not outcome.looks:
        return Candidate(name, Fate.STILL_IN, 0, Estimate(), Estimate())
    last = next(look for look in reversed(outcome.looks) if number in look.gaps)
    if number == last.leader:
        fate = Fate.WON if outcome.complete else Fate.LEADS
        return Candidate(name, fate, last.cases, outcome.rewards[number], Estimate())
    gap = last.gaps[number]
    if number in last.still_in:
        fate = Fate.STILL_IN
    elif gap.high < 0 and gap.value < -pick.info.within:
        fate = Fate.BEHIND
    else:
        fate = Fate.CLOSE
    interval = (max(gap.low, -200.0), min(gap.high, 200.0)) if gap.margin else None
    return Candidate(name, fate, last.cases, outcome.rewards[number], Estimate(gap.value, interval))


def _place(candidate: Candidate) -> tuple[bool, bool, float, str]:
    """The leader, those still in, then the rest by their gap: one that left early can be both unsure and far behind."""
    leads = candidate.fate in (Fate.WON, Fate.LEADS)
    return not leads, candidate.fate is not Fate.STILL_IN, -(candidate.gap.value or 0), candidate.name


def _standing(candidates: Sequence[Candidate], within: float) -> str:
    first = candidates[0]

    def those(fate: Fate) -> list[str]:
        return [candidate.name for candidate in candidates if candidate.fate is fate]

    if first.fate is Fate.STILL_IN:
        return "This is not settled: no case has been judged for every candidate yet."
    if first.fate is Fate.LEADS:
        cases, rivals = counted(first.cases, "case"), listed(those(Fate.STILL_IN))
        return f"{first.name} leads after {cases}, but this is not settled: {rivals} could be better."
    place = f"within {counted(within, 'point')} of the best" if within else "the best"
    words = f"{first.name} wins: with 95% confidence, it is {place} that full runs would find."
    if close := those(Fate.CLOSE):
        return f"{words} Judging stopped for {listed(close)}: not clearly better, and perhaps worse."
    return f"{words} {'The other is' if len(candidates) == 2 else 'All the others are'} behind."


def _cost(outcome: PickOutcome) -> str:
    usage, full = outcome.usage, outcome.full_calls
    took = f"It {'took' if outcome.complete else 'has taken'} {counted(outcome.calls, 'call')}"
    if not outcome.calls:
        return f"{took}."
    words = f"{took}, {outcome.calls / full:.0%} of the {full:,} that full runs take"
    if usage.reused:
        words += f" ({usage.reused:,} were already paid for)"
    if usage.cost:
        full_cost = usage.cost / usage.replies * full
        return f"{words}: {dollars(usage.cost)} against about {dollars(full_cost)}."
    return f"{words}."
