"""A public board's life in a browser: publishing, the judge's retirement, a move, a backup, a restore, a deletion.

The server runs as a Space does, on a folder that behaves as a bucket.
"""

from playwright.sync_api import expect

from tests.hosted import CALLS, KEY, answers, hosting
from tests.live import sign_in_and_out
from tests.standins.hub import Space, token
from tests.standins.judge import error
from tests.test_hosting_browser import publish, sign_in, submit

BOTH = ("Aurora", "Borealis")
OLD, NEW = "gpt-4o-2024-08-06", "gpt-6.1-terra"

# This runs as the server starts. The file `today` is the calendar by which judges retire.
_START = """
import datetime, os, pathlib
from leaderboard.llm import prices
from tests.bucket import mount

home = pathlib.Path(os.environ["LEADERBOARD_HOME"])

class Calendar(datetime.date):
    today = staticmethod(lambda: datetime.date.fromisoformat(home.with_name("today").read_text()))

prices.date = Calendar
mount(home)
"""


def as_space(folder, home):
    return hosting(folder, space=True, LEADERBOARD_HOME=folder / home, LEADERBOARD_JUDGES="")


def row(page, name):
    return page.get_by_role("row").filter(has_text=name)


def query(page):
    return "?" + page.url.partition("?")[2]


def open_tools(page, host, tool):
    sign_in(page, host, "root", tab="runs")
    page.get_by_role("link", name="Operator’s tools").click()
    page.get_by_role("link", name=tool, exact=True).click()


def check_board(page, host, link, judge, names, *, closed=False):
    page.goto(f"{host.url}/{link}")
    expect(page.locator("#field-board option:checked")).to_contain_text(judge)
    for name in BOTH:
        expect(row(page, name)).to_have_count(int(name in names))
    expect(page.locator(".notice").filter(has_text="closed")).to_have_count(int(closed))


def check_links(page, host, links, names):
    """As a visitor who has not signed in, after the move."""
    page.context.clear_cookies()
    check_board(page, host, "", NEW, names)
    assert "board=" in page.url
    check_board(page, host, links["board"], OLD, names, closed=True)
    # The first release wrote this address for the paper's board.
    page.goto(f"{host.url}/?tab=leaderboard&category=LW")
    expect(row(page, "Gemini").first).to_be_visible()
    for name in BOTH:
        page.goto(f"{host.url}/{links[name]}")
        if name in names:
            expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        else:
            expect(page.get_by_text("is not here")).to_be_visible()


def test_a_public_board_outlives_its_judge_and_its_home(page, without_charts, tmp_path, cli, monkeypatch):
    (tmp_path / "today").write_text("2027-01-13")
    links = {}
    with as_space(tmp_path, "home") as host, host.start(first=_START):
        for user, name in (("ada", "Aurora"), ("bob", "Borealis")):
            sign_in(page, host, user)
            submit(page, answers(tmp_path, name), name)
            expect(page.get_by_role("link", name="Publish it")).to_be_visible()
            links[name] = query(page)
            publish(page)
            expect(row(page, name)).to_be_visible()
        links["board"] = query(page)

        (tmp_path / "today").write_text("2027-01-14")
        host.judge.fault = lambda number, body, headers: error(404, "Retired.") if body["model"] == OLD else None
        check_board(page, host, links["board"], OLD, BOTH)
        for path in ("?tab=admin&show=spending", f"?tab=delete&id={links['Aurora'][-20:]}"):
            shown = page.request.get(f"{host.url}/site/view{path}").json()["html"]
            assert ("admin" in shown, 'class="admin"' in shown) == (True, False)
        assert not page.request.get(f"{host.url}/site/download/backup.zip").ok

        open_tools(page, host, "Boards")
        expect(page.get_by_label("New judge")).not_to_contain_text(OLD)
        page.get_by_label("New judge").select_option(NEW)
        expect(page.locator("#move-total")).to_contain_text(f"{2 * CALLS}")
        page.get_by_label("Your API key").fill(KEY)
        page.get_by_role("button", name="Move the board").click()
        expect(page.locator("[data-board]").filter(has_text=NEW)).to_contain_text("Default")
        assert host.judge.calls == 4 * CALLS
        page.get_by_role("link", name="Backup", exact=True).click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download a backup").click()
        download.value.save_as(tmp_path / "home.zip")
        check_links(page, host, links, BOTH)

    with as_space(tmp_path, "empty home") as host, host.start(first=_START):
        open_tools(page, host, "Backup")
        page.locator("#backup-file input[type=file]").set_input_files(tmp_path / "home.zip")
        expect(page.locator("#backup-file").get_by_role("link")).to_be_visible()
        page.get_by_role("button", name="Restore").click()
        expect(page.get_by_text("only you can say whose it is")).to_be_visible()
        page.get_by_label("Mine: trust").check()
        page.get_by_role("button", name="Restore").click()
        expect(page.get_by_text("Restored: 4 added")).to_be_visible()
        check_links(page, host, links, BOTH)

        sign_in(page, host, "ada", tab="runs")
        page.goto(host.url)
        page.get_by_role("link", name="Aurora").first.click()
        page.get_by_role("link", name="Manage").click()
        page.get_by_role("link", name="Delete").click()
        expect(page.get_by_role("listitem").filter(has_text="Aurora")).to_have_count(2)
        page.get_by_role("button", name="Delete for good").click()
        expect(page.get_by_role("heading", name="My runs")).to_be_visible()
        check_links(page, host, links, ["Borealis"])
        open_tools(page, host, "Spending")
        expect(page.locator("#spent")).to_contain_text(f"{4 * CALLS} calls")
        page.get_by_role("link", name="All runs").click()
        expect(page.locator("#all-runs tbody tr")).to_have_count(2)
        assert host.judge.calls == 0

        check_with_the_doctor(page, host, cli, monkeypatch)


def check_with_the_doctor(page, host, cli, monkeypatch):
    """The checks that are meant for a real Space pass on this one."""
    mount = {"type": "bucket", "source": "ada/board-data", "mountPath": "/data"}
    host.hub.spaces["ada/board"] = Space(variables={"LEADERBOARD_HOME": "/data"}, volumes=[mount], host=host.url)
    host.hub.buckets["ada/board-data"], host.hub.signed_in = True, "Cy"
    monkeypatch.setenv("HF_ENDPOINT", host.hub.url)
    monkeypatch.setenv("HF_TOKEN", token("ada"))
    result = cli("doctor", "--only", "space", "--space", "ada/board", "--json")
    assert [check["status"] for check in result.json["checks"]] == ["ok"] * 3, result.out
    page.context.clear_cookies()
    assert sign_in_and_out(page, host.url) == "cy"
