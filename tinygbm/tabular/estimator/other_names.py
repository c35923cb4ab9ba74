"""What other libraries call our parameters, so that an error can point the way."""

import functools
import inspect
from typing import Any

# Our name, and those of LightGBM, XGBoost, CatBoost and scikit-learn.
SYNONYMS = {
    "loss": "objective loss_function",
    "categorical": "cat_features categorical_feature categorical_features enable_categorical",
    "n_estimators": "iterations num_iterations num_boost_round num_round num_trees max_iter",
    "learning_rate": "eta shrinkage_rate",
    "max_depth": "depth",
    "num_leaves": "max_leaves max_leaf_nodes",
    "min_child_samples": "min_data_in_leaf min_samples_leaf",
    "min_child_weight": "min_sum_hessian_in_leaf",
    "reg_lambda": "lambda_l2 l2_leaf_reg l2_regularization lambda",
    "gamma": "min_split_gain min_gain_to_split min_split_loss",
    "max_bin": "border_count max_bins",
    "subsample": "bagging_fraction",
    "colsample_bytree": "feature_fraction rsm colsample_bylevel colsample_bynode max_features",
    "early_stopping_rounds": "early_stopping_round od_wait n_iter_no_change early_stopping",
    "eval_metric": "metric feval scoring",
    "class_weight": "scale_pos_weight is_unbalance class_weights auto_class_weights",
    "monotone_constraints": "monotonic_cst",
    "alpha": "quantile_alpha quantile",
    "tweedie_power": "tweedie_variance_power",
    "n_thresholds": "extra_trees",
    "validation": "has_time",
    "random_state": "seed random_seed",
    "n_jobs": "num_threads nthread thread_count",
    "verbose": "verbosity silent logging_level",
}
OURS = {theirs: ours for ours, names in SYNONYMS.items() for theirs in names.split()}


def no_such_parameter(estimator: type, name: str, known: Any) -> str:
    """The message for a name that is not among the `known` ones."""
    start = f"{estimator.__name__} has no parameter {name!r}"
    if OURS.get(name) in known:
        return f"{start}: here it is called {OURS[name]}"
    if OURS.get(name, name) in SYNONYMS and "teacher" in known:
        return f"{start}: give it to its teacher, a GBDT, as {OURS.get(name, name)}"
    return f"{start}, and none that stands for it. Its parameters are {', '.join(known)}"


def explain_unknown_names(estimator: Any) -> None:
    """Make the class's constructor say more than "unexpected keyword argument"."""
    constructor = estimator.__init__
    known = list(inspect.signature(constructor).parameters)[1:]

    @functools.wraps(constructor)
    def checked(self: Any, *arguments: Any, **parameters: Any) -> None:
        for name in parameters:
            if name not in known:
                raise TypeError(no_such_parameter(type(self), name, known))
        constructor(self, *arguments, **parameters)

    estimator.__init__ = checked
