"""The experiments of the GB-CENT slides.

They are the nine models, the sweeps of Table 3, and the tree acceptance of Table 4.
The last two are run with the whole model, and with its trees alone.
"""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks import real_tables as real
from benchmarks.printing import print_frame
from benchmarks.real_tables import Sides, Table
from gbcent.published import SLIDES
from tinygbm_lab.experiments import Batch, compare, measure
from tinygbm_lab.models import make_model

MAX_ROWS = 200_000
BASELINES = ["gbdt_oh", "gbdt_ce", "svdfeature_s", "svdfeature_d", "fm_s", "fm_d"]
NEED_SIDES = ["gbdt_ce", "svdfeature_s", "svdfeature_d"]
SWEEPS: dict[str, list[int | None]] = {
    "min_tree_support": [10, 50, 100, 200, 300, 400],
    "max_tree_depth": [2, 3, 5, 8, 10, 15],
    "min_tree_gain": [None, 0, 1, 3, 5, 8],
}


def is_about_trees(parameter: str) -> bool:
    return "tree" in parameter or parameter in ("min_node_split", "min_child_samples", "reg_lambda")


TREE_RULES = {key: value for key, value in SLIDES.items() if is_about_trees(key)}


def split(table: Table, seed: int) -> tuple[Batch, Batch]:
    """The training rows and the test rows, which are a random tenth.

    Each model holds out a ninth of the training rows, and does not refit. That makes 80% to learn
    from, 10% to validate and 10% to test.
    """
    shuffled = np.random.default_rng(seed).permutation(len(table.y))
    n_test = len(table.y) // 10
    test_rows = shuffled[:n_test]
    train_rows = shuffled[n_test:]
    train = (table.X.iloc[train_rows], table.y[train_rows])
    test = (table.X.iloc[test_rows], table.y[test_rows])
    return train, test


def sides(model: str, table: Table) -> Sides:
    """On a table that has no sides of its own, only the models that need sides get some."""
    if "movieId" in table.X:
        return real.MOVIELENS_SIDES
    if model not in NEED_SIDES:
        return Sides()
    item = "activity_category" if "activity_category" in table.X else "dest"
    categories = table.X.select_dtypes(exclude="number")
    return Sides(user=[column for column in categories if column != item], item=[item])


def contestant(model: str, table: Table, **settings: Any) -> Any:
    settings = {"validation_fraction": 1 / 9, "refit": False, "verbose": False} | settings
    return make_model(model, real.is_binary(table), **sides(model, table), **settings)


def contestants(table: Table) -> dict[str, Any]:
    entries = {model: contestant(model, table) for model in BASELINES}
    entries["cat_e"] = contestant("cat_e", table)
    entries["cat_nt"] = contestant("cat_nt", table, **TREE_RULES)
    entries["gbcent"] = contestant("gbcent", table, **TREE_RULES)
    entries["gbcent, paper()"] = contestant("gbcent", table, **SLIDES)
    entries["gbcent, our trees"] = contestant("gbcent", table)
    return entries


def compare_models(name: str, table: Table, n_splits: int) -> None:
    entries = contestants(table)
    train, test = split(real.sample(table, 1000), seed=0)
    compare(entries, train, test, [0])  # only to compile

    runs = []
    for seed in range(n_splits):
        train, test = split(table, seed)
        runs.append(compare(entries, train, test, [seed]).runs)

    metric = real.metric(table)
    by_model = pd.concat(runs).groupby("model", sort=False)
    summary = by_model[metric].agg(["mean", "std"])
    summary["seconds"] = by_model["seconds"].mean().map("{:.1f}".format)
    print_frame(f"Test {metric} on {real.with_source(name)}", summary)


def sweep(name: str, table: Table, n_splits: int, parameter: str, variant: str) -> None:
    metric = real.metric(table)
    rows = {}
    for value in SWEEPS[parameter]:
        settings = TREE_RULES | {parameter: value}
        scores = []
        trees_kept = []
        for seed in range(n_splits):
            train, test = split(table, seed)
            model = contestant(variant, table, **settings, random_state=seed)
            model.fit(*train)
            scores.append(measure(model, test)[metric])
            trees_kept.append(model.trees_per_column_.sum())
        rows[str(value)] = {metric: np.mean(scores), "trees kept": f"{np.mean(trees_kept):,.0f}"}
    frame = pd.DataFrame.from_dict(rows, orient="index")
    print_frame(f"{variant} on {name}", frame.rename_axis(parameter))


def main() -> None:
    parser = real.table_parser(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--sweeps-only", action="store_true", help="skip the nine models")
    options = parser.parse_args()
    usual = ["movielens", "redhat"] if options.folder else ["flights_shuffled"]
    for name, whole in real.chosen_tables(options, usual):
        table = real.sample(whole, MAX_ROWS)
        if not options.sweeps_only:
            compare_models(name, table, options.splits)
        for variant in ("gbcent", "cat_nt"):
            for parameter in SWEEPS:
                sweep(name, table, options.splits, parameter, variant)


if __name__ == "__main__":
    main()
