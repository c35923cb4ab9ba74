import copy
import pickle
from itertools import count, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from gbcent import GBCENTClassifier, GBCENTRanker, GBCENTRegressor, hold_out_latest
from gbcent.recommender.clicks import Pairs
from gbcent.recommender.confidence import Usual, confidence
from gbcent.recommender.fit import train_cat_e
from gbcent.recommender.fold_in import fold_in
from gbcent.recommender.loss import Clicked, all_pairs_loss
from tinygbm.tabular import ndcg_at_k, recall_at_k
from tinygbm_lab.models import load_model

pytestmark = pytest.mark.filterwarnings("ignore:no value in column", "ignore:.*are not used")
SIDES = {"user": ["user"], "item": ["item", "genres"], "multi_valued": {"genres": "|"}}
SMALL = {"n_factors": 8, **SIDES}


def shop_log():
    """Each user keeps to one genre. Everyone prefers new films. `hour` belongs to the click."""
    rng = np.random.default_rng(0)
    genre = np.arange(400) % 4
    films = pd.DataFrame({"item": np.arange(400), "genres": [f"g{g}|film" for g in genre]})
    films["title"] = [f"film {i}" for i in range(400)]
    films["year"] = rng.integers(1960, 2020, 400)
    appeal = np.where(films["year"] > 2000, 0.4, 0.03)
    chance = np.where(np.arange(200)[:, None] % 4 == genre, appeal, 0.002)
    users, items = np.nonzero(rng.random(chance.shape) < chance)
    log = films.iloc[items].assign(user=[f"u{u}" for u in users], age=20 + users % 7)
    log["hour"] = rng.integers(24, size=len(log))
    return log.sample(frac=1, random_state=0).reset_index(drop=True), films


LOG, FILMS = shop_log()
TRAIN, TEST = hold_out_latest(LOG[LOG["item"] < 320], "user", "item")
COLD = LOG[LOG["item"] >= 320]


@pytest.fixture(scope="module")
def model():
    return GBCENTRanker(**SMALL).fit(TRAIN)


@pytest.mark.equation("GB-CENT clicks")
@pytest.mark.parametrize("n_factors", [1, 5])
def test_the_loss_is_the_sum_over_all_pairs(n_factors):
    rng = np.random.default_rng(0)
    P = rng.normal(size=(4, n_factors))
    Q = rng.normal(size=(6, n_factors))
    c = {(0, 1): 8.0, (0, 5): 3.0, (2, 1): 8.0, (3, 0): 1.5}

    expected = 0.0
    for u, i in product(range(4), range(6)):
        s = P[u] @ Q[i]
        expected += c[u, i] * (1 - s) ** 2 if (u, i) in c else s**2

    users, items = np.array(list(c)).T
    loss, _, _ = all_pairs_loss(P, Q, Clicked(users, items, np.array(list(c.values()))))
    assert_allclose(loss, expected)


@pytest.mark.equation("GB-CENT fold-in")
def test_a_folded_in_vector_has_the_least_loss(model):
    fitted = model.model_
    Q = fitted.vectors(fitted.log.items, is_user=False).astype(float)
    start = np.append(np.full(8, 0.1), 1)
    clicked = [3, 4, 9]
    c = 6.5

    def loss(own):
        p = start + np.append(own, 0)
        terms = [c * (1 - p @ q) ** 2 if i in clicked else (p @ q) ** 2 for i, q in enumerate(Q)]
        return sum(terms) + fitted.penalty * own @ own

    vector = fold_in(start, Q[clicked], np.full(3, c), Q.T @ Q, np.full(8, fitted.penalty))
    own = (vector - start)[:-1]
    for step in np.eye(8):
        assert_allclose(loss(own + step), loss(own - step))


def test_it_ranks_far_better_than_popularity(model):
    scores = model.evaluate(TEST)
    assert (scores["model"] > 2 * scores["popularity"]).all()
    lists = model.recommend(TEST, TRAIN, seen=TRAIN)
    pairs = TEST[["user", "item"]]
    assert_allclose(scores["model"], [recall_at_k(pairs, lists), ndcg_at_k(pairs, lists)])
    assert model.score(TEST) == scores["model"].iloc[1]
    assert lists.merge(TRAIN).empty


def test_columns_join_the_side_that_they_describe(model):
    assert model.columns_ == (["user", "age"], ["item", "genres", "year"])
    unnamed = GBCENTRanker(user="user", item="item", multi_valued={"genres": "|"}, n_steps=2)
    assert unnamed.fit(TRAIN).columns_ == model.columns_


def test_genres_and_then_numbers_rank_films_that_nobody_has_clicked(model):
    def cold_score(ranker):
        return ndcg_at_k(COLD[["user", "item"]], ranker.recommend(COLD, FILMS[320:]))

    by_ids = GBCENTRanker(user="user", item="item").fit(TRAIN[["user", "item"]])
    by_genres = GBCENTRanker(**SMALL).fit(TRAIN.drop(columns="year"))
    assert cold_score(by_genres) > 2 * cold_score(by_ids)
    assert cold_score(model) > 1.3 * cold_score(by_genres)


