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
from leaderboard.creation.cases import CATEGORY_NAMES, MODE_NAMES, category_name, input_words, task_name
from leaderboard.creation.metrics import METRIC_NAMES, VERDICT_NAMES
from leaderboard.creation.published import published_model
from leaderboard.jobs import dollars
from leaderboard.jobs.payer import usual_server
from leaderboard.text import formatted
from leaderboard.web.markdown import markdown
from leaderboard.web.visit import address

TERMS = {
    "reward": "How much the judge preferred this model to the GPT-4o-1120 baseline: 50 times the mean verdict, "
    "from −100 (always much worse) to +100 (always much better). The baseline is at 0.",
    "controlled_reward": "The Reward if every answer had been as long as the baseline’s. Ranks do not go by it.",
    "win_rate": "The share of verdicts in which this model beat the baseline. Ties are not wins.",
    "vfs": "Visual Factuality Score: how true the answers are to the images, from 0 to 10, as marked by the judge.",
    "rank": "Its place on the whole board, whatever the filters hide. Small numbers show the possible ranks.",
    "oc_score": "The model’s average on the OpenVLM leaderboard of general benchmarks, as the paper gives it.",
    "tokens": "Mean tokens in an answer to these cases. The paper used GPT-4o’s tokenizer; ≈ marks our estimate.",
    "board": "Scores compare only within a board, where all runs have the same cases and are judged the same way.",
    "orders": "Each case is judged twice, with the answers swapped, because judges favour a position.",
    "flagged": "Some answers address the judge or copy the baseline.",
    "judge’s own family": "Going by its name, the model is of the judge’s family. A judge may favour its own kind.",
    "failed": "A reply that could not be read, was refused or was cut off, twice. It is left out of the scores.",
}

UNRANKED = {
    "self-reported": "Imported from files. The judging was not done here, so it takes no rank.",
    "incomplete": "Some calls have no reply yet, so the figures may move and it takes no rank.",
    "replicate": "A further sample or judging of another run. It measures noise, and is never on a board.",
    "partial": "It covers only some of the cases, so it takes no rank.",
    "too many failed calls": "Fewer than 98% of the judge’s replies could be read, so it takes no rank.",
    "too many error messages": "Over 2% of its answers are error messages, so the figures are not the model’s.",
    "another judge answered": "Replies came from several models, or from another than the board’s judge, so no rank.",
    "awaiting review": "Some answers were flagged. It takes a rank once an admin has approved it.",
}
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
