"""Follows the page's own links to every kind of view, so a new view is tested as soon as something links to it."""

import html
import re
from urllib.parse import parse_qsl, urlencode

import httpx2
import pytest
from playwright.sync_api import expect

from leaderboard.web.contents import VIEWS
from tests.browser import npm_script

# The parts whose values choose between templates or charts.
CHOOSING = ("tab", "show", "chart")
OLD_LINKS = ["?tab=crebench&subset=human&object=vase&show=gallery&page=2&sample=1", "?model=GPT-4o-mini", "?page=1"]
ODD_VALUES = ["-1", "9" * 300, "nan", "²", "\0", "../..", "<b>,é,", "all"]
# A chart is one image with a description, so its insides are left out.
AUDIT = """async (only) => {
    const options = { runOnly: only ?? undefined, resultTypes: ["violations"], selectors: false };
    const { violations } = await axe.run({ exclude: [".main-svg"] }, options);
    return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 150)}`));
}"""


def parts(address):
    return dict(parse_qsl(address.removeprefix("?")))


def look(address):
    """Addresses that are alike in this give views that are laid out alike."""
    given = parts(address)
    chosen = [given.get(name) for name in CHOOSING]
    return *chosen, given.get("category") == "all", "task" in given, "case" in given, "rater" in given


@pytest.fixture(scope="module")
def http(showroom):
    with httpx2.Client(base_url=showroom.url, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def views(showroom, http):
    """A view for each look, and for each part that links to it have, by the address that led to it."""
    run = showroom.samples[0].id
    waiting = [*OLD_LINKS, "?board=sample", f"?tab=rate&run={run}&rater=Ada"]
    found, seen = {}, set()
    while waiting:
        address = waiting.pop(0)
        kinds = {(look(address), name) for name in parts(address)}
        if not kinds <= seen:
            seen |= kinds
            found[address] = http.get(f"/site/view{address}").raise_for_status().json()
            waiting += map(html.unescape, re.findall(r'href="(\?[^"]*)"', found[address]["html"]))
    return found


def test_the_links_reach_every_view(views):
    reached = {parts(view["address"])["tab"] for view in views.values()}
    assert reached >= VIEWS.keys()


def test_every_kind_of_link_opens_by_a_full_load(views, http):
    for address, view in views.items():
        document = http.get(f"/{address}").raise_for_status().text
        assert f"<title>{view['title']} ·" in html.unescape(document) or "random" in address, address
        assert "This link’s" not in view["html"], address
        assert 'data-protocol=""' not in document, address


def test_no_query_gives_a_server_error(views, http):
    tried = set()
    for address in views:
        given = parts(address)
        for name in [*given, "page", "deep_link"]:
            if (kind := (given.get("tab"), name)) not in tried:
                tried.add(kind)
                for value in ODD_VALUES if name in given else ODD_VALUES[:1]:
                    assert http.get(f"/?{urlencode(given | {name: value})}").status_code == 200, (address, name, value)
    for path in ("", "site/view", "site/preview.png", "site/download/board.csv", "site/download/badge.svg"):
        for query in ("%ff=%ff&=&&run=%00", "run=" + "a" * 5000, "tab=run&run=.."):
            assert http.get(f"/{path}?{query}").status_code < 500


def test_every_view_passes_axe_and_fits_a_phone(page, showroom, views):
    page.add_init_script(npm_script("axe-core/axe.min.js"))
    page.goto(showroom.url)
    page.add_style_tag(content="* { transition: none !important; }")
    faults = {}
    plain = [view for view in views.values() if "chart" not in parts(view["address"])]
    # Gradio's styles stay once they have loaded, so the views that need them come last.
    for view in sorted({look(view["address"]): view for view in plain}.values(), key=lambda view: bool(view["panel"])):
        page.set_viewport_size({"width": 1400, "height": 900})
        page.emulate_media(color_scheme="light")
        page.evaluate("(address) => Site.go(address)", view["address"])
        expect(page.locator("[data-figure]:not(.js-plotly-plot), form[aria-busy]")).to_have_count(0)
        if view["panel"]:
            expect(page.locator(f".panel-{view['panel']} :is(button, input):visible").first).to_be_visible()
        found = page.evaluate(AUDIT)
        page.set_viewport_size({"width": 390, "height": 780})
        page.emulate_media(color_scheme="dark")
        page.wait_for_function("[...document.querySelectorAll('.main-svg')].every((svg) => svg.clientWidth < 390)")
        found += page.evaluate(AUDIT, ["color-contrast", "scrollable-region-focusable"])
        if page.evaluate("document.documentElement.scrollWidth") > 390:
            found.append("wider than a phone")
        # Gradio brings a second <main>, and the page can only take its role away.
        if found := [fault for fault in found if not fault.startswith("aria-allowed-role: <main")]:
            faults[view["address"]] = found
    assert not faults, "\n".join(f"{address}\n  " + "\n  ".join(found) for address, found in faults.items())
