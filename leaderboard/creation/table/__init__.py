"""A benchmark table as cases with prepared images. It is read once, and then kept in the cache.

`sources` finds its files, `rows` knows its columns, `reading` makes the cases, and `images` stores their pictures.
"""

import contextlib
import json
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from leaderboard import downloads, settings
from leaderboard.creation.cases import Case, cases_are, task_categories
from leaderboard.creation.table import images, sources
from leaderboard.creation.table.reading import Reading
from leaderboard.creation.table.sources import TableFiles
from leaderboard.errors import InputError, Remedy
from leaderboard.files import digest
from leaderboard.jobs import codec
from leaderboard.text import listed, quoted

SAMPLE = "sample"
SAMPLE_FOLDER = settings.DATA / "sample"
SAMPLE_MODELS = {"careful": "Careful (sample)", "hasty": "Hasty (sample)"}
_PREPARED_FORMAT = 9
_NAMED_LEFT_OUT = 50
_LEFT_OUT = "left out for lack of a baseline answer"
_preparing = threading.Lock()


class TableKind(StrEnum):
    OFFICIAL = "official"
    CUSTOM = "custom"
    SAMPLE = "sample"


@dataclass(frozen=True)
class TableId:
    """Which table it is. `digest` covers its cases and images, whatever the file's name, format or row order."""

    kind: TableKind
    digest: str
    name: str
    size: int
    baseline: str = ""  # The name of the answers that take the place of its own baseline.


@dataclass(frozen=True)
class Table:
    """`cases` have a baseline answer, and can be judged. Those that are `unopposed` have none.

    `roles` holds the role that a case gives the model, `columns` what each header was read as, and `absent` the image
    files that were not found.
    """

    id: TableId
    cases: tuple[Case, ...]
    left_out: tuple[int, ...] = ()
    warnings: tuple[str, ...] = ()
    roles: Mapping[int, str] = field(default_factory=dict)
    unopposed: tuple[Case, ...] = ()
    columns: Mapping[str, str | None] = field(default_factory=dict)
    absent: tuple[str, ...] = ()

    @property
    def asked(self) -> list[Case]:
        """The cases to put to a model. A user's table may get its baseline later."""
        more = self.unopposed if self.id.kind is TableKind.CUSTOM else ()
        return sorted((*self.cases, *more), key=lambda case: case.index)


def load_table(
    dataset: Path | str | None = None,
    *,
    full_size: bool = False,
    text_only: bool = False,
    needs_baseline: bool = True,
) -> Table:
    """The table at `dataset`, the bundled one for "sample", or else the first source that has the official one.

    For its `text_only`, a table may lack images, and the official one is not completed from its first source.
    """
    dataset = dataset or settings.text("LEADERBOARD_DATASET")
    if str(dataset) == SAMPLE:
        table = _cached(TableFiles((SAMPLE_FOLDER / "cases.jsonl",)), full_size)
        table_id = replace(table.id, kind=TableKind.SAMPLE, name=SAMPLE)
        return replace(table, id=table_id, columns={})
    if dataset:
        table = _cached(sources.given(Path(dataset).expanduser()), full_size)
    else:
        table = _official(full_size, not text_only)
    if table.absent and not text_only:
        raise InputError(
            f"{table.id.name} names images that are absent: {listed(table.absent, limit=5)}. "
            "Put the files beside the table, or correct their paths. Links are not downloaded."
        )
    if needs_baseline and not table.cases:
        add = "Add a column named “baseline”"
        remedy = Remedy(f"{add}, or name a file or a run that has the answers with --baseline FILE.", f"{add}.")
        raise InputError(f"{table.id.name} has no case with a baseline answer to judge against.", remedy)
    return table


def _official(full_size: bool, may_download: bool) -> Table:
    source = sources.official()
    try:
        table = _cached(source, full_size)
    except InputError as error:
        delete = f"Delete {source.files[0]} to have it downloaded."
        raise InputError(str(error), Remedy(delete, delete, "Tell whoever runs this page.")) from error
    if table.id.kind is TableKind.OFFICIAL:
        if source.from_authors and table.left_out:
            return _completed(table, full_size, may_download)
        return table
    warning = (
        f"The {table.id.name} that was found is not the official table as published: it may be cut off, edited or "
        "another release. Its runs have a board of their own."
    )
    return replace(table, warnings=(warning, *table.warnings))


def _completed(table: Table, full_size: bool, may_download: bool) -> Table:
    """The Hub's copy with the cases that it lacks taken from OpenCompass. The others keep their paid replies."""
    try:
        origin = _cached(sources.origin(may_download=may_download), full_size)
    except downloads.DownloadError as error:
        warning = f"OpenCompass, the table’s first source, will be tried again for the missing baselines ({error})."
        if not settings.public():
            warning += f" To have them now, save {sources.OFFICIAL_URL} in the folder ~/LMUData."
        return replace(table, warnings=(*table.warnings, warning))
    kept = {case.index: case for case in table.cases}
    cases = tuple(kept.get(case.index, case) for case in origin.cases)
    return replace(origin, id=replace(origin.id, digest=content_digest(cases)), cases=cases)