@pytest.mark.parametrize("for_new_items", [False, True])
@pytest.mark.parametrize("dropped", [[], ["age"]])
def test_every_way_to_a_score_agrees(for_new_items, dropped):
    rising = count()  # the trees are judged just before the model without them, and so win
    falling = GBCENTRanker(**SMALL, eval_metric=lambda *_, **__: 0.5 ** next(rising))
    ranker = falling.fit(TRAIN.drop(columns=dropped))
    assert ranker.model_.trees is not None
    ranker.model_.trees_for_new_items = for_new_items
    user = TRAIN.iloc[:1][["user", "age"]]
    pairs = user.merge(FILMS, how="cross")
    scores = ranker.predict(pairs)

    assert_allclose(ranker.explain(pairs).sum(axis=1), scores, atol=1e-5)
    best = ranker.recommend(user, FILMS, k=400, repeats=True)
    assert len(best) == 400
    assert_allclose(best["score"], scores[best["item"]], atol=1e-5)
    items, quick = ranker.prepare(FILMS).recommend(user["user"].iloc[0], k=400)
    assert_allclose(quick, scores[items], atol=1e-5)

    trees = ranker.explain(pairs).filter(like="tree").sum(axis=1)
    products = ranker.vectors("item", FILMS) @ ranker.vectors("user").loc[user["user"].iloc[0]]
    assert_allclose(products + trees, scores, atol=1e-5)
    assert trees[TRAIN["item"]].any() != for_new_items


def test_logging_every_click_five_times_changes_nothing(model):
    again = GBCENTRanker(**SMALL).fit(pd.concat([TRAIN] * 5))
    assert_array_equal(again.predict(TEST), model.predict(TEST))
    weighed = GBCENTRanker(**SMALL).fit(TRAIN, sample_weight=np.full(len(TRAIN), 5))
    assert_array_equal(weighed.predict(TEST), model.predict(TEST))


def test_a_repeated_click_counts_for_more():
    usual = Usual(clicks=1, choosiness=0.5)
    assert_allclose(confidence(np.array([1, 3, 7]), np.full(3, 4), usual, 8), [8, 15, 22])
    model = GBCENTRanker(**SMALL, id_prior=30.0).fit(TRAIN)
    keen = GBCENTRanker(**SMALL, id_prior=30.0).fit(pd.concat([TRAIN, *[TRAIN[:30]] * 9]))
    assert keen.predict(TRAIN[:30]).mean() > model.predict(TRAIN[:30]).mean() + 0.05


def test_a_choosy_users_click_counts_for_more():
    pairs = Pairs(np.array([0, 1, 1, 1, 1]), np.arange(5), np.ones(5), np.zeros(5))
    c = confidence(pairs.counts, np.array([1, 4, 4, 4, 4]), Usual.of(pairs), 7)
    assert_allclose(c, [11, 6, 6, 6, 6])  # their mean is 7


def test_the_first_prior_is_judged_only_when_fully_trained(monkeypatch):
    steps = []

    def counted(model, batch, n_steps, learning_rate):
        steps.append(n_steps)
        return train_cat_e(model, batch, n_steps, learning_rate)

    monkeypatch.setattr("gbcent.recommender.fit.train_cat_e", counted)
    GBCENTRanker(user="user", item="item", n_steps=6).fit(TRAIN[["user", "item"]])
    assert steps == [6, 2, 2, 2, 3]


def test_a_new_users_clicks_give_their_list_and_leave_the_model_alone(model):
    before = pickle.dumps(model)
    liked = TRAIN.loc[TRAIN["item"] % 4 == 2, "item"].value_counts().index[:3].tolist()
    clicks = pd.DataFrame({"user": "stranger", "age": 21, "item": liked})
    best = model.recommend(clicks, FILMS, seen=clicks)
    assert (best["item"] % 4 == 2).all() and not best["item"].isin(liked).any()

    _, scores = model.prepare(FILMS).recommend({"user": "stranger", "age": 21}, seen=liked)
    assert_allclose(scores, best["score"], atol=1e-5)
    assert pickle.dumps(model) == before


def test_a_user_of_whom_nothing_is_known_gets_popular_items(model):
    items, _ = model.prepare(TRAIN).recommend("stranger")
    counts = TRAIN["item"].value_counts()
    assert counts[items].mean() > 2 * counts.mean()


def test_an_update_learns_new_users_and_items_and_keeps_the_old(model):
    updated = copy.deepcopy(model)
    prepared = updated.prepare(FILMS)
    late, hidden = hold_out_latest(COLD, "user", "item")
    twin = TRAIN[TRAIN["user"] == "u1"].assign(user="twin")
    updated.partial_fit(pd.concat([late, twin]))

    assert updated.score(hidden) > 0.1 and model.score(hidden) == 0
    assert (updated.prepare(FILMS).recommend("twin").items % 4 == 1).all()
    pairs = TEST[["user", "item"]]
    assert ndcg_at_k(pairs, updated.recommend(TEST, TRAIN, seen=TRAIN)) > 0.9 * model.score(TEST)
    assert_array_equal(prepared.recommend("twin").scores, prepared.recommend("nobody").scores)


