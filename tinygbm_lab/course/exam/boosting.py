"""Questions on boosting and on categories: lessons 5 to 7."""

from collections.abc import Callable

import numpy as np

from tinygbm.losses import LogisticLoss, PoissonLoss, SquaredLoss
from tinygbm.runtime import Floats
from tinygbm.split import leaf_weight
from tinygbm.statistics import PRIOR_ROWS, earlier_rows, other_folds, shrunk_excess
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
    require_apart,
    show,
    table,
)

Encode = Callable[[Floats], np.ndarray]  # from the targets to a feature


@kind(5, "A round of boosting")
def boosting_round(dice: Dice) -> Question:
    y = dice.whole(1, 12, 4)
    rate = dice.choice([0.1, 0.2, 0.5])
    n_left = dice.randint(1, 3)
    start = float(SquaredLoss().starting_score(y, np.ones(4)))
    g, h = SquaredLoss().derivatives(y, np.full(4, start))
    weight = leaf_weight(g[n_left:].sum(), h[n_left:].sum(), 1.0)
    require(start % 0.5 == 0 and weight != 0)
    text = (
        f"We boost with the squared loss, λ = 1 and the learning rate {rate}."
        f"{table({'x': numbered(4), 'y': y})}The first tree asks only “is x ≤ {n_left}?”."
    )
    parts: list[Sum | Choice] = [
        Sum("What is the starting score?", start, "The mean target.", f"({added('{}', y)}) / 4"),
        Sum(
            "What is the weight of the tree's right leaf, before the learning rate?",
            weight,
            "Each row has g = s − y and h = 1, and the weight is −G / (H + λ).",
            f"−({added('{}', g[n_left:])}) / ({4 - n_left} + 1)",
        ),
        Sum(
            "What is the score of the row with x = 4 after this round?",
            start + rate * weight,
            "Add the learning rate times its leaf's weight.",
            fill("{} + {} × {}", start, rate, weight),
        ),
    ]
    return Question(text, parts)


@kind(5, "A leaf for a yes or a no")
def logistic_leaf(dice: Dice) -> Question:
    p = np.array(dice.choices([0.1, 0.2, 0.4, 0.5, 0.6, 0.8, 0.9], k=4))
    y = dice.labels(4)
    g, h = LogisticLoss().derivatives(y, np.log(p / (1 - p)))
    require_apart([g.sum(), 0])
    rows = table({"row": numbered(4), "chance so far, p": p, "y": y})
    parts: list[Sum | Choice] = [
        Sum("What is G?", g.sum(), "Each row has g = p − y.", added("({} − {})", p, y)),
        Sum("What is H?", h.sum(), "Each row has h = p (1 − p).", added("{} × {}", p, 1 - p)),
        Sum(
            "What is the leaf's weight, with λ = 1?",
            leaf_weight(g.sum(), h.sum(), 1.0),
            "It is −G / (H + λ).",
            fill("−{} / ({} + 1)", g.sum(), h.sum()),
        ),
    ]
    return Question(f"We boost with the log loss. One leaf has these rows.{rows}", parts)


@kind(5, "Reading a learning curve")
def early_stopping(dice: Dice) -> Question:
    patience = dice.randint(2, 3)
    valid = np.array([64, *dice.sample(range(48, 61), 8)])
    train = 58 - 3 * np.arange(9)
    best_so_far = np.array([valid[: n + 1].argmin() for n in range(9)])
    is_over = np.arange(9) - best_so_far >= patience
    require(is_over.any())
    last = int(is_over.argmax())
    kept = int(best_so_far[last])
    require(kept > 1 and kept != valid.argmin())
    rounds = [f"round {n}" for n in numbered(9)]
    curves = table({"round": numbered(9), "training": train / 100, "validation": valid / 100})
    text = (
        f"These are a booster's losses, if it is left to run.{curves}Now it stops early, once "
        f"{patience} rounds in a row have not beaten the best."
    )
    stops = Choice(
        "Which is the last round that it runs?",
        {name: n == last for n, name in enumerate(rounds)},
        f"After round {kept + 1}, {patience} rounds in a row have no lower validation loss.",
    )
    keeps = Choice(
        "Up to which round does it keep the trees?",
        {name: n == kept for n, name in enumerate(rounds)},
        "The best that it has seen. It never reaches the lower loss of a later round.",
    )
    return Question(text, [stops, keeps])


