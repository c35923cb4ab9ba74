"""The GBDT's error on later rows with one idea turned off, over that at the defaults."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks import real_tables as real
from benchmarks.accuracy import Entry, error_metric, our_model, run
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from tinygbm.tabular.order import MOVING, STEADY

# These have no parameter, so a constant is changed while the model is fitted.
CONSTANTS = {
    "no trend": ("tinygbm.tabular.trend.AGREEMENT", np.inf),
    "fresh statistics": ("tinygbm.categories.past.MOST_HIDDEN", 0.0),
    "time never hidden": ("tinygbm.departures.timeless.MARGIN", np.inf),
}
PARAMETERS: dict[str, dict[str, Any]] = {
    "steady features only": {"category_encoding": STEADY},
    "moving features only": {"category_encoding": MOVING[len(STEADY) :]},
    "not told the order": {"time": None, "validation": "random"},
}


def error(table: Table, change: AbstractContextManager[Any], **parameters: Any) -> float:
    model = our_model("gbdt", table).set_params(**parameters)
    with change:
        return run(Entry(model, table.X), table, error_metric(table)).score


def main() -> None:
    options = real.table_parser(__doc__).parse_args()
    print_header(__doc__, "table", *CONSTANTS, *PARAMETERS)
    all_ratios = []
    for name, table in real.later_tables(options):
        errors = [error(table, patch(*constant)) for constant in CONSTANTS.values()]
        errors += [error(table, nullcontext(), **changes) for changes in PARAMETERS.values()]
        all_ratios.append(np.array(errors) / error(table, nullcontext()))
        print_row([name, *[f"{ratio:.3f}" for ratio in all_ratios[-1]]])
    means = np.exp(np.log(all_ratios).mean(axis=0))
    print_row(["geometric mean", *[f"{mean:.3f}" for mean in means]])


if __name__ == "__main__":
    main()
