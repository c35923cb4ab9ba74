"""What an update does besides Eq. 15."""

import copy
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn
from distill import DeepGBMClassifier, DeepGBMRegressor
from distill.departures.passes import several_passes
from distill.fit import DeepGBMSettings
from distill.model import DeepGBMModel
from gbcent import GBCENTClassifier
from tests.helpers import quick, shop
from tinygbm.statistics import PRIOR_ROWS
from tinygbm.tabular import auc, log_loss, rmse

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
    features = DeepGBMModel.features

    def noting(self, rows):
        seen.append(features(self, rows))
        return seen[-1]

    before = model.trace(X_new)["x"]
    monkeypatch.setattr(DeepGBMModel, "features", noting)
    model.partial_fit(X_new, y_new)
    assert seen
    for x in seen:
        assert_array_equal(x, before)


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


def test_an_update_that_fails_at_its_very_end_is_undone(model, monkeypatch):
    model.partial_fit(X_new[:100], y_new[:100])
    twin = copy.deepcopy(model)
    last_step = DeepGBMModel.add_to_statistics

    def then_interrupted(*arguments):
        last_step(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DeepGBMModel, "add_to_statistics", then_interrupted)
        model.partial_fit(X_new.assign(shelf="z"), y_new)

    for learner in (model, twin):
        learner.partial_fit(X_new.assign(city="Bonn"), y_new)
    assert_array_equal(model.predict(X_new), twin.predict(X_new))
    pd.testing.assert_frame_equal(model.updates_, twin.updates_)
    pd.testing.assert_frame_equal(model.explain(X[:2]), twin.explain(X[:2]))


@pytest.mark.parametrize("kind", [DeepGBMClassifier, GBCENTClassifier])
def test_each_update_keeps_its_score_from_before_it_learnt(kind, tmp_path):
    model = quick(kind).fit(X, y > 0)
    assert model.updates_.empty
    expected = []
    for truth in (y_new > 0, y_new < 0):  # the second has drifted
        chances = model.predict_proba(X_new)[:, 1]
        expected.append([300, log_loss(truth, chances), auc(truth, chances)])
        model.partial_fit(X_new, truth)

    model.save(tmp_path / "model.tgbm")
    updates = kind.load(tmp_path / "model.tgbm").updates_
    assert list(updates.index) == [1, 2] and list(updates) == ["rows", "loss", "AUC"]
    assert_allclose(updates, expected, rtol=1e-3)


def test_an_update_keeps_its_share_of_the_change(model, fitted):
    whole = copy.deepcopy(fitted).set_params(update_share=1).partial_fit(X_new, y_new + 1)
    model.set_params(update_share=0.25).partial_fit(X_new, y_new + 1)
    old, new, kept = (nn.get_weights(one.model_.network) for one in (fitted, whole, model))
    for name in old:
        assert_allclose(kept[name], old[name] + 0.25 * (new[name] - old[name]), atol=1e-6)


def test_a_small_batch_gets_more_passes_but_a_tiny_one_does_not():
    model = SimpleNamespace(batch_size=64)
    plans = [several_passes(model, range(n), DeepGBMSettings()) for n in (1, 64, 500, 5000, 10**6)]
    assert [plan.n_passes for plan in plans] == [1, 4, 16, 5, 1]
    assert {plan.batch_size for plan in plans} == {256}


@pytest.mark.parametrize("kind", [DeepGBMClassifier, GBCENTClassifier])
@pytest.mark.parametrize("classes", ["uvw", "uw"])
def test_a_declared_class_that_comes_late_is_learnt(kind, classes):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"kind": rng.choice(list(classes), 3000), "x": rng.normal(size=3000)})
    is_late = frame["kind"] == "w"
    first = frame[~is_late][:200]
    model = kind().partial_fit(first, first["kind"], classes=list(classes))
    model.partial_fit(frame, frame["kind"])
    assert np.mean(model.predict(frame[is_late]) == "w") > 0.9


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"size": np.inf}, "'size' is mostly far outside"),
        ({"size": np.nan}, "'size' is mostly empty"),
        ({"price": X_new["price"] * 1000}, "'price' is mostly far outside"),
    ],
)
def test_a_broken_column_is_named_before_it_is_learnt(model, fitted, change, told):
    with warnings.catch_warnings(), pytest.raises(UserWarning, match=told):
        warnings.simplefilter("error")
        model.partial_fit(X_new.assign(**change), y_new)
    assert_array_equal(model.predict(X), fitted.predict(X))


def test_a_target_in_other_units_is_named_but_plain_drift_is_not(model):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.partial_fit(X_new.assign(price=X_new["price"] + 3), y_new + 3)
        model.partial_fit(X_new[:3].assign(price=np.nan), y_new[:3])
    with pytest.warns(UserWarning, match="y is mostly far outside"):
        model.partial_fit(X_new, 100 * y_new)


@pytest.mark.parametrize(("n_classes", "absent"), [(2, 0), (2, 1), (3, 0), (3, 1)])
def test_any_of_the_classes_may_come_late(n_classes, absent):
    labels = np.digitize(y, [0] if n_classes == 2 else [-1, 1])
    first = labels != absent
    model = quick(DeepGBMClassifier).partial_fit(X[first], labels[first], range(n_classes))
    assert model.model_.scale.unmet_classes == (absent,)
    assert model.partial_fit(X, labels).model_.scale.unmet_classes == ()


def test_one_wild_target_does_not_poison_the_means(model, fitted):
    model.partial_fit(X_new, np.append(y_new[1:], 1e6))
    assert np.abs(model.trace(X)["x"] - fitted.trace(X)["x"])[:, 2].max() < 1


def test_the_trace_shows_the_frozen_teacher_after_an_update_and_takes_no_rows(model):
    model.partial_fit(X_new.assign(shelf="z"), y_new)
    assert_array_equal(model.trace(X)["leaves"], model.teacher_.apply(X))
    assert model.trace(X[:0])["y_groups"].shape == (0, 1)


def test_an_update_follows_a_weight_decay_that_was_set_after_the_fit():
    model = quick(DeepGBMRegressor).fit(X, y)
    decayed = copy.deepcopy(model).set_params(weight_decay=50.0).partial_fit(X_new, y_new)
    assert decayed.predict(X).std() < 0.9 * model.partial_fit(X_new, y_new).predict(X).std()
