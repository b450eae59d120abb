"""From a model's name to a row: the Hub's router, the open judge, and a login that pays."""

import csv
import html
import re

import pytest

import leaderboard
from tests.owned import contents
from tests.pages import Refused, Rejected, Site, Unconfirmed, parts
from tests.paths import ANSWERS, TABLE
from tests.standins.hub import token
from tests.standins.router import GEMMA, KIMI, QWEN, TEXT_ONLY, UNPRICED, provider

JUDGING = ["--judge", GEMMA, "--base-url", "hf", "--prompts", "builtin"]
PREVIEW = ["--per-task", 1]


@pytest.fixture(autouse=True)
def table(monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))


@pytest.fixture
def row(cli, router):
    def run(*more, model=QWEN):
        return cli("score", "--model", model, "--model-url", "hf", *JUDGING, "--yes", "--json", *more)

    return run


@pytest.fixture
def space(router, monkeypatch, tmp_path):
    """Ada, Bob and the admin have signed in. The host's own token is in the environment."""
    monkeypatch.setenv("SPACE_ID", "root/board")
    monkeypatch.setenv("OAUTH_SCOPES", "openid profile inference-api")
    monkeypatch.setenv("HF_TOKEN", token("host"))
    monkeypatch.setenv("LEADERBOARD_CACHE", str(tmp_path / "cache"))
    site = Site(public=True, admins="root")
    for user in ("ada", "bob", "root"):
        site.sessions.open(user, token=token(user))
    return site


def agreed(site, action, user, **fields):
    with pytest.raises(Unconfirmed, match=r"This costs about \$0\.\d+") as asked:
        site.act(action, user, **fields)
    return site.act(action, user, **fields, confirmed=asked.value.token)


def test_one_command_gives_a_row_at_pinned_providers_and_their_prices(row, router, cli, home):
    done = row("--bill-to", "ada-org", model=QWEN.lower())
    run = done.json
    assert (done.code, run["name"], run["unranked"], run["provider"]) == (0, QWEN, None, "novita")
    assert (run["generated"]["model"], run["generated"]["provider"]) == (QWEN, "novita")
    assert set(router.billed) == {("ada-org", f"{QWEN}:novita"), ("ada-org", f"{GEMMA}:novita")}
    used = run["usage"]
    assert used["cost"] == pytest.approx((0.14 * used["input_tokens"] + 0.4 * used["output_tokens"]) / 1e6)
    assert (done.err.count("In all: 60 calls"), router.calls) == (1, 60)
    assert (row().json["run"], router.calls) == (run["run"], 60)
    assert f"The board has “{QWEN}” already" in row("--fresh", "--max-cost", 0).err
    assert not any(token("ada").encode() in data for data in contents(home).values())
    assert "Nobody has compared" in "".join(vars(cli("board", "--board", run["board"]))[to] for to in ("out", "err"))


def test_the_router_and_ones_own_server_lead_to_one_board(row, score):
    own = score(ANSWERS, "--judge", GEMMA, "--name", "Gemini mine", *PREVIEW).json
    assert own["board"] == row(*PREVIEW).json["board"]
    page = Site().show({"tab": "leaderboard", "board": own["board"]})
    assert (page.count(">judge’s own family<"), page.count("uploaded 20"), page.count("generated here 20")) == (1, 1, 1)


@pytest.mark.parametrize("credit", [5, 30])
def test_no_credit_stops_either_step_and_nothing_is_paid_twice(row, router, credit):
    router.credit["ada"] = credit
    stopped = row()
    assert (stopped.code, "settings/billing" in stopped.err) == (1, True)
    del router.credit["ada"]
    assert (row().code, len(router.billed)) == (0, 60)


def test_one_limit_covers_both_steps(row, cli, router):
    prices = ["--model-price", "0,20", "--price", "0,20"]
    stopped = row("--max-cost", 0.008, "--model-max-tokens", 100, "--max-tokens", 100, *prices)
    assert (stopped.code, 12 < router.calls < 60) == (1, True), stopped.err
    assert 0 < cli("spending", "--json").json["total"] <= 0.008


def test_a_job_keeps_its_provider_unless_told_to_go_on_at_another(row, router):
    router.credit["ada"] = 5
    row()
    del router.credit["ada"]
    router.serve(QWEN, provider("novita", 0.3, 1, status="error"), provider("nebius", 1, 2))
    refused = row()
    assert (refused.code, "began at the provider novita" in refused.err, len(router.billed)) == (2, True, 5)
    assert (row("--reuse").json["generated"]["provider"], len(router.billed)) == ("nebius and novita", 60)


