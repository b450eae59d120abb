"""Back, quick hands on a slow network, scrolling and focus."""

import contextlib
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

from tests.browser import arrived

VIEWS = "**/site/view*"


def parts(page):
    arrived(page)
    return dict(parse_qsl(urlsplit(page.url).query))


def rows(page):
    return page.locator("#board-table tbody tr")


@contextlib.contextmanager
def slow_network(page):
    """No view arrives until the block ends."""
    page.evaluate("""() => {
        const load = Site.load, gate = new Promise((open) => { window.release = open; });
        Site.load = (address) => gate.then(() => load(address));
    }""")
    yield
    page.evaluate("release()")
    arrived(page)


def test_back_undoes_a_search_and_nothing_else(page, without_charts, showroom):
    page.goto(showroom.url)
    page.locator("#sort-vfs").click()
    arrived(page)
    search = page.get_by_label("Search models")
    search.press_sequentially("qwen", delay=200)
    expect(rows(page)).to_have_count(4)
    page.go_back()
    expect(rows(page)).to_have_count(21)
    expect(search).to_have_value("")
    assert parts(page) == {"tab": "leaderboard", "board": "paper", "sort": "vfs"}
    page.go_forward()
    expect(search).to_have_value("qwen")


def test_choices_made_during_a_load_all_count(page, without_charts, showroom):
    page.goto(showroom.url)
    with slow_network(page):
        page.locator("#category-CMU").click()
        page.get_by_role("combobox", name="Weights").select_option("open")
        page.get_by_label("Search models").press_sequentially("72b")
        page.locator("#sort-vfs").click()
        page.locator("#sort-vfs").click()
    wanted = {"category": "CMU", "weights": "open", "search": "72b", "sort": "vfs", "reverse": "1"}
    assert parts(page) == {"tab": "leaderboard", "board": "paper", **wanted}
    expect(page.get_by_role("combobox", name="Weights")).to_have_value("open")
    # The link to the present category looks like no change, until the one before it has arrived.
    with slow_network(page):
        page.locator("#category-LW").click()
        page.get_by_role("combobox", name="Weights").select_option("")
        page.locator("#category-CMU").click()
    assert (parts(page)["category"], parts(page).get("weights")) == ("CMU", None)


def test_each_quick_press_is_a_step_and_keys_outrank_a_filter(page, showroom):
    page.goto(f"{showroom.url}/?tab=crebench&subset=human&object=vase&pair=0&sample=1")
    with slow_network(page):
        for key in ["ArrowRight"] * 5 + ["ArrowLeft"]:
            page.keyboard.press(key)
    assert parts(page)["pair"] == "4"
    page.locator("#field-dimension").focus()
    page.keyboard.press("ArrowRight")
    assert (parts(page)["pair"], parts(page).get("dimension")) == ("5", None)
    page.get_by_label("Go to").fill("2")
    page.keyboard.press("Enter")
    arrived(page)
    page.keyboard.press("ArrowRight")
    assert parts(page)["pair"] == "3"


def test_after_a_failed_load_the_fields_and_address_match_the_rows(page, without_charts, showroom):
    page.goto(showroom.url)
    before = page.url
    page.route(VIEWS, lambda route: route.abort())
    page.get_by_role("combobox", name="Weights").select_option("open")
    expect(page.locator("#toast")).to_contain_text("could not be loaded")
    expect(page.get_by_role("combobox", name="Weights")).to_have_value("")
    assert (page.url, rows(page).count()) == (before, 21)
    page.unroute(VIEWS)
    page.get_by_role("combobox", name="Weights").select_option("open")
    expect(rows(page)).to_have_count(13)


def test_a_new_place_opens_at_its_top_and_back_returns_to_the_old_one(page, showroom):
    page.set_viewport_size({"width": 900, "height": 500})
    page.goto(showroom.url)
    last = rows(page).last.get_by_role("link")
    last.scroll_into_view_if_needed()
    place = "[scrollY, document.getElementById('board-table').scrollTop]"
    left = page.evaluate(place)
    assert left[0] > 0
    last.click()
    arrived(page)
    assert page.evaluate("scrollY") == 0
    page.go_back()
    expect(last).to_be_in_viewport()
    assert page.evaluate(place) == left

    page.goto(f"{showroom.url}/?tab=run&run={showroom.samples[0].id}")
    page.locator("a[href*='task=']").last.click()
    assert "task" in parts(page)
    assert page.evaluate("scrollY") == 0

    page.get_by_role("link", name="Worst losses").focus()
    page.keyboard.press("Enter")
    assert parts(page)["order"] == "worst"
    expect(page.locator("#view")).to_be_focused()
    page.evaluate("scrollTo(0, 9999)")
    page.keyboard.press("ArrowRight")
    arrived(page)
    expect(page.locator("[data-item]")).to_be_in_viewport()


def test_a_phone_shows_the_sorted_column(page, showroom):
    page.set_viewport_size({"width": 390, "height": 780})
    page.goto(showroom.url + "/?sort=vfs")
    expect(page.locator("#sort-vfs")).to_be_in_viewport(ratio=1)


def test_a_form_posts_once_for_a_double_click_and_asks_in_place(page, showroom):
    posted = []

    def answer(route):
        fields = route.request.post_data_json
        posted.append(fields)
        route.fulfill(json={"address": None} if "confirmed" in fields else {"error": "Sure?", "confirm": "token"})

    page.route("**/site/action/*", answer)
    page.goto(showroom.url + "/?tab=about")
    buttons = '<button name="choice" value="0">Other</button><button name="choice" value="1">Do it</button>'
    form = f'<form data-action="x">{buttons}</form>'
    page.locator("#view").evaluate("(view, form) => { view.innerHTML = form; }", form)
    page.get_by_role("button", name="Other").dblclick(delay=150)
    expect(page.get_by_role("alert")).to_contain_text("Sure?")
    page.get_by_role("button", name="Do it").click()
    page.get_by_role("button", name="Go ahead").click()
    expect(page.locator("h1")).to_be_visible()
    assert posted == [{"choice": "0"}, {"choice": "1"}, {"choice": "1", "confirmed": "token"}]
