"""All that the page has: its views, the actions of their forms, its downloads and its Gradio panels."""

from collections.abc import Callable

from leaderboard.service.service import Service
from leaderboard.web import (
    actions,
    admin,
    audit,
    board,
    compare,
    correlate,
    crebench,
    downloads,
    explain,
    model,
    my_runs,
    pick,
    rating,
    report,
    roster,
    run,
    sharing,
    submit,
    tasks,
)
from leaderboard.web.crebench import downloads as crebench_downloads
from leaderboard.web.crebench import models as crebench_models
from leaderboard.web.page import Page
from leaderboard.web.visit import Action, Download, Visit

# By a link's `tab`.
VIEWS: dict[str, Callable[[Visit], Page]] = {
    "leaderboard": board.view,
    "correlate": correlate.view,
    "model": model.view,
    "about": model.about,
    "tasks": tasks.view,
    "submit": submit.view,
    "choose": roster.choose_view,
    "roster": roster.roster_view,
    "run": run.view,
    "runs": my_runs.view,
    "explain": explain.view,
    "reasons": explain.reasons_view,
    "audit": audit.view,
    "rate": rating.view,
    "compare": compare.view,
    "report": report.view,
    "pick": pick.view,
    "admin": admin.view,
    "delete": admin.delete_view,
    "crebench": crebench.view,
}
# By a form's `data-action`.
ACTIONS: dict[str, Action] = {
    **actions.ACTIONS,
    **admin.ACTIONS,
    "load-table": tasks.load_the_table,
    "roster": roster.start,
    "resume-roster": roster.resume,
    "reasons": explain.start_tagging,
    "rate": rating.rate,
    "rater": rating.decide,
    "score-winner": pick.score_winner,
    "label": crebench_models.start_labelling,
}
# By a file name's stem.
DOWNLOADS: dict[str, Download] = {
    **report.DOWNLOADS,
    **crebench_downloads.BY_NAME,
    "board": downloads.of_board,
    "run": downloads.of_run,
    "questions": downloads.questions,
    "showcase": tasks.showcase,
    "ratings": rating.download,
    "badge": sharing.badge,
    "eval-results": sharing.hub_file,
    "backup": admin.download_backup,
}
# Each builds the Gradio components that show below a `Page` that names it.
PANELS: dict[str, Callable[[Service], object]] = {
    "correlate": correlate.build,
    "submit": submit.SubmitPanel,
    "restore": admin.restore_panel,
    "crebench": crebench_models.upload_panel,
}
