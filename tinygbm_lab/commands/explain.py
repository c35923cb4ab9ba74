"""`tinygbm explain`: print and draw what matters to a model.

The scores of a GBDT and of GB-CENT split into exact terms. On a file's rows, the other models are
explained by permutation importance: the harm that comes of shuffling a column.
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import pyplot
from matplotlib.figure import Figure

from distill.estimator import DeepGBM
from gbcent.explain.methods import LookingInside
from tinygbm.estimator import GBDT
from tinygbm.explain.columns import BASELINE
from tinygbm_lab.commands.sampling import random_rows
from tinygbm_lab.commands.saved import ModelReader
from tinygbm_lab.commands.source import require
from tinygbm_lab.experiments import permutation_importance
from tinygbm_lab.files import say
from tinygbm_lab.files.output import check_output, write_csv
from tinygbm_lab.models import load_model
from tinygbm_lab.plots import check_figure_path, importance_figure, save_figure

MOST_ROWS = 2000


class Importance(NamedTuple):
    title: str  # what the values measure
    values: pd.Series  # by column or term


def explain(options: argparse.Namespace) -> None:
    if options.rows:
        _write_terms(options)
        return
    options.output = options.output or Path("tinygbm_explain.png")
    check_figure_path(options.output)
    check_output(options, "figure")
    model = load_model(options.model)
    if options.tree is not None:
        figure = _show_tree(model, options.tree)
    elif options.file:
        figure = _show_importance(_importance_on_rows(model, options))
    else:
        figure = _show_importance(_importance_without_rows(model))
    save_figure(figure, options.output)
    say(f"Saved the figure as {options.output}")


def _write_terms(options: argparse.Namespace) -> None:
    """A line for each row: the terms that add up to its raw score."""
    if not options.file or options.tree is not None:
        raise ValueError("--rows needs a FILE of rows to explain, and takes no --tree")
    check_output(options)
    model = load_model(options.model)
    if not hasattr(model, "explain"):
        raise ValueError("--rows needs a GBDT, a DeepGBM or a GB-CENT, whose scores have terms")
    reader = ModelReader(model, options)

    def output_rows(chunk: pd.DataFrame) -> pd.DataFrame:
        require(chunk, options.keep, options.file)
        terms = model.explain(reader.features(chunk))
        if terms.columns.nlevels == 2:  # with more than two classes, each has its own terms
            terms.columns = [f"{label}: {term}" for label, term in terms.columns]
        # A term is named after its column, which may be among those that are kept.
        terms = terms.rename(columns={name: f"term: {name}" for name in options.keep})
        return pd.concat([chunk[options.keep], terms], axis=1)

    write_csv(map(output_rows, reader.chunks([options.file], options.keep)), options.output)


def _show_importance(importance: Importance) -> Figure:
    values = importance.values.sort_values(ascending=False, kind="stable").rename_axis(None)
    print(f"{importance.title}\n")
    print(values.to_string(float_format="{:.4f}".format))
    return importance_figure(values, importance.title)


def _importance_without_rows(model: Any) -> Importance:
    if isinstance(model, GBDT):
        gains = pd.Series(model.feature_importances_, index=model.reader_.names)
        return Importance("Each column's share of the trees' gain", gains)
    if isinstance(model, DeepGBM):
        shares = pd.Series(model.feature_importances_, index=model.reader_.names)
        return Importance("Each column's share in the network's scores, on typical rows", shares)
    if isinstance(model, LookingInside):
        counts = model.trees_per_column_
        if not counts.any():
            message = "this model has no trees to count: give a FILE, to see the terms of its score"
            raise ValueError(message)
        return Importance("The trees that each column kept", counts)
    message = "this model is explained by shuffling the columns of some rows: give a FILE too"
    raise ValueError(message)


def _importance_on_rows(model: Any, options: argparse.Namespace) -> Importance:
    reader = ModelReader(model, options)
    rows = random_rows(reader.chunks([options.file]), MOST_ROWS).rows
    if isinstance(model, GBDT | LookingInside):
        return _size_of_terms(model, reader.features(rows))
    if reader.target in rows.columns:
        X, y, _ = reader.labelled(rows)
        metric = "log loss" if model.n_classes else "RMSE"
        title = f"The rise in {metric} when a column is shuffled, on {len(X):,} rows"
        return Importance(title, permutation_importance(model, X, np.asarray(y)))
    title = f"The mean change in the prediction when a column is shuffled, on {len(rows):,} rows"
    return Importance(title, permutation_importance(model, reader.features(rows)))


def _size_of_terms(model: GBDT | LookingInside, X: pd.DataFrame) -> Importance:
    sizes = model.explain(X).abs().mean()
    # With more than two classes, each term comes once for each class, and those are averaged.
    sizes = sizes.groupby(level=-1, sort=False).mean()
    what = "each column's SHAP value" if isinstance(model, GBDT) else "each term of the score"
    return Importance(f"The mean size of {what}, on {len(X):,} rows", sizes.drop(BASELINE))


def _show_tree(model: Any, which: str) -> Figure:
    pyplot.switch_backend("agg")  # `plot_tree` draws with pyplot, and there may be no screen.
    if isinstance(model, GBDT) and which.isdecimal():
        index = int(which)
        if index < model.model_.forest.n_trees:
            print(model.tree_to_text(index))
            return model.plot_tree(index).figure
    if isinstance(model, LookingInside) and "=" in which:
        column, value = which.split("=", maxsplit=1)
        print(model.tree_to_text(column, value))
        return model.plot_tree(column, value).figure
    raise ValueError(
        "--tree takes the number of one of a GBDT's trees, from 0, or COLUMN=VALUE for GB-CENT"
    )
