"""Build 5: your own DeepGBM, which learns from rows without labels too, and then online.

The model is that of lesson 20, with one student, whose one hidden layer you write out in NumPy:

    hidden  = relu(x · W1 + b1)                      (rows, width)
    guess   = hidden · W2 + b2                       (rows, dim), its guess of the leaf embedding G
    score   = w[0] · (guess · readout) + w[1] · y_cat                                       Eq. 13

y_cat is `fm.scores(parameters, ids)`, and `fm.gradients(parameters, ids, d_scores)` is that FM's
backward pass, which returns a dict of gradients. One dict, `parameters`, holds the FM's parameters
and "W1", "b1", "W2", "b2", "readout" and "w". Assume nothing else about the FM, so that your model
runs on ours and on that of build 4.

Three things differ from the lessons.

1. The leaf embedding is not trained, but written down, in a way that solves Eq. 9 exactly. Here
   its target is the forest's whole score, with the start and the factors, so it needs no w₀.
2. Labels are scarce. The teacher can give G for any row, but y is NaN wherever it is unknown.
3. An online update has no trees. So that it forgets less, it distils from the model's former self.
"""

from typing import NamedTuple

import numpy as np

from tinygbm_lab.course.kit import (
    FM,
    Floats,
    Forest,
    Gradients,
    Ints,
    Optimiser,
    Parameters,
    Random,
    Train,
    sigmoid,
)


class Rows(NamedTuple):
    x: Floats  # the student's inputs: (rows, inputs)
    ids: Ints  # the FM's: (rows, fields)
    y: Floats  # 0, 1 or NaN: (rows,)


class Forward(NamedTuple):
    hidden: Floats
    guess: Floats
    y_cat: Floats
    scores: Floats


def new_student(n_inputs: int, width: int, dim: int, rng: Random) -> Parameters:
    """The starting values of all the parameters but the FM's. The read-out adds the guess up."""
    return {
        "W1": rng.normal(0, n_inputs**-0.5, (n_inputs, width)),
        "b1": np.zeros(width),
        "W2": rng.normal(0, 0.1 * width**-0.5, (width, dim)),
        "b2": np.zeros(dim),
        "readout": np.ones(dim),
        "w": np.array([1.0, 0.5]),
    }


def leaf_embedding(forest: Forest, bins: Ints, dim: int) -> Floats:
    """G: (rows, dim). Each of its rows must add up to the forest's raw score for that row.

    Deal the trees out like cards: tree t goes to column t % dim. A column holds what its own trees
    add to the score, and an equal share of `forest.start`. There may be fewer trees than columns.
    The tree forest.trees[t] adds `forest.factors[t] * tree.values[tree.leaves(bins)]`.
    """
    raise NotImplementedError


def forward(parameters: Parameters, x: Floats, ids: Ints, fm: FM) -> Forward:
    """The model's raw scores, with the steps on the way that the backward pass needs."""
    raise NotImplementedError


def gradients(parameters: Parameters, rows: Rows, G: Floats, beta: float, fm: FM) -> Gradients:
    """The gradients of all the parameters, the FM's too, for the loss of Eq. 14:

          (1 − β) · the mean, over the rows that have a label, of the logistic loss
        +      β  · the mean, over all the rows, of ½‖guess − G‖²

    If no row has a label, the first term is 0, and the gradients that only it gives are zeros.
    """
    raise NotImplementedError


def fit(
    parameters: Parameters, rows: Rows, G: Floats, betas: list[float], fm: FM, train: Train
) -> None:
    """Train in place, in stages: for each β in turn, one `train(parameters, gradients_of, n_rows)`.

    `gradients_of(batch)` is a function of your own, from the numbers of some rows to the gradients
    for those rows.
    """
    raise NotImplementedError


def update(
    parameters: Parameters, rows: Rows, beta: float, n_steps: int, fm: FM, optimiser: Optimiser
) -> Floats:
    """Score some new rows, and then learn from them, in place. Return those scores.

    Call `optimiser.step(parameters, gradients)` n_steps times, each on all of these rows, with the
    loss above. In G's place, use the guess that the model made before the first step.
    """
    raise NotImplementedError
