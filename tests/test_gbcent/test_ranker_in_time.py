"""A ranker on a log in time order: fashion, changing tastes, honest judging and small updates."""

import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from gbcent import GBCENTRanker, cut_at_one_moment, hold_out_latest
from gbcent.recommender.clicks import Pairs, hold_out_later
from gbcent.recommender.recency import Pace, Recency, bonus, boost, freshness, heat
from tinygbm.tabular import BrokenBatch

ITEMS = pd.DataFrame({"item": range(400)})


def log_of(kind, n_clicks=12_000):
    """Each user keeps to one of four genres. Either the hits change, or the users' genres do."""
    rng = np.random.default_rng(0)
    day = np.sort(rng.uniform(0, 100, n_clicks))
    users = rng.integers(300, size=n_clicks)
    genres = users % 4
    within = rng.integers(100, size=n_clicks)
    if kind == "fashion":
        is_hit = rng.random(n_clicks) < 0.7
        within = np.where(is_hit, (day * 0.7).astype(int) + rng.integers(14, size=n_clicks), within)
    else:
        genres = (genres + (day > rng.uniform(55, 85, 300)[users])) % 4
    return pd.DataFrame({"user": users, "item": 4 * within + genres, "day": day})


def ranker(**changes):
    return GBCENTRanker(user="user", item="item", n_factors=8, **{"time": "day"} | changes)


EARLIER, LATER = cut_at_one_moment(log_of("fashion"), "day")


@pytest.fixture(scope="module")
def fitted():
    return ranker().fit(EARLIER)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


@st.composite
def click_lists(draw):
    rng = np.random.default_rng(draw(st.integers(0, 999)))
    n = draw(st.integers(1, 3000))
    moments = np.sort(rng.integers(1, draw(st.integers(2, 500)), n)).astype(float)
    return Pairs(rng.integers(40, size=n), rng.integers(90, size=n), np.ones(n), moments)


@pytest.mark.equation("GB-CENT heat")
@pytest.mark.equation("GB-CENT bonus")
@pytest.mark.equation("GB-CENT boost")
@pytest.mark.equation("GB-CENT freshness")
def test_heat_bonus_boost_and_freshness_by_hand():
    pairs = Pairs(np.arange(3), np.array([0, 0, 1]), np.ones(3), np.array([10.0, 30.0, 20.0]))
    heats = heat(pairs, n_items=3, now=30, half_life=10)
    assert_allclose(heats, [0.25 + 1, 0.5, 0])
    assert_allclose(bonus(heats, 2.0), [2 * (h / (1.75 / 3)) ** 0.5 for h in heats])
    as_clicks = np.array([1.25, 0.5, 0]) * 3 / 1.75
    assert_allclose(boost(heats, np.array([2, 1, 0]), 0.5) ** 2, (as_clicks + 3) / [5, 4, 3])
    weights = np.array([1 / 4, 1, 1 / 3, 1])
    assert_allclose(freshness(np.array([1, 9, 5, 9]), 1.0), weights / weights.mean())


@given(click_lists(), st.floats(0.01, 0.9))
def test_no_training_click_is_later_than_a_held_out_one(clicks, fraction):
    split = hold_out_later(clicks, fraction)
    if split.valid is None:
        assert split.train.counts.sum() == len(clicks.users)
        return
    assert split.train.moments.max() < split.valid.moments.min()
    assert split.train.counts.sum() == np.sum(clicks.moments <= split.train.moments.max())
    assert not set(zip(*split.train[:2], strict=True)) & set(zip(*split.valid[:2], strict=True))


@given(click_lists(), st.floats(0, 1))
def test_heats_that_follow_a_batch_are_those_of_the_whole_log(clicks, share):
    cut = max(1, int(share * len(clicks.users)))
    old = clicks.take(slice(cut)).distinct()
    followed = Recency.of(old, 90, Pace(50)).after(old, clicks.distinct(), 90)
    whole = Recency.of(clicks.distinct(), 90, Pace(50))
    assert_allclose([followed.heats, followed.totals], [whole.heats, whole.totals], atol=1e-9)


