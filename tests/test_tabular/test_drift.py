"""A column that is not as it was in training is named, and an ordinary one is not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinygbm import GBDTRegressor


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "price": rng.lognormal(3, 1, n_rows),
            "sparse": np.where(rng.random(n_rows) < 0.9, np.nan, 1.0),
            "flag": rng.random(n_rows) < 0.01,
            "city": rng.choice(["Oslo", "Rome", None], n_rows),
            "ticket": [f"t{n}" for n in rng.integers(5000, size=n_rows)],
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.random(n_rows) + 99 * seed, "D"),
        }
    )


@pytest.fixture
def model(tmp_path):
    X = table(1000, seed=0)
    GBDTRegressor(n_estimators=2, n_combinations=0).fit(X, X["price"]).save(tmp_path / "m")
    return GBDTRegressor.load(tmp_path / "m")


LATER = table(200, seed=1)
CHANGES = [
    ("price", np.nan, "empty", "is mostly empty"),
    ("price", LATER["price"] * 1000, "out of range", "is mostly far outside"),
    ("price", LATER["price"] / 100, "out of range", "is mostly far outside"),
    ("day", pd.Timestamp("1970-01-20"), "out of range", "is mostly far outside"),
    ("city", "", "empty", "is mostly empty"),
    ("city", "NO-0301", "unseen", "mostly has values that were not seen"),
]


@pytest.mark.parametrize(("name", "cells", "oddity", "told"), CHANGES, ids=range(len(CHANGES)))
@pytest.mark.parametrize("as_records", [False, True])
def test_a_broken_column_is_named_and_counted(model, name, cells, oddity, told, as_records):
    later = LATER.assign(**{name: cells})
    with pytest.warns(UserWarning) as caught:
        for X in later.to_dict("records") if as_records else [later]:
            model.predict(X)
    assert all(f"column {name!r} {told}" in str(warning.message) for warning in caught)
    assert (model.drift_["rows"] == 200).all() and model.drift_.loc[name, oddity] > 180


@pytest.mark.parametrize("batch_size", [1, 2, 5, 200])
def test_ordinary_later_rows_get_no_warning(model, batch_size):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for first in range(0, 200, batch_size):
            model.predict(LATER[first : first + batch_size])
    assert model.drift_.loc["sparse", "empty"] == LATER["sparse"].isna().sum()


def test_every_record_is_counted_at_once(model):
    model.predict(LATER.iloc[0].to_dict() | {"price": None})
    assert model.drift_.loc["price"].to_dict() == {
        "rows": 1,
        "empty": 1,
        "out of range": 0,
        "unseen": 0,
    }


@given(st.sampled_from([1.0, 0.001, -9999.0, 1e9]), st.floats(0.1, 0.9))
def test_a_value_that_many_training_rows_hold_is_never_out_of_range(common, share):
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(2000) < share, common, rng.uniform(100, 900, 2000))
    X = pd.DataFrame({"amount": amount})
    model = GBDTRegressor(n_estimators=1, early_stopping_rounds=None).fit(X, rng.random(2000))
    model.predict(X)
    assert model.drift_.loc["amount", "out of range"] == 0
