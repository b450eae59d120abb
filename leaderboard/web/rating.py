"""The blind rating page, and the rules for who rates. Sides are worked out on the server and never leave it."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.responses import Response

from leaderboard.creation.audit.ratings import (
    Sheet,
    Sheets,
    begun_sheets,
    model_is_first,
    ratings_text,
    stored_ratings,
    study_cases,
)
from leaderboard.creation.cases import Case, same_text
from leaderboard.creation.runs.records import Source
from leaderboard.creation.runs.run import Run
from leaderboard.creation.table import SAMPLE, has_images, load_table
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.names import checked_name
from leaderboard.service.refusals import Refused, confirm
from leaderboard.service.service import Service
from leaderboard.web import forms
from leaderboard.web.downloads import attachment
from leaderboard.web.page import Page, render
from leaderboard.web.visit import Visit, address

# It marks a verified name, so that nobody who signs in inherits the sheet of a typed one.
_SIGNED_IN = "hf:"
# By key: the words, and the rating from A's side.
_CHOICES = {
    "1": ("A is much better", 2),
    "2": ("A is better", 1),
    "3": ("About the same", 0),
    "4": ("B is better", -1),
    "5": ("B is much better", -2),
}


@dataclass(frozen=True)
class Unfinished:
    """A half-done sheet, and the address at which its rater carries on."""

    rater: str
    run: str
    rated: int
    total: int
    address: str


def unfinished(visit: Visit) -> list[Unfinished]:
    """The visitor's. On one's own machine, that is everybody's who typed a name."""
    service, public = visit.service, visit.service.policy.public
    if public and not visit.user:
        return []
    found = []
    for run, sheet in begun_sheets(service.store, f"{_SIGNED_IN}{visit.user}" if public else None):
        if service.policy.may_see(visit.user, run) and public == sheet.rater.startswith(_SIGNED_IN):
            total = len(study_cases(run.results().cases))
            found.append(
                Unfinished(sheet.rater, run.id, len(sheet.ratings), total, _address(service, run, sheet.rater))
            )
    return found


def view(visit: Visit) -> Page:
    run, service, link = visit.run(), visit.service, visit.link
    indexes, sheets = study_cases(run.results().cases), Sheets(service.store, run)
    typed = "" if service.policy.public else link.text("rater")
    context = {"visit": visit, "run": run, "total": len(indexes)}
    try:
        rater = _rater(service, visit.user, typed) if typed or (service.policy.public and visit.user) else ""
    except InputError as error:
        link.notes.append(str(error))
        rater = ""
    if not rater or not indexes:
        link.asked("item")
        return _page("rate_start.html", **context)

    sheet = sheets.of(rater)
    if not (sheet or service.policy.owns(visit.user, run)):
        sheets.check_room()
    given = sheet.ratings if sheet else {}
    done = [index in given for index in indexes]
    context |= {
        "rater": rater,
        "done": done,
        "counted": sheet.counted if sheet else service.policy.owns(visit.user, run),
    }
    if all(done) and not link.asked("item"):
        return _page("rate_end.html", item=None, **context)
    item = link.number("item", 1, len(indexes), 1 if all(done) else done.index(False) + 1)
    link.keep("item", item)
    (entry,) = run.entries(indexes[item - 1])
    side = _side(service.secret, run, rater, entry.index)
    answers = (entry.answer, entry.case.baseline) if side == 1 else (entry.case.baseline, entry.answer)
    return _page(
        "rate_case.html",
        item=item,
        case=_illustrated(service, run, entry.case),
        answers=answers,
        choices={key: (words, side * rating == given.get(entry.index)) for key, (words, rating) in _CHOICES.items()},
        **context,
    )


def _page(template: str, **context: object) -> Page:
    """The rater's name stays out of the link, so that whoever is sent it rates under their own."""
    invitation = "Say which of two answers is better, without knowing whose each is."
    return Page("Rate the answers", render(template, **context), description=invitation, private=("rater",))