def test_it_beats_recent_popularity_and_its_timeless_self(model):
    scores = model.evaluate(LATER).loc["NDCG at 10"]
    timeless = ranker(time=None).fit(EARLIER[["user", "item"]])
    assert scores["model"] > 1.3 * scores["recent popularity"] > 2 * scores["popularity"]
    assert scores["model"] > 1.5 * timeless.score(LATER)
    assert timeless.pace_ is None and list(timeless.evaluate(LATER)) == ["model", "popularity"]


def test_a_list_follows_a_change_of_taste():
    clicks = log_of("tastes")
    model = ranker().fit(clicks)
    lists = model.recommend(clicks, ITEMS)
    assert model.pace_.fading > 0
    assert np.mean(lists["item"] % 4 == (lists["user"] + 1) % 4) > 0.9


@pytest.mark.parametrize(
    "retold",
    [
        lambda day: 1e9 + 86_400 * day,
        lambda day: pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
        lambda day: day.mask(day == day.max(), 1e7),
    ],
    ids=["seconds", "dates", "a mistyped time"],
)
@pytest.mark.filterwarnings("ignore:.*far from all the others")
def test_only_the_order_of_the_times_matters(model, retold):
    other = ranker().fit(EARLIER.assign(day=retold(EARLIER["day"])).sample(frac=1))
    pairs = LATER[["user", "item"]]
    assert_allclose(other.predict(pairs), model.predict(pairs), atol=1e-5)


def test_every_way_to_a_score_has_the_bonus(model):
    pairs = ITEMS.assign(user=7)
    scores = model.predict(pairs)
    assert model.explain(pairs)["recency"].max() > 0.1
    assert_allclose(model.explain(pairs).sum(axis=1), scores, atol=1e-5)
    assert_allclose(
        model.vectors("item", ITEMS) @ model.vectors("user").loc["7"], scores, atol=1e-5
    )
    best = model.recommend(pairs, ITEMS)
    assert_allclose(best["score"], scores[best["item"]], atol=1e-5)
    assert_allclose(model.prepare(ITEMS).recommend(7).scores, best["score"], atol=1e-5)


def test_clicks_from_the_learnt_time_are_no_test():
    earlier, latest = hold_out_latest(EARLIER, "user", "item", "day")
    model = ranker(n_steps=3).fit(earlier)
    with pytest.warns(UserWarning, match="are earlier than some"):
        model.evaluate(latest)
    with pytest.raises(ValueError, match="no fair test"):
        model.evaluate(latest[latest["day"] < 80])


def test_equal_times_stay_on_one_side_of_the_cut():
    clicks = pd.DataFrame({"day": ["2024-01-13", "2024-01-02", "2024-01-13", "2024-01-05"]})
    assert cut_at_one_moment(clicks, "day", 0.25)[1].index.tolist() == [0, 2]
    assert cut_at_one_moment(clicks, fraction=0.25)[1].index.tolist() == [3]


def test_a_small_update_moves_only_its_own_ids(model, fitted):
    batch = pd.concat([LATER[:20], LATER[20:30].assign(user=999), LATER[30:40].assign(item=999)])
    model.partial_fit(batch)
    old, new = fitted.vectors("user"), model.vectors("user")
    moved = old.index[(old != new.loc[old.index]).any(axis=1)]
    assert set(moved.astype(int)) == set(batch["user"]) - {999}
    assert model.predict(batch).mean() > fitted.predict(batch).mean() + 0.05
    assert model.recommend(batch, batch, k=50).merge(batch).empty
    assert model.updates_["rows"].tolist() == [40] and model.updates_["AUC"].iloc[0] > 0.6

    kept = model.model_.grams
    model.model_.note_grams()
    assert_allclose(kept, model.model_.grams, atol=1e-6)


def test_small_updates_teach_about_as_much_as_a_new_fit(model):
    stream, test = cut_at_one_moment(LATER, "day", 0.4)
    frozen = model.score(test)
    for start in range(0, len(stream), 60):
        model.partial_fit(stream[start : start + 60])
    refitted = ranker().fit(pd.concat([EARLIER, stream])).score(test)
    assert len(model.model_.log.since.users) == len(stream)
    assert model.score(test) > max(frozen, 0.9 * refitted)


