"""The operator's view, under My runs: boards, all runs, spending and backups. And anyone's view for deleting."""

import math
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import gradio as gr
from starlette.responses import Response, StreamingResponse

from leaderboard.boards.states import board_states
from leaderboard.creation.runs.records import RunInfo
from leaderboard.creation.runs.run import Run
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.jobs import CallOptions
from leaderboard.jobs.store import Label
from leaderboard.service import backups, deleting, operating
from leaderboard.service.identity import host_secret, stored_secret
from leaderboard.service.listings import visibilities
from leaderboard.service.moving import left_behind
from leaderboard.service.restoring import restore
from leaderboard.service.service import Service
from leaderboard.service.spending import spending
from leaderboard.service.staged import StagedCopy
from leaderboard.tables import MAX_UPLOAD_BYTES
from leaderboard.web import forms, roster
from leaderboard.web.board import board_names
from leaderboard.web.forms import PRIVATE, html, problem
from leaderboard.web.guard import signed_in
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Action, Fields, NotHere, Visit, address

_TITLE = "Operator’s tools"
_WHOSE = {"Made on this server": None, "Mine: trust its verdicts": True, "Another person’s: self-reported": False}
_ROWS = 100

Context = dict[str, object]


def view(visit: Visit) -> Page:
    section = visit.link.choice("show", _SECTIONS, "boards")
    if not visit.service.policy.is_operator(visit.user):
        return Page(_TITLE, render("admin/closed.html", visit=visit))
    _, read = _SECTIONS[section]
    context = read(visit)
    html = render(f"admin/{section}.html", visit=visit, section=section, sections=_SECTIONS, **context)
    poll = any(map(context.get, ("job", "quoting", "loading")))
    return Page(_TITLE, html, panel="restore" if section == "backup" else "", poll=poll)


def _boards(visit: Visit) -> Context:
    service, link = visit.service, visit.link
    job = service.queue.get(operating.MOVE_JOB)  # First, or a move that ends meanwhile would leave a stale page.
    known, states = service.boards(), board_states(service.store)
    movable = board_names({name: board for name, board in known.items() if board.runs})
    board = link.choice("board", movable, states.front if states.front in movable else next(iter(movable), ""))
    form: Context = {"movable": movable, "board": board, "judge": link.text("judge")}
    form |= {"unlisted": link.flag("unlisted"), "retry": link.flag("retry")}
    behind = {
        name: len(left_behind(service.store, known[name], closure.successor))
        for name, closure in states.closed.items()
        if closure.successor and name in known
    }
    unfinished = {(copy.note().old.board, copy.board): copy for copy in service.store.all(StagedCopy)}
    moves = {
        "job": job,
        "failure": service.queue.failures.get(operating.MOVE_JOB),
        "unfinished": unfinished.values(),
        "finished": next(reversed(list(states.moves.values())), None),
    }
    quote = _quote(visit, board) if board and form["judge"] and not job else {}
    return {"boards": known, "states": states, "behind": behind, **form, **moves, **quote}


def _quote(visit: Visit, board: str) -> Context:
    link, wanted = visit.link, CallOptions(retry_failed=visit.link.flag("retry"))
    try:
        quote = operating.quote_move(
            visit.service, visit.user, board, link.text("judge"), wanted, unlisted=link.flag("unlisted")
        )
        return {"move": quote.result()} if quote.done() else {"quoting": True}
    except LeaderboardError as error:
        return {"refusal": visit.explain(error)}


def _judge(visit: Visit) -> Context:
    service = visit.service
    judge = visit.link.choice("judge", service.judges(), service.joinable_judge())
    table, context = roster.table_or_why(visit, full_size=False)
    context |= {"judge": judge, "plan": None, "test": None, "job": None}
    try:
        if table:
            plan = operating.judge_test_plan(service, visit.user, judge, CallOptions())
            job = service.queue.get(plan.info.id)
            context |= {"plan": plan, "job": job, "test": service.store.intact(plan.work.folder)}
    except LeaderboardError as error:
        context["refusal"] = visit.explain(error)
    return context


def _runs(visit: Visit) -> Context:
    """Newest first, with those that do not open."""
    service, link = visit.service, visit.link
    runs = service.runs()
    seen = visibilities(runs, service.boards(), public=service.policy.public)
    rows = [(run.id, run.kind.word, run.info, run) for run in runs]
    others = [(one.id, one.kind.word, one.label, None) for one in service.store.folders() if one.id not in seen]
    words = link.text("search").casefold().split()

    def matches(name: str, kind: str, about: RunInfo | Label) -> bool:
        text = f"{name} {kind} {about.name} {about.owner} {seen.get(name, '')}".casefold()
        return all(word in text for word in words)

    found = [row for row in rows if matches(*row[:3])] + [row for row in others if matches(*row[:3])]
    pages = max(1, math.ceil(len(found) / _ROWS))
    at = link.number("part", 1, pages, 1)
    shown = found[(at - 1) * _ROWS : at * _ROWS]
    return {
        "rows": shown,
        "seen": seen,
        "at": at,
        "pages": pages,
        "problems": service.store.problems(Run),
        "signed": _signed(visit),
    }


