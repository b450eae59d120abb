"""Options are declared once, as the fields of a dataclass. The command line and the Python API spread them out."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Option:
    """Marks a field that users may set. Unless it is a `flag`, only Python takes it."""

    help: str
    metavar: str | None = None
    flag: bool = True


def option_of(parameter: inspect.Parameter) -> Option | None:
    marks = getattr(parameter.annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, Option)), None)


def spread(
    function: Callable[..., Result],
    shown_as: Callable[[inspect.Parameter], inspect.Parameter | None] = lambda parameter: parameter,
) -> Callable[..., Result]:
    """The function, with a keyword for each option in place of the parameters whose type is a dataclass.

    `shown_as` adapts an option's parameter to a front end, or leaves it out.
    """
    own = inspect.signature(function).parameters.values()
    groups = {one.name: one.annotation for one in own if is_dataclass(one.annotation)}
    # Groups may share options, and each is then given the value.
    declared = {one.name: one for group in groups.values() for one in _options(group)}
    options = [shown for one in declared.values() if (shown := shown_as(one))]
    signature = inspect.Signature(
        [one for one in own if one.name not in groups] + [one.replace(kind=one.KEYWORD_ONLY) for one in options]
    )

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Result:
        signature.bind(*arguments, **keywords)
        filled = {name: _filled(group, keywords) for name, group in groups.items()}
        return function(*arguments, **filled, **{name: keywords[name] for name in keywords.keys() - declared.keys()})

    vars(call)["__signature__"] = signature
    call.__annotations__ = {one.name: one.annotation for one in signature.parameters.values()}
    return call


def _options(group: Any) -> list[inspect.Parameter]:
    found = []
    for parameter in inspect.signature(group).parameters.values():
        if option_of(parameter):
            found.append(parameter)
        elif is_dataclass(parameter.annotation):
            found += _options(parameter.annotation)
    return found


def _filled(group: Any, keywords: dict[str, Any]) -> object:
    values = {}
    for name, parameter in inspect.signature(group).parameters.items():
        if option_of(parameter) and name in keywords:
            values[name] = keywords[name]
        elif is_dataclass(parameter.annotation) and _options(parameter.annotation):
            values[name] = _filled(parameter.annotation, keywords)
    return group(**values)
