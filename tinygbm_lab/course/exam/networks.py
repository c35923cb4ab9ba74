"""Questions on networks: lessons 12 to 17."""

from collections.abc import Callable
from typing import Any

import numpy as np

import nn
from distill.catnn import catnn
from tinygbm.runtime import Floats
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

UNUSED = np.random.default_rng(0)  # for the starting weights, which are then replaced


def dense(weight: Floats, bias: Any = 0.0) -> nn.Dense:
    layer = nn.Dense(len(weight), weight.shape[1], UNUSED)
    layer.weight.value = weight
    layer.bias.value = np.zeros(weight.shape[1]) + bias
    return layer


def gradient_of(parameter: nn.Parameter) -> Floats:
    assert parameter.grad is not None
    if isinstance(parameter.grad, nn.RowGradient):
        return parameter.grad.to_dense(parameter.value.shape)
    return parameter.grad


def after_steps(optimizer: Any, start: float, gradients: Floats) -> float:
    """One weight, after the optimiser has taken a step with each gradient."""
    weight = nn.Parameter(np.array([start]))
    for gradient in gradients:
        weight.grad = np.array([gradient])
        optimizer.step({"w": weight})
    return float(weight.value[0])


@kind(12, "A backward pass")
def backward_pass(dice: Dice) -> Question:
    x, y = dice.whole(-3, 3), dice.whole(-5, 5)
    u, b, v = dice.whole(-3, 3, 3, 2)
    before_relu = u * x + b
    require(before_relu.prod() < 0 and abs(x) > 1)
    first = dense(u[None], b)
    network = nn.Sequential(first, nn.ReLU(), dense(v[:, None]))
    out, cache = network.forward(np.array([[x]]))
    network.backward(nn.SquaredLoss().gradient(np.array([[y]]), out), cache)
    prediction = out[0, 0]
    require(prediction != y)
    text = (
        "A network has two hidden neurons, h_j = max(u_j·x + b_j, 0). It predicts "
        "ŷ = v_1·h_1 + v_2·h_2, and its loss is L = ½ (ŷ − y)²."
        f"{table({'j': numbered(2), 'u': u, 'b': b, 'v': v})}"
        f"A row has x = {show(x)} and y = {show(y)}."
    )
    forward = added("{} × {}", v, before_relu.clip(0))
    hidden = f"Before the ReLU the neurons have {listed(before_relu)}."
    parts: list[Sum | Choice] = [Sum("What is ŷ?", prediction, hidden, forward)]
    for j in range(2):
        arithmetic = fill("({} − {}) × {} × {} × {}", prediction, y, v[j], before_relu[j] > 0, x)
        method = f"Multiply ŷ − y, v_{j + 1}, the ReLU's slope and x."
        slope = gradient_of(first.weight)[0, j]
        parts.append(Sum(f"What is ∂L/∂u_{j + 1}?", slope, method, arithmetic))
    return Question(text, parts)


@kind(12, "A dense layer, on a batch")
def dense_batch(dice: Dice) -> Question:
    x = dice.whole(-3, 3, 3, 2)
    d_out = dice.whole(-3, 3, 3)
    w = dice.distinct(-4, 4, 2)
    layer = dense(w[:, None])
    d_x = layer.backward(d_out[:, None], x)
    assert d_x is not None
    require(d_out.sum() != 0 and x[:, 1] @ d_out not in (0, d_out.sum(), x[:, 0] @ d_out))
    rows = table({"row": numbered(3), "x_1": x[:, 0], "x_2": x[:, 1], "∂L/∂out": d_out})
    text = (
        f"A layer gives out = w_1·x_1 + w_2·x_2 + b, with w = {show(w)}. For a batch of three "
        f"rows, its backward pass is handed these gradients.{rows}"
    )
    parts: list[Sum | Choice] = [
        Sum(
            "What is ∂L/∂w_2?",
            gradient_of(layer.weight)[1, 0],
            "The weight is used by every row, so add up x_2 × ∂L/∂out.",
            added("{} × {}", x[:, 1], d_out),
        ),
        Sum("What is ∂L/∂b?", gradient_of(layer.bias)[0], "A sum, not a mean.", added("{}", d_out)),
        Sum(
            "What is ∂L/∂x_1 for row 3?",
            d_x[2, 0],
            "That input reaches only its own row's output, through w_1.",
            fill("{} × {}", d_out[2], w[0]),
        ),
    ]
    return Question(text, parts)


