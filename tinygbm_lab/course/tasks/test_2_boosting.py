"""Assignment 2. Run these with `tinygbm course check`."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nn.strategies import generators, sizes
from tinygbm import losses, statistics
from tinygbm_lab.course.bugs import SeededBugs
from tinygbm_lab.course.testing import (
    call,
    expect,
    gradients_hold,
    numbers,
    stays_finite,
    telling_scores,
    telling_sizes,
    whole_numbers,
)


@given(st.data(), telling_sizes(), generators())
def test_logistic(data, n, rng):
    y = data.draw(whole_numbers(n, below=2)).astype(float)
    raw = telling_scores(rng, n)
    gradients_hold(losses.LogisticLoss(), (y, raw), rng)
    stays_finite(losses.LogisticLoss().derivatives, y=y, raw=1000 * raw)


@given(st.data(), telling_sizes(2), telling_sizes(), generators())
def test_softmax(data, n_classes, n, rng):
    classes = data.draw(whole_numbers(n, below=n_classes))
    y = np.eye(n_classes)[classes].T  # one-hot, (classes, rows)
    raw = telling_scores(rng, n_classes, n)
    gradients_hold(losses.SoftmaxLoss(), (y, raw), rng)
    stays_finite(losses.SoftmaxLoss().derivatives, y=y, raw=1000 * raw)


def few_of(data, n, below):
    """n whole numbers, of which at most three differ."""
    few = data.draw(whole_numbers(3, below=below))
    return few[data.draw(whole_numbers(n, below=3))]


@given(st.data(), sizes(1, 8))
def test_other_folds(data, n):
    groups = few_of(data, n, below=1000)
    values = data.draw(numbers(n))
    folds = few_of(data, n, below=statistics.N_FOLDS)
    wanted = []
    for i in range(n):
        same_group = groups == groups[i]
        other_fold = folds != folds[i]
        wanted.append(values[same_group & other_fold].sum())
    found = call(statistics.other_folds, groups=groups, folds=folds, values=values)
    expect("The result", found, wanted)


def test_other_folds__many_rows():
    """A loop over pairs of rows runs out of time here."""
    rows = np.arange(1_000_000)
    groups = rows // 100
    folds = rows % 10
    found = statistics.other_folds(groups, folds, np.ones(len(rows)))
    wanted = np.full(len(rows), 90)
    expect("For 10,000 groups, each with ten 1s in each fold, the result", found, wanted)


@given(st.data(), sizes(1, 8))
def test_earlier_rows(data, n):
    groups = few_of(data, n, below=1000)
    values = data.draw(numbers(n))
    order = data.draw(st.permutations(range(n)))
    wanted = []
    for i in range(n):
        before = order[: order.index(i)]
        wanted.append(sum(values[j] for j in before if groups[j] == groups[i]))
    found = call(statistics.earlier_rows, groups=groups, order=np.array(order), values=values)
    expect("The result", found, wanted)


@given(st.data(), telling_sizes(), sizes(11, 19).map(lambda n: n / 10), generators())
def test_tweedie(data, n, power, rng):
    from exercises.tweedie import TweedieLoss

    fee = data.draw(sizes(1, 8)) / 4
    loss = TweedieLoss(power, fee)
    y = data.draw(numbers(n, low=0))
    y[0] += 1  # with zeros alone, a wrong term can look like a wrong factor
    raw = telling_scores(rng, n)
    mean = fee + np.exp(raw)
    first_term = mean ** (2 - power) / (2 - power)
    second_term = y * mean ** (1 - power) / (1 - power)
    expect("The value, which you are not to change,", loss.value(y, raw), first_term - second_term)
    gradients_hold(loss, (y, raw), rng, power=power, fee=fee)
    _, h = loss.derivatives(y + 10, raw - 6)  # a large cost and a low score: the true h is below 0
    assert np.all(h > 0), "Some h is not above 0, so a leaf would step uphill. Give 1 there."
    _, h = loss.derivatives(np.array([100.0]), np.array([-6.0]))
    expect("With y = 100 and raw = -6, where the true h is below 0, your h", h, [1.0])


def mean_over(sees, prior=lambda y: 0.0):
    """An encoder in which row i averages a prior and the targets of some rows j of its id.

    Those are the rows for which sees(i, j, n) holds, where n is the number of rows of the id.
    """

    def encode(ids, y):
        ids = np.asarray(ids)
        y = np.asarray(y, float)
        i, j = np.indices((len(y), len(y)))
        same_id = ids[i] == ids[j]
        n = same_id.sum(axis=1, keepdims=True)
        seen = same_id & sees(i, j, n)
        total = np.where(seen, y, 0).sum(axis=1)
        return (total + prior(y)) / (seen.sum(axis=1) + 1)

    return encode


def every_row(i, j, n):
    return i >= 0


def in_another_fold(i, j, n):
    return i % 5 != j % 5


def earlier(i, j, n):
    return j < i


def earlier_or_itself(i, j, n):
    return j <= i


def others_unless_alone(i, j, n):
    return (j != i) | (n == 1)


def in_another_fold_unless_last(i, j, n):
    return in_another_fold(i, j, n) | (i == len(i) - 1)


def count_rows(ids, y):
    return np.bincount(ids)[ids].astype(float)


ENCODERS = SeededBugs(
    {
        "the mean of the other folds": mean_over(in_another_fold),
        "the mean of the earlier rows": mean_over(earlier),
        "the number of rows of the id": count_rows,
    }
)


def leak(bug, encoder):
    from exercises.leak_test import check_no_leak

    ENCODERS.caught(check_no_leak, bug, encoder)


def test_leak_test__all_rows():
    leak("the mean of all the id's rows", mean_over(every_row))


def test_leak_test__late_read():
    leak("a running mean that is read too late", mean_over(earlier_or_itself))


def test_leak_test__prior():
    leak("the prior is the mean of all rows", mean_over(earlier, prior=np.mean))


def test_leak_test__lone_id():
    leak("an id that occurs once falls back on its own row", mean_over(others_unless_alone))


def test_leak_test__last_row():
    leak("the last row is left in its own fold", mean_over(in_another_fold_unless_last))
