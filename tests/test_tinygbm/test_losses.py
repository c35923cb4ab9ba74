"""What each loss predicts, in whatever units its target comes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from distill import LeafRefit
from nn.strategies import generators
from tinygbm import GBDTClassifier, GBDTRegressor, Loss
from tinygbm.line_search import quantiles, search_steps
from tinygbm.losses import (
    AbsoluteLoss,
    GammaLoss,
    HuberLoss,
    PoissonLoss,
    QuantileLoss,
    SoftmaxLoss,
    TweedieLoss,
)

QUICK = {"n_estimators": 60, "learning_rate": 0.15, "num_leaves": 8, "early_stopping_rounds": None}
NAMES = ["squared", "absolute", "huber", "quantile", "poisson", "gamma", "tweedie"]


def rents(n=1500, seed=0):
    """A target above 0 with a long tail, and its median for each row."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(n, 3))
    median = np.exp(1.5 * X[:, 0] + 0.5 * (X[:, 1] > 0.5))
    return X, median * np.exp(0.3 * rng.normal(size=n)), median


class PseudoHuber(Loss):
    def value(self, y, raw):
        return np.sqrt(1 + (raw - y) ** 2) - 1

    def derivatives(self, y, raw):
        root = np.sqrt(1 + (raw - y) ** 2)
        return (raw - y) / root, 1 / root**3


class Pinball(Loss):
    def value(self, y, raw):
        return np.maximum(0.8 * (y - raw), 0.2 * (raw - y))

    def derivatives(self, y, raw):
        return np.where(raw > y, 0.2, -0.8), np.ones_like(raw)


@pytest.mark.parametrize(
    ("loss", "y", "prediction", "expected"),
    [
        (AbsoluteLoss(), 3, 5, 2),
        (QuantileLoss(0.9), 5, 3, 1.8),
        (QuantileLoss(0.9), 3, 5, 0.2),
        (HuberLoss(2.0), 0, 1, 0.5),
        (HuberLoss(2.0), 0, -5, 8),
        (GammaLoss(), 6, 2, 3 + np.log(2)),
        (TweedieLoss(1.5), 6, 4, 10),
    ],
)
def test_values_worked_out_on_paper(loss, y, prediction, expected):
    raw = np.log(prediction) if loss.link == "log" else prediction
    assert_allclose(loss.value(np.array([y], float), np.array([raw], float)), expected)


@given(generators(), st.floats(0.05, 0.95), st.integers(1, 30))
def test_no_step_beats_a_leafs_quantile(rng, alpha, n):
    errors, weight, leaves = rng.normal(size=n), rng.uniform(0.1, 3, n), rng.integers(4, size=n)
    steps = quantiles(errors, weight, leaves, 4, alpha)
    for leaf in np.unique(leaves):
        own = leaves == leaf
        costs = [QuantileLoss(alpha).value(errors[own], s) @ weight[own] for s in errors]
        assert QuantileLoss(alpha).value(errors[own], steps[leaf]) @ weight[own] < min(costs) + 1e-9
    assert not steps[np.bincount(leaves, minlength=4) == 0].any()


def test_the_line_search_finds_steps_far_beyond_its_guess():
    best = np.array([-3e6, 0.0, 0.4, 700.0])
    assert_allclose(search_steps(lambda steps: np.sign(steps - best), 4, 1.0), best, rtol=0.04)


@pytest.mark.parametrize("loss", [*NAMES, Pinball()])
@pytest.mark.parametrize("unit", [2.0**-50, 2.0**20])
def test_the_targets_unit_changes_nothing(loss, unit):
    X, y, _ = rents()
    model = GBDTRegressor(loss=loss, **{**QUICK, "early_stopping_rounds": 5}, n_pairs=2)
    plain = model.fit(X, y).predict(X)
    assert_allclose(model.fit(X, y * unit).predict(X) / unit, plain, rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-5, 1.0, 1e5])
def test_a_loss_with_a_unit_of_its_own_learns_in_any(unit):
    X, y, median = rents()
    found = GBDTRegressor(loss=PseudoHuber(), **QUICK).fit(X, y * unit).predict(X) / unit
    assert np.abs(found / median - 1).mean() < 0.1


@pytest.mark.parametrize(
    ("loss", "alpha"), [("quantile", 0.1), ("quantile", 0.9), ("absolute", 0.5), (Pinball(), 0.8)]
)
def test_a_quantile_has_its_share_of_new_targets_below_it(loss, alpha):
    (X, y, _), (X_new, y_new, median) = rents(4000), rents(4000, seed=1)
    model = GBDTRegressor(loss=loss, alpha=alpha if loss == "quantile" else 0.5, **QUICK)
    model.fit(X, 1e5 * y)
    found = model.predict(X_new) / 1e5
    assert abs(np.mean(y_new <= found) - alpha) < 0.03
    assert np.corrcoef(found, median)[0, 1] > 0.95


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_wild_targets_do_not_move_a_robust_loss(loss):
    X, y, median = rents()
    y[::50] = 1e6
    found = GBDTRegressor(loss=loss, **QUICK).fit(X, y).predict(X)
    assert np.median(np.abs(found / median - 1)) < 0.1


