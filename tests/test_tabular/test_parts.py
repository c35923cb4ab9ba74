"""A large table, in parts. Here a few thousand rows count as large."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNRegressor, DeepGBMClassifier, DeepGBMRegressor
from distill.departures.later_rows import weighing_by
from tests.helpers import quick, shop
from tests.test_tabular.test_dask import partitioned
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.categories import sums
from tinygbm.categories.encodings import encode_training
from tinygbm.categories.keys import NO_COMBINATIONS, Part
from tinygbm.categories.sums import PartEncoder
from tinygbm.statistics import PRIOR_ROWS
from tinygbm.tabular import auc, rmse
from tinygbm.tabular.order import MOVING
from tinygbm.tabular.parts import in_parts
from tinygbm.tabular.rows import Field, Rows, joined

seeds = st.integers(0, 2**32 - 1)
PAIR = NO_COMBINATIONS._replace(chosen=[(Part("field", 0), Part("field", 1))])


def numbered_rows(seed, in_time_order, n=450):
    """The one number is the row's position. The last field has up to three values in a cell."""
    rng = np.random.default_rng(seed)
    offsets = np.append(0, rng.integers(4, size=n).cumsum())
    fields = [Field.of(rng.integers(n_ids, size=n)) for n_ids in (12, 150)]
    fields.append(Field(rng.integers(20, size=offsets[-1]).astype(np.int32), offsets, True))
    numbers = np.arange(n, dtype=float)[:, None]
    weight = rng.uniform(0.5, 2, n)
    return Rows(numbers, fields, rng.normal(size=n), weight, in_time_order=in_time_order)


def encoded(rows, encodings, combinations=PAIR):
    """The encoder, all the rows with their folds, and their features."""
    sample = in_parts(rows, 100, 0.0, np.random.default_rng(0)).train
    for_parts = PartEncoder.of(sample, combinations, encodings)
    everything = joined(list(sample.parts()))
    everything = everything.take(everything.numbers[:, 0].argsort())
    return for_parts.encoder, everything, for_parts.transform(everything)


@given(seeds, st.booleans(), st.integers(201, 900))
def test_each_row_is_held_out_or_in_one_part(seed, in_time_order, n):
    rows = numbered_rows(seed, in_time_order, n)
    split = in_parts(rows, 100, 0.1, np.random.default_rng(seed), refit=True)
    parts = [part.numbers[:, 0] for part in split.train.parts()]
    assert max(map(len, parts)) <= 100
    assert_array_equal(np.sort(np.hstack([*parts, split.valid.numbers[:, 0]])), np.arange(n))
    assert set(split.train.numbers[:, 0]) <= set(np.hstack(parts))
    assert sum(map(len, split.refit.parts())) == split.refit.n_in_all == n
    if in_time_order:
        assert np.hstack(parts).max() < split.valid.numbers.min()


@given(seeds)
def test_a_mean_is_that_of_the_other_folds(seed):
    rows = replace(numbered_rows(seed, False), weight=None)
    _, rows, x = encoded(rows, ["mean"])
    for i in range(0, len(rows), 50):
        is_visible = rows.fold != rows.fold[i]
        own = rows.y[is_visible & (rows.fields[1].ids == rows.fields[1].ids[i])]
        expected = (own - rows.y[is_visible].mean()).sum() / (len(own) + PRIOR_ROWS)
        assert x[i, 2] == pytest.approx(expected, abs=1e-6)


@given(seeds, st.booleans(), st.integers(0, 449), st.booleans())
def test_no_row_sees_its_own_target_nor_a_later_one(seed, in_time_order, row, drops_groups):
    rows = numbered_rows(seed, in_time_order)
    rows.groups = np.arange(len(rows)) % 225  # two rows to a family
    encodings = [*MOVING, "count"] if in_time_order else ["mean", "ordered", "count"]
    is_changed = rows.groups == rows.groups[row]
    if in_time_order:
        is_changed[row:] = True
    with pytest.MonkeyPatch.context() as patch:
        if drops_groups:
            patch.setattr(sums, "MOST_CELLS", 200)
        before = encoded(rows, encodings)[2]
        after = encoded(replace(rows, y=rows.y + 5 * is_changed), encodings)[2]
    assert_array_equal(after[row], before[row])
    assert in_time_order or (after != before).any()


@given(seeds)
def test_new_rows_get_the_features_that_the_whole_table_would_give(seed):
    rows = replace(numbered_rows(seed, False), weight=None)
    encodings = ["mean", "count", "one-hot"]
    whole, _ = encode_training(rows, PAIR, encodings, np.random.default_rng(0))
    assert_allclose(encoded(rows, encodings)[0].transform(rows), whole.transform(rows), atol=1e-9)


