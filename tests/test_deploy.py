"""`leaderboard deploy`, with the real Hub client against a stand-in."""

import io
import json
import shutil
import subprocess

import pytest
from huggingface_hub import SpaceCard

from leaderboard.deploy import plan as deploying
from leaderboard.deploy.hub import MANIFEST
from tests.paths import ANSWERS, ROOT
from tests.standins.hub import Hub, Space, token

NAME, BUCKET = "ada/board", "ada/board-data"
KEY = "sk-operator-0123456789abcdef"
JUDGE_URL = "https://judge.example:8080/v1"
MOUNT = {"type": "bucket", "source": BUCKET, "mountPath": "/data"}


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN", token("ada"))
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setattr("huggingface_hub.constants.HF_TOKEN_PATH", str(tmp_path / "no-token"))
        yield server


@pytest.fixture
def deploy(cli, hub):
    def run(*args, space=NAME):
        hub.requests.clear()
        return cli("deploy", space, *args)

    return run


def test_a_first_deploy_makes_a_space_with_private_storage_and_its_maker_as_admin(deploy, hub):
    result = deploy()
    assert (result.code, result.out) == (0, f"{hub.url}/spaces/{NAME}\n")
    space = hub.spaces[NAME]
    assert hub.buckets == {BUCKET: True}
    assert space.volumes == [MOUNT]
    assert space.variables == {"LEADERBOARD_HOME": "/data", "LEADERBOARD_ADMINS": "ada"}
    assert not space.secrets
    assert not any(KEY.encode() in content for content in [*space.files.values(), *(r[2] for r in hub.requests)])
    top = {path.split("/")[0] for path in space.files}
    assert top == {".gitattributes", MANIFEST, "README.md", "LICENSE", "app.py", "requirements.txt", "leaderboard"}


def test_the_card_agrees_with_the_repository_which_is_a_space_too():
    ours = SpaceCard(deploying.app_files()["README.md"].decode()).data.to_dict()
    assert ours == SpaceCard((ROOT / "README.md").read_text("utf-8")).data.to_dict()
    assert (ours["sdk"], ours["hf_oauth"], ours["python_version"]) == ("gradio", True, "3.11")
    assert f"\ngradio=={ours['sdk_version']}\n" in (ROOT / "requirements.txt").read_text("utf-8")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_every_file_of_the_package_is_uploaded():
    tracked = subprocess.check_output(["git", "ls-files", "leaderboard"], cwd=ROOT, text=True).splitlines()
    assert set(tracked) - deploying.app_files().keys() == set()


def test_stray_files_are_not_uploaded(monkeypatch, tmp_path):
    for name in ("app.py", "requirements.txt", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    for name in (".env", "answers.csv", "runs/1/replies.jsonl", ".venv/x.py", "__pycache__/x.pyc", "x.py"):
        (tmp_path / "leaderboard" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "leaderboard" / name).touch()
    (tmp_path / "secrets.py").touch()
    monkeypatch.setattr(deploying, "_PACKAGE", tmp_path / "leaderboard")
    assert set(deploying.app_files()) == {"app.py", "requirements.txt", "LICENSE", "README.md", "leaderboard/x.py"}


def test_the_key_goes_up_only_as_a_secret_and_can_be_removed(deploy, hub):
    result = deploy("--upload-key", "--sponsored", "bob")
    assert hub.spaces[NAME].secrets == {"OPENAI_API_KEY": KEY}
    assert [path for _, path, body in hub.requests if KEY.encode() in body] == [f"/api/spaces/{NAME}/secrets"]
    assert KEY not in result.out + result.err
    assert "that needs --daily-cap" in result.err
    assert "Nobody can spend" not in deploy("--daily-cap", "20").err
    assert hub.spaces[NAME].secrets == {"OPENAI_API_KEY": KEY}
    deploy("--remove-key")
    assert not hub.spaces[NAME].secrets


def test_a_key_is_not_uploaded_for_use_with_another_server(deploy, hub, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", JUDGE_URL)
    result = deploy("--upload-key")
    assert (result.code, hub.changes) == (2, [])
    assert "would send it to api.openai.com" in result.err
    assert deploy("--upload-key", "--base-url", JUDGE_URL).code == 0
    assert hub.spaces[NAME].variables["OPENAI_BASE_URL"] == JUDGE_URL


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("https://judge.example:8000/v1", "ports 80, 443 and 8080"),
        ("http://localhost:8080/v1", "your own machine or network"),
        ("http://192.168.1.5/v1", "your own machine or network"),
    ],
)
def test_an_address_that_a_space_cannot_reach_is_refused(deploy, hub, address, words):
    result = deploy("--base-url", address)
    assert (result.code, hub.requests, words in result.err) == (2, [], True)
    assert deploy().code == 0
    hub.spaces[NAME].variables["OPENAI_BASE_URL"] = address
    assert words in deploy().err


