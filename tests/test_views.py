"""Views, rendered without a browser."""

import codecs
import html
import json
import re

import plotly.graph_objects as go
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import leaderboard
from leaderboard.errors import InputError
from leaderboard.web.export import export_site
from leaderboard.web.markdown import markdown
from tests.pages import Site
from tests.runs import store_run

HOSTILE = '<img src=x onerror="alert(1)"> %{x}'


@pytest.fixture
def site():
    return Site()


@pytest.fixture
def runs():
    return store_run(HOSTILE, [2, 1, 0, (-1, 1), -2, None] * 2, texts={1: ""}), store_run("Plain", [0, 1] * 6)


def figures(view):
    return [json.loads(html.unescape(text)) for text in re.findall(r'data-figure="([^"]*)"', view["html"])]


def test_every_link_on_every_view_opens_as_itself(site, runs):
    """Follows the links from a board, two steps deep."""
    seen, wanted = set(), {f"?tab=leaderboard&board={runs[0].board}&reference=1"}
    for _ in range(3):
        found = set()
        for address in sorted(wanted - seen):
            view = site.view(address)
            assert "This link’s" not in view["html"], address
            assert "no use for" not in view["html"], address
            assert "<img src=x" not in view["html"], address
            assert view["address"] == address or site.view(view["address"]) == view
            found |= {html.unescape(link) for link in re.findall(r'href="(\?[^"]*)"', view["html"])}
        seen |= wanted
        # Links that differ only in a task, a case or a model are laid out alike, so one stands for them.
        links = sorted(link for link in found - seen if not re.search("crebench|tab=rate", link))
        wanted = set({re.sub(r"\b(task|case|model)=[^&]*", r"\1", link): link for link in links}.values())
    assert len(seen) > 100


@pytest.mark.parametrize("chart", ["bars", "heatmap", "verdicts", "scatter"])
@pytest.mark.parametrize("sort", ["reward", "vfs"])
def test_figures_are_valid_plotly_and_names_stay_text(site, runs, chart, sort):
    board = runs[0].board
    (figure,) = figures(site.view(f"board={board}&reference=1&chart={chart}&sort={sort}"))
    assert go.Figure(figure).data
    assert "&lt;img" in json.dumps(figure)
    assert "<img" not in json.dumps(figure)


def test_one_models_runs_with_different_inputs_are_told_apart(site):
    name = "A name that is too long for a chart"
    seeing = store_run(name, [2] * 12)
    blind = store_run(name, [-1, -2] * 6, shown=["blind"])
    for describer in ("eye", "lens"):
        described = store_run(name, [0, 1] * 6, shown=["generic", describer])
    board = seeing.board
    (figure,) = figures(site.view(f"board={board}&chart=bars"))
    assert figure["layout"]["yaxis"]["ticktext"] == [
        "A name that i… for a chart",
        *["A name that i… for a chart (generic)"] * 2,
        "A name that i… for a chart (blind)",
    ]
    page = site.view(f"tab=compare&a={blind.id}&b={seeing.id}")["html"]
    assert f"{name} (blind)</option>" in page
    assert f"{name}, with no visual input" in page
    assert f">{name} (generic) ({described.id[:6]})</option>" in page
    assert [row.input_mode for row in leaderboard.board(board)] == ["vision", "generic", "generic", "blind"]


def test_the_bars_have_the_intervals_and_the_baseline(site):
    (figure,) = figures(site.view("chart=bars"))
    bars = figure["data"][0]
    assert (bars["x"][0], round(bars["error_x"]["array"][0], 1), bars["error_x"]["array"][-1]) == (
        4.48,
        2.6,
        pytest.approx(3, abs=0.1),
    )
    assert figure["layout"]["shapes"][0]["x0"] == 0
    assert figures(site.view("sort=vfs&category=CMU&chart=bars"))[0]["layout"]["shapes"][0]["x0"] == 9.38


def test_a_bar_without_an_interval_has_no_whisker(site):
    (figure,) = figures(site.view("search=4o-1120&chart=bars"))
    assert figure["data"][0]["error_x"]["array"] == figure["data"][0]["error_x"]["arrayminus"] == ["NaN"]


@pytest.mark.parametrize("chart", ["bars", "heatmap", "verdicts", "scatter"])
def test_every_chart_marks_reference_rows_as_not_comparable(site, runs, chart):
    view = site.view(f"board={runs[1].board}&reference=1&chart={chart}&search=gemini")
    assert "Gemini-2.0-pro-exp †" in json.dumps(figures(view), ensure_ascii=False)
    assert "† From the paper’s board, and not comparable. Only rows with a name like gemini." in view["html"]


def row_ids(view):
    return re.findall(r'<tr data-id="([^"]*)"', view["html"])


def test_all_categories_sorts_by_any_column_and_shows_the_chosen_metrics(site):
    view = site.view("category=all&metrics=vfs&by=CFW")
    assert row_ids(view)[:2] == ["Doubao-VL", "Gemini-2.0-pro-exp"]
    assert set(re.findall(r'data-metric="(\w+)"', view["html"])) == {"vfs"}
    assert len(re.findall(r'data-by="CFW"[^>]* aria-sort="descending"', view["html"])) == view["html"].count(
        "aria-sort"
    )
    assert view["html"].count("aria-sort") == 1


def test_ticked_rows_alone_are_kept_and_the_others_listed_while_choosing(site):
    for address, listed in (("rows=vita-1.5,Doubao-VL,gone", 2), ("rows=vita-1.5,Doubao-VL,gone&choose=1", 21)):
        view = site.view(address)
        assert len(row_ids(view)) == listed
        assert figures(view)[0]["data"][0]["y"] == ["Doubao-VL", "VITA-1.5"]
        assert "rows=Doubao-VL,VITA-1.5" in view["address"]
        assert "cannot be shown here" in view["html"]


