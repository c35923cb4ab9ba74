"""A figure with sliders: as a still, and as HTML with all its frames."""

import html
import itertools
import json
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tinygbm_lab.moving.drawing import HEIGHT, WIDTH, Panel

SVG = 'xmlns="http://www.w3.org/2000/svg" font-family="Helvetica, Arial, sans-serif" font-size="13"'
LINE_HEIGHT = 18


class Slider(NamedTuple):
    name: str
    values: Sequence[Any]
    start: int  # the place of the value at which it stands at first

    def label(self, place: int) -> str:
        value = self.values[place]
        return f"{value:g}" if isinstance(value, float) else str(value)


class Frame(NamedTuple):
    panels: list[Panel]
    caption: str  # says in words what the panels show


@dataclass
class MovingFigure:
    """`draw` takes a value of each slider, and gives the frame for those."""

    sliders: list[Slider]
    draw: Callable[..., Frame]

    def first_frame(self) -> Frame:
        return self.draw(*(slider.values[slider.start] for slider in self.sliders))

    def show(self) -> None:
        """Show it in a notebook. Elsewhere, print what its first frame says."""
        if "ipykernel" in sys.modules:
            sys.modules["IPython.display"].display(self)
        else:
            print(self.first_frame().caption.replace("−", "-"))

    def _repr_svg_(self) -> str:
        """What a notebook asks for."""
        return self.still()

    def still(self) -> str:
        """The first frame and its caption, as SVG."""
        frame = self.first_frame()
        width = WIDTH * len(frame.panels)
        settings = ", ".join(f"{s.name} = {s.label(s.start)}" for s in self.sliders)
        words = f"{frame.caption} (A still, at {settings}. On the manual's site it has sliders.)"
        lines = textwrap.wrap(words, width // 7)
        height = HEIGHT + LINE_HEIGHT * (len(lines) + 1)

        parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
        for place, panel in enumerate(frame.panels):
            parts.append(f'<g transform="translate({WIDTH * place})">{"".join(panel.shapes)}</g>')
        for place, line in enumerate(lines, start=1):
            parts.append(
                f'<text x="8" y="{HEIGHT + LINE_HEIGHT * place}">{html.escape(line)}</text>'
            )
        size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        return f"<svg {SVG} {size}>{''.join(parts)}</svg>"

    def as_html(self) -> str:
        """The first frame, the sliders, and the data from which a script draws the rest."""
        frame = self.first_frame()
        panels = "".join(
            f'<svg {SVG} viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
            f'aria-label="{html.escape(panel.title)}">{"".join(panel.shapes)}</svg>'
            for panel in frame.panels
        )
        sliders = "".join(
            f"<label><span>{html.escape(slider.name)}</span>"
            f'<input type="range" min="0" max="{len(slider.values) - 1}" value="{slider.start}">'
            f"<b>{html.escape(slider.label(slider.start))}</b></label>"
            for slider in self.sliders
        )
        data = json.dumps(self.all_frames(), separators=(",", ":")).replace("<", "\\u003c")
        return (
            f'<figure class="moving"><div class="sliders">{sliders}</div>'
            f'<div class="panels">{panels}</div>'
            f'<figcaption aria-live="polite">{html.escape(frame.caption)}</figcaption>'
            f'<script type="application/json">{data}</script></figure>'
        )

    def all_frames(self) -> dict[str, Any]:
        """Most shapes recur, so each is listed once, and a frame has their places in that list.

        From one frame to the next, the last slider changes first.
        """
        places: dict[str, int] = {}
        frames = []
        for values in itertools.product(*(slider.values for slider in self.sliders)):
            frame = self.draw(*values)
            panels = [
                [places.setdefault(shape, len(places)) for shape in panel.shapes]
                for panel in frame.panels
            ]
            frames.append({"panels": panels, "caption": frame.caption})
        labels = [[s.label(place) for place in range(len(s.values))] for s in self.sliders]
        return {"labels": labels, "shapes": list(places), "frames": frames}
