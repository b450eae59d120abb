import hashlib
import importlib.machinery
import json
import os
import sys
from pathlib import Path

import pytest

import leaderboard
from leaderboard.creation import prompts as module
from leaderboard.creation.cases import Case
from leaderboard.creation.prompts import Order, Prompts, Question, load_prompts
from leaderboard.errors import InputError
from leaderboard.files import digest
from tests.paths import ANSWERS, TABLE
from tests.runs import write_answers
from tests.standins.downloads import Downloads, refusing
from tests.standins.judge import images_of, text_of

MADE_UP = {
    "subjective": "Prefer\n{instructions}|{criteria}|{reference_answer_by_gpt4o}|{prediction}",
    "objective_with_gt": "Check\n{instructions}|{criteria}|{groundtruth}|{reference_answer_by_gpt4o}|{prediction}",
    "objective_without_gt": "Look\n{instructions}|{criteria}|{reference_answer_by_gpt4o}|{prediction} {{x}}",
}
CASE = Case(0, "task", "<question>", "<baseline>", "<liking>", "<facts>", "<truth>")
RAISE = "raise SystemExit('This file was run.')\n"
OFFICIAL = Prompts("official", **MADE_UP)


def source(templates=MADE_UP):
    """A file in the shape of VLMEvalKit's."""
    return f"{RAISE}prompt_dict = {{}}\nprompt_dict['Other'] = {{}}\nprompt_dict['Creation_MMBench'] = {templates!r}\n"


def install(folder, content):
    (folder / "vlmeval/dataset").mkdir(parents=True)
    (folder / "vlmeval/__init__.py").write_text(RAISE)
    (folder / "vlmeval/dataset/creation.py").write_text(content)
    return folder


@pytest.fixture
def github(monkeypatch):
    """The pinned source, with `MADE_UP` as the official prompts, on a machine without VLMEvalKit."""
    with Downloads() as server:
        server.files["/creation.py"] = source().encode()
        monkeypatch.setattr(module, "PINNED_URL", f"{server.url}/creation.py")
        monkeypatch.setattr(module, "PINNED_SHA256", hashlib.sha256(source().encode()).hexdigest())
        monkeypatch.setattr(module, "OFFICIAL_DIGEST", OFFICIAL.digest)
        monkeypatch.setattr(sys, "path", [path for path in sys.path if not Path(path, "vlmeval").exists()])
        monkeypatch.delenv("LEADERBOARD_OFFLINE")
        yield server


@pytest.fixture
def vlmevalkit(monkeypatch):
    """The real package's folder. VLMEVALKIT may name a folder that it is installed in."""
    if folder := os.environ.get("VLMEVALKIT"):
        monkeypatch.syspath_prepend(folder)
    spec = importlib.machinery.PathFinder.find_spec("vlmeval")
    if not (spec or folder):
        pytest.skip("VLMEvalKit is not installed")
    assert spec, f"VLMEVALKIT is {folder}, which has no vlmeval package"
    return Path(spec.submodule_search_locations[0])


def test_each_question_and_order_fills_its_template():
    without = Case(0, "task", "<question>", "<baseline>", "<liking>", "<facts>")
    assert [
        OFFICIAL.fill(CASE, "{criteria}", Question.PREFERENCE, Order.BASELINE_FIRST),
        OFFICIAL.fill(CASE, "<answer>", Question.FACTUALITY, Order.MODEL_FIRST),
        OFFICIAL.fill(without, "<answer>", Question.FACTUALITY, Order.BASELINE_FIRST),
    ] == [
        "Prefer\n<question>|<liking>|<baseline>|{criteria}",
        "Check\n<question>|<facts>|<truth>|<answer>|<baseline>",
        "Look\n<question>|<facts>|<baseline>|<answer> {x}",
    ]


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        (Question.PREFERENCE, ["<liking>", "Final Verdict is", "A>>B"]),
        (Question.FACTUALITY, ["<facts>", "<truth>", "Response B Visual Factuality Score"]),
    ],
)
def test_the_builtin_prompts_show_the_case_and_ask_for_the_papers_format(question, parts):
    text = load_prompts("builtin").fill(CASE, "<answer>", question, Order.BASELINE_FIRST)
    assert [part for part in ["<question>", *parts] if part not in text] == []
    assert text.index("<baseline>") < text.index("<answer>")


@pytest.mark.parametrize("choice", ["auto", "official"])
def test_the_pinned_source_is_fetched_once_and_never_run(github, choice):
    assert load_prompts(choice) == load_prompts(choice) == OFFICIAL
    assert len(github.requests) == 1


def test_a_damaged_download_is_fetched_again(github, home):
    load_prompts()
    (home / "cache/downloads/creation.py.txt").write_text(source().replace("Prefer", "Defer"))
    assert load_prompts() == OFFICIAL


def test_builtin_asks_nobody(github):
    assert (load_prompts("builtin").name, github.requests) == ("builtin", [])


