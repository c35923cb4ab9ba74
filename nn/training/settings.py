"""The parameters by which a network is trained. A family may give some of them other defaults."""

from dataclasses import dataclass

from tinygbm.tabular.options import flag, real, whole


@dataclass(kw_only=True, eq=False, repr=False)
class Training:
    epochs: int = whole(
        40,
        about="The most passes over the training rows. The epoch with the best validation loss "
        "is kept.",
    )
    patience: int | None = whole(
        3,
        optional=True,
        about="Stop after this many epochs without a better validation loss. `None` runs them all.",
    )
    batch_size: int | None = whole(
        None,
        about="The rows in one training step. `None` picks a power of two, from 4 to 1,024, "
        "that gives an epoch at least 64 steps.",
    )
    learning_rate: float = real(0.002, "(0, inf)", about="The step size of the optimiser, AdamW.")
    embedding_learning_rate: float | None = real(
        0.005,
        "(0, inf)",
        optional=True,
        about="The step size for embeddings, the vectors that are learnt for ids. `None` uses "
        "`learning_rate`.",
    )
    weight_decay: float = real(
        0.0, "[0, inf)", about="How strongly AdamW shrinks the weights towards 0 at each step."
    )
    update_rate: float = real(
        0.4, "(0, inf)", about="`partial_fit` multiplies the learning rates by this."
    )

    # Neither paper has these. See `IdPrior` and `WeightAverage`.
    id_prior: float = real(
        300.0,
        "[0, inf)",
        about="Pulls each id's embedding towards 0, about as strongly as this many rows would, "
        "so that rare ids do not overfit.",
    )
    average_weights: bool = flag(
        True,
        about="Whether an epoch's model is the mean of eight snapshots of the weights, taken "
        "during that epoch. In DeepGBM and CatNN, it also lets `partial_fit` train "
        "hard and average the result. Without it, that is one plain pass.",
    )
