"""What goes into one user's list, and what the side columns may and may not do to it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gbcent import GBCENTRanker, GBCENTRegressor, hold_out_latest
from gbcent.recommender.pairs import top_items
from gbcent.recommender.reading.describing import describe
from gbcent.recommender.side_columns import likeness
from tinygbm.tabular import ndcg_at_k, recall_at_k
from tinygbm.tabular.rows import Field

pytestmark = pytest.mark.filterwarnings("ignore:.*not seen in training", "ignore:no value in")
ITEMS = pd.DataFrame({"item": range(150)})
ITEM_LISTS = st.lists(st.integers(0, 160) | st.integers(0, 160).map(str), max_size=200)


def club_log():
    """Five clubs, whose users click only their own club's items."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(350), 9)
    clicks = pd.DataFrame({"user": users, "item": 5 * rng.integers(30, size=3150) + users % 5})
    return clicks.drop_duplicates().sample(frac=1, random_state=0).reset_index(drop=True)


CLICKS = club_log()


def ranker(**changes):
    return GBCENTRanker(user="user", item="item", n_factors=16, **changes)


@pytest.fixture(scope="module")
def model():
    return ranker().fit(pd.concat([CLICKS, pd.DataFrame({"user": [900], "item": [0]})]))


@pytest.fixture(scope="module")
def shelf(model):
    return model.prepare(ITEMS)


@given(st.integers(0, 999), st.integers(1, 1500), st.integers(1, 90), st.integers(1, 2000))
def test_the_top_items_are_those_of_a_full_sort(seed, n_items, k, n_values):
    scores = np.random.default_rng(seed).integers(n_values, size=(3, n_items)).astype(float)
    scores[scores % 3 == 1] = -np.inf
    best = top_items(np.arange(3), scores, k)
    for user, own in enumerate(scores):
        expected = [i for i in np.argsort(-own, kind="stable")[:k] if own[i] > -np.inf]
        assert best.items[best.users == user].tolist() == expected


def test_a_known_users_later_clicks_count_as_a_strangers_do(model, shelf):
    clicked = [0, 1, 6, 11, 16, 21, 26]
    known = shelf.recommend(900, seen=clicked[1:])
    assert (known.items % 5 == 1).all() and (shelf.recommend(900).items % 5 == 0).all()
    assert_allclose(known, shelf.recommend("stranger", seen=clicked), atol=1e-5)
    seen = pd.DataFrame({"user": 900, "item": clicked})
    assert_allclose(model.recommend(seen, ITEMS, seen=seen)["score"], known.scores, atol=1e-5)


def test_clicked_items_are_left_out_unless_repeats_are_asked_for(model, shelf):
    own = CLICKS.loc[CLICKS["user"] == 3, "item"]
    assert model.recommend(CLICKS[::-1], ITEMS[::-1], k=150).merge(CLICKS).empty
    assert len(model.recommend(CLICKS, ITEMS, k=150, repeats=True).merge(CLICKS)) == len(CLICKS)
    assert set(shelf.recommend(3, k=150).items) == set(range(150)) - set(own)
    assert len(shelf.recommend(3, k=150, repeats=True).items) == 150
    assert_array_equal(shelf.recommend(3, seen=own), shelf.recommend(3))


@given(
    st.none() | ITEM_LISTS,
    st.none() | ITEM_LISTS,
    st.sampled_from([list, set, pd.Series, np.array]),
)
def test_filters_only_strike_items_from_the_whole_ranking(model, shelf, allowed, blocked, kind):
    whole = shelf.recommend(3, k=150)
    wanted = set(range(150) if allowed is None else map(int, allowed))
    is_kept = np.isin(whole.items, list(wanted - set(map(int, blocked or []))))
    filters = {"allowed": allowed, "blocked": blocked}
    filters = {name: None if ids is None else kind(ids) for name, ids in filters.items()}

    found = shelf.recommend(3, **filters)
    assert_array_equal(found, [whole.items[is_kept][:10], whole.scores[is_kept][:10]])
    frame = model.recommend(pd.DataFrame({"user": [3]}), ITEMS, **filters)
    assert_allclose(frame["score"], found.scores, atol=1e-5)


