import csv
import dataclasses
import io
import json

import pytest

from leaderboard.boards.board import Board, Query, Sort, boards
from leaderboard.boards.compare import compare
from leaderboard.boards.exports import BOARD_FORMATS, RUN_FORMATS
from leaderboard.creation.table import TableKind
from leaderboard.store.protocol import PAPER
from leaderboard.store.store import Store
from tests.runs import store_run


def board_of(run):
    return boards(Store.current().scan().runs, public=False)[run.info.protocol.board]


def places(board, **query):
    return [(row.model, row.rank) for row in board.rows(Query(**query))]


def test_the_published_board_is_there_from_the_start(cli):
    rows = cli("board", "--json").json["rows"]
    assert [(row["model"], row["rank"], row["reward"]) for row in (rows[0], rows[1], rows[-1])] == [
        ("Gemini-2.0-pro-exp", 1, 4.48),
        ("GPT-4o-1120", 2, 0),
        ("VITA-1.5", 21, -53.31),
    ]
    assert [row["rank_range"] for row in rows[:6]] == [[1, 1], [2, 2], [3, 5], [3, 5], [3, 5], [6, 11]]
    by_vfs = cli("board", "--category", "cmu", "--sort", "vfs", "--json").json["rows"]
    assert (by_vfs[0]["model"], by_vfs[0]["vfs"], by_vfs[0]["win_rate"]) == ("GPT-4o-1120", 9.38, None)
    assert "not published" in cli("board", "--category", "LW").out


@pytest.mark.parametrize("args", [["--board", "nope"], ["--category", "x"], ["--sort", "x"], ["--csv", "--latex"]])
def test_a_wrong_option_names_the_right_ones(cli, args):
    result = cli("board", *args)
    assert (result.code, result.out, "Pass one" in result.err) == (2, "", True)


@pytest.mark.parametrize("reverse", [False, True])
def test_unknown_values_come_last_in_both_directions(reverse):
    values = [
        row.score("overall").win_rate.value for row in Board(PAPER).rows(Query(sort=Sort.WIN_RATE, reverse=reverse))
    ]
    assert values == [*sorted(values[:19], reverse=not reverse), None, None]


def test_filters_hide_rows_without_changing_ranks():
    assert places(Board(PAPER), weights="open", search="72b QWEN") == [
        ("Qwen2.5-VL-72B-Instruct", 4),
        ("Qwen2-VL-72B-instruct", 13),
    ]


def test_equal_scores_share_a_rank_and_partial_runs_take_none():
    store_run("A", [1] * 12)
    store_run("B", [1] * 12)
    store_run("Partial", [2] * 6)
    store_run("Unread", [None] + [2] * 11)
    last = store_run("C", [-1] * 12)
    assert places(board_of(last)) == [("Partial", None), ("Unread", None), ("A", 1), ("B", 1), ("C", 3)]


def test_a_name_or_a_new_model_moves_nobodys_figures():
    verdicts = [2, 1, 0, -1, (1, -2), 0] * 2
    first = store_run("First", verdicts)
    before = board_of(first).rows()[0].scores
    store_run("Second", verdicts)
    assert [row.scores for row in board_of(first).rows()] == [before, before]


def test_a_newer_run_replaces_its_namesake_but_a_preview_does_not():
    store_run("Model", [0] * 12)
    newer = store_run("Model", [1] * 12)
    store_run("Model", [2] * 3)
    assert [row.id for row in board_of(newer).rows()] == [newer.id]
    assert len(Store.current().scan().runs) == 3


def test_published_rows_stand_apart_on_other_boards():
    rows = board_of(store_run("Mine", [-2] * 12)).rows(Query(reference=True))
    assert (rows[0].model, rows[0].rank, len(rows)) == ("Mine", 1, 22)
    assert {row.rank for row in rows[1:]} == {None}


@pytest.mark.parametrize(
    "change",
    [
        {"judge": "gpt-4o"},
        {"both_orders": False},
        {"prompts_digest": "other"},
        {"image_size": 768},
        {"table": dataclasses.replace(PAPER.table, kind=TableKind.CUSTOM)},
    ],
)
def test_any_change_of_protocol_leaves_the_papers_board(change):
    assert dataclasses.replace(PAPER, table=dataclasses.replace(PAPER.table, digest="abc")).board == "paper"
    assert dataclasses.replace(PAPER, **change).board != "paper"


def test_a_comparison_says_whether_the_difference_is_real():
    low, high = store_run("Low", [-1, 0] * 6), store_run("High", [1, 1] * 5 + [0, 2])
    near = store_run("Near", [0, -1] * 6)
    clear = compare(low, high)
    assert clear.differences["overall"]["reward"].value == -75
    assert clear.sentence.startswith("High is ahead of Low by 75.0 Reward points")
    assert [ours.index for ours, _ in clear.cases][:2] == [0, 2]
    assert "could be chance" in compare(low, near).sentence


def test_exports_keep_text_as_text():
    name = r"=1+1 | <b>_x_</b> 50% \input{a} ![](http://a.b)"
    run = store_run(name, [-1] * 12, texts={2: "=SUM(A1)", 3: "@x"})
    files = {kind: write(board_of(run), Query()) for kind, write in BOARD_FORMATS.items()}
    (row,) = csv.DictReader(io.StringIO(files["csv"]))
    assert (row["model"], float(row["reward"])) == ("'" + name, -50)
    assert json.loads(files["json"])["rows"][0]["model"] == name
    assert r"=1+1 \| \<b\>\_x\_\</b\> 50% \\input{a} \!\[\](http\://a.b)" in files["md"]
    assert r"50\% \textbackslash{}input\{a\}" in files["tex"]
    assert "$-$50.00" in files["tex"]
    cases = list(csv.DictReader(io.StringIO(RUN_FORMATS["csv"](run))))
    assert [case["prediction"] for case in cases[2:4]] == ["'=SUM(A1)", "'@x"]
    assert (cases[0]["verdict_baseline_first"], cases[0]["verdict_model_first"]) == ("-1", "-1")
