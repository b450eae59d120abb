"""The blind rating page and the audit page."""

import html
import json
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect

from leaderboard.creation.audit.ratings import study_cases
from leaderboard.creation.metrics import CaseResult
from leaderboard.creation.table import images
from tests.browser import serving_here
from tests.owned import ratings
from tests.pages import BadInput, Refused, Rejected, Site, Unconfirmed
from tests.paths import TABLE
from tests.runs import store_run

STUDIED = 8  # Two cases of each of the table's four tasks.
MOST_SHEETS = 20
TEXTS = {index: f"Ours, number {index}." for index in range(12)}


@pytest.fixture
def run():
    return store_run("Secretive", [1] * 12, texts=TEXTS, public=True)


@pytest.fixture
def local():
    return Site()


@pytest.fixture
def public():
    """The admin stands in for the run's owner."""
    return Site(public=True, admins="boss")


def ours_is_a(view):
    return "Ours, number" in view["html"].partition("Answer B")[0]


def prefer_ours(site, run, rater="", user=None, items=None):
    """Says that the model is much better, as a rater who recognises its answers would."""
    for item in items or range(1, STUDIED + 1):
        view = site.view(f"?tab=rate&run={run.id}&rater={rater}&item={item}", user)
        after = site.act("rate", user, run=run.id, rater=rater, item=item, choice=1 if ours_is_a(view) else 5)
    return after


def test_two_answered_cases_of_each_task_whatever_the_verdicts():
    def results(verdict):
        return [CaseResult(at, f"task {at // 15}", (verdict(at),), answered=at % 15 > 2) for at in range(765)]

    chosen = study_cases(results(lambda at: 0))
    assert Counter(at // 15 for at in chosen) == dict.fromkeys(range(51), 2)
    assert all(at % 15 > 2 for at in chosen)
    assert chosen == study_cases(results(lambda at: at % 5 - 2)[::-1])


def test_sides_vary_and_nothing_but_the_answers_shows_it(run, local):
    frames, sides = set(), set()
    for number in range(40):
        view = local.view(f"?tab=rate&run={run.id}&rater=rater{number}x&item=1")
        sides.add(ours_is_a(view))
        whole = json.dumps(view).replace(f"rater{number}x", "")
        frames.add(re.sub(r"<h3>Answer A</h3>.*?<form", "", whole))
        assert not re.search("Secretive|[Bb]aseline|[Mm]odel", whole)
    assert (sides, len(frames)) == ({True, False}, 1)


def test_choices_are_stored_from_the_models_side_and_can_be_changed(run, local, cli):
    assert "item=2" in prefer_ours(local, run, "Ann", items=[1])
    assert local.view(f"?tab=rate&run={run.id}&rater=ann")["address"].endswith("item=2")
    assert "You have rated every case" in local.view(prefer_ours(local, run, "Ann"))["html"]
    report = cli("audit", run.id, "--json").json
    assert (report["dual"]["mae"], report["dual"]["consistency"]) == (1, 100)

    first = local.view(f"?tab=rate&run={run.id}&rater=Ann&item=1")
    assert re.findall(r'value="(\d)"[^>]*aria-pressed="true"', first["html"]) == ["1" if ours_is_a(first) else "5"]
    local.act("rate", run=run.id, rater="Ann", item=1, choice=4 if ours_is_a(first) else 2)
    assert Counter(ratings(run)["Ann"].values()) == {2: report["dual"]["cases"] - 1, -1: 1}


def test_simultaneous_choices_are_all_kept(run, local):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda item: local.act("rate", run=run.id, rater="Ann", item=item, choice=3), range(1, 5)))
    assert len(ratings(run)["Ann"]) == 4


def test_ratings_follow_the_answers_to_another_judge(run, local, cli):
    prefer_ours(local, run, "Ann")
    again = store_run("Secretive", [-1] * 12, texts=TEXTS, judge="other")
    assert cli("audit", again.id, "--json").json["dual"]["mae"] == 3
    assert cli("audit", store_run("Other answers", [1] * 12).id, "--json").json["raters"] == []


@pytest.mark.parametrize("name", ["../../outside", "C:\\con", "<img src=x>", "=1+1"])
def test_a_raters_name_stays_text(run, local, home, name):
    after = local.act("rate", run=run.id, rater=name, item=1, choice=3)
    (path,) = home.parent.rglob("ratings-*")
    assert re.fullmatch(rf"{run.id}/ratings-[0-9a-f]{{20}}\.json", path.relative_to(home / "runs").as_posix())
    assert json.loads(path.read_text())["format"] == 1
    for address in (after, f"?tab=audit&run={run.id}"):
        assert html.escape(name) in local.view(address)["html"]
    assert ",=" not in local.download("ratings.csv", run=run.id).text


