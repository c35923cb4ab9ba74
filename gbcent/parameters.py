"""The parameters of GB-CENT. The estimators have them, and so do the settings of `fit_gbcent`.

The defaults are ours. The slides' values are in `gbcent.published`.
"""

from dataclasses import dataclass

from nn.training.settings import Training
from tinygbm.tabular.options import choice, like, real, whole


@dataclass(kw_only=True, eq=False, repr=False)
class CatEParameters(Training):
    """Those of CAT-E. The baselines that are built on it have them too."""

    n_factors: int = whole(20, about="The length of each id's vector.")
    optimizer: str = choice(
        "adamw",
        "sgd",
        about='`"adamw"`, or `"sgd"` for plain stochastic gradient descent, which needs an '
        "`embedding_learning_rate` near a hundredth of `batch_size`.",
    )
    learning_rate: float = like(
        Training, "learning_rate", 1e-2, about="The step size of the optimiser."
    )
    embedding_learning_rate: float | None = like(
        Training,
        "embedding_learning_rate",
        None,
        about="The step size for the ids' vectors and biases. `None` uses `learning_rate`.",
    )
    id_prior: float = like(
        Training,
        "id_prior",
        15.0,
        about="Pulls each id's vector towards 0, about as strongly as this many rows would.",
    )
    bias_prior: float = real(
        5.0,
        "[0, inf)",
        about="Pulls each id's bias towards 0, about as strongly as this many rows would.",
    )
    update_rate: float = like(
        Training,
        "update_rate",
        0.3,
        about="With `newcomer_epochs=0`, `partial_fit` multiplies the learning rates by this.",
    )
    newcomer_epochs: int = whole(
        15,
        0,
        about="`partial_fit` moves each id as far as its evidence allows, and takes this many "
        "steps for the vectors. With 0 it makes one plain pass over the rows, and the trees stay.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class GBCENTParameters(CatEParameters):
    """Those of CAT-E, and those of CAT-NT."""

    min_tree_support: int = whole(
        6, about="The fewest rows that a category needs to get a tree (the slides' minTreeSupport)."
    )
    max_tree_depth: int = whole(
        3, 1, 15, about="The most splits between a tree's root and a leaf (maxTreeDepth), up to 15."
    )
    min_node_split: int = whole(
        6, 2, about="The fewest rows that a node needs to be split (minNodeSplit)."
    )
    min_tree_gain: float | None = real(
        0.0,
        "(-inf, inf)",
        optional=True,
        about="A tree is kept only if it lowers the summed loss of its validation rows by more "
        "than this (minTreeGain). `None` keeps all trees.",
    )
    reg_lambda: float = real(
        3.0,
        "[0, inf)",
        about="The penalty λ on squared leaf values. A larger one shrinks them towards 0.",
    )

    # The slides have neither of these. 1 turns each off.
    min_child_samples: int = whole(2, about="The fewest rows in a leaf.")
    tree_shrinkage: float = real(
        0.5, "(0, inf)", about="Each tree's values are multiplied by this."
    )
