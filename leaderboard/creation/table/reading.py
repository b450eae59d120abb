"""From a table's rows to its cases, with their images prepared."""

import os
import unicodedata
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from leaderboard import downloads
from leaderboard.creation.cases import ALL, CATEGORY_NAMES, OFFICIAL_CASES, OTHER, OVERALL, Case, cases_named
from leaderboard.creation.table import images, rows, sources
from leaderboard.errors import InputError
from leaderboard.steps import report_step
from leaderboard.tables import stream_table, whole_number
from leaderboard.text import quoted

_WORKERS = min(8, os.cpu_count() or 1)
# For a case that has none. They are in board ids and request keys, so they must not change.
_GENERAL_CRITERIA = (
    "1. The response does what the instructions ask, and keeps to their form, length and tone. "
    "2. It draws on what any images show, and contradicts nothing in them. "
    "3. It is original and specific, not generic. 4. It is well organised and well written for its reader."
)
_GENERAL_FACTUALITY = "What the response says about the images agrees with the ground truth."


@dataclass
class Reading:
    """One pass over a table. `cases` fills in the fields after `full_size`, which are as in a `Table`."""

    source: sources.TableFiles
    full_size: bool = False
    official: bool = False
    names_image_files: bool = False
    notes: list[str] = field(default_factory=list)
    roles: dict[int, str] = field(default_factory=dict)
    categories: dict[int, str] = field(default_factory=dict)
    columns: dict[str, str | None] = field(default_factory=dict)
    absent: dict[int, str] = field(default_factory=dict)

    def cases(self) -> list[Case]:
        """In the order of their indexes. The official ones are kept to the letter."""
        source, cases = self.source, self._as_written()
        if not any(case.question.strip() for case in cases):
            raise InputError(f"{source.name} has no case. Put a question in each row.")
        whole = len(cases) == OFFICIAL_CASES and all(case.images for case in cases if case.baseline.strip())
        if (source.from_authors and whole) or downloads.checksum(source.files[0], "md5") == sources.OFFICIAL_MD5:
            self.official, self.columns = True, {}
            return cases
        return self._as_own(cases)

    def _rows(self) -> Iterator[tuple[Path, rows.Row]]:
        """Those that are not blank, each with an index."""
        files, count, numbered = self.source.files, 0, False
        headers: dict[str, None] = {}
        for done, file in enumerate(files):
            for row, names, share in stream_table(file, rows.COLUMNS, self.notes):
                report_step("Preparing the table's images", (done + share) / len(files))
                headers |= dict.fromkeys(names)
                if not any(rows.filled(row.get(name)).strip() for name in ("index", "question", rows.BASELINE)):
                    continue
                if not count:
                    # An "id" such as "ad-07" is the team's own label. The rows are then counted.
                    named = any(header.strip().lower() == "index" for header in headers)
                    numbered = named or whole_number(rows.text(row.get("index"))) is not None
                yield file, row | {"index": row.get("index", "") if numbered else count}
                count += 1
        uses = rows.uses(list(headers))
        self.columns = {header: use if numbered or use != "index" else None for header, use in uses.items()}

    def _as_written(self) -> list[Case]:
        name = self.source.name
        cases: dict[int, Case] = {}
        lenders: dict[int, int] = {}  # The row that holds a case's images: mostly its own.
        prepared: dict[int, Future[tuple[str, ...]]] = {}
        waiting: deque[Future[tuple[str, ...]]] = deque()
        with ThreadPoolExecutor(_WORKERS) as pool:
            for file, row in self._rows():
                case = rows.case_from(row, name)
                if (index := case.index) in cases:
                    raise InputError(f"{name}: index {index} is repeated. Give each case its own.")
                if case.baseline.strip() and not case.question.strip():
                    raise InputError(f"{name}: case {index} has no question. Fill it in, or remove the row.")
                for column, found in (("role", self.roles), ("category", self.categories)):
                    if words := rows.filled(row.get(column)).strip():
                        found[index] = words
                lender = rows.shared_with(row.get("image"))
                cases[index], lenders[index] = case, index if lender is None else lender
                if lender is None:
                    prepared[index] = pool.submit(self._prepare, index, row, file)
                    waiting.append(prepared[index])
                # Reading is quicker than decoding, and would fill the memory with rows.
                if len(waiting) > 4 * _WORKERS:
                    waiting.popleft().result()
        if lost := [index for index in sorted(cases) if lenders[index] not in prepared]:
            raise InputError(
                f'{name}: the image cell of case {lost[0]} is "{lenders[lost[0]]}", which is neither an image, a '
                "file’s name nor the index of a row that has an image. Correct it."
            )
        return [replace(cases[index], images=prepared[lenders[index]].result()) for index in sorted(cases)]

    def _prepare(self, index: int, row: rows.Row, table: Path) -> tuple[str, ...]:
        what, advice = "an image", "Get the table again, and keep it out of spreadsheet programs, which cut long cells."
        ids = []
        try:
            for picture in rows.pictures(row.get("image")) or rows.pictures(row.get("image_path")):
                if isinstance(picture, bytes):
                    ids.append(images.prepare(picture, keep_full_size=self.full_size))
                    continue
                self.names_image_files = True
                for name, file in sources.image_files(picture, table):
                    if file:
                        what, advice = f"the image {quoted(file.name)}", "Save it again as JPEG or PNG."
                        ids.append(images.prepare(file.read_bytes(), keep_full_size=self.full_size))
                    else:
                        self.absent.setdefault(index, name)
        except ValueError as error:
            raise InputError(f"{self.source.name}: {what} of case {index} is damaged. {advice}") from error
        return tuple(ids)

    def _as_own(self, cases: list[Case]) -> list[Case]:
        name = self.source.name
        present = ["images"] if self.absent or any(case.images for case in cases) else []
        present += ["criteria"] if any(map(_has_criteria, cases)) else []
        self.notes += rows.check_unused(self.source.files[0], self.columns, present)
        if bare := [case.index for case in cases if case.question.strip() and not _has_criteria(case)]:
            self.notes.append(f"{name} has no criteria for {cases_named(bare)}, so the judge gets general ones.")
        categories = _category_names(self.categories, cases)
        # Copies that differ in line ends alone share a board, so they must make the same requests.
        cases = [_with_criteria(case).with_plain_line_ends().with_images(images.right_id) for case in cases]
        if idle := [case.index for case in cases if case.ground_truth and case.factuality_criteria is None]:
            self.notes.append(
                f"{name}: the ground truth of {cases_named(idle)} is not judged, so there is no VFS. For that, "
                "add a column named “factuality criteria” that says what to check."
            )
        return [replace(case, category=categories.get(case.index)) for case in cases]


