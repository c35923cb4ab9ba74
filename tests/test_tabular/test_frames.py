"""Frames as people bring them, on every estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.helpers import QUICK, is_classifier, output, quick, shop, target

X, y = shop()


def tells_apart(model, frame, is_high):
    scores = output(model, frame)
    scores = scores[:, 1] if scores.ndim == 2 else scores
    return scores[is_high].min() > scores[~is_high].max()


def test_it_learns(kind, model):
    X_new, y_new = shop(seed=1)
    assert model.score(X_new, target(kind, y_new)) > 0.8


def test_categories_are_matched_by_value(model):
    some = X[X["city"] != "Oslo"]
    relisted = some.assign(
        city=pd.Categorical(some["city"], sorted(set(some["city"]), reverse=True))
    )
    assert_array_equal(output(model, relisted), output(model, some))


def test_columns_are_matched_by_name(model):
    assert_array_equal(output(model, X.iloc[:, ::-1].assign(extra="?")), output(model, X))
    assert list(model.feature_names_in_) == list(X)
    with pytest.raises(ValueError, match=r"lacks.*'shelf'"):
        model.predict(X.drop(columns="shelf"))


def test_an_id_is_the_same_as_integer_float_or_text(fit):
    ids = pd.DataFrame({"id": ["7", "007"] * 100})
    model = fit(ids, np.tile([1.0, -1], 100))
    for spelling in (7, 7.0, np.float32(7), "7"):
        assert_array_equal(output(model, pd.DataFrame({"id": [spelling]})), output(model, ids[:1]))
    assert tells_apart(model, ids, ids["id"] == "7")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_huge_ids_stay_distinct(fit, convert):
    ids = pd.DataFrame({"id": pd.array([2**53, 2**53 + 1, None] * 80, "Int64")})
    model = fit(convert(ids), np.tile([1.0, -1, -1], 80), categorical=["id"])
    assert tells_apart(model, ids, np.arange(240) % 3 == 0)


def test_unseen_and_missing_ids_get_a_middling_prediction(model):
    cities = ["Oslo", "Cork", "Atlantis", None, np.nan, pd.NA]
    scores = output(
        model,
        pd.DataFrame(
            {"city": pd.Series(cities, dtype=object), "shelf": "a", "size": 4, "price": 0.7}
        ),
    )
    scores = scores[:, 1] if scores.ndim == 2 else scores
    assert scores[0] < scores[2] < scores[1]
    assert_allclose(scores[3:], scores[2], atol=1e-5)
    with pytest.warns(UserWarning, match="'city' mostly has values that were not seen"):
        model.predict(X.assign(city=X["city"] + "ville"))


TYPED = X.assign(open=X["size"] % 2, city=X["city"].where(X.index % 9 > 0))
DTYPES = {
    "object": lambda frame: frame.astype(object),
    "category": lambda frame: frame.astype(
        {"city": "category", "shelf": "string", "size": "int8", "open": bool}
    ),
    "nullable": lambda frame: frame.convert_dtypes().astype({"open": "boolean"}),
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "polars": lambda frame: pl.from_pandas(frame).with_columns(
        pl.col("shelf").cast(pl.Categorical)
    ),
    "arrow": pa.Table.from_pandas,
    "repeated index": lambda frame: frame.set_axis(np.arange(len(frame))[::-1] // 2),
}


def test_dtypes_and_the_index_make_no_difference(fit):
    model = fit(TYPED, y)
    expected = output(model, TYPED)
    for name, convert in DTYPES.items():
        assert_array_equal(output(model, convert(TYPED)), expected, name)
        assert_array_equal(
            output(fit(convert(TYPED), pd.Series(y, np.arange(600)[::-1])), TYPED), expected, name
        )


def test_arrays_of_any_layout_and_read_only(fit):
    numbers = X[["size", "price"]].to_numpy(np.float32)
    frozen = np.asfortranarray(numbers, float)
    frozen.flags.writeable = False
    assert_array_equal(output(fit(frozen, y), frozen), output(fit(numbers, y), numbers.tolist()))


def test_dates_and_durations_in_any_unit_or_zone(fit):
    hours = pd.Series(pd.to_timedelta(np.arange(400) % 20, unit="h")).where(np.arange(400) % 37 > 0)
    times = pd.DataFrame({"when": pd.Timestamp("2024-03-01", tz="UTC") + hours, "wait": hours})
    late = (hours >= pd.Timedelta(hours=10)).to_numpy()
    model = fit(times, np.where(late, 1.0, -1))
    assert tells_apart(model, times[hours.notna()], late[hours.notna()])
    for unit in ("s", "ms", "ns"):
        other = times.assign(
            when=times["when"].dt.as_unit(unit).dt.tz_convert("Asia/Tokyo"),
            wait=hours.dt.as_unit(unit),
        )
        for frame in (
            other,
            other.astype(object),
            pl.from_pandas(other),
            other.convert_dtypes(dtype_backend="pyarrow"),
        ):
            assert_array_equal(output(model, frame), output(model, times))


def test_multi_valued_cells_as_text_or_lists_and_empty(fit):
    text = pd.DataFrame({"tags": ["a|b", "b", "", None, "c | a"] * 60})
    lists = pd.DataFrame({"tags": [["b", "a"], ("b",), [], np.nan, np.array(["a", "c"])] * 60})
    model = fit(text, np.tile([1.0, -1, -1, -1, 1], 60), multi_valued={"tags": "|"})
    assert_array_equal(output(model, lists), output(model, text))
    assert tells_apart(model, text, np.tile([True, False, False, False, True], 60))
    assert np.isfinite(
        output(fit(X.assign(tags=""), y, multi_valued={"tags": "|"}), X[:1].assign(tags="a"))
    ).all()
    with pytest.raises(TypeError, match="multi_valued"):
        fit(lists, np.tile([1.0, -1], 150))


def test_an_ordinal_column_is_both_number_and_category(fit):
    reader = fit(X, y, ordinal=["size"]).reader_
    assert "size" in reader.numeric and "size" in reader.categorical


def test_extreme_numbers(kind, fit, model):
    assert np.isfinite(output(model, X.assign(size=np.nan))).all()
    assert_array_equal(output(model, X.assign(price=np.inf)), output(model, X.assign(price=1e300)))
    assert (
        np.mean(
            output(model, X.assign(price=np.inf)) - output(model, X.assign(price=-np.inf)), axis=0
        ).max()
        > 0.1
    )

    wild = X.assign(
        size=X["size"] + 1e9,
        price=X["price"].mask(X.index < 3, np.inf).mask(X.index > 596, -np.inf),
    )
    far = target(kind, y) + (0 if is_classifier(kind) else 1e9)
    assert quick(kind).fit(wild, far).score(wild, far) > 0.8


def test_neighbouring_large_numbers_are_told_apart_also_after_saving(kind, fit, tmp_path):
    frame = pd.DataFrame({"n": [2**24, 2**24 + 1] * 150})
    fit(frame, np.tile([-1.0, 1], 150)).save(tmp_path / "m")
    assert tells_apart(kind.load(tmp_path / "m"), frame, frame["n"] > 2**24)


def test_bad_training_data_is_refused_by_cause(kind):
    labels, ones = target(kind, y).astype(float), np.ones(600)
    cases = [
        ("y has 1 missing", (X, np.where(X.index == 5, np.nan, labels))),
        ("infinity", (X, np.where(X.index == 5, np.inf, labels))),
        ("negative", (X, labels, -ones)),
        ("every sample_weight is zero", (X, labels, 0 * ones)),
        ("600 rows, but y has 599", (X, labels[1:])),
        ("600 rows, but sample_weight has 599", (X, labels, ones[1:])),
        ("no rows", (X[:0], labels[:0])),
        ("repeated column names.*size", (X[["size", "size"]], labels)),
        ("eval_set.*'city'", (X, labels, None, (X[["size"]], labels))),
        ("one class", (X, ones))
        if is_classifier(kind)
        else ("must hold finite numbers", (X, X["city"])),
    ]
    for cause, arguments in cases:
        with pytest.raises(ValueError, match=cause):
            quick(kind).fit(*arguments)


def test_bad_parameters_and_bad_cells_are_refused_by_name(fit, model):
    for name, value in [
        ("learning_rate", -1),
        ("validation", "last"),
        ("categorical", ["zip"]),
        ("n_jobs", 0),
    ]:
        with pytest.raises(ValueError, match=name):
            fit(X, y, **{name: value})
    with pytest.raises(ValueError, match=r"'price' must hold numbers.*cheap"):
        model.predict(X.assign(price="cheap"))


def test_rows_of_weight_zero_are_as_if_left_out(fit):
    weight = np.random.default_rng(0).choice([0, 1, 2.5], 600)
    odd = X.assign(city=X["city"].where(weight > 0, "Nowhere"))
    kept = weight > 0
    assert_array_equal(
        output(fit(odd, y, weight), odd), output(fit(odd[kept], y[kept], weight[kept]), odd)
    )


def test_weights_pull_the_prediction(kind, fit):
    frame, signs = pd.DataFrame({"x": np.arange(600) // 2 % 3, "c": "a"}), np.tile([1.0, -1], 300)
    scores = output(fit(frame, signs, np.where(signs > 0, 4.0, 1)), frame)
    assert_allclose(scores.mean(axis=0), [0.2, 0.8] if is_classifier(kind) else 0.6, atol=0.1)


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["no", "yes"]),
        np.array([False, True]),
        pd.array(["low", "mid", "top"], "string"),
        np.array([-5, 3, 40]),
    ],
    ids=["text", "boolean", "three texts", "three integers"],
)
@pytest.mark.parametrize("kind", list(filter(is_classifier, QUICK)))
def test_labels_come_back_as_given(kind, labels):
    given = labels[np.digitize(y, [0] if len(labels) == 2 else [-1, 1])]
    model = quick(kind).fit(X, given)
    assert (
        model.classes_.tolist() == list(labels)
        and np.mean(model.predict(X) == np.asarray(given)) > 0.7
    )
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    "columns", [["size", "price"], ["city"], ["city", "same", "constant", "empty"]]
)
def test_tables_of_one_kind_of_column(kind, fit, columns):
    frame = X.assign(same="x", constant=3.0, empty=np.nan)[columns]
    assert fit(frame, y).score(frame, target(kind, y)) > (0.62 if is_classifier(kind) else 0.25)


def test_tiny_and_degenerate_tables(kind, fit):
    few = kind().fit(X[:20], target(kind, y[:20]))
    assert few.score(X[:20], target(kind, y[:20])) > (0.7 if is_classifier(kind) else 0.4)
    assert np.isfinite(output(fit(X[:33], y[:33]), X)).all()  # one row more than a batch
    assert np.ptp(output(fit(X[["size"]] * 0, y), X), axis=0).max() < 1e-5
    if not is_classifier(kind):
        assert_allclose(fit(X, np.full(600, 0.1)).predict(X), 0.1, atol=0.01)
    assert len(few.predict(X[:0])) == 0
