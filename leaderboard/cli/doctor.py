"""The commands that try the real services, and a judge."""

import contextlib
from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from leaderboard import settings
from leaderboard.cli import options
from leaderboard.cli.paying import agree, carry_out, usage_words
from leaderboard.cli.terminal import print_json, print_table, progress_bar, say
from leaderboard.creation.audit.probes import JudgeTestPlan
from leaderboard.creation.runs.options import JudgeOptions
from leaderboard.creation.runs.plan import RunPlan
from leaderboard.creation.table import load_table
from leaderboard.errors import LeaderboardError
from leaderboard.jobs import CallOptions
from leaderboard.options import Option
from leaderboard.service.home import open_store


class Service(StrEnum):
    STORAGE = "storage"
    TABLE = "table"
    PROMPTS = "prompts"
    CREBENCH = "crebench"
    SPACE = "space"
    ROUTER = "router"
    JUDGE = "judge"


def doctor(
    calls: CallOptions,
    only: Annotated[list[Service] | None, typer.Option(help="Try this alone. It can be given more than once.")] = None,
    space: Annotated[str | None, Option("A deployed Space to try.", "OWNER/SPACE")] = None,
    dataset: options.Dataset = None,
    judge: Annotated[str | None, Option("Default: the default board’s, or the usual one.", "MODEL")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Pay for the judge’s one case without asking.")] = False,
    as_json: options.Json = False,
) -> None:
    """Try each service that is set up, and print what was expected and found. It holds no secret, for a bug report."""
    from leaderboard.deploy.doctor import checks
    from leaderboard.deploy.doctor.findings import Status, versions
    from leaderboard.deploy.doctor.space import space_checks

    def agreed(plan: RunPlan) -> bool:
        quote = plan.quote
        say(f"One case for {plan.work.model}.\nCalls: {quote.calls_words}\nEstimated cost: {quote.cost_words}")
        try:
            agree(quote, plan.payers, yes)
        except LeaderboardError:
            say("")
            return False
        return True

    store = open_store()
    services = {
        Service.STORAGE: [checks.storage_check(store)],
        Service.TABLE: [checks.table_check(dataset)],
        Service.PROMPTS: [checks.prompts_check()],
        Service.CREBENCH: [checks.crebench_check()],
        Service.SPACE: space_checks(space or settings.text("SPACE_ID")),
        Service.ROUTER: [checks.router_check()],
        Service.JUDGE: [checks.judge_check(store, dataset, judge, calls.for_judge(), agreed)],
    }
    if not as_json:
        print(", ".join(f"{name} {version}" for name, version in versions().items()), flush=True)
    results = []
    for check in (check for service, group in services.items() if not only or service in only for check in group):
        # The judge's question cannot be asked under a progress bar.
        with progress_bar() if check.name == Service.TABLE else contextlib.nullcontext():
            results.append(result := check.run())
        if not as_json:
            print(f"\n{result.check}: {result.status}")
            print_table([["  Expected:", result.expected], ["  Found:", result.found]])
    if as_json:
        print_json({"versions": versions(), "checks": [asdict(result) for result in results]})
    if any(result.status is Status.FAILED for result in results):
        raise typer.Exit(1)


def test_judge(given: JudgeOptions, yes: options.Yes = False, as_json: options.Json = False) -> None:  # noqa: PT028
    """Test a judge in about 200 calls whose right verdicts are known. Its board then shows the result."""
    with progress_bar():
        table = load_table(given.dataset)
    test = carry_out(JudgeTestPlan.of(open_store(), table, given.for_judge()), yes)
    summary = test.summary
    if as_json:
        probes = [asdict(one) | {"interval": one.interval} for one in summary.tallies if summary.complete]
        print_json({"status": test.status, "board": test.info.protocol.board, "probes": probes})
    elif summary.complete:
        print(*(f"The baseline {tally.words}." for tally in summary.tallies), sep="\n")
    say(usage_words(summary.usage))
    if not summary.complete:
        raise LeaderboardError(f"{summary.stopped or 'The calls stopped early.'} The same command resumes.")
