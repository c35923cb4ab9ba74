"""The paper's settings, from its Tables 6 and 7 and appendix A.2. Our departures are turned off.

Where the text is silent, the settings are those of the authors' code, github.com/motefly/DeepGBM.
"""

from typing import Any, NamedTuple

from tinygbm.estimator import GBDTClassifier, GBDTRegressor


class Column(NamedTuple):
    """One data set's column of the two tables."""

    n_trees: int
    tree_rate: float
    n_leaves: int
    batch_size: int
    epochs: int
    n_groups: int
    n_top_features: int
    width: int  # of the deep part's layers
    beta_decay_epochs: int
    beta_decay: float


# The numbers are in the order of the fields above.
TABLES_6_AND_7 = {
    "flight": Column(200, 0.15, 128, 512, 45, 20, 128, 32, 2, 0.7),
    "criteo": Column(200, 0.15, 128, 4096, 35, 20, 128, 32, 3, 0.9),
    "malware": Column(200, 0.15, 128, 1024, 40, 20, 128, 64, 2, 0.9),
    "automl-1": Column(100, 0.1, 64, 512, 20, 5, 128, 16, 2, 0.7),
    "automl-2": Column(100, 0.1, 64, 128, 20, 10, 64, 16, 2, 0.7),
    "automl-3": Column(100, 0.1, 64, 128, 40, 10, 64, 16, 2, 0.7),
    "zillow": Column(100, 0.15, 64, 128, 40, 10, 64, 32, 10, 0.7),
}


def deepgbm_parameters(name: str, is_classifier: bool) -> dict[str, Any]:
    column = _column(name)
    gbdt = GBDTClassifier if is_classifier else GBDTRegressor
    teacher = gbdt(
        n_estimators=column.n_trees,
        learning_rate=column.tree_rate,
        num_leaves=column.n_leaves,
        category_encoding=("ordered", "binary"),
        n_combinations=0,
        part_rows=None,
        # From their code. Its trees are LightGBM's, which has no λ unless it is asked to.
        early_stopping_rounds=20,
        min_child_samples=40,
        colsample_bytree=0.8,
        subsample=0.9,
        reg_lambda=0.0,
    )
    return _training(column) | {
        "teacher": teacher,
        "n_groups": column.n_groups,
        "grouping": "random",
        "n_top_features": column.n_top_features,
        "leaf_embedding_dim": 20,
        "gbdt2nn_hidden": (100, 100, 100, 50),
        "catnn_hidden": (column.width, column.width),
        "beta": 1.0,
        "beta_decay": column.beta_decay,
        "beta_decay_epochs": column.beta_decay_epochs,
        "catnn_weight": 0.0,
        # From their code.
        "catnn_bins": 32,
        "embedding_dim": 20,
        "catnn_dropout": 0.5,
        "batch_norm": True,
        "fixed_readout": True,
        "min_beta": 0.3,
        "update_statistics": True,
        # Our departures.
        "made_up_rows": 0,
        "n_ramps": 0,
        "input_dropout": 0.0,
        "update_share": 1.0,
    }


def catnn_parameters(name: str, architecture: str) -> dict[str, Any]:
    column = _column(name)
    n_layers = 3 if architecture == "pnn" else 2
    hidden = (column.width,) * n_layers
    shape = {"architecture": architecture, "hidden": hidden, "part_rows": None}
    from_their_code = {"embedding_dim": 4, "dropout": 0.5, "batch_norm": True}
    return _training(column) | from_their_code | shape


def _training(column: Column) -> dict[str, Any]:
    return {
        "epochs": column.epochs,
        "patience": None,
        "batch_size": column.batch_size,
        "learning_rate": 1e-3,
        "embedding_learning_rate": None,
        "weight_decay": 1e-3,  # their code takes 1e-6 of each weight off in every step
        "update_rate": 1.0,
        "id_prior": 0.0,
        "average_weights": False,
        "refit": False,
    }


def _column(name: str) -> Column:
    if str(name).lower() not in TABLES_6_AND_7:
        raise ValueError(
            f"the paper has no data set {name!r}: choose one of {list(TABLES_6_AND_7)}"
        )
    return TABLES_6_AND_7[name.lower()]
