"""The first response: a whole HTML document with the view in it, so that nothing waits for a script."""

from collections.abc import Mapping, Sequence
from functools import cache

from leaderboard.files import digest
from leaderboard.web.page import NAME, STATIC, render
from leaderboard.web.previews import IMAGE_SIZE, preview_of
from leaderboard.web.site import View


@cache
def static_files() -> dict[str, str]:
    """The styles and scripts, page.css and page.js first, each with a query that changes when the file does."""
    files = sorted(STATIC.iterdir(), key=lambda file: (file.stem != "page", file.name))
    return {file.name: digest(file.read_text("utf-8"), length=8) for file in files if file.suffix in {".css", ".js"}}


def document(view: View, files: Sequence[str], *, assets: str, gradio: Mapping[str, str] | None = None) -> str:
    """`files` are in the folder `assets`. Without `gradio`, the addresses of its scripts, it is the export's."""
    preview = preview_of(view)
    return render(
        "document.html",
        name=NAME,
        view=view.as_json(),
        description=preview.description,
        indexed=view.indexed,
        origin=view.visit.origin,
        shared=view.visit.link.to(**dict.fromkeys(view.page.private)),
        image_size=IMAGE_SIZE,
        assets=assets,
        styles=[file for file in files if ".css" in file],
        scripts=[file for file in files if ".js" in file],
        gradio=gradio,
    )
