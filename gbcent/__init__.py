"""The model of "GB-CENT: Gradient Boosted Categorical Embedding and Numerical Trees", and its baselines.

Read cat_e, then cat_nt; `estimator` puts them together. The other modules make it a recommender.
"""

from tinygbm.shadowing import require_our_nn

require_our_nn()

from gbcent.estimator import GBCENTClassifier, GBCENTRegressor
from gbcent.factor_baselines import FactorizationClassifier, FactorizationRegressor
from gbcent.implicit import with_negatives
from gbcent.tree_baselines import EncodedGBDTClassifier, EncodedGBDTRegressor

__all__ = [
    "EncodedGBDTClassifier",
    "EncodedGBDTRegressor",
    "FactorizationClassifier",
    "FactorizationRegressor",
    "GBCENTClassifier",
    "GBCENTRegressor",
    "with_negatives",
]
