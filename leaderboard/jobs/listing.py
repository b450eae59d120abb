"""Whose a job is, and how it is presented."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Annotated

from leaderboard import settings
from leaderboard.errors import InputError
from leaderboard.names import checked_name, checked_url
from leaderboard.options import Option

UNNAMED = "unnamed"


@dataclass(frozen=True)
class Owner:
    """A public host adds its secret, so that nobody can work out a job's id from its answers."""

    name: str = ""
    secret: str = field(default="", repr=False)


class Weights(StrEnum):
    OPEN = "open"
    PROPRIETARY = "proprietary"


@dataclass(frozen=True)
class Listing:
    """`public` and `approved` matter on a public host alone. A job that `was_public` may return to a closed board."""

    name: Annotated[str, Option("The model’s name on the board.")] = ""
    weights: Annotated[Weights | None, Option("open or proprietary, for the board’s filter.")] = None
    url: Annotated[str, Option("A link to the model.")] = ""
    public: bool = False
    hidden: bool = False
    approved: bool = False
    repeats: Annotated[str, Option("The published model that this run repeats.", "MODEL")] = ""
    was_public: bool = False
    step: Annotated[int | None, Option("The training step. A name’s steps are drawn as one curve.", "N")] = None

    @property
    def with_step(self) -> str:
        return self.name if self.step is None else f"{self.name} at step {self.step}"

    def checked(self) -> "Listing":
        """As it is stored, from how it was typed."""
        if self.weights and self.weights not in set(Weights):
            raise InputError("The weights must be open or proprietary. Say which.")
        if self.step is not None and not (str(self.step).isdecimal() and int(self.step) < 10**15):
            raise InputError("A step is a whole number, 0 or more. Correct it or leave it out.")
        return replace(
            self,
            step=None if self.step is None else int(self.step),
            name=checked_name(self.name),
            weights=Weights(self.weights) if self.weights else None,
            url=self.url.strip() and checked_url(self.url),
        )

    def updated(self, new: "Listing", owner: str) -> "Listing":
        """After the same job is started again. What was published stays as it is."""
        if self.public:
            return self
        # On one's own machine, starting a withdrawn job again brings it back. On a host, only an admin does.
        hosted = bool(owner) or settings.public()
        return replace(
            self,
            name=new.name,
            weights=new.weights or self.weights,
            url=new.url or self.url,
            repeats=new.repeats or self.repeats,
            hidden=self.hidden and (hosted or new.hidden),
        )
