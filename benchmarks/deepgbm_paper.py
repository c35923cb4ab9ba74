"""The DeepGBM paper's Table 3, Figure 4 and Figure 5, with its settings.

Each table is cut down to at most 50,000 rows.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import real_tables as real
from benchmarks.printing import print_frame
from benchmarks.real_tables import Table
from distill import CatNNClassifier, CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from tinygbm_lab.experiments import compare, compare_online
from tinygbm_lab.plots import curves_figure, online_figure

MAX_ROWS = 50_000
SETTINGS = {"adult": "automl-2", "criteo": "criteo", "seattle": "zillow", "flights": "flight"}
BASELINES = {"LR": "linear", "FM": "fm", "Wide&Deep": "wide_deep", "DeepFM": "deepfm", "PNN": "pnn"}
VARIANTS = {"DeepGBM (D1)": "gbdt+catnn", "DeepGBM (D2)": "gbdt2nn", "DeepGBM": "deepgbm"}
UNDISTILLED = "D2 with β = 0"  # without the second term of Eq. 14


def paper_data_set(name: str) -> str:
    """The paper's data set that is most like a table. The table takes its settings."""
    return SETTINGS.get(name, "flight")


def contestants(name: str, table: Table) -> dict[str, Any]:
    catnn = CatNNClassifier if real.is_binary(table) else CatNNRegressor
    deepgbm = DeepGBMClassifier if real.is_binary(table) else DeepGBMRegressor
    data_set = paper_data_set(name)

    networks: dict[str, Any] = {}
    for label, architecture in BASELINES.items():
        networks[label] = catnn.paper(data_set, architecture)
    for label, variant in VARIANTS.items():
        networks[label] = deepgbm.paper(data_set, variant=variant)
    networks[UNDISTILLED] = deepgbm.paper(data_set, variant="gbdt2nn", beta=0.0)

    # Training may stop early: the best epoch is kept, and on small tables it comes early.
    for network in networks.values():
        decay_epochs = getattr(network, "beta_decay_epochs", 0)
        network.patience = max(5, decay_epochs + 1)
    # Criteo's batches are so large that a network takes many epochs to get going.
    if data_set == "criteo":
        for label in networks.keys() - {"DeepGBM (D1)"}:  # which starts from the trees' score
            networks[label].patience = None

    models: dict[str, Any] = {"GBDT": deepgbm.paper(data_set).teacher}
    models |= networks
    for model in models.values():
        model.set_params(validation=real.validation(table), verbose=False)
    return models


def mean_and_deviation(row: "pd.Series[float]") -> str:
    return f"{row['mean']:.4f} ± {row['std']:.4f}"


def offline(name: str, table: Table, seeds: range, folder: Path) -> None:
    models = contestants(name, table)
    metric = real.metric(table)
    train, test = real.train_and_test(table)
    result = compare(models, train, test, seeds)
    scores = result.summary()[metric].apply(mean_and_deviation, axis=1)
    print_frame(f"Table 3 on {real.with_source(name)}", scores.to_frame(f"test {metric}"))

    # The teacher has no epochs. Its score on the same validation rows is in any student's report.
    student = models["DeepGBM (D1)"].set_params(epochs=1).fit(*train)
    teacher_score = student.stages_.loc["teacher", metric]
    figure = curves_figure(result.curves, metric, f"Figure 4 on {name}", {"GBDT": teacher_score})
    figure.savefig(folder / f"deepgbm_epochs_{name}.png", dpi=90)


def is_drawn(label: str) -> bool:
    """Of the frozen models, Figure 5 shows only the GBDT and DeepGBM."""
    model = label.split(",")[0]
    return not label.endswith("frozen") or model in ("GBDT", "DeepGBM")


def online(name: str, table: Table, seeds: range, folder: Path) -> None:
    models = contestants(name, table)
    del models[UNDISTILLED]
    scores = compare_online(models, real.periods(table), seeds)
    means = scores.mean().unstack(0, sort=False)  # models down, metrics across
    print_frame(f"Figure 5 on {name}: the mean over the later periods", means)

    metric = real.metric(table)
    drawn = [label for label in scores[metric] if is_drawn(label)]
    figure = online_figure(scores[metric][drawn], metric, f"Figure 5 on {name}")
    figure.savefig(folder / f"deepgbm_online_{name}.png", dpi=90)


def main() -> None:
    parser = real.table_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="0 skips the offline part")
    parser.add_argument("--online-seeds", type=int, default=1)
    parser.add_argument("--figures", type=Path, default=Path(), help="the folder to draw in")
    options = parser.parse_args()
    options.figures.mkdir(parents=True, exist_ok=True)
    for name, whole in real.chosen_tables(options, list(SETTINGS)):
        table = real.sample(whole, MAX_ROWS)
        if options.seeds:
            offline(name, table, range(options.seeds), options.figures)
        online(name, table, range(options.online_seeds), options.figures)


if __name__ == "__main__":
    main()
