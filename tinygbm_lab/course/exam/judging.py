"""Questions on judging and explaining a model: lessons 8 to 11."""

import numpy as np

from tinygbm.bin import fit_bins
from tinygbm.explain.shap import shap_values
from tinygbm.losses import QuantileLoss
from tinygbm.predict import Forest
from tinygbm.tabular import rmse
from tinygbm.tabular.links import sigmoid
from tinygbm.tabular.metrics import accuracy, average_precision
from tinygbm.tree import LEAF, NODE
from tinygbm_lab.course.exam.question import (
    Choice,
    Dice,
    Question,
    Sum,
    added,
    fill,
    kind,
    listed,
    numbered,
    require,
    show,
    table,
)


@kind(8, "Reading a result")
def paired_comparison(dice: Dice) -> Question:
    n_errors = 3
    errors_of_a = dice.whole(20, 40, 4)
    differences = dice.whole(1, 7, 4) * dice.choice([-1, 1])
    mean = differences.mean()
    standard_error = rmse(differences, mean) / np.sqrt(4 - 1)
    require(standard_error > 0 and mean % 0.5 == 0 and mean != 0)
    margin = abs(mean) - n_errors * standard_error
    require(abs(margin) > 0.2)
    is_clear = margin > 0
    rows = table(
        {"seed": numbered(4), "error of A": errors_of_a, "error of B": errors_of_a - differences}
    )
    text = (
        f"Two models are measured on the same four seeds.{rows}"
        f"We believe a lead only if it is more than {n_errors} standard errors."
    )
    lead = Sum(
        "What is the mean of A's error less B's?",
        mean,
        "Subtract within each seed.",
        f"({added('{}', differences)}) / 4",
    )
    error = Sum(
        "What is the standard error of that mean?",
        standard_error,
        "It is s / √n, where s² divides the squared deviations of the differences by n − 1.",
        f"√(({added('({} − {})²', differences, [mean] * 4)}) / 3) / √(4)",
    )
    verdict = Choice(
        "What do you report?",
        {
            "A is better": bool(is_clear and mean < 0),
            "B is better": bool(is_clear and mean > 0),
            "a tie": not is_clear,
        },
        f"The lead is {abs(mean) / standard_error:.1f} standard errors. A lower error is better.",
    )
    return Question(text, [lead, error, verdict])


@kind(9, "A rare class")
def rare_class(dice: Dice) -> Question:
    p = np.array(sorted(dice.sample(range(5, 95, 5), 8), reverse=True)) / 100
    y = np.isin(np.arange(8), dice.sample(range(6), 3)).astype(float)
    value = dice.choice([10, 20, 40])
    cost = value * dice.choice([0.2, 0.25, 0.3, 0.4])
    is_called = p > cost / value
    require(np.abs(p - cost / value).min() > 0.01)
    require(0 < y[is_called].sum() < is_called.sum())
    text = (
        f"A call costs {show(cost)}, and a sale brings {value}. A model gives eight customers "
        f"calibrated chances to buy.{table({'customer': numbered(8), 'chance': p, 'buys': y})}"
    )
    cut_off = Sum(
        "Above which chance does a call pay?",
        cost / value,
        "The expected gain, chance × value, must exceed the cost.",
        fill("{} / {}", cost, value),
    )
    precision = Sum(
        "What is the precision of calling those customers?",
        accuracy(y[is_called], np.ones(is_called.sum())),
        "It is the share of the called customers who buy.",
        fill("{} / {}", y[is_called].sum(), is_called.sum()),
    )
    ranking = Sum(
        "At each buyer, take the precision of the list down to there. What is the mean of these?",
        average_precision(y, p),
        "This is the average precision. Divide the buyers so far by the place in the list.",
        f"({added('{} / {}', numbered(3), np.flatnonzero(y) + 1)}) / 3",
    )
    return Question(text, [cut_off, precision, ranking])


@kind(9, "What class weights do")
def class_weights(dice: Dice) -> Question:
    weight = dice.choice([2, 3, 4, 5, 9])
    p = dice.choice([0.5, 0.6, 0.7, 0.75, 0.8, 0.9])
    odds = p / (1 - p) / weight
    text = (
        f"A model was trained with each positive row counted {weight} times. Suppose that it "
        f"fits that weighted table perfectly. It gives a row the chance {p}."
    )
    chance = Sum(
        "What is the row's true chance?",
        sigmoid(np.array([np.log(odds)]))[0],
        f"The weights multiply the odds by {weight}, so the true odds are {p} / {show(1 - p)} / "
        f"{weight}. A chance is odds / (1 + odds).",
        fill("{} / (1 + {})", odds, odds),
    )
    return Question(text, [chance])


