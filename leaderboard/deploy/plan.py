"""Works out the files and steps of a deploy. Every check comes before the first change, so a dry run makes them all."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, Volume, get_token

from leaderboard import downloads, llm, settings
from leaderboard.deploy.hub import (
    ADDRESS,
    ADMINS,
    HOME,
    KEY,
    MANIFEST,
    Space,
    explained,
    manifest,
    out_of_reach,
    private_bucket_exists,
    read_space,
)
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.llm import router
from leaderboard.service.policy import LOGIN_SCOPE, Policy

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the repository's top-level files here.
_CARRIED = Path(__file__).parent / "space-root"
_CODE = {".py", ".typed", ".html", ".css", ".js", ".svg", ".bib"}
_DATA = {".csv", ".jsonl", ".md", ".png", ".toml"}
_CARD = """\
---
title: Creativity Leaderboard
emoji: 🎨
colorFrom: blue
colorTo: yellow
{running}
license: mit
short_description: Creation-MMBench scores with intervals, and CREBench
---

# Creativity Leaderboard

Reward, win rate and visual factuality of multimodal models on Creation-MMBench (Fang et al., 2025).
`leaderboard deploy` writes this Space's files, and replaces them at each update.
"""

Files = dict[str, bytes]
_MOUNT = "/data"
_PART = r"(?!.*(--|\.\.))\w([\w.-]{0,94}\w)?"


def app_files() -> Files:
    """The package and what starts it. Runs, keys and other files that happen to lie near them are left out."""
    root = _CARRIED if _CARRIED.is_dir() else _PACKAGE.parent
    files = {name: (root / name).read_bytes() for name in ("app.py", "requirements.txt", "LICENSE")}
    for path in sorted(_PACKAGE.rglob("*")):
        inside = path.relative_to(_PACKAGE)
        wanted = path.suffix in (_DATA if inside.parts[0] == "data" else _CODE)
        hidden = any(part.startswith(".") for part in inside.parts)
        if wanted and not hidden and path.is_file() and not path.is_relative_to(_CARRIED):
            files[f"leaderboard/{inside.as_posix()}"] = path.read_bytes()
    # A Space installs the Gradio that its card names, so the two must agree.
    (gradio,) = re.findall(r"^gradio(?:\[.*\])?==(\S+)", files["requirements.txt"].decode(), re.MULTILINE)
    running = f'sdk: gradio\nsdk_version: {gradio}\npython_version: "3.11"\napp_file: app.py\nhf_oauth: true'
    running += f"\nhf_oauth_scopes:\n  - {LOGIN_SCOPE}"
    return files | {"README.md": _CARD.format(running=running).encode()}


def static_files(boards: Sequence[str] = ()) -> tuple[Files, list[str]]:
    """The static export, and the lines that say what it holds."""
    from leaderboard.web.export import export_site

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        published = export_site(folder, boards).lines()
        paths = sorted(path for path in folder.rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
    return files | {"README.md": _CARD.format(running="sdk: static\napp_file: index.html").encode()}, published


@dataclass(frozen=True)
class DeployOptions:
    """An empty value in `variables` removes that setting. `key` uploads or removes the operator's, unless None."""

    space: str
    static: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    bucket: str | None = None
    key: bool | None = None
    overwrite: bool = False
    boards: Sequence[str] = ()


@dataclass(frozen=True)
class Step:
    words: str
    do: Callable[[], object] = field(repr=False)


@dataclass(frozen=True)
class Deployment:
    """`published` says which boards and results a static Space would show."""

    address: str
    files: list[str]
    published: list[str]
    steps: list[Step]
    notes: list[str]
    # A new static Space holds the Hub's example page, which cannot be told from someone's work.
    needs_overwrite_to_retry: bool

    def carry_out(self, on_step: Callable[[str], None]) -> None:
        again = f"Run the same command{' with --overwrite' * self.needs_overwrite_to_retry} to finish."
        for done, step in enumerate(self.steps):
            with explained(step.words, then=again if done else "Nothing was changed."):
                step.do()
            on_step(step.words)


