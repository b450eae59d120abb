"""The page as the Hub shows it: in a frame of another origin, which iframe-resizer makes as tall as its content."""

import contextlib
import functools
from http.server import SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from tests.browser import arrived, npm_script
from tests.standins.loopback import Loopback

PARENT = """<!doctype html><meta name="viewport" content="width=device-width"><body style="margin: 0">
<header style="height: 50px">The Hub</header>
<iframe scrolling="no" allow="clipboard-write" style="display: block; width: 100%; border: 0"></iframe>
<script src="resizer.js"></script>
<script>
  const frame = document.querySelector("iframe");
  frame.src = decodeURIComponent(location.search.slice(1));
  iFrameResize({ checkOrigin: false }, frame);
  addEventListener("message", ({ data }) => {
    if (data.type === "SET_SCROLLING") frame.scrolling = data.enabled ? "yes" : "no";
  });
</script>"""


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parent")
    (folder / "index.html").write_text(PARENT)
    (folder / "resizer.js").write_text(npm_script("iframe-resizer/js/iframeResizer.js"))
    with Loopback(functools.partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        yield server.url + "/"


def framed(page, hub, url):
    page.goto(f"{hub}?{url}")
    frame = page.frames[1]
    fitted(frame)
    return frame


def fitted(frame):
    arrived(frame)
    frame.wait_for_function("Math.abs(innerHeight - document.body.offsetHeight) < 2")


def scrolled(page, frame):
    """Wait until the frame knows how far its parent has scrolled, which the parent tells it a moment later."""
    top = page.evaluate("-document.querySelector('iframe').getBoundingClientRect().top")
    assert top > 0
    frame.wait_for_function("top => Math.abs(Site.screen.top() - top) < 2", arg=top)


def on_screen(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)


@contextlib.contextmanager
def unreachable(page):
    page.route("**/site/view*", lambda route: route.abort())
    yield
    page.unroute("**/site/view*")


@pytest.mark.parametrize("width", [1400, 390])
def test_messages_buttons_and_the_next_case_are_on_screen(page, hub, showroom, width):
    page.set_viewport_size({"width": width, "height": 600})
    frame = framed(page, hub, showroom.url)
    assert frame.evaluate("innerHeight") > 900
    frame.get_by_role("button", name="Copy link").click()
    on_screen(frame.get_by_text("Link copied."))
    with unreachable(page):
        frame.locator("#chart-heatmap").click()
        on_screen(frame.get_by_text("could not be loaded"))

    last = frame.locator("#board-table tbody th a").last
    last.scroll_into_view_if_needed()
    scrolled(page, frame)
    last.click()
    on_screen(frame.locator("h1"))
    frame.evaluate("history.back()")
    on_screen(last)

    run = showroom.samples[0].id
    for address, key in [(f"tab=run&run={run}&case=0", "ArrowRight"), (f"tab=rate&run={run}&rater=Ada{width}", "3")]:
        frame = framed(page, hub, f"{showroom.url}/?{address}")
        frame.locator("h1").click()
        item = frame.locator("[data-item]")
        first = item.get_attribute("data-item")
        if key == "3":
            on_screen(frame.get_by_role("button", name="About the same"))
            expect(frame.locator("form[aria-busy]")).to_have_count(0)
        page.evaluate("scrollTo(0, 99999)")
        expect(item).not_to_be_in_viewport()
        scrolled(page, frame)
        page.keyboard.press(key)
        expect(item).not_to_have_attribute("data-item", first)
        on_screen(item)


def test_the_frame_fits_with_gradio_and_scrolls_for_signing_in(page, hub, showroom):
    frame = framed(page, hub, showroom.url + "/?tab=submit")
    expect(frame.get_by_role("button", name="Start scoring")).to_be_visible()
    fitted(frame)
    frame.get_by_role("link", name="About").click()
    expect(frame.get_by_role("button", name="Start scoring")).to_be_hidden()
    fitted(frame)
    assert frame.evaluate("innerHeight") > 900

    page.route("**/login/*", lambda route: route.fulfill(content_type="text/html", body="<h1>Authorize</h1>"))
    frame.locator("#view").evaluate("view => { view.innerHTML = '<a href=\"login/huggingface\">Sign in</a>'; }")
    fitted(frame)
    frame.get_by_role("link", name="Sign in").click()
    expect(page.locator("iframe")).to_have_attribute("scrolling", "yes")
    expect(frame.get_by_text("Authorize")).to_be_visible()
    expect(page.locator("iframe")).to_have_css("height", "850px")
