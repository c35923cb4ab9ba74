"""The parameters of a GBDT. The estimators have them, and so do the settings of `fit_gbdt`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tinygbm.losses import LOSSES, Loss
from tinygbm.tabular.options import Auto, flag, is_whole, option, real, whole
from tinygbm.tabular.rows import Name


def _is_loss(value: Any) -> bool:
    return isinstance(value, Loss) or value in list(LOSSES)


def _are_directions(value: Any) -> bool:
    if not isinstance(value, Mapping):
        return False
    return all(is_whole(direction, -1, 1) for direction in value.values())


@dataclass(kw_only=True, eq=False, repr=False)
class GBDTParameters:
    # The loss
    loss: str | Loss | None = option(
        None,
        f"a tinygbm.Loss object or one of {list(LOSSES)}",
        _is_loss,
        about='What the trees minimise: `"squared"`, `"absolute"`, `"huber"`, `"quantile"`, '
        '`"poisson"`, `"gamma"`, `"tweedie"`, `"logistic"`, `"softmax"` or a `Loss` '
        "object. `None` is squared for a number, logistic for two classes and softmax for "
        "more.",
    )
    alpha: float = real(0.5, "(0, 1)", about='The quantile that `loss="quantile"` predicts.')
    huber_delta: float | None = real(
        None,
        "(0, inf)",
        about='The error, in the target\'s units, at which `loss="huber"` turns from squared to '
        "straight. `None` is half the median distance of the other targets from the "
        "median one.",
    )
    tweedie_power: float = real(
        1.5,
        "(1, 2)",
        about='The power of `loss="tweedie"`, between 1 (like Poisson) and 2 (like gamma).',
    )

    # Boosting
    n_estimators: int | Auto = whole(
        None,
        about="The most rounds of boosting. `None` is 2,000 with early stopping, and 200 without.",
    )
    learning_rate: float | Auto = real(
        None,
        "(0, inf)",
        about="Each tree's values are multiplied by this. `None` picks a rate from 0.015 to "
        "0.25, which is higher for more rows, fewer rounds, random thresholds or shared "
        "splits.",
    )
    early_stopping_rounds: int | None = whole(
        80,
        optional=True,
        about="Stop after this many rounds without a better validation loss, and keep the best "
        "round. `None` runs all the rounds, and holds no rows out.",
    )
    max_bin: int = whole(
        255,
        2,
        255,
        about="The most bins into which a feature is cut, up to 255, besides the one for "
        "missing values. Trees split only between bins.",
    )
    subsample: float = real(
        1.0, "(0, 1]", about="The share of the rows that is drawn for each tree."
    )
    colsample_bytree: float | Auto = real(
        None,
        "(0, 1]",
        about="The share of the features that is drawn for each tree. `None` is 0.3 if the "
        "table has categories, or 0.5 if it is also in time order. Otherwise it is "
        "0.6 in an open-ended fit, and else 1.",
    )

    # One tree
    num_leaves: int | Auto = whole(
        None,
        2,
        2**15,
        about="The most leaves in a tree, up to 32,768. `None` is 31, or 63 on a table in parts.",
    )
    max_depth: int | None = whole(
        None,
        -1,
        about="The most splits between a tree's root and a leaf. `None`, 0 and -1 set no limit.",
    )
    min_child_samples: int | Auto = whole(
        None,
        0,
        about="The fewest rows in a leaf. `None` is 10, or for an outer quantile enough to have "
        "two beyond it, but at most a tenth of the rows.",
    )
    min_child_weight: float = real(
        0.001,
        "[0, inf)",
        about="The least sum of hessians (second derivatives of the loss) over a leaf's rows.",
    )
    reg_lambda: float | Auto = real(
        None,
        "[0, inf)",
        about="The penalty λ on squared leaf values. A larger one shrinks them towards 0. "
        "`None` is 5, or 1 with more than two classes.",
    )
    gamma: float = real(
        0.0,
        "[0, inf)",
        about="The penalty γ for each leaf. A split must lower the loss by more than this.",
    )

    # What we add. See `categories` and `departures`
    n_combinations: int | Auto = whole(
        None,
        0,
        about="The most combinations of columns to add as further categories. 0 turns the "
        "search for them off. `None` is 16, or 4 on a table in parts.",
    )
    n_thresholds: int | Auto = whole(
        None,
        0,
        about="How many of each feature's thresholds a split tries, drawn at random. 0 tries "
        "them all. `None` is 3 in an *open-ended* fit, which has early stopping and at "
        "least 500 rounds to spend, and otherwise 0.",
    )
    n_pairs: int | Auto = whole(
        None,
        0,
        about="The most sums and differences of two numbers to add as further features. `None` "
        "is 12 in an open-ended fit, unless the table is in time order and has categories. "
        "Otherwise it is 0.",
    )
    shared_splits: bool | Auto = flag(
        None,
        about="With more than two classes, whether the trees of a round ask the same questions. "
        "`None` is true in an open-ended fit of more than ten classes.",
    )
    monotone_constraints: Mapping[Name, int] | None = option(
        None,
        'a dict from columns to 1, -1 or 0, such as {"size": 1},',
        _are_directions,
        about="`{column: 1}` lets the prediction only rise as that numeric column grows, and "
        "`-1` only fall. Not for more than two classes.",
    )
