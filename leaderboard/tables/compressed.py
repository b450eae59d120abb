"""Unpacks workbooks, Parquet files and Inspect's logs. An upload gets a process of its own, with a cap on its memory.

Their parsers allocate what a file claims to need. No estimate agrees with a parser on every file, so the limit is put
on the process. Only JSON of a bounded size comes back.
"""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leaderboard.errors import InputError, LeaderboardError
from leaderboard.tables import compressed
from leaderboard.tables.model import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    MAX_UNPACKING_BYTES,
    MAX_UNPACKING_SECONDS,
    MAX_UPLOAD_BYTES,
    MEGABYTE,
    Grid,
    check_extent,
)
from leaderboard.tables.values import cell_text

PARQUET = b"PAR1"
ZIP = b"PK\x03\x04", b"PK\x05\x06"
_BATCH_ROWS = 8
_INSPECT_SAMPLE = r"samples/[^\0]{1,200}_epoch_\d+\.json"
_INSPECT_FIELDS = ("id", "epoch", "input", "target", "output", "error")
# Calamine gives a formula's result, and does not say that it is one.
_FORMULA_CELL = re.compile(rb'<(?:\w{1,9}:)?c [^<>]{0,99}?\br="([A-Z]{1,3})([0-9]{1,7})"[^<>]*+>\s*+<(?:\w{1,9}:)?f\b')
_REFUSED = 3
_PROGRAM = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from {} import main; main()"
# Threads and memory pools reserve far more than they use, which would count against the cap.
_SMALL_POOLS = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def holds_records(data: bytes) -> bool:
    """Whether it is Parquet or Inspect's log, whose images are left out as it is unpacked."""
    return data.startswith(PARQUET) or (data.startswith(ZIP) and bool(re.search(_INSPECT_SAMPLE.encode(), data)))


def contents(data: bytes) -> Iterator[object]:
    """The records of a file that holds records, or else the sheets of a workbook."""
    if data.startswith(PARQUET):
        return (record for record, _ in parquet_records(data))
    return _inspect_samples(data) if holds_records(data) else _sheets(data)


def parquet_records(source: Path | bytes) -> Iterator[tuple[dict[str, Any], float]]:
    """Each row, with the share of the rows read so far. Bytes are an upload: its images are left out."""
    import pyarrow.parquet

    upload = isinstance(source, bytes)
    try:
        opened = io.BytesIO(source) if isinstance(source, bytes) else source
        with pyarrow.parquet.ParquetFile(opened, buffer_size=1 << 20, pre_buffer=False) as file:
            schema, total = file.schema_arrow, file.metadata.num_rows
            if upload:
                check_extent(total, len(schema))
            columns = [leaf.path for leaf in file.schema if not _is_bulk(leaf)] if upload else None
            batches = file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False)
            labels = _counted_labels(schema)
            for at, record in enumerate(record for batch in batches for record in batch.to_pylist()):
                yield {name: values[at] for name, values in labels.items()} | record, (at + 1) / total
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, LookupError, TypeError, ArithmeticError):
        raise InputError("it is not a whole Parquet file. Get it again, or save it again.") from None


def _is_bulk(leaf: Any) -> bool:
    """An image, or a list with an entry for each token, at any depth."""
    binary = leaf.physical_type.endswith("BYTE_ARRAY") and leaf.logical_type.type == "NONE"
    return binary or bool(re.search(r"(tokens|logprobs|logits|_ids)\.list\.", leaf.path))


def _counted_labels(schema: Any) -> dict[str, range]:
    """pandas stores an index that counts in even steps as a note, not as a column."""
    notes = (schema.pandas_metadata or {}).get("index_columns", [])
    return {
        str(note["name"]): range(note["start"], note["stop"], note["step"])
        for note in notes
        if isinstance(note, dict) and note["name"]
    }


def _inspect_samples(archive: bytes) -> Iterator[dict[str, object]]:
    """Without their events and attachments, which hold the images."""
    # Inspect compresses with Zstandard.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    with zipfile.ZipFile(io.BytesIO(archive)) as log:
        # A sample that was tried again is there twice, and the later one is read.
        for name in dict.fromkeys(filter(re.compile(_INSPECT_SAMPLE).fullmatch, log.namelist())):
            sample = json.loads(log.read(name))
            yield {field: sample.get(field) for field in _INSPECT_FIELDS}


