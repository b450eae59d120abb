"""The operator's view, under My runs: boards, all runs, spending and backups. And anyone's view for deleting."""

import math
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import gradio as gr
from starlette.responses import Response, StreamingResponse

from leaderboard.errors import InputError, LeaderboardError
from leaderboard.hosting import operating
from leaderboard.hosting.desk import Desk
from leaderboard.hosting.identity import host_secret
from leaderboard.hosting.moving import left_behind
from leaderboard.hosting.restoring import restore
from leaderboard.hosting.spending import spending
from leaderboard.hosting.visibility import visibilities
from leaderboard.store import backups
from leaderboard.store.deleting import deletion_notes
from leaderboard.store.fronts import board_states
from leaderboard.store.holdings import RUN, Nameplate, holding_by_id, holdings, run_of
from leaderboard.store.records import RunInfo
from leaderboard.tables import MAX_UPLOAD_BYTES, whole_number
from leaderboard.web import panels
from leaderboard.web.actions import payment
from leaderboard.web.feature import Action, Feature, Fields
from leaderboard.web.guard import signed_in
from leaderboard.web.links import address
from leaderboard.web.page import Page, render
from leaderboard.web.visit import NotHere, Visit

_TITLE = "Operator’s tools"
_SECTIONS = {"boards": "Boards", "runs": "All runs", "spending": "Spending", "backup": "Backup"}
_WHOSE = {"Work it out": None, "Mine: trust its verdicts": True, "Another person’s: self-reported": False}
_ROWS = 100
_POLL_SECONDS = 1.0

Context = dict[str, object]


def view(visit: Visit) -> Page:
    section = visit.link.choice("show", _SECTIONS, "boards")
    if not operating.is_operator(visit.desk, visit.user):
        return Page(_TITLE, render("admin/closed.html", visit=visit))
    context = {"boards": _boards, "runs": _runs, "spending": _spending, "backup": _backup}[section](visit)
    html = render(f"admin/{section}.html", visit=visit, section=section, sections=_SECTIONS, **context)
    poll = _POLL_SECONDS if context.get("job") else None
    return Page(_TITLE, html, panel="restore" if section == "backup" else "", poll=poll)


def _boards(visit: Visit) -> Context:
    desk, link = visit.desk, visit.link
    known, states = desk.boards(), board_states(desk.store)
    job = desk.jobs.get(operating.MOVE_JOB)
    movable = {name: board.protocol.words for name, board in known.items() if board.runs}
    board = link.choice("board", movable, states.front if states.front in movable else next(iter(movable), ""))
    judge, unlisted = link.text("judge"), link.flag("unlisted")
    move, refusal = None, ""
    if board and judge and not job:
        try:
            move = operating.offered_move(desk, visit.user, board, judge, unlisted=unlisted)
        except LeaderboardError as error:
            refusal = error.for_page(desk.policy.public)
    behind = {
        name: len(left_behind(desk.store, known[name], closure.successor))
        for name, closure in states.closed.items()
        if closure.successor and name in known
    }
    form = {"movable": movable, "board": board, "judge": judge, "unlisted": unlisted, "move": move, "refusal": refusal}
    failure = desk.jobs.failures.get(operating.MOVE_JOB)
    return {"boards": known, "states": states, "behind": behind, "job": job, "failure": failure, **form}


def _runs(visit: Visit) -> Context:
    """Newest first, with those that do not open."""
    desk, link = visit.desk, visit.link
    scan = desk.store.scan()
    seen = visibilities(scan.runs, desk.boards(), public=desk.policy.public)
    rows = [(run.id, RUN.word, run.info, run) for run in scan.runs]
    others = [(one.id, one.kind.word, one.label, None) for one in holdings(desk.store) if one.id not in seen]
    words = link.text("search").casefold().split()

    def matches(name: str, kind: str, about: RunInfo | Nameplate) -> bool:
        text = f"{name} {kind} {about.name} {about.owner} {seen.get(name, '')}".casefold()
        return all(word in text for word in words)

    found = [row for row in rows if matches(*row[:3])] + [row for row in others if matches(*row[:3])]
    pages = max(1, math.ceil(len(found) / _ROWS))
    at = link.number("part", 1, pages, 1)
    shown = found[(at - 1) * _ROWS : at * _ROWS]
    return {"rows": shown, "seen": seen, "at": at, "pages": pages, "problems": scan.problems, "signed": _signed(visit)}