def _has_criteria(case: Case) -> bool:
    return bool(rows.filled(case.preference_criteria.strip()))


def _with_criteria(case: Case) -> Case:
    if _has_criteria(case):
        return case
    factuality = case.factuality_criteria or (_GENERAL_FACTUALITY if case.ground_truth else None)
    return replace(case, preference_criteria=_GENERAL_CRITERIA, factuality_criteria=factuality)


def _category_names(given: Mapping[int, str], cases: Sequence[Case]) -> dict[int, str]:
    """Each case's category. Spellings that differ in case are one, and the paper's names become LW and the like."""
    if not given:
        return {}

    def key(name: str) -> str:
        folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        return folded.replace("_", " ").replace("functionality", "functional")  # As VLMEvalKit spells the paper's.

    spelling = {key(name): name for name in sorted(given.values(), reverse=True)}
    spelling |= {key(name): short for short, long in CATEGORY_NAMES.items() for name in (short, long)}
    names = {case.index: spelling.get(key(given.get(case.index) or case.category or OTHER), OTHER) for case in cases}
    # Boards and links take a category or a task by its name, so one name must not mean two sets of cases.
    tasks = {case.task.casefold() for case in cases}
    pairs = [(case.task.casefold(), names[case.index].casefold()) for case in cases]
    taken = {ALL, OVERALL} | {name for pair in pairs if pair[0] != pair[1] for name in pair if name in tasks}
    return {index: f"{name} (category)" if name.casefold() in taken else name for index, name in names.items()}
