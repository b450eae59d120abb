"""The one reader behind every upload, and the writer behind every CSV export.

`reader` tells a file's format. `delimited`, `json_tables` or `compressed` makes grids of its cells, and
`picking` takes the wanted columns from them. `streaming` reads a benchmark table, which is too large for that.
"""

from leaderboard.tables.model import (
    MAX_ROWS,
    MAX_UPLOAD_BYTES,
    AmbiguousColumn,
    Column,
    MissingColumn,
    PickedTable,
    Tabular,
)
from leaderboard.tables.reader import path_of, read_table
from leaderboard.tables.streaming import stream_table
from leaderboard.tables.values import number, whole_number
from leaderboard.tables.writing import csv_line, csv_text, file_content

__all__ = [
    "MAX_ROWS",
    "MAX_UPLOAD_BYTES",
    "AmbiguousColumn",
    "Column",
    "MissingColumn",
    "PickedTable",
    "Tabular",
    "csv_line",
    "csv_text",
    "file_content",
    "number",
    "path_of",
    "read_table",
    "stream_table",
    "whole_number",
]