def _spending(visit: Visit) -> Context:
    return {"report": spending(visit.desk.store, visit.desk.policy.daily_cap)}


def _backup(visit: Visit) -> Context:
    return {"signed": _signed(visit), "secret_words": backups.SECRET_WORDS, "largest": MAX_UPLOAD_BYTES >> 20}


def _signed(visit: Visit) -> bool:
    """A download writes nothing, so the secret that signs it has to be there before."""
    return bool(backups.stored_secret(visit.desk.store))


def _download(visit: Visit, kind: str) -> Response:
    store = visit.desk.store
    operating.check_operator(visit.desk, visit.user)
    wanted = visit.link.asked("id")
    holding = holding_by_id(store, wanted)
    if kind != "zip" or (wanted and not holding):
        raise NotHere("There is no such backup. Use the links under Operator’s tools.")
    file = tempfile.TemporaryFile()  # noqa: SIM115  It is closed once it has been sent.
    backups.write_backup(store, file, [holding] if holding else None)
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


def _restore_panel(desk: Desk) -> None:
    with gr.Row():
        file = gr.File(label="A backup", height=150, elem_id="backup-file")
        with gr.Column(min_width=300):
            whose = gr.Radio(list(_WHOSE), value=next(iter(_WHOSE)), label="Whose backup it is")
            undelete = gr.Checkbox(label="Also bring back visitors’ runs that were deleted, unlisted")
            button = gr.Button("Restore", variant="primary")
    outcome = panels.html()

    def run(path: str | None, whose: str, undelete: bool, request: gr.Request) -> str:
        try:
            operating.check_operator(desk, signed_in(request.request))
            if not path:
                raise InputError("There is no file yet. Upload a backup.")
            result = restore(desk.store, Path(path), mine=_WHOSE.get(whose), undelete=bool(undelete))
        except Exception as error:
            return panels.problem(desk, error)
        text = "\n".join([result.words, *result.notes, *result.failed])
        return render("notice.html", text=text, kind="warning" if result.failed else "info")

    button.click(run, [file, whose, undelete], outcome, **panels.PRIVATE)


def delete_view(visit: Visit) -> Page:
    store = visit.desk.store
    doomed = operating.deletable(visit.desk, visit.user, visit.link.text("id"))
    rows = [(holding, run_of(store, holding)) for holding in doomed]
    return Page("Delete", render("admin/delete.html", visit=visit, rows=rows, notes=deletion_notes(store, doomed)))


def _delete(desk: Desk, user: str | None, fields: Fields) -> str:
    own = operating.deletable(desk, user, fields["id"])[0].label.owner == user or not desk.policy.public
    operating.delete(desk, user, fields["id"], fields["shown"])
    return address(tab="runs") if own else address(tab="admin", show="runs")


def _move(desk: Desk, user: str | None, fields: Fields) -> str:
    move = operating.offered_move(desk, user, fields["board"], fields["judge"], unlisted=bool(fields["unlisted"]))
    operating.start_move(desk, user, move, payment(fields), whole_number(fields["calls"]) or 0)
    return address(tab="admin")


def _prepare_backup(desk: Desk, user: str | None, fields: Fields) -> None:
    operating.check_operator(desk, user)
    host_secret(desk.store)


_ACTIONS: dict[str, Action] = {
    "delete": _delete,
    "move": _move,
    "cancel-move": lambda desk, user, fields: operating.cancel_move(desk, user),
    "standing": lambda desk, user, fields: operating.change_board(desk, user, fields["board"], fields["standing"]),
    "prepare-backup": _prepare_backup,
}
FEATURE = Feature(
    views={"admin": view, "delete": delete_view},
    actions=_ACTIONS,
    downloads={"backup": _download},
    panels={"restore": _restore_panel},
)
