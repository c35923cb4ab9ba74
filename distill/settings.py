"""What `fit_deepgbm` can be told."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from distill.catnn import catnn
from distill.gbdt2nn import MakeNetwork, student_mlp
from distill.groups import Grouping
from nn import Layer, Loss
from nn.layer import Random
from nn.training.id_columns import IdColumns
from nn.training.settings import Training
from tinygbm.fit import GBDTSettings
from tinygbm.tabular.rows import Rows

# Takes the arguments of `catnn`: n_ids, n_fields, dim, hidden, rng. With more than two classes,
# also n_outputs.
MakeCatNN = Callable[..., Layer]

USUAL_TRAINING = Training(
    learning_rate=3e-3,
    patience=5,
    average_memory=0.7,
    update_rate=0.15,
    update_steps=100,
    update_share=None,
)
MADE_UP_FOR_EACH = 20  # real row, on a small table
USUAL_MADE_UP = 30_000
USUAL_MIN_BETA = 0.25


@dataclass(frozen=True, kw_only=True)
class DeepGBMSettings:
    """The names are those of the estimator's parameters, and the defaults are ours.

    The paper's are in `distill.published`.
    `loss`, `make_student` and `make_catnn` are the places for parts of your own.
    """

    teacher: GBDTSettings = field(default_factory=GBDTSettings)

    # GBDT2NN
    n_groups: int = 2  # k
    grouping: Grouping = "random"
    n_top_features: int = 128  # the size of 𝕀^𝕋
    leaf_embedding_dim: int = 8  # the length of G
    gbdt2nn_hidden: Sequence[int] = (128, 64)
    make_student: MakeNetwork = student_mlp  # builds N of Eq. 10

    # CatNN
    embedding_dim: int = 8
    catnn_hidden: Sequence[int] = (32,)
    catnn_bins: int = 0  # above 0, CatNN also reads the numbers, each in this many bins
    make_catnn: MakeCatNN | None = catnn  # with None there is no CatNN: the paper's D2

    # The two together
    catnn_weight: float = 1.0  # the first w₂ of Eq. 13
    loss: Loss | None = None  # L″. None is the usual one for the target
    beta: float = 0.5  # the first β of Eq. 14
    beta_decay: float = 0.75  # β is multiplied by this,
    beta_decay_epochs: int = 1  # once in so many epochs,
    min_beta: float = USUAL_MIN_BETA  # until it is down to this
    training: Training = USUAL_TRAINING

    # From the authors' code. See `distill.authors`.
    leaf_batch_norm: bool = False
    fixed_readout: bool = False

    # The paper has none of these. 0 turns each off.
    made_up_rows: int | None = None  # in the first epoch. None suits it to the table
    n_ramps: int = 256
    input_dropout: float = 0.1

    def n_made_up(self, n_real: int, beta: float) -> int:
        """How many made-up rows an epoch has. They are the teacher's voice, so they fade with β."""
        if beta == 0:
            return 0
        at_first = self.made_up_rows
        if at_first is None:
            at_first = max(n_real, min(MADE_UP_FOR_EACH * n_real, USUAL_MADE_UP))
        return round(at_first * beta / self.beta)

    def catnn_columns(self, train: Rows, rng: Random) -> IdColumns:
        """The columns that CatNN embeds."""
        if self.make_catnn is None:
            return IdColumns.none()
        return IdColumns.of(train, self.catnn_bins, rng)

    def new_catnn(self, columns: IdColumns, n_outputs: int, rng: Random) -> Layer | None:
        """An untrained CatNN, or None if it would have nothing to read."""
        if self.make_catnn is None or columns.n_fields == 0:
            return None
        arguments = (columns.n_ids, columns.n_fields, self.embedding_dim, self.catnn_hidden, rng)
        if n_outputs == 1:
            return self.make_catnn(*arguments)
        return self.make_catnn(*arguments, n_outputs=n_outputs)

    def require_suitable(self, train: Rows) -> None:
        if self.teacher.loss_for(train).link == "log":
            raise ValueError(
                "the teacher's loss must predict y itself: the network has no log link"
            )
