"""What the one life cycle must get right: moving a board, hiding, restoring and deleting."""

import contextlib
import errno
import io
import shutil
from pathlib import Path
from unittest import mock

import pytest

from leaderboard.service.queue import Queue
from tests.hosted import KEY, answers, holding
from tests.kinds import each_interruption, every_kind
from tests.owned import LINK, NEW, OLD, contents, owned_run
from tests.pages import Refused, Site, Unconfirmed, parts, until
from tests.paths import TABLE
from tests.runs import StoredRun, printed, stored_runs
from tests.standins.judge import error

DETAILS = {"url": LINK, "weights": "open"}


@pytest.fixture
def site(judge, monkeypatch):
    monkeypatch.setenv("LEADERBOARD_DATASET", str(TABLE))
    return Site(public=True, admins="root", judges=f"{OLD} {NEW}")


@pytest.fixture
def board(site):
    owned_run("bob", "Borealis", public=True)
    return owned_run("ada", "Aurora", public=True).board


def move(cli, board, *more):
    return cli("rejudge", "--board", board, "--judge", NEW, "--yes", "--json", *more)


def in_sight(site):
    """All that visitors and owners can see of the boards."""
    boards = [site.api("board", board=one["board"]) for one in site.api("boards")["boards"]]
    return boards, [site.show({"tab": "runs"}, user) for user in ("ada", "bob")], printed("front")


def names_on(site, board):
    return sorted(row["model"] for row in site.api("board", board=board)["rows"])


def failing_after(judge, calls):
    last = judge.calls + calls
    judge.fault = lambda number, *_: error(401) if number > last else None


@pytest.mark.parametrize("calls", [0, 60])
def test_a_move_that_fails_changes_nothing_and_is_resumed_in_the_page(site, board, judge, cli, calls):
    before = in_sight(site)
    failing_after(judge, calls)
    site.settled(site.act("move", "root", board=board, judge=NEW, api_key=KEY, calls=96), "root")
    assert in_sight(site) == before
    assert "An unfinished move" in site.show({"tab": "admin"}, "root")
    judge.fault = None
    assert f'name="calls" value="{96 - calls}"' in site.settled({"tab": "admin", "board": board, "judge": NEW}, "root")
    page = site.settled(site.act("move", "root", board=board, judge=NEW, api_key=KEY, calls=96 - calls), "root")
    assert (f"The move to {NEW} finished" in page, "An unfinished move" in page) == (True, False)
    assert (names_on(site, printed("front")["front"]), printed("spending")["calls"]) == (["Aurora", "Borealis"], 192)


@pytest.mark.parametrize("tab", ["admin", "runs"])
def test_a_job_that_ends_while_a_view_is_made_leaves_no_stale_page(site, board, judge, tmp_path, tab):
    real = Queue.get

    def ending_first(queue, job_id):
        held.close()
        until(lambda: not real(queue, job_id))

    with contextlib.ExitStack() as held:
        held.enter_context(holding(judge))
        if tab == "admin":
            site.act("move", "root", board=board, judge=NEW, api_key=KEY, calls=96)
        else:
            site.api("submit", "root", file=str(answers(tmp_path)), name="Late", api_key=KEY, judge=OLD)
        with mock.patch.object(Queue, "get", ending_first):
            view = site.view({"tab": tab}, "root")
    settled = site.settled({"tab": tab}, "root")
    assert view["poll"] or view["html"] == settled


def test_a_cancelled_move_changes_nothing_and_is_discarded_with_its_bill_kept(site, board, judge, home):
    before, calls = in_sight(site), judge.calls
    with holding(judge, after=5):
        address = site.act("move", "root", board=board, judge=NEW, api_key=KEY, calls=96)
        until(lambda: judge.calls > calls + 5)
        site.act("cancel-move", "root")
    new = site.settled(address, "root").partition('name="new" value="')[2].partition('"')[0]
    with pytest.raises(Refused):
        site.act("discard-move", "ada", old=board, new=new)
    with pytest.raises(Unconfirmed, match="paid replies for good") as question:
        site.act("discard-move", "root", old=board, new=new)
    site.act("discard-move", "root", old=board, new=new, confirmed=question.value.token)
    assert (in_sight(site), printed("spending")["calls"]) == (before, judge.calls)
    assert not any(name.startswith("moves/") for name in contents(home))


