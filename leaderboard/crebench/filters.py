"""Choosing pairs by what their labels say."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from leaderboard.crebench.pairs import Choice, Dimension, Label, Pair


class Consensus(StrEnum):
    UNANIMOUS = "unanimous"
    CONTESTED = "contested"
    CLOSE = "close"

    def describes(self, label: Label) -> bool:
        """Contested is anything short of unanimous. Close means that at least two raters differ from the rest."""
        dissent = len(label.votes) - label.support
        return {Consensus.UNANIMOUS: dissent == 0, Consensus.CONTESTED: dissent > 0, Consensus.CLOSE: dissent > 1}[self]


@dataclass(frozen=True)
class Filter:
    """Every condition is about one dimension. With overall, `against` means that any other dimension opposes it."""

    dimension: Dimension = Dimension.OVERALL
    winner: Choice | None = None
    agreement: Consensus | None = None
    against: bool = False
    dissent: Mapping[int, Choice] | None = None
    """A model's choices by pair. Only pairs where it differs from a unanimous panel are admitted."""

    @property
    def narrows(self) -> bool:
        return bool(self.winner or self.agreement or self.against or self.dissent is not None)

    def admits(self, pair: Pair) -> bool:
        label = pair.labels[self.dimension]
        opposing = list(Dimension) if self.dimension is Dimension.OVERALL else [self.dimension]
        return (
            (self.winner is None or label.majority is self.winner)
            and (self.agreement is None or self.agreement.describes(label))
            and (not self.against or any(map(pair.opposes_overall, opposing)))
            and (self.dissent is None or _dissents(self.dissent.get(pair.index), label))
        )


def _dissents(choice: Choice | None, label: Label) -> bool:
    return Consensus.UNANIMOUS.describes(label) and choice not in (None, label.majority)