def test_a_log_that_has_grown_by_a_tenth_is_trained_again(model, fitted):
    model.partial_fit(LATER[:600]).partial_fit(LATER[600:])
    assert len(model.model_.log.since.users) == 0
    assert model.model_.penalty > fitted.model_.penalty


def test_clicks_that_arrive_late_are_not_taken_for_fashion(model, fitted):
    late = pd.DataFrame({"user": range(100), "item": 399, "day": 3.0})
    heats = model.partial_fit(late).model_.recency.heats
    assert_allclose(heats, fitted.model_.recency.heats, atol=0.01)
    assert model.partial_fit(late.assign(day=95.0)).model_.recency.heats.max() > 90


def test_a_batch_that_is_sent_twice_is_learnt_once(model):
    once = model.partial_fit(LATER[:50]).predict(LATER)
    for again in (LATER[:50], EARLIER[-50:]):
        with pytest.warns(UserWarning, match="50 of the 50 rows were learnt before"):
            model.partial_fit(again)
    assert_array_equal(model.predict(LATER), once)


def test_a_batch_with_no_known_id_is_refused(model, fitted):
    recoded = LATER[:200].assign(user=LATER["user"] + 1000, item=LATER["item"] + 1000)
    with pytest.raises(BrokenBatch, match="none of its users"):
        model.partial_fit(recoded)
    assert_frame_equal(model.vectors("item"), fitted.vectors("item"))
    assert len(model.partial_fit(recoded, force=True).vectors("item")) > 400


@pytest.mark.parametrize("step", ["fold_in_users", "bring_to_the_present"])
def test_an_interrupted_update_leaves_no_trace(model, fitted, step, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    batch = pd.concat([LATER[:5].assign(item=999), LATER[: 30 if "fold" in step else None]])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"gbcent.recommender.update.{step}", interrupt)
        model.partial_fit(batch)
    assert model.updates_.empty
    expected = copy.deepcopy(fitted).partial_fit(batch).predict(batch)
    assert_array_equal(model.partial_fit(batch).predict(batch), expected)


def test_prepared_items_and_a_saved_file_keep_their_moment(model, tmp_path):
    shelf = model.prepare(ITEMS)
    user = LATER["user"].iloc[0]
    before = shelf.recommend(user, seen=[1, 2])
    model.partial_fit(LATER[:50]).save(tmp_path / "m.tgbm")
    assert_array_equal(shelf.recommend(user, seen=[1, 2]), before)

    loaded = GBCENTRanker.load(tmp_path / "m.tgbm")
    assert (loaded.pace_, loaded.time_) == (model.pace_, "day")
    for one in (model, loaded):
        one.partial_fit(LATER[50:100])
    assert_allclose(loaded.predict(LATER), model.predict(LATER), atol=1e-5)


def test_clicks_from_the_time_of_an_earlier_update_are_late_too(model):
    for start in range(0, 1000, 250):
        model.partial_fit(LATER[start : start + 250])
    model.partial_fit(LATER[1000:1010].assign(day=9e9))  # a slip, which must not stop the clock
    model.partial_fit(pd.DataFrame({"user": range(50), "item": 999, "day": 90.5}))
    assert model.model_.recency.heats[-1] < 20
    assert model.model_.calendar.times[-1] < 100


def test_a_log_whose_clicks_nearly_all_have_one_time_is_not_cut():
    clicks = EARLIER.assign(day=np.arange(len(EARLIER)) > 300).astype({"day": int})
    with pytest.raises(ValueError, match="most have the same time"):
        cut_at_one_moment(clicks, "day")
    assert set(ranker(n_steps=3).fit(clicks).history_["stage"]) == {"CAT-E"}


def test_explaining_counts_each_row_once(model):
    model.explain(LATER[:20])
    assert model.reader_.drift.table(["user"])["rows"].tolist() == [20]
