"""Random thresholds, pairs and shared splits: what each does, and that it pays where it should."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.departures.random_thresholds import keep_random_thresholds
from tinygbm.departures.shared_splits import blend

PLAIN = {"n_estimators": 150, "learning_rate": 0.15, "early_stopping_rounds": 20}


def slanted(n, seed=0):
    """A wave along income − 1000·debt, in columns of very different sizes."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)) * [1000, 1, 5], columns=["income", "debt", "noise"])
    return X, np.sin(2 * (X["income"] / 1000 - X["debt"])) + rng.normal(size=n) / 10


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


@given(st.integers(0, 255), st.integers(1, 9), st.floats(0, 1, exclude_max=True))
def test_the_kept_thresholds_are_spread_out_and_end_with_the_last(n_thresholds, n_wanted, luck):
    table = np.arange(256.0) + 1000 * np.arange(4.0)[:, None]
    n_kept = keep_random_thresholds(table, n_thresholds, n_wanted, luck)
    kept = table[0, :n_kept]
    assert n_kept == min(n_thresholds, n_wanted + 1)
    assert_array_equal(table[3, :n_kept], kept + 3000)
    if n_kept > 2:
        assert kept[-1] == n_thresholds - 1 and np.ptp(np.diff(kept[:-1])) <= 1


def test_every_threshold_gets_its_turn():
    tried = set()
    for luck in np.linspace(0, 0.999, 200):
        table = np.tile(np.arange(256.0), (4, 1))
        tried |= set(table[0, : keep_random_thresholds(table, 100, 3, luck)])
    assert tried == set(range(100))


def test_random_thresholds_follow_a_smooth_target_better():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (2400, 4))
    truth = np.sin(X).sum(axis=1)
    y = truth + rng.normal(size=2400) / 3
    fits = [GBDTRegressor(**PLAIN, n_thresholds=k).fit(X[:400], y[:400]) for k in (0, 1)]
    every, random = (rmse(model, X[400:], truth[400:]) for model in fits)
    assert random < 0.9 * every


def test_pairs_follow_a_slanted_border_and_speak_of_the_users_columns(tmp_path):
    (X, y), (X_new, y_new) = slanted(1500), slanted(1500, seed=1)
    model = GBDTRegressor(**PLAIN, n_pairs=2).fit(X, y)
    assert rmse(model, X_new, y_new) < 0.7 * rmse(GBDTRegressor(**PLAIN).fit(X, y), X_new, y_new)

    first, sign, _, _, second = model.trees_to_dataframe()["feature"][0].split()
    assert ({first, second}, sign) == ({"income", "debt"}, "-")
    assert_allclose(model.feature_importances_, [0.5, 0.5, 0], atol=0.03)
    X_new.loc[0, "debt"], X_new.loc[1, ["income", "debt"]] = np.nan, np.inf
    reasons = model.explain(X_new[:9])
    assert list(reasons) == ["income", "debt", "noise", "(baseline)"]
    assert_allclose(reasons.sum(axis=1), model.predict(X_new[:9]))

    model.save(tmp_path / "m")
    assert_array_equal(GBDTRegressor.load(tmp_path / "m").predict(X_new), model.predict(X_new))


def test_validation_drops_pairs_that_do_not_help():
    X, _ = slanted(3000)
    y = (X["income"] > 0) + 2.0 * (X["debt"] > 1) + np.random.default_rng(1).normal(size=3000) / 3
    assert GBDTRegressor(**PLAIN, n_pairs=4).fit(X, y).model_.encoder.pairs == []


@pytest.mark.parametrize("column", [2, 3, -1, 10**6])
def test_a_file_whose_pair_names_no_number_is_refused(column, tmp_path):
    X, y = slanted(600)
    model = GBDTRegressor(**PLAIN, n_pairs=1).fit(X[["income", "debt"]], y)
    model.model_.encoder.pairs[0] = model.model_.encoder.pairs[0]._replace(second=column)
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match=r"model file|damaged|cannot"):
        GBDTRegressor.load(tmp_path / "m")


def test_a_blend_is_the_slope_and_the_curvature_along_one_direction():
    one_class_each = np.repeat(np.eye(4, dtype=np.float32)[..., None], 2, axis=2)
    w, squares = blend(one_class_each, np.random.default_rng(0)).T
    assert_allclose([w.sum(), (w**2).mean()], [0, 1], atol=1e-6)
    assert_allclose(squares, w**2, rtol=1e-6)


def test_shared_splits_give_each_class_the_same_leaves_and_its_own_newton_step():
    X, number = slanted(600)
    y = np.digitize(number, [-0.5, 0, 0.5])
    stump = {"n_estimators": 1, "learning_rate": 1.0, "early_stopping_rounds": None}
    model = GBDTClassifier(**stump, shared_splits=True, reg_lambda=2.0).fit(X, y)
    leaves = model.apply(X)
    assert leaves.shape == (600, 4) and (leaves == leaves[:, :1]).all() and leaves.max() > 5

    nodes = model.trees_to_dataframe().dropna(subset="leaf").sort_values("leaf")
    for k, tree in nodes.groupby("tree"):
        p = np.mean(y == k)
        g = np.bincount(leaves[:, 0], p - (y == k))
        h = np.bincount(leaves[:, 0]) * p * (1 - p)
        assert_allclose(tree["value"], -g / (h + 2), atol=1e-5)


def test_only_an_open_ended_fit_gets_the_departures_by_default():
    X, number = slanted(900)
    y = np.digitize(number, [-0.5, 0.5])
    off = {"n_thresholds": 0, "n_pairs": 0, "shared_splits": False, "colsample_bytree": 1.0}
    for limit in ({"n_estimators": 20}, {"n_estimators": 20, "early_stopping_rounds": None}):
        plain = GBDTClassifier(**limit, **off).fit(X, y)
        assert_array_equal(GBDTClassifier(**limit).fit(X, y).apply(X), plain.apply(X))

    model = GBDTClassifier().fit(X, y)
    assert model.model_.encoder.pairs


def test_the_departures_are_the_same_on_one_thread_and_on_two():
    X, number = slanted(6000)
    y = np.digitize(number, [-0.5, 0.5])
    on = {"n_estimators": 10, "n_thresholds": 3, "n_pairs": 2, "shared_splits": True}
    one, two = (GBDTClassifier(**on, n_jobs=n).fit(X, y).predict_proba(X) for n in (1, 2))
    assert_array_equal(one, two)