def test_a_moves_limit_in_the_page_is_for_the_whole_move(board, judge):
    site = Site(public=True, admins="root", judges=f"{OLD} {NEW}=20/0")
    before = printed("spending")["total"]
    for _ in range(2):
        site.settled(site.act("move", "root", board=board, judge=NEW, api_key=KEY, calls=96, max_cost="0.3"), "root")
    assert 0 < printed("spending")["total"] - before <= 0.3


def test_the_command_discards_a_move_and_deleting_a_run_takes_its_unfinished_copy(board, judge, cli, home):
    failing_after(judge, 60)
    assert "--discard" in move(cli, board).err
    cli("delete", "Borealis", "--yes")
    assert not any(b"Borealis" in data for data in contents(home).values())
    assert cli("rejudge", "--board", board, "--judge", NEW, "--discard", "--yes").code == 0
    assert list((home / "moves").iterdir()) == []


def test_a_move_that_dies_has_happened_or_has_not(board, judge, cli, home, monkeypatch):
    failing_after(judge, 95)
    move(cli, board, "--concurrency", 1)
    judge.fault, seen = None, set()
    for _ in each_interruption(home, monkeypatch, lambda: move(cli, board), skip=8):
        seen.add((len(stored_runs()), board in printed("front")["closed"]))
    assert seen == {(2, False), (4, True)}


def test_publishing_again_brings_back_the_row_on_a_closed_board(site, board, cli):
    moved = move(cli, board).json
    copy = next(run["run"] for run in moved["runs"] if run["name"] == "Aurora")
    site.act("withdraw", "ada", job=copy)
    assert names_on(site, board) == names_on(site, moved["board"]) == ["Borealis"]
    site.act("publish", "ada", job=copy, name="Aurora", **DETAILS)
    assert names_on(site, board) == names_on(site, moved["board"]) == ["Aurora", "Borealis"]


def test_an_owner_who_pays_for_a_copy_is_billed_for_it(site, board, cli):
    copy = StoredRun.of(next(run for run in move(cli, board).json["runs"] if run["name"] == "Aurora"))
    replies = copy.folder / "replies.jsonl"
    replies.write_bytes(b"".join(replies.read_bytes().splitlines(keepends=True)[5:]))
    site.ended(site.api("resume", "ada", run=copy.id, api_key=KEY)["run"])
    assert {one["user"]: one["calls"] for one in printed("spending")["users"]} == {"ada": 53, "bob": 48, None: 91}


@pytest.mark.parametrize("deleted", [False, True])
def test_hiding_follows_the_answers_and_tells_the_owner(site, tmp_path, deleted):
    def submit(judge):
        run = site.api("submit", "ada", file=str(answers(tmp_path, "spam")), name="A", api_key=KEY, judge=judge)["run"]
        return site.ended(run, "ada")["run"]

    first = submit(OLD)
    site.act("moderate", "root", job=first, decision="hide")
    if deleted:
        site.act("delete", "ada", id=first, shown=first)
    second = submit(NEW) if deleted else parts(site.act("rejudge", "ada", job=first, judge=NEW, api_key=KEY))["run"]
    assert "An admin has hidden this run" in site.settled({"run": second}, "ada")
    assert "hidden by an admin" in site.show({"tab": "runs"}, "ada")
    with pytest.raises(Refused, match="An admin has hidden"):
        site.act("publish", "ada", job=second, name="A", **DETAILS)
    site.act("moderate", "root", job=second, decision="show")
    assert site.api("publish", "ada", run=second, name="A", **DETAILS)["public"]


@pytest.fixture
def backup(board, cli, tmp_path, monkeypatch):
    """Of a home with a run that was deleted and made again. The current home is then an empty one."""
    cli("delete", "Aurora", "--yes")
    owned_run("ada", "Aurora", public=True)
    cli("backup", file := tmp_path / "home.zip")
    monkeypatch.setenv("LEADERBOARD_HOME", str(tmp_path / "new"))
    (tmp_path / "new").mkdir()
    return file