def plan(options: DeployOptions, *, dry_run: bool = False) -> Deployment:
    _check(options)
    hub, name, sdk = downloads.hub(), options.space, "static" if options.static else "gradio"
    notes, user, found = [], "", None
    if signed_in := get_token() is not None:
        with explained(f"look up {name}"):
            account, found = hub.whoami(), read_space(hub, name)
        user = account["name"] if account.get("type") == "user" else ""
    elif dry_run:
        notes.append("You are not signed in to Hugging Face, so this assumes that the Space and its bucket are new.")
    else:
        raise InputError(
            "You are not signed in to Hugging Face. Run `hf auth login`, or set HF_TOKEN to a write token."
        )
    if found and not options.overwrite:
        _check_ours(name, found, sdk)
    space = found or Space(sdk)
    create = partial(hub.create_repo, name, repo_type="space", space_sdk=sdk, private=False)
    steps = [] if found else [Step(f"create the public {sdk} Space {name}", create)]
    if not options.static:
        variables = _variables(options, space, user)
        steps += _storage(hub, options, space, variables[HOME], signed_in)
        steps += _settings(hub, options, space, variables)
        notes += _notes(options, space, variables)
    files, published = static_files(options.boards) if options.static else (app_files(), [])
    steps.append(_upload(hub, name, space, files))
    address = f"{hub.endpoint}/spaces/{name}"
    return Deployment(address, list(files), published, steps, notes, options.static and space.ours is None)


def _check(options: DeployOptions) -> None:
    for what, name in (("Space", options.space), ("bucket", options.bucket)):
        parts = (name or "").split("/")
        if name is not None and (len(parts) != 2 or not all(re.fullmatch(_PART, part, re.ASCII) for part in parts)):
            raise InputError(f"“{name[:100]}” is not a {what}’s name. Write it as OWNER/NAME.")
    if options.static and (options.variables or options.bucket or options.key is not None):
        raise InputError("A static Space has no settings, bucket or key. Drop those options, or drop --static.")
    if options.boards and not options.static:
        raise InputError("--board is for --static. A Space that runs the app is given none of your runs.")
    if options.key and not settings.api_key():
        raise InputError(f"There is no key to upload. Set {KEY}, or drop --upload-key.")
    if (address := options.variables.get(ADDRESS)) and address != router.SHORT_NAME:
        endpoint = llm.Server("any", address, "any")
        endpoint.check()
        if "@" in urlsplit(address).netloc or endpoint.query.keys() - {"api-version"}:
            raise InputError(
                "That address seems to hold a credential, and a Space’s settings are public. Leave it out."
            )
        if problem := out_of_reach(address):
            raise InputError(f"{problem} Give an address that it can reach, such as that of an HTTPS proxy.")
    Policy.from_variables(options.variables)


def _check_ours(name: str, space: Space, sdk: str) -> None:
    if space.sdk != sdk:
        raise InputError(
            f"{name} is a {space.sdk} Space, and this would make it a {sdk} one. Choose another name, or pass "
            "--overwrite."
        )
    blank = sdk == "gradio" and space.files <= {".gitattributes", "README.md"}
    if space.ours is None and not blank:
        raise InputError(
            f"{name} holds files that this command did not put there. Choose another name, or pass --overwrite to "
            "replace those of the same name and keep the rest."
        )


def _variables(options: DeployOptions, space: Space, user: str) -> dict[str, str]:
    """The settings that the Space will have: its own, changed as asked."""
    merged = {HOME: _MOUNT, ADMINS: user, **space.variables, **options.variables}
    variables = {name: value for name, value in merged.items() if value or options.variables.get(name) is None}
    if not variables.get(ADMINS):
        variables.pop(ADMINS, None)
    Policy.from_variables(variables)
    # The Hub refuses to start a Space that has a variable and a secret of one name.
    if clash := sorted(space.secrets & options.variables.keys()):
        raise InputError(f"{clash[0]} is a secret of {options.space}. Change it on the Space’s settings page.")
    if options.key and ADDRESS not in space.secrets:
        here, there = (llm.Server("any", address).host for address in (settings.base_url(), variables.get(ADDRESS)))
        if here != there:
            raise InputError(
                f"Your key is for {here}, and the Space would send it to {there}. Make --base-url and {ADDRESS} agree."
            )
    return {name: value for name, value in variables.items() if name not in space.secrets or name == HOME}


