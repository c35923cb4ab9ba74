"""The parts of an update: the rule of evidence, and the fingerprints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from distill import LeafRefit
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import Rows, rmse
from tinygbm.tabular.updating import repeats
from tinygbm.tabular.updating.evidence import Terms, weighed_steps


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.floats(0.5, 50), st.integers(0, 99))
def test_the_rule_gives_the_mean_of_all_rows_however_they_are_cut(sizes, n_old, seed):
    y = np.random.default_rng(seed).normal(size=sum(sizes))
    weight, evidence = 3.0, np.array([n_old])
    for batch in np.split(y, np.cumsum(sizes)[:-1]):
        ones = np.ones((1, len(batch)))
        terms = Terms(np.zeros(ones.shape, int), ones)
        weight += weighed_steps(*terms, (weight - batch)[None], ones, evidence)[0]
    assert_allclose(
        [weight, evidence[0]], [(3 * n_old + y.sum()) / (n_old + len(y)), n_old + len(y)]
    )


def test_a_leaf_with_more_evidence_moves_less():
    x = np.repeat([0.0, 1], [900, 100])[:, None]
    model = GBDTRegressor(n_estimators=1, learning_rate=1, early_stopping_rounds=None)
    before = model.fit(x, 4 * x[:, 0]).predict([[0.0], [1.0]])
    moved = model.partial_fit([[0.0], [1.0]], [1.0, 5.0]).predict([[0.0], [1.0]]) - before
    assert 0 < 3 * moved[0] < moved[1] < 0.02


def line(n, seed, slope=1.0):
    rng = np.random.default_rng(seed)
    x = rng.random((n, 2))
    return x, 3 + slope * x[:, 0] + rng.normal(0, 0.3, n)


def test_a_decay_takes_the_place_of_the_evidence():
    model = GBDTRegressor(n_estimators=50, early_stopping_rounds=None).fit(*line(1000, 0))
    x, y = line(300, 1)
    moved = [
        np.mean(LeafRefit(model, decay).partial_fit(x, y + 1).predict(x) - model.predict(x))
        for decay in (1, 0.5, 0)
    ]
    assert_allclose(moved, [0, 0.5, 1], atol=0.2)
    assert moved[0] == 0


@pytest.mark.parametrize("unit", [1e-3, 1e3])
@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "quantile", "poisson", "gamma"])
def test_an_update_follows_every_loss_in_any_unit(loss, unit):
    alpha = {"alpha": 0.8} if loss == "quantile" else {}
    x, y = line(600, 0)
    model = GBDTRegressor(loss=loss, n_estimators=30, n_pairs=0, **alpha).fit(x, unit * y)
    for seed in range(1, 13):
        x, y = line(100, seed, slope=-1)
        model.partial_fit(x, unit * y)
    assert rmse(3 - x[:, 0] + 0.25 * bool(alpha), model.predict(x) / unit) < 0.25  # from 0.58


def test_many_classes_follow_a_change():
    def classes(seed, slope):
        x, y = line(600, seed, slope)
        return x, np.digitize(y - 3 - slope / 2, [-0.7, 0.7])

    model = GBDTClassifier(n_estimators=30).fit(*classes(0, 4))
    assert model.score(*classes(9, -4)) < 0.4
    assert model.partial_fit(*classes(1, -4)).score(*classes(9, -4)) > 0.7


def numbered(start, stop):
    numbers = np.arange(start, stop, dtype=float)
    return Rows(numbers[:, None], y=numbers % 2)


@given(st.lists(st.integers(1, 300), min_size=1, max_size=30))
def test_the_latest_rows_are_known_and_the_memory_is_bounded(sizes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "MOST_ROWS", 800)
        patch.setattr(repeats, "LONGEST_LIST", 100)
        known, n = repeats.Fingerprints.of(numbered(0, 50)), 50
        for size in sizes:
            known, n = known.after(numbered(n, n + size)), n + size
    assert sum(map(len, known.lists)) <= 1000 and len(known.lists) < 30
    assert known.are_repeats(numbered(max(n - 800, 0), n)).all()
    assert not known.are_repeats(numbered(n, n + 100)).any()


def test_a_row_is_known_after_a_trip_through_float32_but_not_with_another_target():
    numbers = np.append(np.random.default_rng(0).normal(size=50), [0.0, np.nan])[:, None]
    known = repeats.Fingerprints.of(Rows(numbers, y=np.zeros(52)))
    again = np.append(np.nextafter(numbers[:50], 9).astype("f4"), [-0.0, -np.nan])[:, None]
    assert known.are_repeats(Rows(again, y=np.zeros(52))).all()
    assert not known.are_repeats(Rows(numbers, y=np.ones(52))).any()


def test_where_rows_often_coincide_only_a_long_stretch_is_a_repeat():
    rng = np.random.default_rng(0)
    old, new = (rng.integers(3000, size=(1000, 1)).astype(float) for _ in range(2))
    known = repeats.Fingerprints.of(Rows(old, y=np.zeros(1000)))
    found = known.are_repeats(Rows(np.vstack([old[-200:], new]), y=np.zeros(1200)))
    assert found[:200].all()
    assert_array_equal(found[210:], False)
