"""Assignment 1. Run these with `tinygbm course check`."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from tinygbm import histogram, split
from tinygbm.bin import bin_of
from tinygbm_lab.course.testing import call, expect, numbers, show, whole_numbers

positive = numbers(low=0.5)
penalty = numbers(low=0)
not_finite = st.sampled_from([np.nan, np.inf, -np.inf])


@given(
    x=numbers(low=-300, high=300) | not_finite,
    first=numbers(low=-300, high=300),
    gaps=st.lists(numbers(low=0.5, high=3), min_size=1, max_size=3),
    n_thresholds=st.integers(0, 254),
)
@example(x=np.nan, first=0.0, gaps=[1.0], n_thresholds=2)
@example(x=1.0, first=0.0, gaps=[1.0], n_thresholds=2)
@example(x=-np.inf, first=0.0, gaps=[1.0], n_thresholds=2)
@example(x=np.inf, first=0.0, gaps=[1.0], n_thresholds=254)
def test_bin_of(x, first, gaps, n_thresholds):
    thresholds = first + np.cumsum(np.resize(gaps, n_thresholds)) - gaps[0]
    unused = [np.inf] * (255 - n_thresholds)
    edges = np.array([-np.inf, *thresholds, *unused])
    high_enough = [b for b in range(1, 256) if x <= edges[b]]
    wanted = 0 if np.isnan(x) else high_enough[0]
    expect("The bin", call(bin_of, x=x, edges=edges), wanted)


def test_bin_of__every_bin():
    edges = np.array([-np.inf, *range(1, 255), np.inf])
    for x in np.arange(0.5, 256, 0.5):
        what = f"If bin b ends at b, up to 254, the bin of {x}"
        expect(what, call(bin_of, x=x, edges=edges), min(np.ceil(x), 255))


def draw_indices(data, n):
    """Some of the numbers from 0 to n - 1, at least one, in rising order."""
    chosen = data.draw(st.sets(st.integers(0, n - 1), min_size=1))
    return np.array(sorted(chosen), np.uint32)


@given(st.data(), st.integers(1, 4) | st.just(20), st.integers(1, 5))
def test_histogram(data, n_rows, n_features):
    few_bins = data.draw(whole_numbers(3, below=256, dtype=np.uint8))  # so that rows share bins
    by_row = few_bins[data.draw(whole_numbers(n_rows, n_features, below=3))]
    gradients = data.draw(numbers(n_rows, 2)).astype(np.float32)
    rows = draw_indices(data, n_rows)
    features = draw_indices(data, n_features)

    cells = np.zeros((256 * len(features), 4))
    call(
        histogram.add_scattered_rows,
        by_row=by_row,
        features=features,
        rows=rows,
        gradients=gradients,
        cells=cells,
    )

    wanted = np.zeros_like(cells)
    for row in rows:
        g, h = gradients[row]
        for k, feature in enumerate(features):
            cell = 256 * k + int(by_row[row, feature])
            wanted[cell, :3] += (g, h, 1)
    differs = (cells != wanted).any(axis=1)
    for cell in np.flatnonzero(differs):
        expect(f"The G, H and count of cells[{cell}]", cells[cell, :3], wanted[cell, :3])


@given(st.data(), st.lists(st.integers(1, 4) | st.just(256), min_size=1, max_size=4))
def test_subtraction(data, n_bins):
    n_bins = np.array(n_bins)
    features = draw_indices(data, len(n_bins))
    small = np.zeros((len(features), 256, 4))
    large = np.zeros((len(features), 256, 4))
    for k, feature in enumerate(features):
        small_sums, large_sums = data.draw(numbers(2, 2, 3))
        first_and_last = [0, n_bins[feature] - 1]
        small[k, first_and_last, :3] = small_sums
        large[k, first_and_last, :3] = large_sums

    parent = small + large
    child = small.copy()
    call(histogram.subtract_histogram, n_bins=n_bins, features=features, parent=parent, child=child)
    expect("After the call, child", child, small)
    expect("After the call, parent", parent, large)


def cost(g, h, reg_lambda, w, alpha=0.0):
    """What a leaf with the sums G and H and the weight w adds to the objective."""
    return g * w + 0.5 * (h + reg_lambda) * w**2 + alpha * abs(w)


def least_cost(g, h, reg_lambda, alpha=0.0):
    """Found by search, with no formula: drop the worse third of an interval, again and again."""
    low, high = -40.0, 40.0
    for _ in range(80):
        third = (high - low) / 3
        lower_cost = cost(g, h, reg_lambda, low + third, alpha)
        upper_cost = cost(g, h, reg_lambda, high - third, alpha)
        if lower_cost < upper_cost:
            high -= third
        else:
            low += third
    return cost(g, h, reg_lambda, low, alpha)


def expect_the_minimum(w, g, h, reg_lambda, alpha=0.0):
    assert w is not None, "The weight is None. Is a return missing?"
    found = cost(g, h, reg_lambda, w, alpha)
    least = least_cost(g, h, reg_lambda, alpha)
    complaint = f"Your w = {show(w)} costs {show(found)}, but another w costs only {show(least)}."
    assert found <= least + 1e-9, complaint


@given(numbers(), penalty, penalty)
@example(1.0, 0.0, 0.0)
def test_leaf_weight(g, h, reg_lambda):
    w = call(split.leaf_weight, g=g, h=h, reg_lambda=reg_lambda)
    if h + reg_lambda == 0:
        expect("With H + lambda = 0, the weight", w, 0)
    else:
        expect_the_minimum(w, g, h, reg_lambda)


def fall_in_cost(g_left, h_left, g, h, reg_lambda, alpha=0.0):
    """How much less two children cost than their parent."""
    parent = least_cost(g, h, reg_lambda, alpha)
    left = least_cost(g_left, h_left, reg_lambda, alpha)
    right = least_cost(g - g_left, h - h_left, reg_lambda, alpha)
    return round(parent - (left + right), 9) + 0.0  # and not −0.0


@given(numbers(), positive, numbers(), positive, penalty, penalty)
def test_split_gain(g_left, h_left, g_right, h_right, reg_lambda, gamma):
    sums = {"g_left": g_left, "h_left": h_left, "g": g_left + g_right, "h": h_left + h_right}
    found = call(split.split_gain, **sums, reg_lambda=reg_lambda, gamma=gamma)
    expect("The gain", found, fall_in_cost(**sums, reg_lambda=reg_lambda) - gamma)


# A bin's sums are its G, its H and its count of rows.
bin_sums = st.tuples(numbers(), numbers(low=0.5, high=2), st.integers(1, 3).map(float))
EMPTY = (0.0, 0.0, 0.0)
BEST_SPLIT_FIRST = [(-4.0, 1.0, 3.0), (0.0, 1.0, 3.0), (4.0, 1.0, 1.0)]
TWO_EQUAL_SPLITS = [(-4.0, 1.0, 1.0), (0.0, 1.0, 1.0), (4.0, 1.0, 1.0)]
BEST_SPLIT_LEAVES_ONE_ROW = [(0.0, 1.0, 3.0), (0.0, 1.0, 3.0), (4.0, 1.0, 1.0)]


@given(
    bins=st.lists(bin_sums, min_size=1, max_size=5),
    extra=st.just(EMPTY) | bin_sums,
    min_rows=st.integers(1, 4),
    min_weight=numbers(low=0, high=2),
    costs=st.tuples(penalty, numbers(low=0, high=1)),  # λ and γ
)
@example(bins=BEST_SPLIT_LEAVES_ONE_ROW, extra=EMPTY, min_rows=2, min_weight=0.0, costs=(1, 0))
@example(bins=BEST_SPLIT_LEAVES_ONE_ROW, extra=EMPTY, min_rows=1, min_weight=1.0, costs=(1, 0))
@example(bins=BEST_SPLIT_FIRST, extra=(1.0, 1.0, 1.0), min_rows=4, min_weight=0.0, costs=(1, 0))
@example(bins=BEST_SPLIT_FIRST, extra=EMPTY, min_rows=1, min_weight=0.0, costs=(0, 0))
@example(bins=TWO_EQUAL_SPLITS, extra=EMPTY, min_rows=1, min_weight=0.0, costs=(1, 0))
def test_best_threshold(bins, extra, min_rows, min_weight, costs):
    rules = split.Rules(
        num_leaves=2,
        min_child_samples=min_rows,
        min_child_weight=min_weight,
        reg_lambda=costs[0],
        gamma=costs[1],
    ).typed()
    # The sums up to each threshold. As in the library, the table has more columns than are in use.
    running = np.cumsum(bins, axis=0)
    left = np.column_stack([running.T, (-9.0, 1.0, 4.0)])
    g, h, n = (running[-1] + extra).tolist()

    best_gain = 0.0
    best_threshold = 0
    for threshold, (g_left, h_left, n_left) in enumerate(running + extra):
        enough_rows = min(n_left, n - n_left) >= min_rows
        enough_weight = min(h_left, h - h_left) > min_weight
        if enough_rows and enough_weight:
            gain = split.split_gain(g_left, h_left, g, h, rules.reg_lambda, rules.gamma)
            if gain > best_gain:
                best_gain = gain
                best_threshold = threshold

    gains = np.zeros(len(bins))
    node = (g, h, n)
    found = call(split.best_threshold, left=left, extra=extra, node=node, rules=rules, gains=gains)
    expect("The gain and its threshold", found, (best_gain, best_threshold))


@given(numbers(), positive, penalty, penalty)
def test_lasso_leaf__weight(g, h, reg_lambda, alpha):
    from exercises.lasso_leaf import lasso_weight

    w = call(lasso_weight, g=g, h=h, reg_lambda=reg_lambda, alpha=alpha)
    expect_the_minimum(w, g, h, reg_lambda, alpha)


@given(numbers(), positive, numbers(), positive, penalty, penalty)
def test_lasso_leaf__gain(g_left, h_left, g_right, h_right, reg_lambda, alpha):
    from exercises.lasso_leaf import lasso_gain

    sums = {"g_left": g_left, "h_left": h_left, "g": g_left + g_right, "h": h_left + h_right}
    found = call(lasso_gain, **sums, reg_lambda=reg_lambda, alpha=alpha)
    expect("The gain", found, fall_in_cost(**sums, reg_lambda=reg_lambda, alpha=alpha))