def _storage(hub: HfApi, options: DeployOptions, space: Space, home: str, signed_in: bool) -> Iterator[Step]:
    if not PurePosixPath(home).is_absolute() or HOME in space.secrets:
        raise InputError(
            f"{options.space} needs {HOME} as a variable that holds an absolute path. Correct or remove it."
        )
    mounted = space.volume_at(home)
    bucket = options.bucket or (mounted.source if mounted and mounted.type == "bucket" else f"{options.space}-data")
    kept = mounted is not None and (mounted.type, mounted.source) == ("bucket", bucket) and not mounted.read_only
    if mounted and not kept and not options.overwrite:
        raise InputError(
            f"{options.space} has {mounted.source} mounted at {mounted.mount_path}. Pass --overwrite to mount {bucket} "
            "there for writing. Runs are not copied."
        )
    with explained(f"look up the bucket {bucket}"):
        exists = signed_in and private_bucket_exists(hub, bucket)

    def create() -> None:
        hub.create_bucket(bucket, private=True)
        if not private_bucket_exists(hub, bucket):
            raise LeaderboardError(f"The Hub does not show the new bucket {bucket}. Run the same command to finish.")

    if not exists:
        yield Step(f"create the private bucket {bucket}", create)
    if not kept:
        path = mounted.mount_path if mounted else home
        volumes = [one for one in space.volumes if one is not mounted]
        volumes.append(Volume(type="bucket", source=bucket, mount_path=path))
        yield Step(f"mount {bucket} at {path}", partial(hub.set_space_volumes, options.space, volumes))


def _settings(hub: HfApi, options: DeployOptions, space: Space, variables: Mapping[str, str]) -> Iterator[Step]:
    """Each change restarts the Space, so what is already right is left alone."""
    name = options.space
    if options.key is False and KEY in space.secrets:
        yield Step(f"remove the secret {KEY}", partial(hub.delete_space_secret, name, KEY))
    for key in sorted(space.variables.keys() - variables.keys()):
        yield Step(f"remove {key}", partial(hub.delete_space_variable, name, key))
    for key, value in variables.items():
        if space.variables.get(key) != value:
            yield Step(f"set {key}={value}", partial(hub.add_space_variable, name, key, value))
    if options.key:
        yield Step(f"store your {KEY} as a secret", partial(hub.add_space_secret, name, KEY, settings.api_key() or ""))


def _notes(options: DeployOptions, space: Space, variables: Mapping[str, str]) -> Iterator[str]:
    policy = Policy.from_variables(variables)
    if not any(preset and preset.open for preset in map(llm.find_preset, policy.offered_judges())):
        yield "No open judge is on offer, so visitors need a key of their own. Add one with --judges."
    has_key = KEY in space.secrets if options.key is None else options.key
    needs = {"--upload-key": has_key, "--sponsored": policy.sponsored, "--daily-cap": policy.daily_cap}
    if any(needs.values()) and not all(needs.values()):
        yield f"Nobody can spend your key yet: that needs {' and '.join(o for o, met in needs.items() if not met)}."
    if problem := out_of_reach(variables.get(ADDRESS, "")):
        yield f"{problem} Change the Space’s {ADDRESS} with --base-url."
    if has_key and options.key is None and variables.get(ADDRESS) != space.variables.get(ADDRESS):
        yield "The Space’s stored key will go to the new address. Pass --upload-key or --remove-key to change that."


def _upload(hub: HfApi, name: str, space: Space, files: Files) -> Step:
    """One commit, so that the Space never builds half a release."""
    stale = sorted((space.ours or frozenset()) & space.files - files.keys())

    def commit() -> None:
        added = [CommitOperationAdd(path, content) for path, content in (files | {MANIFEST: manifest(files)}).items()]
        removed = [CommitOperationDelete(path, is_folder=False) for path in stale]
        hub.create_commit(name, [*added, *removed], repo_type="space", commit_message="Deploy Creativity Leaderboard")

    size = sum(map(len, files.values())) / 2**20
    return Step(f"upload {len(files)} files ({size:.1f} MB)" + f" and remove {len(stale)} old" * bool(stale), commit)