def _spending(visit: Visit) -> Context:
    return {"report": spending(visit.service.store, visit.service.policy.daily_cap)}


def _backup(visit: Visit) -> Context:
    return {"signed": _signed(visit), "secret_words": backups.SECRET_WORDS, "largest": MAX_UPLOAD_BYTES >> 20}


def _signed(visit: Visit) -> bool:
    """A download writes nothing, so the secret that signs it has to be there before."""
    return bool(stored_secret(visit.service.store))


def download_backup(visit: Visit, kind: str) -> Response:
    store = visit.service.store
    visit.service.policy.check_operator(visit.user)
    wanted = visit.link.asked("id")
    folder = store.find(wanted)
    if kind != "zip" or (wanted and not folder):
        raise NotHere("There is no such backup. Use the links under Operator’s tools.")
    file = tempfile.TemporaryFile()  # noqa: SIM115  It is closed once it has been sent.
    backups.write_backup(store, file, [folder] if folder else None)
    headers = {
        "Content-Disposition": f'attachment; filename="{wanted or "leaderboard"}-{datetime.now(UTC):%Y-%m-%d}.zip"',
        "Content-Length": str(file.tell()),
        "Cache-Control": "no-store",
    }
    return StreamingResponse(_chunks(file), media_type="application/zip", headers=headers)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(1 << 20):
            yield chunk


def restore_panel(service: Service) -> None:
    with gr.Row():
        file = gr.File(label="A backup", height=150, elem_id="backup-file")
        with gr.Column(min_width=300):
            whose = gr.Radio(list(_WHOSE), value=next(iter(_WHOSE)), label="Whose backup it is")
            undelete = gr.Checkbox(label="Also bring back visitors’ runs that were deleted, unlisted")
            button = gr.Button("Restore", variant="primary")
    outcome = html()

    def run(path: str | None, whose: str, undelete: bool, request: gr.Request) -> str:
        try:
            service.policy.check_operator(signed_in(request.request))
            if not path:
                raise InputError("There is no file yet. Upload a backup.")
            result = restore(service.store, Path(path), mine=_WHOSE.get(whose), undelete=bool(undelete))
        except Exception as error:
            return problem(service, error)
        text = "\n".join([result.words, *result.notes, *result.failed])
        return render("notice.html", text=text, kind="warning" if result.failed else "info")

    button.click(run, [file, whose, undelete], outcome, **PRIVATE)


def delete_view(visit: Visit) -> Page:
    store = visit.service.store
    doomed = operating.deletable(visit.service, visit.user, visit.link.text("id"))
    rows = [(folder, deleting.opened(store, folder) if folder.job_type is Run else None) for folder in doomed]
    return Page(
        "Delete", render("admin/delete.html", visit=visit, rows=rows, notes=deleting.deletion_notes(store, doomed))
    )


def _delete(service: Service, user: str | None, fields: Fields) -> str:
    folder = service.store.find(fields["id"])
    own = not folder or folder.label.owner == user or not service.policy.public
    operating.delete(service, user, fields["id"], fields["shown"])
    return address(tab="runs") if own else address(tab="admin", show="runs")


def _move(service: Service, user: str | None, fields: Fields) -> str:
    wanted = forms.call_options(fields)
    quote = operating.quote_move(
        service, user, fields["board"], fields["judge"], wanted, unlisted=bool(fields["unlisted"])
    )
    operating.start_move(service, user, quote.result(), wanted, forms.shown(fields))
    return address(tab="admin")


def _test_judge(service: Service, user: str | None, fields: Fields) -> None:
    plan = operating.judge_test_plan(service, user, fields["judge"], forms.call_options(fields))
    service.start(user, plan, forms.shown(fields))


def _prepare_backup(service: Service, user: str | None, fields: Fields) -> None:
    service.policy.check_operator(user)
    host_secret(service.store)


# Each section's name, and what its template needs.
_SECTIONS = {
    "boards": ("Boards", _boards),
    "models": ("Add models", roster.offers),
    "judge": ("Test a judge", _judge),
    "runs": ("All runs", _runs),
    "spending": ("Spending", _spending),
    "backup": ("Backup", _backup),
}
ACTIONS: dict[str, Action] = {
    "test-judge": _test_judge,
    "delete": _delete,
    "move": _move,
    "cancel-move": lambda service, user, fields: operating.cancel_move(service, user),
    "discard-move": lambda service, user, fields: operating.discard_move(
        service, user, fields["old"], fields["new"], forms.shown(fields)
    ),
    "standing": lambda service, user, fields: operating.change_board(
        service, user, fields["board"], fields["standing"]
    ),
    "prepare-backup": _prepare_backup,
}
