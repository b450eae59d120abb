"""What a view returns, and the templates that views are written in. Templates escape all that they are given."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from leaderboard import settings
from leaderboard.boards.rows import run_row
from leaderboard.creation.cases import CATEGORY_NAMES, category_name, task_name
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES
from leaderboard.creation.modes import MODE_NAMES, input_words
from leaderboard.creation.published import published_model
from leaderboard.jobs import dollars
from leaderboard.jobs.payer import usual_server
from leaderboard.text import formatted
from leaderboard.web.links import address
from leaderboard.web.markdown import markdown
from leaderboard.web.terms import TERMS, UNRANKED

NAME = "Creativity Leaderboard"
STATIC = Path(__file__).parent / "static"


@dataclass(frozen=True)
class Page:
    title: str
    html: Markup
    panel: str = ""
    """The Gradio components to show below."""
    poll: bool = False
    """Whether the browser keeps asking for the view again."""
    description: str = ""
    """A sentence or two for a pasted link's preview."""
    highlights: Sequence[tuple[str, str]] = ()
    """Up to five labels with their figures, for the preview's image. A label's second line is set small."""
    private: Sequence[str] = ()
    """Parts of the link that stay in the visitor's tab: the address bar and Copy link leave them out."""
    indexed: bool = True
    """Whether search engines may list it. A view of an unlisted run never is."""


def _figure_json(figure: object) -> str:
    return json.dumps(figure, separators=(",", ":"), allow_nan=False)


def _without_flags(text: str) -> str:
    """A stored sentence names a control and then its flag, as in "Raise the output limit (--max-tokens)"."""
    return text if isinstance(text, Markup) else re.sub(r" \(--[a-z-]+( [A-Z]+)?\)", "", str(text))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number=formatted, markdown=markdown, figure_json=_figure_json, without_flags=_without_flags
    )
    environment.filters.update(dollars=dollars, category=category_name, task=task_name)
    environment.globals.update(
        address=address,
        input_words=input_words,
        on_space=settings.on_space,
        published_model=published_model,
        run_row=run_row,
        usual_server=usual_server,
        TERMS=TERMS,
        UNRANKED=UNRANKED,
        CATEGORIES=CATEGORY_NAMES,
        METRICS=METRIC_NAMES,
        MODES=MODE_NAMES,
        VERDICTS=VERDICT_NAMES,
    )
    return environment


def render(template: str, /, **context: object) -> Markup:
    return Markup(_environment().get_template(template).render(context))
