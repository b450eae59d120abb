import io
import json
import threading

import pytest
from PIL import Image

import leaderboard
from leaderboard.creation.answers import MAX_ANSWER_CHARS
from leaderboard.creation.table import SAMPLE_FOLDER, load_table
from leaderboard.jobs import CallOptions
from tests.answer_reading import read_answers
from tests.processes import exit_code, forked, hear
from tests.standins.judge import QUICK, StandIn, completion, error, images_of, text_of

ADDRESS, KEY = "LEADERBOARD_MODEL_BASE_URL", "LEADERBOARD_MODEL_API_KEY"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr("leaderboard.llm.pacing.WAITS", QUICK)
    with StandIn() as server:
        yield server


@pytest.fixture
def out(tmp_path):
    return tmp_path / "answers.jsonl"


@pytest.fixture
def generate(cli, server, out):
    """Later options override these."""
    usual = ["--model", "m", "--base-url", server.url, "--dataset", "sample", "-o", out, "--yes", "--json"]
    return lambda *args: cli("generate", *usual, *args)


@pytest.fixture
def cases():
    return load_table("sample").cases


def rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def by_case(cases, responses):
    """A fault hook that answers these cases in their own way."""
    questions = {cases[index].question: respond for index, respond in responses.items()}
    return lambda number, body, headers: questions.get(text_of(body), lambda body: None)(body)


def test_a_model_gets_the_papers_settings_and_its_file_scores(generate, server, out, cases, score):
    server.reply = lambda body: f"On: {text_of(body)[-40:]}"
    done = generate()
    assert (done.code, done.json["status"], done.json["warnings"]) == (0, "complete", [])
    sent = {text_of(body): body for body in server.requests}
    for case, source in zip(cases, rows(SAMPLE_FOLDER / "cases.jsonl"), strict=True):
        body = sent[case.question]
        [message] = body["messages"]
        assert (body["model"], body["temperature"], body["max_tokens"]) == ("m", 0, 4096)
        assert [part["type"] for part in message["content"]] == ["image_url"] * len(case.images) + ["text"]
        assert {part["image_url"]["detail"] for part in message["content"][:-1]} == {"high"}
        originals = [Image.open(io.BytesIO((SAMPLE_FOLDER / name).read_bytes())) for name in source["image_path"]]
        assert [Image.open(io.BytesIO(image)).size for image in images_of(body)] == [one.size for one in originals]
    assert [row["prediction"] for row in rows(out)] == [f"On: {case.question[-40:]}" for case in cases]
    run = score(out, "--dataset", "sample").json
    assert (run["status"], run["input_mode"], run["describer"], run["unranked"]) == ("complete", "vision", None, None)


def test_blind_sends_the_question_alone(generate, server, out, cases, score):
    assert generate("--input", "blind").code == 0
    assert {body["messages"][0]["content"] for body in server.requests} == {case.question for case in cases}
    assert score(out, "--dataset", "sample").json["input_mode"] == "blind"


