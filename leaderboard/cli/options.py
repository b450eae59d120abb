"""Turns each declared `Option` into a flag, and has those that several commands share."""

import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import typer

from leaderboard.creation.runs.options import DATASET
from leaderboard.options import option_of, spread

Dataset = Annotated[str | None, DATASET]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run’s name, its id or the start of its id.")]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    call = spread(command, _as_typed)
    parameters = [_as_flag(one) for one in inspect.signature(call).parameters.values()]
    vars(call)["__signature__"] = inspect.Signature(parameters)
    call.__annotations__ = {one.name: one.annotation for one in parameters}
    return call


def _as_typed(parameter: inspect.Parameter) -> inspect.Parameter | None:
    """One of the library's options, with a type that can be typed. The options' own class checks the text."""
    option = option_of(parameter)
    if option is None or not option.flag:
        return None
    declared = parameter.annotation.__origin__
    kind: Any = next((one for one in (bool, int, float) if one in (declared, *typing.get_args(declared))), str)
    return parameter.replace(annotation=Annotated[kind | None if parameter.default is None else kind, option])


def _as_flag(parameter: inspect.Parameter) -> inspect.Parameter:
    if not (option := option_of(parameter)):
        return parameter
    flag = typer.Option(flag_name(parameter.name), help=option.help, metavar=option.metavar or parameter.name.upper())
    return parameter.replace(annotation=Annotated[parameter.annotation.__origin__, flag])


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")