def _sheets(data: bytes) -> Iterator[tuple[str, bool, list[tuple[str, int]], list[list[str | None]]]]:
    """Each sheet's name, whether it is hidden, the positions of formulas, and its rows."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        formulas, cells = _formulas(data), 0
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            for about in book.sheets_metadata:
                if about.typ != SheetTypeEnum.WorkSheet:
                    continue
                sheet = book.get_sheet_by_name(about.name)
                last_row, last_column = sheet.end or (0, 0)
                check_extent(last_row, last_column + 1)
                if (cells := cells + last_row * (last_column + 1)) > MAX_CELLS:
                    raise InputError(f"its sheets span more than {MAX_CELLS:,} cells. Keep only the data.")
                rows = [list(map(cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                yield about.name, about.visible != SheetVisibleEnum.Visible, formulas, rows
    except (InputError, MemoryError, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException:  # A panic in calamine is not an Exception, and zipfile raises a dozen kinds.
        raise InputError(
            "the workbook is damaged, or has a stray cell far from its table. Copy only the data into a new file."
        ) from None


def _formulas(data: bytes) -> list[tuple[str, int]]:
    """The place and the column of the formulas in any sheet. An archive that is no workbook or too large is refused."""
    from zipfile import ZipFile

    with ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in {name.replace("\\", "/").lower() for name in archive.namelist()}:
            raise InputError("this archive is not an xlsx workbook. Unpack it, or save the table as xlsx or CSV.")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than {MAX_UNPACKED_BYTES // MEGABYTE} MB. Remove unneeded columns.")
        parts = (archive.read(name) for name in archive.namelist() if name.lower().endswith(".xml"))
        return [(f"row {int(row)}", _column(letters)) for part in parts for letters, row in _FORMULA_CELL.findall(part)]


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def read_workbook(data: bytes) -> list[Grid]:
    grids = []
    for line in _unpacked(data).splitlines():
        sheet, hidden, formulas, rows = json.loads(line)
        places = [f"row {row}" for row in range(1, len(rows) + 1)]
        grids.append(Grid(rows, places, sheet=sheet, hidden=hidden, formulas=frozenset(map(tuple, formulas))))
    return grids


def records_as_json(data: bytes) -> str:
    return (b"[" + _unpacked(data).rstrip().replace(b"\n", b",") + b"]").decode()


def _unpacked(data: bytes) -> bytes:
    command = [sys.executable, "-P", "-c", _PROGRAM.format(__name__), json.dumps(list(map(str, sys.path)))]
    try:
        done = subprocess.run(command, input=data, capture_output=True, env=os.environ | _SMALL_POOLS, check=False)
    except OSError as error:
        raise LeaderboardError(f"The file could not be unpacked ({error.strerror}). Use TSV or JSONL.") from None
    if done.returncode == _REFUSED:
        raise InputError(done.stderr.decode(errors="replace").splitlines()[-1])
    if done.returncode:
        raise InputError(
            f"it is damaged, or unpacking it takes more than {MAX_UNPACKING_BYTES // MEGABYTE} MB of memory or "
            f"{MAX_UNPACKING_SECONDS} seconds. Copy only the data into a new file, or use TSV or JSONL."
        )
    return done.stdout


def main() -> None:
    """The other process: a file on standard input, a line of JSON for each sheet or row on standard output."""
    _cap_this_process()
    size = 0
    try:
        for value in compressed.contents(sys.stdin.buffer.read()):
            line = json.dumps(value, ensure_ascii=False, default=str, separators=(",", ":")).encode() + b"\n"
            if (size := size + len(line)) > MAX_UPLOAD_BYTES:
                limit = MAX_UPLOAD_BYTES // MEGABYTE
                raise InputError(f"it unpacks to more than {limit} MB of text. Remove unneeded columns.")
            sys.stdout.buffer.write(line)
    except InputError as error:
        sys.stderr.buffer.write(f"\n{error}".encode())
        sys.exit(_REFUSED)


def _cap_this_process() -> None:
    if sys.platform == "win32":
        return
    import resource

    caps = {
        resource.RLIMIT_DATA: MAX_UNPACKING_BYTES,
        resource.RLIMIT_CPU: MAX_UNPACKING_SECONDS,
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        with contextlib.suppress(ValueError, OSError):  # A lower cap is already in force.
            resource.setrlimit(kind, (cap, cap))
