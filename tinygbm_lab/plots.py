"""Figures. They are drawn without pyplot, so they need no screen and leave the user's own figures alone."""

import pandas as pd
from matplotlib.figure import Figure


def online_figure(scores: pd.DataFrame, metric: str, title: str) -> Figure:
    """Scores by period, and beside them each model's lead over the first: periods differ far more than models do.

    Models named "<family>, <how>" share their family's colour, and those named "…, frozen" are dashed.
    """
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    families = list(dict.fromkeys(name.split(",")[0] for name in scores))
    periods = [str(period) for period in scores.index]
    for name in scores:
        style = {
            "color": f"C{families.index(name.split(',')[0])}",
            "linestyle": "--" if name.endswith("frozen") else "-",
        }
        left.plot(periods, scores[name], marker="o", label=name, **style)
        right.plot(periods, scores[name] - scores.iloc[:, 0], marker="o", **style)
    left.set_ylabel(metric)
    right.set_ylabel(f"{metric} minus that of {scores.columns[0]}")
    for axes in (left, right):
        axes.set_xlabel("period, scored before it is learnt")
        axes.grid(alpha=0.3)
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=min(len(scores.columns), 5), frameon=False, handlelength=3.5)
    return figure
