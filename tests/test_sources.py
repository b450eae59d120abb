import hashlib
import re
import shutil
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import leaderboard
from leaderboard.creation.table import TableKind, load_table, sources
from leaderboard.errors import InputError
from leaderboard.steps import listening
from tests.pages import Site, start_up
from tests.standins.downloads import Downloads, refusing
from tests.table_files import ROWS, b64, parquet, picture, row, tsv

NAME = "Creation_MMBench.tsv"
ORIGIN = f"/VLMEval/{NAME}"
CONTENT = tsv()


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    """Both remote sources, empty, on one stand-in. The official table is `CONTENT`, of three cases."""
    with Downloads() as server:
        monkeypatch.setattr(sources, "OFFICIAL_URL", server.url + ORIGIN)
        monkeypatch.setattr(sources, "OFFICIAL_MD5", hashlib.md5(CONTENT).hexdigest())
        monkeypatch.setattr("leaderboard.creation.table.reading.OFFICIAL_CASES", len(ROWS))
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HOME", str(tmp_path / "user"))
        monkeypatch.delenv("LEADERBOARD_OFFLINE")
        yield server


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def starts(server):
    return [start for path, start in server.requests if path == ORIGIN]


def test_sources_are_tried_in_order(server, tmp_path, monkeypatch):
    def first_index(dataset=None):
        return load_table(dataset).cases[0].index

    server.files[ORIGIN], server.hub[NAME] = CONTENT, tsv([row(50)])
    argument = put(tmp_path / "argument.tsv", tsv([row(10)]))
    monkeypatch.setenv("LEADERBOARD_DATASET", str(put(tmp_path / "folder" / NAME, tsv([row(20)])).parent))
    chosen = put(tmp_path / "LMUData" / NAME, tsv([row(30)]))
    usual = put(tmp_path / "user/LMUData" / NAME, tsv([row(40)]))
    assert (first_index(argument), first_index()) == (10, 20)
    monkeypatch.delenv("LEADERBOARD_DATASET")
    assert first_index() == 30
    chosen.unlink()
    assert (first_index(), server.requests) == (40, [])
    usual.unlink()
    assert (first_index(), server.requests) == (0, [(ORIGIN, 0)])


def test_a_wrong_path_is_never_replaced_by_a_download(server, tmp_path):
    server.files[ORIGIN] = CONTENT
    with pytest.raises(InputError, match="no benchmark table at"):
        load_table(tmp_path / "typo.tsv")
    assert server.requests == []


def test_a_found_table_that_is_not_the_official_one_says_so(tmp_path):
    path = put(tmp_path / "LMUData" / NAME, tsv(ROWS[:2]))
    table = load_table()
    assert table.id.kind is TableKind.CUSTOM
    assert "not the official table" in table.warnings[0]
    path.write_bytes(CONTENT[:-5])
    with pytest.raises(InputError) as refusal:
        load_table()
    assert f"Delete {path}" in str(refusal.value)


def test_the_table_is_downloaded_once_with_progress(server):
    server.files[ORIGIN], steps = CONTENT, []
    with listening(lambda *step: steps.append(step)):
        table = load_table()
    assert (table.id.kind, table.warnings) == (TableKind.OFFICIAL, ())
    assert ("Downloading", 1.0) in steps
    assert (load_table(), starts(server)) == (table, [0])


def test_two_at_once_download_once(server):
    server.files[ORIGIN] = CONTENT
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(load_table, [None, None])
    assert (one, starts(server)) == (other, [0])


@pytest.mark.parametrize(("ranges", "expected"), [(True, [0, 500, 1200]), (False, [0, 500, 700])])
def test_a_download_goes_on_after_broken_connections(server, ranges, expected):
    server.files[ORIGIN], server.cuts, server.ranges = CONTENT, [500, 700], ranges
    assert load_table().id.kind is TableKind.OFFICIAL
    assert starts(server) == expected


def test_a_download_that_is_stuck_is_given_up_and_continued_later(server):
    server.files[ORIGIN], server.cuts = CONTENT, [500, 0]
    with pytest.raises(InputError, match="OpenCompass: no usable answer came"):
        load_table()
    assert sources.at_hand() is None
    assert load_table().id.kind is TableKind.OFFICIAL
    assert starts(server) == [0, 500, 500]


@pytest.mark.parametrize("received", [900, len(CONTENT)])
def test_a_download_is_continued_after_ctrl_c(server, received):
    def interrupt(step, share):
        if share >= received / len(CONTENT):
            raise KeyboardInterrupt

    server.files[ORIGIN], server.cuts = CONTENT, [received]
    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        load_table()
    assert load_table().id.kind is TableKind.OFFICIAL
    assert starts(server) == [0, received]


def test_a_download_with_the_wrong_checksum_is_thrown_away(server):
    server.files[ORIGIN] = tsv(ROWS[::-1])
    with pytest.raises(InputError, match="known checksum"):
        load_table()
    server.files[ORIGIN] = CONTENT
    assert load_table().id.kind is TableKind.OFFICIAL
    assert starts(server) == [0, 0]


HUB_COPIES = {
    "TSV": {NAME: tsv(ROWS[::-1]), "LiveMMBench.tsv": b"other", "README.md": b"A card."},
    "TSV under another name": {"data/test.tsv": tsv(ROWS[::-1])},
    "Parquet": {
        "data/test-00001-of-00002.parquet": parquet(ROWS[2:]),
        "data/test-00000-of-00002.parquet": parquet(ROWS[:2]),
        "data/train-00000-of-00001.parquet": parquet([row(70)]),
    },
}


