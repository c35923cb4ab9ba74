"""Questions on the book's last part: lessons 24 to 28."""

import numpy as np

from tinygbm.departures.pairs import Pair, with_pairs
from tinygbm.losses import QuantileLoss
from tinygbm.tabular import rmse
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
    show,
    table,
)


@kind(24, "Choosing a feature")
def pair_feature(dice: Dice) -> Question:
    x = dice.whole(1, 9, 5, 2)
    names = ["x_1", "x_2", "x_1 + x_2", "x_1 − x_2"]
    features = with_pairs(x, [Pair(0, 1, 1.0), Pair(0, 1, -1.0)]).T
    chosen = dice.randint(2, 3)
    y = features[chosen] > np.median(features[chosen])
    require(y.sum() == 2)
    parts_them = [f[y].min() > f[~y].max() or f[y].max() < f[~y].min() for f in features]
    require(sum(parts_them) == 1)
    rows = table({"row": numbered(5), "x_1": x[:, 0], "x_2": x[:, 1], "y": y})
    feature = Choice(
        "On which feature does one split part the classes perfectly?",
        dict(zip(names, map(bool, parts_them), strict=True)),
        f"It is {listed(features[chosen][y])} where y = 1, and {listed(features[chosen][~y])} "
        "elsewhere. On each of the others the classes overlap.",
    )
    return Question(
        f"A tree may split on two numbers, their sum or their difference. None is rescaled.{rows}",
        [feature],
    )


@kind(25, "The pinball loss")
def pinball(dice: Dice) -> Question:
    y = np.array(dice.sample(range(1, 20), 5), float)
    alpha = dice.choice([0.1, 0.25, 0.3, 0.7, 0.75, 0.9])
    guess = dice.whole(5, 15)
    require(y.min() < guess < y.max() and guess not in y)
    loss = QuantileLoss(alpha)
    best = loss.starting_score(y, np.ones(5))
    text = f"A leaf's rows have the targets {listed(y)}. We use the pinball loss with α = {alpha}."
    above, below = added("{}", y[y > guess] - guess), added("{}", guess - y[y < guess])
    summed = Sum(
        f"What is the summed loss of predicting {show(guess)}?",
        loss.value(y, np.full(5, guess)).sum(),
        "A target above the prediction costs α for each unit, and one below it 1 − α.",
        f"{alpha} × ({above}) + {show(1 - alpha)} × ({below})",
    )
    lowest = Choice(
        "Which prediction has the least loss?",
        {show(value): bool(value == best) for value in np.sort(y)},
        f"The α-quantile: the lowest target with at least {alpha} × 5 of the five at or below it.",
    )
    return Question(text, [summed, lowest])


@kind(26, "Cache lines")
def cache_lines(dice: Dice) -> Question:
    n_features = dice.choice([8, 16, 32])
    n_rows = 640 * dice.randint(1, 9)
    every = dice.choice([16, 32, 64])
    places = np.arange(n_rows * n_features)
    by_feature = places.reshape(n_features, n_rows)[:, ::every]
    by_row = places.reshape(n_rows, n_features)[::every]
    text = (
        f"A table of bins has {n_rows} rows and {n_features} features, at a byte each. Memory is "
        f"fetched in lines of 64 bytes, and the table begins where a line begins. A node has one "
        f"row in every {every}, evenly spaced, and we read all their bins."
    )
    features_first = Sum(
        "How many lines are fetched if each feature's bins lie together?",
        len(np.unique(by_feature // 64)),
        "A line then spans 64 rows, so every line holds a row of the node.",
        f"{n_rows} × {n_features} / 64",
    )
    rows_first = Sum(
        "And if each row's bins lie together?",
        len(np.unique(by_row // 64)),
        "Each row of the node lies within one line, which it shares with no other such row.",
        f"{n_rows} / {every}",
    )
    return Question(text, [features_first, rows_first])


@kind(27, "How many seeds?")
def seeds(dice: Dice) -> Question:
    pattern = np.array(dice.choice([[-1, -1, -1, 3], [-3, 1, 1, 1]]), float)
    lead = dice.choice([0.5, 1.0, 1.5, 2.0, 3.0])
    differences = dice.sample(list(lead + dice.whole(1, 3) * pattern), 4)
    deviation = rmse(differences, lead) * np.sqrt(4 / 3)
    needed = (3 * deviation / lead) ** 2
    require(4 < needed < 400)
    text = (
        f"With each of four seeds, a new part lowers a model's error by {listed(differences)}. "
        "Suppose that further seeds would show the same mean and the same standard deviation."
    )
    spread = Sum(
        "What is that standard deviation, s?",
        deviation,
        f"The mean is {show(lead)}. Divide the squared deviations by n − 1, and take the root.",
        f"√(({added('({} − {})²', differences, [lead] * 4)}) / 3)",
    )
    enough = Sum(
        "With how many seeds would the mean be just three standard errors?",
        needed,
        "Solve mean = 3 s / √n for n.",
        fill("(3 × {} / {})²", deviation, lead),
    )
    return Question(text, [spread, enough])


@kind(28, "Which model to put to work")
def which_model(dice: Dice) -> Question:
    names = ["GBDT", "DeepGBM", "GB-CENT"]
    trained, shuffled, later = (
        np.array(dice.sample(range(low, low + 15), 3)) for low in (10, 30, 45)
    )
    require(len({trained.argmin(), shuffled.argmin(), later.argmin()}) == 3)
    is_drifting = dice.random() < 0.5
    errors = {
        "on the training rows": trained,
        "on a random fifth, held out": shuffled,
        "on the last month, held out": later,
    }
    use = (
        "will predict next month's sales"
        if is_drifting
        else "will fill in the sales that were lost, at random, from those same months"
    )
    text = (
        f"Three models were tried on a year of sales. These are their errors."
        f"{table({'error': names, **errors})}The noise is too small to matter. The model {use}."
    )
    choice = Choice(
        "Which do you choose? Say why.",
        best_of(names, -later if is_drifting else -shuffled),
        "Go by the rows that were held out as they will be in real use: "
        + ("the last month." if is_drifting else "the random fifth."),
    )
    return Question(text, [choice])
