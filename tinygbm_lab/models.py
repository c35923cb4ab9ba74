"""Every model, variant and baseline by name."""

import os
from typing import Any

from distill import CatNNClassifier, CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from distill.baselines.networks import ARCHITECTURES
from gbcent import (
    EncodedGBDTClassifier,
    EncodedGBDTRegressor,
    FactorizationClassifier,
    FactorizationRegressor,
    GBCENTClassifier,
    GBCENTRanker,  # noqa: F401 (`load_model` finds only the classes that are imported)
    GBCENTRegressor,
)
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular.estimator.base import Estimator

__all__ = ["MODELS", "load_model", "make_model"]

# For each name: the classifier, the regressor, and the settings that make it this model.
MODELS: dict[str, tuple[Any, Any, dict[str, Any]]] = {
    "gbdt": (GBDTClassifier, GBDTRegressor, {}),
    **{
        name: (DeepGBMClassifier, DeepGBMRegressor, {"variant": name})
        for name in ("deepgbm", "gbdt+catnn", "gbdt2nn")
    },
    **{name: (CatNNClassifier, CatNNRegressor, {"architecture": name}) for name in ARCHITECTURES},
    **{
        name: (GBCENTClassifier, GBCENTRegressor, {"variant": name})
        for name in ("gbcent", "cat_e", "cat_nt")
    },
    **{
        name: (EncodedGBDTClassifier, EncodedGBDTRegressor, {"variant": name})
        for name in ("gbdt_oh", "gbdt_ce")
    },
    **{
        name: (FactorizationClassifier, FactorizationRegressor, {"variant": name})
        for name in ("fm_s", "fm_d", "svdfeature_s", "svdfeature_d")
    },
}


def load_model(path: str | os.PathLike[str]) -> Any:
    """The estimator in a model file, whichever it is."""
    return Estimator.load(path)


def make_model(name: str, classes: bool, **params: Any) -> Any:
    """The named model as an unfitted classifier, or else as a regressor."""
    if name not in MODELS:
        raise ValueError(f"there is no model {name!r}: choose among {', '.join(MODELS)}")
    classifier, regressor, settings = MODELS[name]
    return (classifier if classes else regressor)(**settings).set_params(**params)