@pytest.mark.parametrize("name", ["a.jsonl", "new/folder/a.JSON"])
def test_answers_are_read_back_exactly(generate, server, cases, tmp_path, name):
    texts = [
        "=1+1",
        "- a\r\n- b\n",
        "None",
        "007",
        '{"a": [1]}',
        "一\u2028二\x85\x00😀",
        " x ",
        "y" * 40_000,
        "```\nz\n```",
    ]
    wanted = {case.index: texts[case.index % len(texts)] for case in cases}
    server.reply = lambda body: next(wanted[case.index] for case in cases if case.question == text_of(body))
    assert generate("-o", tmp_path / name).code == 0
    assert read_answers(tmp_path / name, cases).texts == wanted
    if name.endswith("JSON"):
        assert len(json.loads((tmp_path / name).read_bytes())) == 12


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["-o", "a.xlsx"], "Pass -o a.jsonl"),
        (["-o", "a.csv"], "Pass -o a.jsonl"),
        (["-o", "a"], "Pass -o a.jsonl"),
        (["-o", "."], "not a file"),
        (["-o", "/"], "not a file"),
        (["-o", "plain/a.jsonl"], "cannot be written"),
        (["-o", "x" * 300 + ".jsonl"], "cannot be written"),
        (["-o", "plain", "--dataset", "plain"], "also an input"),
        (["--input", "generic"], "describe --model MODEL --kind generic"),
        (["--input", "blind", "--descriptions", "plain"], "takes no descriptions"),
        (["--descriptions", "absent.csv"], "There is no file absent.csv"),
        (["--describer", "x"], "--descriptions"),
        (["--max-cost", "1"], "--price"),
        (["--base-url", ""], "--base-url is empty"),
        (["--base-url", "localhost:8000"], "not a valid URL"),
        (["--model", " "], "No model is named"),
        (["--checkpoint", ""], "label is empty"),
    ],
)
def test_bad_input_is_refused_before_any_call(generate, server, tmp_path, monkeypatch, args, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain").write_text("kept")
    done = generate(*args)
    assert (done.code, server.calls, (tmp_path / "plain").read_text()) == (2, 0, "kept")
    assert words in done.err


def test_nothing_is_spent_without_consent(cli, server, out, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    usual = ["--model", "m", "--base-url", server.url, "--dataset", "sample", "-o", out]
    done = cli("generate", *usual, "--price", "0,100")
    assert "Calls: 12 to make" in done.err
    assert "Estimated cost: $0.60" in done.err
    assert (done.code, server.calls, out.exists()) == (1, 0, False)


def test_an_unfinished_generation_keeps_the_old_file_and_resumes(generate, server, out, cases):
    old = '{"index": 0, "prediction": "old"}\n'
    out.write_text(old)
    server.fault = by_case(cases, {5: lambda body: error(500)})
    done = generate()
    assert (done.code, done.json["status"], done.json["file"], out.read_text()) == (1, "incomplete", None, old)
    assert done.json["calls"] == {"total": 12, "pending": 1, "reused": 0}
    server.fault, server.calls = None, 0
    done = generate()
    assert (done.code, server.calls, len(rows(out))) == (0, 1, 12)
    assert "11 of 12 replies are reused" in done.err
    generate()
    assert [kept.read_text() for kept in out.parent.glob("*.bak")] == [old]


def test_the_cap_stops_spending(generate, server, out):
    server.fault = lambda number, body, headers: completion(body, "word" * 4000)
    done = generate("--price", "0,100", "--max-cost", "1.3")
    assert (done.code, server.calls, out.exists()) == (1, 3, False)
    assert done.json["usage"]["cost"] == pytest.approx(1.2)


def test_a_checkpoint_starts_fresh_and_resumes(generate, server, out):
    server.reply = lambda body: "old"
    generate()
    server.reply = lambda body: "new"
    again = generate("--base-url", server.url.removesuffix("/v1"), "--reuse")
    assert (server.calls, rows(out)[0]["prediction"]) == (12, "old")
    assert "12 of 12 replies are reused" in again.json["warnings"][0]
    for _ in range(2):
        generate("--checkpoint", "step-2")
        assert (server.calls, rows(out)[0]["prediction"], rows(out)[0]["model"]) == (24, "new", "m (step-2)")


def test_replies_are_not_shared_between_models_servers_or_limits(generate, server):
    generate()
    with StandIn() as other:
        for change in (["--model", "n"], ["--base-url", other.url], ["--max-tokens", "50"], ["--input", "blind"]):
            assert generate(*change).json["calls"]["reused"] == 0


def test_a_preview_is_reused_and_never_replaces_a_whole_file(generate, server, out, cases):
    tasks = len({case.task for case in cases})
    assert generate("--per-task", "1").json["cases"] == len(rows(out)) == tasks < 12
    assert generate("--reuse").json["calls"]["reused"] == tasks
    done = generate("--per-task", "1")
    assert (done.code, len(rows(out)), server.calls) == (2, 12, 12)
    assert "would drop" in done.err


def test_a_second_process_waits_and_pays_nothing(server, out, cases):
    asked, release = threading.Event(), threading.Event()
    server.reply = lambda body: (asked.set(), release.wait(60), "An answer.")[-1]
    command = ["generate", "--model", "m", "--base-url", server.url, "--dataset", "sample", "--input", "blind"]
    with forked(*command, "-o", out, "--yes") as first:
        assert asked.wait(60)
        with forked(*command, "-o", out, "--yes") as second:
            hear(second, "not to pay twice")
            release.set()
            assert (exit_code(first), exit_code(second), server.calls) == (0, 0, 12)


def test_replies_that_fall_short_are_named(generate, server, out, cases):
    server.fault = by_case(
        cases,
        {
            1: lambda body: completion(body, "Half an ans", finish="length"),
            2: lambda body: completion(body, None, refusal="I cannot help."),
            3: lambda body: completion(body, " \n"),
            4: lambda body: completion(body, "<think>Hmm, so", finish="length"),
            5: lambda body: error(400, "The maximum context length is 100 tokens."),
            6: lambda body: completion(body, "z" * (MAX_ANSWER_CHARS + 1)),
        },
    )
    done = generate()
    found = {kind: done.json[kind] for kind in ("cut_off", "refused", "too_long", "empty")}
    assert (done.code, found) == (0, {"cut_off": [1, 4, 6], "refused": [2], "too_long": [5], "empty": [3, 4, 5]})
    assert "There is no answer in cases 3, 4 and 5" in done.err
    texts = read_answers(out, cases).texts
    assert [texts[index] for index in range(1, 6)] == ["Half an ans", "I cannot help.", "", "", ""]
    server.fault, server.calls = None, 0
    assert (generate("--reuse").json["empty"], server.calls) == ([3, 4, 5], 0)
    done = generate("--reuse", "--retry-failed")
    assert (server.calls, done.json["empty"], done.json["refused"], done.json["cut_off"]) == (3, [4], [], [1, 4, 6])
    done = generate("--reuse", "--max-tokens", 8000)
    assert (server.calls, done.json["empty"], done.json["cut_off"]) == (5, [], [6])
    assert [body["max_tokens"] for body in server.requests[-2:]] == [8000, 8000]


def test_no_file_is_written_when_nothing_is_answered(generate, server, out):
    server.reply = lambda body: ""
    done = generate()
    assert (done.code, out.exists()) == (1, False)
    assert "No case got a usable answer" in done.err


def test_departures_from_the_paper_are_reported(generate, server, out):
    server.fault = lambda number, body, headers: (
        error(400, "Unsupported: temperature") if "temperature" in body else None
    )
    done = generate("--max-tokens", "64")
    assert {body["max_tokens"] for body in server.requests} == {64}
    assert done.json["departures"] == ["output limited to 64 tokens", "temperature left at the server's default"]
    assert rows(out)[0]["departures"] == "; ".join(done.json["departures"])


@pytest.mark.parametrize("own_key", [None, "model-key-0123456789"])
def test_the_judges_key_and_address_are_left_alone(cli, judge, server, out, home, monkeypatch, own_key):
    monkeypatch.setenv("OPENAI_API_KEY", "judge-key-0123456789")
    monkeypatch.setenv(ADDRESS, server.url)
    monkeypatch.setenv(KEY, own_key or "")
    seen = set()
    server.fault = lambda number, body, headers: seen.add(headers["Authorization"])
    done = cli("generate", "--model", "m", "--dataset", "sample", "-o", out, "--yes")
    assert (done.code, judge.calls, seen) == (0, 0, {own_key and f"Bearer {own_key}"})
    written = b"".join(path.read_bytes() for path in [out, *home.rglob("*.json*")])
    assert "key-0123456789" not in written.decode() + done.out + done.err


def test_the_judges_address_is_no_default(cli, judge, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "judge-key")
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    done = cli("generate", "--model", "m", "--dataset", "sample", "-o", out)
    assert (done.code, judge.calls) == (2, 0)
    assert KEY in done.err


@pytest.mark.parametrize(
    ("env", "base_url", "key"),
    [
        ({}, None, "judge"),
        ({}, "https://api.openai.com/v1/", "judge"),
        ({}, "http://api.openai.com/v1", None),
        ({}, "http://a.test", None),
        ({"OPENAI_BASE_URL": "http://a.test/v1"}, "http://A.test", "judge"),
        ({"OPENAI_API_BASE": "http://a.test/v1/chat/completions"}, None, None),
        ({"OPENAI_BASE_URL": "http://a.test/v1"}, "http://a.test:81/v1", None),
        ({"OPENAI_BASE_URL": "http://a.test/one/v1"}, "http://a.test/two/v1", None),
        ({KEY: "own"}, "http://a.test", "own"),
        ({KEY: "own", ADDRESS: "http://a.test"}, None, "own"),
        ({KEY: "own", ADDRESS: "http://a.test"}, "http://b.test", None),
        ({KEY: "own", ADDRESS: "http://a.test"}, "https://api.openai.com", "judge"),
    ],
)
def test_a_key_goes_only_where_it_was_set_for(monkeypatch, env, base_url, key):
    for name, value in {"OPENAI_API_KEY": "judge", **env}.items():
        monkeypatch.setenv(name, value)
    assert CallOptions(base_url).for_model().payer.server.api_key == key


def test_python_generates_what_the_command_does(generate, server, out, tmp_path):
    generate()
    calls, body = server.calls, server.requests[-1]
    result = leaderboard.generate(
        body["model"], tmp_path / "py.jsonl", base_url=server.url, dataset="sample", reuse=True
    )
    assert (result.status, result.file.read_bytes(), server.calls) == ("complete", out.read_bytes(), calls)
