"""What each departure from the DeepGBM paper is worth: the error without it, over that with it.

These figures choose the defaults, so they leave the test rows alone: a sample of the training rows
is split again. To save time there is no refit, but in the one run that measures it.
"""

import argparse
from typing import Any
from unittest import mock

from benchmarks import real_tables as real
from benchmarks.accuracy import SUITES, Entry, error_metric, geometric_means, our_model, run
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from tinygbm.fit import GBDTFit, GBDTSettings, fit_gbdt
from tinygbm.tabular import Rows, Run

MAX_ROWS = 5_000
# For each run, the parameters that get the paper's values.
DEPARTURES = {
    "no made-up rows": ["made_up_rows"],
    "no ramps": ["n_ramps"],
    "no input dropout": ["input_dropout"],
    "no prior on ids": ["id_prior"],
    "no weight averaging": ["average_weights"],
    "numbers in CatNN too": ["catnn_bins"],
    "the paper's β and w₂": ["beta", "beta_decay", "beta_decay_epochs", "min_beta", "catnn_weight"],
    "the paper's rate and batch": ["learning_rate", "embedding_learning_rate", "batch_size"],
    "the paper's sizes": ["n_groups", "leaf_embedding_dim", "gbdt2nn_hidden", "catnn_hidden"],
    "the paper's teacher": ["teacher"],
}
OTHER_RUNS: dict[str, dict[str, Any]] = {
    "no distillation": {"beta": 0.0},
    "with the refit": {"refit": True},
}


class RememberedTeacher:
    """Stands in for `fit_gbdt`. Most runs on a table have one teacher, so it is grown once."""

    def __init__(self) -> None:
        self.fit: GBDTFit | None = None

    def __call__(self, train: Rows, valid: Rows, settings: GBDTSettings, run: Run) -> GBDTFit:
        self.fit = self.fit or fit_gbdt(train, valid, settings, run)
        return self.fit


def errors_on(table: Table, labels: list[str], seed: int) -> list[float]:
    """At the defaults, and then with each change."""
    published = our_model("deepgbm", table).paper("automl-1").get_params(deep=False)
    changes: list[dict[str, Any]] = [{}]
    for label in labels:
        as_published = {name: published[name] for name in DEPARTURES.get(label, [])}
        changes.append(OTHER_RUNS.get(label, as_published))

    errors = []
    remembered = RememberedTeacher()
    for changed in changes:
        model = our_model("deepgbm", table).set_params(refit=False, random_state=seed)
        model.set_params(**changed)
        has_own_teacher = "teacher" in changed or "refit" in changed
        with mock.patch("distill.fit.fit_gbdt", fit_gbdt if has_own_teacher else remembered):
            errors.append(run(Entry(model, table.X), table, error_metric(table)).score)
    return errors


def run_suite(suite: str, options: argparse.Namespace) -> None:
    labels = options.runs
    title = f"The {suite} suite: the error, as a multiple of that at the defaults"
    print_header(title, "table", *labels, "source")
    all_errors = []
    tables = real.wide_tables(options) if suite == "wide" else real.chosen_tables(options)
    for name, whole in tables:
        table = real.sample(real.for_tuning(whole), MAX_ROWS)
        errors = [errors_on(table, labels, seed) for seed in options.seeds]
        print_row([name, *geometric_means(errors, reference=0)[1:], real.SOURCES.get(name, "")])
        all_errors += errors
    print_row(["geometric mean", *geometric_means(all_errors, reference=0)[1:], ""])


def main() -> None:
    labels = [*DEPARTURES, *OTHER_RUNS]
    parser = real.table_parser(__doc__)
    parser.add_argument("--suite", choices=SUITES, help="without this, both run")
    parser.add_argument("--runs", nargs="+", choices=labels, default=labels)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = parser.parse_args()
    for suite in [options.suite] if options.suite else SUITES:
        run_suite(suite, options)


if __name__ == "__main__":
    main()