@pytest.mark.parametrize("wrong", [{"rater": " "}, {"rater": "HF:boss"}, {"item": 0}, {"item": 99}, {"choice": 6}])
def test_a_wrong_form_stores_nothing(run, local, wrong):
    with pytest.raises(BadInput):
        local.act("rate", **{"run": run.id, "rater": "Ann", "item": 1, "choice": 1} | wrong)
    assert not list(run.folder.glob("ratings-*"))


def test_a_damaged_sheet_is_named_and_never_overwritten(run, local, cli):
    prefer_ours(local, run, "Ann", items=[1])
    (path,) = run.folder.glob("ratings-*")
    path.write_text("{")
    with pytest.raises(BadInput, match=path.name):
        local.act("rate", run=run.id, rater="Ann", item=2, choice=1)
    assert path.name in cli("audit", run.id).err


def test_a_case_is_never_offered_without_its_images(run, local, monkeypatch):
    address = f"?tab=rate&run={run.id}&rater=Ann"
    shutil.rmtree(images.prepared("any").parent)
    assert 'data-action="rate"' not in local.view(address)["html"]
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    shown = re.findall(r'<img src="site/image/(\w+)', local.view(address)["html"])
    assert shown
    assert all(images.prepared(name).exists() for name in shown)


def test_on_a_public_host_the_rater_is_whoever_signed_in(run, public):
    assert "Sign in" in public.view(f"?tab=rate&run={run.id}&rater=boss")["html"]
    for user, claimed in ((None, ""), (None, "hf:boss"), ("eve", "hf:boss"), ("eve", "Ann")):
        with pytest.raises(Refused):
            public.act("rate", user, run=run.id, rater=claimed, item=1, choice=1)
    assert not list(run.folder.glob("ratings-*"))


def test_a_strangers_ratings_count_only_once_the_owner_accepts_them(run, public, cli):
    def raters():
        return [rater["rater"] for rater in cli("audit", run.id, "--json").json["raters"]]

    def download(user, rater=""):
        return public.download("ratings.csv", user, run=run.id, rater=rater).text

    for user in ("boss", "eve"):
        prefer_ours(public, run, user=user, items=[1])
    assert raters() == ["hf:boss"]
    seen = public.view(f"?tab=audit&run={run.id}")["html"]
    assert "does not count: 1 of 2" in seen
    assert "hf:eve" not in seen + download(None)
    assert "hf:eve,2" in download("eve", "hf:eve") == download("boss", "hf:eve")
    with pytest.raises(Rejected, match="no such rater"):
        download("joe", "hf:eve")
    with pytest.raises(Refused):
        public.act("rater", "eve", run=run.id, rater="hf:eve", decision="count")
    public.act("rater", "boss", run=run.id, rater="hf:eve", decision="count")
    assert raters() == ["hf:boss", "hf:eve"]
    with pytest.raises(BadInput, match="Leave them out first"):
        public.act("rater", "boss", run=run.id, rater="hf:eve", decision="delete")


def test_strangers_fill_a_bounded_room_that_the_owner_can_clear(run, public):
    def rate(user):
        public.act("rate", user, run=run.id, item=1, choice=3)

    for number in [*range(MOST_SHEETS), 0]:
        rate(f"user{number}")
    with pytest.raises(BadInput, match="the limit"):
        rate("late")
    deleting = {"run": run.id, "rater": "hf:user0", "decision": "delete"}
    with pytest.raises(Unconfirmed, match="Delete all ratings by hf:user0") as asking:
        public.act("rater", "boss", **deleting)
    assert len(list(run.folder.glob("ratings-*"))) == MOST_SHEETS
    public.act("rater", "boss", **deleting, confirmed=asking.value.token)
    rate("late")
    rate("boss")
    assert len(list(run.folder.glob("ratings-*"))) == MOST_SHEETS + 1


def test_the_audit_offers_no_unlisted_run(run, public):
    unlisted = store_run("Secretive", [0] * 12, texts=TEXTS, judge="other")
    address = f"?tab=audit&run={run.id}"
    assert unlisted.id not in public.view(address)["html"]
    assert unlisted.id in public.view(address, "boss")["html"]
    assert "tab=audit" in public.view({"run": run.id})["html"]


