"""Fits that could go wrong with no error to show for it."""

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from distill import CatNNClassifier, DeepGBMClassifier
from nn.strategies import generators
from tests.helpers import TREES, shop
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import Rows, auc, hold_out, log_loss
from tinygbm.tabular.eval_metric import EvalMetric


@given(generators(), st.lists(st.integers(1, 9) | st.integers(1, 3000), min_size=2), st.booleans())
def test_a_hold_out_never_takes_most_of_the_rows(rng, sizes, in_time_order):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    n = len(groups)
    rows = Rows(np.zeros((n, 1)), y=np.zeros(n), groups=groups, in_time_order=in_time_order)
    split = hold_out(rows, 0.1, rng)
    if split.valid is not None:
        assert len(split.valid) <= n / 2
        assert not set(split.train.groups) & set(split.valid.groups)


@pytest.mark.parametrize("with_category", [False, True])
def test_copies_with_a_few_wrong_labels_do_not_flatter_a_coin_toss(with_category):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 4))).add_prefix("x")
    if with_category:
        X["shop"] = rng.choice(list("abc"), 600)
    y = np.repeat(rng.random(600) < 0.5, 4) ^ (rng.random(2400) < 0.1)
    model = GBDTClassifier(n_estimators=100, eval_metric="auc").fit(X.loc[X.index.repeat(4)], y)
    assert model.history_["valid_score"].max() < 0.7


def separation(y, p):
    return abs(p[y == 1].mean() - p[y == 0].mean())


@pytest.mark.parametrize(
    ("metric", "n_classes", "higher_is_better"),
    [
        (separation, 2, True),
        (auc, 2, True),
        (lambda y, p: np.corrcoef(y, p)[0, 1] ** 2, 0, True),
        (lambda y, p: np.abs(y - p).max(), 0, False),
        (lambda y, p: ("gap", abs(np.mean(y <= p) - 0.1), False), 0, False),
        (lambda y, p: ("stated", np.abs(y - p).mean(), True), 0, True),
    ],
)
def test_a_metric_is_followed_the_right_way(metric, n_classes, higher_is_better):
    y = np.random.default_rng(0).normal(size=100)
    rows = Rows(np.zeros((100, 1)), y=1.0 * (y > 1) if n_classes else y, n_classes=n_classes)
    assert EvalMetric.of(metric, rows).higher_is_better == higher_is_better


def test_a_metric_whose_direction_does_not_show_is_asked_for_it():
    rows = Rows(np.zeros((100, 1)), y=np.arange(100.0))
    with pytest.raises(ValueError, match="which way is up"):
        EvalMetric.of(lambda y, p: abs(np.mean(y <= p) - 0.1), rows)


@pytest.mark.parametrize("validation", ["random", "tail"])
def test_constant_columns_get_no_credit(validation):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(900), "shop": rng.choice(list("abcdefghijk"), 900)})
    y = np.sin(6 * X["x"]) * (X["shop"] < "e") + X.index / 300 + rng.normal(0, 0.1, 900)
    X = X.assign(land="same", year=2024)
    model = GBDTRegressor(n_estimators=40, early_stopping_rounds=None, validation=validation)
    assert not model.fit(X, y).explain(X)[["land", "year"]].any(axis=None)


@pytest.mark.parametrize("loss", ["tweedie", "poisson", "gamma"])
def test_amounts_add_up_to_their_total(loss):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 4))
    years = rng.uniform(0.1, 1, 4000)
    cost = rng.gamma(0.5 * rng.poisson(0.2 * X[:, 0] * years) + 0.2 * (loss == "gamma"), 900)
    model = GBDTRegressor(loss=loss, n_estimators=150).fit(X, cost / years, sample_weight=years)
    assert model.predict(X) @ years == pytest.approx(cost.sum(), rel=1e-4)


def test_outer_quantiles_hold_their_share_of_new_rows():
    rng = np.random.default_rng(0)
    X = rng.random((12_000, 3))
    y = 50 * X[:, 0] + rng.normal(size=12_000)
    models = [GBDTRegressor(loss="quantile", alpha=a, n_estimators=300) for a in (0.05, 0.5, 0.95)]
    low, median, high = (model.fit(X[:6000], y[:6000]).predict(X[6000:]) for model in models)
    assert np.mean((low <= y[6000:]) & (y[6000:] <= high)) == pytest.approx(0.9, abs=0.04)
    assert np.mean((median < low) | (median > high)) < 0.05


@pytest.mark.parametrize("unit", [2.0**-20, 2.0**20])
@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_unit_of_the_weights_changes_nothing(unit, loss):
    X, y = shop(700)
    weight = 1.0 + np.arange(700) % 5
    plain, scaled = (GBDTRegressor(**TREES, loss=loss).fit(X, y, k * weight) for k in (1, unit))
    assert_allclose(scaled.predict(X), plain.predict(X), atol=1e-9)


@pytest.mark.parametrize("kind", [GBDTClassifier, DeepGBMClassifier, CatNNClassifier])
def test_a_few_rows_give_modest_probabilities(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2060, 6))
    y = (X[:, :4] + rng.gumbel(size=(2060, 4))).argmax(axis=1)
    assert log_loss(y[60:], kind().fit(X[:60], y[:60]).predict_proba(X[60:])) < 1.05 * np.log(4)


def test_a_column_of_few_values_gets_a_feature_for_each():
    X = pd.DataFrame({"base": list("ACGT") * 50, "id": [f"id {k % 20}" for k in range(200)]})
    y = 1.0 * (X["base"] == "G")
    model = GBDTRegressor(n_estimators=1, learning_rate=1, colsample_bytree=1, num_leaves=2)
    assert model.fit(X, y).trees_to_dataframe()["feature"][0] == "one-hot 2(base)"
    with pytest.raises(ValueError, match="column 'id' has 20"):
        model.set_params(category_encoding="one-hot").fit(X, y)


def test_a_fit_gives_numba_its_number_of_threads_back():
    before = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        GBDTRegressor(**TREES, n_jobs=2).fit(*shop(100))
        assert numba.get_num_threads() == 1
    finally:
        numba.set_num_threads(before)


def test_requests_for_metadata_are_checked():
    model = CatNNClassifier().set_partial_fit_request(sample_weight=True)
    assert model.get_metadata_routing().partial_fit.requests["sample_weight"] is True
    with pytest.raises(TypeError, match="sample_wieght"):
        model.set_fit_request(sample_wieght=True)
