"""Figures of importances, learning curves and online scores.

They are drawn without pyplot, so they need no screen and leave the user's own figures alone.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from tinygbm.tabular.storage.atomic import replacing

__all__ = ["curves_figure", "importance_figure", "online_figure"]

DPI = 120  # of the figures that the command saves
MOST_BARS = 30


def check_figure_path(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".pdf", ".svg") or not path.parent.is_dir():
        message = f"cannot write {path}: name a .png, .pdf or .svg file in a folder that exists"
        raise ValueError(message)


def save_figure(figure: Figure, path: Path) -> None:
    """A failure leaves any earlier file whole."""
    with replacing(path) as draft:
        figure.savefig(draft, dpi=DPI, format=path.suffix[1:].lower())


def importance_figure(values: "pd.Series[float]", title: str) -> Figure:
    """A bar for each of the first 30 values."""
    shown = values.iloc[:MOST_BARS]
    figure = Figure(figsize=(8, 1.2 + 0.28 * len(shown)), layout="constrained")
    axes = figure.subplots()
    labels = [_text(str(name)[:40]) for name in shown.index]
    axes.barh(range(len(shown)), shown, tick_label=labels)
    axes.invert_yaxis()
    figure.suptitle(_text(title))
    return figure


def curves_figure(
    curves: pd.DataFrame, metric: str, title: str, levels: Mapping[str, float] | None = None
) -> Figure:
    """Each network's validation score by epoch.

    `levels` are drawn as dashed lines, for models that have no epochs.
    """
    figure = Figure(figsize=(8, 4.4), layout="constrained")
    axes = figure.subplots()
    for name in curves:
        axes.plot(curves[name].dropna(), marker=".", label=_text(name))
    for name, level in (levels or {}).items():
        axes.axhline(level, color="black", linestyle="--", label=_text(name))
    axes.set(xlabel="epoch", ylabel=f"validation {metric}", title=_text(title))
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def online_figure(scores: pd.DataFrame, metric: str, title: str) -> Figure:
    """Scores by period, and beside them each model's lead over the first model.

    The second panel is there because periods differ far more than models do. Models named
    "<family>, <how>" share their family's colour, and those named "…, frozen" are dashed.
    """
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    families = list(dict.fromkeys(_family(name) for name in scores))
    periods = [_text(period) for period in scores.index]
    for name in scores:
        color = f"C{families.index(_family(name))}"  # C0, C1 and so on are Matplotlib's colours.
        linestyle = "--" if name.endswith("frozen") else "-"
        style = {"color": color, "linestyle": linestyle, "marker": "o"}
        lead = scores[name] - scores.iloc[:, 0]
        left.plot(periods, scores[name], label=_text(name), **style)
        right.plot(periods, lead, **style)
    left.set_ylabel(metric)
    right.set_ylabel(f"{metric} minus that of {_text(scores.columns[0])}")
    for axes in (left, right):
        axes.set_xlabel("period, scored before it is learnt")
        axes.grid(alpha=0.3)
    figure.suptitle(_text(title))
    n_columns = min(len(scores.columns), 4)
    figure.legend(loc="outside lower center", ncols=n_columns, frameon=False, handlelength=3.5)
    return figure


def _family(name: str) -> str:
    return name.split(",")[0]


def _text(label: object) -> str:
    """Matplotlib would read what stands between two $ as a formula."""
    return str(label).replace("$", r"\$")
