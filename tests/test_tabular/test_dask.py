"""Fitting from a Dask DataFrame."""

import os
import tempfile
import tracemalloc

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from distill import CatNNClassifier, CatNNRegressor, DeepGBMRegressor
from gbcent import GBCENTRegressor
from tests.helpers import quick, shop
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.tabular import rmse

X_NEW, Y_NEW = shop(1000, seed=1)


def partitioned(X, n_partitions=4, **columns):
    """X, and then each further column."""
    table = dd.from_pandas(X.assign(**columns).reset_index(drop=True), n_partitions)
    return table[list(X)], *[table[name] for name in columns]


def error_of(model):
    """The median, since a sample this small has no bins for the furthest prices."""
    return np.median(np.abs(Y_NEW - model.predict(X_NEW)))


@pytest.mark.parametrize(
    "kind, params",
    [
        (DeepGBMRegressor, {}),
        (DeepGBMRegressor, {"variant": "gbdt+catnn"}),
        (CatNNRegressor, {}),
        (GBDTRegressor, {}),
    ],
)
def test_a_file_sorted_by_its_target_teaches_as_the_table_in_memory_does(kind, params):
    X, y = shop(3000)
    by_target = np.argsort(y)
    model = quick(kind, part_rows=1000, **params)
    lazy = partitioned(X.iloc[by_target], y=y[by_target])
    errors = []
    for seed in range(3 if kind is GBDTRegressor else 1):  # its bins depend on the sample's luck
        model.set_params(random_state=seed)
        errors.append([error_of(model.fit(*lazy)), error_of(model.fit(X, y))])
    from_dask, in_memory = np.mean(errors, axis=0)
    assert from_dask < 1.2 * in_memory


@pytest.mark.parametrize("kind", [GBDTRegressor, GBCENTRegressor])
def test_a_small_table_is_simply_collected(kind):
    X, y = shop(300)
    lazy_X, lazy_y = partitioned(X, y=y)
    expected = quick(kind).fit(X, y).predict(X)
    assert_array_equal(quick(kind).fit(lazy_X, lazy_y).predict(lazy_X), expected)


def test_values_and_classes_that_the_sample_lacks_are_learnt():
    X, y = shop(2000)
    X["row"] = [f"r{i}" for i in range(len(X))]
    labels = np.where(np.arange(len(X)) == 1500, "rare", np.where(y > 0, "high", "low"))
    model = quick(CatNNClassifier, part_rows=400, epochs=1).fit(*partitioned(X, y=labels))
    assert model.classes_.tolist() == ["high", "low", "rare"]
    assert set(model.reader_.categorical["row"].ids) == set(X["row"])
    model.set_params(max_ids=300).fit(*partitioned(X, y=labels))
    assert len(model.reader_.categorical["row"].ids) == 300


def test_weights_count_also_if_a_whole_partition_has_none():
    X, y = shop(3000)
    is_spoilt = np.arange(3000) < 1000
    lazy = partitioned(X, y=y + 100 * is_spoilt, w=1.0 - is_spoilt)
    assert error_of(quick(GBDTRegressor, part_rows=800).fit(*lazy)) < 0.5

    balanced = quick(GBDTClassifier, part_rows=800, class_weight="balanced")
    balanced.fit(*partitioned(X, y=y > 2))
    assert balanced.class_weights_[1] == pytest.approx(0.5 / np.mean(y > 2))


@pytest.mark.parametrize("order", ["named", "dates", "tail"])
def test_time_order_is_kept(order):
    rng = np.random.default_rng(0)
    days = np.arange(4000) // 10
    X = pd.DataFrame({"day": days, "shop": rng.choice(list("abcdefghij"), 4000)})
    y = 0.05 * days + (X["shop"] < "e").to_numpy() + 0.1 * rng.normal(size=4000)
    rows = rng.permutation(3200) if order == "named" else np.arange(3200)
    if order == "dates":
        X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    params = {"named": {"time": "day"}, "dates": {}, "tail": {"validation": "tail"}}[order]
    model = quick(GBDTRegressor, part_rows=1200, **params)
    model.fit(*partitioned(X.iloc[rows], y=y[rows]))
    assert "early" in model.model_.encoder.lookups[0].names
    if order == "tail":  # it is not told the time, so the last rows lie above all that it knew
        assert model.history_["valid_loss"].min() > 0.3
    else:
        assert rmse(y[3200:], model.predict(X[3200:])) < 1