def test_an_update_keeps_settings_and_others_files_and_removes_our_old_ones(deploy, hub):
    deploy("--admins", "bob", "--judges", "mine=1/2", "--jobs", "2", "--queue", "9", "--bucket", "ada/runs")
    space = hub.spaces[NAME]
    listed = json.loads(space.files[MANIFEST])
    listed["files"] += ["leaderboard/old.py", "leaderboard/deleted_by_hand.py"]
    space.files |= {MANIFEST: json.dumps(listed).encode(), "leaderboard/old.py": b"", "notes.txt": b"mine"}
    space.files["app.py"] = b"an old release"
    space.variables["LEADERBOARD_DATASET"] = "/data/table.tsv"
    assert deploy("--jobs", "4", "--queue", "").code == 0
    assert space.variables == {
        "LEADERBOARD_HOME": "/data",
        "LEADERBOARD_ADMINS": "bob",
        "LEADERBOARD_JUDGES": "mine=1/2",
        "LEADERBOARD_JOBS": "4",
        "LEADERBOARD_DATASET": "/data/table.tsv",
    }
    assert (hub.buckets, space.volumes) == ({"ada/runs": True}, [MOUNT | {"source": "ada/runs"}])
    assert "leaderboard/old.py" not in space.files
    assert (space.files["notes.txt"], space.files["app.py"]) == (b"mine", (ROOT / "app.py").read_bytes())


def test_deploying_again_does_not_touch_the_settings(deploy, hub):
    deploy("--jobs", "2")
    assert deploy("--jobs", "2").code == 0
    assert not [path for _, path in hub.changes if path.endswith(("variables", "volumes", "secrets", "create"))]


def test_an_unrelated_space_is_taken_over_only_when_asked(deploy, hub):
    models = {"type": "model", "source": "ada/model", "mountPath": "/models"}
    space = hub.spaces[NAME] = Space(files={"app.py": b"theirs", "model.py": b"theirs"}, volumes=[models])
    result = deploy()
    assert (result.code, hub.changes) == (2, [])
    assert "--overwrite" in result.err
    assert deploy("--overwrite").code == 0
    assert space.files["model.py"] == b"theirs" != space.files["app.py"]
    assert space.volumes == [models, MOUNT]


@pytest.mark.parametrize("change", [["--static"], ["--bucket", "ada/other"]])
def test_the_kind_and_the_bucket_change_only_when_asked(deploy, hub, change):
    deploy()
    result = deploy(*change)
    assert (result.code, hub.changes) == (2, [])
    assert "--overwrite" in result.err


def test_a_public_bucket_is_refused(deploy, hub):
    hub.buckets[BUCKET] = False
    result = deploy("--overwrite")
    assert (result.code, hub.changes) == (2, [])
    assert f"The bucket {BUCKET} is public" in result.err


def test_a_bucket_that_the_hub_made_public_is_not_mounted(deploy, hub):
    def public_anyway(method, path):
        hub.buckets.update(dict.fromkeys(hub.buckets, False))

    hub.fault = public_anyway
    assert "is public" in deploy().err
    assert not hub.spaces[NAME].volumes


def test_a_newer_deploy_is_refused_by_name(deploy, hub):
    hub.spaces[NAME] = Space(files={MANIFEST: b'{"format": 2}'})
    assert "deployed in format 2" in deploy("--overwrite").err
    assert not hub.changes