def test_the_audit_of_two_boards_draws_valid_charts_and_explains_a_wrong_run(local):
    for wins in range(5):
        texts = {index: f"Model {wins}, case {index}" for index in range(12)}
        verdicts = [1] * wins + [0] * (12 - wins)
        ours, theirs = (store_run(f"<b>{wins}", verdicts, texts=texts, judge=judge) for judge in ("new", "old"))
    page = local.view(f"?tab=audit&run={ours.id}&against={theirs.id}")["html"]
    charts = [go.Figure(json.loads(html.unescape(text))) for text in re.findall(r'data-figure="([^"]*)"', page)]
    assert len(charts) == 1
    assert re.findall(r'<th scope="row">&lt;b&gt;(\d)</th>', page) == list("43210")
    wrong = local.view(f"?tab=audit&run={ours.id}&against={store_run('Other', [0] * 12).id}")
    assert "different answers" in wrong["html"]
    assert wrong["address"] == f"?tab=audit&run={ours.id}"


def test_my_runs_leads_each_rater_back_to_their_own_half_done_sheet(run, public):
    prefer_ours(public, run, user="eve", items=[1])
    prefer_ours(public, run, user="joe")
    assert "Carry on as hf:eve" in public.view("?tab=runs", "eve")["html"]
    for user in ("joe", "boss", None):
        assert "Carry on" not in public.view("?tab=runs", user)["html"]


def test_rate_in_the_browser_and_reach_the_audit(run, page, cli, tmp_path):
    total = STUDIED
    ready = page.locator('.rate-choices:not([aria-busy="true"])')
    with serving_here() as app:
        page.goto(f"{app.url}/?tab=run&run={run.id}")
        page.get_by_role("link", name="Rate it yourself").click()
        page.get_by_label("Your name").fill("Ann")
        page.get_by_role("button", name="Start").click()

        # The second click of a slow double click falls on the next case.
        box = ready.get_by_role("button", name="About the same").bounding_box()
        page.mouse.click(box["x"] + 9, box["y"] + 9)
        expect(page.locator("#rate-item")).to_have_attribute("data-item", "2")
        expect(ready).to_be_visible()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)

        page.get_by_role("button", name="Copy link").click()
        copied = page.evaluate("navigator.clipboard.readText()")
        assert "Ann" not in copied + page.url
        colleague = page.context.new_page()
        colleague.goto(copied)
        colleague.get_by_label("Your name").fill("Bob")
        colleague.get_by_role("button", name="Start").click()
        expect(colleague.locator("#rated")).to_contain_text(f"0 of {total} rated by Bob")
        colleague.locator('.rate-choices:not([aria-busy="true"])').get_by_role("button", name="B is better").click()
        expect(colleague.locator("#rated")).to_contain_text(f"1 of {total} rated by Bob")
        colleague.close()

        page.reload()
        expect(page.locator("#rated")).to_contain_text(f"1 of {total} rated by Ann")
        page.goto(f"{app.url}/?tab=runs")
        page.get_by_role("link", name="Carry on as Ann").click()
        expect(page.locator("#rate-item")).to_contain_text(f"2 of {total}")
        page.keyboard.press("ArrowLeft")
        expect(page.get_by_role("button", name="About the same")).to_have_attribute("aria-pressed", "true")
        for item in range(1, total + 1):
            expect(page.locator("#rate-item")).to_have_attribute("data-item", str(item))
            expect(page.locator(".pictures img").first).not_to_have_js_property("naturalWidth", 0)
            expect(ready).to_be_visible()
            page.keyboard.press("5" if "Ours, number" in page.locator(".answer").first.inner_text() else "1")
        page.get_by_role("link", name="Compare with the judge").click()
        bob = page.locator("#raters form", has_text="Bob")
        page.get_by_text("Choose whose ratings count").click()
        bob.get_by_role("button", name="Leave out").click()
        bob.get_by_role("button", name="Delete for good").click()
        expect(bob).to_contain_text("They cannot be brought back.")
        assert len(list(run.folder.glob("ratings-*"))) == 2
        bob.get_by_role("button", name="Go ahead").click()
        expect(bob).to_have_count(0)
        # The judge said better and Ann much worse, in every case.
        expect(page.locator(".ours .value")).to_have_text(["3.00", "0.00", "3.00", "0.00"])
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the ratings").click()
        download.value.save_as(tmp_path / "saved.csv")
    from_file = cli("audit", run.id, "--ratings", tmp_path / "saved.csv", "--json").json
    assert from_file == cli("audit", run.id, "--json").json
    assert from_file["dual"]["cases"] == total
