"""The static export, opened from disk, against the app that it stands in for."""

import json

from playwright.sync_api import expect

from leaderboard.creation.runs.run import Run
from leaderboard.service.policy import Policy
from leaderboard.service.service import Service
from leaderboard.web.site import Site
from tests.browser import arrived
from tests.paths import ANSWERS

# What a visitor sees of a board: its cells, the state of its fields and headings, and its chart.
SEEN = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)], chart = all("[data-figure]")[0];
    const { data, layout } = JSON.parse(chart.dataset.figure);
    // The export has no answers to lead to.
    all(".writing").forEach((link) => link.remove());
    return {
        cells: all("#board-table :is(th, td)").map((cell) => [cell.innerText.trim(), cell.matches(".dropped > *")]),
        groups: all("th.group").map((group) => group.colSpan),
        sorted: all("[aria-sort]").map((header) => [header.innerText, header.ariaSort]),
        fields: all("#view :is(input, select)").map((field) => [field.name, field.value, field.checked]),
        ticks: all(".ticks").map((line) => line.offsetHeight && line.innerText),
        chart: [layout.yaxis.categoryarray, layout.height, data[0].z ?? data[0].x],
        caption: chart.ariaLabel,
    };
}"""
SAVED = """(kind) => new Promise((resolve) => {
    Site.save = async (blob) => resolve(new TextDecoder("utf-8", { ignoreBOM: true }).decode(await blob.arrayBuffer()));
    document.querySelector(`[data-format=${kind}]`).click();
})"""


def opened(page, url):
    page.goto(url)
    expect(page.locator("h1")).to_be_visible()
    arrived(page)
    return page


def test_a_board_and_its_downloads_are_the_apps(page, without_charts, showroom, exported):
    own = showroom.runs[0].board
    for address in [
        "?category=CMU&sort=tokens&reverse=1&weights=open&search=intern vl2.5",
        "?sort=vfs&reverse=0&search=gpt4o&chart=verdicts",
        "?category=all&by=LW&metrics=win_rate,vfs&sort=vfs&rows=VITA-1.5,GPT-4o-mini,Doubao-VL&choose=1",
        f"?board={own}&reference=1&category=all&metrics=vfs&sort=model&rows=VITA-1.5,{showroom.runs[1].id}",
    ]:
        in_the_app = opened(page, f"{showroom.url}/{address}").evaluate(SEEN)
        assert opened(page, exported + address).evaluate(SEEN) == in_the_app
        for kind in ("csv", "json", "md", "tex"):
            wanted = page.request.get(f"{showroom.url}/site/download/board.{kind}{address.replace('&choose=1', '')}")
            assert page.evaluate(SAVED, kind) == wanted.body().decode()


def test_rows_are_ticked_and_metrics_chosen(page, exported):
    opened(page, exported).get_by_role("link", name="All categories").click()
    page.get_by_label("Win rate", exact=True).uncheck()
    for name in ("VITA-1.5", "Doubao-VL"):
        page.get_by_label(f"Keep {name}").check()
    page.get_by_role("link", name="Hide the others").click()
    page.locator("#sort-vfs-CMU").click()
    expect(page.locator("[aria-sort]")).to_have_attribute("data-by", "CMU")
    expect(page.locator("#board-table tbody th a")).to_have_text(["Doubao-VL", "VITA-1.5"])
    expect(page.locator("#board-table [data-metric=win_rate]")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    assert [row["model"] for row in json.loads(download.value.path().read_bytes())["rows"]] == ["Doubao-VL", "VITA-1.5"]


def test_the_other_views_open_by_their_links(page, showroom, exported):
    for address, heading in {
        "?model=gpt-4o-mini": "GPT-4o-mini",
        f"?run={showroom.runs[0].id}&utm_source=mail": "Aurora",
        "?tab=correlate&board=paper": "Other benchmarks",
        "?tab=crebench": "CREBench",
    }.items():
        expect(opened(page, exported + address).locator("h1")).to_contain_text(heading)
        expect(page.get_by_text("link’s")).to_have_count(0)
        expect(page.locator("form[data-action], [href^='site/'], [src^='site/']")).to_have_count(0)
    opened(page, f"{exported}?tab=run&run={showroom.runs[0].id}&case=3")
    expect(page.locator(".notice.warning")).to_contain_text("no use for the link’s case")


def test_an_incomplete_run_gives_visitors_no_advice_that_is_its_owners(score):
    score(ANSWERS, "--price", "1,5", "--max-cost", "0.03")
    site = Site(Service(Policy()))
    (run,) = site.service.store.all(Run)
    assert "Raise" in site.view({"run": run.id})["html"]
    exported = site.view({"run": run.id}, static=True)["html"]
    assert "incomplete" in exported
    assert "Raise" not in exported
