"""The commands, in the order of the help."""

from collections.abc import Callable

import typer

from leaderboard.cli import audit, boards, crebench, deploy, generate, scoring, serving
from leaderboard.cli.groups import spreading_groups

_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "check": scoring.check,
    "score": scoring.score,
    "import": scoring.import_scores,
    "sample": scoring.sample,
    "board": boards.board,
    "runs": boards.runs,
    "pairs": crebench.pairs,
    "reward-model": crebench.reward_model,
    "generate": generate.generate,
    "describe": generate.describe,
    "rejudge": scoring.rejudge,
    "audit": audit.audit,
    "export": serving.export,
    "deploy": deploy.deploy,
}


def build() -> typer.Typer:
    # Typer's own tracebacks print local variables, and a key could be among them.
    app = typer.Typer(
        help="Score multimodal models on Creation-MMBench, compare them, and browse CREBench.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for name, command in _COMMANDS.items():
        app.command(name)(spreading_groups(command))
    return app
