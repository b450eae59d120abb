import dataclasses
import hashlib
import json
import shutil
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from benchmarks.synthetic import write_table
from leaderboard.creation.table import TableKind, images, load_table, reading, sources
from leaderboard.errors import InputError
from leaderboard.steps import listening
from tests.paths import REAL, needs_real
from tests.table_files import BLUE, GREEN, RED, ROWS, b64, jsonl, parquet, picture, row, tsv, xlsx


@pytest.fixture
def load(tmp_path):
    """Loads bytes, or rows as a TSV, each time from a new file."""
    numbers = iter(range(10_000))

    def load(content, **options):
        path = tmp_path / f"table{next(numbers)}.tsv"
        path.write_bytes(content if isinstance(content, bytes) else tsv(content))
        return load_table(path, **options)

    return load


def colours(case):
    """The strongest channel of each image that a judge would be sent."""
    pixels = [Image.open(images.prepared(name)).getpixel((0, 0)) for name in case.images]
    return "".join("RGB"[pixel.index(max(pixel))] for pixel in pixels)


def test_a_row_becomes_a_case(load):
    table = load(ROWS)
    assert dataclasses.asdict(table.cases[0]) | {"images": colours(table.cases[0])} == {
        "index": 0,
        "task": "story_continue",
        "question": 'Question 0:\n\t"Go on", said the café’s owner; then, nothing.',
        "baseline": "Baseline 0.\nA second line.",
        "preference_criteria": "Be vivid.\nBe brief.",
        "factuality_criteria": "Name what's shown.",
        "ground_truth": "Three squares.",
        "images": "BRG",
        "category": "LW",
    }
    assert (table.id.kind, table.id.size, table.warnings) == (TableKind.CUSTOM, 3, ())


def test_a_table_of_full_size(tmp_path):
    shares = []
    with listening(lambda step, share: shares.append(share)):
        table = load_table(write_table(tmp_path / "full.tsv"))
    assert Counter(case.category for case in table.cases) == {"LW": 120, "CFW": 270, "PFW": 285, "CMU": 90}
    assert len({name for case in table.cases for name in case.images}) == 1001
    assert {len(case.images) for case in table.cases} == set(range(1, 10))
    assert table.id.kind is TableKind.CUSTOM
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (b64(RED), "R"),
        ([b64(RED)], "R"),
        ([b64(BLUE), b64(RED), b64(BLUE)], "BRB"),
        (json.dumps([b64(GREEN), b64(RED)], indent=2), "GR"),
        (f"data:image/jpeg;base64,{b64(BLUE)}", "B"),
        (b64(picture("lime", kind="PNG", mode="RGBA")), "G"),
        (b64(picture("blue", kind="GIF")), "B"),
        (b64(RED + bytes(200_000)), "R"),
        ("", ""),
        ("[]", ""),
        ("nan", ""),
    ],
    ids=range(11),
)
def test_image_cells(load, cell, expected):
    assert colours(load([row(0, image=cell)]).cases[0]) == expected


@pytest.mark.parametrize("write", [tsv, jsonl])
def test_a_case_borrows_images_from_an_earlier_or_a_later_row(load, write):
    table = load(write([row(7, image=0), ROWS[0], row(8, image=0.0), row(9, image="1"), ROWS[1]]))
    assert {case.index: colours(case) for case in table.cases} == {0: "BRG", 1: "G", 7: "BRG", 8: "BRG", 9: "G"}


@pytest.mark.parametrize(
    ("size", "sent"), [((2000, 1000), (512, 256)), ((600, 1200), (256, 512)), ((90, 60), (90, 60))]
)
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_judges_get_512_px_and_models_the_full_size(load, size, sent, kind):
    [name] = load([row(0, image=b64(picture("red", size, kind)))], full_size=True).cases[0].images
    found = [Image.open(path) for path in (images.prepared(name), images.full_size(name))]
    assert [(image.format, image.size) for image in found] == [("JPEG", sent), ("JPEG", size)]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ({"groundtruth alignment": "True.", "Subjective Requirement": "It's good."}, ("It's good.", "True.")),
        ({"subjective": "Good."}, ("Good.", None)),
        (json.dumps({"subjective": "Good 😀", "groundtruth alignment": None}), ("Good 😀", None)),
        ("Plain {text}.", ("Plain {text}.", None)),
        ("{'subjective': str(1 / 0)}", ("{'subjective': str(1 / 0)}", None)),
    ],
)
def test_criteria(load, cell, expected):
    [case] = load([row(0, criteria=cell)]).cases
    assert (case.preference_criteria, case.factuality_criteria) == expected


