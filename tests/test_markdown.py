import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leaderboard.web.markdown import markdown


def shown(text):
    return html.unescape(re.sub("<[^>]*>", "", str(markdown(text)))).strip()


@pytest.mark.parametrize(
    "text", ["2025. A year", r"C:\new\_old \(x\) \\ \*not stressed\* ¯\_(ツ)_/¯", "one\\\ntwo", "> " * 30 + "deep"]
)
def test_what_was_typed_is_shown(text):
    assert shown(text) == text


def test_a_table_keeps_its_extra_cells():
    assert "extra" in shown("| a | b |\n|---|---|\n| 1 | 2 | extra |")
    assert markdown("| a | b |\n|---|---|\n| 1 | 2 \\| 3 |\n| 4 |\n\nx | y | z").count("<td>") == 4


def test_a_countdown_keeps_its_numbers():
    assert re.findall(r'value="(\d)"', markdown("3. Ready\n2. Steady\n1. Go")) == ["3", "2", "1"]


@pytest.mark.parametrize(
    "text",
    [("|a" * 256 + "|\n" + "|-" * 256 + "|\n" + "x\n" * 256 + "\n") * times for times in (1, 8)] + ["*a " * 30_000],
    ids=range(3),
)
def test_a_small_text_gives_a_small_page(text):
    assert len(markdown(text)) < 4 * len(text)


@given(st.lists(st.sampled_from(["word", "|", "|-|", "-", "\n", "\n", " ", "> ", "* ", "\\", "# ", "**"]), max_size=40))
def test_no_word_is_lost(pieces):
    assert shown("".join(pieces)).count("word") == pieces.count("word")
