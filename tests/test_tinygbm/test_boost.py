import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from nn import check_gradients
from tests.helpers import shop
from tinygbm import GBDTClassifier, GBDTRegressor, Loss
from tinygbm.losses import LOSSES

FIXED = {"n_estimators": 20, "learning_rate": 0.2, "early_stopping_rounds": None}


def dense(n=2000, seed=0):
    """Fewer values than bins, so that every booster finds the same bins."""
    rng = np.random.default_rng(seed)
    X = rng.integers(200, size=(n, 5)) / 50 - 2
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(size=n) / 2
    X[:, :3][rng.random((n, 3)) < 0.1] = np.nan
    return X, signal, rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("name", LOSSES)
def test_loss_derivatives(name):
    check_gradients(LOSSES[name])


@pytest.mark.parametrize("task", ["squared", "poisson", "logistic", "softmax"])
def test_predictions_match_scikit_learn(task):
    X, signal, weight = dense()  # the weights also break ties between splits
    weight = weight / weight.mean()  # our λ counts in rows of average weight
    ours = {**FIXED, "num_leaves": 12, "min_child_samples": 25, "reg_lambda": 1.5, "loss": task}
    theirs = {"max_iter": 20, "learning_rate": 0.2, "max_leaf_nodes": 12, "min_samples_leaf": 25}
    theirs |= {"l2_regularization": 1.5, "early_stopping": False}
    if task in ("squared", "poisson"):
        y, loss = (signal, "squared_error") if task == "squared" else (np.exp(signal / 4), task)
        y = y / np.average(y, weights=weight)  # our Poisson loss measures λ against a mean of 1
        expected = HistGradientBoostingRegressor(loss=loss, **theirs).fit(X, y, weight).predict(X)
        found = GBDTRegressor(**ours).fit(X, y, weight).predict(X)
        if task == "poisson":  # ours are finally scaled to the right total
            expected *= (y @ weight) / (expected @ weight)
    else:
        y = np.digitize(signal, [0] if task == "logistic" else [-0.7, 0.7])
        expected = HistGradientBoostingClassifier(**theirs).fit(X, y, weight).predict_proba(X)
        found = GBDTClassifier(**ours).fit(X, y, weight).predict_proba(X)
    assert_allclose(found, expected, atol=1e-5, rtol=0)


@pytest.mark.equation("GB-CENT boosting objective")
def test_the_score_is_the_sum_of_the_trees_and_each_lowers_the_objective():
    X, y, _ = dense(300)
    model = GBDTRegressor(**{**FIXED, "learning_rate": 1.0}, reg_lambda=2.0, gamma=0.5).fit(X, y)
    nodes, leaves = model.trees_to_dataframe().dropna(subset="leaf"), model.apply(X)
    scores, penalty, objectives = np.full(300, y.mean()), 0.0, []
    for t, tree in nodes.groupby("tree"):
        w = tree.sort_values("leaf")["value"].to_numpy()
        scores += w[leaves[:, t]]
        if len(w) > 1:
            penalty += 0.5 * (len(w) - 1) + 0.5 * 2.0 * (w**2).sum()
            objectives.append(
                sum(0.5 * (s - y_i) ** 2 for s, y_i in zip(scores, y, strict=True)) + penalty
            )
    assert_allclose(model.predict(X), scores, atol=1e-12)
    assert len(objectives) > 2 and (np.diff(objectives) < 0).all()


@pytest.mark.parametrize("n_estimators", [30, 500])
def test_early_stopping_keeps_the_best_round(n_estimators):
    (X, y, _), (X_valid, y_valid, _) = dense(300), dense(300, seed=1)
    model = GBDTRegressor(n_estimators=n_estimators, learning_rate=0.7, early_stopping_rounds=40)
    losses = model.fit(X, y, eval_set=(X_valid, y_valid)).history_["valid_loss"]
    assert (
        model.n_estimators_
        == losses.argmin() + 1
        < len(losses)
        == min(n_estimators, model.n_estimators_ + 40)
    )
    assert_allclose(0.5 * np.mean((model.predict(X_valid) - y_valid) ** 2), losses.min())


