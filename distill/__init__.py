"""The model of "DeepGBM: A Deep Learning Framework Distilled by GBDT for Online Prediction Tasks".

The method. Start with `fit`, which calls the others. They follow the paper's order:

    fit               section 3.3      `fit_deepgbm`, and the online `update` (Eq. 15)
    catnn             section 3.1      the network on categories (Eq. 1 to 4)
    single_tree       section 3.2.1    one tree as a network (Eq. 5, 6): a warm-up, not called
    groups            section 3.2.2    which trees go together, and which features they use
    leaf_embedding    section 3.2.2    a short vector for a row's leaves (Eq. 7 and 9)
    gbdt2nn           section 3.2.2    networks that predict those vectors (Eq. 8, 10 to 12)
    deepgbm           section 3.3.1    the two networks joined, and their loss (Eq. 13 and 14)
    inputs                             the teacher's features, scaled for a network
    authors                            what the authors' code does where their text is silent
    parameters                         each parameter, with its default and its meaning
    settings                           those, and the places for parts of your own
    model                              what it returns

The paper's symbols. Its G and H have nothing to do with the sums of those names in `tinygbm`.

    𝕋, 𝕀^𝕋    a group of trees, and the features that it uses
    L^t       a row's leaf in tree t, one-hot
    H, G      the layer that embeds a row's leaves, and the *leaf embedding* that it gives
    N         a network: in Eq. 10, a group's student
    L″        the task's loss: squared, logistic or softmax. (The primes are no derivatives)

What we add:

    departures/       where our defaults leave the paper
    baselines/        the models that the paper compares with
    explain/          each column's part in a score, what each stage reached, each symbol's array
    typical           a small table of what each column usually holds

Between a user's frame and `fit_deepgbm`:

    estimator         DeepGBMClassifier and DeepGBMRegressor
    published         the paper's own settings
    storage           a DeepGBM in the model file
"""

from typing import TYPE_CHECKING

from tinygbm.runtime.lazy import lazily
from tinygbm.runtime.shadowing import require_our_nn

if TYPE_CHECKING:
    from distill.baselines.estimator import CatNNClassifier, CatNNRegressor, LeafRefit
    from distill.estimator import DeepGBMClassifier, DeepGBMRegressor

__all__ = [
    "CatNNClassifier",
    "CatNNRegressor",
    "DeepGBMClassifier",
    "DeepGBMRegressor",
    "LeafRefit",
]

require_our_nn()
__getattr__, __dir__ = lazily(
    __name__,
    {
        "CatNNClassifier": "baselines.estimator",
        "CatNNRegressor": "baselines.estimator",
        "DeepGBMClassifier": "estimator",
        "DeepGBMRegressor": "estimator",
        "LeafRefit": "baselines.estimator",
    },
)
