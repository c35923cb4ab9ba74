"""More than two classes: one teacher and one network."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from distill import CatNNClassifier, DeepGBMClassifier, LeafRefit
from distill.baselines.networks import ARCHITECTURES
from distill.leaf_embedding import distinct_trees
from tests.helpers import TREES, quick, shop
from tinygbm import GBDTClassifier
from tinygbm.tabular import log_loss

(X, y), (X_new, y_new) = shop(1500), shop(seed=1)
labels, new_labels = np.digitize(y, [-1, 1]), np.digitize(y_new, [-1, 1])


@pytest.fixture(scope="module", params=[False, True], ids=["own splits", "shared splits"])
def model(request):
    student = quick(DeepGBMClassifier, n_groups=2)
    student.set_params(teacher__shared_splits=request.param)
    return student.fit(X, labels, eval_set=(X_new, new_labels))


def test_one_network_learns_all_classes(model):
    assert model.model_.link == "softmax" and model.score(X_new, new_labels) > 0.8
    assert set(model.history_["stage"]) == {"trees", "leaf embedding", "network"}


def test_trees_that_ask_the_same_questions_are_embedded_once(model):
    forest = model.model_.teacher.forest
    expected = forest.n_rounds if model.teacher.shared_splits else forest.n_trees
    assert distinct_trees(forest).n_trees == expected


def test_the_teacher_is_the_gbdt_that_would_be_fitted_alone(model):
    alone = GBDTClassifier(**TREES, shared_splits=model.teacher.shared_splits)
    alone.fit(X, labels, eval_set=(X_new, new_labels))
    assert_array_equal(model.teacher_.predict_proba(X_new), alone.predict_proba(X_new))
    assert_array_equal(model.teacher_.classes_, model.classes_)
    refitted = LeafRefit(model.teacher_).partial_fit(X, labels)
    assert np.mean(refitted.predict(X_new) == new_labels) > 0.8


def test_there_is_one_set_of_groups_and_one_trace(model):
    first, second = model.groups_
    assert sorted(first.trees + second.trees) == list(range(model.teacher_.n_estimators_))

    arrays = model.trace(X_new)
    assert_array_equal(arrays["leaves"].reshape(len(X_new), -1), model.teacher_.apply(X_new))
    assert_allclose(arrays["y_hat"], model.predict_proba(X_new), atol=1e-6)
    w1, w2 = arrays["w"]
    y_cat = arrays["y_fm"] + arrays["y_deep"]
    assert_allclose(arrays["raw"], w1 * arrays["y_gbdt2nn"] + w2 * y_cat, atol=1e-4)


def test_the_stages_judge_each_class_against_the_rest(model):
    for k, chances in enumerate(model.predict_proba(X_new).T):
        stages = model.stages_.loc[k]
        expected = log_loss(new_labels == k, chances)
        assert_allclose(stages.loc["whole model", "loss"], expected, rtol=1e-4)
        assert stages.loc["leaf embeddings", "fidelity"] > 0.95


def test_more_classes_than_the_leaf_embedding_is_long():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 12, 1500)})
    model = quick(DeepGBMClassifier, leaf_embedding_dim=2).fit(frame, frame["x"].astype(int))
    assert model.score(frame, frame["x"].astype(int)) > 0.85


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_baseline_has_one_softmax(architecture, tmp_path):
    model = quick(CatNNClassifier, architecture=architecture, dropout=0.1, batch_norm=True)
    assert model.fit(X, labels).model_.link == "softmax" and model.score(X_new, new_labels) > 0.7
    model.save(tmp_path / "model.tgbm")
    loaded = CatNNClassifier.load(tmp_path / "model.tgbm")
    for learner in (model, loaded):
        learner.partial_fit(X_new, new_labels)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
