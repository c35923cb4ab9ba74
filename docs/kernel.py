"""Runs inside the kernel that executes a lesson for the site, and decides how figures are shown.

A plot is drawn twice: as the lesson made it, and once more for a phone, with its panels one below
the other. Its alt text is the comment in its cell that begins "Plot:".
"""

import base64
import html
import io
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tinygbm_lab.lessons import description_in
from tinygbm_lab.moving import MovingFigure

STACKED = '<small class="stacked">On this screen, the left panel is on top.</small>'
PHONE_INCHES = 3.9
PANEL_INCHES = 2.7  # the height of each panel on a phone


def show_for_the_site() -> None:
    from IPython import get_ipython
    from IPython.display import HTML, display

    shell = get_ipython()
    cells: list[str] = []
    shell.events.register("pre_run_cell", lambda cell: cells.append(cell.raw_cell))
    shown_by = shell.display_formatter.ipython_display_formatter
    shown_by.for_type(Figure, lambda plot: display(HTML(as_html(plot, description_in(cells[-1])))))
    shown_by.for_type(MovingFigure, lambda figure: display(HTML(figure.as_html())))


def as_html(plot: Figure, description: str) -> str:
    width = round(100 * plot.get_figwidth())
    wide = _as_url(plot, dpi=150)
    is_abreast = len({ax.get_position().x0 for ax in _panels(plot)}) > 1
    lay_out_for_a_phone(plot)
    narrow = _as_url(plot, dpi=190)
    return (
        f'<picture><source media="screen and (max-width: 600px)" srcset="{narrow}">'
        f'<img src="{wide}" width="{width}" alt="{html.escape(description)}"></picture>'
        + (STACKED if is_abreast else "")
    )


def lay_out_for_a_phone(plot: Figure) -> None:
    panels = _panels(plot)
    rows = plot.add_gridspec(len(panels))
    y_label = panels[0].get_ylabel()
    for place, ax in enumerate(panels):
        ax.set_subplotspec(rows[place])
        if ax.get_shared_y_axes().joined(ax, panels[0]):  # it can no longer read its neighbour's
            ax.tick_params(labelleft=True)
            ax.set_ylabel(y_label)

    height = PANEL_INCHES * len(panels) + 0.4
    for legend in plot.legends:  # from beside the panels to below them
        outside: Any = "outside lower center"
        legend.set_loc(outside)
        height += 0.22 * len(legend.get_texts())
    plot.set_size_inches(PHONE_INCHES, height)
    plot.set_layout_engine("constrained")


def _panels(plot: Figure) -> list[Axes]:
    return [ax for ax in plot.axes if ax.get_label() != "<colorbar>"]


def _as_url(plot: Figure, dpi: int) -> str:
    png = io.BytesIO()
    plot.savefig(png, format="png", dpi=dpi, bbox_inches="tight")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
