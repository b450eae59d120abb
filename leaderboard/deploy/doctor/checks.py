"""The checks of the benchmarks' data, of storage and of the judge. Each uses the code that real work uses."""

import contextlib
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from leaderboard import llm, settings
from leaderboard.boards.states import board_states
from leaderboard.creation.answers import Answers
from leaderboard.creation.cases import OFFICIAL_CASES, task_categories
from leaderboard.creation.prompts import OFFICIAL, OFFICIAL_DIGEST, load_prompts
from leaderboard.creation.runs.options import ScoreOptions
from leaderboard.creation.runs.plan import RunPlan, plan_run
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import SAMPLE, Table, TableKind, has_images, load_table, needs_download
from leaderboard.crebench.copies import open_dataset
from leaderboard.crebench.pairs import OBJECTS, Subset
from leaderboard.deploy.doctor.findings import Check, Skip, Unexpected
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic
from leaderboard.jobs import CallOptions, Store, codec, dollars
from leaderboard.jobs.bills import DELETED, bills_of
from leaderboard.llm import router
from leaderboard.service.policy import Policy

_OFFLINE = "Downloads are switched off by LEADERBOARD_OFFLINE or HF_HUB_OFFLINE."
_POOR_ANSWER = "Here is a short text about the picture. It is nice."


def table_check(dataset: str | None) -> Check:
    own = dataset or settings.text("LEADERBOARD_DATASET")

    def look() -> str:
        if settings.offline() and needs_download(dataset):
            raise Skip(_OFFLINE)
        table = load_table(dataset)
        tasks, images = {case.task for case in table.cases}, sum(len(case.images) for case in table.cases)
        found = (
            f"{table.id.name}, {table.id.kind} table: "
            f"{len(table.cases)} cases in {len(tasks)} tasks, with {images:,} images. {' '.join(table.warnings)}"
        ).strip()
        official = table.id.kind is TableKind.OFFICIAL and len(table.cases) == OFFICIAL_CASES
        if not (own or official) or not images or not has_images(table.cases):
            raise Unexpected(found)
        return found

    official = f"The official table: {OFFICIAL_CASES} cases in {len(task_categories())} tasks, with their images."
    return Check("table", "The table that you named opens, with its images." if own else official, look)


def prompts_check() -> Check:
    def look() -> str:
        try:
            prompts = load_prompts(OFFICIAL)
        except InputError:
            if settings.offline():
                raise Skip(_OFFLINE) from None
            raise
        found = f"Prompts with the digest {prompts.digest[:8]}."
        if prompts.digest != OFFICIAL_DIGEST:
            raise Unexpected(found)
        return found

    return Check("prompts", f"The paper’s three prompts, with the digest {OFFICIAL_DIGEST[:8]}.", look)


def crebench_check() -> Check:
    def look() -> str:
        local = settings.path("LEADERBOARD_CREBENCH")
        if settings.offline() and not local:
            raise Skip(_OFFLINE)
        dataset = open_dataset()
        parts: list[str] = []
        faults: list[str] = []
        for subset in Subset:
            try:
                objects, missing = dataset.objects(subset)
                image = dataset.image(next(iter(objects.values()))[0].images[0])
                sizes = ", ".join(f"{len(pairs):,} {object}" for object, pairs in objects.items())
                parts.append(f"{subset.folder}: {sizes}; first image {image.width} x {image.height}.")
                faults += [f"Left out: {object}. {error}" for object, error in missing.items()]
            except LeaderboardError as error:
                faults.append(f"{subset.folder}: {error}")
        # What is cached would hide a Hub that has gone out of reach.
        faults += [dataset.trouble] if dataset.trouble and not faults else []
        found = " ".join([f"From {dataset.title}.", *parts, *faults])
        # A local copy may be a part of the whole.
        if not parts or (faults and not local):
            raise Unexpected(found)
        return found

    sizes = " and ".join(f"{subset.pairs:,} in {subset.folder}" for subset in Subset)
    return Check("crebench", f"Labels for {len(OBJECTS)} objects, each with pairs ({sizes}), and an image.", look)


