"""A chart saved for print, with its caption: HTML as it is, and SVG, PNG or PDF through Kaleido."""

import copy
import html
import importlib.util
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from leaderboard.charts.style import Spec
from leaderboard.errors import InputError, LeaderboardError
from leaderboard.files import write_atomic

# In pixels, for the labels' font.
_LETTER, _HALF_HEIGHT, _HALF_POINT = 5.4, 6, 5
_PADDING = 0.12
_SIDES = {
    "top center": (0, 1),
    "bottom center": (0, -1),
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "top left": (-1, 1),
    "bottom left": (-1, -1),
}
FIGURE_KINDS = ("html", "svg", "png", "pdf")
_WIDTH = 720
_PAPER_WIDTH, _PAPER_TYPE = 520, 16
_PNG_SCALE = 3
_CAPTION_COLUMNS = 128
_CAPTION_LINE = 15
_AXIS_ROOM = 48
_INK, _LINE = "#1b2330", "#e0e4ea"


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    half_width: float = _HALF_POINT
    half_height: float = _HALF_POINT

    def touches(self, other: "Box") -> bool:
        near_x = abs(self.x - other.x) < self.half_width + other.half_width
        return near_x and abs(self.y - other.y) < self.half_height + other.half_height


def place_labels(spec: Spec, width: float, height: float) -> None:
    """Give each label the first side of its point where it covers nothing. One with no such side is dropped.

    In the page a script does this, but a saved figure has none.
    """
    traces = [trace for trace in spec["data"] if trace.get("mode") == "markers+text"]
    if not traces:
        return
    pixels = {}
    for axis, size in (("x", width), ("y", height)):
        values = [value for trace in traces for value in trace[axis]]
        padding = _PADDING * (max(values) - min(values)) or 1
        low, high = min(values) - padding, max(values) + padding
        spec["layout"][f"{axis}axis"]["range"] = [low, high]
        pixels[axis] = [size * (value - low) / (high - low) for value in values]
    taken = [Box(x, y) for x, y in zip(pixels["x"], pixels["y"], strict=True)]
    points = iter(taken.copy())
    for trace in traces:
        sides = [_take_side(next(points), text, taken, width) for text in trace["text"]]
        trace["text"] = [text if side else "" for text, side in zip(trace["text"], sides, strict=True)]
        trace["textposition"] = [side or "top center" for side in sides]


def _take_side(point: Box, text: str, taken: list[Box], width: float) -> str | None:
    half = _LETTER * len(text) / 2
    for side, (right, up) in _SIDES.items():
        x, y = point.x + right * (half + _HALF_POINT + 2), point.y + up * (_HALF_HEIGHT + _HALF_POINT + 1)
        box = Box(x, y, half, _HALF_HEIGHT)
        if half <= x <= width - half and not any(box.touches(other) for other in taken):
            taken.append(box)
            return side
    return None


def save_figure(figure: Spec, caption: str, path: Path) -> None:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FIGURE_KINDS:
        raise InputError(f"A figure’s format goes by its file name. End it in one of .{', .'.join(FIGURE_KINDS)}.")
    if kind != "html" and not importlib.util.find_spec("kaleido"):
        raise InputError(
            f"Writing {kind.upper()} needs Kaleido. Install the [figures] extra or run `pip install kaleido`, "
            "or name an .html file."
        )
    spec = for_print(figure, caption)
    if kind == "html":
        import plotly.io

        config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": "figure"}}
        write_atomic(path, plotly.io.to_html(spec, config=config, include_plotlyjs=True, validate=False))
    else:
        write_atomic(path, _image(spec, kind))


def for_print(figure: Spec, caption: str = "") -> Spec:
    """Dark on white, at a fixed width, with the caption below.

    One without a caption is for a column of a paper, so it is narrower and its type is larger.
    """
    spec = copy.deepcopy(figure)
    layout = spec["layout"]
    lines = textwrap.wrap(caption, _CAPTION_COLUMNS, break_on_hyphens=False)
    below = layout["margin"]["b"] + (0 if layout["xaxis"].get("side") == "top" else _AXIS_ROOM)
    room = below + _CAPTION_LINE * (len(lines) + 1)
    place_labels(spec, _WIDTH - 110, layout["height"] - 90)
    axis = {"gridcolor": _LINE, "zerolinecolor": _LINE, "linecolor": _LINE}
    layout["template"] = {
        "layout": {"font": {"color": _INK, "family": "Helvetica, Arial, sans-serif"}, "xaxis": axis, "yaxis": axis},
        "data": {"bar": [{"error_x": {"color": _INK}}]},
    }
    layout["height"] += room - layout["margin"]["b"]
    layout["margin"]["b"] = room
    layout |= {"width": _WIDTH, "paper_bgcolor": "white", "plot_bgcolor": "white"}
    if not caption:
        layout |= {"width": _PAPER_WIDTH, "font": {"size": _PAPER_TYPE}}
        layout["xaxis"]["title"]["standoff"] = 6
    # Only a title can be placed by the image's edges. It hangs from its first line.
    layout["title"] = {
        "text": "<br>".join(html.escape(line, quote=False) for line in lines),
        "font": {"size": 11},
        "x": 0.012,
        "y": _CAPTION_LINE * (len(lines) - 0.3) / layout["height"],
        "yanchor": "bottom",
    }
    return spec


def _image(spec: Spec, kind: str) -> bytes:
    import kaleido

    layout = spec["layout"]
    options = {"format": kind, "width": layout["width"], "height": layout["height"]}
    options["scale"] = _PNG_SCALE if kind == "png" else 1
    try:
        # MathJax would be fetched from the internet, and would read a name between dollar signs as a formula.
        return bytes(kaleido.calc_fig_sync(spec, opts=options, kopts={"mathjax": False}))
    except Exception as error:  # Kaleido's errors share no class.
        cause = re.split(r"\.\s|\n", str(error).strip())[0] or type(error).__name__
        raise LeaderboardError(
            f"Kaleido could not draw the figure ({cause}). It needs Chrome or Chromium: install one, for example with "
            "`kaleido_get_chrome`, or name an .html file."
        ) from error
