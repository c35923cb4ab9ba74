"""Draw the results pages' tables as figures: `python -m docs.charts`.

The tables are the source, so each number is written down once. A figure carries a digest of the
numbers that it was drawn from, by which a test knows whether it is stale.
"""

import hashlib
import math
import re
from pathlib import Path
from typing import NamedTuple

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator

DOCS = Path(__file__).resolve().parent
OURS, OTHERS = "#2563a8", "#8a949e"
MEAN_AND_DEVIATION = re.compile(r"([+-]?[\d.]+)(?: ± ([\d.]+))?")


class Chart(NamedTuple):
    """A panel for each of some columns of a table, with a dot for each row."""

    name: str
    page: str
    after: str  # the table is the first one after this text
    panels: dict[str, str]  # each column, and its panel's title
    ours: str  # a pattern: the rows to draw in colour
    rows: str = "."  # a pattern: the rows to draw at all
    transposed: bool = False

    @property
    def path(self) -> Path:
        return DOCS / "figures" / f"{self.name}.svg"


def _auc(*tables: str) -> dict[str, str]:
    return {table: f"{table}: AUC, higher is better" for table in tables}


def _rmse(column: str, table: str) -> dict[str, str]:
    return {column: f"{table}: RMSE, lower is better"}


PAPER_PANELS = _auc("adult", "criteo", "flights") | _rmse("seattle (RMSE)", "seattle")
STREAMS = (
    "flights",
    "seattle",
    "elec2",
    "bike_sharing",
    "texas_housing",
    "avocado_price",
    "walmart_sales",
    "grocery_discount",
    "gas_drift",
)
SLIDES_PANELS = _rmse("movielens: RMSE", "movielens") | {
    "redhat: AUC": "redhat: AUC, higher is better"
}
SWEEP_PANELS = {
    f"{table}: {variant}": f"{variant} on {table}: {score}"
    for table, score in {"movielens": "RMSE", "redhat": "AUC"}.items()
    for variant in ("cat_nt", "gbcent")
}
CHARTS = [
    Chart(
        "accuracy",
        "benchmarks.md",
        after="## Accuracy",
        panels=_auc("flights", "flights_shuffled", "asa", "criteo", "amazon", "adult", "redhat")
        | _rmse("movielens", "movielens")
        | _rmse("seattle", "seattle"),
        ours="gbdt|deepgbm|gbcent",
        transposed=True,
    ),
    Chart("deepgbm_offline", "deepgbm-results.md", "**Table 3**", PAPER_PANELS, "DeepGBM"),
    Chart("deepgbm_online", "deepgbm-results.md", "**Figures 4", PAPER_PANELS, "DeepGBM"),
    Chart(
        "deepgbm_streams",
        "deepgbm-results.md",
        after="## Online, at the defaults",
        panels={table: f"{table}: lower is better" for table in STREAMS},
        ours="DeepGBM",
        rows="^(?!error)",
        transposed=True,
    ),
    Chart("gbcent_models", "gbcent-results.md", "## The slides' exp", SLIDES_PANELS, "gbcent"),
    Chart("gbcent_settings", "gbcent-results.md", "**Tables 3 and 4**", SWEEP_PANELS, "."),
]


def table_of(chart: Chart) -> pd.DataFrame:
    """The cells that the chart shows, as text."""
    rest_of_page = (DOCS / chart.page).read_text("utf-8").split(chart.after, 1)[1]
    first_table = re.findall(r"(?:^\|.*\n)+", rest_of_page, re.MULTILINE)[0]
    header, _, *lines = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in first_table.splitlines()
    )
    table = pd.DataFrame(lines, columns=header).set_index(header[0])
    if chart.transposed:
        table = table.T
    return table.loc[table.index.str.contains(chart.rows), list(chart.panels)]


def digest_of(chart: Chart) -> str:
    cells = table_of(chart).to_csv(lineterminator="\n")
    return hashlib.sha256(cells.encode()).hexdigest()[:16]


def draw(chart: Chart) -> None:
    table = table_of(chart)
    n_lines = math.ceil(len(chart.panels) / 2)
    height = n_lines * (0.2 * len(table) + 0.9)
    figure = Figure(figsize=(7.6, height), layout=ConstrainedLayoutEngine(h_pad=0.1))
    for position, (column, title) in enumerate(chart.panels.items()):
        ax = figure.add_subplot(n_lines, 2, position + 1)
        _draw_panel(ax, table[column], chart)
        ax.set_title(title, fontsize=10)
        ax.tick_params(labelleft=position % 2 == 0, labelsize=9)

    metadata = {"Date": None, "Identifier": digest_of(chart)}
    with matplotlib.rc_context({"svg.hashsalt": chart.name}):
        figure.savefig(chart.path, metadata=metadata)


def _draw_panel(ax: Axes, cells: "pd.Series[str]", chart: Chart) -> None:
    for height, (label, cell) in enumerate(cells.items()):
        number = MEAN_AND_DEVIATION.match(cell)
        if number is not None:
            deviation = float(number[2]) if number[2] else None
            colour = OURS if re.search(chart.ours, str(label)) else OTHERS
            ax.errorbar(float(number[1]), height, xerr=deviation, fmt="o", color=colour)
    ax.set_yticks(range(len(cells)), cells.index)
    ax.set_ylim(len(cells) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.grid(color="0.92")
    ax.spines[["top", "right"]].set_visible(False)


if __name__ == "__main__":
    for one in CHARTS:
        draw(one)