def sample_rows(name: str) -> list[dict[str, Any]]:
    """The sample's cases, replies or reasons, or the answers of one of its models."""
    return [json.loads(line) for line in (SAMPLE_FOLDER / f"{name}.jsonl").read_bytes().splitlines()]


def needs_download(dataset: Path | str | None) -> bool:
    return not (dataset or settings.text("LEADERBOARD_DATASET") or sources.at_hand())


def content_digest(cases: Sequence[Case]) -> str:
    def of(case: Case) -> str:
        # The fields are spelled out: a new one must not move stored runs to another board.
        judged_by = case.preference_criteria, case.factuality_criteria, case.ground_truth
        own_category = [case.category] if case.category != task_categories().get(case.task) else []
        return digest(case.index, case.task, case.question, case.baseline, *judged_by, case.images, *own_category)

    return digest([of(case.with_plain_line_ends()) for case in cases])


def first_of_each_task(cases: Sequence[Case], count: int) -> list[Case]:
    seen: Counter[str] = Counter()
    kept = []
    for case in cases:
        seen[case.task] += 1
        if seen[case.task] <= count:
            kept.append(case)
    return kept


def has_images(cases: Sequence[Case], locate: Callable[[str], Path] = images.prepared) -> bool:
    return all(locate(image).exists() for case in cases for image in case.images)


def has_right_images(table_id: TableId, cases: Sequence[Case]) -> bool:
    """Whether the cases can go to a judge without their table being read again."""
    right = (images.is_right(image) for case in cases for image in case.images)
    return has_images(cases) and (table_id.kind is not TableKind.CUSTOM or all(right))


def is_same_table(table: Table, stored: TableId) -> bool:
    """Whether a stored run was judged on this table, with today's images or with the paper's conversion of them."""
    as_in_paper = [case.with_images(images.paper_id_of) for case in table.cases]
    return stored.digest in (table.id.digest, content_digest(as_in_paper))


def against(table: Table, baselines: Mapping[int, str], name: str) -> Table:
    """The table with other baseline answers. That is a board of its own, even on the official cases."""
    every = sorted((*table.cases, *table.unopposed), key=lambda case: case.index)
    cases = [replace(case, baseline=baselines.get(case.index, "")).with_plain_line_ends() for case in every]
    if table.id.kind is TableKind.OFFICIAL:
        cases = [case.with_images(images.right_id) for case in cases]
    kind = TableKind.SAMPLE if table.id.kind is TableKind.SAMPLE else TableKind.CUSTOM
    other = _sorted_out(replace(table.id, kind=kind, baseline=name), cases)
    kept = (warning for warning in table.warnings if _LEFT_OUT not in warning and "missing baselines" not in warning)
    return replace(other, warnings=(*kept, *other.warnings), roles=table.roles, columns=table.columns)


def _sorted_out(table_id: TableId, every: Sequence[Case]) -> Table:
    """Parts the cases that can be judged from those that have no baseline."""
    cases = tuple(case for case in every if case.baseline.strip())
    lacking = [case for case in every if not case.baseline.strip()]
    left_out = tuple(case.index for case in lacking)
    warning = (
        f"{table_id.name}: {cases_are(left_out, limit=_NAMED_LEFT_OUT)} {_LEFT_OUT}, "
        f"so scores rest on {len(cases):,} of {len(every):,} cases."
    )
    table_id = replace(table_id, digest=content_digest(cases), size=len(cases))
    unopposed = tuple(case for case in lacking if case.question.strip())
    return Table(table_id, cases, left_out, (warning,) if cases and lacking else (), unopposed=unopposed)


def _cached(source: TableFiles, full_size: bool) -> Table:
    stamps = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in source.files]
    path = settings.cache() / "tables" / f"{digest(_PREPARED_FORMAT, stamps)}.json"
    # Preparing a table's images takes much memory, so threads take turns. The sample is too small to matter.
    with contextlib.nullcontext() if source.files[0].parent == SAMPLE_FOLDER else _preparing:
        with contextlib.suppress(OSError, ValueError):
            table = codec.decode(Table, path.read_bytes())
            if has_right_images(table.id, table.asked) and (not full_size or has_images(table.asked, images.full_size)):
                return table
        read = Reading(source, full_size)
        cases = read.cases()
        kind = TableKind.OFFICIAL if read.official else TableKind.CUSTOM
        table = _sorted_out(TableId(kind, "", source.name, 0), cases)
        absent = tuple(f"{quoted(file, limit=100)} of case {index}" for index, file in sorted(read.absent.items()))
        warnings = (*read.notes, *table.warnings)
        table = replace(table, warnings=warnings, roles=read.roles, columns=read.columns, absent=absent)
        # Image files beside a table can change or appear while the table stays as it is.
        if not read.names_image_files:
            codec.write(path, table)
        return table