@pytest.mark.parametrize(("params", "n_rows"), [({}, 500), ({"refit": False}, 450), (FIXED, 500)])
def test_which_rows_the_final_trees_learn_from(params, n_rows):
    X, y, _ = dense(500)
    assert GBDTRegressor(**params).fit(X, y).trees_to_dataframe()["count"].max() == n_rows


def test_in_time_order_the_refit_grows_every_round_that_was_tried():
    X, y, _ = dense(500)
    model = GBDTRegressor(validation="tail", learning_rate=0.5, early_stopping_rounds=10).fit(X, y)
    assert model.n_estimators_ == len(model.history_) == model.history_["valid_loss"].argmin() + 11


def test_sampling_gives_each_tree_its_share_of_rows_and_columns():
    X, y, _ = dense()
    model = GBDTRegressor(**FIXED, subsample=0.5, colsample_bytree=0.4).fit(X, y)
    trees = model.trees_to_dataframe().groupby("tree")
    assert set(trees["count"].max()) == {1000} and trees["feature"].nunique().max() == 2
    assert (model.feature_importances_ > 0).all()
    assert_allclose(
        model.history_["train_loss"].iloc[-1], 0.5 * np.mean((model.predict(X) - y) ** 2)
    )


def test_missing_values_learn_their_side():
    x = np.tile([1.0, 2, 3, np.nan], 30)[:, None]
    for y in ([0, 0, 9, 0], [0, 9, 9, 9], [0, 0, 0, 9]):
        stump = GBDTRegressor(
            n_estimators=1, learning_rate=1, num_leaves=2, reg_lambda=0, early_stopping_rounds=None
        )
        assert_allclose(stump.fit(x, np.tile(y, 30)).predict(x[:4]), y, atol=1e-9)


class Pinball(Loss):
    def value(self, y, raw):
        return np.maximum(0.9 * (y - raw), 0.1 * (raw - y))

    def derivatives(self, y, raw):
        return np.where(raw > y, 0.1, -0.9), np.ones_like(raw)


def test_a_loss_of_ones_own_trains_and_its_model_loads_without_it(tmp_path):
    check_gradients(Pinball())
    X, y = shop(2000)
    model = GBDTRegressor(loss=Pinball()).fit(X, y)
    assert 0.85 < np.mean(y < model.predict(X)) < 0.95
    model.save(tmp_path / "m")
    loaded = GBDTRegressor.load(tmp_path / "m")
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="Pinball, not saved"):
        loaded.fit(X, y)


def test_poisson_survives_rare_large_counts_and_refuses_negative_ones():
    X, y = np.arange(5000.0)[:, None] // 20, np.where(np.arange(5000) >= 4980, 1000, 0)
    found = GBDTRegressor(
        loss="poisson", n_estimators=60, learning_rate=1, early_stopping_rounds=None
    ).fit(X, y)
    assert found.predict(X[:4900]).max() < 0.01 and 900 < found.predict(X[-1:])[0] < 1100
    with pytest.raises(ValueError, match="negative"):
        GBDTRegressor(loss="poisson").fit(X, y - 1)


def test_a_loss_must_suit_the_task():
    X, y = shop()
    with pytest.raises(ValueError, match="2 classes"):
        GBDTClassifier(loss="poisson").fit(X, y > 0)


def test_a_huge_tree_predicts_what_it_fitted_in_a_batch_and_row_by_row():
    X, y, _ = dense(3000)
    model = GBDTRegressor(
        n_estimators=2,
        num_leaves=1500,
        min_child_samples=1,
        reg_lambda=0,
        early_stopping_rounds=None,
    )
    together = model.fit(X, y).predict(X)
    assert model.apply(X).max() == 1499
    assert_allclose(0.5 * np.mean((together - y) ** 2), model.history_["train_loss"].iloc[-1])
    assert_array_equal(model.predict(X[:7]), together[:7])
