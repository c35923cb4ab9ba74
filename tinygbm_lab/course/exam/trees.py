"""Questions on single trees and forests: lessons 1 to 4."""

import numpy as np

from tinygbm.bin import bin_for_training, fit_bins, to_bins
from tinygbm.histogram import G, build_histogram, empty_histograms, subtract_histogram
from tinygbm.runtime import Floats
from tinygbm.split import leaf_weight, split_gain
from tinygbm.tabular import auc, log_loss, rmse
from tinygbm_lab.course.exam.question import (
    Choice,
    Dice,
    Question,
    Sum,
    added,
    best_of,
    fill,
    kind,
    listed,
    numbered,
    require,
    require_apart,
    show,
    table,
    yes_or_no,
)

GAIN = "½ × ({}² / ({} + {}) + {}² / ({} + {}) − {}² / ({} + {})) − {}"
GAIN_IN_WORDS = "The gain is ½ (G_L² / (H_L + λ) + G_R² / (H_R + λ) − G² / (H + λ)) − γ."


def gain_sum(ask: str, left: Floats, node: Floats, reg_lambda: float, gamma: float) -> Sum:
    """`left` and `node` each hold a G and an H."""
    gain = split_gain(left[0], left[1], node[0], node[1], reg_lambda, gamma)
    terms = [*left, reg_lambda, *(node - left), reg_lambda, *node, reg_lambda]
    return Sum(ask, gain, GAIN_IN_WORDS, fill(GAIN, *terms, gamma))


@kind(1, "Judging chances")
def chances(dice: Dice) -> Question:
    y = dice.labels(5)
    p = np.array(dice.sample(range(1, 10), 5)) / 10
    wins = (p[y == 1, None] > p[y == 0]).sum(axis=1)
    n_pairs = y.sum() * (1 - y).sum()
    require(0 < wins.sum() < n_pairs)
    rows = table({"row": numbered(5), "chance that y = 1": p, "y": y})
    loss = Sum(
        "What is the mean log loss?",
        log_loss(y, p),
        "Take minus the log of the chance that each row gave to what happened, and average.",
        f"−({added('ln({})', np.where(y == 1, p, 1 - p))}) / 5",
    )
    area = Sum(
        "What is the AUC?",
        auc(y, p),
        "For each row with y = 1, count the rows with y = 0 that it beats. Divide by the pairs.",
        f"({added('{}', wins)}) / {show(n_pairs)}",
    )
    return Question(f"A model gives five rows these chances.{rows}", [loss, area])


@kind(1, "A tree's predictions")
def predictions(dice: Dice) -> Question:
    x = np.array(dice.sample(range(1, 10), 4), float)
    threshold = dice.choice(sorted(x)[:3])
    left, right = dice.sample(range(1, 9), 2)
    y = dice.whole(1, 9, 4)
    predicted = np.where(x <= threshold, left, right)
    text = (
        f"A tree asks “is x ≤ {show(threshold)}?”. It predicts {left} for a yes, and {right} for a "
        f"no.{table({'row': numbered(4), 'x': x, 'y': y})}"
    )
    error = Sum(
        "What is its RMSE on these rows?",
        rmse(y, predicted),
        "A row whose x equals the threshold answers yes. Square the errors, average, take the "
        "root.",
        f"√(({added('({} − {})²', predicted, y)}) / 4)",
    )
    return Question(text, [error])


@kind(2, "A histogram, and one for free")
def histogram(dice: Dice) -> Question:
    x = dice.whole(1, 3, 7)
    g = dice.whole(-4, 4, 7)
    small = np.array(sorted(dice.sample(range(7), 3)))
    wanted = dice.randint(1, 3)
    is_small = np.isin(np.arange(7), small)
    in_bin = x == wanted
    require(len(set(x)) == 3 and (in_bin & is_small).any() and (in_bin & ~is_small).sum() > 1)

    edges = fit_bins(x[:, None], 255, np.random.default_rng(0))
    bins = bin_for_training(x[:, None], edges)
    features = np.zeros(1, np.int64)
    gradients = np.column_stack([g, np.ones(7)])
    parent, child = empty_histograms(2, 1)
    build_histogram(bins, features, np.arange(7), gradients, parent)
    build_histogram(bins, features, small, gradients, child)
    of_parent = parent[0, wanted, G]
    subtract_histogram(bins.n_bins, features, parent, child)

    text = (
        f"A node has seven rows.{table({'row': numbered(7), 'bin': x, 'g': g})}"
        f"A split on another feature sends the rows {listed(small + 1)} to the left child."
    )
    parts: list[Sum | Choice] = [
        Sum(
            f"What is G in bin {wanted} of the node's histogram?",
            of_parent,
            "Add up g over the rows in that bin.",
            added("{}", g[in_bin]),
        ),
        Sum(
            f"Find G in bin {wanted} of the right child, without reading that child's rows.",
            parent[0, wanted, G],
            "Take the left child's sum in that bin from the node's.",
            f"{show(of_parent)} − ({added('{}', g[in_bin & is_small])})",
        ),
    ]
    return Question(text, parts)


