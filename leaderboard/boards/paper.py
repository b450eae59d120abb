"""The paper's other tables, exactly as published."""

from collections.abc import Mapping
from dataclasses import dataclass

from leaderboard.creation.published import paper_table
from leaderboard.errors import InputError
from leaderboard.tables import csv_text
from leaderboard.tables.writing import Heading, TextCell, TextTable, json_text
from leaderboard.text import name_key

_SOURCE = "Fang et al., Creation-MMBench, ICCV 2025"


@dataclass(frozen=True)
class PaperTable:
    """`columns` gives a heading to each column of the file that `name` names."""

    name: str
    title: str
    method: str
    columns: Mapping[str, Heading]

    def records(self) -> list[dict[str, str | float | None]]:
        def value(column: str, text: str) -> str | float | None:
            if not text:
                return None
            return float(text) if self.columns[column].numeric else text

        return [{column: value(column, row[column]) for column in self.columns} for row in paper_table(self.name)]

    def table(self) -> TextTable:
        rows = [[TextCell(row[column] or "-") for column in self.columns] for row in paper_table(self.name)]
        caption = f"{self.title}. {self.method} From {_SOURCE}."
        return TextTable(list(self.columns.values()), {str(at): row for at, row in enumerate(rows)}, caption)

    def json(self) -> str:
        return json_text({"table": self.name, "source": _SOURCE, "method": self.method, "rows": self.records()})

    def csv(self) -> str:
        return csv_text([*self.columns, "source"], ([*row.values(), _SOURCE] for row in self.records()))


def _grouped(groups: Mapping[str, str], names: Mapping[str, str]) -> dict[str, Heading]:
    return {f"{start}_{end}": Heading(name, group) for start, group in groups.items() for end, name in names.items()}


_SCORES = {"vfs": "VFS", "reward": "Reward"}
_INPUTS = {"llm_text": "LLM, descriptions", "vlm_text": "Model, descriptions", "vlm_vision": "Model, images"}
_TABLES = (
    PaperTable(
        "text_only",
        "Without images: Creation-MMBench-TO",
        "The paper replaced the images with GPT-4o’s descriptions, and compared each model with the language model "
        "that it was built on. For GPT-4o-1120 with images it prints a Reward of 0.36 here, and 0 in its main table. "
        "The board follows the main table, since that model is the baseline.",
        {
            "vlm": Heading("Model", numeric=False),
            "base_llm": Heading("Its base LLM", numeric=False),
            **_grouped(_INPUTS, _SCORES),
        },
    ),
    PaperTable(
        "descriptions",
        "Generic or question-specific descriptions",
        "GPT-4o described the images either without the question or with it.",
        {
            "llm": Heading("Language model", numeric=False),
            **_grouped({"generic": "Generic", "query_specific": "Specific"}, _SCORES),
        },
    ),
    PaperTable(
        "judge_alignment",
        "How well judges agree with people",
        "Four people rated 102 cases. MAE is the mean distance from their mean rating, on the five-step scale. "
        "Consistency is the percentage of cases within one step. Each person is compared with the other three, in one "
        "order only.",
        {
            "judge": Heading("Judge", numeric=False),
            "sees_images": Heading("Sees images", numeric=False),
            **_grouped({"dual": "Both orders", "single": "One order"}, {"mae": "MAE", "consistency": "Consistency"}),
        },
    ),
)
PAPER_TABLES = {table.name: table for table in _TABLES}


def pick_paper_table(wanted: str) -> PaperTable:
    for name, table in PAPER_TABLES.items():
        if name_key(name) == name_key(wanted):
            return table
    raise InputError(f"The paper has no table “{wanted[:40]}” here. Pass one of {', '.join(PAPER_TABLES)}.")