def test_nobody_guesses_whose_backup_it_is(backup, board, cli, monkeypatch):
    assert (cli("restore", backup).code, stored_runs()) == (2, [])
    cli("delete", owned_run("", "A test").id, "--yes")
    terminal = io.StringIO("mine\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    assert "Whose is it?" in cli("restore", backup).err
    assert sorted(run.info["owner"] for run in stored_runs()) == ["ada", "bob"]
    assert owned_run("ada", "Aurora", public=True).id in {run.id for run in stored_runs()}
    assert len(stored_runs()) == 2


@pytest.mark.parametrize("whose", ["--mine", "--theirs"])
def test_an_interrupted_restore_repeated_gives_the_same(backup, cli, tmp_path, monkeypatch, whose):
    def state():
        return sorted((run["run"], run["owner"], run["visibility"], run["status"]) for run in printed("runs")["runs"])

    states = []
    for _ in each_interruption(tmp_path / "new", monkeypatch, lambda: cli("restore", backup, whose)):
        assert cli("restore", backup, whose).code == 0
        states.append(state())
    assert states == [state()] * len(states)
    assert len(state()) == 2


def test_case_images_come_back_on_a_new_server(backup, cli):
    cli("restore", backup, "--mine")
    site, run = Site(public=True), stored_runs()[0]
    image = until(lambda: site.show({"run": run.id, "case": "0"}).partition('<img src="')[2].partition('"')[0])
    assert site.get(image).content.startswith(b"\xff\xd8")


@pytest.mark.parametrize(("kind", "lender"), [("pick", "score"), ("label", "label")])
def test_deleting_makes_no_stopped_job_pay_again(job, judge, cli, kind, lender):
    same = ["--checkpoint", "one"] if kind == "label" else []
    failing_after(judge, 0)
    job(kind, *same)
    judge.fault = None
    paid = job(lender, *same, *(["--first", 6] if same else [])).json
    before = job(kind, *same, yes=False).err
    assert cli("delete", paid.get("run") or paid["result"], "--yes").code == 0
    after = job(kind, *same, yes=False).err
    assert [line for line in after.splitlines() if line.startswith("Calls")] == [
        line for line in before.splitlines() if line.startswith("Calls")
    ]


def test_deleting_a_run_names_the_pick_that_still_holds_its_answers(job, cli):
    pick, run = job("pick").json["pick"], job("score").json["run"]
    assert f"The same answers stay in pick {pick}" in cli("delete", run).err
    assert "The same answers stay" not in cli("delete", run, pick, "--yes").err


def test_an_interrupted_deletion_repeated_finishes(board, cli, home, monkeypatch):
    move(cli, board)
    total = printed("spending")["total"]
    for dead in each_interruption(home, monkeypatch, lambda: cli("delete", "Aurora", "--yes")):
        assert cli("delete", "Aurora", "--yes").code == 0
        assert not any(b"Aurora" in data for data in contents(dead).values())
        assert (len(stored_runs()), printed("spending")["total"]) == (2, pytest.approx(total))


@every_kind
def test_deleting_works_on_a_full_disk(job, kind, cli, home, monkeypatch):
    job(kind)
    listed, total, real_open = printed("runs", "--all"), printed("spending")["total"], Path.open
    (doomed,) = [run["run"] for run in listed["runs"]] + [other["id"] for other in listed["others"]]
    shutil.rmtree(home / "cache", ignore_errors=True)

    def used():
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    def opening(path, mode="r", *args, room=used(), **more):  # noqa: B008
        if "r" not in mode and used() >= room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(path, mode, *args, **more)

    monkeypatch.setattr(Path, "open", opening)
    assert cli("delete", doomed, "--yes").code == 0
    assert (printed("runs", "--all"), printed("spending")["total"]) == (
        {"runs": [], "others": []},
        pytest.approx(total),
    )
