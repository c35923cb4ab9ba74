import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nn.strategies import generators
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.bin import fit_bins
from tinygbm.categories.encodings import encode_training
from tinygbm.categories.keys import COARSE_BINS, Combinations, KeyMaker, Part
from tinygbm.statistics import PRIOR_ROWS, Targets
from tinygbm.tabular import auc, read_training_rows


def encoded(X, y, encodings, in_time_order=False, combinations=(), **options):
    """The training matrix, a function that encodes new rows, and the folds and order used."""
    reader, rows = read_training_rows(X, y, in_time_order=in_time_order, **options)
    key_maker = KeyMaker(fit_bins(rows.numbers, COARSE_BINS, np.random.default_rng(0)))
    chosen = Combinations(key_maker, list(combinations))
    encoder, matrix = encode_training(rows, chosen, encodings, np.random.default_rng(1))
    targets = Targets(y[None], np.ones(len(y)), in_time_order, np.random.default_rng(1))
    return matrix, lambda new: encoder.transform(reader.read(new)), targets


@given(generators(), st.sampled_from(["mean", "ordered"]), st.booleans())
def test_a_training_row_gets_the_mean_of_the_rows_that_it_may_see(rng, encoding, in_time_order):
    ids, y = rng.choice(list("abcd"), 40), rng.normal(size=40)
    matrix, _, targets = encoded(pd.DataFrame({"id": ids}), y, [encoding], in_time_order)
    for i in range(40):
        visible = (
            targets.folds != targets.folds[i]
            if encoding == "mean"
            else targets.position < targets.position[i]
        )
        same, prior = y[visible & (ids == ids[i])], y[visible].sum() / max(visible.sum(), 1)
        assert_allclose(
            matrix[i, 0] + prior,
            (same.sum() + PRIOR_ROWS * prior) / (len(same) + PRIOR_ROWS),
            atol=1e-12,
        )


@given(generators(), st.booleans(), st.integers(0, 59))
def test_a_rows_own_target_does_not_touch_its_encoding(rng, in_time_order, row):
    X = pd.DataFrame(
        {
            "id": rng.choice(list("abcde"), 60),
            "tags": rng.choice(["x|y", "y", ""], 60),
            "n": np.arange(60),
        }
    )
    y, options = (
        rng.normal(size=60),
        {"multi_valued": {"tags": "|"}, "combinations": [(Part("coarse", 0), Part("field", 0))]},
    )
    before, after = (
        encoded(X, target, ["mean", "ordered", "detrended"], in_time_order, **options)[0]
        for target in (y, y + 99 * (X.index == row))
    )
    assert_array_equal(before[row], after[row])
    assert row == 59 or not np.array_equal(before, after)


def test_new_rows_get_means_counts_and_digits_from_all_training_rows():
    X, y = pd.DataFrame({"id": list("aab")}), np.array([1.0, 2, 6])
    transform = encoded(X, y, ["mean", "count", "binary"])[1]
    expected = [[(3 - 2 * 3) / 7, np.log(2), 1, 0], [(6 - 3) / 6, 0, 0, 1], [0, 0, 0, 0]]
    assert_allclose(transform(pd.DataFrame({"id": list("abz")})), expected)


def test_a_multi_valued_cell_averages_its_values():
    X = pd.DataFrame({"tags": ["a", "a|b", "a|c", "b", None]})
    transform = encoded(X, np.arange(5.0), ["count"], multi_valued={"tags": "|"})[1]
    assert_allclose(transform(X)[:, 0], np.log([3, 6**0.5, 3**0.5, 2, 1]))


@pytest.mark.parametrize("encoding", [None, "ordered"])
@pytest.mark.parametrize("n_ids", [1000, 10**9])
def test_an_id_column_of_pure_noise_gains_nothing(encoding, n_ids):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=12_000), "id": pd.Categorical(rng.integers(n_ids, size=12_000))}
    )
    y = 2 * X["x"] + rng.logistic(size=12_000) > 0
    settings = {"n_estimators": 40, "learning_rate": 0.1, "num_leaves": 6, "colsample_bytree": 1}
    with_id, without = (
        GBDTClassifier(**settings, category_encoding=encoding).fit(part[:6000], y[:6000])
        for part in (X, X[["x"]])
    )
    assert with_id.feature_importances_[1] < 0.03
    assert with_id.history_["train_loss"].min() > without.history_["train_loss"].min() - 0.01
    new = pd.concat([X[6000:], X[:1]])
    assert (
        abs(
            auc(y[new.index], with_id.decision_function(new))
            - auc(y[new.index], without.decision_function(new))
        )
        < 0.003
    )


def test_the_search_finds_a_planted_combination():
    rng = np.random.default_rng(0)
    codes = rng.integers(15, size=(8000, 4))
    X = pd.DataFrame(codes, columns=list("abcd")).astype("category")
    y = rng.normal(size=(15, 15))[codes[:, 1], codes[:, 3]] + 0.3 * rng.normal(size=8000)
    combined, single = (
        GBDTRegressor(n_combinations=n, n_estimators=200).fit(X[:6000], y[:6000]) for n in (1, 0)
    )
    assert combined.score(X[6000:], y[6000:]) > 0.85 > 0.7 > single.score(X[6000:], y[6000:])
    assert "mean(b * d)" in set(combined.trees_to_dataframe()["feature"])
    assert combined.feature_importances_[[1, 3]].min() > 0.4


def test_rows_sorted_by_their_id_keep_its_information():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(100), 20)
    X, y = (
        pd.DataFrame({"id": pd.Categorical(ids)}),
        rng.normal(size=100)[ids] + 0.2 * rng.normal(size=2000),
    )
    assert GBDTRegressor().fit(X, y).score(X, y) > 0.9


def test_a_constant_column_encodes_as_exactly_zero():
    X = pd.DataFrame({"same": ["a"] * 500})
    matrix, transform, _ = encoded(
        X, np.random.default_rng(0).normal(3, 1, 500), ["mean", "ordered", "detrended"]
    )
    assert not matrix.any() and not transform(X).any()


def test_a_detrended_mean_does_not_take_a_late_arrival_for_a_dear_one():
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 4000)
    ids = np.where(
        rng.random(4000) < 0.2,
        "dear",
        np.where((time > 0.7) & (rng.random(4000) < 0.3), "late", "plain"),
    )
    y = 10 * time + (ids == "dear")
    transform = encoded(pd.DataFrame({"id": ids}), y, ["ordered", "detrended"], in_time_order=True)[
        1
    ]
    plain, late, dear = transform(pd.DataFrame({"id": ["plain", "late", "dear"]}))
    assert late[0] > dear[0]
    assert_allclose([late[1] - plain[1], dear[1] - plain[1]], [0, 1], atol=0.3)


def test_a_category_can_name_any_of_many_classes():
    y = np.random.default_rng(0).permutation(np.arange(1400) % 35)
    X = pd.DataFrame({"shelf": [f"s{k}" for k in y]})
    model = GBDTClassifier(n_estimators=500, early_stopping_rounds=10)
    assert model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.99
