"""Build 4. Run these with `tinygbm course check fm`."""

from itertools import combinations

import numpy as np
from builds.fm import fit_fm, fm_gradients, fm_scores, new_fm
from hypothesis import given, settings
from hypothesis import strategies as st

from nn.strategies import generators
from tinygbm_lab.course import ours
from tinygbm_lab.course.flights import flights, mean_loss
from tinygbm_lab.course.judging import (
    MANY_ROWS,
    call_gently,
    expect_loss_below,
    has_no_loop_over_rows,
    loss_slopes_match,
    slopes_match,
)
from tinygbm_lab.course.kit import ABSENT, Plan, RowGradient, log_loss
from tinygbm_lab.course.testing import expect, numbers, telling_sizes, whole_numbers

IDS_A_FIELD = 2


@st.composite
def id_tables(draw, n_rows, n_fields):
    """Field f has the ids 2f and 2f + 1."""
    choice = draw(whole_numbers(draw(n_rows), draw(n_fields), below=IDS_A_FIELD + 1))
    first_ids = IDS_A_FIELD * np.arange(choice.shape[1])
    return np.where(choice == IDS_A_FIELD, ABSENT, first_ids + choice)


def shapes_for(ids, dim):
    n_fields = ids.shape[1]
    n_ids = IDS_A_FIELD * n_fields
    return {"bias": (1,), "weights": (n_ids,), "table": (n_ids, dim), "strengths": (n_fields,) * 2}


def random_parameters(ids, dim, rng):
    return {name: rng.normal(0, 0.5, shape) for name, shape in shapes_for(ids, dim).items()}


def by_the_formula(parameters, ids):
    w0, w, V, r = (parameters[name] for name in ("bias", "weights", "table", "strengths"))
    scores = []
    for x in ids:
        fields = [i for i in range(len(x)) if x[i] != ABSENT]
        pairs = sum(r[i, j] * (V[x[i]] @ V[x[j]]) for i, j in combinations(fields, 2))
        scores.append(w0[0] + sum(w[x[i]] for i in fields) + pairs)
    return np.array(scores)


def many_rows():
    ids = np.tile([0, 2, 4], (MANY_ROWS, 1))
    return random_parameters(ids, 2, np.random.default_rng(0)), ids


@given(st.data(), id_tables(st.integers(1, 3), st.integers(1, 4)), st.integers(1, 3))
def test_fm__scores(data, ids, dim):
    parameters = {name: data.draw(numbers(*shape)) for name, shape in shapes_for(ids, dim).items()}
    found = call_gently(fm_scores, parameters=parameters, ids=ids)
    expect("The result", found, by_the_formula(parameters, ids))


def test_fm__scores__many_rows():
    has_no_loop_over_rows(fm_scores, *many_rows())


telling_ids = id_tables(telling_sizes(), telling_sizes())


def lists_only_used_rows(gradients, name, ids):
    assert isinstance(gradients[name], RowGradient), f"The gradient of {name!r} is no RowGradient."
    unused = set(gradients[name].rows.tolist()) - set(ids.ravel().tolist())
    assert not unused, f"The gradient of {name!r} has entries for {unused}, which are not in ids."


def check_gradients_of(names, ids, dim, rng):
    def output(parameters):
        return by_the_formula(parameters, ids)

    def gradients(parameters, d_scores):
        return fm_gradients(parameters, ids, d_scores)

    parameters = random_parameters(ids, dim, rng)
    slopes_match("fm_gradients", parameters, names, output, gradients, rng, ids=ids, dim=dim)
    for name in {"weights", "table"} & set(names):
        lists_only_used_rows(gradients(parameters, np.ones(len(ids))), name, ids)


@settings(max_examples=40)
@given(telling_ids, telling_sizes(), generators())
def test_fm__linear_gradients(ids, dim, rng):
    check_gradients_of(["bias", "weights"], ids, dim, rng)


@settings(max_examples=40)
@given(telling_ids, telling_sizes(), generators())
def test_fm__table_gradient(ids, dim, rng):
    check_gradients_of(["table"], ids, dim, rng)


def test_fm__table_gradient__many_rows():
    has_no_loop_over_rows(fm_gradients, *many_rows(), np.ones(MANY_ROWS))


@settings(max_examples=40)
@given(telling_ids, telling_sizes(), generators())
def test_fm__strengths_gradient(ids, dim, rng):
    check_gradients_of(["strengths"], ids, dim, rng)


@settings(max_examples=25)
@given(telling_ids, numbers(low=0, high=2), generators())
def test_fm__objective(ids, penalty, rng):
    y = rng.integers(2, size=len(ids)).astype(float)
    batch = rng.permutation(len(ids))[: max(len(ids) - 1, 1)]

    def loss(parameters):
        used = ids[batch][ids[batch] != ABSENT]
        squares = (parameters["weights"][used] ** 2).sum() + (parameters["table"][used] ** 2).sum()
        losses = log_loss(y[batch], by_the_formula(parameters, ids[batch]))
        return (losses.sum() + penalty * squares / 2) / len(batch)

    def gradients(parameters):
        calls = []

        def train(parameters, gradients_of, n_rows):
            calls.append((parameters, gradients_of, n_rows))

        parameters["bias"] += 1  # training moves the parameters after fit_fm has been called
        fit_fm(parameters, ids, y, penalty, train)
        parameters["bias"] -= 1
        assert len(calls) == 1, f"Call train once. You call it {len(calls)} times."
        given_parameters, gradients_of, n_rows = calls[0]
        assert given_parameters is parameters, "Give train the parameters themselves, not a copy."
        expect("The n_rows that you give to train", n_rows, len(ids))
        return gradients_of(batch)

    parameters = random_parameters(ids, 3, rng)
    shown = {"ids": ids, "y": y, "penalty": penalty, "batch": batch}
    loss_slopes_match("gradients_of", parameters, list(parameters), loss, gradients, rng, **shown)
    for name in ("weights", "table"):
        lists_only_used_rows(gradients(parameters), name, ids[batch])


def test_fm__flights():
    """Is the plane a large one? That depends on pairs, such as the carrier and the destination."""
    train, test = flights().halves()
    rng = np.random.default_rng(0)
    parameters = new_fm(flights().n_ids, n_fields=5, dim=8, rng=rng)
    fit_fm(parameters, train.ids, train.large, 0.001, ours.trainer(0.03, Plan(5, 250), rng))

    assert np.ptp(parameters["strengths"]) > 0.1, "On flights, the strengths are not learnt."
    loss = mean_loss(test.large, fm_scores(parameters, test.ids))
    expect_loss_below("your FM's guess of whether the plane is large", loss, 0.265, test.large)