@pytest.mark.parametrize("as_groups", [False, True])
def test_copies_and_groups_stay_together_across_partitions(as_groups):
    rng = np.random.default_rng(0)
    ids = np.tile(np.arange(800), 4)
    x = rng.normal(size=3200) if as_groups else rng.normal(size=800)[ids]
    X = pd.DataFrame({"id": [f"p{i}" for i in ids], "x": x})
    lazy_X, lazy_y = partitioned(X, y=rng.integers(2, size=800)[ids])
    model = quick(GBDTClassifier, part_rows=1500, refit=False)
    model.fit(lazy_X, lazy_y, groups=lazy_X["id"] if as_groups else None)
    assert model.history_["valid_loss"].min() > 0.66


def test_bad_input_is_named_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    X, y = shop(2000)
    lazy_X, lazy_y = partitioned(X, y=y)
    model = quick(GBDTRegressor, part_rows=100)
    with pytest.raises(TypeError, match="y must be a Dask Series"):
        model.fit(lazy_X, y)
    with pytest.raises(ValueError, match="4 partitions, but y has 2"):
        model.fit(lazy_X, lazy_y.repartition(npartitions=2))
    with pytest.raises(ValueError, match="in partition 3: y has 1 missing"):
        model.fit(*partitioned(X, y=np.append(y[:-1], np.nan)))
    with pytest.raises(ValueError, match="X has no rows"):
        model.fit(lazy_X[lazy_y > 99], lazy_y[lazy_y > 99])
    with pytest.raises(ValueError, match="continuous"):
        quick(GBDTClassifier, part_rows=100).fit(lazy_X, lazy_y)
    timed = partitioned(X.assign(day=np.append(np.arange(1999.0), np.nan)), y=y)
    with pytest.raises(ValueError, match="'day' must hold a number or a date"):
        model.set_params(time="day").fit(*timed)
    assert list(tmp_path.iterdir()) == []


def generated(seed, n_rows=500, last_words=None):
    """With a file for `last_words`, the worker that makes partition 2 dies at its fourth pass."""
    if last_words is not None and seed == 2:
        with open(last_words, "a", encoding="utf-8") as file:
            file.write("x")
        if os.path.getsize(last_words) == 4:
            os._exit(1)
    X, y = shop(n_rows, seed + 10)
    return X.assign(y=y)


def fitted_on(n_partitions, model, **arguments):
    table = dd.from_map(generated, range(n_partitions), meta=generated(0)[:0], **arguments)
    return model.fit(table.drop(columns="y"), table["y"])


def test_memory_does_not_grow_with_the_rows():
    def peak(n_partitions):
        model = quick(CatNNRegressor, part_rows=10_000, architecture="linear", batch_size=5000)
        tracemalloc.start()
        with dask.config.set(scheduler="synchronous"):
            fitted_on(n_partitions, model.set_params(epochs=1, refit=False), n_rows=10_000)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(3)  # loads the code
    assert peak(16) < 1.3 * peak(4)


def test_a_cluster_gives_the_same_model_also_when_a_worker_is_killed(tmp_path):
    from distributed import Client

    model = quick(DeepGBMRegressor, part_rows=800, epochs=1)
    expected = fitted_on(5, model).predict(X_NEW)
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        first_workers = set(client.run(os.getpid).values())
        fitted_on(5, model, last_words=str(tmp_path / "calls"))
        assert first_workers - set(client.run(os.getpid).values())
    assert_array_equal(model.predict(X_NEW), expected)