def storage_check(store: Store) -> Check:
    def look() -> str:
        for folder in (store.home, settings.cache()):
            _try_writing(folder)
        for _ in range(2):
            with store.lock("doctor").acquire(timeout=5):
                if not store.busy("doctor"):
                    raise Unexpected("A lock that is held can be taken again, so two jobs could pay for the same call.")
        found = (
            f"{store.home}: {len(store.all(Run)):,} runs, {shutil.disk_usage(store.home).free / 2**30:,.1f} GB free."
        )
        problems = [*store.problems(Run), *board_states(store).problems]
        if not Policy.from_settings().lasting:
            problems.append("It is not a mounted bucket, so this Space’s next restart erases it.")
        if problems:
            raise Unexpected(" ".join([found, *problems]))
        return found

    return Check("storage", "Files can be written, replaced and removed, locks hold, and every run opens.", look)


def _try_writing(folder: Path) -> None:
    probe = folder / f".doctor-{secrets.token_hex(4)}"
    try:
        for content in (b"first", b"second"):
            write_atomic(probe, content)
            if probe.read_bytes() != content:
                raise Unexpected(f"A file in {folder} does not hold what was just written to it.")
        probe.unlink()
    except OSError as error:
        raise Unexpected(f"{folder} cannot be written: {error.strerror}.") from None


def router_check() -> Check:
    """It reads the list, which is free. The judge's check makes real calls, with --base-url hf."""
    judge = next(preset.model for preset in llm.presets() if preset.open)

    def look() -> str:
        if not router.in_reach():
            raise Skip(_OFFLINE)
        vision, model = router.vision_models(), router.find(judge)
        found = f"It serves {len(vision)} vision models, {sum(bool(one.price) for one in vision)} of them with a price."
        if model not in vision or not (price := model.price):
            raise Unexpected(f"{found} {judge} is not among those.")
        return f"{found} {judge} costs {price.input:g}/{price.output:g} at {model.providers[0].name}."

    return Check("router", f"The Hub’s router lists vision models with providers and prices, {judge} too.", look)


def judge_check(
    store: Store, dataset: str | None, judge: str | None, calls: CallOptions, agreed: Callable[[RunPlan], bool]
) -> Check:
    """The case is judged outside the home, so that the calls are really made and no board gains a row."""
    model = judge or board_states(store).front_judge or llm.default_judge().model

    def look() -> str:
        if calls.payer.as_stored:
            raise Skip("No judge is set up. Set OPENAI_API_KEY or OPENAI_BASE_URL.")
        table = _some_table(dataset)
        answers = Answers({table.cases[0].index: _POOR_ANSWER}, ())
        with tempfile.TemporaryDirectory() as folder:
            plan = plan_run(Store(Path(folder), [Run]), answers, table, ScoreOptions(judge=model, calls=calls))
            plan.check()
            estimate = plan.quote.cost
            if not agreed(plan):
                raise Skip("It costs money, and that was not agreed to. Pass --yes to try it.")
            try:
                run = plan.run()
            finally:
                codec.write(store.home / DELETED / f"{time.time_ns()}-{plan.info.id}.json", bills_of(plan.work.folder))
            summary, verdicts = run.summary, run.results().cases[0].verdicts
        readable = summary.calls - summary.pending - summary.unreadable
        found = (
            f"{readable} of {summary.calls} replies from {plan.work.server.host} are readable, for a case of "
            f"{table.id.name} with {plan.info.protocol.prompt_words}. They took {summary.usage.input_tokens:,} tokens "
            f"in and {summary.usage.output_tokens:,} out, and cost {dollars(summary.usage.cost)} where "
            f"{dollars(estimate)} was estimated. A poor answer got the verdicts {list(verdicts)}, from -2 to 2."
        )
        found = " ".join([found, *filter(None, [summary.stopped]), *summary.notes])
        if readable < summary.calls or summary.foreign:
            raise Unexpected(found)
        return found

    return Check("judge", f"{model} judges one case in both orders, and every reply is readable.", look)


def _some_table(dataset: str | None) -> Table:
    """The check of the table has downloaded the official one, if it could."""
    with contextlib.suppress(LeaderboardError):
        if not needs_download(dataset):
            return load_table(dataset)
    return load_table(SAMPLE)