def test_answers_outlive_a_model_that_has_gone(row, router):
    router.credit["ada"] = 20
    row()
    del router.credit["ada"]
    router.serve(QWEN)
    assert (row().code, len(router.billed)) == (0, 60)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        (["--model", "no/such"], "does not offer no/such"),
        (["--model", f"{QWEN}:down"], "Name one of novita, nebius"),
        (["--model", UNPRICED, "--max-cost", 1], "lists no price"),
        (["--batch"], "takes no batches"),
        (["--model-key-variable", "OTHER_KEY"], "needs a Hugging Face token"),
        ([ANSWERS], "holds answers already"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(row, router, monkeypatch, more, words):
    monkeypatch.setenv("OTHER_KEY", "sk-another-0123456789")
    refused = row(*more)
    assert (refused.code, words in refused.err, router.calls) == (2, True, 0)


def test_offline_the_router_is_not_called(cli):
    refused = cli("score", ANSWERS, "--name", "A", *JUDGING, "--yes")
    assert (refused.code, "out of reach" in refused.err) == (2, True)


def test_python_passes_on_the_options_of_generate(router, judge):
    options = {"judge": "gpt-6-luna", "prompts": "builtin", "per_task": 1}
    result = leaderboard.score(model=QWEN, model_url="hf", temperature=0.5, seed=3, samples=2, **options)
    assert (result.status, result.generated.model) == ("complete", QWEN)
    assert {(body["temperature"], body["seed"]) for body in router.requests} == {(0.5, 3), (0.5, 4)}


def test_the_missing_models_make_a_roster_that_passes_over_a_failure(row, router, cli, tmp_path):
    row()
    listed = cli("roster", "--missing", *JUDGING).out
    costs = {one["model"]: one["estimated_cost"] for one in csv.DictReader(listed.splitlines())}
    assert (list(costs), costs[UNPRICED]) == ([GEMMA, KIMI, UNPRICED], "")
    (tmp_path / "roster.csv").write_text(listed)
    router.failing.add("together")
    router.serve(UNPRICED)
    done = cli("roster", tmp_path / "roster.csv", *JUDGING, *PREVIEW, "--yes", "--json")
    assert [bool(model["stopped"]) for model in done.json["models"]] == [False, True, True]
    assert "went unread" not in done.err


def test_a_login_pays_for_a_row_once_the_amount_is_agreed(space, router, home):
    listed = space.settled("?tab=choose&search=qwen")
    assert (QWEN in listed, KIMI in listed, TEXT_ONLY in space.show("?tab=choose")) == (True, False, False)
    (cost,) = re.findall(r"≈ (\$[\d.]+)", listed)
    form = space.show({"tab": "choose", "model": QWEN}, "ada")
    assert (f"<dd>{cost} at list price" in form, 'type="password"' in form) == (True, False)
    link = agreed(space, "roster", "ada", model=QWEN, judge=GEMMA, publish=1, calls=60)
    page = space.settled(link)
    assert ("on the board</td>" in page, {account for account, _ in router.billed}) == (True, {"ada"})
    assert not any(token("ada").encode() in data for data in contents(home).values())
    assert 'id="has-row"' in space.show({"tab": "choose", "model": QWEN}, "bob")
    assert "the board that you can join" in space.show("")
    (run,) = set(re.findall(r"run=(\w{20})", page))
    with pytest.raises(Refused, match="keeps its name"):
        space.act("publish", "ada", job=run, name="Another model")
    assert f"https://huggingface.co/{QWEN}" in space.show({"run": run})


def test_a_chosen_model_takes_one_of_the_days_places_even_once_it_is_deleted(space, router):
    site = Site(public=True, runs_per_day=2)
    site.sessions.open("ada", token=token("ada"))
    link = agreed(site, "roster", "ada", model=QWEN, judge=GEMMA, calls=60)
    (run,) = set(re.findall(r"run=(\w{20})", site.settled(link)))
    for job in (parts(link)["roster"], run):
        site.act("delete", "ada", id=job, shown=job)
    site.settled(agreed(site, "roster", "ada", model=KIMI, judge=GEMMA, calls=60))
    with pytest.raises(Refused, match="2 runs in 24 hours"):
        agreed(site, "roster", "ada", model=QWEN, judge=GEMMA, calls=60)


def test_deleting_a_generated_run_names_the_generation_of_its_model(row, cli):
    run, _ = row(*PREVIEW).json["run"], row(*PREVIEW, model=KIMI)
    ((generation, model),) = re.findall(r"same model stay in generation (\w+) “(.*)”", cli("delete", run).err)
    assert model == QWEN
    assert "stay in" not in cli("delete", run, generation, "--yes").err


def test_an_expired_login_and_no_credit_stop_a_visitors_job_and_lose_nothing(space, router):
    router.credit["ada"] = 20
    link = agreed(space, "roster", "ada", model=QWEN, judge=GEMMA, max_cost="1")
    page = space.settled(link, "ada")
    assert ("settings/billing" in page, "settings/billing" in space.show(link, "bob")) == (True, False)
    assert re.search(r"It has spent \$0\.00[1-9]\d of its cost limit of \$1.00", page)
    assert link in html.unescape(space.show("?tab=runs", "ada"))
    job = parts(link)["roster"]
    with pytest.raises(Refused):
        space.act("resume-roster", "bob", job=job)
    router.expired.add(token("ada"))
    assert "Sign in to Hugging Face again" in space.settled(agreed(space, "resume-roster", "ada", job=job), "ada")
    router.expired.clear()
    assert "scored, not on" in space.settled(agreed(space, "resume-roster", "ada", job=job, bill_to="ada-org"), "ada")
    assert [account for account, _ in router.billed] == ["ada"] * 20 + ["ada-org"] * 40


def test_a_login_goes_only_to_the_router_and_never_pays_for_a_script(space, router, judge):
    keys = set()
    judge.fault = lambda number, body, headers: keys.add(headers["Authorization"])
    space.settled(agreed(space, "roster", "ada", model=QWEN, judge="gpt-6-luna", api_key="sk-ada", per_task=1))
    assert (keys, set(router.billed)) == ({"Bearer sk-ada"}, {("ada", f"{QWEN}:novita")})
    calls = router.calls
    for fields in ({"model": QWEN, "address": judge.url}, {"model": UNPRICED}, {"model": TEXT_ONLY}):
        with pytest.raises(Refused):
            space.act("roster", "bob", judge=GEMMA, **fields)
    with pytest.raises(Rejected, match="Enter a Hugging Face token"):
        space.api("submit", "bob", file=str(ANSWERS), name="Mine", judge=GEMMA)
    assert router.calls == calls


def test_a_login_pays_for_an_open_judge_of_uploaded_answers(space, router):
    panel = space.panel("bob").fill({"answers-file": [str(ANSWERS)], "Model name": "Mine", "Judge": GEMMA})
    panel.fill({"Judge’s": ""}).check()
    with pytest.raises(Rejected, match="bills its calls to your own account"):
        panel.press("Start scoring")
    assert "uploaded 20" in space.settled(panel.press("Start scoring"), "bob")
    assert set(router.billed) == {("bob", f"{GEMMA}:novita")}


def test_a_host_that_pays_for_the_judge_pays_nothing_for_the_answers(router, judge, monkeypatch, cli):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-host")
    site = Site(public=True, sponsored="ada", daily_cap=5)
    fields = {"model": QWEN, "judge": "gpt-6-luna", "per_task": 1}
    with pytest.raises(Refused, match="Enter a Hugging Face token"):
        site.act("roster", "ada", **fields)
    site.settled(site.act("roster", "ada", **fields, model_key=token("bob")))
    spent = cli("spending", "--json").json
    assert spent["days"][0]["against_cap"] == pytest.approx(spent["sponsored"])
    assert (0 < spent["sponsored"] < spent["total"], [one["user"] for one in spent["users"]]) == (True, ["ada"])


def test_the_operator_scores_ticked_models_as_one_job(space, router):
    ticked = {f"model:{QWEN}": 1, f"model:{KIMI}": 1, "judge": GEMMA, "as_operator": 1, "publish": 1, "calls": 0}
    with pytest.raises(Refused):
        space.act("roster", "ada", **ticked)
    router.failing.add("together")
    page = space.settled(agreed(space, "roster", "root", **ticked), "root")
    assert re.findall(r"<td>([a-z ]+)</td>", page) == ["on the board", "stopped"]
    missing = space.settled("?tab=admin&show=models", "root")
    assert (f"model:{QWEN}" in missing, f"model:{KIMI}" in missing) == (False, True)


def test_a_private_page_takes_a_models_address(judge):
    site, fields = Site(), {"model": "mine", "address": judge.url, "judge": "gpt-6-luna", "per_task": "1"}
    assert "Generate and score" in site.settled({"tab": "choose", **fields})
    assert "on the board</td>" in site.settled(site.act("roster", **fields))


def test_a_judges_test_catches_one_that_always_ties_and_one_that_favours_a_position(cli, router, row):
    router.reply = lambda body: "Final Verdict is: [[A=B]]"
    ties = cli("test-judge", *JUDGING, "--yes", "--json").json
    assert [(one["right"], one["calls"]) for one in ties["probes"]] == [(12, 12), (0, 24), (24, 24), (0, 24)]
    router.reply = lambda body: "Final Verdict is: [[A>B]]"
    first = cli("test-judge", *JUDGING, "--fresh", "--yes", "--json").json
    assert [one["right"] for one in first["probes"]] == [0, 12, 12, 12]
    router.reply = None
    assert "beats itself cut short in 12 of 24 calls" in Site().show({"board": row(*PREVIEW).json["board"]})


def test_an_admin_tests_the_judge_in_the_page(space):
    assert "84 to make" in space.settled("?tab=admin&show=judge", "root")
    agreed(space, "test-judge", "root", judge=GEMMA)
    assert "ties with itself in" in space.settled("?tab=admin&show=judge", "root")


def test_doctor_reads_the_routers_list(cli, router):
    assert "0.14/0.4 at novita" in cli("doctor", "--only", "router").out
    router.serve(GEMMA, provider("novita"))
    assert cli("doctor", "--only", "router").code == 1
