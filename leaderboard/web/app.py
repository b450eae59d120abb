"""Puts the page together in Gradio and serves it."""

import os
import secrets
from html import escape
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware

from leaderboard import settings
from leaderboard.errors import InputError
from leaderboard.files import digest
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.policy import Policy, check_binding
from leaderboard.tables import MAX_UPLOAD_BYTES
from leaderboard.web.api import add_endpoints
from leaderboard.web.crebench import panel as crebench_panel
from leaderboard.web.guard import UPLOAD_HOURS, Guard
from leaderboard.web.page import STATIC
from leaderboard.web.routes import routes
from leaderboard.web.site import Site

_TITLE = "Creativity Leaderboard"
_DESCRIPTION = "Reward, win rate and visual factuality of multimodal models on Creation-MMBench, with intervals."


class _Blocks(gr.Blocks):
    @property
    def expects_oauth(self) -> bool:
        """Whether Gradio adds its login routes. Off a Space they are fakes, which sign everyone in as the operator."""
        return settings.on_space()

    async def preprocess_data(self, block_fn: Any, inputs: list[Any], state: Any, explicit_call: bool = False) -> Any:
        """Gradio would keep each session's last inputs, keys and tokens included, long after the job."""
        return await super().preprocess_data(block_fn, inputs, None, explicit_call)


def serve(host: str | None = None, port: int | None = None, public: bool | None = None) -> None:
    """Serve until interrupted. Nothing here waits on the network."""
    host = host or settings.text("GRADIO_SERVER_NAME") or ("0.0.0.0" if settings.on_space() else "127.0.0.1")
    check_binding(host, public)
    site = Site(Desk(Policy.from_settings(public)))
    strangers = site.desk.policy.public
    middleware = [Middleware(Guard, public=strangers, loopback_only=public is None and not strangers)]
    if settings.on_space():
        _require_real_login()
    elif strangers:
        middleware.append(Middleware(SessionMiddleware, secret_key=secrets.token_hex(32), session_cookie="leaderboard"))
    font = ["system-ui", "sans-serif"]
    try:
        _blocks(site).launch(
            server_name=host,
            server_port=port,
            share=False,
            theme=gr.themes.Default(primary_hue="sky", neutral_hue="slate", font=font, font_mono=["monospace"]),
            head=f'<meta property="og:description" content="{escape(_DESCRIPTION)}">',
            favicon_path=STATIC / "icon.svg",
            ssr_mode=False,
            run_history=False,
            state_session_capacity=500,
            enable_monitoring=False,
            footer_links=["api"],
            max_file_size=MAX_UPLOAD_BYTES,
            blocked_paths=[str(settings.home() / name) for name in ("runs", "host-secret")],
            app_kwargs={"routes": routes(site), "middleware": middleware},
        )
    except OSError as error:
        raise InputError(
            f"The page cannot listen on {host}, port {port or 'of its choice'}. Try another --port."
        ) from error


def _require_real_login() -> None:
    if not all(map(settings.text, ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL"))):
        raise InputError("This Space has no login. Put `hf_oauth: true` in its README.md’s front matter.")
    # Gradio knows a Space by this too, and would fake the login without it.
    os.environ["SYSTEM"] = "spaces"


def _blocks(site: Site) -> gr.Blocks:
    cleaning = (3600, UPLOAD_HOURS * 3600)
    blocks = _Blocks(title=_TITLE, analytics_enabled=False, fill_width=True, delete_cache=cleaning)
    # Told that it is on a Space, Gradio's page fetches a banner from the Hub and lays it over ours.
    blocks.space_id = None
    with blocks:
        gr.HTML(
            html_template='<div id="site" class="site"></div>',
            js_on_load='Site.mount(element.querySelector("#site"));',
            head=_assets(),
            apply_default_css=False,
        )
        for feature in site.features:
            for name, build in feature.panels.items():
                with gr.Column(elem_classes=["side-panel", f"panel-{name}"]):
                    build(site.desk)
        with gr.Column(elem_classes=["side-panel", "panel-crebench"]):
            crebench_panel.build(site.crebench)
        add_endpoints(site.desk)
    blocks.queue(max_size=200)
    return blocks


def _assets() -> str:
    tags = {".css": '<link rel="stylesheet" href="{}">', ".js": '<script src="{}"></script>'}
    files = sorted((file for file in STATIC.iterdir() if file.suffix in tags), key=lambda file: file.stem != "page")
    # The digest makes browsers fetch a file again after an upgrade.
    return "".join(
        tags[file.suffix].format(f"site/static/{file.name}?{digest(file.read_text('utf-8'), length=8)}")
        for file in files
    )
