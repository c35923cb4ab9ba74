"""Build 1. Run these with `tinygbm course check tree`."""

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from builds.tree import ObliviousTree, Question, grow_tree, histograms, question_gains
from hypothesis import example, given
from hypothesis import strategies as st

from nn.strategies import generators
from tinygbm_lab.course import ours
from tinygbm_lab.course.flights import flights, mean_loss
from tinygbm_lab.course.judging import (
    MANY_ROWS,
    bin_tables,
    call_gently,
    expect_loss_below,
    has_no_loop_over_rows,
)
from tinygbm_lab.course.kit import MISSING, N_BINS
from tinygbm_lab.course.testing import call, expect, numbers, show, whole_numbers

penalty = st.just(0.0) | numbers(low=0, high=2)


class Rows(NamedTuple):
    bins: np.ndarray
    g: np.ndarray
    h: np.ndarray


@st.composite
def small_rows(draw):
    n_rows = draw(st.integers(1, 8))
    bins = draw(bin_tables(n_rows, draw(st.integers(1, 3))))
    return Rows(bins, draw(numbers(n_rows)), draw(numbers(n_rows, low=0.5, high=2)))


def many_rows():
    rng = np.random.default_rng(0)
    bins = rng.integers(N_BINS, size=(MANY_ROWS, 2), dtype=np.uint8)
    return Rows(bins, rng.normal(size=MANY_ROWS), np.ones(MANY_ROWS))


def questions_about(bins):
    """Every question that parts these rows in a way of its own."""
    for feature, column in enumerate(bins.T):
        for threshold, missing_left in product(sorted({0, *column.tolist()}), (False, True)):
            yield Question(feature, threshold, missing_left)


def answer(question, row):
    own = row[question.feature]
    is_left = question.missing_left if own == MISSING else own <= question.threshold
    return "0" if is_left else "1"


def paths(questions, bins):
    """Each row's answers, such as "01" for left and then right."""
    return ["".join(answer(question, row) for question in questions) for row in bins]


def objective(leaves, rows, reg_lambda, gamma):
    """The summed cost of the leaves. Rows with the same entry in `leaves` share one."""
    total = 0.0
    for leaf in set(leaves):
        inside = [own == leaf for own in leaves]
        parabola = np.polynomial.Polynomial(
            [gamma, rows.g[inside].sum(), (rows.h[inside].sum() + reg_lambda) / 2]
        )
        total += parabola(parabola.deriv().roots()[0])
    return total


@given(st.data(), st.integers(1, 4), st.integers(1, 3), st.integers(0, 12))
def test_tree__leaves(data, n_rows, n_features, depth):
    bins = data.draw(bin_tables(n_rows, n_features))
    a_question = st.sampled_from(list(questions_about(bins)))
    questions = data.draw(st.lists(a_question, min_size=depth, max_size=depth))

    def leaves(questions, bins):
        return ObliviousTree(questions, np.zeros(2**depth)).leaves(bins)

    found = call_gently(leaves, questions=questions, bins=bins)
    expect("The result", found, [int(f"0{path}", 2) for path in paths(questions, bins)])
    assert np.asarray(found).dtype.kind in "iu", "Leaves index `values`, so they must be integers."


def test_tree__leaves__many_rows():
    tree = ObliviousTree([Question(0, 9, True)], np.zeros(2))
    has_no_loop_over_rows(tree.leaves, many_rows().bins)


def cells_of(rows, leaves, n_leaves):
    cells = np.zeros((n_leaves, rows.bins.shape[1], N_BINS, 3))
    for (row, feature), own in np.ndenumerate(rows.bins):
        cells[leaves[row], feature, own] += (rows.g[row], rows.h[row], 1)
    return cells


@given(st.data(), small_rows(), st.sampled_from([1, 2, 4, 16]))
def test_tree__histograms(data, rows, n_leaves):
    leaves = data.draw(whole_numbers(len(rows.g), below=n_leaves))
    found = call_gently(histograms, **rows._asdict(), leaves=leaves, n_leaves=n_leaves)
    expect("The result", found, cells_of(rows, leaves, n_leaves))


def test_tree__histograms__many_rows():
    has_no_loop_over_rows(histograms, *many_rows(), np.zeros(MANY_ROWS, np.int64), 1)


