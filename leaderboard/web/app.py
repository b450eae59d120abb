"""Puts the page together in Gradio and serves it."""

import contextlib
import gc
import threading
from concurrent import futures

import gradio as gr
from starlette.middleware import Middleware

from leaderboard import background, settings
from leaderboard.boards.query import Query
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import Store
from leaderboard.jobs.bills import save_missing_totals
from leaderboard.service.home import tidy
from leaderboard.service.identity import SECRET
from leaderboard.service.ledger import only_sponsor
from leaderboard.service.policy import Policy, check_binding
from leaderboard.service.service import Service
from leaderboard.tables import MAX_UPLOAD_BYTES
from leaderboard.web import signing
from leaderboard.web.api import add_endpoints
from leaderboard.web.catalogue import images_ready, server_table
from leaderboard.web.contents import PANELS
from leaderboard.web.guard import UPLOAD_HOURS, Guard
from leaderboard.web.overrides import ForgetfulBlocks, drop_hub_banner, insist_on_real_login, launch
from leaderboard.web.page import NAME, STATIC
from leaderboard.web.routes import routes
from leaderboard.web.site import Site

# A slow bucket must not keep the port shut.
_MOST_SECONDS_RANKING = 3


def serve(host: str | None = None, port: int | None = None, public: bool | None = None) -> None:
    """Serve until interrupted. Nothing here waits for a download."""
    host = host or settings.text("GRADIO_SERVER_NAME") or ("0.0.0.0" if settings.on_space() else "127.0.0.1")
    check_binding(host, public)
    site = Site(Service(Policy.from_settings(public)))
    store = site.service.store
    strangers = site.service.policy.public
    middleware = [Middleware(Guard, public=strangers, loopback_only=public is None and not strangers)]
    if settings.on_space():
        _require_real_login()
    middleware += signing.middleware(site.service)
    futures.wait([background.start(_rank_boards, site.service)], _MOST_SECONDS_RANKING)
    threading.Thread(target=_catch_up, args=[store], daemon=True).start()
    font = ["system-ui", "sans-serif"]
    try:
        with only_sponsor(store, site.service.policy):
            launch(
                _blocks(site),
                server_name=host,
                server_port=port,
                share=False,
                theme=gr.themes.Default(primary_hue="sky", neutral_hue="slate", font=font, font_mono=["monospace"]),
                favicon_path=STATIC / "icon.svg",
                ssr_mode=False,
                run_history=False,
                state_session_capacity=500,
                enable_monitoring=False,
                footer_links=["api"],
                max_file_size=MAX_UPLOAD_BYTES,
                blocked_paths=[
                    str(store.home / name) for name in (SECRET, *(one.kind.root for one in store.job_types))
                ],
                app_kwargs={"routes": routes(site), "middleware": middleware},
            )
    except OSError as error:
        raise InputError(
            f"The page cannot listen on {host}, port {port or 'of its choice'}. Try another --port."
        ) from error


def _rank_boards(service: Service) -> None:
    """The control for length reads every run's verdicts once, which the first visitor should not wait for."""
    for board in service.boards().values():
        for category in board.categories:
            board.all_rows(Query(category, categories=board.categories))
    gc.freeze()  # Searching the libraries and these rankings for garbage would hold up a view for a third of a second.


def _catch_up(store: Store) -> None:
    """After an upgrade, a crash or a restart that emptied the cache of images."""
    if settings.on_space():
        server_table().load()
    runs = store.all(Run)
    tidy(store)
    save_missing_totals(store)
    for run in {run.info.protocol.table.digest: run for run in runs}.values():
        with contextlib.suppress(LeaderboardError):
            images_ready(
                max((entry.case for entry in run.entries()), key=lambda case: len(case.images)), run.info.protocol.table
            )


def _require_real_login() -> None:
    if not all(map(settings.text, ("OAUTH_CLIENT_ID", "OAUTH_CLIENT_SECRET", "OAUTH_SCOPES", "OPENID_PROVIDER_URL"))):
        raise InputError("This Space has no login. Put `hf_oauth: true` in its README.md’s front matter.")
    insist_on_real_login()


def _blocks(site: Site) -> gr.Blocks:
    """The panels and the API. The views are outside Gradio's element, so that they need not wait for it."""
    cleaning = (3600, UPLOAD_HOURS * 3600)
    blocks = ForgetfulBlocks(title=NAME, analytics_enabled=False, fill_width=True, delete_cache=cleaning)
    drop_hub_banner(blocks)
    with blocks:
        if settings.on_space():
            # It brings Gradio's login routes. Off a Space they are fakes, which sign everyone in as the operator.
            gr.LoginButton(visible=False)
        for name, build in PANELS.items():
            with gr.Column(elem_classes=["side-panel", f"panel-{name}"]):
                build(site.service)
        add_endpoints(site.service)
    blocks.queue(max_size=200)
    return blocks
