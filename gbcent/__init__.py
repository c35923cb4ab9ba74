"""The model of "GB-CENT: Gradient Boosted Categorical Embedding and Numerical Trees".

The method, in reading order:

    model               the slides' main equation: the prediction is CAT-E plus CAT-NT
    fit                 `fit_gbcent`: CAT-E first, and then CAT-NT on what it leaves
    cat_e               Categorical Embedding: a bias and a vector for each category
    cat_nt              Categorical Numerical Trees: a small tree for each category
    parameters          each parameter, with its default and its meaning
    settings            those, and the places for parts of your own

What we add:

    departures/         where our defaults leave the slides
    recommender/        each user's best items, and GBCENTRanker, which learns from clicks alone
    baselines/          the models that the slides compare with
    explain/            a prediction's terms, and each category's tree and vector
    parts               CAT-E taken apart, for those three

Between a user's frame and `fit_gbcent`:

    estimator           GBCENTClassifier and GBCENTRegressor
    factor_estimator    what they share with the baselines that are built on CAT-E
    sides               which columns describe the user, and which the item
    published           the slides' own settings
    storage             a GB-CENT in the model file
"""

from typing import TYPE_CHECKING

from tinygbm.runtime.lazy import lazily
from tinygbm.runtime.shadowing import require_our_nn

if TYPE_CHECKING:
    from gbcent.baselines.estimator import (
        EncodedGBDTClassifier,
        EncodedGBDTRegressor,
        FactorizationClassifier,
        FactorizationRegressor,
    )
    from gbcent.estimator import GBCENTClassifier, GBCENTRegressor
    from gbcent.recommender.estimator import GBCENTRanker
    from gbcent.recommender.reading.latest import cut_at_one_moment, hold_out_latest
    from gbcent.recommender.reading.negatives import with_negatives
    from gbcent.recommender.serving import PreparedItems

__all__ = [
    "EncodedGBDTClassifier",
    "EncodedGBDTRegressor",
    "FactorizationClassifier",
    "FactorizationRegressor",
    "GBCENTClassifier",
    "GBCENTRanker",
    "GBCENTRegressor",
    "PreparedItems",
    "cut_at_one_moment",
    "hold_out_latest",
    "with_negatives",
]

require_our_nn()
__getattr__, __dir__ = lazily(
    __name__,
    {
        "EncodedGBDTClassifier": "baselines.estimator",
        "EncodedGBDTRegressor": "baselines.estimator",
        "FactorizationClassifier": "baselines.estimator",
        "FactorizationRegressor": "baselines.estimator",
        "GBCENTClassifier": "estimator",
        "GBCENTRanker": "recommender.estimator",
        "GBCENTRegressor": "estimator",
        "PreparedItems": "recommender.serving",
        "cut_at_one_moment": "recommender.reading.latest",
        "hold_out_latest": "recommender.reading.latest",
        "with_negatives": "recommender.reading.negatives",
    },
)
