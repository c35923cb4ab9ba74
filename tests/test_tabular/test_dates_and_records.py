import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gbcent import GBCENTRegressor
from tests.helpers import output, quick, shop, target
from tinygbm import GBDTRegressor
from tinygbm.tabular import FrameReader


def test_a_date_gives_its_parts_on_the_clocks_of_training():
    in_rome = pd.to_datetime(["2024-03-31 00:30", "2024-12-31 23:00", None]).tz_localize(
        "Europe/Rome"
    )
    X = pd.DataFrame({"at": in_rome})
    reader = FrameReader.of(X)
    numbers = reader.read(X).numbers
    assert_array_equal(numbers[:, 1:], [[6, 91, 0.5], [1, 366, 23], [np.nan] * 3])
    for same in (in_rome.tz_convert("Asia/Tokyo"), in_rome.tz_localize(None)):
        assert_array_equal(reader.read(pd.DataFrame({"at": same})).numbers, numbers)


def test_a_model_learns_the_weekend_and_credits_the_one_column(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("2021-01-01", periods=700, tz="America/Lima")})
    y = 50.0 * (days["day"].dt.day_of_week >= 5)
    GBDTRegressor(validation="tail", n_estimators=100).fit(days[:600], y[:600]).save(tmp_path / "m")
    model = GBDTRegressor.load(tmp_path / "m")
    assert model.score(days[600:], y[600:]) > 0.95
    assert model.feature_importances_.tolist() == [1]
    assert list(model.explain(days[:2])) == ["day", "(baseline)"]
    assert "weekday(day)" in model.tree_to_text()

    rising = GBDTRegressor(monotone_constraints={"day": 1}, n_estimators=20).fit(days, y)
    assert (np.diff(rising.predict(days)) >= 0).all()


def test_a_record_scores_as_its_row_does(kind):
    X, y = shop(700)
    X["day"] = pd.date_range("2024-01-01", periods=700, freq="7h", tz="Europe/Rome")
    X["tags"] = np.array(["a|b", "", "b", None], object)[np.arange(700) % 4]
    X["code"] = np.arange(700) % 5
    model = quick(kind, multi_valued={"tags": "|"}, categorical=["code"]).fit(X, target(kind, y))
    if hasattr(model, "partial_fit"):
        model.partial_fit(X[:100].assign(city="Bern"), target(kind, y)[:100])

    X = X[:100].copy()
    X.loc[0, ["city", "price", "day"]] = ["Bern", np.nan, pd.NaT]
    X.loc[1, "shelf"] = "never seen"
    expected = output(model, X)
    records = X.to_dict("records")
    records[2] |= {"tags": ["b"], "code": "2", "size": str(records[2]["size"]), "other": [1]}
    records[3]["day"] = records[3]["day"].isoformat()

    alone = np.concatenate([output(model, record) for record in records[:8]])
    assert_allclose(alone, expected[:8], rtol=1e-4, atol=1e-5)
    assert_allclose(output(model, X[:8].to_dict("records")), expected[:8], rtol=1e-4, atol=1e-5)
    assert_array_equal(output(model, X.to_dict("list")), expected)


@pytest.mark.parametrize("n_good", [0, 2])
def test_a_bad_record_names_its_column(n_good):
    X, y = shop(100)
    model = GBDTRegressor(n_estimators=2).fit(X, y)
    records = X[: n_good + 1].to_dict("records")
    records[-1]["size"] = "large"
    with pytest.raises(ValueError, match="'size' must hold numbers"):
        model.predict(records)


def test_an_absent_key_is_a_gap_and_is_named_where_gaps_are_new():
    X, y = shop(300)
    X["price"] = X["price"].mask(X.index % 4 == 0)
    records = [row.dropna().to_dict() for _, row in X.iterrows()]
    model = quick(GBCENTRegressor).fit(records, y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_array_equal(model.predict(records), quick(GBCENTRegressor).fit(X, y).predict(X))
        assert_allclose(model.predict(records[0]), model.predict(X[:1]))
        model.partial_fit(records[0], 1.5)
    with pytest.warns(UserWarning, match="no key 'size'"):
        model.predict({"city": "Oslo", "shelf": "a", "Size": 3})
    with pytest.raises(ValueError, match="lacks 4 column"):
        model.predict({"town": "Oslo"})


def test_ids_that_may_have_been_spoilt_get_a_warning():
    with pytest.warns(UserWarning, match=r"'user': whole numbers are read as numbers.*categorical"):
        assert FrameReader.of({"user": ["1", "2"], "x": [0.5, 1]}).numeric["user"] == "number"
    ids = pd.DataFrame({"id": np.float32([2**24 + 1, 3])})
    with pytest.warns(UserWarning, match="'id' holds ids as float32"):
        FrameReader.of(ids, categorical=["id"]).read(ids, max_ids=9)


@pytest.mark.parametrize("zone", [None, "Europe/Rome"])
def test_text_that_hides_the_order_of_day_and_month_is_refused(zone):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60, tz=zone)})
    model = GBDTRegressor(n_estimators=3).fit(X, np.arange(60.0))
    assert model.predict({"day": "2024-01-09"}) == model.predict(X[8:9])
    for unclear in ({"day": "01/09/2024"}, pd.DataFrame({"day": [None, "01/09/2024"]})):
        with pytest.raises(ValueError, match="'day', is the day or the month first"):
            model.predict(unclear)
