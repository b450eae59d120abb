"""Downloads of a run that nobody reads."""

import asyncio
import json

import httpx2
import pytest

from tests.pages import Site

STATED_LIMIT = 16


@pytest.fixture
def app():
    return Site()._http.app


def client_of(app):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://127.0.0.1")


def test_unread_downloads_are_limited_and_give_up_their_places(score, app, monkeypatch):
    address = f"/site/download/run.jsonl?run={score().json['run']}"
    monkeypatch.setattr("leaderboard.web.downloads.STALL_SECONDS", 3)

    async def visit():
        stalled = asyncio.Queue()

        async def behind_a_reader_that_never_reads(scope, receive, send):
            async def stall(message):
                await send(message)
                if message["type"] == "http.response.body":
                    stalled.put_nowait(message)
                    await asyncio.Event().wait()

            await app(scope, receive, stall)

        lazy, eager = client_of(behind_a_reader_that_never_reads), client_of(app)
        unread = [asyncio.create_task(lazy.get(address)) for _ in range(STATED_LIMIT)]
        for _ in unread:
            await stalled.get()
        refused, page = await eager.get(address), await eager.get("/site/view?tab=about")
        await asyncio.gather(*unread, return_exceptions=True)
        return refused, page, await eager.get(address)

    refused, page, later = asyncio.run(asyncio.wait_for(visit(), 60))
    assert (refused.status_code, refused.headers["retry-after"], page.status_code) == (503, "60", 200)
    assert [json.loads(line)["index"] for line in later.text.splitlines()] == list(range(12))
    assert int(later.headers["content-length"]) == len(later.content)


def test_a_damaged_run_is_refused_before_any_of_its_file_is_sent(score, app, home):
    run = score().json["run"]
    (home / "runs" / run / "cases.jsonl").write_text("{")
    response = asyncio.run(client_of(app).get(f"/site/download/run.csv?run={run}"))
    assert (response.status_code, "is damaged" in response.text) == (404, True)
