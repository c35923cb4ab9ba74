"""Fits with fixed seeds, whose predictions are recorded in pinned.json.

A change that only rearranges code must leave them alone. After a change that is meant to move them,
record the cases that it concerns again: python -m tests.pinned NAME [NAME ...]

The cases in PAPERS are the methods as published. They are never recorded again.
"""

import json
import sys
from pathlib import Path

import numpy as np

from distill import CatNNClassifier, CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from gbcent import GBCENTClassifier, GBCENTRanker, GBCENTRegressor
from tests.helpers import NETWORK, STUDENT, TREES, output, shop
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm_lab.models import make_model
from tinygbm_lab.ratings import make_ratings

RECORD = Path(__file__).with_name("pinned.json")
N_PROBES = 8

TAIL = {"validation": "tail"}
SIDES = {"user": ["city"], "item": ["shelf", "tags"]}
ENCODED = {"n_estimators": 25, "learning_rate": 0.3}

# For each case: the model's name, the number of classes (0 for a number), and its parameters.
CASES = {
    "gbdt number": ("gbdt", 0, TREES),
    "gbdt two classes": ("gbdt", 2, {**TREES, "subsample": 0.8}),
    "gbdt three classes": ("gbdt", 3, TREES),
    "gbdt in time order": ("gbdt", 0, {**TAIL, "learning_rate": 0.5, "early_stopping_rounds": 5}),
    "gbdt counts": ("gbdt", 0, {**TREES, "loss": "poisson", "early_stopping_rounds": None}),
    "deepgbm number": ("deepgbm", 0, STUDENT),
    "deepgbm two classes": ("deepgbm", 2, {**STUDENT, **TAIL}),
    "deepgbm three classes": ("deepgbm", 3, {**STUDENT, "refit": False}),
    "gbdt+catnn": ("gbdt+catnn", 2, STUDENT),
    "gbdt2nn": ("gbdt2nn", 0, {**STUDENT, "grouping": "similarity", "average_weights": False}),
    "deepfm": ("deepfm", 2, NETWORK),
    "pnn": ("pnn", 0, NETWORK),
    "linear": ("linear", 3, NETWORK),
    "gbcent number": ("gbcent", 0, {**NETWORK, **SIDES}),
    "gbcent two classes": ("gbcent", 2, {**NETWORK, "optimizer": "sgd", "min_tree_gain": None}),
    "gbcent three classes": ("gbcent", 3, {**NETWORK, **SIDES, **TAIL}),
    "cat_e": ("cat_e", 0, {**NETWORK, **SIDES}),
    "cat_nt": ("cat_nt", 2, {}),
    "fm_s": ("fm_s", 0, NETWORK),
    "svdfeature_d": ("svdfeature_d", 2, {**NETWORK, **SIDES}),
    "gbdt_oh": ("gbdt_oh", 3, {**ENCODED, **TAIL}),
    "gbdt_ce": ("gbdt_ce", 0, {**ENCODED, **SIDES}),
}

# For each case: the estimator, the number of classes, and what `paper` is given.
BRIEF = {"name": "automl-1", "epochs": 2}
DISTILLED = {**BRIEF, "teacher__n_estimators": 10, "n_groups": 2, "beta_decay_epochs": 1}
PAPERS = {
    "paper: deepgbm number": (DeepGBMRegressor, 0, DISTILLED),
    "paper: deepgbm two classes": (DeepGBMClassifier, 2, DISTILLED),
    "paper: deepgbm three classes": (DeepGBMClassifier, 3, DISTILLED),
    "paper: gbdt+catnn": (DeepGBMClassifier, 2, {**DISTILLED, "variant": "gbdt+catnn"}),
    "paper: gbdt2nn": (DeepGBMClassifier, 2, {**DISTILLED, "variant": "gbdt2nn"}),
    "paper: deepfm": (CatNNClassifier, 2, BRIEF),
    "paper: pnn": (CatNNRegressor, 0, {**BRIEF, "architecture": "pnn"}),
    "paper: gbcent number": (GBCENTRegressor, 0, {**SIDES, "epochs": 4}),
    "paper: gbcent two classes": (GBCENTClassifier, 2, {**SIDES, "epochs": 4}),
}

RANKERS = {
    "ranker": {},
    "ranker in time order": {**TAIL, "refit": False},
    "ranker with nothing held out": {"validation_fraction": 0},
}
ALL_CASES = [*CASES, *PAPERS, *RANKERS]


def table(n_rows, seed, n_classes):
    """`shop` with a multi-valued column. Each seed brings a city of its own."""
    X, number = shop(n_rows, seed)
    X["tags"] = np.resize(["a|b", "b", "", "c|a", "c"], n_rows)
    X["city"] = X["city"].replace("Cork", f"town {seed}")
    if n_classes == 0:
        return X, np.abs(number + 2)
    return X, np.digitize(number, [0] if n_classes == 2 else [-1, 1])


def unfitted(case):
    if case in PAPERS:
        kind, _, params = PAPERS[case]
        return kind.paper(multi_valued={"tags": "|"}, **params)
    name, n_classes, params = CASES[case]
    model = make_model(name, n_classes > 0, multi_valued={"tags": "|"}, **params)
    if hasattr(model, "teacher"):
        kind = GBDTClassifier if n_classes else GBDTRegressor
        model.set_params(teacher=kind(**TREES))
    return model


def ranker_predictions(case):
    """On a few pairs: after the fit, and after an update."""
    clicks = make_ratings(2500, 60, 150).X
    sides = {"user": ["user"], "item": ["item", "genres"], "multi_valued": {"genres": "|"}}
    ranker = GBCENTRanker(**sides, n_factors=8, n_steps=12, **RANKERS[case]).fit(clicks[:2300])
    probes = clicks[-N_PROBES:].copy()
    probes["item"] = [*probes["item"][:-2], "new", "newer"]  # which have only their side columns
    return np.array([ranker.predict(probes), ranker.partial_fit(clicks[2300:]).predict(probes)])


def predictions(case):
    """On a few later rows: after the fit, and after each of two updates."""
    if case in RANKERS:
        return ranker_predictions(case)
    n_classes = (CASES | PAPERS)[case][1]
    X, y = table(700, 0, n_classes)
    X_later, y_later = table(120, 1, n_classes)
    weight = 1.0 + np.arange(len(X)) % 3

    model = unfitted(case).fit(X, y, weight)
    found = [output(model, X_later[:N_PROBES])]
    if hasattr(model, "partial_fit"):
        for batch in (slice(0, 100), slice(100, 120)):
            model.partial_fit(X_later[batch], y_later[batch])
            found.append(output(model, X_later[:N_PROBES]))
    return np.array(found)


def recorded():
    return json.loads(RECORD.read_text("utf-8"))


if __name__ == "__main__":
    if set(sys.argv[1:]) & set(PAPERS) & set(recorded()):
        sys.exit("a paper's predictions must not move")
    record = recorded() | {case: predictions(case).round(7).tolist() for case in sys.argv[1:]}
    lines = [f"{json.dumps(case)}: {json.dumps(values)}" for case, values in record.items()]
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8", newline="\n")