def test_a_wild_target_among_zeros_does_not_widen_the_huber_loss():
    X, _, _ = rents()
    y = np.r_[1e9, np.where(X[1:, 0] > 0.7, 100.0, 0)]
    found = GBDTRegressor(loss="huber", **QUICK).fit(X, y).predict([[0.2, 0, 0], [0.9, 0, 0]])
    assert_allclose(found, [0, 100], atol=1)


def test_a_wide_huber_loss_is_the_squared_loss():
    X, y, _ = rents()
    wide = GBDTRegressor(loss="huber", huber_delta=1e3, **QUICK).fit(X, y)
    assert_allclose(wide.predict(X), GBDTRegressor(**QUICK).fit(X, y).predict(X))


def test_another_losses_parameter_is_refused():
    X, y, _ = rents(100)
    with pytest.raises(ValueError, match='alpha needs loss="quantile"'):
        GBDTRegressor(loss="huber", alpha=0.9, **QUICK).fit(X, y)


def test_a_rate_that_is_weighted_by_exposure_predicts_the_total():
    rng = np.random.default_rng(0)
    X, _, rate = rents(8000)
    exposure = rng.uniform(0.05, 1, 8000)
    cost = rng.gamma(rng.poisson(0.1 * rate * exposure), 1000)
    model = GBDTRegressor(loss="tweedie", **{**QUICK, "n_estimators": 30, "num_leaves": 3})
    found = model.fit(X, cost / exposure, sample_weight=exposure).predict(X)
    assert abs(found @ exposure / cost.sum() - 1) < 0.05
    assert np.corrcoef(found, rate)[0, 1] > 0.9


class Midrange(Loss):
    def value(self, y, raw):
        return np.abs(raw - y)

    def derivatives(self, y, raw):
        return raw - y, np.ones_like(raw)

    def starting_score(self, y, weight):
        return 100.0

    def leaf_steps(self, y, raw, weight, leaves):
        own_errors = [(y - raw)[leaves.of_rows == k] for k in range(leaves.n_leaves)]
        return np.array([(errors.min() + errors.max()) / 2 for errors in own_errors])


def test_a_loss_gives_its_own_start_and_its_own_steps():
    X, y = np.repeat([[0.0], [1.0]], 3, axis=0), np.array([0.0, 0, 4, 10, 20, 20])
    stump = {**QUICK, "n_estimators": 1, "learning_rate": 0.5, "reg_lambda": 0}
    found = GBDTRegressor(loss=Midrange(), **stump).fit(X, y).predict([[0], [1]])
    assert_allclose(found, [(100 + 2) / 2, (100 + 15) / 2])


@pytest.mark.parametrize("loss", NAMES[1:])
def test_a_model_explains_saves_and_refits_its_leaves(loss, tmp_path):
    X, y, _ = rents(500)
    model = GBDTRegressor(loss=loss, **QUICK).fit(X, y)
    before = model.predict(X)
    raw = np.log(before) if loss in ("poisson", "gamma", "tweedie") else before
    assert_allclose(model.explain(X[:20]).sum(axis=1), raw[:20], atol=1e-9)

    model.save(tmp_path / "m")
    loaded = GBDTRegressor.load(tmp_path / "m")
    assert_array_equal(loaded.predict(X), before)
    learner = LeafRefit(loaded)
    learner.partial_fit(X, 2 * y)
    assert 1.02 < learner.gbdt.predict(X).mean() / before.mean() < 2.1


@pytest.mark.parametrize("loss", NAMES)
def test_a_constant_target_is_predicted(loss):
    X, _, _ = rents(200)
    assert_allclose(GBDTRegressor(loss=loss).fit(X, np.full(200, 7.0)).predict(X), 7, rtol=1e-6)


class OneStep(Midrange):
    def leaf_steps(self, y, raw, weight, leaves):
        return 0.0


class SteppedSoftmax(SoftmaxLoss):
    leaf_steps = Midrange.leaf_steps


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GBDTRegressor(loss="gamma"), 'every y above 0. With zeros, use loss="tweedie"'),
        (GBDTRegressor(loss="quantile", alpha=1), "alpha"),
        (GBDTRegressor(loss="tweedie", tweedie_power=2), "tweedie_power"),
        (GBDTRegressor(loss=OneStep()), "a step for each of the"),
        (GBDTClassifier(loss="quantile"), "3 classes"),
        (GBDTClassifier(loss=PoissonLoss()), "3 classes"),
        (GBDTClassifier(loss=SteppedSoftmax()), "not for more than two classes"),
    ],
)
def test_what_does_not_suit_is_refused(model, cause):
    X, _, _ = rents(300)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, np.arange(300) % 3)
