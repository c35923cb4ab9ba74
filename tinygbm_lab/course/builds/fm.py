"""Build 4: a field-weighted factorization machine.

The FM of lesson 16 lets every pair of fields interact equally. But the day and the airport may have
much to do with each other, and the day and the aircraft nothing. A *field-weighted* FM learns a
strength r_ij for each pair of fields:

    score = w₀ + Σ_i w[x_i] + Σ_{i<j} r_ij ⟨V[x_i], V[x_j]⟩

Here x_i is the row's id in field i. With every strength 1 this is DeepGBM's FM. With 1 for a user
field and an item field, and 0 for other pairs, it is GB-CENT's CAT-E. The lesson's shortcut, the
square of the sum less the sum of the squares, no longer works.

    parameter      shape                  in the formula
    "bias"         (1,)                   w₀
    "weights"      (n_ids,)               w
    "table"        (n_ids, dim)           V
    "strengths"    (n_fields, n_fields)   r; only the entries with i < j are used, whatever the
                                          others hold

`ids` is (rows, fields). Where a row has no category in a field, its id is ABSENT, which is −1, and
every term with that field is left out. Loop over fields if you like, but not over rows.
"""

import numpy as np

from tinygbm_lab.course.kit import (
    ABSENT,
    Floats,
    Gradients,
    Ints,
    Parameters,
    Random,
    RowGradient,
    Train,
    sigmoid,
)


def new_fm(n_ids: int, n_fields: int, dim: int, rng: Random) -> Parameters:
    """The starting values: 0 for the bias and the weights, and 1 for the strengths.

    The table's entries are drawn from a normal distribution with the standard deviation 0.05.
    """
    return {
        "bias": np.zeros(1),
        "weights": np.zeros(n_ids),
        "table": rng.normal(0, 0.05, (n_ids, dim)),
        "strengths": np.ones((n_fields, n_fields)),
    }


def fm_scores(parameters: Parameters, ids: Ints) -> Floats:
    """Each row's raw score: (rows,)."""
    raise NotImplementedError


def fm_gradients(parameters: Parameters, ids: Ints, d_scores: Floats) -> Gradients:
    """The gradients of the four parameters, by name, given d_scores = ∂loss/∂scores: (rows,).

    Those of "bias" and "strengths" are plain arrays. Those of "weights" and "table" are each a
    `RowGradient(rows, values)`, in which entry e adds values[e] to the gradient of the row rows[e].
    An id may have several entries, and an id that is not in `ids` has none.
    """
    raise NotImplementedError


def fit_fm(parameters: Parameters, ids: Ints, y: Floats, penalty: float, train: Train) -> None:
    """Train the parameters in place, on a target y of 0 or 1.

    Call `train(parameters, gradients_of, n_rows)` once, with a function `gradients_of(batch)` of
    your own. That gets the numbers of some rows, and returns the gradients of the mean over those
    rows of

        logistic loss + ½ · penalty · Σ_i (w[x_i]² + ‖V[x_i]‖²)

    in the same forms as `fm_gradients`. So an id is penalised each time that it is used.
    """
    raise NotImplementedError
