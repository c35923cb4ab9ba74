"""Gradient-boosted decision trees (a GBDT) on histograms, in Numba.

The method, in reading order:

    fit           `fit_gbdt`: the whole training, on one screen
    tree          what a tree is
    boost         the boosting loop: one tree after another
    losses        what the trees minimise, and its derivatives
    bin           each number becomes the number of its bin
    histogram     the derivatives, summed by bin
    split         the best split of a node, and the value of a leaf
    grow          one tree, best leaf first
    partition     handing a node's rows to its children
    predict       sending rows down the trees
    statistics    a category as the mean target of its rows
    parameters    each parameter, with its default and its meaning
    settings      those as `fit_gbdt` takes them, and the defaults that depend on the table
    model         what it returns
    update        learning from more rows: new values for the leaves

Two marks that you will meet there:

    `@kernel` has Numba compile a function. `@team_kernel` also runs it on several threads at once.
    It gives each its own first argument, `thread`, so callers leave that one out.

    A tag such as [DeepGBM Eq. 2] says which formula of the two papers a function computes. The
    GB-CENT slides begin with boosting's objective and its penalty, so some tags here point to them.
    `split` derives the leaf weight and the gain from those two.

For losses that are no parabola, such as that of a quantile:

    units         making a fit the same in any unit of the target
    line_search   the best step, where Newton's method cannot find it
    leaves        giving a tree's leaves those steps

What we add:

    departures/   random thresholds, pairs of numbers, shared splits, monotone constraints
    categories/   further encodings of categories, and combinations of columns
    intervals     prediction intervals for any model, from a few small trees
    explain/      SHAP values, importances, and trees printed or drawn

Between a user's frame and `fit_gbdt`:

    estimator     GBDTClassifier and GBDTRegressor
    storage       a GBDT in the model file. `update_storage` has what the updates add
    tabular/      what all estimators share
    runtime/      compiling, threads and vector instructions
"""

from typing import TYPE_CHECKING

from tinygbm.runtime.lazy import lazily

if TYPE_CHECKING:
    from tinygbm.estimator import GBDTClassifier, GBDTRegressor
    from tinygbm.losses import Loss

__all__ = ["GBDTClassifier", "GBDTRegressor", "Loss"]

__getattr__, __dir__ = lazily(
    __name__, {"GBDTClassifier": "estimator", "GBDTRegressor": "estimator", "Loss": "losses"}
)
