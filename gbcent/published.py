"""The slides' settings, with our departures turned off."""

from typing import Any

SLIDES: dict[str, Any] = {
    "n_factors": 20,
    "min_tree_support": 50,
    "min_tree_gain": 0.0,
    "min_node_split": 50,
    "max_tree_depth": 3,
    "validation_fraction": 1 / 9,  # 80% train and 10% validate, if another 10% test
    # Plain SGD. The slides give no rate; this is 0.01 for each row's ids.
    "optimizer": "sgd",
    "batch_size": 64,
    "embedding_learning_rate": 0.64,
    "learning_rate": 0.01,
    "reg_lambda": 1.0,  # the slides give none
    # Our departures, turned off.
    "min_child_samples": 1,
    "tree_shrinkage": 1.0,
    "average_weights": False,
    "newcomer_epochs": 0,
    "refit": False,
}
