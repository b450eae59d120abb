"""In Chromium, on one's own machine: the page never spends, renames or replaces by surprise."""

import pytest
from playwright.sync_api import expect

from leaderboard.boards.board import stored_boards
from leaderboard.store.store import Store
from tests.hosted import answers, hosting, until


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with hosting(tmp_path_factory.mktemp("own")) as host, host.start():
        host.store = Store(host.folder / "home")
        yield host


def rows(app):
    return {run.info.name: run.id for board in stored_boards(app.store).values() for run in board.runs}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def upload(page, app, tag, name):
    page.get_by_role("link", name="Submit", exact=True).click()
    page.locator("#answers-file input[type=file]").set_input_files(answers(app.folder, tag))
    expect(page.get_by_text("Ready to score")).to_be_visible()
    page.get_by_label("Model name").fill(name)


def finished(page, name):
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)
    expect(page.get_by_role("link", name="Manage")).to_be_visible()
    return page.url.partition("run=")[2][:20]


def test_the_page_says_what_will_be_renamed_or_replaced_before_it_happens(page, app):
    page.goto(app.url)
    upload(page, app, "first", "Alpha")
    button(page, "Start scoring").click()
    first = finished(page, "Alpha")

    page.get_by_role("link", name="Submit", exact=True).click()
    expect(page.get_by_text("Findings and the estimated cost will appear here")).to_be_visible()
    expect(page.get_by_label("Model name")).to_have_value("")
    expect(button(page, "Start scoring")).to_be_disabled()

    upload(page, app, "first", "Beta")
    expect(page.get_by_text("stored as “Alpha”. That run will be renamed “Beta”")).to_be_visible()
    assert rows(app) == {"Alpha": first}
    button(page, "Go ahead and start scoring").click()
    assert finished(page, "Beta") == first

    upload(page, app, "second", "Beta")
    expect(page.get_by_text("This will replace “Beta” (ranked")).to_be_visible()
    page.get_by_label("Model name").fill("Gamma")
    expect(page.get_by_text("This will replace")).to_have_count(0)
    button(page, "Start scoring").click()
    second = finished(page, "Gamma")

    page.goto(f"{app.url}/?tab=run&run={first}&show=manage")
    page.get_by_label("Name on the board").fill("Gamma")
    button(page, "Save").click()
    expect(page.get_by_text("This run will be off the board")).to_be_visible()
    assert rows(app) == {"Beta": first, "Gamma": second}
    button(page, "Go ahead").click()
    until(lambda: rows(app) == {"Gamma": second})

    page.goto(f"{app.url}/?tab=run&run={second}&show=manage")
    button(page, "Withdraw from the board").click()
    expect(button(page, "Put back on the board")).to_be_visible()
    assert rows(app) == {"Gamma": first}
    upload(page, app, "second", "Delta")
    button(page, "Go ahead and start scoring").click()
    finished(page, "Delta")
    assert rows(app) == {"Gamma": first, "Delta": second}