@kind(6, "Two kinds of step")
def newton_step(dice: Dice) -> Question:
    mean = dice.whole(2, 5)
    y = dice.whole(1, 9, 3)
    g, h = PoissonLoss().derivatives(y, np.full(3, np.log(mean)))
    require_apart([g.sum(), 0])
    text = (
        "A row with the score s has the loss exp(s) − y·s. A leaf has three rows, with "
        f"y = {listed(y)}. All have exp(s) = {show(mean)} so far. Use λ = 0."
    )
    sum_of_g = added("({} − {})", [mean] * 3, y)
    plain = Sum(
        "What step does the leaf take in plain gradient boosting, which fits it to −g?",
        leaf_weight(g.sum(), 3.0, 0.0),
        "Here g = exp(s) − y, and the step is the mean of −g.",
        f"−({sum_of_g}) / 3",
    )
    newton = Sum(
        "What is Newton's step?",
        leaf_weight(g.sum(), h.sum(), 0.0),
        "Here h = exp(s), and the step is −G / H.",
        f"−({sum_of_g}) / (3 × {show(mean)})",
    )
    return Question(text, [plain, newton])


@kind(7, "A target statistic")
def target_statistic(dice: Dice) -> Question:
    groups = np.array(dice.choices([0, 1], k=7))
    y = dice.labels(7)
    prior = dice.choice([0.2, 0.3, 0.4])
    row = dice.randint(4, 5)
    own = groups == groups[row]
    require(own[:row].sum() >= 2 and own[row + 1 :].any() and y[own].any())
    order = np.arange(7)
    totals = np.array([earlier_rows(groups, order, y)[row], y[own].sum()])
    counts = np.array([earlier_rows(groups, order, np.ones(7))[row], own.sum()])
    encodings = prior + shrunk_excess(totals, counts, np.full(2, prior))
    require_apart(encodings)
    shops = ["AB"[group] for group in groups]
    text = (
        "These training rows are in order of "
        f"time.{table({'row': numbered(7), 'shop': shops, 'y': y})}"
        f"A shop is encoded as (T + m·ȳ) / (n + m), where T is the sum of y over n of its rows. "
        f"Use m = {show(PRIOR_ROWS)}, and take ȳ = {prior} as given."
    )
    asks = {
        f"What is row {row + 1}'s encoding, by the ordered scheme?": "Only earlier rows count.",
        f"What is the encoding of a new row of shop {shops[row]}?": "All that shop's rows count.",
    }
    parts: list[Sum | Choice] = []
    for i, (ask, method) in enumerate(asks.items()):
        arithmetic = fill(
            "({} + {} × {}) / ({} + {})", totals[i], PRIOR_ROWS, prior, counts[i], PRIOR_ROWS
        )
        parts.append(Sum(ask, encodings[i], method, arithmetic))
    return Question(text, parts)


@kind(7, "Finding the leak")
def leak(dice: Dice) -> Question:
    groups = np.array(dice.choices([0, 1], k=6))
    folds = np.arange(6) % 2
    order = np.arange(6)
    honest: dict[str, Encode] = {
        "the earlier rows": lambda y: earlier_rows(groups, order, y),
        "the rows of the other fold": lambda y: other_folds(groups, folds, y),
        "no targets, and only counts the shop's rows": lambda y: np.bincount(groups)[groups],
    }
    leaky: dict[str, Encode] = {
        "all the shop's rows": lambda y: np.bincount(groups, y)[groups],
        "the earlier rows and the row itself": lambda y: earlier_rows(groups, order, y) + y,
    }
    schemes = [*dice.sample(list(honest.items()), 2), dice.choice(list(leaky.items()))]
    dice.shuffle(schemes)
    y = dice.labels(6)
    row = dice.randint(2, 5)
    flipped = np.where(order == row, 1 - y, y)
    columns = {}
    moved = {}
    for name, (words, encode) in zip("PQR", schemes, strict=True):
        before, after = encode(y), encode(flipped)
        columns[name] = [
            f"{show(old)} → {show(new)}" for old, new in zip(before, after, strict=True)
        ]
        moved[name] = bool(before[row] != after[row])
        require((before != after).any() or words.startswith("no "))
    shops = ["AB"[group] for group in groups]
    text = (
        f"Three programs each make a feature from the shop. We change the target of row {row + 1} "
        f"from {show(y[row])} to {show(flipped[row])}, and run them again. Each cell has the "
        f"feature before and after.{table({'row': numbered(6), 'shop': shops, **columns})}"
    )
    uses = "; ".join(
        f"{name} uses {words}" for name, (words, _) in zip("PQR", schemes, strict=True)
    )
    method = f"Other rows' features may move, but not row {row + 1}'s own. ({uses}.)"
    return Question(text, [Choice("Which program is shown to leak? Say why.", moved, method)])
