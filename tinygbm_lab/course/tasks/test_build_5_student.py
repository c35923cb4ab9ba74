"""Build 5. Run these with `tinygbm course check student`."""

import copy
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from builds.student import Rows, fit, forward, gradients, leaf_embedding, new_student, update
from hypothesis import given, settings
from hypothesis import strategies as st

import nn
from nn.strategies import generators
from tinygbm_lab.course import ours
from tinygbm_lab.course.flights import flights, mean_loss
from tinygbm_lab.course.judging import (
    call_gently,
    dense_gradient,
    expect_loss_below,
    forests,
    loss_slopes_match,
)
from tinygbm_lab.course.kit import Plan, log_loss
from tinygbm_lab.course.testing import call, expect, telling_sizes, whole_numbers

betas = st.sampled_from([0.25, 0.0, 1.0, 0.9])


@given(st.data(), forests(), st.integers(1, 3), st.integers(1, 3))
def test_student__embedding(data, forest, n_rows, dim):
    bins = data.draw(whole_numbers(n_rows, 1, below=3, dtype=np.uint8))
    G = call_gently(leaf_embedding, forest=forest, bins=bins, dim=dim)
    expect("The shape of G", np.shape(G), (n_rows, dim))
    for row, (leaf,) in enumerate(bins):
        terms = np.multiply(forest.factors, [tree.values[leaf] for tree in forest.trees])
        expect(f"The sum of row {row} of G", G[row].sum(), forest.start + terms.sum())
        for column in range(dim):
            wanted = terms[column::dim].sum() + forest.start / dim
            expect(f"G[{row}, {column}]", G[row, column], wanted)


class Case(NamedTuple):
    parameters: dict
    rows: Rows
    G: np.ndarray


@st.composite
def cases(draw, has_labels=True):
    """With labels, the first row has one, and any of the others may lack it."""
    n_rows, n_inputs, width, dim = (draw(telling_sizes()) for _ in range(4))
    y = [np.nan] * n_rows
    if has_labels:
        y = [draw(st.sampled_from([1, 0, np.nan] if row else [1, 0])) for row in range(n_rows)]
    rng = draw(generators())
    parameters = ours.FM.new(4, 2, 2, rng) | new_student(n_inputs, width, dim, rng)
    parameters = {name: rng.normal(0, 0.7, value.shape) for name, value in parameters.items()}
    ids = rng.integers(2, size=(n_rows, 2)) + np.array([0, 2])
    rows = Rows(rng.normal(size=(n_rows, n_inputs)), ids, np.array(y, float))
    return Case(parameters, rows, rng.normal(size=(n_rows, dim)))


def by_the_library(parameters, rows):
    """The guess and the scores."""
    mlp = nn.MLP([1, 1, 1], np.random.default_rng(0))
    for parameter, name in zip(mlp.parameters().values(), ["W1", "b1", "W2", "b2"], strict=True):
        parameter.value = parameters[name]
    guess = mlp(rows.x)
    halves = [guess @ parameters["readout"], ours.FM.scores(parameters, rows.ids)]
    return guess, parameters["w"] @ halves


def eq_14(parameters, rows, G, beta):
    guess, scores = by_the_library(parameters, rows)
    losses = [log_loss(y, score) for y, score in zip(rows.y, scores, strict=True) if y in (0, 1)]
    distances = [((ours - true) ** 2).sum() / 2 for ours, true in zip(guess, G, strict=True)]
    return np.float64((1 - beta) * np.mean(losses or 0) + beta * np.mean(distances))


@settings(max_examples=30)
@given(cases())
def test_student__forward(case):
    parameters, rows, _ = case
    found = call_gently(forward, parameters=parameters, x=rows.x, ids=rows.ids, fm=ours.FM)
    guess, scores = by_the_library(parameters, rows)
    expect("The guess", found.guess, guess)
    expect(
        "The guess that your `hidden` leads to",
        found.hidden @ parameters["W2"],
        guess - parameters["b2"],
    )
    expect("y_cat", found.y_cat, ours.FM.scores(parameters, rows.ids))
    expect("The array of scores", found.scores, scores)


def check_gradients_of(names, case, beta, rng):
    parameters, rows, G = case
    loss = partial(eq_14, rows=rows, G=G, beta=beta)

    def yours(parameters):
        return gradients(parameters, rows, G, beta, ours.FM)

    loss_slopes_match("Your model", parameters, names, loss, yours, rng, y=rows.y, beta=beta)


NETWORK = ["W2", "b2", "W1", "b1"]


@settings(max_examples=30)
@given(cases(), betas, generators())
def test_student__label_gradients(case, beta, rng):
    """Of the parameters that only the labels teach."""
    names = [name for name in case.parameters if name not in NETWORK]
    check_gradients_of(names, case, beta, rng)