@kind(2, "From numbers to bins")
def binning(dice: Dice) -> Question:
    values = np.array(dice.sample(range(1, 40), 9), float)
    ordered = np.sort(values)
    edges = fit_bins(values[:, None], 3, np.random.default_rng(0))
    new = dice.choice([np.nan, edges[0, 1], edges[0, 2], ordered[-1] + 5, ordered[0] - 1])
    its_bin = to_bins(np.array([[new]]), edges)[0, 0]
    text = (
        f"A feature has the training values {listed(values)}. They are cut into the bins 1, 2 and "
        "3, with as many values in each. An edge lies midway between two values."
    )
    edge = Sum(
        "Where is the upper edge of bin 2?",
        edges[0, 2],
        "Sort the values. The edge lies between the sixth and the seventh.",
        fill("({} + {}) / 2", ordered[5], ordered[6]),
    )
    place = Choice(
        f"A new row's value is {'missing' if np.isnan(new) else show(new)}. Which bin does it get?",
        {f"bin {number}": number == its_bin for number in range(4)},
        f"The upper edges are {listed(edges[0, 1:3])} and ∞. A value gets the first bin whose "
        "upper edge is at least that value, and a missing one gets bin 0.",
    )
    return Question(text, [edge, place])


@kind(3, "A split's gain")
def gain(dice: Dice) -> Question:
    g = dice.whole(-4, 4, 5)
    h = dice.whole(1, 2, 5)
    n_left = dice.randint(2, 3)
    reg_lambda, gamma = dice.whole(1, 3), dice.halves(1, 2)
    left = np.array([g[:n_left].sum(), h[:n_left].sum()])
    node = np.array([g.sum(), h.sum()])
    split = gain_sum("What is the split's gain?", left, node, reg_lambda, gamma)
    require(left[0] * (node[0] - left[0]) < 0 and node[0] != 0)
    require_apart([split.answer, 0])
    require(-gamma < split.answer < gamma)  # so that γ may well decide
    text = (
        f"A leaf has five rows.{table({'row': numbered(5), 'g': g, 'h': h})}A split sends the "
        f"first {n_left} to the left. Use λ = {show(reg_lambda)} and γ = {show(gamma)}."
    )
    weight = Sum(
        "What is the left child's best weight?",
        leaf_weight(left[0], left[1], reg_lambda),
        "It is −G_L / (H_L + λ).",
        f"−({added('{}', g[:n_left])}) / ({added('{}', h[:n_left])} + {show(reg_lambda)})",
    )
    made = Choice("Is the split made?", yes_or_no(split.answer > 0), "Only if its gain is above 0.")
    return Question(text, [weight, split, made])


@kind(3, "Where missing values go")
def missing_side(dice: Dice) -> Question:
    cells = np.column_stack([dice.whole(-5, 5, 3), dice.whole(1, 4, 3)])
    missing, low, _ = cells
    node = cells.sum(axis=0)
    to_left = gain_sum("What is the gain if they go left?", low + missing, node, 1.0, 0.0)
    to_right = gain_sum("What is the gain if they go right?", low, node, 1.0, 0.0)
    require(max(to_left.answer, to_right.answer) > 0)
    sums = table({"bin": ["missing", "1", "2"], "G": cells[:, 0], "H": cells[:, 1]})
    text = (
        f"A node has this histogram.{sums}Bin 1 goes left and bin 2 right. The rows with a missing "
        "value may go either way. Use λ = 1 and γ = 0."
    )
    sides = best_of(["left", "right"], [to_left.answer, to_right.answer])
    side = Choice("Where does the tree send them?", sides, "To the side with the greater gain.")
    return Question(text, [to_left, to_right, side])


@kind(4, "Bias and variance")
def bias_and_variance(dice: Dice) -> Question:
    guesses = dice.whole(1, 9, 4)
    truth = dice.whole(1, 9)
    mean = guesses.mean()
    require(mean != truth and mean % 0.5 == 0 and guesses.var() > 0)
    text = (
        f"Four trees, each grown on another sample, predict {listed(guesses)} for one row. The "
        f"truth is {show(truth)}. Take these four for all the trees that there could be."
    )
    variance = Sum(
        "What is the variance of a tree's prediction?",
        rmse(guesses, mean) ** 2,
        "It is the mean squared distance from the mean prediction.",
        f"({added('({} − {})²', guesses, [mean] * 4)}) / 4",
    )
    forest = Sum(
        "What is the squared error of a forest that averages very many such trees?",
        rmse(guesses, truth) ** 2 - variance.answer,
        "Averaging removes the variance, and leaves the squared bias.",
        fill("({} − {})²", mean, truth),
    )
    return Question(text, [variance, forest])
