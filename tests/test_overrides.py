"""Each use of Gradio's private parts. Run these before allowing a newer Gradio."""

import asyncio

import gradio as gr
import httpx2
import pytest
from gradio.state_holder import SessionState
from gradio.utils import get_space
from playwright.sync_api import expect

from leaderboard.web.overrides import ForgetfulBlocks, drop_hub_banner, gradio_scripts, insist_on_real_login

KEY = "sk-0123456789abcdef"


def read_inputs(kind, inputs):
    """What a handler is given, and what its session holds afterwards."""
    with kind(analytics_enabled=False) as blocks:
        gr.Button().click(lambda key, judge: None, [gr.Textbox(), gr.Dropdown(["usual"], value="usual")])
    session = SessionState(blocks)
    return asyncio.run(blocks.preprocess_data(blocks.fns[0], inputs, session)), repr(list(session.components))


def test_a_session_keeps_no_inputs():
    assert KEY in read_inputs(gr.Blocks, [KEY, "usual"])[1], "Gradio keeps none now, so the override can go"
    given, kept = read_inputs(ForgetfulBlocks, [KEY, "usual"])
    assert given == [KEY, "usual"]
    assert KEY not in kept


def test_missing_inputs_take_their_defaults_and_bad_ones_are_not_quoted():
    assert read_inputs(ForgetfulBlocks, [KEY])[0] == [KEY, "usual"]
    with pytest.raises(gr.Error) as error:
        read_inputs(ForgetfulBlocks, ["", KEY])
    assert KEY not in str(error.value)


def test_gradio_takes_a_space_for_a_space(monkeypatch):
    monkeypatch.setenv("SPACE_ID", "ada/board")
    monkeypatch.setenv("SYSTEM", "")
    assert get_space() is None
    insist_on_real_login()
    assert get_space() == "ada/board"


def test_the_browser_is_not_told_which_space_to_fetch_a_banner_for(monkeypatch):
    monkeypatch.setenv("SPACE_ID", "ada/board")
    monkeypatch.setenv("SYSTEM", "spaces")
    blocks = gr.Blocks(analytics_enabled=False)
    assert blocks.get_config_file()["space_id"] == "ada/board"
    drop_hub_banner(blocks)
    assert blocks.get_config_file()["space_id"] is None


def test_gradios_scripts_are_served_and_show_the_api(page, showroom):
    assert "parentIFrame" in httpx2.get(f"{showroom.url}/{gradio_scripts()['resizer']}", trust_env=False).text
    page.goto(showroom.url + "/?tab=submit")
    page.get_by_role("button", name="Use via API").click()
    expect(page.get_by_text("API documentation")).to_be_visible()