@given(st.data(), small_rows(), st.sampled_from([1, 2, 4]), penalty, penalty)
def test_tree__gains(data, rows, n_leaves, reg_lambda, gamma):
    leaves = data.draw(whole_numbers(len(rows.g), below=n_leaves))

    def gains_for(bins, g, h, leaves, n_leaves, reg_lambda, gamma):
        with np.errstate(all="ignore"):
            return question_gains(cells_of(rows, leaves, n_leaves), reg_lambda, gamma)

    settings = {"leaves": leaves, "n_leaves": n_leaves, "reg_lambda": reg_lambda, "gamma": gamma}
    gains = call(gains_for, **rows._asdict(), **settings)
    expect("The shape of the gains", np.shape(gains), (rows.bins.shape[1], N_BINS, 2))
    assert np.isfinite(gains).all(), "A gain is NaN or inf. Is 0 / 0 taken for a leaf with no rows?"

    before = objective(leaves.tolist(), rows, reg_lambda, gamma)
    for question in questions_about(rows.bins):
        halves = list(zip(leaves.tolist(), paths([question], rows.bins), strict=True))
        fall = before - objective(halves, rows, reg_lambda, gamma)
        feature, threshold, side = question
        expect(
            f"The gain of {show(question)}", gains[feature, threshold, int(side)], round(fall, 9)
        )
        if threshold + 1 < N_BINS and threshold + 1 not in rows.bins[:, feature]:
            what = (
                f"The gain of {show(question._replace(threshold=threshold + 1))}, at an empty bin,"
            )
            expect(what, gains[feature, threshold + 1, int(side)], round(fall, 9))


@given(generators())
def test_tree__gains__after_rounding(rng):
    bins = rng.integers(N_BINS - 1, size=(40, 3), dtype=np.uint8)
    rows = Rows(bins, rng.normal(size=40), rng.uniform(0.1, 1, 40))
    gains = question_gains(cells_of(rows, np.zeros(40, int), 1), 1.0, 0.5)
    assert np.allclose(np.asarray(gains)[:, -2, 1], 0), (
        "A question that sends every row left must gain 0, also when g and h are not round. "
        "Tell an empty leaf by its count: after a subtraction, its H may not be exactly 0."
    )


def grown(rows, depth, reg_lambda, gamma):
    with np.errstate(all="ignore"):
        settings = {"depth": depth, "reg_lambda": reg_lambda, "gamma": gamma}
        tree = call_gently(grow_tree, **rows._asdict(), **settings)
    assert isinstance(tree, ObliviousTree), f"Return an ObliviousTree, not {show(tree)}."
    return tree


@given(small_rows(), st.integers(0, 3), penalty, penalty)
def test_tree__questions(rows, depth, reg_lambda, gamma):
    def gain(earlier, question):
        before = objective(paths(earlier, rows.bins), rows, reg_lambda, gamma)
        return before - objective(paths([*earlier, question], rows.bins), rows, reg_lambda, gamma)

    questions = grown(rows, depth, reg_lambda, gamma).questions
    assert len(questions) <= depth, f"The tree has {len(questions)} levels, at a depth of {depth}."
    for level in range(min(len(questions) + 1, depth)):
        gain_of = partial(gain, questions[:level])
        best = max(questions_about(rows.bins), key=gain_of)
        better = f"{show(best)} gains {gain_of(best):.6g}"
        if level == len(questions):
            assert gain_of(best) < 1e-8, f"The tree stops after {level} level(s), but {better}."
            continue
        asked = questions[level]
        yours = f"Level {level + 1} asks {show(asked)}, which gains {gain_of(asked):.6g}"
        assert gain_of(asked) > gain_of(best) - 1e-8, f"{yours}, but {better}."
        assert gain_of(asked) > 1e-10, f"{yours}. The tree should have stopped before it."


ONE_LEAF_EMPTY = Rows(np.array([[1], [2], [3]], np.uint8), np.array([-1.0, 0.0, 2.0]), np.ones(3))
LAST_LEAF_EMPTY = Rows(np.uint8([[1, 1], [1, 2], [2, 1]]), np.array([-1.0, 1.0, 9.0]), np.ones(3))


@example(ONE_LEAF_EMPTY, 2, 0.0)
@example(LAST_LEAF_EMPTY, 2, 0.0)
@given(small_rows(), st.integers(0, 3), penalty)
def test_tree__weights(rows, depth, reg_lambda):
    tree = grown(rows, depth, reg_lambda, gamma=0.0)
    expect("The shape of the values", np.shape(tree.values), (2 ** len(tree.questions),))
    leaves = np.array([int(f"0{path}", 2) for path in paths(tree.questions, rows.bins)])
    for leaf, w in enumerate(tree.values):
        inside = leaves == leaf
        if not inside.any():
            expect(f"The weight of leaf {leaf}, which has no rows,", w, 0)
        slope = (rows.g[inside] + rows.h[inside] * w).sum() + reg_lambda * w
        expect(f"At your weight {show(w)}, the slope of the cost of leaf {leaf}", slope, 0)


def test_tree__flights():
    has_no_loop_over_rows(grow_tree, *many_rows(), 2, 1.0, 0.0)
    train, test = flights().halves()

    def grow(bins, g, h):
        tree = grow_tree(bins, g, h, 5, 5.0, 0.0)
        expect(
            "On flights, the shape of the values of a tree of depth 5", np.shape(tree.values), [32]
        )
        return tree

    forest = ours.boost(train.bins, train.y, grow, rate=0.3, n_rounds=30)
    loss = mean_loss(test.y, ours.forest_scores(forest, test.bins))
    expect_loss_below("a boosted forest of 30 of your trees", loss, 0.49, test.y)
