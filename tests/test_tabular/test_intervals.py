import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNRegressor
from tests.helpers import NETWORK, ROOT
from tinygbm import GBDTRegressor
from tinygbm_lab.cli import main
from tinygbm_lab.models import make_model

QUICK = {"n_estimators": 100, "num_leaves": 8}


def noisy(n, seed, noise=1.0):
    """The noise grows tenfold with `risk`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 2)), columns=["size", "risk"])
    X["town"] = rng.choice(list("abc"), n)
    spread = noise * (0.3 + 2.7 * X["risk"])
    return X, (5 * X["size"] + (X["town"] == "a") + rng.normal(0, spread)).to_numpy()


def coverage_of(model, X, y, coverage=0.8):
    low, high = model.predict_interval(X, coverage)
    assert (low <= model.predict(X)).all() and (model.predict(X) <= high).all()
    return np.mean((low <= y) & (y <= high))


@pytest.mark.parametrize(
    ("name", "n", "settings"),
    [
        ("gbdt", 2000, QUICK),
        ("gbdt", 12_000, QUICK),
        ("gbdt", 2000, {**QUICK, "early_stopping_rounds": None}),
        ("gbdt", 2000, {**QUICK, "loss": "huber", "refit": False}),
        ("gbcent", 2000, NETWORK),
        ("deepfm", 2000, NETWORK),
        ("gbdt_oh", 2000, {"n_estimators": 50}),
    ],
)
def test_an_interval_covers_what_it_says_and_follows_the_rows_risk(name, n, settings):
    model = make_model(name, classes=False, **settings).fit(*noisy(n, 0))
    X, y = noisy(8000, 1)
    for coverage, slack in [(0.5, 0.06), (0.8, 0.04), (0.95, 0.02)]:
        assert coverage_of(model, X, y, coverage) == pytest.approx(coverage, abs=slack)
    low, high = model.predict_interval(X)
    width = high - low
    assert width[X["risk"] > 0.8].mean() > 1.5 * width[X["risk"] < 0.2].mean()


@pytest.mark.parametrize("batch_size", [100, 3000])
def test_intervals_correct_themselves_along_a_stream(batch_size, tmp_path):
    model = CatNNRegressor(**NETWORK).fit(*noisy(2000, 0))
    X, y = noisy(8000, 1, noise=3)
    assert coverage_of(model, X, y) < 0.55
    for start in range(0, 3000, batch_size):
        model.partial_fit(X[start : start + batch_size], y[start : start + batch_size])
    model.save(tmp_path / "m.tgbm")
    loaded = CatNNRegressor.load(tmp_path / "m.tgbm")
    assert coverage_of(loaded, X[3000:], y[3000:]) == pytest.approx(0.8, abs=0.04)


def test_an_update_that_fails_leaves_the_intervals():
    X, y = noisy(300, 0)
    model = CatNNRegressor(**NETWORK).fit(X, y)
    before = model.predict_interval(X)
    with pytest.raises(FloatingPointError):
        model.partial_fit(X, y * 1e200, force=True)
    assert_array_equal(model.predict_interval(X), before)


def test_amounts_get_no_negative_end_and_a_constant_no_width():
    X, y = noisy(500, 0)
    low, _ = GBDTRegressor(**QUICK, loss="poisson").fit(X, np.exp(y / 2)).predict_interval(X, 0.99)
    assert low.min() == 0
    assert_allclose(GBDTRegressor(**QUICK).fit(X, np.full(500, 7.0)).predict_interval(X), 7)


def test_what_has_no_interval_says_why():
    X, y = noisy(100, 0)
    with pytest.raises(ValueError, match="between 0 and 1"):
        GBDTRegressor(**QUICK).fit(X, y).predict_interval(X, coverage=80)
    older = GBDTRegressor.load(ROOT / "tests" / "saved_models" / "v1" / "GBDTRegressor.tgbm")
    with pytest.raises(ValueError, match="fit it again"):
        older.predict_interval(dict.fromkeys(older.feature_names_in_))


def test_the_command_notices_dates_and_writes_intervals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = noisy(1500, 0, noise=0.2)
    X["day"] = pd.date_range("2020-01-01", periods=1500)
    X.assign(y=y + X.index / 100, is_big=y > 3)[::-1].to_csv("rows.csv", index=False)
    quick = ["--model=gbdt", "--set=n_estimators=60", "-o=m.tgbm"]
    assert main(["train", "rows.csv", "--target=y", "--drop=is_big", *quick]) == 0
    assert "in the order of 'day'" in capsys.readouterr().err
    assert main(["predict", "m.tgbm", "rows.csv", "--interval=0.9", "-o=out.csv"]) == 0

    model = GBDTRegressor.load("m.tgbm")
    assert model.trend_.column == "day"
    written = pd.read_csv("out.csv")[["low", "high"]].T
    assert_allclose(written, model.predict_interval(X[::-1], 0.9), atol=1e-4)

    assert main(["train", "rows.csv", "--target=is_big", "--drop=y", *quick]) == 0
    assert main(["predict", "m.tgbm", "rows.csv", "--interval"]) != 0
    assert "for a model of a number" in capsys.readouterr().err