@kind(13, "A test that can fail")
def telling_input(dice: Dice) -> Question:
    bugs: dict[str, Callable[[Floats, Floats], Floats]] = {
        "d_out, whatever x is": lambda x, d_out: d_out,
        "1 where x > 0, and 0 elsewhere": lambda x, d_out: 1.0 * (x > 0),
        "|d_out| where x > 0, and 0 elsewhere": lambda x, d_out: np.abs(d_out) * (x > 0),
        "d_out × x where x > 0, and 0 elsewhere": lambda x, d_out: d_out * x * (x > 0),
    }
    words, bug = dice.choice(list(bugs.items()))
    x, d_out = dice.whole(-2, 3, 2, 4)
    relu = nn.ReLU()
    right = relu.backward(d_out, relu(x))
    is_caught = bug(x, d_out) != right
    tests = [f"x = {show(a)}, d_out = {show(b)}" for a, b in zip(x, d_out, strict=True)]
    require((x < 0).any() and (d_out < 0).sum() >= 2)
    require(is_caught.sum() == 1 and len(set(tests)) == 4)
    text = (
        f"A ReLU's backward pass has a bug: it returns {words}. Four tests each compare it with "
        "finite differences, on one input."
    )
    method = f"The right results are {listed(right)}, and the bug gives {listed(bug(x, d_out))}."
    options = dict(zip(tests, is_caught.tolist(), strict=True))
    return Question(text, [Choice("Which test fails?", options, method)])


@kind(14, "Two optimisers")
def optimisers(dice: Dice) -> Question:
    start = dice.whole(1, 5)
    g = dice.whole(-6, 6, 2)
    rate = dice.choice([0.1, 0.2, 0.5])
    momentum = dice.choice([0.5, 0.8, 0.9])
    require(abs(g[0]) > 1)
    text = (
        f"A weight starts at {show(start)}. Its gradient is {show(g[0])} in the first step, and "
        f"{show(g[1])} in the second. The learning rate is η = {rate}."
    )
    with_momentum = Sum(
        f"Where is it after both steps of SGD with the momentum μ = {momentum}?",
        after_steps(nn.SGD(rate, momentum), start, g),
        "The velocity starts at 0. Each step is u ← μu + g, and then w ← w − ηu.",
        fill("{} − {} × {} − {} × ({} × {} + {})", start, rate, g[0], rate, momentum, *g),
    )
    with_adam = Sum(
        "Where would it be after the first step of Adam? Leave out ε and weight decay.",
        after_steps(nn.AdamW(rate), start, g[:1]),
        "After the correction, m̂ = g and v̂ = g². So the step has the length η.",
        fill("{} − {} × {} / √({}²)", start, rate, g[0], g[0]),
    )
    return Question(text, [with_momentum, with_adam])


@kind(15, "Batch norm")
def batch_norm(dice: Dice) -> Question:
    x = dice.whole(1, 9, 4)
    gamma, beta = dice.whole(2, 4), dice.whole(-3, 3)
    kept_mean, kept_variance = dice.whole(2, 6), dice.choice([4, 16, 25])
    require(gamma != beta and x.var() > 0)
    require(x.mean() % 1 == 0 and x[0] not in (x.mean(), kept_mean))
    layer = nn.BatchNorm(1, eps=0.0)
    layer.astype(np.float64)
    layer.gamma.value[:] = gamma
    layer.beta.value[:] = beta
    layer.mean.value[:] = kept_mean
    layer.variance.value[:] = kept_variance
    text = (
        f"A batch norm layer has γ = {show(gamma)} and β = {show(beta)}. Its running mean is "
        f"{show(kept_mean)}, and its running variance {kept_variance}. Leave out ε. A batch has "
        f"the values {listed(x)}."
    )
    scaled = "{} × ({} − {}) / √({}) + {}"
    predicting = Sum(
        "What does it give for the first value when it predicts?",
        layer(x[:, None])[0, 0],
        "It uses the running mean and variance.",
        fill(scaled, gamma, x[0], kept_mean, kept_variance, beta),
    )
    training = Sum(
        "And in training?",
        layer.forward(x[:, None], UNUSED)[0][0, 0],
        f"The batch has the mean {show(x.mean())} and, dividing by n, the variance "
        f"{show(x.var())}.",
        fill(scaled, gamma, x[0], x.mean(), x.var(), beta),
    )
    return Question(text, [predicting, training])


