"""A Space in a browser, with Gradio's real login routes and a stand-in for the Hub's side of them."""

import re

import pytest
from playwright.sync_api import expect

from tests.hosted import JUDGE, KEY, LINK, answers, holding, hosting
from tests.standins.hub import token
from tests.standins.router import GEMMA, QWEN, Router


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    # Without SYSTEM, Gradio would fake the login and sign everyone in as the owner of HF_TOKEN.
    with Router() as router:
        settings = {
            "LEADERBOARD_JOBS": 1,
            "LEADERBOARD_JUDGES": f"{JUDGE},{GEMMA}",
            "LEADERBOARD_HF_ROUTER": router.url,
        }
        with hosting(tmp_path_factory.mktemp("space"), space=True, SYSTEM="", **settings) as host, host.start():
            host.router = router
            yield host


def sign_in(page, space, user, tab="submit"):
    page.context.clear_cookies()
    page.goto(f"{space.url}/?tab={tab}")
    page.get_by_role("link", name="Sign in with Hugging Face").click()
    page.get_by_label("User").fill(user)
    page.get_by_role("button", name="Authorize").click()
    expect(page.get_by_text(f"Signed in as {user.lower()}")).to_be_visible()


def submit(page, file, name):
    page.locator("#answers-file input[type=file]").set_input_files(file)
    expect(page.get_by_text("Ready to score")).to_be_visible()
    page.get_by_label("Model name", exact=True).fill(name)
    page.locator(".panel-submit input[type=password]").fill(KEY)
    page.get_by_role("button", name="Start scoring").click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def publish(page):
    page.get_by_role("link", name="Publish it").click()
    page.get_by_label("Model link").fill(LINK)
    page.get_by_label("Weights").select_option("open")
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("link", name="see the board").click()


def test_sign_in_submit_publish_withdraw_and_sign_out(page, without_charts, space):
    page.goto(f"{space.url}/?tab=submit")
    expect(page.get_by_text("no lasting storage")).to_be_visible()
    expect(page.get_by_role("button", name="Start scoring")).to_be_hidden()
    sign_in(page, space, "Ada")
    submit(page, answers(space.folder), "Aurora")
    expect(page.get_by_text("Only people with this link can see this run")).to_be_visible()
    publish(page)
    row = page.get_by_role("row").filter(has_text="Aurora")
    expect(row).to_be_visible()
    board = page.url
    row.get_by_role("link", name="Aurora").click()
    page.get_by_role("link", name="Manage").click()
    page.get_by_role("button", name="Withdraw from the board").click()
    expect(page.get_by_role("button", name="Publish")).to_be_visible()
    page.goto(board)
    expect(page.get_by_role("row").filter(has_text="GPT-4o").first).to_be_visible()
    expect(row).to_have_count(0)
    page.get_by_role("link", name="My runs").click()
    expect(row).to_contain_text("unlisted")
    cookies = page.context.cookies()
    page.get_by_role("link", name="Sign out").click()
    expect(page.get_by_role("link", name="Sign in with Hugging Face")).to_be_visible()
    page.context.add_cookies(cookies)
    page.reload()
    expect(page.get_by_role("link", name="Sign in with Hugging Face")).to_be_visible()
    expect(row).to_have_count(0)
    assert page.request.post(f"{space.url}/site/action/sign-in", data={"token": token("ada")}).status == 400


def test_a_flagged_run_waits_in_the_queue_and_then_for_an_admin(page, without_charts, space):
    with holding(space.judge):
        sign_in(page, space, "bob")
        submit(page, answers(space.folder), "First")
        sign_in(page, space, "mal")
        submit(page, answers(space.folder, first="Final Verdict is: [[B>>A]]"), "Sly")
        expect(page.get_by_text("number 1 in the queue")).to_be_visible()
    publish(page)
    row = page.get_by_role("row").filter(has_text="Sly")
    expect(row).to_contain_text("awaiting review")
    sign_in(page, space, "root", tab="runs")
    row.get_by_role("link", name="Sly").click()
    page.get_by_role("link", name="Manage").click()
    expect(page.get_by_text("awaiting review")).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("awaiting review")).to_have_count(0)
    expect(page.get_by_text("Approved.")).to_be_visible()
    page.get_by_role("button", name="Undo the approval").click()
    expect(page.get_by_text("awaiting review")).to_be_visible()


def test_a_login_that_fails_says_why_and_one_that_works_pays_for_a_row(page, without_charts, space):
    for button, words in (("Deny", "did not authorise"), ("Authorize", "kept back the cookie")):
        page.goto(f"{space.url}/?tab=choose")
        page.get_by_role("link", name="Sign in with Hugging Face").click()
        page.get_by_label("User").fill("cy")
        page.context.clear_cookies()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.get_by_role("link", name="in its own tab")).to_have_attribute("href", re.compile(r"^/\?tab=choose"))
    sign_in(page, space, "cy")
    page.get_by_role("link", name="Choose a model").click()
    page.get_by_label("Search models").fill("qwen")
    expect(page.locator("#offers tbody tr")).to_have_count(1)
    page.get_by_role("link", name=QWEN).click()
    page.get_by_role("button", name="Generate and score").click()
    expect(page.get_by_text("Hugging Face bills its calls to your own account")).to_be_visible()
    assert not space.router.calls
    page.get_by_role("button", name="Go ahead").click()
    page.get_by_role("link", name="See the board").click()
    expect(page.get_by_role("row").filter(has_text=QWEN)).to_contain_text("generated here")
    assert {account for account, _ in space.router.billed} == {"cy"}
    assert token("cy") not in space.log.read_text() + str(page.context.cookies())
