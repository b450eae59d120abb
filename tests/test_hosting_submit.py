"""In Chromium, on one's own machine: the page points the right way, and never spends or replaces by surprise."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from leaderboard.creation.table import SAMPLE_FOLDER
from tests.hosted import CALLS, HOST_KEY, KEY, answers, holding, hosting
from tests.pages import until
from tests.paths import VLMEVALKIT
from tests.runs import printed
from tests.standins.judge import StandIn, error


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    # Output alone is priced, so a run costs about $0.15.
    with hosting(tmp_path_factory.mktemp("own"), LEADERBOARD_JUDGES="priced=0/100") as host, host.start():
        yield host


def rows(app):
    return {run["name"]: run["run"] for run in stored(app, "runs")["runs"] if run["visibility"] == "local"}


def stored(app, *command):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEADERBOARD_HOME", str(app.folder / "home"))
        return printed(*command)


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


def test_the_page_says_what_will_be_renamed_or_replaced_before_it_happens(page, without_charts, app):
    page.goto(app.url)
    upload(page, app, "first", "Alpha")
    button(page, "Start scoring").click()
    first = finished(page, "Alpha")

    page.get_by_role("link", name="Submit", exact=True).click()
    expect(page.get_by_text("the estimated cost, will appear here")).to_be_visible()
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


def test_a_run_keeps_its_server_key_and_limit_and_asks_before_another(page, without_charts, app):
    keys = []

    def check_key(number, body, headers):
        keys.append(headers["Authorization"][7:])
        return error(401, "Incorrect key.") if keys[-1] != KEY else None

    def resume(**typed):
        for label, text in typed.items():
            page.locator(f"[data-action=resume] [name={label}]").fill(text)
        button(page, "Resume").click()

    usual_calls = app.judge.calls
    with StandIn(fault=check_key) as own:
        page.goto(app.url)
        upload(page, app, "elsewhere", "Elsewhere")
        page.get_by_label("Judge’s address").fill(own.url)
        page.get_by_label("API key").fill("sk-wrong")
        page.get_by_label("Cost limit").fill("0.08")
        page.get_by_text("More about the judge").click()
        page.get_by_label("Output limit").fill("300")
        button(page, "Start scoring").click()
        run = finished(page, "Elsewhere")
        form = page.locator("[data-action=resume]")
        expect(form.get_by_label("Judge’s address")).to_have_value(own.url)
        expect(form.get_by_label("Cost limit")).to_have_value("0.08")

        resume(api_key=KEY)
        expect(
            page.get_by_text(re.compile(r"has spent \$0\.0[5-7]\d\d of its cost limit of \$0\.0800"))
        ).to_be_visible()
        resume(api_key=KEY, base_url=app.judge.url)
        expect(
            page.get_by_text(f"This was started on {own.url}. The key and the calls would now go to")
        ).to_be_visible()
        page.reload()
        with page.expect_response("**/action/resume"):
            resume(api_key=KEY)
        until(lambda: "Manage" in page.content())
        assert stored(app, "runs", run)["usage"]["cost"] <= 0.08

        page.reload()
        resume(api_key=KEY, max_cost="")
        expect(page.get_by_text("Share this result")).to_be_visible()
        summary = until(lambda: (found := stored(app, "runs", run))["status"] == "complete" and found)
        assert (summary["usage"]["replies"], app.judge.calls) == (CALLS, usual_calls)
        assert set(keys) == {"sk-wrong", KEY}
        assert {body.get("max_completion_tokens") or body["max_tokens"] for body in own.requests} == {300}

    app.keys.clear()
    with holding(app.judge):
        upload(page, app, "cancelled", "Cancelled")
        page.get_by_label("Judge’s address").fill("")
        page.get_by_label("Cost limit").fill("")
        page.get_by_label("API key").fill(KEY)
        button(page, "Start scoring").click()
        expect(page.get_by_text("with your key")).to_be_visible()
        button(page, "Cancel").click()
        expect(button(page, "Cancel")).to_have_count(0)
    resume()
    expect(page.get_by_text("With none, it spends the one in OPENAI_API_KEY")).to_be_visible()
    assert HOST_KEY not in app.keys
    button(page, "Go ahead").click()
    until(lambda: HOST_KEY in app.keys)


def test_a_refused_file_is_shown_the_control_that_it_needs(page, without_charts, app, tmp_path):
    def only(file):
        page.goto(f"{app.url}/?tab=submit")
        page.locator("#answers-file input[type=file]").set_input_files(file)

    only(SAMPLE_FOLDER / "careful.jsonl")
    expect(page.get_by_text("holds answers to the sample’s questions")).to_be_visible()
    button(page, "Use the sample’s questions").click()
    expect(page.get_by_text("Sample: judged by priced")).to_be_visible()

    pd.DataFrame({"index": range(12), "prediction": "The same."}).to_parquet(tmp_path / "same.parquet")
    only(tmp_path / "same.parquet")
    expect(page.get_by_role("alert").filter(has_text="Allow the same answer")).not_to_contain_text("--")
    button(page, "Options ▼").click()
    page.get_by_label("Allow the same answer for most cases").check()
    expect(page.get_by_text(f"{CALLS} to make")).to_be_visible()

    only(next(path for path in VLMEVALKIT.glob("*_score.tsv") if "rev" not in path.name))
    expect(page.get_by_text("importing it is free")).to_be_visible()
    expect(button(page, "Start scoring")).to_be_disabled()
    page.get_by_label("Name of the imported model").fill("Imported")
    button(page, "Import as self-reported").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("self-reported")
    expect(page.get_by_text("importing it is free")).to_have_count(0)
