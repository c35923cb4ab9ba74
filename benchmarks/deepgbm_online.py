"""Our models at their defaults, frozen and updated, beside LightGBM and River.

Each later period is scored before it is learnt. The first figure is the mean log loss or RMSE of a
LightGBM that is fitted afresh before each period, on all earlier rows. The others are shares of it.
A batch that one of our models refuses ends the run.
"""

import copy
from typing import Any

import numpy as np

from benchmarks import real_tables as real
from benchmarks.accuracy import error_metric, lightgbm_entries, our_model
from benchmarks.online_peers import RiverLinear
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from distill import LeafRefit
from tinygbm_lab.experiments import measure, score_periods

# DeepGBM's updates with one of our departures turned off.
WITHOUT: dict[str, dict[str, Any]] = {
    "update_statistics=False": {"update_statistics": False},
    "update_share=1": {"update_share": 1.0},
    "average_weights=False": {"average_weights": False},
}
COLUMNS = [
    "LightGBM, retrained",
    "LightGBM, latest period",
    "River, linear",
    "GBDT, frozen",
    "GBDT, leaves refitted",
    "GBDT, updated",
    "DeepGBM, frozen",
    "DeepGBM, updated",
    *WITHOUT,
]


def lightgbm_error(table: Table, n_periods: float) -> float:
    """Before each period, it is fitted on this many of those before. It gets native categories."""
    periods = real.period_of_each_row(table)
    model, X = lightgbm_entries(table)[0]
    errors = []
    for period in np.unique(periods)[1:]:
        is_learnt = (periods < period) & (periods >= period - n_periods)
        is_current = periods == period
        if real.has_classes(table) and not np.isin(table.y[is_current], table.y[is_learnt]).all():
            return np.nan  # it would give a class no chance at all
        model.fit(X[is_learnt], table.y[is_learnt])
        errors.append(measure(model, (X[is_current], table.y[is_current]))[error_metric(table)])
    return float(np.mean(errors))


def online_errors(table: Table) -> list[float]:
    later = real.periods(table)
    first = later.pop(0)

    def error(model: Any, learn: bool = True) -> float:
        return float(score_periods(model, later, learn)[error_metric(table)].mean())

    river = RiverLinear(np.unique(table.y) if real.has_classes(table) else None)
    errors = [error(river.partial_fit(*first))]

    deepgbm = our_model("deepgbm", table).fit(*first)
    gbdt = our_model("gbdt", table).fit(*first)
    errors += [error(gbdt, learn=False), error(LeafRefit(gbdt)), error(gbdt)]
    errors.append(error(deepgbm, learn=False))
    for changes in [{}, *WITHOUT.values()]:
        errors.append(error(copy.deepcopy(deepgbm).set_params(**changes)))
    return errors


def main() -> None:
    options = real.table_parser(__doc__).parse_args()
    print_header("The mean error over the later periods", "stream", *COLUMNS, "source")
    for name, table in real.streams(options):
        retrained = lightgbm_error(table, n_periods=np.inf)
        others = [lightgbm_error(table, n_periods=1), *online_errors(table)]
        shares = [f"{error / retrained:.3f}" for error in others]
        print_row([name, f"{retrained:.4g}", *shares, real.SOURCES.get(name, "")])


if __name__ == "__main__":
    main()
