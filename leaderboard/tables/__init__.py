"""The one reader behind every upload, and the writer behind every CSV export."""

from leaderboard.tables.export import csv_text, file_content
from leaderboard.tables.limits import MAX_ROWS, MAX_UPLOAD_BYTES
from leaderboard.tables.model import AmbiguousColumn, Column, PickedTable
from leaderboard.tables.reader import read_table
from leaderboard.tables.values import listed, number, quoted, whole_number

__all__ = [
    "MAX_ROWS",
    "MAX_UPLOAD_BYTES",
    "AmbiguousColumn",
    "Column",
    "PickedTable",
    "csv_text",
    "file_content",
    "listed",
    "number",
    "quoted",
    "read_table",
    "whole_number",
]