@kind(16, "A factorization machine")
def pair_term(dice: Dice) -> Question:
    v = dice.whole(-3, 3, 3, 2)
    layer = nn.Pairwise()
    term, cache = layer.forward(v[None])
    d_v = layer.backward(np.ones(1), cache)[0]
    text = (
        f"A row has three ids, with the vectors v_1 = {show(v[0])}, v_2 = {show(v[1])} and v_3 = "
        f"{show(v[2])}."
    )
    pairs = Sum(
        "What is the FM's pair term?",
        term[0],
        "Add up the inner products of the pairs 1 and 2, 1 and 3, and 2 and 3.",
        added(
            "({} × {} + {} × {})",
            v[[0, 0, 1], 0],
            v[[1, 2, 2], 0],
            v[[0, 0, 1], 1],
            v[[1, 2, 2], 1],
        ),
    )
    slope = Sum(
        "What is its derivative with respect to the first number of v_2?",
        d_v[1, 0],
        "A vector's gradient is the sum of the other vectors.",
        fill("{} + {}", v[0, 0], v[2, 0]),
    )
    return Question(text, [pairs, slope])


@kind(16, "An embedding's gradient")
def embedding_gradient(dice: Dice) -> Question:
    ids = np.array(dice.choices(range(3), k=5))
    d_out = dice.whole(-4, 4, 5)
    wanted = int(ids[0])
    start = dice.whole(1, 5)
    own = d_out[ids == wanted]
    require(len(own) in (2, 3) and own.sum() not in (0, *own))
    layer = nn.Embedding(3, 1, UNUSED)
    layer.backward(d_out.reshape(5, 1, 1), nn.Bags.of(ids[:, None]))
    gradient = gradient_of(layer.table)[wanted]
    rows = table({"row": numbered(5), "id": ids, "∂L/∂out": d_out})
    text = (
        f"A table holds one number for each id. Id {wanted} has {show(start)}. A batch "
        f"looks up five ids.{rows}"
    )
    moved = Sum(
        f"What is id {wanted}'s number after one step of plain SGD, with the learning rate 0.1?",
        after_steps(nn.SGD(0.1), start, gradient.astype(float)),
        "Its gradient is the sum over the rows that looked it up.",
        f"{show(start)} − 0.1 × ({added('{}', d_out[ids == wanted])})",
    )
    return Question(text, [moved])


@kind(17, "The size of a CatNN")
def catnn_size(dice: Dice) -> Question:
    n_fields, dim = dice.randint(3, 6), dice.choice([2, 4, 5])
    n_ids, width = 100 * dice.randint(1, 9), dice.choice([8, 10, 20])

    def size(n_ids: int, n_fields: int) -> int:
        parameters = catnn(n_ids, n_fields, dim, [width], UNUSED).parameters()
        return sum(parameter.value.size for parameter in parameters.values())

    text = (
        f"A CatNN has {n_fields} fields with {n_ids} ids in all, vectors of {dim} numbers, and one "
        f"hidden layer of {width} neurons. We add a field that has 50 ids."
    )
    growth = Sum(
        "How many parameters does this add?",
        size(n_ids + 50, n_fields + 1) - size(n_ids, n_fields),
        "Each id brings a weight and one vector, which both paths share. The MLP's input widens.",
        fill("50 × (1 + {}) + {} × {}", dim, dim, width),
    )
    return Question(text, [growth])
