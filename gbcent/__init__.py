"""The model of "GB-CENT: Gradient Boosted Categorical Embedding and Numerical Trees". Read cat_e, then cat_nt."""

from gbcent.estimator import GBCENTClassifier, GBCENTRegressor

__all__ = ["GBCENTClassifier", "GBCENTRegressor"]