@kind(10, "Shapley values")
def shapley(dice: Dice) -> Question:
    values = np.array(dice.sample(range(0, 40, 4), 4), float).reshape(2, 2)  # by a, and then b
    tree = np.zeros(7, NODE)
    tree["feature"] = [0, 1, 1, LEAF, LEAF, LEAF, LEAF]
    tree["bin"] = 1
    tree["left"][:3] = [1, 3, 5]
    tree["count"] = [4, 2, 2, 1, 1, 1, 1]
    tree["value"][3:] = values.ravel()
    edges = fit_bins(np.eye(2), 255, np.random.default_rng(0))
    a, b = dice.choices([0, 1], k=2)
    of_a, _, baseline = shap_values(
        Forest.of(edges, [tree], np.zeros(1)), np.array([[a, b]], float)
    )[0, 0]
    knowing_a, knowing_b = values[a].mean(), values[:, b].mean()
    require(knowing_a - values.mean() != values[a, b] - knowing_b)
    leaves = table({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "prediction": values.ravel()})
    text = (
        f"A tree has four leaves, each with a quarter of the training rows.{leaves}"
        f"We explain its prediction for a row with a = {a} and b = {b}."
    )
    start = Sum(
        "What is the baseline, the expected prediction when no feature is known?",
        baseline,
        "It is the mean over the training rows.",
        f"({added('{}', values.ravel())}) / 4",
    )
    share = Sum(
        "What is the Shapley value of a?",
        of_a,
        f"Knowing only a gives {show(knowing_a)}, and knowing only b gives {show(knowing_b)}. "
        "Average what a changes when it is learnt first, and when it is learnt second.",
        fill("(({} − {}) + ({} − {})) / 2", knowing_a, baseline, values[a, b], knowing_b),
    )
    return Question(text, [start, share])


@kind(11, "An interval from past errors")
def interval(dice: Dice) -> Question:
    surprises = np.array(dice.sample(range(1, 9), 5)) / 2
    spreads = dice.whole(1, 2, 5) * 2
    errors = surprises * spreads * dice.whole(-1, 1, 5)
    q = QuantileLoss(0.79).starting_score(surprises, np.ones(5))  # the fourth of five
    row = int(np.flatnonzero(surprises == q)[0])
    require(abs(errors[row]) != np.sort(np.abs(errors))[3])
    predicted, spread = dice.whole(20, 60), dice.whole(3, 6)
    rows = table({"held-out row": numbered(5), "y − ŷ": errors, "spread": spreads})
    text = f"A model's interval is ŷ ± q × spread.{rows}"
    factor = Sum(
        "What is the least q with which four of these five rows lie in their intervals?",
        q,
        f"The surprises |y − ŷ| / spread are {listed(surprises)}. Take the fourth smallest.",
        fill("{} / {}", abs(errors[row]), spreads[row]),
    )
    upper = Sum(
        f"A new row has ŷ = {show(predicted)} and the spread {show(spread)}. What is the "
        "upper end of its interval?",
        predicted + q * spread,
        "Add q spreads.",
        fill("{} + {} × {}", predicted, q, spread),
    )
    return Question(text, [factor, upper])


@kind(11, "Finding the leak in time")
def late_labels(dice: Dice) -> Question:
    today = dice.randint(20, 28)
    delay = dice.randint(2, 5)
    newest = today - delay  # the latest day whose targets are known
    days = range(today - 6, today + 1)
    text = (
        f"At noon on day {today} we predict whether an order will be sent back. For the orders of "
        f"a day d, the answer becomes known on the morning of day d + {delay}. Months later we "
        "make a training table. One feature is the share of earlier orders that were sent back."
    )
    last_day = Choice(
        "For that order, what is the last day whose orders the feature may use? Say why.",
        {f"day {day}": day == newest for day in days},
        f"The answers for day {newest + 1} arrive on day {today + 1}, after the prediction.",
    )
    return Question(text, [last_day])
