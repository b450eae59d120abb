"""Deploys from an installed wheel, then starts the uploaded files alone, as a Space would.

python -m benchmarks.deployed

It needs uv and a package index. The Hub is a stand-in. Exits with 1 if a step fails.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx2
from huggingface_hub import SpaceCard

from leaderboard.deploy.plan import app_files
from tests.browser import serving
from tests.paths import ROOT
from tests.standins.hub import Hub, token

NAME = "ada/board"


def check(holds: object, words: str) -> None:
    print(f"{'ok' if holds else 'FAILED'}: {words}", flush=True)
    if not holds:
        sys.exit(1)


def environment(folder: Path, python: str, *packages: str | Path) -> Path:
    subprocess.run(["uv", "venv", "-q", "--python", python, folder], check=True, timeout=600)
    subprocess.run(["uv", "pip", "install", "-q", "--python", folder, *packages], check=True, timeout=900)
    return folder / "bin"


def deploy_from_wheel(folder: Path, hub: Hub) -> None:
    # The wheel is built from the source distribution, which must therefore be whole too.
    subprocess.run(["uv", "build", "-q", "--out-dir", folder / "dist", ROOT], check=True, timeout=600)
    expected = app_files()
    programs = environment(folder / "operator", sys.executable, *(folder / "dist").glob("*.whl"))
    env = os.environ | {"HF_ENDPOINT": hub.url, "HF_TOKEN": token("ada"), "HF_HUB_DISABLE_XET": "1"}
    subprocess.run([programs / "leaderboard", "deploy", NAME], cwd=folder, env=env, check=True, timeout=300)
    uploaded = {path for path in hub.spaces[NAME].files if not path.startswith(".")}
    check(uploaded == expected.keys(), f"the wheel uploads the same {len(expected)} files as the checkout")


def start_as_space(folder: Path, hub: Hub) -> None:
    space, app = hub.spaces[NAME], folder / "app"
    card = SpaceCard(space.files["README.md"].decode()).data
    # A Space installs the requirements before the other files are there, together with its own Gradio.
    (folder / "requirements.txt").write_bytes(space.files["requirements.txt"])
    gradio = f"gradio[oauth,mcp]=={card['sdk_version']}"
    programs = environment(folder / "space", card["python_version"], "-r", folder / "requirements.txt", gradio)
    for path, content in space.files.items():
        (app / path).parent.mkdir(parents=True, exist_ok=True)
        (app / path).write_bytes(content)
    env = hub.space_environment(NAME) | space.variables
    env |= {"LEADERBOARD_HOME": folder / "data", "LEADERBOARD_CACHE": folder / "cache", "LEADERBOARD_OFFLINE": "1"}
    env |= {"OPENAI_BASE_URL": hub.url}
    with (
        serving(env, [programs / "python", card["app_file"]], app) as process,
        httpx2.Client(base_url=process.url, timeout=120, trust_env=False) as visitor,
    ):
        check(visitor.get("/").is_success, "the uploaded files start")
        check("GPT-4o" in visitor.get("/site/view").text, "the board shows the published rows")
        sample = visitor.post("/site/action/sample", json={}).json()["address"]
        check("Careful (sample)" in visitor.get(f"/site/view{sample}").text, "the sample is scored")
        check(visitor.get("/site/static/plotly.min.js").is_success, "the charts' script is served")
        check(visitor.get("/login/huggingface").headers["location"].startswith(hub.url), "signing in leads to the Hub")


if __name__ == "__main__":
    for name in list(os.environ):
        if name.startswith(("LEADERBOARD_", "OPENAI_", "HF_", "SPACE_", "PYTHONPATH")):
            del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch, Hub() as stand_in:
        deploy_from_wheel(Path(scratch), stand_in)
        start_as_space(Path(scratch), stand_in)
