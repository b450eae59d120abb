"""The first response: a whole HTML document with the view in it, and the preview that a pasted link shows."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from leaderboard.charts.style import BLUE, GREEN, ORANGE
from leaderboard.files import digest
from leaderboard.web.page import NAME, STATIC, Page, render
from leaderboard.web.sharing import result_of
from leaderboard.web.site import View

IMAGE_SIZE = (1200, 630)
_DESCRIPTION = "Reward, win rate and visual factuality of multimodal models on Creation-MMBench, with intervals."
_INK, _SOFT, _LINE, _ACCENT, _CAUTION = "#1b2330", "#566173", "#e0e4ea", "#0067a3", "#9a4a00"
_LEFT, _RIGHT = 72, IMAGE_SIZE[0] - 72
_MOST_HIGHLIGHTS = 5
# Pillow's own font lacks these.
_PLAINER = str.maketrans({"−": "-", "–": "-", "’": "'", "“": '"', "”": '"', "≈": "~", "·": "-"})

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


def preview_of(view: View) -> Page:
    """What the page says of itself. A view of one run that says nothing gets that run's result."""
    page, runs = view.page, view.visit.opened
    if len(runs) == 1 and not (page.description or view.personal):
        result = result_of(view.visit.service, runs[0])
        return replace(page, description=result.sentence, highlights=page.highlights or result.highlights)
    return replace(page, description=page.description or _DESCRIPTION)


def preview_png(preview: Page) -> bytes:
    image = Image.new("RGB", IMAGE_SIZE, "white")
    pen = ImageDraw.Draw(image)
    for place, (colour, height) in enumerate([(ORANGE, 20), (BLUE, 34), (GREEN, 13)]):
        pen.rectangle((_LEFT + 14 * place, 76 - height, _LEFT + 14 * place + 10, 76), colour)
    _write(pen, NAME, (_LEFT + 54, 46), 28, _SOFT)
    _write(pen, preview.title, (_LEFT, 104), 52, _INK)
    highlights = preview.highlights[:_MOST_HIGHLIGHTS]
    for place, (label, figure) in enumerate(highlights):
        top = 192 + 60 * place
        pen.line((_LEFT, top, _RIGHT, top), _LINE, 2)
        (shown,) = _wrapped(figure, _font(36), (_RIGHT - _LEFT) / 2, 1)
        left = _RIGHT - _font(36).getlength(shown)
        _write(pen, shown, (left, top + 9), 36, _ACCENT)
        name, _, note = label.partition("\n")
        _write(pen, name, (_LEFT, top + (1 if note else 11)), 32, _INK, right=left - 24)
        _write(pen, note, (_LEFT, top + 37), 19, _CAUTION, right=left - 24)
    if highlights:
        _write(pen, preview.description, (_LEFT, 508), 23, _SOFT, lines=3)
    else:
        _write(pen, preview.description, (_LEFT, 210), 36, _SOFT, lines=7)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


@cache
def _font(size: int) -> Font:
    """DejaVu, where it is installed, has far more alphabets than Pillow's own font."""
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size * 0.92)
    except OSError:
        return ImageFont.load_default(size)


def _write(
    pen: ImageDraw.ImageDraw,
    text: str,
    at: tuple[float, float],
    size: int,
    colour: str,
    *,
    lines: int = 1,
    right: float = _RIGHT,
) -> None:
    for place, line in enumerate(_wrapped(text, _font(size), right - at[0] + 1, lines)):
        pen.text((at[0], at[1] + 1.35 * size * place), line, colour, _font(size))


def _wrapped(text: str, font: Font, width: float, most: int) -> list[str]:
    """At most so many lines. What does not fit ends in dots."""
    lines = [""]
    for word in text.translate(_PLAINER).split():
        longer = f"{lines[-1]} {word}".lstrip()
        if lines[-1] and len(lines) < most and font.getlength(longer) > width:
            lines.append(word)
        else:
            lines[-1] = longer
    return [_cut(line, font, width) for line in lines]


def _cut(line: str, font: Font, width: float) -> str:
    if font.getlength(line) <= width:
        return line
    while line and font.getlength(line + "...") > width:
        line = line[:-1]
    return line.rstrip() + "..."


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
