"""A histogram GBDT in Numba. Read its stages in order: bin, histogram, split, grow, predict, boost."""

from tinygbm.estimator import GBDTClassifier, GBDTRegressor
from tinygbm.losses import Loss

__all__ = ["GBDTClassifier", "GBDTRegressor", "Loss"]
