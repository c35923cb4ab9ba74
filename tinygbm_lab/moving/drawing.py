"""Small SVG drawings. Each fits a phone, and a wider screen shows several abreast."""

import base64
import html
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator

from tinygbm.runtime import Floats

WIDTH, HEIGHT = 340, 270
LEFT, RIGHT, TOP, BOTTOM = 52, 328, 44, 226  # the edges of a plot's area

INK, GREY, FAINT = "#1f2933", "#7b8794", "#cbd2d9"
BLUE, ORANGE, GREEN, RED = "#2563a8", "#c2610a", "#2a7d46", "#c0392b"


class Panel:
    """A drawing with a title. Places are in pixels, from the top left corner."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.shapes: list[str] = []
        self.text(WIDTH / 2, 16, title, bold=True)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        colour: str = INK,
        anchor: str = "middle",
        bold: bool = False,
    ) -> None:
        style = f'fill="{colour}" text-anchor="{anchor}" font-weight="{700 if bold else 400}"'
        self.shapes.append(f'<text x="{x:.0f}" y="{y:.0f}" {style}>{html.escape(words)}</text>')

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, edge: str = "none"
    ) -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        self.shapes.append(f'<rect {place} fill="{fill}" stroke="{edge}"/>')

    def stroke(self, xs: Any, ys: Any, colour: str, width: float = 2, dashed: bool = False) -> None:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
        dashes = ' stroke-dasharray="5 4"' if dashed else ""
        style = f'fill="none" stroke="{colour}" stroke-width="{width}"{dashes}'
        self.shapes.append(f'<polyline points="{points}" {style}/>')


class Plot(Panel):
    """A panel with axes. Its own methods take places in the units of the data."""

    def __init__(self, title: str, x_label: str, xs: Any, y_label: str, ys: Any) -> None:
        """The axes reach from the least to the greatest of `xs` and of `ys`."""
        super().__init__(title)
        self.x_range = (float(np.min(xs)), float(np.max(xs)))
        self.y_range = (float(np.min(ys)), float(np.max(ys)))

        self.stroke([LEFT, LEFT, RIGHT], [TOP, BOTTOM, BOTTOM], GREY, width=1)
        for tick in _ticks(*self.x_range):
            self.text(self.across(tick), BOTTOM + 17, number(tick, 6))
        for tick in _ticks(*self.y_range):
            self.text(LEFT - 5, self.down(tick) + 4, number(tick, 6), anchor="end")
        self.text((LEFT + RIGHT) / 2, BOTTOM + 36, x_label)
        self.text(4, TOP - 10, y_label, anchor="start")

    def across(self, x: Any) -> Any:
        return np.interp(x, self.x_range, (LEFT, RIGHT))

    def down(self, y: Any) -> Any:
        return np.interp(y, self.y_range, (BOTTOM, TOP))

    def line(self, xs: Any, ys: Any, colour: str, width: float = 2, dashed: bool = False) -> None:
        self.stroke(self.across(xs), self.down(ys), colour, width, dashed)

    def steps(self, xs: Floats, ys: Floats, colour: str, width: float = 2) -> None:
        """A line that is flat between jumps, as a tree's output is."""
        is_corner = np.ones(len(ys), bool)
        is_corner[1:-1] = (ys[1:-1] != ys[:-2]) | (ys[1:-1] != ys[2:])
        self.line(xs[is_corner], ys[is_corner], colour, width)

    def upright(self, x: float, colour: str = INK) -> None:
        self.line([x, x], self.y_range, colour, width=1.5, dashed=True)

    def dots(self, xs: Any, ys: Any, colour: str, size: float = 5) -> None:
        places = zip(self.across(xs), self.down(ys), strict=True)
        path = "".join(f"M{x:.0f} {y:.0f}h.1" for x, y in places)
        style = f'stroke="{colour}" stroke-width="{size}" stroke-linecap="round"'
        self.shapes.append(f'<path d="{path}" {style}/>')

    def heat(self, values: Floats, low: float, high: float) -> None:
        """Colour the area, from dark for `low` to bright. The first row is the lowest."""
        png = io.BytesIO()
        imsave(png, values, vmin=low, vmax=high, origin="lower", format="png")
        url = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        place = f'x="{LEFT}" y="{TOP}" width="{RIGHT - LEFT}" height="{BOTTOM - TOP}"'
        self.shapes.append(f'<image {place} preserveAspectRatio="none" href="{url}"/>')

    def key(self, colours: Mapping[str, str], top: float = TOP + 6) -> None:
        """Name the lines, each in its own colour."""
        for place, (name, colour) in enumerate(colours.items()):
            self.text(RIGHT, top + 16 * place, name, colour, anchor="end", bold=True)


def bars(title: str, values: Mapping[str, float], low: float, high: float, colour: str) -> Panel:
    """A level bar for each name, on a scale from `low` to `high`."""
    panel = Panel(title)
    spacing = (HEIGHT - 36) / len(values)
    for place, (name, value) in enumerate(values.items()):
        y = 36 + spacing * (place + 0.5)
        start, end = np.interp(sorted([0, value]), (low, high), (130, 280))
        panel.text(122, y + 4, name, anchor="end")
        panel.box(start, y - 9, max(end - start, 1), 18, colour)
        panel.text(RIGHT, y + 4, f"{value:.2f}".replace("-", "−"), anchor="end")
    return panel


def number(value: float, digits: int = 3) -> str:
    """With a real minus sign, and never a negative zero."""
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def _ticks(low: float, high: float) -> list[float]:
    ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [tick for tick in np.round(ticks, 9) if low <= tick <= high]