@pytest.mark.parametrize("signed_in", [True, False])
def test_a_dry_run_lists_files_and_steps_and_changes_nothing(deploy, hub, monkeypatch, signed_in):
    if not signed_in:
        monkeypatch.delenv("HF_TOKEN")
    result = deploy("--dry-run", "--upload-key")
    assert (result.code, hub.changes, bool(hub.requests)) == (0, [], signed_in)
    assert "leaderboard/web/app.py" in result.out.splitlines()
    assert f"Would create the private bucket {BUCKET}." in result.err
    assert "Would store your OPENAI_API_KEY as a secret." in result.err
    assert KEY not in result.err


def test_without_a_paid_plan_the_way_out_is_static_and_it_works(deploy, hub, cli):
    hub.paid = False
    result = deploy()
    assert (result.code, hub.spaces, hub.buckets) == (1, {}, {})
    assert all(words in result.err for words in ("paid Hugging Face plan", "--static", "Nothing was changed"))
    assert deploy("--static", "--yes").code == 0
    space = hub.spaces[NAME]
    assert (space.sdk, space.variables, space.secrets, hub.buckets) == ("static", {}, {}, {})
    assert b"export.js" in space.files["index.html"]
    assert not [path for path in space.files if path.endswith(".py")]


def test_a_static_space_is_listed_and_agreed_to_and_shows_an_own_table_only_when_named(deploy, hub, score, monkeypatch):
    def published():
        return b"Unreleased-7B" in b"".join(hub.spaces[NAME].files.values())

    board = score(ANSWERS, "--name", "Unreleased-7B").json["board"]
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    declined = deploy("--static", "--board", board)
    assert (declined.code, hub.changes) == (1, [])
    assert f"Board {board}" in declined.err.partition("Go ahead?")[0]
    assert (deploy("--static", "--board", board).code, published()) == (0, True)
    unasked = deploy("--static")
    assert (unasked.code, hub.changes, "--yes" in unasked.err) == (2, [], True)
    assert "Pass --board " in deploy("--static", "--yes").err
    assert not published()


def test_a_failed_step_says_so_and_the_same_command_finishes(deploy, hub):
    hub.fault = lambda method, path: (method, path[-7:]) == ("POST", "secrets") and (400, {"error": f"Bad {KEY}"})
    result = deploy("--upload-key")
    assert result.code == 1
    assert "Could not store your OPENAI_API_KEY as a secret" in result.err
    assert KEY not in result.err
    hub.fault = None
    assert deploy("--upload-key").code == 0
    assert "app.py" in hub.spaces[NAME].files


@pytest.mark.parametrize(
    ("space", "args", "words"),
    [
        ("board", [], "OWNER/NAME"),
        ("https://example.org/spaces/ada/board", [], "OWNER/NAME"),
        (NAME, ["--bucket", "a b/c"], "OWNER/NAME"),
        (NAME, ["--jobs", "1.5"], "whole number"),
        (NAME, ["--daily-cap", "inf"], "number of dollars"),
        (NAME, ["--judges", "mine=1"], "two numbers"),
        (NAME, ["--base-url", "nowhere"], "not a valid URL"),
        (NAME, ["--base-url", "http://127.0.0.1/v1?key=abc"], "credential"),
        (NAME, ["--static", "--upload-key"], "static Space has no"),
        (NAME, ["--board", "paper"], "is for --static"),
    ],
)
def test_bad_options_are_refused_before_the_hub_is_asked(deploy, hub, space, args, words):
    result = deploy(*args, space=space)
    assert (result.code, hub.requests) == (2, [])
    assert words in result.err


def test_trouble_with_the_account_is_explained(deploy, hub, monkeypatch):
    assert "your token may write there" in deploy(space="bob/board").err
    monkeypatch.setenv("HF_TOKEN", "hf_revoked")
    assert "Sign in again" in deploy().err
    monkeypatch.delenv("HF_TOKEN")
    assert "hf auth login" in deploy().err
    assert not hub.spaces