@pytest.mark.parametrize("cell", ["", "nan", "N/A", "None"])
def test_what_pandas_reads_as_empty_is_no_ground_truth_and_no_baseline(load, cell):
    table = load([row(0, ground_truth=cell), row(1, image=b64(BLUE), reference_answer_by_gpt4o=cell), row(2, image=1)])
    assert [(case.index, case.ground_truth, colours(case)) for case in table.cases] == [(0, None, "R"), (2, None, "B")]
    assert (table.left_out, table.id.size) == ((1,), 2)
    assert "case 1 is left out" in table.warnings[0]


def test_three_columns_are_enough(load):
    [case] = load(b"index,question,baseline\n4,Why?,Because.").cases
    assert (case.index, case.task, case.images, case.factuality_criteria) == (4, "unnamed", (), None)


def test_absent_images_are_named_until_they_appear(tmp_path):
    path = tmp_path / "table.tsv"
    path.write_bytes(tsv([row(0, image="", image_path=["a.jpg", "it's.jpg"]), row(1), row(2, image=0)]))
    with pytest.raises(InputError, match=r'absent: "a.jpg" of case 0'):
        load_table(path)
    (tmp_path / "a.jpg").write_bytes(GREEN)
    (tmp_path / "images/table").mkdir(parents=True)
    (tmp_path / "images/table/it's.jpg").write_bytes(BLUE)
    table = load_table(path)
    assert ([colours(case) for case in table.cases], table.warnings) == (["GB", "R", "GB"], ())


@needs_real
def test_the_real_cases_load():
    table = load_table(REAL / "creation_mmbench_first_rows.tsv", text_only=True)
    assert [(case.index, case.category, case.ground_truth) for case in table.cases] == [
        (0, "LW", None),
        (1, "LW", None),
    ]
    assert all(case.preference_criteria.startswith("1. ") and case.factuality_criteria for case in table.cases)
    assert len(table.absent) == 2


SAME = {
    "rows reversed": tsv(ROWS[::-1]),
    "columns reversed": tsv([dict(reversed(row.items())) for row in ROWS]),
    "headers in words": tsv([{name.replace("_", " ").title(): cell for name, cell in row.items()} for row in ROWS]),
    "another column": tsv([{"notes": "x"} | row for row in ROWS]),
    "commas": tsv(separator=","),
    "semicolons": tsv(separator=";"),
    "BOM and CRLF": b"\xef\xbb\xbf" + tsv().replace(b"\n", b"\r\n"),
    "UTF-16": tsv().decode().encode("utf-16"),
    "Windows-1252": tsv().decode().encode("cp1252"),
    "title and blank rows": b"My cases\n\n" + tsv() + b"\n\t\t\n",
    "two files joined": tsv(ROWS[:1]) + tsv(ROWS[1:]),
    "JSONL": jsonl(),
    "JSON": json.dumps(ROWS, indent=1).encode(),
    "JSON by column": json.dumps({name: dict(enumerate(str(row[name]) for row in ROWS)) for name in ROWS[0]}).encode(),
    "xlsx": xlsx(),
    "Parquet": parquet(),
}


@pytest.mark.parametrize("form", SAME)
def test_any_order_or_format_gives_the_same_cases_and_digest(load, form):
    clean, other = load(ROWS), load(SAME[form])
    assert (other.cases, other.id.digest) == (clean.cases, clean.id.digest)


def test_the_digest_never_changes(load):
    assert load([row(0, image="")]).id.digest == "300e3c04b331b40b33d02c620414cacc"


