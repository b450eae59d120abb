import json
import shutil

import pytest

from tests.paths import ANSWERS, TABLE, VLMEVALKIT

STEM = VLMEVALKIT / "SynthVLM_Creation_MMBench"
FIRST, SECOND = f"{STEM}_score.tsv", f"{STEM}_rev_score.tsv"
CATEGORIES = {
    "LW": "Literary_Writing",
    "CFW": "Common_Functionality_Writing",
    "PFW": "Professional_Functionality_Writing",
    "CMU": "Creative_Multimodal_Understanding",
}


@pytest.fixture
def imported(cli):
    return lambda *args: cli("import", *args, "--name", "Synth", "--judge", "gpt-4o-0806", "--json")


@pytest.mark.parametrize("kind", ["tsv", "xlsx"])
@pytest.mark.parametrize("table", [[], ["--dataset", TABLE]], ids=["alone", "with the table"])
def test_every_figure_of_vlmevalkits_merged_rating(imported, kind, table):
    result = imported(f"{STEM}_score.{kind}", f"{STEM}_rev_score.{kind}", *table).json
    theirs = json.loads((VLMEVALKIT / f"{STEM.name}_merged_rating.json").read_text())
    del theirs["raw"], theirs["category_raw"]
    ours = {"overall": result["overall"], **result["tasks"]}
    ours |= {f"CATEGORY_{CATEGORIES[name]}": score for name, score in result["categories"].items()}
    assert ours.keys() == theirs.keys()
    for name, score in ours.items():
        counts = dict(score["counts"])
        failed, readable = counts.pop("failed"), sum(counts.values())
        shares = {
            str(verdict): count / readable for verdict, count in zip((2, 1, 0, -1, -2), counts.values(), strict=True)
        }
        assert shares == pytest.approx(theirs[name].pop("preference_dist"))
        assert theirs[name] == pytest.approx(
            {
                "preference_parse_ok": readable / (readable + failed),
                "win_rate": score["win_rate"],
                "reward": score["reward"],
                "visual_factuality_parse_ok": score["vfs_count"] / (score["vfs_count"] + score["vfs_failed"]),
                "visual_factuality_score": score["vfs"],
                "visual_factuality_ref_score": score["baseline_vfs"],
            }
        )


def test_an_import_is_self_reported_and_takes_no_rank(imported, cli):
    result = imported(FIRST, SECOND).json
    assert "gpt-4o-2024-08-06" in result["protocol"]
    (row,) = cli("board", "--board", result["board"], "--json").json["rows"]
    assert (row["source"], row["rank"], row["unranked"]) == ("imported", None, "self-reported")


def test_the_files_may_come_in_either_order(imported):
    assert imported(SECOND, FIRST).json == imported(FIRST, SECOND).json


def test_the_table_tells_renamed_files_apart_and_nothing_is_guessed_without_it(imported, tmp_path):
    renamed = [shutil.copy(SECOND, tmp_path / "a.tsv"), shutil.copy(FIRST, tmp_path / "b.tsv")]
    refused = imported(*renamed)
    assert (refused.code, "not clear which" in refused.err) == (2, True)
    assert imported(*renamed, "--dataset", TABLE).json["overall"]["reward"] == pytest.approx(-6.818, abs=0.001)


def test_one_order_goes_on_its_own_board(imported):
    result = imported(FIRST).json
    assert "one order" in result["protocol"]
    assert sum(result["overall"]["counts"].values()) == 12


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([SECOND], "swapped order alone"),
        ([FIRST, FIRST], "with the answers swapped"),
        ([ANSWERS], "_rev_score.xlsx. To have answers judged"),
        ([FIRST, SECOND, "--dataset", "sample"], "is not the one in"),
    ],
)
def test_wrong_files_are_refused(imported, args, words):
    result = imported(*args)
    assert result.code == 2
    assert words in result.err


def test_a_reply_that_vlmevalkit_read_otherwise_is_reported(imported, tmp_path):
    changed = tmp_path / "changed_score.tsv"
    text = (VLMEVALKIT / FIRST).read_text()
    changed.write_text(text.replace("[[A>>B]]", "[[A>>B]]\nFinal Verdict is: [[A=B]]", 1))
    assert any("case 0 read differently" in warning for warning in imported(changed).json["warnings"])


def test_imported_answers_can_be_judged_here(imported, cli, judge, score):
    run = imported(FIRST, SECOND).json["run"]
    (again,) = cli("rejudge", run, "--judge", "gpt-6-luna", "--dataset", TABLE, "--yes", "--json").json["runs"]
    assert (again["source"], again["run"], judge.calls) == ("judged", score().json["run"], 48)
