"""Rows in time order: noticing it, features of the past alone, and trends."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNRegressor, DeepGBMRegressor
from gbcent import GBCENTRanker, GBCENTRegressor
from nn.strategies import generators
from tests.helpers import NETWORK, STUDENT
from tinygbm import GBDTClassifier, GBDTRegressor
from tinygbm.categories.encodings import encode_training
from tinygbm.categories.keys import NO_COMBINATIONS, Part
from tinygbm.categories.past import EARLY_ROWS, FADING, PRIORS, rows_seen
from tinygbm.categories.running import RunningStatistics
from tinygbm.tabular import Rows, hold_out, read_training_rows, rmse
from tinygbm.tabular.order import MOVING
from tinygbm_lab.ratings import make_ratings

QUICK = {"n_estimators": 100, "num_leaves": 8, "n_combinations": 0}
BOTH = NO_COMBINATIONS._replace(chosen=[(Part("field", 0), Part("exact", 1))])


def log_of(rng, n, n_ids):
    """Columns, targets and weights. Several rows may share a time."""
    X = pd.DataFrame({"time": np.cumsum(rng.random(n) < 0.4), "kind": rng.integers(2, size=n)})
    X["id"] = [f"id {k}" if k else None for k in rng.integers(n_ids, size=n)]
    X["tags"] = rng.choice(["x|y", "y", "", f"z{n_ids}"], n)
    return X, rng.normal(size=n), rng.uniform(0.1, 9, n)


def encoded(X, y, weight=None, encodings=MOVING, combinations=BOTH):
    options = {"categorical": ["id"], "multi_valued": {"tags": "|"}, "in_time_order": True}
    _, rows = read_training_rows(X, y, sample_weight=weight, **options)
    rows.time = X["time"].to_numpy(float)
    return rows, *encode_training(rows, combinations, encodings, np.random.default_rng(0))


@given(generators(), st.integers(1, 60), st.integers(1, 60), st.sampled_from([1, 3, 300]))
def test_no_feature_of_a_training_row_depends_on_a_later_row(rng, n, n_later, n_ids):
    X, y, weight = log_of(rng, n, n_ids)
    X_later, y_later, weight_later = log_of(rng, n_later, n_ids + 5)
    X_later["time"] += X["time"].max()
    longer = pd.concat([X, X_later]), np.r_[y, 99 + y_later], np.r_[weight, 50 * weight_later]
    for encodings in (MOVING, ["count"]):
        *_, alone = encoded(X, y, weight, encodings)
        *_, with_later = encoded(*longer, encodings)
        assert_allclose(with_later[:n], alone, rtol=1e-7, atol=1e-9)


@given(generators(), st.sampled_from(["detrended", "recent", "early"]))
def test_a_mean_of_the_past_is_that_of_the_rows_seen(rng, memory):
    X, y, _ = log_of(rng, 70, 3)
    rows, _, x = encoded(X, y, None, [memory], NO_COMBINATIONS)
    ids = rows.fields[0].ids
    freshness = np.arange(1.0, 71) ** FADING
    excess = [y[i] - np.average(y[: i + 1], weights=freshness[: i + 1]) for i in range(70)]
    for i, n_seen in enumerate(rows_seen(rows)):
        assert (rows.time[:n_seen] < rows.time[i]).all()
        seen = [j for j in range(n_seen) if ids[j] == ids[i]]
        seen = seen[:EARLY_ROWS] if memory == "early" else seen
        weights = [((j + 1) / n_seen) ** FADING if memory == "recent" else 1 for j in seen]
        total = sum(weight * excess[j] for weight, j in zip(weights, seen, strict=True))
        has_varied = len(set(ids[:n_seen])) > 1
        assert_allclose(x[i, 2], has_varied * total / (sum(weights) + PRIORS[memory]), atol=1e-9)


def test_the_stream_moves_the_statistics_as_a_longer_fit_would():
    rng = np.random.default_rng(0)
    X, y, _ = log_of(rng, 6000, 40)
    X.loc[4000::10, "id"] = "new"
    y += 3 * (X["id"] == "new") + 2 * ((X["id"] == "id 1") & (X.index > 4000))
    rows, whole, _ = encoded(X, y.to_numpy(), combinations=NO_COMBINATIONS)
    first, _ = encode_training(rows.take(np.arange(4000)), NO_COMBINATIONS, MOVING, rng)
    statistics = RunningStatistics.of(first)
    for batch in np.array_split(np.arange(4000, 6000), 20):
        statistics.add(rows.take(batch))
    of_id = slice(3, 7)  # all its features but the serial number, which a new id does not get
    assert_allclose(
        statistics.transform(rows)[:, of_id], whole.transform(rows)[:, of_id], atol=0.15
    )


def sales(shape, n=2500, years=5):
    """Dated rows whose level is shape(share of the time gone by), with noise of 0.2."""
    rng = np.random.default_rng(0)
    gone = np.arange(n) / n
    days = pd.to_timedelta((gone * 365 * years).astype(int), "D")
    X = pd.DataFrame({"sold": pd.Timestamp("2015-01-01") + days, "area": rng.normal(size=n)})
    X["town"] = rng.choice(list("abcdef"), n)
    return X, (shape(gone) + X["area"] + (X["town"] < "c") + rng.normal(0, 0.2, n)).to_numpy()


def rising(gone):
    return 5 * gone


@pytest.mark.parametrize(
    "model",
    [
        GBDTRegressor(**QUICK),
        GBDTRegressor(**QUICK, loss="absolute"),
        DeepGBMRegressor(**STUDENT, teacher=GBDTRegressor(**QUICK)),
        GBCENTRegressor(**NETWORK),
        CatNNRegressor(**NETWORK),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_family_follows_a_trend_and_keeps_it_in_its_file(model, tmp_path):
    X, y = sales(rising)
    model.fit(X[:2000], y[:2000]).save(tmp_path / "m.tgbm")
    predicted = type(model).load(tmp_path / "m.tgbm").predict(X[2000:])
    assert_allclose(predicted, model.predict(X[2000:]))
    assert abs(np.mean(predicted - y[2000:])) < 0.25  # a flat level would be 0.5 too low
    if hasattr(model, "explain"):
        terms = model.explain(X[2000::50])
        assert_allclose(terms.sum(axis=1), predicted[::50], atol=1e-4)
        assert 0.4 < terms["(trend)"].iloc[-1] < 1.1
    if hasattr(model, "partial_fit"):
        model.partial_fit(X[2000:2250], y[2000:2250])
        assert abs(np.mean(model.predict(X[2250:]) - y[2250:])) < 0.35


@pytest.mark.parametrize(
    "shape",
    [
        lambda gone: np.sin(10 * np.pi * gone),
        lambda gone: np.cos(10 * np.pi * gone),
        lambda gone: 2.0 * (gone > 0.4),
        lambda gone: 5 * np.minimum(gone, 0.55),
        lambda gone: 0 * gone,
    ],
    ids=["season", "another season", "jump", "rise that has ended", "flat"],
)
def test_what_is_no_trend_is_not_carried_on(shape):
    X, y = sales(shape)
    model = GBDTRegressor(**QUICK).fit(X[:2000], y[:2000])
    assert model.trend_ is None
    assert rmse(y[2000:], model.predict(X[2000:])) < 0.4


def test_a_trend_is_found_under_a_season():
    X, y = sales(lambda gone: 3 * gone + np.sin(10 * np.pi * gone))
    model = GBDTRegressor(**QUICK).fit(X[:2000], y[:2000])
    assert model.trend_.slope * 5 * 365 * 86_400 == pytest.approx(3, rel=0.15)


def test_counts_and_chances_go_on_rising_but_not_for_ever():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"week": np.arange(40_000) // 200, "noise": rng.normal(size=40_000)})
    later = pd.DataFrame({"week": [199, 240, 10_000, 10**9, None], "noise": 0.0})
    counts = GBDTRegressor(**QUICK, loss="poisson", time="week")
    chances = GBDTClassifier(**QUICK, time="week")
    counts.fit(X, rng.poisson(np.exp(X["week"] / 50)))
    chances.fit(X, X["week"] / 30 - 4 + rng.logistic(size=40_000) > 0)
    for scores in (np.log(counts.predict(later)), chances.decision_function(later)):
        assert scores[1] > scores[0] + 0.3
        assert scores[2] == scores[3] and np.isfinite(scores[4])


def test_a_metric_sees_the_targets_with_their_trend():
    X, y = sales(rising)
    means = []

    def error(y, predicted):
        means.append([y.mean(), predicted.mean()])
        return rmse(y, predicted)

    GBDTRegressor(**QUICK, eval_metric=error).fit(X, y)
    assert_allclose(means[-1], y[-250:].mean(), atol=0.2)


def test_a_trend_does_not_break_a_constraint_on_the_time():
    X, y = sales(rising)
    model = GBDTRegressor(**QUICK, monotone_constraints={"sold": -1}).fit(X, y)
    assert (np.diff(model.predict(X.assign(area=0.0, town="a"))) <= 0).all()


def test_with_a_time_the_rows_may_come_in_any_order():
    X, y = sales(rising, n=600)
    weight = 1.0 + np.arange(600) % 3
    shuffled = np.random.default_rng(0).permutation(600)
    expected = GBDTRegressor(**QUICK).fit(X, y, weight).predict(X)
    as_text = X.assign(sold=X["sold"].dt.strftime("%d %b %Y"))
    for table, order, time in [(X, shuffled, "sold"), (as_text, np.arange(600)[::-1], None)]:
        model = GBDTRegressor(**QUICK, time=time).fit(table.iloc[order], y[order], weight[order])
        assert_array_equal(model.predict(table), expected)


def test_order_is_noticed_only_in_sorted_dates_and_unless_it_is_declined():
    X, y = sales(rising, n=600)
    with_gaps = X.assign(sold=X["sold"].mask(X.index % 50 == 7))
    assert GBDTRegressor(**QUICK).fit(with_gaps, y).trend_ is not None
    assert GBDTRegressor(**QUICK, validation="random").fit(X, y).trend_ is None
    assert GBDTRegressor(**QUICK).fit(X.sample(frac=1, random_state=0), y).trend_ is None
    assert GBDTRegressor(**QUICK).fit(X.assign(sold=X.index), y).trend_ is None


@pytest.mark.parametrize(
    ("time", "message"), [("sould", "sould"), ("town", "read as a category"), ("gappy", "in 12 of")]
)
def test_a_time_that_is_none_is_refused(time, message):
    X, y = sales(rising, n=600)
    with pytest.raises(ValueError, match=message):
        GBDTRegressor(time=time).fit(X.assign(gappy=X["area"].mask(X.index % 50 == 0)), y)


def test_the_rows_of_one_moment_are_held_out_together():
    rows = Rows(np.zeros((1000, 1)), y=np.zeros(1000), in_time_order=True)
    rows.time = np.arange(1000) // 70
    split = hold_out(rows, 0.1, np.random.default_rng(0))
    assert split.train.time.max() < split.valid.time.min() and 100 <= len(split.valid) <= 200


def test_a_ranker_sorts_its_clicks_by_their_time():
    clicks = make_ratings(1500, 40, 80).X[["user", "item"]].assign(when=np.arange(1500))
    small = {"user": ["user"], "item": ["item"], "n_factors": 4, "n_steps": 4}
    told = GBCENTRanker(**small, validation="tail").fit(clicks)
    timed = GBCENTRanker(**small, time="when").fit(clicks.sample(frac=1, random_state=0))
    assert_allclose(timed.predict(clicks), told.predict(clicks))


def test_deepgbm_stays_put_beyond_its_training_range():
    X, y = sales(lambda gone: 0 * gone, n=600)
    model = DeepGBMRegressor(**STUDENT, teacher=GBDTRegressor(**QUICK)).fit(X, y)
    edge, far = (model.predict(X[:20].assign(area=area)) for area in (X["area"].max(), 9.0))
    assert_allclose(far, edge, atol=1e-4)


def test_recommended_scores_include_the_trend():
    X, y = sales(rising)
    X["buyer"] = np.resize(list("uvw"), len(X))
    model = GBCENTRegressor(**NETWORK, user=["buyer"], item=["town"]).fit(X, y)
    users = pd.DataFrame({"buyer": ["u"], "sold": [pd.Timestamp("2021-01-01")]})
    items = pd.DataFrame({"town": ["a"], "area": [0.5]})
    expected = model.predict(users.join(items))
    assert_allclose(model.recommend(users, items)["score"], expected, atol=1e-4)


def test_updates_carry_the_line_on():
    X, y = sales(lambda gone: 50 * gone, n=1200)
    model = GBCENTRegressor(**NETWORK).fit(X[:300], y[:300])
    for start in range(300, 1100, 100):
        model.partial_fit(X[start : start + 100], y[start : start + 100])
    assert abs(np.mean(model.predict(X[1100:]) - y[1100:])) < 3  # a level line would be 20 too low


@pytest.mark.parametrize("typo", ["1970-01-01", "2035-01-01", "2202-01-01"])
def test_a_mistyped_year_is_named_and_leaves_the_trend(typo):
    X, y = sales(rising)
    X.loc[900, "sold"] = pd.Timestamp(typo)
    with pytest.warns(UserWarning, match="row 900"):
        model = GBDTRegressor(**QUICK, time="sold").fit(X[:2000], y[:2000])
    assert abs(np.mean(model.predict(X[2000:]) - y[2000:])) < 0.25


def test_dates_that_are_written_as_one_number_are_pointed_out():
    X, y = sales(rising, n=600)
    with pytest.warns(UserWarning, match="such as 20150101"):
        GBDTRegressor(**QUICK, time="sold").fit(
            X.assign(sold=X["sold"].dt.strftime("%Y%m%d").astype(int)), y
        )
