"""Small tables with known structure, and quick settings for every estimator."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd

from distill import CatNNClassifier, CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from gbcent import (
    EncodedGBDTClassifier,
    EncodedGBDTRegressor,
    FactorizationClassifier,
    FactorizationRegressor,
    GBCENTClassifier,
    GBCENTRegressor,
)
from tinygbm import GBDTClassifier, GBDTRegressor

ROOT = Path(__file__).parents[1]
TREES = {"n_estimators": 25, "learning_rate": 0.25, "n_combinations": 2}
NETWORK = {
    "epochs": 4,
    "batch_size": 32,
    "learning_rate": 0.01,
    "embedding_learning_rate": 0.03,
    "id_prior": 3.0,
}
STUDENT = {
    **NETWORK,
    "gbdt2nn_hidden": (64, 32),
    "made_up_rows": 300,
}
QUICK = {
    GBDTClassifier: TREES,
    GBDTRegressor: TREES,
    DeepGBMClassifier: {**STUDENT, "n_groups": 1, "teacher": GBDTClassifier(**TREES)},
    DeepGBMRegressor: {**STUDENT, "n_groups": 1, "teacher": GBDTRegressor(**TREES)},
    CatNNClassifier: NETWORK,
    CatNNRegressor: NETWORK,
    GBCENTClassifier: NETWORK,
    GBCENTRegressor: NETWORK,
    FactorizationClassifier: NETWORK,
    FactorizationRegressor: {**NETWORK, "variant": "fm_s"},
    EncodedGBDTClassifier: {"n_estimators": 25, "learning_rate": 0.3},
    EncodedGBDTRegressor: {"n_estimators": 25, "learning_rate": 0.3, "variant": "gbdt_ce"},
}


def quick(kind, **params):
    of_teacher = {}
    if "part_rows" in params and "teacher" in QUICK[kind]:
        of_teacher["teacher__part_rows"] = params.pop("part_rows")
    return kind(**{**QUICK[kind], **params}).unfitted_copy().set_params(**of_teacher)


def is_classifier(kind):
    return kind.is_classifier


def shop(n=600, seed=0):
    """A frame with text, numbers and gaps. Its numeric target depends on city, size and price."""
    rng = np.random.default_rng(seed)
    city = rng.integers(6, size=n)
    X = pd.DataFrame(
        {
            "city": np.array(["Oslo", "Lima", "Pune", "Graz", "Kobe", "Cork"], object)[city],
            "shelf": np.array(list("abc"), object)[rng.integers(3, size=n)],
            "size": rng.integers(10, size=n).astype(float),
            "price": rng.normal(size=n),
        }
    )
    y = (city - 2.5) * 0.7 + 1.5 * (X["size"] > 4) + X["price"] + 0.3 * rng.normal(size=n) - 0.75
    X.loc[rng.random(n) < 0.05, "price"] = np.nan
    return X, y.to_numpy()


def target(kind, y):
    return (y > 0).astype(int) if is_classifier(kind) else y


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def run_python(code, folder=ROOT, **environment):
    """Run code in a new interpreter, and return what it prints."""
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(folder), **environment},
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
