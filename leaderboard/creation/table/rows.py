"""The columns of a benchmark table, and what their cells hold."""

import base64
import contextlib
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from leaderboard.creation.cases import Case
from leaderboard.errors import InputError
from leaderboard.tables import Column, stream_table
from leaderboard.tables.columns import Wanted
from leaderboard.tables.values import conversation_text, printed_value, whole_number
from leaderboard.text import listed, quoted

Row = dict[str, Any]
BASELINE = "reference_answer_by_gpt4o"


def _column(name: str, *synonyms: str, otherwise: str = "") -> Column:
    """The names under `otherwise` count only in a table that has no better one."""
    fallbacks = tuple(filter(None, otherwise.split(", ")))
    return Column(name, synonyms, name == "question", fallbacks, conversation=name in ("question", BASELINE))


COLUMNS = (
    _column("index", otherwise="id, idx, case id, question id"),
    _column("question", otherwise="prompt, instruction, query, brief, input, text"),
    _column(BASELINE, "baseline", otherwise="baseline answer, baseline response, reference answer, reference"),
    _column("task_name", "task", otherwise="task type"),
    _column("category", otherwise="categories"),
    _column("role"),
    _column("criteria", otherwise="rubric, rubrics, checklist, evaluation criteria, judging criteria, guidelines"),
    _column("factuality_criteria"),
    _column("ground_truth", otherwise="facts, gt"),
    _column("image", "images"),
    _column(
        "image_path",
        "image_paths",
        otherwise="photo, photos, picture, pictures, img, image file, image files, image file name, image file names, "
        "file name, file names",
    ),
)
_PLAIN_NAMES = {BASELINE: "baseline", "task_name": "task", "image": "images", "image_path": "images"}
_LIKE = {
    "images": re.compile(r"(?i)(?!.*(descri|caption))(.*(image|img|photo|picture|screenshot)|pics?\b)"),
    "criteria": re.compile(r"(?i).*(criteri|rubric|checklist|guideline|grading|scoring|judging|requirement)"),
}
_IMAGE_CELL = re.compile(r"(?i:\.(jpe?g|png|webp|gif|bmp|tiff?|avif|heic))\W*$|data:image/|/9j/4|iVBORw0K|'bytes': b")
_LONGEST_REFERENCE = 64
# VLMEvalKit reads the table with pandas, which takes these for empty cells.
_NO_VALUE = {"", "nan", "NaN", "None", "null", "NULL", "NA", "N/A", "n/a", "#N/A", "<NA>"}


def uses(headers: Sequence[str]) -> dict[str, str | None]:
    """What each header was read as. None is unused."""
    found = Wanted(COLUMNS, {}).candidates(headers)
    names = {headers[at]: _PLAIN_NAMES.get(name, name) for name, places in found.items() for at in places}
    return {header: names.get(header) for header in headers if header.strip()}


def check_unused(path: Path, used: dict[str, str | None], present: Collection[str]) -> Iterator[str]:
    """Refuses a table whose images or criteria the judge would not get. Warns if it would get only some."""
    unused = [header for header, use in used.items() if not use]
    for kind, pattern in _LIKE.items():
        suspects = [header for header in unused if pattern.match(header)]
        if kind in present:
            yield from (f"{path.name}: {quoted(one)} is not used as {kind}." for one in suspects if one[-1].isdigit())
        elif suspects := suspects or (_holding_images(path, unused) if kind == "images" and unused else []):
            raise InputError(
                f"{path.name}: the judge would get no {kind}, though {listed(map(quoted, suspects))} seems to hold "
                f"them. Put them in one column named “{kind}”, or remove that column."
            )
    if "images" not in present and "images" in used.values():
        with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as workbook:
            if any(name.startswith("xl/media/") for name in workbook.namelist()):
                raise InputError(f"{path.name}: pasted pictures cannot be read. Save them as files, and name those.")


def _holding_images(path: Path, headers: Sequence[str]) -> list[str]:
    columns = [COLUMNS[1], *map(_column, headers)]
    with contextlib.suppress(InputError):
        first = [row for row, _, _ in islice(stream_table(path, columns, []), 20)]
        return [name for name in headers if any(_IMAGE_CELL.search(text(row.get(name))[:300]) for row in first)]
    return []


def case_from(row: Row, file_name: str) -> Case:
    """A row's text as a case, without its images."""
    index = whole_number(text(row["index"]))
    if index is None:
        raise InputError(f"{file_name}: the index {quoted(str(row['index']))} is not a whole number. Correct it.")
    preference, factuality = _criteria(row.get("criteria"))
    if preference is None:
        raise InputError(
            f"{file_name}: no key in the criteria of case {index} contains “subjective”. Name the preference criteria "
            "“subjective requirement”, or give them as plain text."
        )
    return Case(
        index=index,
        task=text(row.get("task_name", row.get("category"))).strip() or "unnamed",
        question=text(_plain(row["question"])),
        baseline=filled(_plain(row.get(BASELINE))),
        preference_criteria=preference,
        factuality_criteria=filled(row.get("factuality_criteria")).strip() or factuality,
        ground_truth=filled(row.get("ground_truth")) or None,
    )


def _plain(cell: object) -> object:
    """Training sets hold a question or an answer as a list of messages."""
    return conversation_text(cell) if isinstance(cell, list) and all(isinstance(one, dict) for one in cell) else cell


def _criteria(cell: object) -> tuple[str | None, str | None]:
    """The preference and the factuality criteria. Plain text is preference criteria alone."""
    value = printed_value(cell) if isinstance(cell, str) and cell.lstrip().startswith("{") else cell
    if not isinstance(value, dict):
        return text(cell), None
    preference, factuality = None, None
    for key, entry in value.items():
        if "subjective" in str(key).lower():
            preference = text(entry)
        elif entry is not None:
            factuality = text(entry)
    return preference, factuality


def text(value: object) -> str:
    words = "" if value is None or value != value else str(value)
    # Half of a surrogate pair is valid in JSON, but could not be stored.
    return words if words.isascii() else words.encode(errors="replace").decode()


def filled(value: object) -> str:
    """The cell's text, or nothing if it only says that it has none."""
    return "" if (words := text(value)) in _NO_VALUE else words


def shared_with(cell: object) -> int | None:
    """The index of the row whose images this `image` cell borrows, if it does."""
    return whole_number(filled(cell)) if isinstance(cell, str | int | float) else None


def pictures(cell: object) -> list[bytes | str]:
    """The images in a cell, or their files' names: one, a printed list, or the Hub's list of `{bytes, path}`."""
    if isinstance(cell, list):
        return [image for item in cell for image in pictures(item)]
    if isinstance(cell, dict):
        if not (content := cell.get("bytes") or cell.get("path")):
            raise ValueError("an image without its bytes")
        return pictures(content)
    if isinstance(cell, bytes):
        return [cell]
    value = filled(cell).strip()
    if len(value) <= _LONGEST_REFERENCE or "." in value:  # Base64 has no dots.
        names = printed_value(value) if value.startswith("[") else None
        return pictures(names) if isinstance(names, list) else [value] if value else []
    if value.startswith("[") and not value.endswith("]"):
        raise ValueError("a list that is cut off")
    # Splitting at the quotes is exact for base64, and far quicker than parsing megabytes as Python.
    items = value.split("'" if "'" in value[:16] else '"')[1::2] if value.startswith("[") else [value]
    if not items:
        raise ValueError("a list without quotes")
    return [base64.b64decode(item.partition(",")[2] if item.startswith("data:") else item) for item in items if item]
