"""Questions on GB-CENT and on rankings: lessons 22 and 23."""

import numpy as np

from gbcent.cat_e import Factor
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.loss import Clicked, all_pairs_loss
from gbcent.recommender.recency import heat
from tinygbm.losses import SquaredLoss
from tinygbm.tabular.ranking import Listed, ndcg, recall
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


@kind(22, "A score of GB-CENT")
def score(dice: Dice) -> Question:
    q = dice.whole(-2, 2, 3, 2)
    biases = dice.halves(-1, 1, 3)
    overall = dice.whole(2, 4)
    length, threshold = dice.sample(range(80, 160, 10), 2)
    short, long = dice.sample([-0.4, -0.2, 0.1, 0.3], 2)
    require(q[1] @ q[2] != 0 and q[0] @ (q[1] + q[2]) != 0)
    cat_e = overall + biases.sum() + Factor([0], [1, 2])(q[None])[0]
    ids = table({"category": ["the user", "the film", "its genre"], "bias": biases, "vector": q})
    text = (
        f"A row's film and genre make its item side. The overall bias is {show(overall)}.{ids}"
        f"Of the row's categories only the user has a tree. It adds {show(short)} if the length "
        f"is at most {threshold} minutes, and {show(long)} otherwise. This film lasts {length}."
    )
    products = added("{} × ({} + {})", q[0], q[1], q[2])
    embedded = Sum(
        "What is CAT-E's score?",
        cat_e,
        "Add the biases, and the inner product of the two sides. Film and genre do not interact.",
        f"{added('{}', [overall, *biases])} + {products}",
    )
    leaf = short if length <= threshold else long
    whole = Sum("What is GB-CENT's?", cat_e + leaf, "Add the tree.", fill("{} + {}", cat_e, leaf))
    return Question(text, [embedded, whole])


@kind(22, "Does a category keep its tree?")
def tree_gain(dice: Dice) -> Question:
    y = dice.whole(1, 5, 3)
    scores = dice.whole(2, 4, 3)
    added_by_tree = np.array(dice.choices([-1.0, 0.5], k=3)) * dice.choice([-1, 1])
    least = dice.choice([0.0, 0.5])
    loss = SquaredLoss()
    gain = (loss.value(y, scores) - loss.value(y, scores + added_by_tree)).sum()
    require_apart([gain, least])
    require(abs(gain) < 2 and len(set(added_by_tree)) == 2)
    rows = table(
        {"row": numbered(3), "y": y, "score so far": scores, "the tree adds": added_by_tree}
    )
    text = (
        f"A tree was grown for one user. These are the user's validation rows.{rows}"
        f"A row's loss is half its squared error, and minTreeGain is {show(least)}."
    )
    before = added("{}²", scores - y)
    after = added("{}²", scores + added_by_tree - y)
    fall = Sum(
        "What is the tree's gain?",
        gain,
        "It is how far the summed loss falls.",
        f"½ × ({before}) − ½ × ({after})",
    )
    kept = Choice("Is it kept?", yes_or_no(gain > least), "Only if the gain is above minTreeGain.")
    return Question(text, [fall, kept])


@kind(23, "Judging a list")
def ranking(dice: Dice) -> Question:
    shown = np.array(dice.sample(range(8), 4))
    clicked = np.array(sorted(dice.sample(range(8), 3)))
    ranks = np.flatnonzero(np.isin(shown, clicked)) + 1
    require(len(ranks) in (1, 2))
    lists = [Listed(np.zeros(len(items), np.int64), items) for items in (clicked, shown)]
    names = np.array(list("ABCDEFGH"))
    text = (
        f"A user is shown {listed(names[shown])}, in that order. The items that they later click "
        f"are {listed(names[clicked])}."
    )
    found = Sum(
        "What is the recall at 4?",
        recall(lists[0], lists[1], 4),
        "It is the share of the clicked items that the list holds.",
        f"{len(ranks)} / 3",
    )
    worth = "1 / log₂(1 + {})"
    discounted = Sum(
        "What is the NDCG at 4?",
        ndcg(lists[0], lists[1], 4),
        "A hit is worth 1 / log₂(1 + rank). Divide by the worth of the best possible list.",
        f"({added(worth, ranks)}) / ({added(worth, numbered(3))})",
    )
    return Question(text, [found, discounted])


@kind(23, "The loss over all pairs")
def all_pairs(dice: Dice) -> Question:
    p, q = dice.halves(-1, 2, 2), dice.whole(-1, 2, 3)
    user, item = dice.randrange(2), dice.randrange(3)
    confidence = dice.whole(2, 6)
    s = p[user] * q[item]
    require(s != 1)
    clicked = Clicked(np.array([user]), np.array([item]), np.array([confidence]))
    text = (
        f"Each vector is a single number. Two users have p = {listed(p)}, and three items have "
        f"q = {listed(q)}. The only click is by user {user + 1} on item {item + 1}, with the "
        f"confidence c = {show(confidence)}. Leave out the prior."
    )
    squares = f"({added('{}²', p)}) × ({added('{}²', q)})"
    loss = Sum(
        "What is the loss over all six pairs?",
        all_pairs_loss(p[:, None], q[:, None], clicked)[0],
        f"The click has s = {show(s)}. Count every pair as a zero, which gives Σp² × Σq². Then "
        "swap the click's s² for c (1 − "
        "s)².",
        squares + fill(" − {}² + {} × (1 − {})²", s, confidence, s),
    )
    return Question(text, [loss])


@kind(23, "Which item is hot?")
def hottest(dice: Dice) -> Question:
    half_life = dice.choice([2, 5, 7])
    items = np.array([0, 0, 0, 0, 1, 1])
    halvings = np.concatenate([dice.whole(1, 4, 4), dice.whole(1, 3, 2) - 1])
    ages = half_life * halvings
    heats = heat(Pairs(np.arange(6), items, np.ones(6), -ages), 2, 0.0, half_life)
    text = (
        f"Item A's clicks are {listed(sorted(ages[:4]))} days old, and item B's are "
        f"{listed(sorted(ages[4:]))}. Each is by a different user. A click's worth halves every "
        f"{half_life} days."
    )
    of_a = Sum(
        "What is A's heat, or recent popularity?",
        heats[0],
        "Add up ½ to the power of age / half-life.",
        added("1 / {}", 2 ** halvings[:4]),
    )
    first = Choice("Which is hotter?", best_of(["A", "B"], heats), f"B has {show(heats[1])}.")
    return Question(text, [of_a, first])
