"""The commands, in the order of the help."""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Annotated

import typer

from leaderboard import cli
from leaderboard.cli import audit, boards, crebench, deploy, generate, rejudge, runs, scoring, serving
from leaderboard.cli.groups import spreading_groups
from leaderboard.settings import VERSION

_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "check": scoring.check,
    "score": scoring.score,
    "import": scoring.import_scores,
    "sample": scoring.sample,
    "board": boards.board,
    "runs": runs.runs,
    "pairs": crebench.pairs,
    "reward-model": crebench.reward_model,
    "generate": generate.generate,
    "describe": generate.describe,
    "rejudge": rejudge.rejudge,
    "audit": audit.audit,
    "export": serving.export,
    "deploy": deploy.deploy,
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"leaderboard {VERSION}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Holds the options that come before a command."""


def build() -> typer.Typer:
    # Typer's own tracebacks print local variables, and a key could be among them.
    app = typer.Typer(
        help="Score multimodal models on Creation-MMBench, compare them, and browse CREBench.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    app.callback()(_top)
    commands = dict(_COMMANDS)
    for module in pkgutil.iter_modules(cli.__path__, "leaderboard.cli."):
        commands |= getattr(importlib.import_module(module.name), "COMMANDS", {})
    for name, command in commands.items():
        app.command(name)(spreading_groups(command))
    return app
