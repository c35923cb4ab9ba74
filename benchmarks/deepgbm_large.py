"""The DeepGBM paper's Table 3 and Figure 5 on large tables, with its settings and with ours.

Offline, the last tenth of the rows tests. Online, a model is fitted on the first half, and each
later twentieth is scored before it is learnt. There is one seed. It takes hours, so each line is
printed when it is known, and the options pick some of them.
"""

import warnings
from typing import Any

from benchmarks import real_tables as real
from benchmarks.deepgbm_paper import BASELINES, VARIANTS
from benchmarks.printing import print_header, print_row
from benchmarks.real_tables import Table
from distill import CatNNClassifier, DeepGBMClassifier
from tinygbm import GBDTClassifier
from tinygbm_lab.experiments import compare, compare_online

DATA_SET = "automl-1"
PATIENCE = 3  # the paper runs all its 20 epochs, and keeps the best. β falls every second epoch
UNDISTILLED = "DeepGBM, β = 0"
MODELS = ["GBDT", *BASELINES, *VARIANTS, UNDISTILLED]


def contestant(name: str, settings: str, table: Table) -> Any:
    model: Any
    is_published = settings == "paper"
    if name == "GBDT":
        model = DeepGBMClassifier.paper(DATA_SET).teacher if is_published else GBDTClassifier()
    elif name in BASELINES:
        model = CatNNClassifier(architecture=BASELINES[name])
        if is_published:
            model = CatNNClassifier.paper(DATA_SET, BASELINES[name], patience=PATIENCE)
    else:
        model = DeepGBMClassifier()
        if is_published:
            model = DeepGBMClassifier.paper(DATA_SET, patience=PATIENCE)
        model.set_params(**({"beta": 0.0} if name == UNDISTILLED else {"variant": VARIANTS[name]}))
    return model.set_params(time=table.time, validation="tail", verbose=False)


def offline(name: str, model: Any, table: Table) -> dict[str, Any]:
    return {name: compare({name: model}, *real.train_and_test(table), seeds=[0]).runs.iloc[0]}


def online(name: str, model: Any, table: Table) -> dict[str, Any]:
    means = compare_online({name: model}, real.periods(table)).mean().unstack(0, sort=False)
    return dict(means.iterrows())


def main() -> None:
    parts = {"offline": offline, "online": online}
    parser = real.table_parser(__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--settings", choices=["paper", "defaults"], nargs="+")
    parser.add_argument("--models", choices=MODELS, nargs="+", default=MODELS)
    options = parser.parse_args()
    # A frozen model meets new ids, and a few rows of a real table repeat others.
    warnings.filterwarnings("ignore", ".*(not seen in training|were learnt before)")
    for table_name, table in real.large_tables(options):
        for settings in options.settings or ["paper", "defaults"]:
            for part in options.only:
                title = f"{real.with_source(table_name)}. {part}, {settings}"
                print_header(title, "model", "AUC", "log loss")
                for name in options.models:
                    found = parts[part](name, contestant(name, settings, table), table)
                    for label, scores in found.items():
                        print_row([label, f"{scores['AUC']:.4f}", f"{scores['log loss']:.4f}"])


if __name__ == "__main__":
    main()