def test_a_failed_update_leaves_no_trace(model):
    updated = copy.deepcopy(model)
    with pytest.raises(ValueError, match="must hold numbers"):
        updated.partial_fit(COLD.assign(year="recent", user="stranger"))
    assert_frame_equal(updated.vectors("user"), model.vectors("user"))
    assert_frame_equal(updated.vectors("item"), model.vectors("item"))


def test_a_saved_ranker_goes_on_as_the_original_does(model, tmp_path):
    model.save(tmp_path / "m.tgbm")
    loaded = load_model(tmp_path / "m.tgbm")
    assert_frame_equal(loaded.evaluate(TEST), model.evaluate(TEST))
    expected = copy.deepcopy(model).partial_fit(TEST).predict(LOG)
    assert_array_equal(loaded.partial_fit(TEST).predict(LOG), expected)


def test_threads_do_not_change_the_model(model):
    assert_array_equal(GBCENTRanker(**SMALL, n_jobs=1).fit(TRAIN).predict(LOG), model.predict(LOG))


def test_neighbours_count_real_clicks(model):
    counts = TRAIN["item"].value_counts()
    near = model.neighbours("item", counts.index[0], k=5, min_rows=10)
    assert near["rows"].tolist() == counts[near["value"].astype(int)].tolist()
    assert (near["value"].astype(int) % 4 == counts.index[0] % 4).all()


def test_a_tiny_log_trains():
    clicks = pd.DataFrame({"user": [1, 1, 2, 2, 3, 4], "item": list("ababac")})
    best = GBCENTRanker(user="user", item="item").fit(clicks).recommend(clicks, clicks, 1, clicks)
    assert best.set_index("user")["item"][3] == "b"


def test_clicks_with_no_id_are_left_out(model):
    blank = TRAIN[:3].assign(user=None)
    with pytest.warns(UserWarning, match="3 click"):
        ranker = GBCENTRanker(**SMALL).fit(pd.concat([blank, TRAIN]))
    assert_array_equal(ranker.predict(TEST), model.predict(TEST))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: GBCENTRanker().fit(TRAIN), "needs user and item"),
        (lambda m: GBCENTRanker(**SMALL).fit(TRAIN, TRAIN["hour"]), "takes no y"),
        (lambda m: GBCENTRanker(**SMALL).fit(TRAIN[:0]), "no rows"),
        (lambda m: GBCENTRanker(**SMALL | {"item": ["genres"]}).fit(TRAIN), "multi-valued"),
        (lambda m: GBCENTRanker(**SMALL).recommend(TRAIN, FILMS), "not fitted"),
        (lambda m: m.recommend(TRAIN, FILMS[["item"]]), r"items lacks.*genres"),
        (lambda m: m.partial_fit(TRAIN[["user", "item"]]), r"clicks lacks.*genres"),
        (lambda m: m.evaluate(TRAIN), "has learnt all"),
        (lambda m: m.vectors("film"), "side must be"),
        (lambda m: m.prepare(FILMS).recommend("u1", k=0), "k must be"),
        (lambda m: m.prepare(FILMS).recommend("u1", seen="12"), "list of items"),
        (lambda m: m.recommend(TRAIN, FILMS, allowed=FILMS), "list of items"),
        (lambda m: m.recommend(TRAIN, FILMS, blocked=FILMS["year"] > 0), "True and False"),
        (lambda m: GBCENTRanker(**SMALL, time="genres").fit(TRAIN), "a number or a date"),
        (lambda m: m.prepare(FILMS).recommend(["u1", "u2"]), "one id"),
        (lambda m: hold_out_latest(LOG, "user", "item", time="title"), "a number or a date"),
        (lambda m: hold_out_latest(LOG, "user", "item", fraction=1), "between 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(model, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(model)


def test_each_users_latest_items_are_held_out_with_their_repeats():
    clicks = pd.DataFrame(
        {"user": list("aaaaab"), "item": list("zxyzxx"), "day": [3, 1, 2, 4, 9, 5]}
    )
    train, test = hold_out_latest(clicks, "user", "item", time="day")
    assert test.index.tolist() == [0, 3] and train.index.tolist() == [1, 2, 4, 5]
    assert hold_out_latest(clicks, "user", "item")[1].index.tolist() == [2]


def test_recall_and_ndcg_by_hand():
    clicked = pd.DataFrame({"who": [1, 1, 1, 1, 2, 3], "what": list("abcaad")})
    lists = pd.DataFrame({"user": list("11122"), "item": list("xabay"), "rank": [1, 2, 3, 2, 1]})
    second = 1 / np.log2(3)
    assert_allclose(recall_at_k(clicked, lists, k=2), (1 / 3 + 1 + 0) / 3)
    assert_allclose(ndcg_at_k(clicked, lists, k=2), (second / (1 + second) + second + 0) / 3)


@pytest.mark.parametrize("kind", [GBCENTClassifier, GBCENTRegressor])
def test_the_slides_settings_have_no_step_for_newcomers(kind):
    assert kind.paper().newcomer_epochs == 0