@pytest.mark.parametrize(("served", "cause"), [(source().encode() + b"\n", "checksum"), (429, "HTTP 429")], ids=str)
def test_a_bad_source_is_explained(github, served, cause):
    github.files["/creation.py"] = served
    with pytest.raises(InputError, match=f"{cause}.*--prompts builtin"):
        load_prompts("official")


def test_the_official_table_never_gets_the_builtin_prompts_unasked(github, cli, judge, monkeypatch, tmp_path):
    github.files["/creation.py"] = 503
    monkeypatch.setattr("leaderboard.creation.table.sources.OFFICIAL_MD5", hashlib.md5(TABLE.read_bytes()).hexdigest())
    options = ["--dataset", TABLE, "--judge", "gpt-6-luna", "--yes"]
    other = write_answers(tmp_path / "other.jsonl", {0: "Another."})
    for command in (["score", ANSWERS, "--name", "Model"], ["pick", ANSWERS, other]):
        refused = cli(*command, *options)
        assert (refused.code, "--prompts builtin" in refused.err) == (2, True)
    with pytest.raises(InputError, match="official prompts could not be fetched"):
        leaderboard.score(ANSWERS, name="Model", dataset=TABLE, judge="gpt-6-luna")
    assert judge.calls == 0
    assert cli("score", ANSWERS, "--name", "Model", *options, "--prompts", "builtin").code == 0


def test_falling_back_on_another_table_is_said_before_spending_and_recorded(github, score, monkeypatch):
    with refusing() as url:
        monkeypatch.setattr(module, "PINNED_URL", url)
        result = score(ANSWERS, "--prompts", "auto")
    assert "built-in prompts" in result.err.partition("Server:")[0]
    assert "built-in prompts" in result.json["protocol"]


@pytest.mark.parametrize("content", [source(), source().replace(r"\n", r"  \n")], ids=["pinned", "trailing spaces"])
def test_an_installed_copy_is_read_and_not_imported(github, tmp_path, monkeypatch, content):
    monkeypatch.syspath_prepend(install(tmp_path / "site", content))
    assert (load_prompts(), github.requests) == (OFFICIAL, [])


@pytest.mark.parametrize("content", [source().replace("Prefer", "Defer"), RAISE], ids=["reworded", "too old"])
def test_an_installed_copy_with_other_prompts_is_passed_over(github, tmp_path, monkeypatch, content):
    monkeypatch.syspath_prepend(install(tmp_path / "site", content))
    assert (load_prompts(), len(github.requests)) == (OFFICIAL, 1)


@pytest.mark.parametrize("inside", [".", "vlmeval", "vlmeval/dataset/creation.py"])
def test_a_path_into_vlmevalkit_gives_the_official_prompts(github, tmp_path, inside):
    assert load_prompts(install(tmp_path / "checkout", source()) / inside) == OFFICIAL


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("mine.json", "\ufeff" + json.dumps(MADE_UP)),
        ("mine.TOML", "".join(f"{key} = '''{text}'''\r\n" for key, text in MADE_UP.items())),
        ("mine.py", source()),
    ],
    ids=["JSON", "TOML", "Python"],
)
def test_ones_own_prompts_are_custom(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert load_prompts(str(tmp_path / name)) == Prompts("custom", **MADE_UP)


def changed(subjective):
    return json.dumps(MADE_UP | {"subjective": subjective})


BAD = {
    "absent.json": (None, "cannot be opened"),
    "cut.json": (json.dumps(MADE_UP)[:-9], "does not hold.*line 1"),
    "list.json": ("[]", "does not hold"),
    "number.json": (changed(3), "one is not a text"),
    "half.json": (changed(MADE_UP["subjective"] + "\ud83d"), "surrogates"),
    "one.toml": ("subjective = 'x'", "has no 'objective_with_gt'"),
    "prose.txt": ("Judge these two answers.", "does not hold"),
    "computed.py": ("prompt_dict['Creation_MMBench'] = exit()", "does not hold"),
    "one_answer.json": (changed("{prediction}"), "subjective must use"),
    **{
        f"field{number}.json": (changed(MADE_UP["subjective"] + field), "brace twice")
        for number, field in enumerate(["{answer}", "{criteria.__class__}", "{criteria:d}", "{}", " }", '{"a": 1}'])
    },
}


@pytest.mark.parametrize("name", BAD)
def test_bad_prompts_are_refused(tmp_path, name):
    content, cause = BAD[name]
    if content:
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_prompts(tmp_path / name)


def test_the_pin_matches_vlmevalkits_file(vlmevalkit):
    assert hashlib.sha256((vlmevalkit / "dataset/creation.py").read_bytes()).hexdigest() == module.PINNED_SHA256
    assert load_prompts("official").name == "official"


def test_our_requests_are_those_that_vlmevalkit_sent(vlmevalkit, score, judge):
    assert score(ANSWERS, "--prompts", "official").code == 0
    requests = sorted((text_of(body), len(images_of(body))) for body in judge.requests)
    # The same digest of the 48 requests that VLMEvalKit 0.0.20 makes for these files. See also benchmarks/parity.py.
    assert digest(requests) == "d2135564024bccb15712718c9f24a299"