@settings(max_examples=5)
@given(cases(has_labels=False), betas, generators())
def test_student__label_gradients__with_no_label(case, beta, rng):
    """Only this part has batches with no label, so a slip with those costs points only here."""
    found = call_gently(gradients, **case._asdict(), beta=beta, fm=ours.FM)
    for name, value in case.parameters.items():
        gradient = dense_gradient(found, name, value.shape)
        wanted = np.nan_to_num(gradient) if name in NETWORK else np.zeros(value.shape)
        expect(f"With no label in the batch, the gradient of {name!r}", gradient, wanted)
    check_gradients_of(["b2"], case, beta, rng)


@settings(max_examples=30)
@given(cases(), betas, generators())
def test_student__network_gradients(case, beta, rng):
    check_gradients_of(NETWORK, case, beta, rng)


def expect_gradients(what, found, parameters, rows, G, beta):
    wanted = gradients(parameters, rows, G, beta, ours.FM)
    for name, value in parameters.items():
        expect(
            f"{what}, going by your own `gradients`, the gradient of {name!r}",
            dense_gradient(found, name, value.shape),
            dense_gradient(wanted, name, value.shape),
        )


@settings(max_examples=30)
@given(cases(), st.lists(betas, max_size=3), generators())
def test_student__fit(case, stages, rng):
    parameters, rows, G = case
    batch = np.array([rng.integers(len(G)), 0])
    some = Rows(*(column[batch] for column in rows))
    left = list(stages)

    def train(parameters, gradients_of, n_rows):
        assert left, "You call train more often than there are betas."
        assert parameters is case.parameters, "Give train the parameters themselves, not a copy."
        expect("The n_rows that you give to train", n_rows, len(G))
        beta = left.pop(0)
        what = f"In the stage with β = {beta}, for the batch {batch.tolist()}"
        expect_gradients(what, gradients_of(batch), parameters, some, G[batch], beta)

    call(lambda *_: fit(parameters, rows, G, stages, ours.FM, train), y=rows.y, betas=stages)
    assert not left, "Call train once for each β."


class Nudger:
    """An optimiser that checks each step's gradients, and then moves every parameter a little."""

    def __init__(self, rows, G, beta):
        self.objective = (rows, G, beta)
        self.n_steps = 0

    def step(self, parameters, gradients):
        self.n_steps += 1
        what = f"In step {self.n_steps}, with the guess from before the update for G"
        expect_gradients(what, gradients, parameters, *self.objective)
        for value in parameters.values():
            value += 0.1


@settings(max_examples=30)
@given(cases(), betas, st.sampled_from([2, 1, 0, 3]))
def test_student__update(case, beta, n_steps):
    parameters, rows, _ = case
    guess, scores = by_the_library(parameters, rows)
    wanted_w = parameters["w"] + 0.1 * n_steps
    optimiser = Nudger(rows, guess, beta)

    def run(*_):
        return update(parameters, rows, beta, n_steps, ours.FM, optimiser)

    found = call(run, y=rows.y, beta=beta, n_steps=n_steps)
    expect("The number of steps", optimiser.n_steps, n_steps)
    expect("The parameters must move in place. Afterwards, w", parameters["w"], wanted_w)
    expect("Score first, and only then learn. The result", found, scores)


@cache
def distilled():
    """A model of January to June, where nine labels in ten are hidden, and the later flights."""
    past = flights().take(flights().month <= 6)
    grow = partial(ours.grow_tree, depth=4, reg_lambda=5.0, gamma=0.0)
    teacher = ours.boost(past.bins, past.y, grow, rate=0.3, n_rounds=30)

    has_label = np.arange(len(past.y)) % 10 == 0
    rows = Rows(past.ramps(), past.ids, np.where(has_label, past.y, np.nan))
    rng = np.random.default_rng(0)
    parameters = ours.FM.new(flights().n_ids, 5, 4, rng) | new_student(rows.x.shape[1], 32, 4, rng)
    G = leaf_embedding(teacher, past.bins, 4)
    fit(parameters, rows, G, [1.0, 1.0, 0.9], ours.FM, ours.trainer(0.003, Plan(2, 125), rng))
    return parameters, flights().take(flights().month > 6)


def test_student__flights():
    parameters, later = distilled()
    scores = forward(parameters, later.ramps(), later.ids, ours.FM).scores
    expect_loss_below("your distilled model", mean_loss(later.y, scores), 0.497, later.y)


def test_student__online_flights():
    parameters, later = copy.deepcopy(distilled())
    optimiser = ours.Adam(0.003)
    scores = []
    for start in range(0, len(later.y), 100):
        batch = later.take(slice(start, start + 100))
        rows = Rows(batch.ramps(), batch.ids, batch.y)
        before = forward(parameters, rows.x, rows.ids, ours.FM).scores
        scores.append(update(parameters, rows, 0.5, 4, ours.FM, optimiser))
        expect("Score first, and only then learn. On flights, the result", scores[-1], before)
    loss = mean_loss(later.y, np.concatenate(scores))
    expect_loss_below("your model, updated every 100 flights,", loss, 0.483, later.y)