@pytest.mark.parametrize("copy", HUB_COPIES)
def test_the_hubs_copy_stands_in_and_then_needs_no_network(server, copy, tmp_path, monkeypatch):
    server.files[ORIGIN], server.hub, server.cuts = 503, HUB_COPIES[copy], [300]
    table = load_table()
    assert (table.id.kind, table.warnings) == (TableKind.OFFICIAL, ())
    assert table.cases == load_table(put(tmp_path / "clean.tsv", CONTENT)).cases
    monkeypatch.setenv("LEADERBOARD_OFFLINE", "1")
    assert load_table() == table


def test_a_hub_copy_that_lacks_baselines_is_official_and_is_completed_later(server, monkeypatch):
    other_image = row(1, image=b64(picture("lime", kind="PNG")))
    server.hub["data/test.parquet"] = parquet([ROWS[0], other_image, row(2, reference_answer_by_gpt4o=None)])
    first = load_table()
    assert (first.id.kind, first.id.size, first.left_out) == (TableKind.OFFICIAL, 2, (2,))
    assert "case 2 is left out" in first.warnings[0]
    assert "tried again for the missing baselines (it answered HTTP 404)" in first.warnings[1]

    server.files[ORIGIN] = CONTENT
    assert (load_table(), len(starts(server))) == (first, 1)
    monkeypatch.setattr(sources, "_RETRY_SECONDS", 0)
    assert (load_table(text_only=True), len(starts(server))) == (first, 1)
    whole = load_table()
    assert (whole.id.kind, whole.id.size, whole.left_out, whole.warnings) == (TableKind.OFFICIAL, 3, (), ())
    # The same cases make the same requests, so nothing is paid for twice.
    assert whole.cases[:2] == first.cases
    monkeypatch.setenv("LEADERBOARD_OFFLINE", "1")
    assert load_table() == whole


def test_completing_the_hubs_copy_pays_for_the_missing_cases_alone(server, judge, monkeypatch):
    recoded = [one | {"image": b64(picture("lime", kind="PNG"))} for one in ROWS]
    server.hub["data/test.parquet"] = parquet([*recoded[:2], recoded[2] | {"reference_answer_by_gpt4o": None}])
    answers, options = {0: "One.", 1: "Two.", 2: "Three."}, {"judge": "gpt-6-luna", "prompts": "builtin"}
    first = leaderboard.score(answers, name="Model", **options)
    server.files[ORIGIN] = CONTENT
    monkeypatch.setattr(sources, "_RETRY_SECONDS", 0)
    again = leaderboard.check(answers, **options)
    assert (again.board, again.calls_to_make) == (first.board, 4)


def test_a_hub_copy_that_lacks_rows_is_not_official(server):
    server.hub["data/test.parquet"] = parquet(ROWS[:2])
    assert load_table().id.kind is TableKind.CUSTOM


@pytest.mark.skipif(not shutil.which("openssl"), reason="it takes openssl to make a certificate")
def test_a_certificate_failure_is_named_with_the_way_round_it(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    secure = Downloads()
    secure.socket, secure.files[ORIGIN] = context.wrap_socket(secure.socket, server_side=True), CONTENT
    monkeypatch.setattr(sources, "OFFICIAL_URL", secure.url.replace("http", "https") + ORIGIN)
    with secure:
        with pytest.raises(InputError, match=r"OpenCompass: its certificate could not.*SSL_CERT_FILE") as refusal:
            load_table()
        assert not re.search("--|_", refusal.value.for_page(public=True))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert load_table().id.kind is TableKind.OFFICIAL


@pytest.mark.parametrize(
    ("hub", "files", "cause"),
    [
        ({}, {}, "Hub: it answered HTTP 404"),
        ({"images.zip": b"PK"}, {}, "images.zip"),
        ({NAME: CONTENT}, {f"/storage/{NAME}": CONTENT[:-1]}, "Hub: its file does not have the known checksum"),
        ({}, {"/api/datasets/opencompass/Creation-MMBench/tree/main": b"<html>Sign in</html>"}, "no usable answer"),
    ],
)
def test_a_hub_that_fails_is_explained(server, hub, files, cause):
    server.hub, server.files = hub, files
    with pytest.raises(InputError, match=f"OpenCompass: it answered HTTP 404.*{cause}.*--dataset"):
        load_table()


def test_sources_out_of_reach_are_given_up_without_waiting(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: pytest.fail("It waited to try again."))
    with refusing() as url:
        monkeypatch.setattr(sources, "OFFICIAL_URL", url + ORIGIN)
        monkeypatch.setenv("HF_ENDPOINT", url)
        with pytest.raises(InputError, match=r"OpenCompass: no connection could .* Hub: no connection could"):
            load_table()


def test_silent_sources_are_given_up(server, monkeypatch):
    monkeypatch.setattr("leaderboard.downloads.TIMEOUT", 0.1)
    server.silent = True
    with pytest.raises(InputError, match=r"did not answer in time; .* Hub: it did not answer in time"):
        load_table()


def test_an_unusable_proxy_is_named(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "gopher://127.0.0.1")
    with pytest.raises(InputError, match="proxy"):
        load_table()


@pytest.mark.parametrize("switch", ["LEADERBOARD_OFFLINE", "HF_HUB_OFFLINE"])
def test_offline_asks_nobody(server, monkeypatch, switch):
    server.files[ORIGIN], server.hub[NAME] = CONTENT, CONTENT
    monkeypatch.setenv(switch, "1")
    with pytest.raises(InputError, match="downloads are switched off"):
        load_table()
    assert server.requests == []


def test_a_space_loads_the_table_as_it_starts(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SPACE_ID", "ada/board")
    monkeypatch.setenv("LEADERBOARD_CACHE", str(tmp_path / "cache"))
    server.files[ORIGIN] = CONTENT
    start_up()
    assert ("Sample data" in Site(public=True).settled("?tab=tasks"), len(starts(server))) == (False, 1)