def test_in_time_order_they_get_nearly_those():
    rng = np.random.default_rng(0)
    ids = rng.integers(300, size=6000)
    y = rng.normal(size=300)[ids] + np.linspace(0, 3, 6000) + rng.normal(size=6000)
    rows = Rows(np.arange(6000.0)[:, None], [Field.of(ids)], y, in_time_order=True)
    (whole,) = encode_training(rows, NO_COMBINATIONS, MOVING[1:], rng)[0].lookups
    (in_stretches,) = encoded(rows, MOVING[1:], NO_COMBINATIONS)[0].lookups
    for exact, rough in zip(whole.features, in_stretches.features, strict=True):
        assert rmse(exact, rough) < 0.1 * exact.std()


@pytest.mark.parametrize("kind", [GBDTRegressor, DeepGBMRegressor, CatNNRegressor])
def test_parts_teach_as_well_as_the_whole_and_the_model_lives_on(kind, tmp_path):
    X, y = shop(3000)
    X_new, y_new = shop(1000, seed=1)
    by_target = np.argsort(y)
    whole = quick(kind, part_rows=None, refit=False).fit(X, y)
    model = quick(kind, part_rows=1000).fit(X.iloc[by_target], y[by_target])
    assert rmse(y_new, model.predict(X_new)) < 1.2 * rmse(y_new, whole.predict(X_new))

    model.save(tmp_path / "m.tgbm")
    loaded = kind.load(tmp_path / "m.tgbm")
    updated = [one.partial_fit(X_new, y_new).predict(X) for one in (model, loaded)]
    assert_array_equal(*updated)


def test_a_network_learns_from_every_part_and_from_the_held_out_rows():
    X, y = shop(1200)
    X["row"] = pd.Categorical(np.arange(len(X)))
    model = quick(CatNNRegressor, part_rows=200, epochs=1).fit(X, y)
    assert len(model.history_) == 6
    columns = model.model_.columns
    assert (columns.look_up(2, np.arange(len(X), dtype=np.int32)) >= 0).all()


def test_a_class_of_three_rows_is_not_lost_in_the_sample():
    X, y = shop(3000)
    labels = np.where(X["price"] >= X["price"].nlargest(3).min(), 2, y > 0)
    model = quick(DeepGBMClassifier, part_rows=300, epochs=1).fit(X, labels)
    assert model.model_.teacher.forest.start.min() > -10
    assert (model.predict(X) == labels).mean() > 0.8


def test_copies_do_not_flatter_the_validation_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": pd.Categorical(np.arange(800)), "x": rng.normal(size=800)})
    y = rng.integers(2, size=800)
    model = quick(GBDTClassifier, part_rows=1000, refit=False)
    model.fit(pd.concat([X] * 4), np.tile(y, 4))
    assert model.history_["valid_loss"].min() > 0.66


def test_a_trend_and_a_total_are_those_of_all_the_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(4000) // 10, "x": rng.normal(size=4000)})
    y = 0.05 * X["day"] + X["x"] + 0.1 * rng.normal(size=4000)
    for kind in (GBDTRegressor, DeepGBMRegressor):
        model = quick(kind, time="day", part_rows=1200).fit(X[:3200], y[:3200])
        assert rmse(y[3200:], model.predict(X[3200:])) < 1  # a level line would be 2.3 off

    amounts = rng.lognormal(X["x"], 1.5)
    model = quick(GBDTRegressor, loss="gamma", part_rows=800).fit(X, amounts)
    assert model.predict(X).sum() == pytest.approx(amounts.sum(), rel=1e-6)


def test_later_rows_shrink_a_half_that_misleads():
    X, y = shop(1500)
    model = quick(DeepGBMClassifier, refit=False).fit(X[:700], y[:700] > 0)
    model.model_.network.w.value[1] *= -20
    rows = model.read_labelled(X[700:], y[700:] > 0, None, 0)
    mean_before = model.decision_function(X[700:]).mean()
    with weighing_by(rows, model.model_):
        assert model.model_.network.w.value[1] != 0  # not until the rows are learnt
    scores = model.decision_function(X[700:])
    assert model.model_.network.w.value[1] == 0 and auc(y[700:] > 0, scores) > 0.9
    assert scores.mean() == pytest.approx(mean_before, abs=1e-3)


@pytest.mark.parametrize("from_dask", [False, True])
def test_what_is_too_rare_for_the_sample_still_counts(from_dask):
    def fitted(model, X, y):
        return model.fit(*partitioned(X, y=y)) if from_dask else model.fit(X, y)

    X, y = shop(6000)
    X["flag"] = (np.arange(6000) % 300 == 0).astype(float)
    for seed in range(3):
        model = quick(GBDTRegressor, part_rows=400, min_child_samples=1, random_state=seed)
        fitted(model.set_params(colsample_bytree=1.0, reg_lambda=0), X, y + 20 * X["flag"])
        assert np.mean(model.predict(X.assign(flag=1)) - model.predict(X.assign(flag=0))) > 10

    counts = np.where(np.arange(6000) == 3333, -1, 2.0)
    with pytest.raises(ValueError, match="negative"):
        fitted(quick(GBDTRegressor, part_rows=400, loss="poisson", refit=False), X, counts)
