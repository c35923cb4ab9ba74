"""`tinygbm compare`: the papers' offline and online experiments on a user's table."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tinygbm_lab import experiments
from tinygbm_lab.commands.settings import model_for
from tinygbm_lab.commands.table import Table, read_table
from tinygbm_lab.commands.targets import Labelled
from tinygbm_lab.experiments import Comparison
from tinygbm_lab.files import say
from tinygbm_lab.models import make_model
from tinygbm_lab.plots import curves_figure, online_figure, save_figure

TEST_SHARE = 0.2
FEWEST_ROWS = 50
FEWEST_ROWS_PER_PERIOD = 4


def compare(options: argparse.Namespace) -> None:
    # Refuse a wrong name, or none at all, before the file is read.
    for name in options.models or [""]:
        make_model(name, classes=True)
    options.output.mkdir(parents=True, exist_ok=True)

    table = read_table([options.file], options)
    n_rows = len(table.rows.X)
    n_needed = max(FEWEST_ROWS, FEWEST_ROWS_PER_PERIOD * options.periods)
    if n_rows < n_needed:
        raise ValueError(f"a comparison needs at least {n_needed} rows, not {n_rows}")
    models = {name: model_for(table, name, options) for name in options.models}

    results = _run_offline(models, table, options.seeds)
    summary = pd.concat([result.summary() for result in results])
    metrics = [name for name in summary.columns.unique(level=0) if name != "seconds"]
    _print_summary(summary, metrics)
    _draw_curves(results, table.task, options.output)
    if table.in_time_order:
        _run_online(models, table, metrics[0], options)


def _run_offline(models: dict[str, Any], table: Table, n_seeds: int) -> list[Comparison]:
    kept, left_out = table.split(TEST_SHARE)
    train = table.part(kept)
    test = table.part(left_out)
    groups = table.groups_of(kept)
    results = []
    for name, model in models.items():
        say(f"Fitting {name}, {n_seeds} time(s) ...")
        results.append(experiments.compare({name: model}, train, test, range(n_seeds), groups))
    n_test = len(test.X)
    which = f"the last {n_test:,}" if table.in_time_order else f"{n_test:,}"
    print(f"{len(train.X):,} rows train, and {which} test.\n")
    return results


def _print_summary(summary: pd.DataFrame, metrics: list[str]) -> None:
    columns = {metric: summary[metric].apply(_mean_and_deviation, axis=1) for metric in metrics}
    columns["seconds"] = summary["seconds", "mean"].round(1)
    print(pd.DataFrame(columns).rename_axis(None).to_string(), flush=True)


def _mean_and_deviation(score: pd.Series) -> str:
    if np.isnan(score["std"]):  # One seed gives no deviation.
        return f"{score['mean']:.4f}"
    return f"{score['mean']:.4f} ± {score['std']:.4f}"


def _draw_curves(results: list[Comparison], task: str, folder: Path) -> None:
    curves = pd.concat([result.curves for result in results], axis=1)
    if curves.empty:
        return
    curves = curves.rename(columns={"gbcent": "gbcent, before its trees"})
    metric = "RMSE" if task == "regression" else "AUC"
    _save(curves_figure(curves, metric, "Learning curves"), folder / "tinygbm_epochs.png")


def _run_online(
    models: dict[str, Any], table: Table, metric: str, options: argparse.Namespace
) -> None:
    say("Learning online ...")
    periods = _periods(table, options.periods)
    scores = experiments.compare_online(models, periods, range(options.seeds))[metric]
    by_model = scores.T.assign(mean=scores.mean())
    print(
        f"\nOnline: the first half trains. Each later period is scored ({metric}), then learnt.\n"
    )
    print(by_model.to_string(float_format="{:.4f}".format))
    _save(online_figure(scores, metric, "Learning online"), options.output / "tinygbm_online.png")


def _periods(table: Table, n_periods: int) -> dict[int, Labelled]:
    """Period 0 is the first half of the rows, and the other periods share the second half."""
    positions = np.arange(len(table.rows.X))
    half = len(positions) // 2
    parts = [positions[:half], *np.array_split(positions[half:], n_periods - 1)]
    return {period: table.part(part) for period, part in enumerate(parts)}


def _save(figure: Figure, path: Path) -> None:
    save_figure(figure, path)
    say(f"Saved {path}")