@pytest.mark.parametrize(
    "change",
    [
        {"index": 9},
        {"task_name": "other"},
        {"question": "Other."},
        {"image": [b64(RED), b64(BLUE), b64(GREEN)]},
        {"criteria": "Other."},
        {"ground_truth": "Other."},
        {"reference_answer_by_gpt4o": "Other."},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_digest_covers(load, change):
    assert load([ROWS[0] | change]).id.digest != load(ROWS[:1]).id.digest


def test_parquet_shards_must_all_be_there(load, tmp_path):
    folder = tmp_path / "snapshot/data"
    folder.mkdir(parents=True)
    (folder / "test-00000-of-00002.parquet").write_bytes(parquet(ROWS[:2]))
    with pytest.raises(InputError, match="1 of the table’s 2 shards"):
        load_table(folder.parent)
    (folder / "test-00001-of-00002.parquet").write_bytes(parquet(ROWS[2:]))
    assert load_table(folder.parent).cases == load(ROWS).cases


BAD = {
    "cut in an image": (tsv()[:-400], "has 4 cells under 8 columns"),
    "cut in quotes": (tsv()[:-5], "do not pair up"),
    "cut JSONL": (jsonl()[:-9], "cut off"),
    "cut Parquet": (parquet()[:-20], "not a whole Parquet file"),
    "zeroed Parquet": (b"PAR1" + bytes(900) + parquet()[904:], "not a whole Parquet file"),
    "empty": (b"", "empty"),
    "header alone": (tsv().splitlines()[0], "no case"),
    "an image": (RED, "not a table"),
    "an error page": (b"<html>Not found</html>", "no column"),
    "answers": (b"index\tprediction\n0\tAn answer.\n", "question"),
    "two baselines": (tsv([row(0, baseline="Another.")]), "more than one column"),
    "no baselines": (tsv([row(0, reference_answer_by_gpt4o=" ")]), "no case with a baseline"),
    "no question": (tsv([row(3, question="")]), "case 3 has no question"),
    "repeated index": (tsv([row(1), row(1)]), "index 1 is repeated"),
    "odd index": (tsv([row("1a")]), '"1a" is not a whole number'),
    "odd criteria": (tsv([row(3, criteria={"style": "Good."})]), "criteria of case 3"),
    "no lender": (tsv([row(3, image=8)]), 'image cell of case 3 is "8"'),
    "a circle": (tsv([row(3, image=4), row(4, image=3)]), "image cell of case 3"),
    "a file's name": (tsv([row(3, image="a.jpg")]), "of case 3"),
    "no image": (tsv([row(3, image=b64(bytes(99)))]), "image of case 3 is damaged"),
    "half an image": (tsv([row(3, image=b64(picture("red", (900, 900))[:2000]))]), "image of case 3 is damaged"),
    "half a list": (tsv([row(3, image=f"['{b64(RED)}', ")]), "image of case 3 is damaged"),
}


@pytest.mark.parametrize("form", BAD)
def test_a_bad_table_is_refused_by_name_and_cause(load, form):
    content, cause = BAD[form]
    with pytest.raises(InputError, match=cause) as refusal:
        load(content)
    assert str(refusal.value).startswith("table0.tsv")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([tsv(), jsonl(), parquet(), xlsx()]), st.floats(0, 1))
def test_a_table_cut_anywhere_is_refused_or_has_only_whole_cases(load, content, share):
    try:
        cases = load(content[: int(share * len(content))]).cases
    except InputError:
        return
    assert cases == load(ROWS).cases[: len(cases)]


def test_a_table_is_prepared_once_and_again_if_anything_is_lost_or_changed(tmp_path, home, monkeypatch):
    path, reads, stream = tmp_path / "table.tsv", [], reading.stream_table
    monkeypatch.setattr(reading, "stream_table", lambda *args: reads.append(1) or stream(*args))
    path.write_bytes(tsv())
    table = load_table(path)
    assert (load_table(path), len(reads)) == (table, 1)

    lost, kept, _ = map(images.prepared, table.cases[0].images)
    written = kept.stat().st_ino
    lost.unlink()
    assert (load_table(path), len(reads), lost.exists(), kept.stat().st_ino) == (table, 2, True, written)

    [stored] = home.glob("cache/tables/*")
    stored.write_bytes(stored.read_bytes()[:50])
    assert (load_table(path), len(reads)) == (table, 3)

    load_table(path, full_size=True)
    assert images.full_size(table.cases[0].images[0]).read_bytes() == BLUE

    path.write_bytes(tsv(ROWS[:2]))
    assert load_table(path).id.size == 2


def test_the_samples_images_come_back_after_the_cache_is_cleared(home):
    [name] = load_table("sample").cases[0].images
    before = images.prepared(name).read_bytes()
    shutil.rmtree(home / "cache")
    assert images.prepared(name).read_bytes() == before


def test_roles_are_kept_beside_the_cases(load):
    table = load([row(0, role="A poet"), row(1, role="nan")])
    assert (table.roles, table.id.digest) == ({0: "A poet"}, load([row(0), row(1)]).id.digest)


def test_a_table_too_large_to_upload_is_read_row_by_row(load, monkeypatch):
    clean = load(ROWS)
    monkeypatch.setattr("leaderboard.tables.streaming.MAX_UPLOAD_BYTES", 100)
    assert [load(write()).cases for write in (tsv, jsonl, parquet)] == [clean.cases] * 3
    with pytest.raises(InputError, match="does not begin with a header"):
        load(tsv().decode().encode("utf-16"))


def test_the_official_table_is_known_by_its_checksum_and_kept_to_the_letter(load, monkeypatch):
    content = tsv([row(0, question="One\r\ntwo")])
    monkeypatch.setattr(sources, "OFFICIAL_MD5", hashlib.md5(content).hexdigest())
    table = load(content)
    assert (table.id.kind, table.cases[0].question) == (TableKind.OFFICIAL, "One\r\ntwo")
    assert load(content + b"\n").id.kind is TableKind.CUSTOM
