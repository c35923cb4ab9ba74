"""A constrained column moves the prediction one way only, whatever the other columns hold."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distill import LeafRefit
from nn.strategies import generators
from tests.helpers import output
from tinygbm import GBDTClassifier, GBDTRegressor

QUICK = {"n_estimators": 15, "learning_rate": 0.5, "early_stopping_rounds": None}
WHOLE = {**QUICK, "colsample_bytree": 1.0}
AGES = np.r_[-1e9, np.arange(-1, 9, 0.5), 1e9]


def wavy(rng, n=600):
    """The target rises and falls with age, differently in each town, and also with age + size."""
    town, age = rng.integers(12, size=n), rng.integers(8, size=n)
    size = rng.normal(size=n)
    y = 2 * rng.normal(size=(12, 8))[town, age] + np.sin(age / 2 + size) + rng.normal(size=n) / 5
    X = pd.DataFrame({"town": pd.Categorical(town), "age": age.astype(float), "size": size})
    X.loc[rng.random(n) < 0.1, "age"] = np.nan
    return X, y


def steps_with_age(model, X):
    """For some rows, how the prediction changes from each age to the next."""
    grid = X[:40].loc[np.repeat(X.index[:40], len(AGES))].assign(age=np.tile(AGES, 40))
    found = output(model, grid).reshape(40, len(AGES), -1)[..., -1]
    return np.diff(found, axis=1)


@given(
    generators(),
    st.sampled_from([1, -1]),
    st.sampled_from(["squared", "logistic", "absolute", "huber", "poisson"]),
    st.fixed_dictionaries(
        {
            "num_leaves": st.integers(2, 40),
            "n_thresholds": st.sampled_from([0, 2]),
            "n_pairs": st.sampled_from([0, 4]),
            "subsample": st.sampled_from([1.0, 0.6]),
            "ordinal": st.sampled_from([None, ["age"]]),
        }
    ),
)
def test_the_prediction_never_moves_against_the_constraint(rng, direction, loss, params):
    X, y = wavy(rng)
    kind = GBDTClassifier if loss == "logistic" else GBDTRegressor
    model = kind(loss=loss, monotone_constraints={"age": direction}, **QUICK, **params)
    model.fit(X, y > 0 if loss == "logistic" else np.abs(y))
    assert (direction * steps_with_age(model, X) >= -1e-12).all()


def test_it_holds_where_the_column_would_feed_a_combination_and_a_pair():
    X, y = wavy(np.random.default_rng(0), 2000)
    free = GBDTRegressor(**WHOLE, n_pairs=4).fit(X, y)
    features = free.trees_to_dataframe()["feature"].dropna()
    assert (features.str.contains("age") & features.str.contains("town")).any()
    assert (features.str.contains("age") & features.str.contains("size")).any()
    assert steps_with_age(free, X).min() < -0.5

    bound = free.set_params(monotone_constraints={"age": 1}).fit(X, y)
    steps = steps_with_age(bound, X)
    assert steps.min() >= 0 and steps.max() > 0


def test_a_true_constraint_costs_nothing_and_lasts_through_saving_and_updates(tmp_path):
    rng = np.random.default_rng(0)
    X, _ = wavy(rng)
    truth = X["age"].fillna(3) + X["size"] ** 2
    y = truth + rng.normal(size=len(X))
    free = GBDTRegressor(**WHOLE).fit(X, y)
    bound = GBDTRegressor(**WHOLE, monotone_constraints={"age": 1, "size": 0}).fit(X, y)
    assert np.std(bound.predict(X) - truth) < np.std(free.predict(X) - truth)

    bound.save(tmp_path / "m")
    learner = LeafRefit(GBDTRegressor.load(tmp_path / "m"))
    for shift in range(3):
        learner.partial_fit(X, shift - 5 * y, force=True)
    assert steps_with_age(learner.gbdt, X).min() >= -1e-12


def test_an_arrays_columns_go_by_position():
    X, y = wavy(np.random.default_rng(0))
    model = GBDTRegressor(**QUICK, monotone_constraints={1: -1})
    model.fit(X[["size", "age"]].to_numpy(), y - X["age"].fillna(0))
    found = model.predict(np.column_stack([np.zeros(len(AGES)), AGES]))
    assert np.diff(found).max() <= 0 and found[0] > found[-1] + 3


@pytest.mark.parametrize(
    ("constraints", "n_classes", "cause"),
    [
        ({"town": 1}, 2, "Categories have no order"),
        ({"height": 1}, 2, "height"),
        ({"age": 2}, 2, "1, -1 or 0"),
        ([0, 1, 0], 2, "a dict from columns"),
        ({"age": 1}, 3, "3 classes"),
    ],
)
def test_a_constraint_that_cannot_hold_is_refused(constraints, n_classes, cause):
    X, _ = wavy(np.random.default_rng(0))
    with pytest.raises(ValueError, match=cause):
        GBDTClassifier(monotone_constraints=constraints).fit(X, X.index % n_classes)
