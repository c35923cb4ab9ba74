"""The parameters of DeepGBM. The estimators have them, and so do the settings of `fit_deepgbm`.

The defaults are ours. The paper's values are in `distill.published`.
"""

from dataclasses import dataclass
from typing import Any

from distill.groups import GROUPINGS, Grouping
from nn.training.settings import Training
from tinygbm.tabular.options import Auto, flag, like, option, real, whole, widths


def _is_grouping(value: Any) -> bool:
    return callable(value) or value in GROUPINGS


@dataclass(kw_only=True, eq=False, repr=False)
class DeepGBMParameters(Training):
    # GBDT2NN (section 3.2)
    n_groups: int = whole(
        2,
        about="The number of groups into which the teacher's trees are divided. Each group gets "
        "a network.",
    )
    grouping: Grouping = option(
        "random",
        f"a function or one of {GROUPINGS}",
        _is_grouping,
        about='How the trees are divided: `"random"`, `"sequential"` (in their order), '
        '`"importance"` (by their total gain), `"similarity"` (by the features that they '
        "use), or a function of your own.",
    )
    n_top_features: int = whole(
        128,
        about="The most features that a group's network reads. It gets those from which its "
        "trees gained most.",
    )
    leaf_embedding_dim: int = whole(
        8,
        about="The length of a leaf embedding, the vector that stands for the leaves that a row "
        "reaches in one group. With more classes than this, it is their number.",
    )
    gbdt2nn_hidden: tuple[int, ...] = widths(
        (128, 64), about="The widths of the hidden layers in each group's network."
    )

    # CatNN (section 3.1)
    embedding_dim: int = whole(8, about="The length of the vector that CatNN learns for each id.")
    catnn_hidden: tuple[int, ...] = widths((32,), about="The widths of CatNN's hidden layers.")
    catnn_bins: int | None = whole(
        None,
        0,
        255,
        about="CatNN also reads each number, cut into this many quantile bins, up to 255. With "
        "0 or `None` it reads only categories.",
    )

    # The two together (section 3.3)
    catnn_weight: float = real(
        1.0,
        "(-inf, inf)",
        about="The starting value of w₂ in Eq. 13: the weight of CatNN's output in the sum.",
    )
    beta: float = real(
        0.5,
        "[0, 1]",
        about="The starting value of β in Eq. 14: the weight of imitating the trees. Predicting "
        "the target has the weight 1 − β.",
    )
    beta_decay: float = real(
        0.75, "[0, 1]", about="β is multiplied by this once in every `beta_decay_epochs` epochs."
    )
    beta_decay_epochs: int = whole(1, about="The number of epochs between two decays of β.")
    min_beta: float | Auto = real(
        None,
        "[0, 1]",
        about="β decays no further than this. `None` is 0.25, but with no validation rows β "
        "does not decay.",
    )
    patience: int | None = like(Training, "patience", 5)
    learning_rate: float = like(Training, "learning_rate", 3e-3)

    # From the authors' code. See `distill.authors`
    batch_norm: bool = flag(
        False,
        about="Whether each group's network has batch norm, and its leaf embedding is trained "
        "with batch norm and dropout.",
    )
    fixed_readout: bool = flag(
        False,
        about="Whether w and w₀ of Eq. 11 stay as Eq. 9 left them. Each dimension of Eq. 10 "
        "then counts as much as the size of its w.",
    )
    catnn_dropout: float = real(
        0.0, "[0, 1)", about="The rate of dropout in CatNN's factorization machine."
    )
    update_statistics: bool = flag(
        True,
        about="Whether `partial_fit` adds its rows to the categories' mean targets and counts.",
    )

    # What we add. See `distill.departures`
    made_up_rows: int | Auto = whole(
        None,
        0,
        about="How many rows are made up and labelled by the trees. The first epoch takes them "
        "all, and later ones fewer, in step with β. `None` makes 20 for each real row, but no "
        "more than 30,000 in all, unless there are more real rows than that: then as many.",
    )
    n_ramps: int = whole(
        256,
        0,
        about="About how many ramps GBDT2NN gets as further inputs. A ramp rises between two of "
        "the teacher's thresholds, and is flat elsewhere.",
    )
    input_dropout: float = real(
        0.1, "[0, 1)", about="The share of GBDT2NN's inputs that is set to 0 at random in training."
    )
    update_share: float | None = real(
        None,
        "(0, 1]",
        about="The share of an update's change to the weights that is kept. `None` takes the "
        "share that would have predicted the latest batches best.",
    )