def test_a_model_of_ratings_takes_the_filters_too():
    rater = GBCENTRegressor(user="user", item="item", epochs=1).fit(CLICKS, CLICKS["item"] % 3)
    best = rater.recommend(CLICKS[:1], ITEMS, allowed=np.array([4, 5, 6]), blocked=[5])
    assert set(best["item"]) == {4, 6}


def test_the_scores_of_lists_take_polars_frames(model):
    polars = pytest.importorskip("polars")
    lists = model.recommend(CLICKS, ITEMS, repeats=True)
    theirs = [polars.DataFrame(frame.to_dict("list")) for frame in (CLICKS, lists)]
    for metric in (ndcg_at_k, recall_at_k):
        assert metric(*theirs) == metric(CLICKS, lists) > 0


@pytest.mark.parametrize("values", [["a", "b"], list("abcdefghijkl"), np.linspace(0, 1, 99)])
def test_idle_side_columns_do_no_harm(values):
    rng = np.random.default_rng(1)
    earlier, latest = hold_out_latest(CLICKS, "user", "item")
    idle = {
        f"{side} {j}": rng.choice(values, 350)[earlier[side]]
        for side in ("user", "item")
        for j in range(10)
    }
    wide = ranker().fit(earlier.assign(**idle))
    assert len(wide.column_weights_) == 22 and wide.column_weights_[2:].median() == 0
    assert wide.score(latest) > 0.9 * ranker().fit(earlier).score(latest)


@pytest.mark.parametrize("share", [0.0, 0.3, 0.8])
def test_likeness_is_the_share_of_the_variance_that_the_groups_have(share):
    rng = np.random.default_rng(0)
    groups = rng.integers(200, size=4000)
    z = share**0.5 * rng.normal(size=(200, 8))[groups]
    z += (1 - share) ** 0.5 * rng.normal(size=(4000, 8))
    assert likeness(Field.of(groups), z) == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("side", ["user", "item"])
def test_a_number_alone_places_a_newcomer(side):
    def with_number(frame):
        return frame.assign(size=1.5 ** (frame[side] % 5) + frame[side] / 1e4)

    model = ranker().fit(with_number(CLICKS))
    frames = {"user": pd.DataFrame({"user": range(50)}), "item": ITEMS}
    frames[side] = with_number(frames[side] + 1000)
    frames[side]["size"] -= 0.1
    lists = model.recommend(frames["user"], frames["item"], k=5)
    assert np.mean(lists["item"] % 5 == lists["user"] % 5) > 0.7  # chance is 0.2


@given(st.integers(0, 999), st.integers(0, 60), st.sampled_from(["other", "", None]))
def test_a_few_changed_cells_leave_each_id_its_value(seed, n_changed, cell):
    ids = CLICKS["item"].to_numpy()
    column = pd.Series([f"club {item % 5}" for item in ids], dtype=object)
    changed = column.copy()
    changed.iloc[np.random.default_rng(seed).choice(len(ids), n_changed)] = cell
    found = describe(changed.astype("string"), ids)
    assert found.holds
    assert changed.iloc[found.rows].tolist() == [f"club {item % 5}" for item in range(150)]


@pytest.mark.parametrize("chance", [0.5, 0.03])
def test_a_column_of_the_click_is_left_out_aloud(chance):
    on_phone = np.random.default_rng(0).random(len(CLICKS)) < chance
    with pytest.warns(UserWarning, match=r"\['phone'\] are not used"):
        model = ranker(n_steps=2).fit(CLICKS.assign(phone=on_phone))
    assert model.columns_ == (["user"], ["item"])


def test_a_column_that_suits_both_sides_stays_the_items_despite_a_changed_cell():
    clicks = CLICKS.assign(club=[f"club {item % 5}" for item in CLICKS["item"]])
    clicks.loc[0, "club"] = "renamed"
    assert ranker(n_steps=2).fit(clicks).columns_ == (["user"], ["item", "club"])
