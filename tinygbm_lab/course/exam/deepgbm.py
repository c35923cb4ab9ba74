"""Questions on DeepGBM: lessons 18 to 21."""

import numpy as np

import nn
from distill.deepgbm import DeepGBMInput, DeepGBMNetwork, OfflineBatch, OfflineLoss
from distill.gbdt2nn import GBDT2NN, GroupNetwork, embedding_loss
from distill.inputs import Inputs, standardised
from distill.single_tree import tree_output
from nn.losses import sigmoid
from tinygbm.runtime import Floats
from tinygbm_lab.course.exam.networks import UNUSED, after_steps, dense, gradient_of
from tinygbm_lab.course.exam.question import (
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

ONE_ROW = DeepGBMInput(np.ones((1, 1)), nn.Bags.of([[0]]))


def network_with(guess: Floats, readout: Floats, y_cat: float, w: Floats) -> DeepGBMNetwork:
    """A DeepGBM whose one student gives this guess for ONE_ROW, and whose CatNN gives y_cat."""
    inputs = Inputs(standardised(np.eye(2)), np.arange(1))
    group = GroupNetwork(inputs, [], dense(readout[:, None]), 0.0, UNUSED)
    group.body = nn.Sequential(dense(guess[None]))
    categories = nn.Linear(1, UNUSED)
    categories.bias.value[:] = y_cat
    network = DeepGBMNetwork(GBDT2NN([group], start=0.0), categories, w2=0.0)
    network.w.value = w
    return network


@kind(18, "A student of one tree")
def single_tree(dice: Dice) -> Question:
    beliefs = np.array(dice.choice([[1, 2, 7], [1, 3, 6], [2, 3, 5], [1, 4, 5]])) / 10
    beliefs = beliefs[dice.sample(range(3), 3)]
    values = np.array(dice.sample([-4, -3, -2, -1, 1, 2, 3, 4, 5], 3), float)
    leaf = dice.randrange(3)
    student = dense(np.log(beliefs)[None])
    d_scores = nn.SoftmaxLoss().gradient(np.eye(3)[[leaf]], student(np.ones((1, 1))))[0]
    leaves = table({"leaf": numbered(3), "its value q": values, "the student's belief": beliefs})
    text = (
        f"The tree sends a row to leaf {leaf + 1}. The beliefs are the softmax of the student's "
        f"scores.{leaves}"
    )
    output = Sum(
        "What is the student's output for this row (Eq. 6)?",
        tree_output(student, np.ones((1, 1)), values)[0],
        "Weigh every leaf's value by the belief in it.",
        added("{} × {}", beliefs, values),
    )
    slope = Sum(
        f"What is the derivative of the cross-entropy with respect to leaf {leaf + 1}'s score?",
        d_scores[leaf],
        "It is the belief less the target, which is 1 for the true leaf.",
        fill("{} − 1", beliefs[leaf]),
    )
    return Question(text, [output, slope])


@kind(19, "A leaf embedding")
def leaf_embedding(dice: Dice) -> Question:
    omega = dice.whole(-3, 3, 5, 2)
    leaves = [dice.randrange(2), 2 + dice.randrange(3)]
    guess = dice.whole(-3, 3, 2)
    readout, w0 = dice.whole(-2, 2, 2), dice.whole(1, 3)
    layer = nn.Embedding(5, 2, UNUSED)
    layer.table.value = omega
    G = layer(nn.Bags.of([[leaves]]))
    require((guess != G).all() and G.all())
    names = ["A1", "A2", "B1", "B2", "B3"]
    text = (
        "A group has a tree A with two leaves, and a tree B with three."
        f"{table({'leaf': names, 'its vector': omega})}A row ends in {names[leaves[0]]} and "
        f"{names[leaves[1]]}. The student guesses {show(guess)} for its embedding. The read-out "
        f"has w = {show(readout)} and w_0 = {show(w0)}."
    )
    loss = Sum(
        "What is the row's embedding loss, which is half the squared distance (Eq. 10)?",
        embedding_loss(guess[None, None], G, np.ones(1))[0],
        f"The row's embedding is the sum of its leaves' vectors, G = {show(G[0, 0])}.",
        f"½ × ({added('({} − {})²', guess, G[0, 0])})",
    )
    output = Sum(
        "What does the distilled group give for this row (Eq. 11)?",
        dense(readout[:, None], w0)(guess[None])[0, 0],
        "The read-out is applied to the student's guess. The trees are no longer asked.",
        f"{added('{} × {}', readout, guess)} + {show(w0)}",
    )
    return Question(text, [loss, output])


@kind(20, "Joining the two halves")
def equation_13(dice: Dice) -> Question:
    y_trees, y_cat = dice.halves(-2, 2, 2)
    w = np.array([dice.choice([0.8, 1.2, 1.5]), dice.choice([0.2, 0.4, 0.5])])
    y = dice.choice([0.0, 1.0])
    network = network_with(np.array([y_trees]), np.ones(1), y_cat, w)
    raw, cache = network.forward(ONE_ROW)
    network.backward(nn.LogisticLoss().gradient(np.array([y]), raw), cache)
    chance = sigmoid(raw)[0]
    text = (
        f"For one row, GBDT2NN gives {show(y_trees)} and CatNN gives {show(y_cat)}. Their weights "
        f"are w_1 = {w[0]} and w_2 = {w[1]}. The target is y = {show(y)}, and L is the log loss."
    )
    prediction = Sum(
        "What chance does DeepGBM predict (Eq. 13)?",
        chance,
        "Take the sigmoid of the weighted sum.",
        f"1 / (1 + exp(−({added('{} × {}', w, [y_trees, y_cat])})))",
    )
    slope = Sum(
        "What is ∂L/∂w_2?",
        gradient_of(network.w)[1],
        "The raw score has the gradient ŷ − y, and w_2 multiplies CatNN's output.",
        fill("({} − {}) × {}", chance, y, y_cat),
    )
    return Question(text, [prediction, slope])


@kind(20, "Training on two losses")
def equation_14(dice: Dice) -> Question:
    guess, G, readout, y_cat, y = dice.whole(-3, 3, 5)
    beta = dice.choice([0.2, 0.25, 0.4, 0.8])
    w = np.array([dice.choice([0.5, 2.0]), 1.0])
    network = network_with(np.array([guess]), np.array([readout]), y_cat, w)
    loss = OfflineLoss(network, nn.SquaredLoss(), beta)
    value, cache = loss.forward(OfflineBatch(ONE_ROW, np.array([y]), np.ones(1), np.array([[[G]]])))
    loss.backward(1.0, cache)
    prediction = network(ONE_ROW)[0]
    require(guess != G and prediction != y and abs(prediction - y) < 7)
    d_guess = gradient_of(network.parameters()["gbdt2nn.groups.0.body.layers.0.bias"])[0]
    text = (
        "A DeepGBM has one group, whose embedding is a single number. For one row the student "
        f"guesses Ĝ = {show(guess)}, and the trees' embedding is G = {show(G)}. The prediction is "
        f"ŷ = w_1·r·Ĝ + w_2·y_Cat, with w_1 = {show(w[0])}, the read-out r = {show(readout)}, "
        f"w_2 = 1 and y_Cat = {show(y_cat)}. The target is y = {show(y)}. Both losses are half a "
        f"squared error. Use α = {show(1 - beta)} and β = {beta}."
    )
    total = Sum(
        "What is the offline loss L (Eq. 14)?",
        value,
        f"Here ŷ = {show(prediction)}. Add α times the task's loss and β times the embedding loss.",
        added("{} × ½ × ({} − {})²", [1 - beta, beta], [prediction, guess], [y, G]),
    )
    slope = Sum(
        "What is ∂L/∂Ĝ?",
        d_guess,
        "The guess is used twice, so it gets α (ŷ − y) w_1 r, plus β (Ĝ − G).",
        fill(
            "{} × ({} − {}) × {} × {} + {} × ({} − {})",
            1 - beta,
            prediction,
            y,
            w[0],
            readout,
            beta,
            guess,
            G,
        ),
    )
    return Question(text, [total, slope])


@kind(21, "A model on a stream")
def online(dice: Dice) -> Question:
    rate = dice.choice([0.25, 0.5])
    y = 4 * dice.whole(1, 6, 3)
    loss = nn.SquaredLoss()
    weights = [4 * dice.whole(1, 6)]
    for target in y:
        gradient = loss.gradient(np.array([target]), np.array(weights[-1:]))
        weights.append(after_steps(nn.SGD(rate), weights[-1], gradient))
    before = np.array(weights[:3])
    require((before != y).all())
    text = (
        f"A model is one number w, which is also its prediction. It starts at {show(weights[0])}. "
        f"The targets {listed(y)} arrive in turn. On each it takes one step of plain SGD, on the "
        f"loss ½ (w − y)², with the learning rate {rate}."
    )
    last = Sum(
        "What is w after the second step?",
        weights[2],
        f"Each step is w ← w − η (w − y). The first leads to {show(weights[1])}.",
        fill("{} − {} × ({} − {})", weights[1], rate, weights[1], y[1]),
    )
    honest = Sum(
        "What is its mean absolute error on the stream, as an online model is to be judged?",
        np.abs(before - y).mean(),
        f"Each target is scored before it is learnt, so the predictions are {listed(before)}.",
        f"({added('{}', np.abs(before - y))}) / 3",
    )
    return Question(text, [last, honest])