def test_a_row_shows_its_cases_and_the_papers_figure_for_what_it_repeats(site):
    run = store_run("Again", [1] * 5, repeats="GPT-4o-mini")
    assert "The paper gave that model Reward −13.56, Win rate 3.79" in site.view(f"run={run.id}")["html"]
    page = site.view(f"board={run.board}&category=all")["html"]
    for words in ("5 cases", "rerun of GPT-4o-mini", "paper: −13.56", "paper: 8.30", "is not comparable"):
        assert words in page


def test_a_closed_board_links_to_the_next(site, runs, cli):
    following = runs[0].board
    cli("front", following, "--close", "paper")
    assert re.search(f"This board closed on .*board={following}", site.show("tab=leaderboard"))
    assert "This board closed" not in site.show(f"board={following}")


def test_ties_sit_astride_zero(site):
    (figure,) = figures(site.view("chart=verdicts"))
    ties = next(trace for trace in figure["data"] if trace["name"] == "tie")
    assert ties["x"][0] == pytest.approx(100 * 898 / 1529)
    assert ties["base"][0] == pytest.approx(-ties["x"][0] / 2)


@pytest.mark.parametrize(
    ("address", "mended", "words"),
    [
        ("tab=leaderbord&category=cmu", "?tab=leaderboard&board=paper&category=CMU", "“leaderbord” is not known"),
        ("sort=winrate", "?tab=leaderboard&board=paper&sort=win_rate", "Showing “win_rate”"),
        ("board=gone", "?tab=leaderboard&board=paper", "“gone” is not known"),
        ("tab=run&run=0123456789abcdef0123", "?tab=leaderboard&board=paper", "is not here"),
        ("tab=run&run=../../etc", "?tab=leaderboard&board=paper", "is not here"),
        ("model=gpt4o-mini", "?tab=model&model=GPT-4o-mini", "Showing “GPT-4o-mini”"),
        ("catgory=CMU", "?tab=leaderboard&board=paper", "catgory"),
    ],
)
def test_a_mistyped_link_opens_the_nearest_view_and_says_so(site, address, mended, words):
    view = site.view(address)
    assert view["address"] == mended
    assert words in view["html"]


def test_a_cut_off_run_id_and_a_missing_case_are_mended(site, runs):
    view = site.view(f"tab=run&run={runs[1].id[:12]}&case=40")
    assert view["address"] == f"?tab=run&run={runs[1].id}&case=11"
    assert view["html"].count("instead.") == 2


PARTS = ["board", "category", "sort", "reverse", "search", "chart", "against", "by", "metrics", "rows"]
PARTS += ["model", "case", "task", "verdict", "order", "show", "b", "judge"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_link_breaks_the_page(site, runs, data):
    values = st.sampled_from([runs[0].id, runs[1].id, "cases", "manage", "all", "vfs", "-1", "3"]) | st.text(
        max_size=12
    )
    query = data.draw(st.dictionaries(st.sampled_from(PARTS), values, max_size=5))
    query |= {
        "tab": data.draw(st.sampled_from(["leaderboard", "run", "compare", "model", "correlate"])),
        "run": runs[0].id,
        "a": runs[1].id,
    }
    if query["tab"] == "model":
        query["model"] = "VITA-1.5"
    # A view that fails falls back to the leaderboard, with a notice.
    view = site.view(query)
    assert f"tab={query['tab']}" in view["address"]
    assert "Showing the leaderboard instead" not in view["html"]


@pytest.mark.parametrize(
    ("filters", "listed"),
    [
        ("verdict=much_worse", [1, 4, 10]),
        ("verdict=split", [3, 9]),
        ("verdict=failed", [5, 11]),
        ("verdict=unanswered", [1]),
        ("task=story_continue&order=worst", [1, 2, 0]),
    ],
)
def test_cases_are_filtered_and_ordered(site, runs, filters, listed):
    view = site.view(f"tab=run&run={runs[0].id}&{filters}")["html"]
    assert [int(index) for index in re.findall(r'id="case-(\d+)"', view)] == listed
    assert f"<h3>Case {listed[0]}:" in view


@pytest.mark.parametrize(
    "text",
    [
        "![dot](http://127.0.0.1:9/dot.png)",
        "[go](javascript:alert(1)) <http://a.b>",
        '<form><input style="x"></form><script>1</script>',
        "[a]: http://a.b\n\n![a] [a]",
        '```" onmouseover="x\ncode\n```',
    ],
)
def test_markdown_runs_and_fetches_nothing(text):
    assert set(re.findall(r"<(\w+)", markdown(text))) <= {"div", "p", "pre", "code"}
    assert '" onmouseover' not in markdown(text)


def test_markdown_is_readable():
    assert {"h1", "strong", "li", "table"} <= set(re.findall(r"<(\w+)", markdown("# T\n**b**\n- x\n\n|a|\n|-|\n|1|")))


def test_an_export_replaces_an_earlier_one_but_no_other_folder(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("keep")
    with pytest.raises(InputError, match="holds other files"):
        export_site(tmp_path / "mine")
    export_site(tmp_path / "site")
    (tmp_path / "site/views/old.js").write_text("stale")
    export_site(tmp_path / "site")
    assert not (tmp_path / "site/views/old.js").exists()
    # Its CSV files open in Excel, and its JSON in any parser.
    assert (tmp_path / "site/downloads/paper-overall.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert len(json.loads((tmp_path / "site/downloads/paper-overall.json").read_text("utf-8"))["rows"]) == 21
