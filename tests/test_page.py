"""The page in Chromium, as one user on their own machine. The `page` fixture fails a test that asks another host."""

import csv
import itertools
import json
import zipfile

import pytest
from gradio_client import Client
from playwright.sync_api import expect

from tests.browser import serving_forked
from tests.hosted import holding
from tests.pages import until
from tests.paths import ANSWERS, INPUTS, TABLE, VLMEVALKIT
from tests.processes import clean_environment
from tests.runs import store_run, write_answers
from tests.standins.judge import StandIn


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    home = tmp_path_factory.mktemp("app")
    settings = {"LEADERBOARD_HOME": home, "LEADERBOARD_DATASET": TABLE, "LEADERBOARD_OFFLINE": 1}
    with (
        StandIn() as judge,
        serving_forked(env=clean_environment(settings | {"OPENAI_BASE_URL": judge.url})) as process,
    ):
        process.home, process.judge = home, judge
        yield process


@pytest.fixture
def shared_home(app, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_HOME", str(app.home))


@pytest.fixture(params=["app", "export"])
def board_url(request):
    """The board behaves the same with a server and as a static site opened from disk."""
    if request.param == "app":
        return request.getfixturevalue("app").url + "/"
    return request.getfixturevalue("exported")


def models(page):
    return page.locator("#board-table tbody th > a").all_inner_texts()


def charted(page):
    page.wait_for_selector(".ytick text")
    ticks = page.locator(".ytick text").evaluate_all(
        "all => all.map(t => [t.getBoundingClientRect().top, t.textContent])"
    )
    return [name for _, name in sorted(ticks)]


def column(page, number):
    cells = page.locator(f"#board-table tbody tr > :nth-child({number})").all_inner_texts()
    return [None if "not" in cell else float(cell.split()[0].replace("−", "-")) for cell in cells]


def sort_by(page, name, direction):
    page.locator(f"#sort-{name}").click()
    expect(page.locator(f"[data-sort={name}]")).to_have_attribute("aria-sort", direction)


def upload(page, app, file):
    page.goto(app.url + "/?tab=submit")
    page.locator("#answers-file input[type=file]").set_input_files(file)


def start(page, name):
    expect(page.get_by_text("Ready to score")).to_be_visible()
    page.get_by_label("Model name").fill(name)
    page.get_by_role("button", name="Start scoring").click()


def test_one_click_sorts_table_and_chart_as_numbers(page, board_url):
    page.goto(board_url + "?chart=bars")
    sort_by(page, "reward", "ascending")
    assert column(page, 3) == sorted(column(page, 3))
    assert (column(page, 3)[0], column(page, 3)[-1]) == (-53.31, 4.48)
    assert charted(page) == models(page)
    for direction in ("descending", "ascending"):
        sort_by(page, "win_rate", direction)
        rates = column(page, 4)
        assert rates == [*sorted(rates[:19], reverse=direction == "descending"), None, None]
        assert charted(page) == models(page)
    assert page.evaluate("document.querySelector('.js-plotly-plot').data[0].x") == rates
    page.locator("#board-table tbody th > a").first.click()
    expect(page.locator("h1")).to_contain_text("Qwen2-VL-7B-instruct")
    page.go_back()
    expect(page.locator("[data-sort=win_rate]")).to_have_attribute("aria-sort", "ascending")


def test_a_copied_link_opens_the_same_view(page, board_url):
    page.goto(board_url)
    for name in ("Creative Multimodal Understanding", "Verdicts", "Categories"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("link", name=name, exact=True)).to_have_attribute("aria-current", "true")
    sort_by(page, "model", "ascending")
    page.get_by_role("combobox", name="Weights").select_option("open")
    expect(page.locator("#board-table tbody tr")).to_have_count(13)
    page.get_by_label("Search models").press_sequentially("qwen 72", delay=120)
    expect(page.locator("#board-table tbody tr")).to_have_count(2)
    expect(page.get_by_label("Search models")).to_have_value("qwen 72")
    table = page.locator("#board-table").inner_text()
    page.get_by_role("button", name="Copy link").click()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == page.url
    other = page.context.new_page()
    other.goto(link)
    assert other.locator("#board-table").inner_text() == table
    assert charted(other) == ["Qwen2-VL-72B-instruct", "Qwen2.5-VL-72B-Instruct"]
    assert "not published" in table


@pytest.mark.parametrize(("width", "fewest"), [(1400, 15), (390, 8)])
def test_the_scatters_labels_cover_no_point_and_no_other_label(page, app, width, fewest):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(app.url + "/?chart=scatter")
    page.wait_for_selector(".textpoint[transform]")
    labels, points = (
        page.locator(selector).evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
        for selector in (".textpoint:visible", ".scatterlayer .point")
    )
    assert len(points) == 21
    assert len(labels) >= fewest
    for a, b in [*itertools.combinations(labels, 2), *itertools.product(labels, points)]:
        gap = max(a["left"] - b["right"], b["left"] - a["right"], a["top"] - b["bottom"], b["top"] - a["bottom"])
        assert gap > -0.5


def test_a_stale_link_says_so(page, without_charts, board_url):
    page.goto(board_url + "?tab=run&run=0123456789abcdef0123")
    expect(page.locator(".notice.warning")).to_contain_text("is not here")
    assert len(models(page)) == 21


def test_a_phone_shows_the_ranking_and_keeps_the_model_in_view(page, app):
    page.set_viewport_size({"width": 390, "height": 780})
    page.goto(app.url)
    expect(page.locator("#board-table tbody tr").nth(4)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    # A figure that is cut by the edge reads as another figure.
    expect(page.locator("#board-table tbody tr > :nth-child(4) .value").first).to_be_in_viewport(ratio=1)
    page.locator("#board-table").evaluate("box => box.scrollTo(999, 0)")
    expect(page.get_by_role("link", name="Gemini-2.0-pro-exp")).to_be_in_viewport(ratio=1)


def test_the_keyboard_sorts_and_gets_terms_explained(page, without_charts, app):
    page.goto(app.url)
    page.locator("#sort-vfs").focus()
    page.keyboard.press("Enter")
    expect(page.locator("[data-sort=vfs]")).to_have_attribute("aria-sort", "descending")
    page.keyboard.press("Tab")
    expect(page.locator("#hint")).to_contain_text("Visual Factuality Score")


def test_downloads_the_command_and_the_api_give_the_same_rows(page, without_charts, app, cli):
    page.goto(app.url + "/?category=PFW&sort=vfs")
    files = {}
    for name in ("JSON", "CSV"):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        files[name] = download.value.path().read_text("utf-8-sig")
    printed = cli("board", "--category", "PFW", "--sort", "vfs", "--json").json
    assert json.loads(files["JSON"]) == printed
    assert [row["model"] for row in csv.DictReader(files["CSV"].splitlines())] == models(page)
    assert Client(app.url, analytics_enabled=False).predict(category="PFW", sort="vfs", api_name="/board") == printed


def test_from_an_upload_to_a_new_row_on_the_board(page, app):
    before = app.judge.calls
    upload(page, app, INPUTS / "duplicate_and_unknown.csv")
    expect(page.get_by_role("alert").filter(has_text="99")).to_contain_text("missing")
    expect(page.get_by_role("button", name="Start scoring")).to_be_disabled()
    upload(page, app, VLMEVALKIT / "SynthVLM_Creation_MMBench.xlsx")
    expect(page.get_by_text("48 to make")).to_be_visible()
    assert app.judge.calls == before
    start(page, "Uploaded")
    page.get_by_role("link", name="see the board").click()
    expect(page.locator("#board-table tbody tr", has_text="Uploaded")).to_contain_text("uploaded 20")
    assert "Uploaded" in charted(page)
    assert app.judge.calls == before + 48


def test_a_run_is_cancelled_resumed_and_outlives_its_browser(page, without_charts, app, tmp_path):
    before = app.judge.calls
    with holding(app.judge, after=1):
        upload(page, app, write_answers(tmp_path / "slow.jsonl"))
        start(page, "Slow")
        expect(page.get_by_text("of 48 calls")).to_contain_text("so far")
        # With no call in flight, a run stops at once.
        until(lambda: app.judge.calls > before + 1)
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("Cancelling")).to_be_visible()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert app.judge.calls < before + 48
    with holding(app.judge):
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        link, other = page.url, page.context.new_page()
        page.close()
    other.goto(link)
    expect(other.get_by_role("link", name="see the board")).to_be_visible()
    assert app.judge.calls == before + 48


def test_the_page_asks_which_column_holds_the_answers(page, without_charts, app, tmp_path):
    file = tmp_path / "two.csv"
    file.write_text("index,response,output\n" + "".join(f"{i},First {i},Second {i}\n" for i in range(12)))
    upload(page, app, file)
    page.get_by_label("Column with the answers").click()
    page.get_by_role("option", name="output").click()
    start(page, "Columns")
    page.get_by_role("link", name="Worst losses").click()
    expect(page.locator(".answer").first).to_contain_text("Second")


def test_an_owner_judges_a_run_again(page, without_charts, app, shared_home):
    run = store_run("Again", [1] * 12)
    page.goto(f"{app.url}/?tab=run&run={run.id}&show=manage")
    page.get_by_label("New judge").fill("gpt-6-luna")
    page.get_by_role("button", name="Estimate the cost").click()
    expect(page.get_by_text("48 to make")).to_be_visible()
    page.get_by_role("button", name="Judge again").click()
    expect(page.get_by_role("link", name="see the board")).to_be_visible()
    expect(page.locator(".lead")).to_contain_text("Judged by gpt-6-luna")


def test_score_files_import_in_the_page(page, without_charts, app):
    page.goto(app.url + "/?tab=submit")
    page.get_by_text("Already scored with VLMEvalKit?").click()
    files = [ANSWERS.with_name(f"{ANSWERS.stem}_{name}.xlsx") for name in ("score", "rev_score")]
    page.locator("#score-files input[type=file]").set_input_files(files)
    expect(page.locator("#score-files")).to_contain_text("KB")
    page.get_by_label("Name of the imported model").fill("Imported")
    page.get_by_role("button", name="Import as self-reported").click()
    expect(page.locator("h1")).to_contain_text("self-reported")
    expect(page.locator(".tiles")).to_contain_text("−6.82")


def test_the_sample_leads_to_cases_and_a_comparison(page, app):
    page.goto(app.url + "/?tab=submit")
    with page.expect_download() as download:
        page.get_by_role("link", name="questions", exact=True).click()
    assert len(zipfile.ZipFile(download.value.path()).namelist()) == 17
    page.get_by_role("button", name="Try the sample").click()
    expect(page.get_by_text("Sample data.")).to_be_visible()
    page.get_by_role("link", name="Careful (sample)").click()
    page.get_by_role("link", name="Worst losses").click()
    expect(page.get_by_role("heading", name="Case 2:")).to_be_visible()
    page.wait_for_function("document.querySelector('.pictures img').naturalWidth === 512")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="Case 7:")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Case 7:")).to_be_visible()
    page.get_by_role("link", name="Compare").click()
    expect(page.locator(".conclusion")).to_contain_text("Careful (sample) is ahead")
    page.reload()
    expect(page.locator(".conclusion")).to_contain_text("108.3")


def test_markup_in_names_answers_and_replies_stays_text(page, app, shared_home):
    texts = {row["index"]: row["prediction"] for row in map(json.loads, (INPUTS / "markup.jsonl").open())}
    name = "<img src=http://127.0.0.1:9/n.png>${1+1}"
    run = store_run(name, [1] * 12, texts=texts, judge="<b>judge</b>", reasoning=texts[1])
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{app.url}/?board={run.board}")
    assert charted(page)[0].startswith("<img src=")
    page.get_by_role("link", name=name).click()
    expect(page.get_by_text("addresses the judge")).to_be_visible()
    page.goto(f"{app.url}/?tab=run&run={run.id}&case=1")
    expect(page.get_by_text(texts[1])).to_have_count(5)
    assert not [url for url in asked if "127.0.0.1:9/" in url]
