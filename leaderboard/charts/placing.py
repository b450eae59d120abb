"""Places a scatter's labels for a saved figure, where no script of the page can measure them."""

from dataclasses import dataclass

from leaderboard.charts.style import Spec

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
    """Give each label the first side of its point where it covers nothing. One with no such side is dropped."""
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