def _address(service: Service, run: Run, rater: str, item: str | None = None) -> str:
    return address(tab="rate", run=run.id, rater=None if service.policy.public else rater, item=item)


def rate(service: Service, user: str | None, fields: Mapping[str, str]) -> str:
    """Store a choice, and go on to the next case that has none."""
    rater, run = _rater(service, user, fields["rater"]), service.run(user, fields["run"])
    items = {str(item): index for item, index in enumerate(study_cases(run.results().cases), 1)}
    if fields["item"] not in items or fields["choice"] not in _CHOICES:
        raise InputError("That is not one of this page’s cases and choices. Reload the page.")
    index, sheets = items[fields["item"]], Sheets(service.store, run)
    rating = _side(service.secret, run, rater, index) * _CHOICES[fields["choice"]][1]
    given = sheets.rate(rater, index, rating, trusted=service.policy.owns(user, run)).ratings
    following = (item for item in list(items)[int(fields["item"]) :] if items[item] not in given)
    return _address(service, run, rater, next(following, None))


def decide(service: Service, user: str | None, fields: Mapping[str, str]) -> None:
    """The owner chooses whose ratings count."""
    sheets = Sheets(service.store, service.own(user, service.run(user, fields["run"])))

    def ask(sheet: Sheet) -> None:
        question = f"Delete all ratings by {sheet.rater} ({len(sheet.ratings)})? They cannot be brought back."
        confirm(question, forms.shown(fields))

    if fields["decision"] == "delete":
        sheets.delete(fields["rater"], ask)
    elif fields["decision"] in {"count", "leave-out"}:
        sheets.count(fields["rater"], fields["decision"] == "count")
    else:
        raise InputError("The decision must be count, leave-out or delete.")


def download(visit: Visit, kind: str) -> Response:
    """The ratings that count, or one rater's. Those that do not count are for their rater and the owner alone."""
    run, asked = visit.service.run(visit.user, visit.link.asked("run")), visit.link.asked("rater")
    if kind != "csv":
        raise InputError("Ratings download as csv.")
    sheets, name = Sheets(visit.service.store, run), f"ratings-{run.id}.csv"
    if not asked:
        return attachment(ratings_text(stored_ratings(sheets.all())[0]), name)
    sheet = sheets.of(asked)
    own = visit.user is not None and asked == _SIGNED_IN + visit.user
    if not sheet or not (sheet.counted or own or visit.service.policy.owns(visit.user, run)):
        raise InputError("This run has no such rater. Download the ratings under Check the judge.")
    return attachment(ratings_text({sheet.rater: sheet.ratings}), name)


def _rater(service: Service, user: str | None, claimed: str) -> str:
    if service.policy.public:
        rater = _SIGNED_IN + service.owner(user).name
        # Another rater's page has other sides, so a choice made on it would be stored the wrong way round.
        if claimed not in ("", rater):
            raise Refused("You can rate only as the user you are signed in as. Reload the page.")
        return rater
    rater = checked_name(claimed, "rater’s name")
    if rater.casefold().startswith(_SIGNED_IN):
        raise InputError(f"Names that start with “{_SIGNED_IN}” are for signed-in raters. Enter another.")
    return rater


def _side(secret: str, run: Run, rater: str, index: int) -> int:
    """1 if the model's answer is A, and -1 if it is B."""
    return 1 if model_is_first(secret, run, rater, index) else -1


def _illustrated(service: Service, run: Run, case: Case) -> Case | None:
    """The case with its images at hand. An imported run has none of its own, and a cache can be emptied."""
    if (case.images or run.info.source is Source.JUDGED) and has_images([case]):
        return case
    try:
        table = load_table(SAMPLE if run.info.protocol.is_sample else None)
    except LeaderboardError:
        return None
    same = (one for one in table.cases if one.index == case.index and same_text(one.question, case.question))
    return next((one for one in same if not case.images or one.images == case.images), None)
