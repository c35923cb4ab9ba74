"""What `fit_deepgbm` can be told, and what a setting of None comes to on a given table."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from distill.catnn import catnn
from distill.gbdt2nn import MakeNetwork, student_mlp
from distill.model import DeepGBMModel
from distill.parameters import DeepGBMParameters
from nn import Layer, Loss
from nn.layer import Random
from nn.training.id_columns import IdColumns
from tinygbm.settings import GBDTSettings
from tinygbm.tabular.holdout import Split
from tinygbm.tabular.options import Auto, check_options
from tinygbm.tabular.rows import Rows
from tinygbm.tabular.run import Run

# Takes the arguments of `catnn`: n_ids, n_fields, dim, hidden, rng. With more than two classes,
# also n_outputs.
MakeCatNN = Callable[..., Layer]

MADE_UP_FOR_EACH = 20  # real row, on a small table
USUAL_MADE_UP = 30_000
USUAL_MIN_BETA = 0.25
MANY_ROWS = 50_000
BATCH_OF_A_PART = 1024


@dataclass(kw_only=True, eq=False)
class DeepGBMSettings(DeepGBMParameters):
    """All the estimator's parameters for its network, with the same defaults. And these:

    teacher: the settings of the GBDT.
    make_student: builds a group's network, N of Eq. 10.
    make_catnn: builds CatNN. With None there is none, which is the paper's D2.
    loss: L″. None is the usual one for the target.
    largest_batch: the limit of the batch size, if that is None.
    """

    teacher: GBDTSettings = field(default_factory=GBDTSettings)
    make_student: MakeNetwork = student_mlp
    make_catnn: MakeCatNN | None = catnn
    loss: Loss | None = None
    largest_batch: int | Auto = None

    def __post_init__(self) -> None:
        check_options(self)

    def for_rows(self, train: Rows, valid: Rows | None) -> "DeepGBMSettings":
        """A copy in which each None is settled. Raises ValueError if it does not suit the rows."""
        settled = copy.copy(self)
        settled.teacher = self.teacher.for_rows(train, valid)
        if settled.teacher.loss_for(train).link == "log":
            raise ValueError(
                "the teacher's loss must predict y itself: the network has no log link"
            )

        if self.min_beta is None:
            # With no validation rows to stop it, a network would learn its rows by heart if β fell.
            settled.min_beta = self.beta if valid is None else USUAL_MIN_BETA
        if self.made_up_rows is None:
            settled.made_up_rows = max(
                len(train), min(MADE_UP_FOR_EACH * len(train), USUAL_MADE_UP)
            )
        if self.beta == 0:  # made-up rows are the teacher's voice
            settled.made_up_rows = 0
        if self.largest_batch is None:
            # Small batches learn more from each row, and large ones take less time.
            settled.largest_batch = 256 if len(train) < MANY_ROWS else train.order.largest_batch
            if train.whole is not None:
                settled.largest_batch = BATCH_OF_A_PART
        return settled

    def for_refit(self, first: DeepGBMModel, split: Split[Rows], run: Run) -> "DeepGBMSettings":
        """The first fit's settings, with the teacher and the number of epochs that it chose."""
        return replace(
            self.for_rows(split.train, split.valid),
            teacher=self.teacher.like(first.teacher, split, run),
            epochs=run.stages["network"].best_step,
            made_up_rows=self.made_up_rows,  # None is settled anew, for all the rows
        )

    def new_student(self, widths: Sequence[int], rng: Random) -> Layer:
        """An untrained N."""
        if self.make_student is student_mlp:
            return student_mlp(widths, rng, self.batch_norm)
        return self.make_student(widths, rng)

    def catnn_columns(self, train: Rows, rng: Random) -> IdColumns:
        """The columns that CatNN embeds."""
        if self.make_catnn is None:
            return IdColumns.none()
        return IdColumns.of(train, self.catnn_bins or 0, rng)

    def new_catnn(self, columns: IdColumns, n_outputs: int, rng: Random) -> Layer | None:
        """An untrained CatNN, or None if it would have nothing to read."""
        if self.make_catnn is None or columns.n_fields == 0:
            return None
        arguments = (columns.n_ids, columns.n_fields, self.embedding_dim, self.catnn_hidden, rng)
        if self.make_catnn is catnn:
            return catnn(*arguments, n_outputs, self.catnn_dropout)
        if n_outputs == 1:
            return self.make_catnn(*arguments)
        return self.make_catnn(*arguments, n_outputs=n_outputs)
