"""What an update does besides Eq. 15."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn
from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.model import DeepGBMModel
from gbcent import GBCENTClassifier
from tests.helpers import quick, shop
from tinygbm import GBDTClassifier
from tinygbm.statistics import PRIOR_ROWS
from tinygbm.tabular import rmse

(X, y), (X_new, y_new) = shop(1000), shop(300, seed=1)


@pytest.fixture(scope="module")
def fitted():
    model = quick(DeepGBMRegressor, refit=False, validation_fraction=0)
    return model.set_params(teacher__category_encoding=("mean", "count")).fit(X, y)


@pytest.fixture
def model(fitted):
    return copy.deepcopy(fitted)


def mean_and_count(model, city):
    """The features of the first category: they come after the two numbers."""
    return model.trace(X[:1].assign(city=city))["x"][0, 2:4]


def test_the_statistics_are_those_of_all_rows_so_far(model):
    batch = X_new.assign(city=X_new["city"].replace("Cork", "Bonn"))
    model.partial_fit(batch, y_new)

    level = (100 * y.mean() + y_new.sum()) / (100 + 300)
    for city in ("Oslo", "Bonn", "Cork"):
        old, new = y[X["city"] == city], y_new[batch["city"] == city]
        n = len(old) + len(new)
        mean = ((old - y.mean()).sum() + (new - level).sum()) / (n + PRIOR_ROWS)
        assert_allclose(mean_and_count(model, city), [mean, np.log(n * 1000 / 1300)])
    assert_array_equal(mean_and_count(model, "never seen"), [0, 0])


def test_the_teacher_stays_frozen_and_so_can_the_statistics(model, fitted):
    model.partial_fit(X_new, y_new)
    assert_array_equal(model.teacher_.predict(X), fitted.teacher_.predict(X))

    fixed = copy.deepcopy(fitted).set_params(update_statistics=False).partial_fit(X_new, y_new)
    assert_array_equal(fixed.trace(X)["x"], fitted.trace(X)["x"])


def test_the_network_never_learns_from_means_that_hold_the_rows_own_target(model, monkeypatch):
    seen = []
    batch = DeepGBMModel.batch

    def noting(self, rows):
        seen.append(self.features(rows))
        return batch(self, rows)

    before = model.trace(X_new)["x"]
    monkeypatch.setattr(DeepGBMModel, "batch", noting)
    model.partial_fit(X_new, y_new)
    assert seen
    for x in seen:  # the rows are shuffled
        assert_array_equal(np.sort(x, axis=0), np.sort(before, axis=0))


def test_without_catnn_a_new_id_is_learnt_through_its_statistics():
    model = quick(DeepGBMRegressor, variant="gbdt2nn").fit(X, y)
    renamed = X_new.assign(city="new " + X_new["city"])
    fixed = copy.deepcopy(model).set_params(update_statistics=False)
    for learner in (model, fixed):
        learner.partial_fit(renamed[:200], y_new[:200])
    errors = [rmse(y_new[200:], learner.predict(renamed[200:])) for learner in (model, fixed)]
    assert errors[0] < 0.7 * errors[1]


def test_the_statistics_stop_growing_at_max_ids(model):
    model.set_params(max_ids=20)
    with pytest.warns(UserWarning, match="city"):
        model.partial_fit(X_new.assign(city=np.arange(300).astype(str)), y_new)
    assert all(len(lookup.slots) <= 20 for lookup in model.model_.statistics.lookups)


def test_an_update_keeps_its_share_of_the_change(model, fitted):
    whole = copy.deepcopy(fitted).set_params(update_share=1).partial_fit(X_new, y_new + 1)
    model.set_params(update_share=0.25).partial_fit(X_new, y_new + 1)
    old, new, kept = (nn.get_weights(one.model_.network) for one in (fitted, whole, model))
    for name in old:
        assert_allclose(kept[name], old[name] + 0.25 * (new[name] - old[name]), atol=1e-6)


@pytest.mark.parametrize("kind", [DeepGBMClassifier, GBCENTClassifier])
@pytest.mark.parametrize("classes", ["uvw", "uw"])
def test_a_declared_class_that_comes_late_is_learnt(kind, classes):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"kind": rng.choice(list(classes), 3000), "x": rng.normal(size=3000)})
    is_late = frame["kind"] == "w"
    first = frame[~is_late][:200]
    small = {"made_up_rows": 200, "teacher": GBDTClassifier(n_estimators=20)}
    model = kind(**(small if kind is DeepGBMClassifier else {}))
    model.partial_fit(first, first["kind"], classes=list(classes))
    model.partial_fit(frame, frame["kind"])
    assert np.mean(model.predict(frame[is_late]) == "w") > 0.9


@pytest.mark.parametrize(("n_classes", "absent"), [(2, 0), (2, 1), (3, 0), (3, 1)])
def test_any_of_the_classes_may_come_late(n_classes, absent):
    labels = np.digitize(y, [0] if n_classes == 2 else [-1, 1])
    first = labels != absent
    model = quick(DeepGBMClassifier).partial_fit(X[first], labels[first], range(n_classes))
    assert model.model_.scale.unmet_classes == (absent,)
    assert model.partial_fit(X, labels).model_.scale.unmet_classes == ()


def test_the_trace_shows_the_frozen_teacher_after_an_update_and_takes_no_rows(model):
    model.partial_fit(X_new.assign(shelf="z"), y_new)
    assert_array_equal(model.trace(X)["leaves"], model.teacher_.apply(X))
    assert model.trace(X[:0])["y_groups"].shape == (0, 1)


def test_an_update_follows_a_weight_decay_that_was_set_after_the_fit():
    model = quick(DeepGBMRegressor).fit(X, y)
    decayed = copy.deepcopy(model).set_params(weight_decay=50.0).partial_fit(X_new, y_new)
    assert decayed.predict(X).std() < 0.9 * model.partial_fit(X_new, y_new).predict(X).std()


def test_a_change_that_did_not_last_is_taken_back_and_one_that_lasts_is_kept(model):
    def shares(shifts):
        learner = copy.deepcopy(model)
        for seed, shift in enumerate(shifts, 5):
            X_batch, y_batch = shop(300, seed)
            learner.partial_fit(X_batch, y_batch + shift)
        return learner.model_.last_change.share

    assert shares([1, -1, 1, -1]) < 0.6 and shares([1, 2, 3, 4]) > 0.9
